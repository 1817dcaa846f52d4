"""Auto Scaling groups and ECS services that register targets. Neither can be asked for by target group."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from botocore.exceptions import ClientError

from trimtab.aws import batches, error_code, pages
from trimtab.model.errors import NotYet
from trimtab.resources.base import Reads, Scope
from trimtab.resources.kind import Obstacle, Severity
from trimtab.resources.repeats import unless_gone

# The field of an Auto Scaling group that lists each kind of attachment.
GROUPS = "TargetGroupARNs"
CLASSIC = "LoadBalancerNames"


def scaling_groups(scope: Scope, field: str, target: str, among: Collection[str] | None = None) -> list[Any]:
    """Those attached to a target group or a classic load balancer; `among` spares listing them all."""
    return [group for group in describe_scaling_groups(scope, among) if target in group.get(field, [])]


def describe_scaling_groups(scope: Scope, among: Collection[str] | None) -> list[Any]:
    names = None if among is None else tuple(sorted(among))

    def read() -> list[Any]:
        requests = [{}] if names is None else [{"AutoScalingGroupNames": some} for some in batches(names, 50)]
        client = scope.aws.autoscaling
        return [
            group
            for request in requests
            for group in pages(client, "describe_auto_scaling_groups", "AutoScalingGroups", **request)
        ]

    return scope.once(("scaling groups", names), read)


def attach(scope: Scope, field: str, target: str, group: str) -> None:
    client = scope.aws.autoscaling
    with _outside_a_refresh(group):
        if field == GROUPS:
            client.attach_load_balancer_target_groups(AutoScalingGroupName=group, TargetGroupARNs=[target])
        else:
            client.attach_load_balancers(AutoScalingGroupName=group, LoadBalancerNames=[target])


def detach(scope: Scope, field: str, target: str, group: str) -> None:
    client = scope.aws.autoscaling
    afresh = replace(scope, reads=Reads())
    with (
        _outside_a_refresh(group),
        unless_gone("ValidationError", lambda: scaling_groups(afresh, field, target, [group])),
    ):
        if field == GROUPS:
            client.detach_load_balancer_target_groups(AutoScalingGroupName=group, TargetGroupARNs=[target])
        else:
            client.detach_load_balancers(AutoScalingGroupName=group, LoadBalancerNames=[target])


@contextmanager
def _outside_a_refresh(group: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        if error_code(error) == "InstanceRefreshInProgress":
            raise NotYet(f"the Auto Scaling group {group} is in an instance refresh") from error
        raise


def detach_all(scope: Scope, field: str, target: str) -> None:
    """A group that points at a deleted load balancer can no longer launch instances."""
    for group in scaling_groups(scope, field, target):
        detach(scope, field, target, group["AutoScalingGroupName"])


def ecs_obstacles(scope: Scope, target: str, ours_to_move: Collection[str] = ()) -> list[Obstacle]:
    return [
        Obstacle(
            f"the ECS service {service['serviceArn']} uses it; first put the service in its `ecs_services`,"
            " in an apply of its own, or point the service at another target group",
            Severity.REFUSE,
        )
        for service in scope.once("ecs services", lambda: _ecs_services(scope))
        if not any(arn.endswith(_label(service)) for arn in ours_to_move)
        for holder in [service, *service.get("taskSets", [])]
        if any(target in _targets_of(balancer) for balancer in holder.get("loadBalancers", []))
    ]


def _label(service: Any) -> str:
    return f"/{service['clusterArn'].rpartition('/')[2]}/{service['serviceName']}"


def _targets_of(balancer: Any) -> list[str | None]:
    alternate = balancer.get("advancedConfiguration", {}).get("alternateTargetGroupArn")
    return [balancer.get("targetGroupArn"), balancer.get("loadBalancerName"), alternate]


def _ecs_services(scope: Scope) -> list[Any]:
    ecs = scope.aws.ecs
    return [
        service
        for cluster in pages(ecs, "list_clusters", "clusterArns")
        for arns in batches(pages(ecs, "list_services", "serviceArns", cluster=cluster, maxResults=100), 10)
        for service in ecs.describe_services(cluster=cluster, services=arns)["services"]
        if service.get("status") != "INACTIVE"
    ]
