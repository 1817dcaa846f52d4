"""The instances behind a classic load balancer."""

from trimtab.model.graph import Props
from trimtab.resources.balancing import consumers
from trimtab.resources.balancing.health import Health, classic_health
from trimtab.resources.balancing.members import Members
from trimtab.resources.base import Scope
from trimtab.resources.kind import Work


class ClassicInstances(Members):
    name = "classic_instances"
    located_by = ("LoadBalancerName",)
    attachment = consumers.CLASSIC
    refusals = ("InvalidInstance",)

    def health(self, scope: Scope, holder: str) -> list[Health] | None:
        return classic_health(scope, holder)

    def register(self, scope: Scope, work: Work, targets: list[Props]) -> None:
        scope.aws.elb.register_instances_with_load_balancer(
            LoadBalancerName=self.holder(work.node), Instances=[{"InstanceId": one["Id"]} for one in targets]
        )

    def deregister(self, scope: Scope, work: Work, targets: list[Props]) -> None:
        scope.aws.elb.deregister_instances_from_load_balancer(
            LoadBalancerName=self.holder(work.node), Instances=[{"InstanceId": one["Id"]} for one in targets]
        )
