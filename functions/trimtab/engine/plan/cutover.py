"""Holds back any change that would move live traffic until the new side is healthy."""

from dataclasses import replace

from trimtab.engine.plan.board import Board
from trimtab.engine.plan.scheduling import with_dependents
from trimtab.model.graph import mentions, references
from trimtab.resources.kind import Role, Work


def plan_cutovers(board: Board, works: dict[str, Work], surplus: list[Work]) -> None:
    members = {key: work for key, work in works.items() if work.node.options.routed}
    present = [work for work in [*works.values(), *surplus] if work.found]
    serving = [work for work in present if board.kind(work.node).serving(work.held)]
    outgoing = {id(work) for work in surplus}
    replaced = {work.node.key for work in serving if id(work) in outgoing}
    alive = {handle for work in present for handle in work.handles}

    for key, work in works.items():
        node, diff = board.goal.nodes[key], work.diff
        if not (board.kind(node).can_exist(work.node.props) and work.entry.pending and diff.destinations):
            continue
        reached = {
            ref.key for ref in references(node.props) if mentions(board.resolve(ref)) & diff.destinations
        }
        gates = {
            name: one for name, one in members.items() if one.node.parent in reached or name in node.after
        }
        if not (diff.sources & alive or replaced.intersection(gates) or _diverts(board, work, gates)):
            continue  # nothing of ours is serving here, so there is nothing to protect
        work.entry.schedule(gates)
        # Traffic that leaves targets with no successor must find targets on the new side.
        strands = any(
            old.node.key not in works if id(old) in outgoing else mentions(old.node.props) & diff.sources
            for old in serving
        )
        for name, gate in gates.items():
            if name in node.after and (old := _before_rename(gate, serving, works)):
                gate.entry.schedule()
                gate.entry.take_over(renamed_from=old.node.key)
                replaced.add(name)
            if gate.entry.proven and name in replaced:
                gate.entry.schedule()  # to carry targets across again
            gate.entry.doubt()
            if strands and not _succeeds_a_source(board, gate, diff.sources, present):
                gate.entry.take_over(must_serve=True)

    for key in members.keys() & replaced:
        if not members[key].entry.proven:
            members[key].entry.take_over(must_serve=True)
    _stage_groups(board, works)
    _overrides_first(board, works)
    succeeded = {*board.asked.nodes, *(work.entry.takeover.renamed_from for work in works.values())}
    for old in serving:
        others = board.kind(old.node).unlisted(old)
        if old.node.key not in succeeded and old.entry.parent and others and not board.goal.tombstone:
            board.ledger.warn(f"{old.node.key}: {others} targets that the spec does not list go with it")


def _succeeds_a_source(board: Board, gate: Work, sources: set[str], present: list[Work]) -> bool:
    """Whether its predecessor has the traffic now. That of a rollout which was overtaken never had any."""
    holders = {old.parent for old in board.predecessors(gate.node)}
    behind = sources.union(*(work.handles for work in present if work.handles & sources))
    return any((one.handles | one.uses) & behind for one in present if one.node.identity in holders)


def _overrides_first(board: Board, works: dict[str, Work]) -> None:
    """A route's own action stays until the overrides that take its traffic, or turn some away, exist."""
    for key, overrides in works.items():
        if not (board.plays(overrides.node, Role.OVERRIDES) and overrides.node.parent):
            continue
        route = works[overrides.node.parent]
        old, new = route.diff.sources, route.diff.destinations
        takes_over = old and overrides.diff.destinations and (not new or old & overrides.diff.destinations)
        is_new = not route.found and any(
            board.plays(works[k].node, Role.RECEIVES) for k in board.nodes[route.node.key].needs
        )
        shields = (new or is_new or route.diff.opens) and overrides.diff.turns_away
        if (takes_over or shields) and route.entry.pending and not route.diff.goes_first:
            route.entry.schedule([key])


def _diverts(board: Board, work: Work, gates: dict[str, Work]) -> bool:
    """Whether a rollout overrides a route of ours that is serving, for targets yet to be checked."""
    if not (board.plays(work.node, Role.OVERRIDES) and work.node.parent and board.goal.is_rollout):
        return False
    return any(board.kind(g.node).expects_targets(g.node) for g in gates.values() if not g.entry.proven)


def _before_rename(members: Work, serving: list[Work], works: dict[str, Work]) -> Work | None:
    """The same group of a load balancer whose key has gone from the spec, as its DNS name moves here."""

    def within_balancer(work: Work) -> list[str]:
        return work.node.key.split("/")[2:]

    alike = [
        old
        for old in serving
        if "/".join(old.node.key.split("/")[:2]) not in works
        and within_balancer(old) == within_balancer(members)
    ]
    is_clear = len({old.node.key for old in alike}) == 1 and alike[0].node.key not in works
    return alike[0] if is_clear and not members.predecessors and not members.entry.proven else None


def _stage_groups(board: Board, works: dict[str, Work]) -> None:
    """Attaches, without traffic, each group that only a held-back route would attach."""
    routes = Role.ROUTES | Role.OVERRIDES
    held = with_dependents(
        board, (k for k, w in works.items() if w.entry.gates and board.plays(w.node, routes))
    )
    staged = set()
    for key, node in board.goal.staging.items():
        members = works[node.options.members]
        group = works[str(members.node.parent)]
        attached = group.entry.outputs.get("attached") and node.identity not in board.ledger.entries
        if (
            members.entry.proven
            or attached
            or group.node.key in staged
            or node.options.staged_for not in held
        ):
            continue
        if board.kind(node).can_exist(props := board.resolve(node.props)):
            staged.add(group.node.key)
            board.ledger.staging.append(key)
            board.entry(node).node = replace(node, props=props)
            board.entry(node).schedule()
