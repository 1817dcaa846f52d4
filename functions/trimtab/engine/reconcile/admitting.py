"""The first step: check a request, order it among the others, and take the lease."""

from dataclasses import asdict, dataclass, replace

from trimtab.engine.context import Context
from trimtab.engine.cursor import Cursor, Step, done
from trimtab.engine.plan.planning import make_plan
from trimtab.engine.reconcile import lease
from trimtab.engine.reconcile.intents import read_spec, requested
from trimtab.engine.reconcile.proposing import ORDERED, next_revision, propose
from trimtab.engine.reconcile.run import Run
from trimtab.model.clock import iso
from trimtab.model.errors import BadInput, TryAgain
from trimtab.model.requests import DEPLOYING_ACTIONS, Request
from trimtab.model.revisions import Order, Revision
from trimtab.spec.root import Spec
from trimtab.store.deployments import Head

_RACES = 8
_CLOCK_SKEW = 900


@dataclass(frozen=True)
class Arrival:
    request: Request
    id: str  # the event's, or the execution's: the same on every delivery
    time: int


def admit(context: Context, arrival: Arrival) -> Step:
    """Raises BadInput before anything is stored, so the last good revision stays in force."""
    request = arrival.request
    spec = read_spec(context, request) if request.action == "deploy" else None
    name = spec.name if spec else request.name
    if request.action in ("pause", "resume"):
        return _switch(context, name, request.action)
    for _ in range(_RACES):
        head = context.store.deployments.get(name) or Head(name)
        if request.dry_run:
            return done(_preview(context, head, request, spec))
        if head.order.has_seen(arrival.id) and head.wanted:
            return take_lease(context, Cursor(name, head.wanted.number, request.action))
        head.order = _believable(head, arrival.time, context.clock())
        arrival = _without_late_targets(head.order, arrival)
        if _is_late(head.order, arrival):
            newest = f"at {iso(head.order.time)}, highest sequence {head.order.sequence or 'none'}"
            reason = f"a newer request came first ({newest})"
            return done({"deployment": name, "outcome": "ignored", "reason": reason})
        if revision := _store(context, head, arrival, spec):
            cause = request.cause if request.action == "reconcile" else request.action
            return take_lease(context, Cursor(name, revision.number, cause))
    raise TryAgain(f"many requests for {name} arrived at once")


def take_lease(context: Context, cursor: Cursor) -> Step:
    taken = lease.acquire(context, cursor.deployment, ask_again=cursor.cause != "resync")
    if isinstance(taken, Head):
        return cursor.to("Plan")
    if taken.ending:
        return cursor.pause("TakeLease", ["waiting for the last step of a stopped run"])
    result = {"deployment": cursor.deployment, "revision": cursor.revision, "outcome": "queued"}
    return done(result | {"continued_in": taken.holder})


def _store(context: Context, head: Head, arrival: Arrival, spec: Spec | None) -> Revision | None:
    request, wanted = arrival.request, head.wanted
    if request.action == "reconcile" and wanted and (head.paused or request.cause == "handover"):
        return wanted
    compiled = requested(context, head, request, spec)
    if request.action == "reconcile" and wanted:
        facts = context.store.history.intent(head.name, wanted.digest).facts
        reports_only = compiled.spec and compiled.spec.drift == "report"
        if compiled.intent.facts == facts or reports_only:
            return wanted
        return propose(context, head, compiled, "lookups", head.order)
    order = head.order.seeing(arrival.id)
    if request.action in ORDERED:
        order = order.after(arrival.time, request.sequence)
    order = order.after_targets([target.id for target in request.targets], arrival.time, request.sequence)
    # A destroy is fresh evidence each time, and a deploy extends an expiry.
    repeats = request.action == "deploy" and compiled.spec and not compiled.spec.expires_after
    if repeats and wanted and wanted.digest == compiled.intent.digest and not compiled.intent.adopt:
        return wanted if context.store.deployments.admit(head, order=order) else None
    return propose(context, head, compiled, request.action, order)


def _believable(head: Head, time: int, now: float) -> Order:
    """A sender's wrong clock must not lock out those who tell the right time."""
    order, horizon = head.order, now + _CLOCK_SKEW
    if not time <= horizon < order.time:
        return order
    arrived = head.wanted.admitted_at if head.wanted else 0
    return replace(order, time=arrived, unsequenced_time=min(order.unsequenced_time, arrived))


def _without_late_targets(order: Order, arrival: Arrival) -> Arrival:
    request = arrival.request
    fresh = [t for t in request.targets if not order.is_late_for(t.id, arrival.time, request.sequence)]
    return replace(arrival, request=request.model_copy(update={"targets": fresh}))


def _is_late(order: Order, arrival: Arrival) -> bool:
    request = arrival.request
    if request.action in ("register", "deregister"):
        return not request.targets
    return request.action in ORDERED and order.is_late(arrival.time, request.sequence)


def _switch(context: Context, name: str, action: str) -> Step:
    head = context.store.deployments.set_paused(name, action == "pause")
    if not head or not head.wanted:
        raise BadInput(f"name: there is no deployment {name}")
    if action == "resume":
        return take_lease(context, Cursor(name, head.wanted.number, action))
    return done({"deployment": name, "revision": head.wanted.number, "outcome": "paused"})


def _preview(context: Context, head: Head, request: Request, spec: Spec | None) -> dict[str, object]:
    compiled = requested(context, head, request, spec)
    unchanged = head.wanted if request.action == "reconcile" else None
    run = Run(
        context,
        head,
        unchanged or next_revision(context, head, compiled, request.action),
        compiled,
        head.ledger(),
    )
    run.deployed_on_request = request.action in DEPLOYING_ACTIONS
    plan = make_plan(run)
    report = {
        "deployment": head.name,
        "outcome": "planned",
        "changes": [asdict(change) for change in plan.changes],
        "blocked": list(dict.fromkeys([*plan.refusals, *run.ledger.problems.values()])),
        "warnings": run.ledger.warnings,
    }
    return context.store.reports.fit(report, context.clock())
