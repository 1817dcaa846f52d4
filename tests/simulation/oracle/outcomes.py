"""Promise 6: every accepted request ends in one outcome that its sender can find, as history shows it."""

from dataclasses import dataclass

_ANNOUNCED = ("converged", "destroyed", "failed", "blocked", "refused")
# These send the sender to history. A revision that was superseded is back if the newer one is refused.
_FOR_NOW = ("queued", "paused", "superseded")
# The outcomes in events and history that each error of an execution stands for.
_ERRORS = {
    "Trimtab.Failed": ("failed",),
    "Trimtab.Blocked": ("blocked", "refused"),
    "Trimtab.BadInput": ("invalid",),
    "Trimtab.Paused": (),
    "Trimtab.LeaseLost": (),
}


@dataclass(frozen=True)
class Sent:
    name: str
    action: str
    id: str  # the event's, or else the execution's ARN
    execution: str
    revision: int | None  # that history gained for it


@dataclass(frozen=True)
class Ending:
    started: float
    output: dict | None
    error: str | None


def misreports(sent, endings, events, wishes):
    """For a request whose deployment is at rest. `events` are the details of all outcome events."""
    ending, what = endings[sent.execution], f"{sent.action} of {sent.name} (revision {sent.revision})"
    events = [
        event for event in events if event.get("deployment") == sent.name and "outcome" in event
    ]  # not the janitor's
    if sent.id != sent.execution and sent.id not in [event["request_id"] for event in events]:
        yield "no answer", f"{what} came by event, and no event names it"
    events = [event for event in events if event["outcome"] not in _FOR_NOW]
    own = [event for event in events if event["execution"] == sent.execution]
    rows = [row for row in wishes.rows if row["number"] == sent.revision]
    if not ending.output and ending.error not in _ERRORS:
        yield "no outcome", f"{what} ended in {ending.error}"
        return
    told = (ending.output["outcome"],) if ending.output else _ERRORS[ending.error]
    # One execution may also end other requests' revisions.
    heard = {event["outcome"] for event in own if event.get("revision") in (sent.revision, None)}
    if len(heard) > 1 or (heard and not heard & set(told) and _is_about(ending, sent)):
        yield "two outcomes", f"{what} ended as {told}, and its events say {sorted(heard)}"
    if ending.error and told and not own and sent.id != sent.execution:
        yield "silent failure", f"{what} came by event and failed with {ending.error}, and no event says so"
    if rows:
        announced = [event["outcome"] for event in events if event.get("revision") == sent.revision]
        yield from _against_history(sent, what, ending, rows, announced, wishes)
    yield from _wrong_request_ids(sent, what, ending, events, rows)


def _is_about(ending, sent):
    return not ending.output or ending.output.get("revision") == sent.revision


def _against_history(sent, what, ending, rows, announced, wishes):
    shown = rows[-1]["outcome"]
    overtaken = any(row["number"] > sent.revision and row["outcome"] != "refused" for row in wishes.rows)
    if ending.error == "Trimtab.BadInput":
        yield "stored though refused", f"{what} was told that nothing was stored"
    if shown in _ANNOUNCED:
        if shown not in announced:
            yield "history differs", f"history shows {what} as {shown}, and the events say {announced}"
    elif announced and not (shown == "superseded" and announced[-1] in ("failed", "blocked")):
        yield "history differs", f"history shows {what} as {shown}, and the events say {announced}"
    elif not overtaken and not wishes.paused:
        yield "request lost", f"{what} is the newest in force, nothing runs, and history shows {shown}"
    told = ending.output["outcome"] if ending.output and _is_about(ending, sent) else None
    if told in ("converged", "destroyed") and told not in [row["outcome"] for row in rows]:
        yield "history differs", f"{what} was told {told}, and history shows {shown}"


def _wrong_request_ids(sent, what, ending, events, rows):
    own = [event for event in events if event["execution"] == sent.execution]
    reports = [*rows[:1], *(event for event in own if event.get("revision") == sent.revision)]
    if ending.output and (sent.revision is None or _is_about(ending, sent)):
        reports.append(ending.output)
    for report in reports:
        if report["request_id"] != sent.id:
            yield "wrong request id", f"{what} is {sent.id}, and a report of it says {report['request_id']}"
