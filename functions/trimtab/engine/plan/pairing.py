"""Pairs what is wanted, and what is on record, with what was found."""

from copy import copy

from trimtab.engine.plan.board import Board
from trimtab.engine.plan.departures import heed
from trimtab.engine.plan.values import Goal, Survey
from trimtab.model.ledger import Ledger
from trimtab.resources.kind import Work


def fresh_board(goal: Goal, ledger: Ledger, survey: Survey) -> Board:
    """On a copy of the ledger that has the survey's strays, and nothing of an earlier run's."""
    ledger = ledger.copy()
    ledger.staging, ledger.problems, ledger.blocked = [], {}, False
    ledger.warnings = [*goal.warnings, *survey.warnings]
    ledger.zones += [zone for zone in survey.zones if zone not in ledger.zones]
    for identity, entry in survey.strays.items():
        ledger.entries.setdefault(identity, copy(entry))
    heed(ledger, goal.last_words)
    return Board(goal, ledger, survey.kinds)


def pair(board: Board, survey: Survey) -> tuple[dict[str, Work], list[Work]]:
    """What is wanted, by key; and what is surplus."""
    nodes, found = board.goal.nodes, survey.found
    for node in nodes.values():  # first, as any of them may refer to any other
        Work(node, board.entry(node), found=found.get(node.identity)).remember()
    # A wanted resource can also be in the ledger by another name, as when its zone changes hands.
    places = {(n.kind, n.region, f.within, f.id) for n in nodes.values() if (f := found.get(n.identity))}
    surplus = []
    for entry in board.surplus():
        node, held = entry.node, found.get(entry.node.identity)
        if held and held.id and (node.kind, node.region, held.within, held.id) in places:
            del board.ledger.entries[node.identity]
        else:
            surplus.append(Work(node, entry, found=held))
    works = {key: board.work(node) for key, node in nodes.items()}
    for key, work in works.items():
        work.found = found.get(work.node.identity)
        board.kind(work.node).inherit(work)
        work.entry.node = work.node
        work.predecessors = [old for old in surplus if old.node.key == key and old.found]
    for work in [*works.values(), *surplus]:
        board.note_zone(work.node)
    return works, surplus
