"""AWS lets a group turn sticky only while every weighted forward to it keeps clients on one group."""

from typing import Any

from trimtab.model.ownership import Owner
from trimtab.resources.balancing.listener import describe_listeners
from trimtab.resources.balancing.routing import weights
from trimtab.resources.balancing.rules import describe_rules
from trimtab.resources.balancing.sign_in import resendable, unfamiliar
from trimtab.resources.base import Scope
from trimtab.resources.tag_reads import surviving_tags
from trimtab.resources.tagging import ELBV2_TAGS

_INTERIM = {"Enabled": True, "DurationSeconds": 60}


def prepare_forwards(scope: Scope, group: str, load_balancer: str) -> None:
    """Groups are written before listeners and rules, whose own write then gives the spec's setting."""
    listeners = describe_listeners(scope, load_balancer)
    routes = {listener["ListenerArn"]: listener["DefaultActions"] for listener in listeners}
    if ":loadbalancer/app/" in load_balancer:
        for listener in listeners:
            rules = describe_rules(scope, listener["ListenerArn"]) or []
            routes |= {rule["RuleArn"]: rule["Actions"] for rule in rules}
    in_the_way = [arn for arn, actions in routes.items() if _scatters_clients(actions, group)]
    for arn, tags in surviving_tags(scope.aws, ELBV2_TAGS, in_the_way).items():
        if Owner.of(tags) != scope.owner or unfamiliar(routes[arn]):
            continue
        actions = resendable([_sticky(action) for action in routes[arn]])
        if ":listener-rule/" in arn:
            scope.aws.elbv2.modify_rule(RuleArn=arn, Actions=actions)
        else:
            scope.aws.elbv2.modify_listener(ListenerArn=arn, DefaultActions=actions)


def _scatters_clients(actions: list[Any], group: str) -> bool:
    sticky = (action.get("ForwardConfig", {}).get("TargetGroupStickinessConfig", {}) for action in actions)
    return {group} < weights(actions).keys() and not any(one.get("Enabled") for one in sticky)


def _sticky(action: Any) -> Any:
    if action["Type"] != "forward":
        return action
    return action | {"ForwardConfig": action["ForwardConfig"] | {"TargetGroupStickinessConfig": _INTERIM}}
