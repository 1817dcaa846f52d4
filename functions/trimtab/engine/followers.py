"""Deployments whose records point at another deployment's load balancers and databases."""

from collections.abc import Iterable

from trimtab.engine.context import Context
from trimtab.engine.plan.values import Pointer
from trimtab.model.graph import mentions
from trimtab.model.lookups import Answer, Lookup
from trimtab.resources.registry import KINDS

LOOKUP = "deployment"
_FIELDS = ("dns_name", "hosted_zone_id", "dual_stack", "endpoint", "reader_endpoint")


def look_up_output(context: Context, lookup: Lookup) -> Answer:
    """The query is `<deployment>/<section>/<name>`."""
    deployment, section, name = lookup.query.split("/", 2)
    head = context.store.deployments.get(deployment)
    if not head or not head.wanted or head.wanted.tombstone:
        return f"there is no deployment {deployment}"
    output = head.status.get("outputs", {}).get(section, {}).get(name)
    if not output:
        return f"the deployment {deployment} has no {name} among its {section.replace('_', ' ')} in service"
    return {field: output[field] for field in _FIELDS if field in output}


def follow(context: Context, name: str, lookups: Iterable[Lookup]) -> None:
    """Called before a revision is admitted, so that nothing it points at can be retired unnoticed."""
    leaders = {_watch(lookup.query.partition("/")[0]) for lookup in lookups if lookup.kind == LOOKUP}
    context.store.watches.change(name, leaders, ())


def pointers_at(context: Context, name: str) -> list[Pointer]:
    """Every record of the deployments that follow this one."""
    heads = map(context.store.deployments.get, context.store.watches.watchers(_watch(name)))
    return [
        Pointer(head.name, record.name, record.ttl, {*mentions(entry.node.props), *entry.takeover.leaving})
        for head in heads
        if head and head.name != name
        for entry in head.ledger().entries.values()
        if (record := KINDS[entry.node.kind].publication(entry.node))
    ]


def nudge(context: Context, pointers: Iterable[Pointer]) -> None:
    for name in sorted({pointer.deployment for pointer in pointers}):
        context.start("reconcile", "follow", {"name": name, "cause": "drift"})


def _watch(leader: str) -> str:
    return f"outputs of {leader}"
