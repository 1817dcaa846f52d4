"""An ALB that is a network load balancer's target. AWS deletes it only once no group holds it."""

from typing import Any

from trimtab.aws import pages
from trimtab.model.errors import Blocked, NotYet
from trimtab.model.ownership import Owner, describe_guests
from trimtab.resources.balancing.health import group_health
from trimtab.resources.base import Scope
from trimtab.resources.tag_reads import surviving_tags
from trimtab.resources.tagging import ELBV2_TAGS


def leave_groups(scope: Scope, arn: str) -> None:
    """Ours only, and only those that take no traffic. Groups cannot be asked for by target."""
    holders: dict[str, Any] = {
        group["TargetGroupArn"]: group
        for group in pages(scope.aws.elbv2, "describe_target_groups", "TargetGroups")
        if group.get("TargetType") == "alb"
        and any(one.target["Id"] == arn for one in group_health(scope, group["TargetGroupArn"]) or [])
    }
    tags = surviving_tags(scope.aws, ELBV2_TAGS, sorted(holders))
    owners = {holders[group]["TargetGroupName"]: Owner.of(held) for group, held in tags.items()}
    if foreign := {name: owner for name, owner in owners.items() if owner != scope.owner}:
        raise Blocked(f"it is a target of groups that are not ours: {describe_guests(foreign)}")
    for group in tags:
        if holders[group].get("LoadBalancerArns"):
            raise NotYet(f"a load balancer still forwards to it, through {holders[group]['TargetGroupName']}")
        scope.aws.elbv2.deregister_targets(TargetGroupArn=group, Targets=[{"Id": arn}])
