"""What a CloudTrail event may call a resource of ours."""

from trimtab.model.entries import Entry
from trimtab.model.graph import known, mentions, pick
from trimtab.resources.registry import DRIFT, KINDS


def watched_names(entry: Entry) -> set[str]:
    node = entry.node
    names = mentions([entry.handles, entry.parts, entry.outputs.get("id")]) - {""}
    if not entry.outputs:
        return names
    # A collection has no id, and goes by what holds it, which may be someone else's.
    holder = mentions(pick(node.props, *KINDS[node.kind].located_by))
    return set(filter(known, (names or holder) | mentions([*DRIFT[node.kind].aliases(entry)])))
