"""Finding things among moto's elbv2 models, and keeping the links between them current."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from trimtab.model.routes import STAGING_DOMAIN, STAGING_PORTS
from trimtab.sandbox.clients import Clients, in_proportion
from trimtab.sandbox.corrections.checks import require, within
from trimtab.sandbox.corrections.paging import page
from trimtab.sandbox.corrections.registry import Call, Json


def balancer(call: Call, arn: str | None = None) -> Any:
    found = call.backend.load_balancers.get(arn or call.params["LoadBalancerArn"])
    require(found, "One or more load balancers not found", "LoadBalancerNotFound")
    return found


def group(call: Call, arn: str | None = None) -> Any:
    found = call.backend.target_groups.get(arn or call.params["TargetGroupArn"])
    require(found, "One or more target groups not found", "TargetGroupNotFound")
    return found


def listener(call: Call, arn: str | None = None) -> Any:
    found = _listener(call, arn or call.params["ListenerArn"])
    require(found, "One or more listeners not found", "ListenerNotFound")
    return found


def rule(call: Call, arn: str | None = None) -> Any:
    arn = arn or call.params["RuleArn"]
    parent = _listener(call, arn.replace(":listener-rule/", ":listener/").rpartition("/")[0])
    found = parent and next((each for each in parent.rules.values() if each.arn == arn), None)
    require(found, "One or more rules not found", "RuleNotFound")
    return found


def resource(call: Call, arn: str) -> Any:
    finders = {"loadbalancer": balancer, "targetgroup": group, "listener": listener, "listener-rule": rule}
    kind = arn.rpartition(":")[2].partition("/")[0]
    require(kind in finders, f"'{arn}' must be in ARN format")
    return finders[kind](call, arn)


def _listener(call: Call, arn: str) -> Any:
    parent = call.backend.load_balancers.get(arn.replace(":listener/", ":loadbalancer/").rpartition("/")[0])
    return parent and parent.listeners.get(arn)


def rules_of(parent: Any) -> Iterator[Any]:
    """Every rule of a load balancer, its listeners' default rules included."""
    return (each for child in parent.listeners.values() for each in child.rules.values())


def forwarded_to(action: Json) -> list[str]:
    return [target["TargetGroupArn"] for target in action.get("ForwardConfig", {}).get("TargetGroups", [])]


def relink(call: Call, parent: Any) -> None:
    """After any change of actions: a group lists its load balancer only while a rule there uses it."""
    used = {arn for each in rules_of(parent) for action in each.actions for arn in forwarded_to(action.data)}
    for arn in parent.group_arns - used:
        group(call, arn).load_balancer_arns = []
    for arn in used - parent.group_arns:
        attached = group(call, arn)
        attached.load_balancer_arns = [parent.arn]
        attached.checked_at = max(call.now, parent.ready_at) + call.account.delays.health
    parent.group_arns = used
    call.account.memory(Clients).routes[parent.arn].note(call.now, _flows(parent))


def _flows(parent: Any) -> dict[str, float]:
    """How many routes' worth of requests each group gets. No client finds the routes that stage a group."""
    flows: dict[str, float] = {}
    for child in (one for one in parent.listeners.values() if int(one.port) < STAGING_PORTS.start):
        for each in (one for one in child.rules.values() if STAGING_DOMAIN not in str(one.conditions)):
            groups = each.actions[-1].data.get("ForwardConfig", {}).get("TargetGroups", [])
            weights = Counter({one["TargetGroupArn"]: one["Weight"] if groups[1:] else 1 for one in groups})
            for arn, share in in_proportion(weights).items():
                flows[arn] = flows.get(arn, 0) + share
    return flows


def paged(call: Call, items: list[Any]) -> tuple[list[Any], str | None]:
    within(call.params.get("PageSize"), 1, 400, "pageSize")
    return page(items, call.params.get("Marker"), call.params.get("PageSize", 400))
