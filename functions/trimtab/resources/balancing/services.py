"""One target group among the load balancers of an ECS service. The rest of the service is not ours."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

from botocore.exceptions import ClientError

from trimtab.aws import Aws, error_text, ignoring
from trimtab.model.changes import Diff
from trimtab.model.entries import Entry
from trimtab.model.errors import Blocked, NotYet
from trimtab.model.graph import Node, Props, pick
from trimtab.model.lookups import Answer, Lookup
from trimtab.model.stages import Stage
from trimtab.resources.base import Failure, Resource, Scope, attempt
from trimtab.resources.kind import Found, Teardown, Work


class EcsService(Resource):
    name = "ecs_service"
    stage = Stage.ATTACH_SERVICES
    wait_stage = Stage.WAIT_FOR_HEALTHY
    waits_after_update = True
    teardown = Teardown.CLUSTER  # once nothing routes to the group, and before the group goes
    located_by = ("TargetGroupArn",)

    def observe(self, scope: Scope, work: Work) -> Found | None:
        props = work.node.props
        if not (held := _entry_for(_described(scope, props["Service"]), props["TargetGroupArn"])):
            return None
        container = {"ContainerName": held.get("containerName"), "ContainerPort": held.get("containerPort")}
        return Found("", pick(props, "Service", "TargetGroupArn") | container)

    def blank(self, node: Node) -> Found:
        return Found("", {})

    def claims(self, work: Work) -> Mapping[str, Collection[str]]:
        return {"service": [work.node.props["Service"]]}

    def diff(self, work: Work) -> Diff:
        diff = super().diff(work)
        if not work.held.props:
            diff.notes.append("ECS starts the service's tasks anew for it")
        return diff

    def update_all(self, scope: Scope, works: Sequence[Work]) -> list[Failure | None]:
        return _by_service(scope, works, lambda some: [_wanted(work.node.props) for work in some])

    def delete_all(self, scope: Scope, works: Sequence[Work]) -> list[Failure | None]:
        return _by_service(scope, works, lambda _: [])

    def ready(self, scope: Scope, work: Work) -> str | None:
        service = _described(scope, work.node.props["Service"])
        if not _entry_for(service, work.node.props["TargetGroupArn"]):
            raise Blocked("the service does not have the group any more; ECS may have rolled it back")
        return _rolling(service)


def await_leaving(scope: Scope, group: str, arns: Collection[str]) -> None:
    """A service whose group has gone can start no task, and its old tasks are in the group to the last."""
    for arn in arns:
        service = _described(scope, arn)
        if _entry_for(service, group) or (service and service.get("deployments", [])[1:]):
            raise NotYet(f"the ECS service {arn} has yet to leave it")


def services(aws: Aws, lookups: Sequence[Lookup]) -> list[Answer]:
    """The query is `cluster/service`."""

    def find(lookup: Lookup) -> Answer:
        if not (service := _read(aws, lookup.query)):
            return f"there is no ECS service {lookup.query!r} in {lookup.region}"
        if why := _not_ours_to_move(service):
            return why
        task = aws.ecs.describe_task_definition(taskDefinition=service["taskDefinition"])["taskDefinition"]
        ports = {
            (container["name"], mapping["containerPort"])
            for container in task["containerDefinitions"]
            for mapping in container.get("portMappings", [])
            if "containerPort" in mapping
        }
        return {
            "id": service["serviceArn"].partition("/")[0] + f"/{lookup.query}",  # an old ARN names no cluster
            "target_type": "ip" if task.get("networkMode") == "awsvpc" else "instance",
            "ports": [list(one) for one in sorted(ports)],
        }

    return [find(lookup) for lookup in lookups]


def service_names(entry: Entry) -> list[str]:
    arn = entry.node.props["Service"]
    return [arn, arn.rpartition("/")[2]]


def _by_service(
    scope: Scope, works: Sequence[Work], entries: Callable[[list[Work]], list[Props]]
) -> list[Failure | None]:
    """One call for each service: it replaces the whole list, and starts a deployment."""
    groups = defaultdict(list)
    for work in works:
        groups[work.node.props["Service"]].append(work)
    failures = {arn: attempt(partial(_send, scope, arn, some, entries(some))) for arn, some in groups.items()}
    return [failures[work.node.props["Service"]] for work in works]


def _send(scope: Scope, arn: str, works: list[Work], ours: list[Props]) -> None:
    service = _read(scope.aws, arn)  # afresh, since the whole list is sent back
    if why := _not_ours_to_move(service) if service else f"the ECS service {arn} has gone":
        if ours:
            raise Blocked(why)
        return  # nothing of it is ours to remove any more
    groups = {work.node.props["TargetGroupArn"] for work in works}
    others = [one for one in service.get("loadBalancers", []) if one.get("targetGroupArn") not in groups]
    cluster, name = arn.split("/")[-2:]
    try:
        scope.aws.ecs.update_service(cluster=cluster, service=name, loadBalancers=others + ours)
    except ClientError as error:
        if "does not have an associated load balancer" in error_text(error):
            raise NotYet(error_text(error)) from error
        raise


def _not_ours_to_move(service: Any) -> str | None:
    controller = service.get("deploymentController", {}).get("type", "ECS")
    strategy = service.get("deploymentConfiguration", {}).get("strategy", "ROLLING")
    if (controller, strategy) == ("ECS", "ROLLING"):
        return None
    return (
        f"the ECS service {service['serviceName']} is deployed by"
        f" {strategy if controller == 'ECS' else controller}, which moves its own traffic;"
        " give its groups `targets: external`, and their forward `weights: external`"
    )


def _rolling(service: Any) -> str | None:
    deployments = service.get("deployments", [])
    newest: Any = next((one for one in deployments if one["status"] == "PRIMARY"), {})
    if newest.get("rolloutState") == "FAILED":
        raise Blocked(f"its deployment failed: {newest.get('rolloutStateReason', 'ECS gives no reason')}")
    if deployments[1:] or newest.get("rolloutState") == "IN_PROGRESS":
        return f"ECS is replacing its tasks: {newest.get('runningCount')} of {newest.get('desiredCount')} run"
    return None


def _wanted(props: Props) -> Props:
    return {
        "targetGroupArn": props["TargetGroupArn"],
        "containerName": props["ContainerName"],
        "containerPort": props["ContainerPort"],
    }


def _entry_for(service: Any, group: str) -> Any:
    held = service.get("loadBalancers", []) if service else []
    return next((one for one in held if one.get("targetGroupArn") == group), None)


def _described(scope: Scope, arn: str) -> Any:
    return scope.once(("ecs service", arn), lambda: _read(scope.aws, arn))


def _read(aws: Aws, label: str) -> Any:
    cluster, name = label.split("/")[-2:]
    with ignoring("ClusterNotFoundException"):
        reply = aws.ecs.describe_services(cluster=cluster, services=[name])
        if reasons := {one.get("reason") for one in reply.get("failures", [])} - {"MISSING"}:
            raise NotYet(f"ECS cannot describe {label}: {reasons.pop()}")
        return next((one for one in reply["services"] if one.get("status") == "ACTIVE"), None)
    return None
