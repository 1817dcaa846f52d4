"""The members of a target group."""

from typing import Any

from botocore.exceptions import ClientError

from trimtab.aws import error_code, error_text
from trimtab.model.changes import Diff
from trimtab.model.errors import NotYet
from trimtab.model.graph import Props
from trimtab.resources.balancing import consumers
from trimtab.resources.balancing.health import Health, group_health
from trimtab.resources.balancing.invoking import grant_invoke, may_invoke, revoke_invoke
from trimtab.resources.balancing.members import Members
from trimtab.resources.base import Scope
from trimtab.resources.kind import Found, Work

_UNINVOKABLE = "Uninvokable"


class Targets(Members):
    name = "targets"
    located_by = ("TargetGroupArn",)
    attachment = consumers.GROUPS
    refusals = ("InvalidTarget", "ValidationError", "TooManyRegistrationsForTargetId")

    def health(self, scope: Scope, holder: str) -> list[Health] | None:
        return group_health(scope, holder)

    def observe(self, scope: Scope, work: Work) -> Found | None:
        found = super().observe(scope, work)
        if found and work.node.options.target_type == "lambda":
            ours = [one["Id"] for one in found.props["Targets"] if one in work.node.props["Targets"]]
            group = self.holder(work.node)
            found.props[_UNINVOKABLE] = [one for one in ours if not may_invoke(scope, one, group)]
        return found

    def diff(self, work: Work) -> Diff:
        diff = super().diff(work)
        diff.compare_sets("InvokePermission", [], work.held.props.get(_UNINVOKABLE, []))
        held, wanted = work.held.props["Targets"], work.node.props["Targets"]
        if work.node.options.target_type == "alb" and held and wanted and held != wanted:
            diff.refusal = "it holds another ALB, and only one; give the group another `name`, or none"
        return diff

    def update(self, scope: Scope, work: Work) -> None:
        for function in work.held.props.get(_UNINVOKABLE, []):
            grant_invoke(scope, function, self.holder(work.node))
        super().update(scope, work)

    def register(self, scope: Scope, work: Work, targets: list[Props]) -> None:
        arn, is_lambda = self.holder(work.node), work.node.options.target_type == "lambda"
        if is_lambda:
            grant_invoke(scope, targets[0]["Id"], arn)
        described: Any = targets
        try:
            scope.aws.elbv2.register_targets(TargetGroupArn=arn, Targets=described)
        except ClientError as error:
            if is_lambda and _is_too_soon(work, error):
                raise NotYet(error_text(error)) from error
            raise

    def deregister(self, scope: Scope, work: Work, targets: list[Props]) -> None:
        if work.node.options.target_type == "lambda":
            # First, as afterwards nothing names the function.
            revoke_invoke(scope, targets[0]["Id"], self.holder(work.node))
        described: Any = targets
        scope.aws.elbv2.deregister_targets(TargetGroupArn=self.holder(work.node), Targets=described)


def _is_too_soon(work: Work, error: ClientError) -> bool:
    """The last function is still draining, or the new permission has yet to reach the load balancer."""
    draining = error_code(error) == "TooManyTargets" and not work.held.props["Targets"]
    return draining or "principal does not have permission" in error_text(error)
