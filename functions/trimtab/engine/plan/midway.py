"""What is wanted while a shift is underway. The rest of the engine keeps that, as it would any graph."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from trimtab.engine.plan.values import Goal
from trimtab.model.graph import Node, Ref, pick, references, substitute
from trimtab.model.ledger import Ledger
from trimtab.model.names import digest
from trimtab.model.shifts import Move, Shift
from trimtab.resources.kind import Kind, Role
from trimtab.resources.splitting import Routing, Splitter

Kinds = Mapping[str, Kind]


def courses(goal: Goal, node: Node, splitter: Splitter) -> dict[str, str]:
    """For each route, a digest of where it is to lead. It is the same before and after that is built."""
    routes = splitter.routes(node.props, node.options.external_weights)
    return {
        route: digest(substitute(routing, lambda ref: goal.nodes[ref.key].identity))[:16]
        for route, routing in routes.items()
    }


def moves_in(goal: Goal, shift: Shift, kinds: Kinds) -> Iterator[tuple[Move, Node, Splitter, Routing]]:
    """Those that the goal still asks for, each with the routing that it ends in."""
    moving = shift.identities
    for node in goal.nodes.values():
        if node.identity in moving and (splitter := kinds[node.kind].splitter):
            wanted, routes = courses(goal, node, splitter), splitter.routes(node.props)
            for move in shift.moves:
                if move.identity == node.identity and wanted.get(move.route) == move.course:
                    yield move, node, splitter, routes[move.route]


def standing_failure(goal: Goal, shift: Shift | None, kinds: Kinds) -> Shift | None:
    """A shift that has failed holds its traffic back until a person asks again, or for something else."""
    if not (shift and shift.has_failed) or goal.on_request or shift.spec != goal.spec_digest:
        return None
    return shift if any(moves_in(goal, shift, kinds)) else None


def midway(goal: Goal, ledger: Ledger, kinds: Kinds) -> Goal:
    shift = ledger.shift
    if not shift or shift.has_passed:
        return goal
    nodes, unstated, standbys = dict(goal.nodes), dict(goal.unstated), dict[str, Node]()
    refs = {
        entry.outputs["id"]: Ref(key)
        for key, node in nodes.items()
        if Role.RECEIVES in kinds[node.kind].roles
        and (entry := ledger.entries.get(node.identity))
        and entry.outputs
    }
    for move, asked, splitter, after in moves_in(goal, shift, kinds):
        node = nodes[asked.key]
        if shift.has_failed:
            routing = _referring(move.home, refs)
        elif move.at_once:
            routing = after
            node = replace(node, after=(*node.after, *_stand_by(goal, splitter, move, after, standbys)))
        else:
            routing = splitter.blend(_referring(move.start, refs), after, shift.share, move.stickiness)
        nodes[node.key] = replace(node, props=splitter.rerouted(node.props, {move.route: routing}))
        if Role.PUBLISHES_NAME in kinds[node.kind].roles:
            unstated.pop(node.key, None)  # its paths go by the places of the spec's own sets
    goal = replace(goal, nodes=nodes | {node.key: node for node in standbys.values()}, unstated=unstated)
    return _without_its_side(goal, shift, kinds) if shift.has_failed else goal


def holders(node: Node, kinds: Kinds) -> set[str]:
    """The keys of what it is a part of."""
    located_by = references(pick(node.props, *kinds[node.kind].located_by))
    return {ref.key for ref in located_by} | ({node.parent} if node.parent else set())


def _stand_by(goal: Goal, splitter: Splitter, move: Move, after: Routing, made: dict[str, Node]) -> list[str]:
    """AWS checks no group that nothing forwards to, so without these there would be no going back at once."""
    keys = {ref.key for ref in references(after)}
    groups = (node for node in goal.staging.values() if goal.nodes[node.options.members].parent in keys)
    if not (staging := next(groups, None)):
        return []
    olds = splitter.shares(move.home)
    for old in (old for old in olds if old not in made):
        others = [*goal.nodes.values(), *goal.staging.values(), *made.values()]
        made[old] = splitter.standby(staging, old, len(made) + 1, others)
    return [made[old].key for old in olds]


def _referring(value: Any, refs: Mapping[str, Ref]) -> Any:
    """A stored routing holds ids, where the goal has references."""
    if isinstance(value, Mapping):
        return {name: _referring(item, refs) for name, item in value.items()}
    if isinstance(value, list):
        return [_referring(item, refs) for item in value]
    return refs.get(value, value)


def _without_its_side(goal: Goal, shift: Shift, kinds: Kinds) -> Goal:
    """But what something else has come to use stays, with its parts."""
    going = {key for key, node in goal.nodes.items() if node.identity in shift.side}
    used = {ref.key for key, node in goal.nodes.items() if key not in going for ref in references(node.props)}
    while kept := going & used:
        going -= kept
        used = {key for key in going if holders(goal.nodes[key], kinds) & kept}
        used |= {ref.key for key in kept for ref in references(goal.nodes[key].props)}
    nodes = {
        key: replace(node, after=tuple(one for one in node.after if one not in going))
        for key, node in goal.nodes.items()
        if key not in going
    }
    staging = {key: node for key, node in goal.staging.items() if going.isdisjoint(node.needs)}
    return replace(goal, nodes=nodes, staging=staging)
