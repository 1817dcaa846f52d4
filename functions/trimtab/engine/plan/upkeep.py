"""While traffic is held back from a new side, the old one serves, and is kept as it last stood."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

from trimtab.engine.plan.board import Board
from trimtab.model.changes import Action, Change
from trimtab.model.entries import Entry, Settled
from trimtab.model.graph import mentions
from trimtab.resources.kind import TAG_PATH, Role, Work

_ON_THE_WAY = Role.PUBLISHES_NAME | Role.ROUTES | Role.OVERRIDES


def standing_work(board: Board, entry: Entry) -> Work:
    """It has a copy of the entry, whose phase belongs to the rollout."""
    node, kind, goal = entry.node, board.kind(entry.node), board.goal
    props = dict(entry.standing or {})
    if holder := board.ledger.entries.get(entry.parent or ""):  # which may have been made again
        props |= {kind.located_by[0]: holder.outputs["id"]} if holder.outputs else {}
    node = kind.while_replaced(replace(node, props=props), goal.nodes.get(node.key))
    return Work(node, copy(entry), tags=node.tags | goal.owner.tags(node.key, goal.admitted_at))


def plan_upkeep(board: Board, works: dict[str, Work], surplus: list[Work]) -> Iterator[tuple[Entry, Change]]:
    """Only puts back what is missing, and takes out a target that was deregistered. Holders come first."""
    old_side = {handle for work in surplus if work.is_ours for handle in work.handles}
    held_back = [
        work
        for work in works.values()
        if work.entry.standing
        and (work.entry.gates or (not work.entry.outputs and mentions(work.entry.standing) & old_side))
    ]
    serving = [work for work in surplus if isinstance(work.entry.phase, Settled) and work.entry.standing]
    present = {work.node.identity for work in [*works.values(), *surplus] if work.found}
    for work in sorted(
        [*held_back, *serving] if held_back else [], key=lambda w: -board.kind(w.node).teardown
    ):
        node, kind = work.node, board.kind(work.node)
        holder = board.ledger.entries.get(work.entry.parent or "")
        standing = standing_work(board, work.entry)
        is_wanted = node.key in works or board.plays(node, Role.HOLDS_TARGETS)
        has_place = not holder or holder.node.identity in present
        if not (is_wanted and has_place and board.plays(node, _ON_THE_WAY | Role.HOLDS_TARGETS)):
            continue
        standing.found = work.found or kind.blank(node)
        if standing.found:
            standing.diff = kind.compare(standing)
        else:
            standing.diff.compare({}, standing.node.props)
        fields = [change for change in standing.diff.fields if not change.path.startswith(TAG_PATH)]
        is_mending = board.plays(node, Role.HOLDS_TARGETS) or all(one.before is None for one in fields)
        if fields and is_mending and not (standing.diff.conflict or (work.found and work.found.conflict)):
            present.add(node.identity)
            note = "as it was, until traffic has moved"
            yield work.entry, Change(Action.UPDATE, node.key, node.kind, node.name, fields, note)
