"""The steps that watch a shift, and take it on or back. They change only the ledger."""

import math
from dataclasses import replace

from trimtab.engine.cursor import Cursor, Step
from trimtab.engine.observe.watching import gather
from trimtab.engine.plan.scheduling import due, failures, movers, next_stage, with_dependents
from trimtab.engine.plan.shifting import new_side
from trimtab.engine.plan.verdicts import figures_of, judge, window_of
from trimtab.engine.reconcile.onward import go_on, leave_for, wait
from trimtab.engine.reconcile.run import Run
from trimtab.model.shifts import SHIFT, Shift, State, describe_figures
from trimtab.model.stages import Stage

_LOOK_EVERY = 30  # seconds; metrics come once a minute


def bake_step(run: Run, cursor: Cursor) -> Step:
    board, now = run.board, run.context.clock()
    shift, policy = board.ledger.shift, board.asked.shift
    if not (shift and policy and Stage.BAKE in due(board)):  # an earlier try of this step has moved on
        return go_on(run, cursor, None)
    held = with_dependents(board, failures(board))
    if any(node.key in held for node in movers(board)) and not (shift.has_failed or shift.has_passed):
        return send_back(run, cursor, shift, next(iter(board.ledger.problems.values())))
    if not shift.is_watched:
        shift = _announce(run, shift.in_place(policy, now))
    if not shift.is_watched:
        run.notes.append("all traffic is on the new side" if shift.has_passed else "all traffic is back")
        return go_on(run, cursor, None)
    works = [board.work(node) for node in new_side(board, shift)]
    evidence = gather(run.scope(), works, policy, window_of(policy, shift, now))
    shift = board.ledger.shift = replace(shift, figures=figures_of(policy, evidence))
    verdict = judge(policy, shift, evidence, run.head.promoted == shift.place, now)
    standing = f"{shift.share}% on the new side: {describe_figures(shift.figures)}"
    if verdict.failure:
        return send_back(run, cursor, shift, verdict.failure)
    if verdict.awaited:
        run.waiting[SHIFT] = f"{standing}; {verdict.awaited}"
        if (other := next_stage(board)) is not Stage.BAKE:  # the two take turns
            return leave_for(run, cursor, other)
        left = math.ceil(shift.until - now)
        return wait(run, cursor, Stage.BAKE, left if 0 < left < _LOOK_EVERY else _LOOK_EVERY)
    run.notes.append(f"{standing}; {'promoted' if run.head.promoted == shift.place else 'passed'}")
    shift = shift.onward(policy, now)
    if shift.state is State.APPROVING:
        _announce(run, shift)
        return wait(run, cursor, Stage.BAKE, 1)
    return _move_to(run, cursor, shift)


def aborted(run: Run) -> Shift | None:
    """Too late once the old side has left a route, as AWS then stops checking it."""
    shift = run.board.ledger.shift
    if not shift or run.head.aborted != shift.id or shift.has_failed:
        return None
    is_in_time = not shift.has_passed or all(run.board.entry(node).pending for node in movers(run.board))
    return shift if is_in_time else None


def send_back(run: Run, cursor: Cursor, shift: Shift, why: str) -> Step:
    shift = shift.back(why)
    run.board.ledger.problems[SHIFT] = shift.problem
    run.faults.append(f"going back {shift.reason}")
    return _move_to(run, cursor, shift)


def _move_to(run: Run, cursor: Cursor, shift: Shift) -> Step:
    """With no new plan if all else is in place, so that nothing else can hold the traffic up."""
    ledger = run.board.ledger
    is_busy = failures(run.board) or any(run.board.entry(node).pending for node in run.board.nodes.values())
    ledger.shift, ledger.staging = shift, [] if shift.has_failed else ledger.staging
    run.board = replace(run.board, ledger=ledger)
    for stage in (Stage.SHIFT_TRAFFIC, Stage.ALIAS_DNS, Stage.WAIT_FOR_DNS_SYNC):
        cursor.waited.pop(stage, None)  # each step has the whole of a deadline
    if is_busy and shift.has_failed:
        return leave_for(run, cursor, "Plan")
    for node in movers(run.board):
        run.board.entry(node).schedule()
    return go_on(run, cursor, None)


def _announce(run: Run, shift: Shift) -> Shift:
    run.board.ledger.shift = shift
    subject = {
        "deployment": run.head.name,
        "revision": run.revision.number,
        "request_id": run.head.request_id,
    }
    run.context.announce("Traffic Shifted", [subject | shift.report])
    return shift
