"""Listener rules and their priorities."""

import secrets
from typing import Any, cast

from moto.elbv2.models import FakeListenerRule

from trimtab.sandbox.corrections import elbv2_lookup as find
from trimtab.sandbox.corrections.checks import at_most, require, within
from trimtab.sandbox.corrections.elbv2_routing import checked_actions, checked_conditions
from trimtab.sandbox.corrections.registry import Call, Json, instead


def _view(rule: Any) -> Json:
    return {
        "RuleArn": rule.arn,
        "Priority": str(rule.priority),
        "Conditions": rule.conditions,
        "Actions": [action.data for action in rule.actions],
        "IsDefault": rule.is_default,
        "Transforms": getattr(rule, "transforms", []),
    }


def _parents(call: Call, listener_arn: str) -> tuple[Any, Any]:
    listener = find.listener(call, listener_arn)
    return listener, find.balancer(call, listener.load_balancer_arn)


def _changeable(call: Call, arn: str) -> Any:
    rule = find.rule(call, arn)
    require(not rule.is_default, "The default rule cannot be changed or deleted", "OperationNotPermitted")
    return rule


def _require_free(priorities: list[Any]) -> None:
    require(len(set(priorities)) == len(priorities), "The priority is currently in use", "PriorityInUse")


@instead("elbv2", "CreateRule")
def a_rule_is_checked_and_counts_against_the_quota(call: Call) -> Json:
    params = call.params
    listener, balancer = _parents(call, params["ListenerArn"])
    require(balancer.type == "application", "Only an application load balancer's listeners take rules")
    within(params["Priority"], 1, 50000, "priority")
    _require_free([params["Priority"], *(rule.priority for rule in listener.rules.values())])
    conditions = checked_conditions(params.get("Conditions", []))
    actions = checked_actions(call, balancer, listener.protocol, listener.port, params.get("Actions", []))
    count = sum(not rule.is_default for rule in find.rules_of(balancer))
    quota = call.account.quotas.rules_per_load_balancer
    require(
        count < quota, f"You have reached the limit of {quota} rules for the load balancer", "TooManyRules"
    )
    arn = f"{listener.arn.replace(':listener/', ':listener-rule/')}/{secrets.token_hex(8)}"
    rule = cast(Any, FakeListenerRule)(listener.arn, arn, conditions, params["Priority"], actions)
    rule.transforms = params.get("Transforms", [])
    listener.register(arn, rule)
    call.backend.tagging_service.tag_resource(arn, params.get("Tags"))
    find.relink(call, balancer)
    return {"Rules": [_view(rule)]}


@instead("elbv2", "ModifyRule")
def a_changed_rule_is_checked_and_relinks_its_groups(call: Call) -> Json:
    params, rule = call.params, _changeable(call, call.params["RuleArn"])
    listener, balancer = _parents(call, rule.listener_arn)
    require(
        not (params.get("ResetTransforms") and params.get("Transforms")), "Give transforms, or reset them"
    )
    conditions = checked_conditions(params["Conditions"]) if params.get("Conditions") else rule.conditions
    if params.get("Actions"):
        rule.actions = checked_actions(
            call, balancer, listener.protocol, listener.port, params["Actions"], rule
        )
    rule.conditions = conditions
    rule.transforms = [] if params.get("ResetTransforms") else params.get("Transforms", rule.transforms)
    find.relink(call, balancer)
    return {"Rules": [_view(rule)]}


@instead("elbv2", "DeleteRule")
def a_deleted_rule_frees_its_groups(call: Call) -> Json:
    rule = _changeable(call, call.params["RuleArn"])
    listener, balancer = _parents(call, rule.listener_arn)
    listener.remove_rule(rule.arn)
    find.relink(call, balancer)
    return {}


@instead("elbv2", "SetRulePriorities")
def priorities_swap_in_one_call(call: Call) -> Json:
    wanted = {each["RuleArn"]: each["Priority"] for each in call.params["RulePriorities"]}
    rules = [_changeable(call, arn) for arn in wanted]
    for priority in wanted.values():
        within(priority, 1, 50000, "priority")
    for arn in {rule.listener_arn for rule in rules}:
        _require_free(
            [wanted.get(rule.arn, rule.priority) for rule in find.listener(call, arn).rules.values()]
        )
    for rule in rules:
        rule.priority = wanted[rule.arn]
    return {"Rules": [_view(rule) for rule in rules]}


@instead("elbv2", "DescribeRules")
def rules_are_listed_by_priority(call: Call) -> Json:
    arns = call.params.get("RuleArns", [])
    require(bool(arns) != ("ListenerArn" in call.params), "Give rule ARNs or a listener ARN")
    at_most(arns, 20, "ruleArns")
    found = [find.rule(call, arn) for arn in arns] or sorted(
        find.listener(call).rules.values(), key=lambda rule: (rule.is_default, rule.priority)
    )
    found, marker = find.paged(call, found)
    return {"Rules": [_view(rule) for rule in found], "NextMarker": marker}
