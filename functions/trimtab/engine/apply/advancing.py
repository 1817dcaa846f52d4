"""One step of one stage: look at AWS again, then act or report what it is waiting for."""

import secrets

from trimtab.aws import READ_THREADS, concurrently
from trimtab.engine.observe.looking import (
    TAG_PATH,
    by_kind,
    claims,
    compare,
    conflict_of,
    disown,
    is_ours,
    kind_of,
    observe,
    remember,
    tag_changes,
)
from trimtab.engine.plan.scheduling import due
from trimtab.engine.reconcile.run import Run, label
from trimtab.model.errors import Blocked
from trimtab.model.graph import known
from trimtab.model.stages import Stage
from trimtab.resources.base import Failure, Kind, Scope, Work, attempt
from trimtab.resources.failures import explain, is_passing

_BATCH = 100


def write_stage(run: Run, stage: Stage) -> None:
    """Writes in waves, since a rule needs the ARN of the listener that the same stage creates."""
    tried: set[str] = set()
    while nodes := [node for node in due(run).get(stage, []) if node.key not in tried][:_BATCH]:
        if tried and run.context.short_of_time():
            return
        tried.update(node.key for node in nodes)
        works = [run.work(node) for node in nodes]
        observe(run.scope(), [*works, *(old for work in works for old in work.predecessors)])
        writable = [work for work in works if _prepare(run, work)]
        if writable:
            run.save()  # intent first: whatever a crash leaves behind, the ledger knows where to look
            concurrently(lambda group: _write(run, *group), by_kind(run.scope(), writable))


def wait_stage(run: Run, stage: Stage) -> None:
    scope = run.scope()

    def poll(work: Work) -> None:
        reason = kind_of(work).ready(scope.in_region(work.node.region), work)
        if work.found:
            remember(work)
        if work.entry.deferred and not reason:
            work.entry.deferred, reason = False, f"its change was put off: {work.entry.deferred_for}"
        if reason:
            run.waiting[work.node.identity] = f"{label(work.node)}: {reason}"
        else:
            work.entry.settled, work.entry.token, work.entry.written_at = True, None, None
            work.entry.leaving = []

    works = [run.work(node) for node in due(run).get(stage, [])]
    failures = concurrently(lambda work: attempt(lambda: poll(work)), works, READ_THREADS)
    for work, failure in zip(works, failures, strict=True):
        _report(run, work, failure)


def _prepare(run: Run, work: Work) -> bool:
    """Decides from the fresh look whether there is still anything to write."""
    kind, entry = kind_of(work), work.entry
    if run.is_released(work.node):
        entry.pending = is_ours(work)
        return entry.pending
    if not known(work.node.props):
        run.fail(work.node, "it refers to a released resource that no longer exists", blocked=True)
        return False
    work.predecessors = [old for old in work.predecessors if old.found and not old.found.conflict]
    work.found = work.found or kind.blank(work.node)
    if work.found:
        work.diff = compare(work)
        if conflict := conflict_of(work, run.context.settings):
            run.fail(work.node, conflict, blocked=True)
            return False
        if work.diff.immutable:
            run.fail(work.node, f"{', '.join(work.diff.immutable)} cannot be changed", blocked=True)
            return False
        if not work.diff.fields:
            _finish(work)
            return False
    entry.node = work.node
    run.note_zone(work.node)
    entry.claims = sorted({*entry.claims, *claims(work)})
    entry.nonce = entry.nonce or secrets.token_hex(8)
    if not work.found or kind.waits_after_update:
        entry.settled, entry.token, entry.written_at = False, None, run.context.clock()
    return True


def _write(run: Run, kind: Kind, scope: Scope, works: list[Work]) -> None:
    released = {work.node.key for work in works if run.is_released(work.node)}
    verbs = {work.node.key: "updated" if work.entry.outputs else "created" for work in works}

    def begin(work: Work) -> None:
        if work.node.key in released:
            verbs[work.node.key] = "released"
            disown(scope, work)
            return
        if not work.found:
            work.found = kind.create(scope, work)
            remember(work)
            work.diff = compare(work)
        _retag(kind, scope, work)

    begun = concurrently(lambda work: attempt(lambda: begin(work)), works)
    failures = {work.node.key: failure for work, failure in zip(works, begun, strict=True)}
    updates = [
        work
        for work in works
        if not failures[work.node.key]
        and work.node.key not in released
        and any(not change.path.startswith(TAG_PATH) for change in work.diff.fields)
    ]
    failures.update(zip((work.node.key for work in updates), kind.update_all(scope, updates), strict=True))
    for work in works:
        failure = failures[work.node.key]
        if not failure:
            _finish(work)
            run.notes.append(f"{verbs[work.node.key]} {label(work.node)}")
        elif is_passing(failure) and kind.wait_stage is Stage.WAIT_FOR_DATABASES:
            remember(work)
            work.entry.deferred, work.entry.deferred_for, failure = True, explain(failure), None
        _report(run, work, failure)


def _retag(kind: Kind, scope: Scope, work: Work) -> None:
    if kind.tagging:
        for resource in work.held.owned:
            add, remove = tag_changes(work, resource)
            if add:
                kind.tagging.add(scope.aws, resource, add)
            if remove:
                kind.tagging.remove(scope.aws, resource, remove)


def _finish(work: Work) -> None:
    remember(work)
    entry = work.entry
    entry.claims, entry.pending = claims(work), False
    if kind_of(work).wait_stage is None:
        entry.settled, entry.written_at = True, None


def _report(run: Run, work: Work, failure: Failure | None) -> None:
    for warning in work.warnings:
        run.ledger.warn(f"{work.node.key}: {warning}")
    if failure and is_passing(failure):
        run.waiting[work.node.identity] = f"{label(work.node)}: {explain(failure)}"
    elif failure:
        run.fail(work.node, explain(failure), blocked=isinstance(failure, Blocked))
