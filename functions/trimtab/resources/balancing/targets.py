"""The members of a target group."""

from typing import Any

from botocore.exceptions import ClientError

from trimtab.aws import error_code, error_text, ignoring
from trimtab.model.errors import NotYet
from trimtab.model.graph import Props, pick
from trimtab.resources.balancing import consumers
from trimtab.resources.balancing.members import Health, Members, any_starting
from trimtab.resources.base import Scope
from trimtab.resources.kind import Work

_PLAIN_STATES = {"Target.HealthCheckDisabled": "healthy", "Target.InvalidState": "stopped"}


class Targets(Members):
    name = "targets"
    located_by = ("TargetGroupArn",)
    attachment = consumers.GROUPS

    def health(self, scope: Scope, holder: str) -> list[Health] | None:
        with ignoring("TargetGroupNotFound"):
            reply = scope.aws.elbv2.describe_target_health(TargetGroupArn=holder)
            members = map(_health, reply["TargetHealthDescriptions"])
            return [member for member in members if not member.state.endswith("draining")]
        return None

    def register(self, scope: Scope, work: Work, targets: list[Props]) -> None:
        arn = self.holder(work.node)
        if work.node.options.target_type == "lambda":
            with ignoring("ResourceConflictException"):
                scope.aws.lambda_.add_permission(
                    FunctionName=targets[0]["Id"],
                    StatementId=_statement(arn),
                    Action="lambda:InvokeFunction",
                    Principal="elasticloadbalancing.amazonaws.com",
                    SourceArn=arn,
                )
        described: Any = targets
        try:
            scope.aws.elbv2.register_targets(TargetGroupArn=arn, Targets=described)
        except ClientError as error:
            if _is_too_soon(scope, work, targets, error):
                raise NotYet(error_text(error)) from error
            raise

    def deregister(self, scope: Scope, work: Work, targets: list[Props]) -> None:
        if work.node.options.target_type == "lambda":
            # First, as afterwards nothing names the function.
            revoke_invoke(scope, targets[0]["Id"], self.holder(work.node))
        described: Any = targets
        scope.aws.elbv2.deregister_targets(TargetGroupArn=self.holder(work.node), Targets=described)


def revoke_invoke(scope: Scope, function: str, group: str) -> None:
    with ignoring("ResourceNotFoundException"):
        scope.aws.lambda_.remove_permission(FunctionName=function, StatementId=_statement(group))


def _statement(group: str) -> str:
    """From the whole ARN: a group that is built again has the same name, and needs its own permission."""
    return "-".join(["trimtab", *group.split("/")[1:]])


def _is_too_soon(scope: Scope, work: Work, targets: list[Props], error: ClientError) -> bool:
    if work.node.options.target_type == "lambda":
        # The last function is still draining, or the new permission has yet to reach the load balancer.
        draining = error_code(error) == "TooManyTargets" and not work.held.props["Targets"]
        return draining or "principal does not have permission" in error_text(error)
    is_instance = work.node.options.target_type == "instance"
    return is_instance and error_code(error) == "InvalidTarget" and any_starting(scope, targets)


def _health(described: Any) -> Health:
    target, health = pick(described["Target"], "Id", "Port"), described.get("TargetHealth", {})
    if target["Id"].startswith("arn:"):
        target.pop("Port", None)
    elif described["Target"].get("AvailabilityZone") == "all":
        target["AvailabilityZone"] = "all"
    reason = health.get("Reason", "")
    why = f"({reason}: {health.get('Description', '')})" if reason else ""
    return Health(target, _PLAIN_STATES.get(reason, health.get("State", "initial")), why)
