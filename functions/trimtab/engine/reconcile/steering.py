"""`promote` and `abort`. They leave word for whichever run has the shift."""

import math

from trimtab.engine.context import Context
from trimtab.engine.cursor import Step
from trimtab.engine.reconcile.publishing import answer
from trimtab.model.errors import BadInput
from trimtab.model.shifts import Shift
from trimtab.store.deployments import Head

STEERING = ("promote", "abort")


def steer(context: Context, head: Head, action: str, request_id: str, sent_at: int) -> Step | None:
    """None if another request has won the race. Raises BadInput."""
    if not head.wanted:
        raise BadInput(f"name: there is no deployment {head.name}")
    result = {"deployment": head.name, "revision": head.wanted.number, "request_id": request_id}
    if not head.order.has_seen(request_id):  # a second delivery must not end a second step
        shift = _underway(head, action)
        if action == "promote" and sent_at < math.floor(shift.since):
            return answer(
                context, result | {"outcome": "ignored", "reason": "it was sent before this step began"}
            )
        word = {"promoted": shift.place} if action == "promote" else {"aborted": shift.id}
        if not context.store.deployments.admit(head, order=head.order.seeing(request_id), **word):
            return None
    # In case the run that had it has died. Otherwise this one finds the lease taken, and ends.
    context.start("reconcile", action, {"name": head.name, "cause": "resync"})
    outcome = "promoting" if action == "promote" else "aborting"
    return answer(context, result | {"outcome": outcome, "on_hold": head.paused or context.store.halted()})


def _underway(head: Head, action: str) -> Shift:
    shift = head.ledger().shift
    if not shift or shift.has_failed or shift.has_passed:
        hint = f"; `trimtab rollback {head.name}` goes back to an earlier spec" * (action == "abort")
        raise BadInput(f"name: {head.name} has no shift underway{hint}")
    if action == "promote" and not shift.is_watched:
        raise BadInput(f"name: {head.name} is still moving traffic to {shift.share}%, and has no step to end")
    return shift
