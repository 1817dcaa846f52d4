"""Which deployments depend on another's resources.

A follower's records point at its leader's outputs, and move with them. A guest uses one particular resource.
"""

from collections.abc import Iterable, Mapping

from trimtab.engine.context import Context
from trimtab.engine.plan.values import Pointer
from trimtab.model.graph import mentions
from trimtab.model.lookups import Answer, Fact, Lookup
from trimtab.resources.registry import KINDS

LOOKUP = "deployment"
_GUEST = "guest:"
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


def follow(context: Context, name: str, lookups: Iterable[Lookup], facts: Mapping[str, Fact]) -> None:
    """Called before a revision is admitted, so that nothing it uses can be retired unnoticed."""
    leaders = {_watch(lookup.query.partition("/")[0]) for lookup in lookups if lookup.kind == LOOKUP}
    context.store.watches.change(name, leaders, ())
    context.store.watches.change(
        _GUEST + name, {_watch(f["host"]) for f in facts.values() if "host" in f}, ()
    )


def pointers_at(context: Context, name: str) -> list[Pointer]:
    """What its followers and guests have made or are about to, with what each thing uses."""
    watchers, pointers = context.store.watches.watchers(_watch(name)), []
    for other in sorted({watcher.removeprefix(_GUEST) for watcher in watchers} - {name}):
        if not (head := context.store.deployments.get(other)):
            continue
        if head.wanted and head.wanted.number > head.planned:  # it will go by what it looked up on arrival
            facts = context.store.history.intent(other, head.wanted.digest).facts
            what = f"the waiting revision {head.wanted.number}"
            pointers.append(Pointer(other, what, 0, mentions(list(facts.values())), other in watchers))
        for entry in head.ledger().entries.values():
            node = entry.node
            record = KINDS[node.kind].publication(node)
            handles = {*mentions([node.props, entry.standing]), *entry.takeover.leaving}
            what = f"the record {record.name}" if record else node.key
            moves = bool(record) and other in watchers
            pointers.append(Pointer(other, what, record.ttl if record else 0, handles, moves))
    return pointers


def nudge(context: Context, pointers: Iterable[Pointer]) -> None:
    for name in sorted({pointer.deployment for pointer in pointers if pointer.moves}):
        context.start("reconcile", "follow", {"name": name, "cause": "drift"})


def _watch(leader: str) -> str:
    return f"outputs of {leader}"
