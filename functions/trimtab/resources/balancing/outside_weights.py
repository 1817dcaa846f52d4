"""A blue/green tool's weights follow its groups when their route gets other conditions, or another port."""

from collections.abc import Iterator, Sequence
from typing import Any

from trimtab.aws import ignoring, pages
from trimtab.model.routes import STAGING_DOMAIN, STAGING_PORTS, plain_conditions, route_mark
from trimtab.resources.balancing.routing import shared_groups, weights
from trimtab.resources.base import Scope
from trimtab.resources.kind import Work


def dropped_forwards(scope: Scope, work: Work, load_balancer: str) -> list[Any]:
    """The actions of routes that the spec does not have, here and on a load balancer that this replaces."""
    arns = [load_balancer]
    for node in work.outgoing:
        if node.kind == "load_balancer":
            with ignoring("LoadBalancerNotFound"):
                described = scope.aws.in_region(node.region).elbv2.describe_load_balancers(Names=[node.name])
                arns += [one["LoadBalancerArn"] for one in described["LoadBalancers"]]
    return [
        actions
        for arn in arns
        for port, conditions, actions in _routes(scope.in_region(arn.split(":")[3]), arn)
        if route_mark(port, conditions) not in work.node.options.kept_routes
        and not _is_staging(port, conditions, actions)
    ]


def closest(wanted: Sequence[Any], candidates: Sequence[Any]) -> Any:
    """Of several routes' actions, the first that shares most groups with those wanted; None if none does."""
    sharing = [actions for actions in candidates if shared_groups(actions, wanted)]
    return max(sharing, key=lambda actions: shared_groups(actions, wanted), default=None)


def _routes(scope: Scope, arn: str) -> list[tuple[int, list[Any], list[Any]]]:
    def read() -> Iterator[tuple[int, list[Any], list[Any]]]:
        elbv2 = scope.aws.elbv2
        for listener in pages(elbv2, "describe_listeners", "Listeners", LoadBalancerArn=arn):
            yield listener["Port"], [], listener["DefaultActions"]
            if ":loadbalancer/app/" in arn:
                for rule in pages(elbv2, "describe_rules", "Rules", ListenerArn=listener["ListenerArn"]):
                    if not rule.get("IsDefault"):
                        yield listener["Port"], rule["Conditions"], rule["Actions"]

    return scope.once(("routes", arn), lambda: list(read()))


def _is_staging(port: int, conditions: list[Any], actions: list[Any]) -> bool:
    hosts = plain_conditions(conditions).get("host-header", [])
    is_hidden = port in STAGING_PORTS or any(host.endswith(STAGING_DOMAIN) for host in hosts)
    return is_hidden and len(weights(actions)) == 1
