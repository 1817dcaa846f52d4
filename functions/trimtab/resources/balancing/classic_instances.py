"""The instances behind a classic load balancer."""

from typing import Any

from botocore.exceptions import ClientError

from trimtab.aws import error_code, error_text, ignoring
from trimtab.model.errors import NotYet
from trimtab.model.graph import Props
from trimtab.resources.balancing import consumers
from trimtab.resources.balancing.members import Health, Members, any_starting
from trimtab.resources.base import Scope
from trimtab.resources.kind import Work


class ClassicInstances(Members):
    name = "classic_instances"
    located_by = ("LoadBalancerName",)
    attachment = consumers.CLASSIC

    def health(self, scope: Scope, holder: str) -> list[Health] | None:
        with ignoring("LoadBalancerNotFound"):
            states = scope.aws.elb.describe_instance_health(LoadBalancerName=holder)["InstanceStates"]
            return [
                _health(state) for state in states if "deregistration" not in state.get("Description", "")
            ]
        return None

    def register(self, scope: Scope, work: Work, targets: list[Props]) -> None:
        try:
            scope.aws.elb.register_instances_with_load_balancer(
                LoadBalancerName=self.holder(work.node),
                Instances=[{"InstanceId": one["Id"]} for one in targets],
            )
        except ClientError as error:
            if error_code(error) == "InvalidInstance" and any_starting(scope, targets):
                raise NotYet(error_text(error)) from error
            raise

    def deregister(self, scope: Scope, work: Work, targets: list[Props]) -> None:
        scope.aws.elb.deregister_instances_from_load_balancer(
            LoadBalancerName=self.holder(work.node), Instances=[{"InstanceId": one["Id"]} for one in targets]
        )


def _health(described: Any) -> Health:
    """The classic API tells these cases apart only in its description."""
    target, description = {"Id": described["InstanceId"]}, described.get("Description", "")
    if described["State"] == "InService":
        return Health(target, "healthy")
    if "in progress" in description:
        return Health(target, "initial")
    is_stopped = "stopped" in description or "terminated" in description
    return Health(target, "stopped" if is_stopped else described["State"], f"({description})")
