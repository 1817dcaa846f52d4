"""The health of a target group's members and of a classic load balancer's, in one form."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from trimtab.aws import ignoring
from trimtab.model.graph import Props, pick
from trimtab.resources.base import Scope

_PLAIN_STATES = {"Target.HealthCheckDisabled": "healthy", "Target.InvalidState": "stopped"}


@dataclass(frozen=True)
class Health:
    target: Props  # Id, and Port or AvailabilityZone where they apply
    state: str  # "healthy", "initial", or AWS's word for anything else
    reason: str = ""
    zone: str = ""  # AWS gives it for an address only


def group_health(scope: Scope, arn: str) -> list[Health] | None:
    with ignoring("TargetGroupNotFound"):
        reply = scope.aws.elbv2.describe_target_health(TargetGroupArn=arn)
        members = map(_of_target, reply["TargetHealthDescriptions"])
        # One that is `unhealthy.draining` is still registered.
        return [member for member in members if member.state != "draining"]
    return None


def classic_health(scope: Scope, name: str) -> list[Health] | None:
    with ignoring("LoadBalancerNotFound"):
        states = scope.aws.elb.describe_instance_health(LoadBalancerName=name)["InstanceStates"]
        return [_of_instance(one) for one in states if "deregistration" not in one.get("Description", "")]
    return None


def any_healthy(members: Iterable[Health]) -> bool:
    return any(member.state == "healthy" for member in members)


def target_key(target: Mapping[str, Any]) -> str:
    return f"{target['Id']}:{target['Port']}" if "Port" in target else str(target["Id"])


def summarise(members: list[Health]) -> str:
    return "; ".join(f"{target_key(one.target)} is {one.state} {one.reason}".strip() for one in members[:3])


def _of_target(described: Any) -> Health:
    target, health = pick(described["Target"], "Id", "Port"), described.get("TargetHealth", {})
    zone = described["Target"].get("AvailabilityZone", "")
    if target["Id"].startswith("arn:"):
        target.pop("Port", None)
    elif zone == "all":
        target["AvailabilityZone"] = "all"
    reason = health.get("Reason", "")
    why = f"({reason}: {health.get('Description', '')})" if reason else ""
    return Health(target, _PLAIN_STATES.get(reason, health.get("State", "initial")), why, zone)


def _of_instance(described: Any) -> Health:
    """The classic API tells these cases apart only in its description."""
    target, description = {"Id": described["InstanceId"]}, described.get("Description", "")
    if described["State"] == "InService":
        return Health(target, "healthy")
    if "in progress" in description:
        return Health(target, "initial")
    is_stopped = "stopped" in description or "terminated" in description
    return Health(target, "stopped" if is_stopped else described["State"], f"({description})")
