"""The steps between Admit and Publish. Each checks the lease, does its work, and says what is next."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from trimtab.engine.apply.advancing import wait_stage, write_stage
from trimtab.engine.apply.retiring import Terms, retire
from trimtab.engine.context import Context
from trimtab.engine.cursor import Cursor, Step, brief
from trimtab.engine.followers import nudge
from trimtab.engine.plan.departures import awaited
from trimtab.engine.plan.scheduling import failures, next_stage, retirable
from trimtab.engine.plan.values import Plan
from trimtab.engine.reconcile.proposing import Proposal
from trimtab.engine.reconcile.publishing import publish
from trimtab.engine.reconcile.run import Run
from trimtab.model.changes import for_event
from trimtab.model.clock import iso
from trimtab.model.durations import format_duration
from trimtab.model.errors import LeaseLost
from trimtab.model.graph import known
from trimtab.model.stages import Stage
from trimtab.resources.kind import Role
from trimtab.spec.root import Timeouts
from trimtab.store.deployments import Head

# The field of `timeouts` that bounds each stage's waiting.
_DEADLINES = {
    Stage.CREATE_LOAD_BALANCER: "active",  # for a swap of subnets
    Stage.WAIT_FOR_ACTIVE: "active",
    Stage.ATTACH_TARGET_GROUPS: "healthy",  # for a swap of targets
    Stage.WAIT_FOR_HEALTHY: "healthy",
    Stage.WAIT_FOR_DNS_SYNC: "dns",
    Stage.WAIT_FOR_DATABASES: "database",
}
_WRITE_DEADLINE = 600  # for throttling and eventual consistency to pass


def plan_step(context: Context, cursor: Cursor) -> Step:
    try:
        head = _renew(context, cursor) if cursor.proposal else _renew(context, cursor, again=None)
    except LeaseLost:  # Publish can tell a takeover from our own release in an earlier try
        return cursor.to("Publish")
    if head.status.get("published_by") == context.execution:  # an earlier try's verdict
        del head.status["published_by"]
    proposal = Proposal.open_in(cursor, head)
    if not (revision := proposal.revision if proposal else head.wanted):
        return cursor.end("superseded")
    cursor.revision = revision.number
    cursor.repair = revision.number == head.announced and not revision.tombstone
    if stop := _held_up(context, head, cursor):
        return stop
    run = Run.open(context, head, revision)
    plan = run.plan(cursor.cause)
    if proposal:
        if plan.hash != cursor.expect:
            now = f"the plan is now {plan.hash}, and not {cursor.expect}"
            return cursor.end("outdated", now, *_lines(plan), *plan.blocked)
        if not proposal.commit(context, head):
            return cursor.end("outdated", "another request came first")
    cursor.expect = cursor.proposal = None
    if plan.refusals and (revision.number > head.planned or revision.tombstone):
        return cursor.end("refused" if revision.number > head.planned else "blocked", *plan.refusals)
    return _begin(run, cursor, plan)


def _lines(plan: Plan) -> list[str]:
    return [f"{change.action} {change.resource}" for change in plan.changes]


def _begin(run: Run, cursor: Cursor, plan: Plan) -> Step:
    only_reports = cursor.repair and run.spec and run.spec.drift == "report" and cursor.cause != "deploy"
    # What is only reported must not be remembered as work: the next run would take it for a rollout.
    ledger = run.board.ledger if only_reports and plan.changes else plan.ledger
    ledger.changes, ledger.change_count = for_event(plan.changes), len(plan.changes)
    ledger.warnings, run.board = plan.ledger.warnings, replace(run.board, ledger=ledger)
    if only_reports and plan.changes:
        run.save(busy_until=None)
        return cursor.end("drifted")
    run.notes += _lines(plan)
    step = _go_on(run, cursor, None, planned=max(run.head.planned, run.revision.number), begun=run.revision)
    if step["next"] == "Publish" and not plan.changes:
        # Most runs find nothing to do, and states are most of the bill. If this fails, Publish tries again.
        with suppress(BotoCoreError, ClientError):
            return step | publish(run.context, cursor)
    return step


def stage_step(context: Context, cursor: Cursor, stage: Stage) -> Step:
    head = _renew(context, cursor)
    if not head.wanted or head.wanted.number != cursor.revision:
        return cursor.end("superseded")
    if stop := _held_up(context, head, cursor):
        return stop
    run = Run.open(context, head, head.wanted)
    if stage is Stage.RETIRE:
        return _retire_step(run, cursor)
    (wait_stage if stage.only_waits else write_stage)(run, stage)
    deadline = _timeout(run, _DEADLINES[stage]) if stage in _DEADLINES else 0
    deadline = deadline if stage.only_waits else max(deadline, _WRITE_DEADLINE)
    _expire(run, cursor, stage, deadline)
    return _go_on(run, cursor, stage)


def _renew(context: Context, cursor: Cursor, **changes: Any) -> Head:
    deployments = context.store.deployments
    return deployments.renew(
        cursor.deployment, context.execution, context.clock(), context.seconds_left(), **changes
    )


def _held_up(context: Context, head: Head, cursor: Cursor) -> Step | None:
    if head.paused:
        return cursor.end("paused", f"{head.name} is paused; `trimtab resume {head.name}` carries on")
    if context.store.halted():
        return cursor.end("paused", "the installation is halted; `trimtab unhalt` carries on")
    return None


def _timeout(run: Run, name: str) -> int:
    return int(getattr(run.spec.timeouts if run.spec else Timeouts(), name))


def _expire(run: Run, cursor: Cursor, stage: Stage, deadline: int) -> None:
    if cursor.waited.get(stage, 0) >= deadline:
        for identity, reason in run.waiting.items():
            run.board.ledger.problems[identity] = (
                f"{reason} ({stage} gave up after {format_duration(deadline)})"
            )
        run.waiting.clear()


def _go_on(run: Run, cursor: Cursor, current: Stage | None, **changes: Any) -> Step:
    stage = next_stage(run.board)
    moved = False
    if not stage and not run.board.ledger.problems:
        # Convergence is what lets the old side be deleted, so a cycle of gates must not pass for it.
        stuck = [key for key, node in run.board.nodes.items() if run.board.entry(node).pending]
        assert not stuck, f"{', '.join(stuck)} wait for one another"
        changes["converged"] = run.revision  # all that is wanted is in place; the rest is surplus
        moved = _update_outputs(run)
    stage = stage or (Stage.RETIRE if not cursor.retired and retirable(run.board) else None)
    # A database that was too busy for a change gets a pause before the next try, like any other wait.
    if current and run.waiting and (stage is current or (not run.notes and stage is Stage.CREATE_DATABASES)):
        _save(run, current, **changes)
        return cursor.pause(current, [*run.notes, *run.waiting.values()])
    _save(run, stage, **changes)
    if moved:
        nudge(run.context, run.pointers)
    return cursor.to(stage or "Publish", run.notes)


def _update_outputs(run: Run) -> bool:
    """True if they changed. Until a revision is in place, the old side serves and its outputs stand."""
    outputs, before = run.board.resolve(run.board.goal.outputs), run.head.status.get("outputs")
    if run.revision.tombstone or not known(outputs):
        return False
    run.head.status["outputs"] = outputs
    return bool(before) and before != outputs


def _save(run: Run, stage: Stage | None, **changes: Any) -> None:
    status = run.head.status
    if stage:
        status |= {
            "state": "running",
            "revision": run.revision.number,
            "execution": run.context.execution,
            "stage": stage,
            "waiting": brief(list(run.waiting.values())),
            "problems": brief(list(run.board.ledger.problems.values())),
            "updated_at": iso(run.context.clock()),
        }
    run.save(busy_until=None, status=status, **changes)


def _retire_step(run: Run, cursor: Cursor) -> Step:
    revision, ledger = run.revision, run.board.ledger
    doomed = retirable(run.board)
    nodes = {entry.node.identity: entry.node for entry in doomed}
    partial = bool(failures(run.board))
    if not partial:
        ledger.staging = []
    overlapping = [node for node in run.board.nodes.values() if run.board.outgoing(node)]
    terms = Terms(
        revision.admitted_at,
        explicit=revision.cause == "destroy",
        linger=not revision.tombstone,  # with nowhere for traffic to go, there is nothing to wait for
        patient=not partial,
        released=run.board.is_released,
        awaits=lambda work: awaited(run.pointers, work),
    )
    result = retire(run.scope(), ledger, doomed, terms, run.save, run.context.short_of_time)
    if result.waiting:
        nudge(run.context, run.pointers)
    for node in result.deleted:
        ledger.problems.pop(node.identity, None)  # from an earlier round
    for warning in result.warnings:
        ledger.warn(warning)
    for identity, reason in ({} if partial else result.blocked | result.failed).items():
        run.board.fail(nodes[identity], reason, blocked=identity in result.blocked)
    run.notes += [f"deleted {run.board.label(node)}" for node in result.deleted]
    run.notes += [f"left {run.board.label(node)} in place" for node in result.left]
    run.waiting = {
        identity: f"{run.board.label(nodes[identity])}: {why}" for identity, why in result.waiting.items()
    }
    slow = any(run.board.plays(nodes[identity], Role.HOLDS_DATA) for identity in run.waiting)
    _expire(run, cursor, Stage.RETIRE, _timeout(run, "retire") + _timeout(run, "database") * slow)
    seconds = None
    if result.draining and not run.waiting:
        seconds = math.ceil(min(result.draining.values()) - run.context.clock())
    for identity, until in result.draining.items():
        run.waiting[identity] = f"{run.board.label(nodes[identity])}: draining until {iso(until)}"
    for node in overlapping:
        if not run.board.outgoing(node):
            run.board.entry(node).schedule()
    if run.waiting:
        _save(run, Stage.RETIRE)
        return cursor.pause(Stage.RETIRE, [*run.notes, *run.waiting.values()], seconds)
    cursor.retired = True
    return _go_on(run, cursor, Stage.RETIRE)
