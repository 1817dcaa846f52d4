"""Starts runs that nobody asked for: on a schedule, and when CloudTrail reports a change."""

from collections.abc import Mapping
from typing import Any

from trimtab.aws import concurrently, pages
from trimtab.engine.context import Context
from trimtab.engine.cursor import Step, done
from trimtab.model.clock import from_iso
from trimtab.model.graph import mentions
from trimtab.store.deployments import Head

_LABEL, _RETRY = "resync", "retry"
_BACK_OFF, _LONGEST_BACK_OFF = 1800, 6 * 3600
_MAX_ROUNDS = 1500  # each is about ten of the 25,000 history events that an execution may have
_MAX_HANDLES = 200
_OUR_IDS = ("arn:", "sg-")


def resync_step(context: Context, progress: Mapping[str, Any]) -> Step:
    """Tops up the running resyncs to the configured number, then waits and is called again."""
    after, started, rounds = progress["after"], progress.get("started", 0), progress.get("rounds", 0)
    if context.store.halted():
        return done({"outcome": "paused", "started": started})
    if rounds >= _MAX_ROUNDS:
        rest = context.start("reconcile", "continued", {"action": "resync", "after": after})
        return done({"outcome": "resynced", "started": started, "continued_in": rest})
    machine = context.machine_arn("reconcile")
    running = pages(
        context.aws.stepfunctions,
        "list_executions",
        "executions",
        stateMachineArn=machine,
        statusFilter="RUNNING",
    )
    room = context.settings.resync_concurrency - sum(run["name"].startswith(f"{_LABEL}-") for run in running)
    # What failed last time may wait out a deadline again, so it has slots that nobody waits for.
    retries = context.settings.resync_concurrency - sum(
        run["name"].startswith(f"{_RETRY}-") for run in running
    )
    seconds = 2 if room > 0 else min(30, 2 * progress.get("seconds", 2))
    for head in context.store.deployments.all(after, page_size=max(room, 1) + 1):
        if _needs_resync(head) and head.status.get("failures"):
            if retries > 0 and _is_worth_retrying(head, context.clock()):
                context.start("reconcile", _RETRY, {"name": head.name, "cause": "resync"})
                retries, started = retries - 1, started + 1
        elif _needs_resync(head):
            if room <= 0:
                progress = {"after": after, "started": started, "rounds": rounds + 1, "seconds": seconds}
                return {"status": "wait", "next": "Resync", "seconds": seconds, "resync": progress}
            context.start("reconcile", _LABEL, {"name": head.name, "cause": "resync"})
            room, started = room - 1, started + 1
        after = head.name
    return done({"outcome": "resynced", "started": started})


def _needs_resync(head: Head) -> bool:
    finished = head.is_converged and head.status.get("state") == "destroyed"
    return bool(head.wanted) and not head.paused and not finished


def _is_worth_retrying(head: Head, now: float) -> bool:
    if head.wanted and head.wanted.expires_at and head.wanted.expires_at <= now:
        return False  # its runs would keep the janitor out
    pause = min(_LONGEST_BACK_OFF, _BACK_OFF * (2 ** min(10, head.status["failures"] - 1) - 1))
    return bool(now >= from_iso(head.status["updated_at"]) + pause)


def drifted(context: Context, call: Mapping[str, Any]) -> list[str]:
    """The deployments that own something which a CloudTrail record names."""
    if call.get("errorCode") or context.installation.user_agent in str(call.get("userAgent")):
        return []
    names = {
        name.replace("\\052", "*").removeprefix("/hostedzone/")
        for name in mentions(call.get("requestParameters"))
    }
    likely_first = sorted(
        (name for name in names if 0 < len(name) <= 255), key=lambda n: not n.startswith(_OUR_IDS)
    )
    watchers = concurrently(context.store.watches.watchers, likely_first[:_MAX_HANDLES])
    return sorted({deployment for deployments in watchers for deployment in deployments})
