"""Which stage comes next. It follows from the ledger, so a stage with nothing to do is skipped."""

from collections.abc import Iterable

from trimtab.engine.plan.board import Board
from trimtab.model.entries import Entry, Planned, Settled
from trimtab.model.graph import Node
from trimtab.model.shifts import State
from trimtab.model.stages import Stage
from trimtab.resources.kind import Role


def with_dependents(board: Board, keys: Iterable[str]) -> set[str]:
    needs = {key: node.needs | set(board.entry(node).gates) for key, node in board.nodes.items()}
    result = set(keys)
    while more := {key for key in needs.keys() - result if needs[key] & result}:
        result |= more
    return result


def failures(board: Board) -> list[str]:
    return [key for key, node in board.nodes.items() if node.identity in board.ledger.problems]


def due(board: Board) -> dict[Stage, list[Node]]:
    """The nodes that can be worked on now, by stage."""
    nodes, failed = board.nodes, with_dependents(board, failures(board))
    done = {key for key, node in nodes.items() if isinstance(board.entry(node).phase, Settled)}
    # A group that a failed route will never attach will never be checked either.
    unattachable = {
        need
        for key in failed
        for need in nodes[key].needs
        if board.plays(nodes[need], Role.RECEIVES) and not board.entry(nodes[need]).outputs.get("attached")
    }
    stages: dict[Stage, list[Node]] = {}
    for key, node in nodes.items():
        entry, kind = board.entry(node), board.kind(node)
        if key in failed or key in done:
            continue
        if isinstance(entry.phase, Planned):
            if done.issuperset(_awaited(board, node)):
                stages.setdefault(Stage.SHIFT_TRAFFIC if _shifts(board, node) else kind.stage, []).append(
                    node
                )
        elif kind.wait_stage and node.parent not in unattachable:
            stages.setdefault(kind.wait_stage, []).append(node)
    return stages | ({Stage.BAKE: []} if _is_time_to_judge(board, failed, done) else {})


def movers(board: Board) -> list[Node]:
    identities = board.ledger.shift.identities if board.ledger.shift else set()
    return [node for node in board.goal.nodes.values() if node.identity in identities]


def _is_time_to_judge(board: Board, failed: set[str], done: set[str]) -> bool:
    """Also when a route has failed after traffic has moved, since the rest must then go back."""
    shift = board.ledger.shift
    if not shift or shift.state in (State.PROMOTED, State.RETURNED):
        return False
    entries = {node.key: board.entry(node) for node in movers(board)}
    if shift.has_failed or shift.has_passed:
        return entries.keys() <= done
    is_at_home = shift.is_starting and all(move.start == move.home for move in shift.moves)
    is_untouched = is_at_home and all(one.pending and one.standing for one in entries.values())
    return not is_untouched and entries.keys() <= done | failed


def _awaited(board: Board, node: Node) -> list[str]:
    """The keys that must be settled before it is written."""
    entry = board.entry(node)
    # Staging goes ahead of the route that it is attached to, which is waiting for it.
    needs = node.after if node.options.staged_for else (*node.needs, *entry.gates)
    if board.plays(node, Role.ROUTES) and not entry.outputs:  # it is made closed, to hold its gates
        needs = tuple(need for need in needs if need not in entry.gates)
    # A gate goes ahead of what it holds back, once that exists.
    holders = ((need, board.entry(board.goal.nodes[need])) for need in needs)
    return [need for need, holder in holders if not (node.key in holder.gates and holder.outputs)]


def _shifts(board: Board, node: Node) -> bool:
    """A route that has never served, and waits only for its own overrides, moves no traffic."""
    entry = board.entry(node)
    moves = entry.proven or any(board.goal.nodes[gate].parent != node.key for gate in entry.gates)
    is_step = board.ledger.shift and entry.outputs and node.identity in board.ledger.shift.identities
    return bool(is_step or (entry.gates and moves)) and board.plays(node, Role.ROUTES | Role.OVERRIDES)


def is_held_back(board: Board, entry: Entry) -> bool:
    return not all(isinstance(board.entry(board.goal.nodes[gate]).phase, Settled) for gate in entry.gates)


def next_stage(board: Board, wait_for_dns: bool = True) -> Stage | None:
    """A name that is not waited for stays unsettled, so whatever is retired later waits for it then."""
    stages, shift = due(board), board.ledger.shift
    if shift and shift.state is State.RETURNING:  # nothing else holds up the way back
        returning = shift.identities
        stages = {
            s: nodes for s, nodes in stages.items() if any(n.identity in returning for n in nodes)
        } or stages
    if not (wait_for_dns or board.surplus() or shift):
        needed = {need for node in board.nodes.values() if board.entry(node).pending for need in node.needs}
        syncing = stages.get(Stage.WAIT_FOR_DNS_SYNC, [])
        # Until it settles, a name that moves holds what it has left, which may be another deployment's.
        if not any(node.key in needed or board.entry(node).takeover.leaving for node in syncing):
            stages.pop(Stage.WAIT_FOR_DNS_SYNC, None)
    return next((stage for stage in Stage if stage in stages), None)


def retirable(board: Board) -> list[Entry]:
    """All that is surplus; but after a failure only dropped groups, which hold a quota and no traffic."""
    surplus, nodes = board.surplus(), board.nodes
    if board.ledger.shift and board.ledger.shift.has_failed:
        return list(filter(board.may_go, surplus))
    if not failures(board):
        return surplus
    groups = {
        e.node.identity for e in surplus if board.plays(e.node, Role.RECEIVES) and e.node.key not in nodes
    }
    return [entry for entry in surplus if entry.node.identity in groups or entry.parent in groups]
