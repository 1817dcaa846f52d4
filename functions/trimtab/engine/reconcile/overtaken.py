"""Revisions that were accepted, and overtaken before they were planned. What they said still counts."""

from trimtab.engine.compiling import compile_intent
from trimtab.engine.context import Context
from trimtab.model.graph import Node
from trimtab.model.revisions import Revision
from trimtab.store.deployments import Head


def standing_before(context: Context, head: Head, number: int) -> list[tuple[Revision, str | None]]:
    """The earlier revisions that were not refused, each with its request's id; oldest first."""
    rows = {row["number"]: row for row in context.store.history.revisions(head.name)}
    known = {number: Revision.from_row(row) for number, row in rows.items()}
    known |= {one.number: one for one in (head.begun, head.fallback, head.wanted) if one}  # a row can be late
    return [
        (known[at], rows.get(at, {}).get("request_id"))
        for at in sorted(known)
        if at < number and rows.get(at, {}).get("outcome") != "refused"
    ]


def last_words(context: Context, head: Head, number: int) -> dict[str, Node]:
    """Each resource as the newest of them before that revision has it, by identity."""
    if number <= head.planned + 1:
        return {}
    earlier = [one for one, _ in standing_before(context, head, number) if one.number > head.planned]
    # Registrations repeat their spec, and there may be hundreds of them.
    digests = [
        one.digest for one in earlier if one.cause not in ("register", "deregister") and not one.tombstone
    ]
    intents = (context.store.history.intent(head.name, digest) for digest in digests)
    graphs = (compile_intent(context, head.name, intent).graph for intent in intents)
    return {node.identity: node for graph in graphs for node in graph.nodes.values()}
