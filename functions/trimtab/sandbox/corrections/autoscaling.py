"""Auto Scaling groups register and deregister their own instances, and nobody else's."""

from functools import partial
from typing import Any

from moto.autoscaling.models import AutoScalingBackend

from trimtab.sandbox.account import Account
from trimtab.sandbox.corrections import elb_instances, elbv2_targets
from trimtab.sandbox.corrections.checks import at_most, require
from trimtab.sandbox.corrections.registry import Call, Json, before, instead, replaces
from trimtab.sandbox.weather.chance import Dice


def _group(call: Call) -> Any:
    name = call.params["AutoScalingGroupName"]
    require(name in call.backend.autoscaling_groups, f"AutoScalingGroup name not found - {name}")
    return call.backend.autoscaling_groups[name]


@replaces(AutoScalingBackend, "update_attached_elbs")
@replaces(AutoScalingBackend, "update_attached_target_groups")
def registrations_follow_membership(_: Any, backend: Any, name: str) -> None:
    account, group = Account.with_id(backend.account_id), backend.autoscaling_groups[name]
    known = {**backend.elbv2_backend.target_groups, **backend.elb_backend.load_balancers}
    parents = [
        known[each] for each in (*group.target_group_arns, *group.load_balancer_names) if each in known
    ]
    wanted = {(parent, state.instance.id) for parent in parents for state in group.active_instances()}
    current: set[tuple[Any, str]] = getattr(group, "registrations", set())
    group.registrations = wanted
    if joining := wanted - current:
        register = partial(_register, account, group, joining)
        drawn = Dice(account, "attachment", name).seconds(account.weather.attachment)
        if delay := account.delays.attachment + drawn:
            account.timeline.later(delay, register)
        else:
            register()
    for parent, instance in current - wanted:
        if ":targetgroup/" in parent.arn:
            elbv2_targets.deregister(account, parent, (instance, parent.port))
        else:
            parent.targets.pop(instance, None)


def _register(account: Account, group: Any, joining: set[tuple[Any, str]]) -> None:
    for parent, instance in joining & group.registrations:  # less any detached meanwhile
        if ":targetgroup/" in parent.arn:
            elbv2_targets.register(account, parent, (instance, parent.port))
        else:
            elb_instances.register(account, parent, instance)


@before("autoscaling", "AttachLoadBalancerTargetGroups", "AttachLoadBalancers", "CreateAutoScalingGroup")
def only_what_exists_can_be_attached(call: Call) -> None:
    arns, names = call.params.get("TargetGroupARNs", []), call.params.get("LoadBalancerNames", [])
    if call.operation.startswith("Attach"):
        _group(call)
        at_most(arns or names, 10, "attachments")
    for arn in arns:
        group = call.backend_of("elbv2").target_groups.get(arn)
        require(group and group.target_type == "instance", f"'{arn}' is not a target group of instances")
    for name in names:
        require(name in call.backend_of("elb").load_balancers, f"'{name}' is not a load balancer")


@instead("autoscaling", "DetachLoadBalancerTargetGroups", "DetachLoadBalancers")
def detaching_deregisters_from_those_named_only(call: Call) -> Json:
    group = _group(call)
    named = call.params.get("TargetGroupARNs") or call.params.get("LoadBalancerNames", [])
    attached = {*group.target_group_arns, *group.load_balancer_names}
    require(attached.issuperset(named), f"Trying to remove {named}, which are not all part of the group")
    group.target_group_arns = [each for each in group.target_group_arns if each not in named]
    group.load_balancer_names = [each for each in group.load_balancer_names if each not in named]
    call.backend.update_attached_target_groups(group.name)
    return {}


@before("autoscaling", "DescribeLoadBalancerTargetGroups", "DescribeLoadBalancers")
def an_unknown_group_is_an_error(call: Call) -> None:
    _group(call)
