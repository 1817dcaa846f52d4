"""One step of one stage: look at AWS again, then act or report what it is waiting for."""

import secrets

from trimtab.aws import READ_THREADS, concurrently
from trimtab.engine.apply.effort import Effort
from trimtab.engine.apply.retiring import disown
from trimtab.engine.observe.looking import by_kind, kind_of, observe
from trimtab.engine.plan.planning import conflict_of
from trimtab.engine.plan.scheduling import due, is_held_back
from trimtab.engine.plan.upkeep import standing_work
from trimtab.model.entries import Deferred
from trimtab.model.errors import Blocked, NotYet
from trimtab.model.graph import known
from trimtab.model.stages import Stage
from trimtab.resources.base import Failure, Resource, Scope, attempt
from trimtab.resources.failures import explain, is_denial, is_passing
from trimtab.resources.kind import TAG_PATH, Role, Work

_BATCH = 100  # the limiter cuts a batch short if the step runs out of time
_MOST_TAGS = 50
_RIGHTS_LAG = 30  # seconds for which a right that rests on our tags may not cover a new resource


def write_stage(step: Effort, stage: Stage) -> None:
    """Writes in waves, since a part needs the id of what holds it, which the same stage may create."""
    tried: set[str] = set()
    while nodes := [node for node in due(step.board).get(stage, []) if node.key not in tried][:_BATCH]:
        if tried and step.context.short_of_time():
            return
        tried.update(node.key for node in nodes)
        works = [step.board.work(node) for node in nodes]
        observe(step.scope(), [*works, *(old for work in works for old in work.predecessors)])
        writable = [work for work in works if _prepare(step, work)]
        if writable:
            step.save()  # intent first: whatever a crash leaves behind, the ledger knows where to look
            concurrently(lambda group: _write(step, *group), by_kind(step.scope(), writable))
        step.board.fill_in()


def keep_up(step: Effort, identities: list[str]) -> None:
    """Mends what still serves. The rollout is its way out, so a failure here is only a warning."""
    ledger = step.board.ledger
    for entry in (ledger.entries[identity] for identity in identities):
        work = standing_work(step.board, entry)
        observe(step.scope(), [work])
        if _prepare(step, work):
            step.save()
            _write(step, *by_kind(step.scope(), [work])[0])
        entry.outputs, entry.handles, entry.parts = work.entry.outputs, work.entry.handles, work.entry.parts
        if not entry.pending:  # or else its claims are the rollout's as well
            entry.claims, entry.standing = work.entry.claims, work.entry.standing or entry.standing
    for trouble in [*step.faults, *step.waiting.values()]:
        ledger.warn(trouble)


def wait_stage(step: Effort, stage: Stage) -> None:
    scope = step.scope()

    def poll(work: Work) -> None:
        reason = kind_of(work).ready(scope.in_region(work.node.region), work)
        if work.found:
            work.remember()
        if isinstance(phase := work.entry.phase, Deferred) and not reason:
            work.entry.schedule()
            reason = f"its change was put off: {phase.reason}"
        if reason:
            step.waiting[work.node.identity] = f"{step.board.label(work.node)}: {reason}"
        else:
            work.entry.settle()

    works = [step.board.work(node) for node in due(step.board).get(stage, [])]
    failures = concurrently(lambda work: attempt(lambda: poll(work)), works, READ_THREADS)
    for work, failure in zip(works, failures, strict=True):
        _report(step, work, failure)


def _prepare(step: Effort, work: Work) -> bool:
    """Decides from the fresh look whether there is still anything to write."""
    kind, entry = kind_of(work), work.entry
    if step.board.is_released(work.node):
        if not work.is_ours:
            entry.settle()
        return work.is_ours
    if not known(work.node.props):
        step.fail(work.node, "it refers to a released resource that no longer exists", blocked=True)
        return False
    work.predecessors = [old for old in work.predecessors if old.found and not old.found.conflict]
    work.found = work.found or kind.blank(work.node)
    work.diff = kind.compare(work) if work.found else kind.diff_absent(work)
    if conflict := conflict_of(step.board.goal, work) or work.diff.refusal:
        step.fail(work.node, conflict, blocked=True)
        return False
    if work.diff.immutable:
        step.fail(work.node, f"{', '.join(work.diff.immutable)} cannot be changed", blocked=True)
        return False
    if work.found and not work.diff.fields:
        _finish(work)
        return False
    entry.node, entry.standing = work.node, None  # a write that is cut short leaves it in between
    step.board.note_zone(work.node)
    entry.claims = sorted({*entry.claims, *kind.all_claims(work)})
    entry.nonce = entry.nonce or secrets.token_hex(8)
    if not work.found or kind.waits_after_update:
        entry.begin_write(step.context.clock())
    return True


def _write(step: Effort, kind: Resource, scope: Scope, works: list[Work]) -> None:
    released = {work.node.key for work in works if step.board.is_released(work.node)}
    verbs = {work.node.key: "updated" if work.entry.outputs else "created" for work in works}

    closed = {work.node.key for work in works if not work.found and is_held_back(step.board, work.entry)}

    def begin(work: Work) -> None:
        if work.node.key in released:
            verbs[work.node.key] = "released"
            disown(scope, work)
            return
        if not work.found:
            work.found, step.created_at = kind.create(scope, work), step.context.clock()
            work.remember()
            work.diff = kind.compare(work)
        _retag(kind, scope, work)

    begun = concurrently(lambda work: attempt(lambda: begin(work)), works)
    failures = {work.node.key: failure for work, failure in zip(works, begun, strict=True)}
    updates = [
        work
        for work in works
        if not failures[work.node.key]
        and work.node.key not in released | closed
        and any(not change.path.startswith(TAG_PATH) for change in work.diff.fields)
    ]
    failures.update(zip((work.node.key for work in updates), kind.update_all(scope, updates), strict=True))
    for work in works:
        failure = failures[work.node.key]
        if failure and is_denial(failure) and scope.now < step.created_at + _RIGHTS_LAG:
            failure = NotYet(explain(failure))
        if not failure:
            if work.node.key not in closed:
                _finish(work)
            step.notes.append(f"{verbs[work.node.key]} {step.board.label(work.node)}")
        elif is_passing(failure) and Role.HOLDS_DATA in kind.roles:
            work.remember()
            work.entry.defer(explain(failure))
            failure = None
        _report(step, work, failure)


def _retag(kind: Resource, scope: Scope, work: Work) -> None:
    if kind.tagging:
        for resource in work.held.owned:
            add, remove = work.tag_changes(resource)
            # Adding goes first if there is room: the right to remove a tag may rest on ours.
            if remove and len(work.held.tags[resource] | add) > _MOST_TAGS:
                kind.tagging.remove(scope.aws, resource, remove)
                remove = []
            if add:
                kind.tagging.add(scope.aws, resource, add)
            if remove:
                kind.tagging.remove(scope.aws, resource, remove)


def _finish(work: Work) -> None:
    work.remember()
    work.entry.claims = kind_of(work).all_claims(work)
    work.entry.finish_write(has_wait=kind_of(work).wait_stage is not None)


def _report(step: Effort, work: Work, failure: Failure | None) -> None:
    for warning in work.warnings:
        step.board.ledger.warn(f"{work.node.key}: {warning}")
    if failure and is_passing(failure):
        step.waiting[work.node.identity] = f"{step.board.label(work.node)}: {explain(failure)}"
    elif failure:
        step.fail(work.node, explain(failure), blocked=isinstance(failure, Blocked))
