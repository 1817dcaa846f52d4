"""The steps between Admit and Publish. Each checks the lease, does its work, and says what is next."""

import json
import math
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from trimtab.engine.apply.advancing import wait_stage, write_stage
from trimtab.engine.apply.retiring import Terms, retire
from trimtab.engine.compiling import compile_intent
from trimtab.engine.context import Context
from trimtab.engine.cursor import Cursor, Step, brief
from trimtab.engine.followers import awaited, nudge
from trimtab.engine.plan.planning import make_plan
from trimtab.engine.plan.scheduling import next_stage
from trimtab.engine.reconcile.publishing import publish
from trimtab.engine.reconcile.run import Run, label
from trimtab.model.changes import Change
from trimtab.model.clock import iso
from trimtab.model.durations import format_duration
from trimtab.model.errors import LeaseLost
from trimtab.model.graph import known
from trimtab.model.ledger import Entry
from trimtab.model.requests import DEPLOYING_ACTIONS
from trimtab.model.revisions import Revision
from trimtab.model.stages import Stage
from trimtab.resources.registry import KINDS
from trimtab.store.deployments import Head

# The field of `timeouts` that bounds each waiting stage.
_WAITS = {
    Stage.WAIT_FOR_ACTIVE: "active",
    Stage.WAIT_FOR_HEALTHY: "healthy",
    Stage.WAIT_FOR_DNS_SYNC: "dns",
    Stage.WAIT_FOR_DATABASES: "database",
}
# A swap of subnets waits in the first, and a swap of targets in the second.
_DEADLINES = _WAITS | {Stage.CREATE_LOAD_BALANCER: "active", Stage.ATTACH_TARGET_GROUPS: "healthy"}
_WRITE_DEADLINE = 600  # for throttling and eventual consistency to pass
_EVENT_BYTES = 40_000


def _open_run(context: Context, head: Head, revision: Revision) -> Run:
    intent = context.store.history.intent(head.name, revision.digest)
    return Run(context, head, revision, compile_intent(context, head.name, intent), head.ledger())


def plan_step(context: Context, cursor: Cursor) -> Step:
    try:
        head = _renew(context, cursor, again=None)
    except LeaseLost:  # Publish can tell a takeover from our own release in an earlier try
        return cursor.to("Publish")
    if head.status.get("published_by") == context.execution:  # an earlier try's verdict
        del head.status["published_by"]
    if not head.wanted:
        return cursor.end("superseded")
    cursor.revision = head.wanted.number
    cursor.repair = head.wanted.number == head.announced and not head.wanted.tombstone
    if stop := _held_up(context, head, cursor):
        return stop
    run = _open_run(context, head, head.wanted)
    cause = head.wanted.cause if head.wanted.number > head.planned else cursor.cause
    run.deployed_on_request = cause in DEPLOYING_ACTIONS
    plan = make_plan(run)
    if plan.refusals and (head.wanted.number > head.planned or head.wanted.tombstone):
        return cursor.end("refused" if head.wanted.number > head.planned else "blocked", *plan.refusals)
    run.ledger.changes, run.ledger.change_count = _for_event(plan.changes), len(plan.changes)
    spec = run.compiled.spec
    if cursor.repair and plan.changes and spec and spec.drift == "report" and cursor.cause != "deploy":
        # What was found must not be remembered as work: the next run would take it for a rollout.
        found, run.ledger = run.ledger, head.ledger()
        run.ledger.changes, run.ledger.change_count = found.changes, found.change_count
        run.ledger.warnings = found.warnings
        run.save(busy_until=None)
        return cursor.end("drifted")
    run.notes += [f"{change.action} {change.resource}" for change in plan.changes]
    step = _go_on(run, cursor, None, planned=max(head.planned, head.wanted.number), begun=head.wanted)
    if step["next"] == "Publish" and not plan.changes:
        # Most runs find nothing to do, and states are most of the bill. If this fails, Publish tries again.
        with suppress(BotoCoreError, ClientError):
            return step | publish(context, cursor)
    return step


def stage_step(context: Context, cursor: Cursor, stage: Stage) -> Step:
    head = _renew(context, cursor)
    if not head.wanted or head.wanted.number != cursor.revision:
        return cursor.end("superseded")
    if stop := _held_up(context, head, cursor):
        return stop
    run = _open_run(context, head, head.wanted)
    if stage is Stage.RETIRE:
        return _retire_step(run, cursor)
    (wait_stage if stage in _WAITS else write_stage)(run, stage)
    deadline = getattr(run.timeouts, _DEADLINES[stage]) if stage in _DEADLINES else 0
    deadline = deadline if stage in _WAITS else max(deadline, _WRITE_DEADLINE)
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


def _expire(run: Run, cursor: Cursor, stage: Stage, deadline: int) -> None:
    if cursor.waited.get(stage, 0) >= deadline:
        for identity, reason in run.waiting.items():
            run.ledger.problems[identity] = f"{reason} ({stage} gave up after {format_duration(deadline)})"
        run.waiting.clear()


def _go_on(run: Run, cursor: Cursor, current: Stage | None, **changes: Any) -> Step:
    stage = next_stage(run)
    moved = False
    if not stage and not run.ledger.problems:
        # Convergence is what lets the old side be deleted, so a cycle of gates must not pass for it.
        stuck = [key for key, node in run.nodes.items() if run.entry(node).pending]
        assert not stuck, f"{', '.join(stuck)} wait for one another"
        changes["converged"] = run.revision  # all that is wanted is in place; the rest is surplus
        moved = _update_outputs(run)
    stage = stage or (Stage.RETIRE if not cursor.retired and _retirable(run) else None)
    # A database that was too busy for a change gets a pause before the next try, like any other wait.
    if current and run.waiting and (stage is current or (not run.notes and stage is Stage.CREATE_DATABASES)):
        _save(run, current, **changes)
        return cursor.pause(current, [*run.notes, *run.waiting.values()])
    _save(run, stage, **changes)
    if moved:
        nudge(run.context, run.followers)
    return cursor.to(stage or "Publish", run.notes)


def _update_outputs(run: Run) -> bool:
    """True if they changed. Until a revision is in place, the old side serves and its outputs stand."""
    outputs, before = run.resolve(run.compiled.graph.outputs), run.head.status.get("outputs")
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
            "problems": brief(list(run.ledger.problems.values())),
            "updated_at": iso(run.context.clock()),
        }
    run.save(busy_until=None, status=status, **changes)


def _has_failed(run: Run) -> bool:
    return any(node.identity in run.ledger.problems for node in run.nodes.values())


def _retirable(run: Run) -> list[Entry]:
    """All that is surplus; but after a failure only target groups, which hold a quota and no traffic."""
    if not _has_failed(run):
        return run.surplus()
    surplus = run.surplus()
    groups = {
        e.node.identity for e in surplus if e.node.kind == "target_group" and e.node.key not in run.nodes
    }
    return [entry for entry in surplus if entry.node.identity in groups or entry.parent in groups]


def _retire_step(run: Run, cursor: Cursor) -> Step:
    revision, ledger = run.revision, run.ledger
    doomed = _retirable(run)
    nodes = {entry.node.identity: entry.node for entry in doomed}
    partial = _has_failed(run)
    if not partial:
        ledger.staging = []
    overlapping = [node for node in run.nodes.values() if run.outgoing(node)]
    terms = Terms(
        revision.admitted_at,
        explicit=revision.cause == "destroy",
        linger=not revision.tombstone,  # with nowhere for traffic to go, there is nothing to wait for
        patient=not partial,
        released=run.is_released,
        awaits=lambda work: awaited(run.followers, work),
    )
    result = retire(run.scope(), ledger, doomed, terms, run.save, run.context.short_of_time)
    if result.waiting:
        nudge(run.context, run.followers)
    for node in result.deleted:
        ledger.problems.pop(node.identity, None)  # from an earlier round
    for warning in result.warnings:
        ledger.warn(warning)
    for identity, reason in ({} if partial else result.blocked | result.failed).items():
        run.fail(nodes[identity], reason, blocked=identity in result.blocked)
    run.notes += [f"deleted {label(node)}" for node in result.deleted]
    run.notes += [f"left {label(node)} in place" for node in result.left]
    run.waiting = {identity: f"{label(nodes[identity])}: {why}" for identity, why in result.waiting.items()}
    slow = any(KINDS[nodes[identity].kind].wait_stage is Stage.WAIT_FOR_DATABASES for identity in run.waiting)
    _expire(run, cursor, Stage.RETIRE, run.timeouts.retire + (run.timeouts.database if slow else 0))
    seconds = None
    if result.draining and not run.waiting:
        seconds = math.ceil(min(result.draining.values()) - run.context.clock())
    for identity, until in result.draining.items():
        run.waiting[identity] = f"{label(nodes[identity])}: draining until {iso(until)}"
    for node in overlapping:
        run.entry(node).pending |= not run.outgoing(node)
    if run.waiting:
        _save(run, Stage.RETIRE)
        return cursor.pause(Stage.RETIRE, [*run.notes, *run.waiting.values()], seconds)
    cursor.retired = True
    return _go_on(run, cursor, Stage.RETIRE)


def _for_event(changes: list[Change]) -> list[dict[str, Any]]:
    """As many changes as fit an event."""
    kept, size = [], 0
    for change in changes:
        item = asdict(change)
        if len(json.dumps(item)) > _EVENT_BYTES // 10:
            item["fields"] = [{"path": path} for path in dict.fromkeys(f.path for f in change.fields)][:20]
        size += len(json.dumps(item))
        if size > _EVENT_BYTES:
            break
        kept.append(item)
    return kept
