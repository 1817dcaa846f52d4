"""Reads how a shift's new side is faring. A failed read is evidence too, and never raises."""

from collections.abc import Callable
from functools import partial

from trimtab.aws import concurrently
from trimtab.engine.observe.looking import kind_of
from trimtab.engine.plan.verdicts import Evidence
from trimtab.model.shifts import Policy, Reading, Window
from trimtab.resources.alarms import alarm_states
from trimtab.resources.base import Scope, attempt
from trimtab.resources.failures import explain
from trimtab.resources.kind import Work


def gather(scope: Scope, works: list[Work], policy: Policy, window: Window | None) -> Evidence:
    readings: dict[str, Reading] = {}
    alarms: dict[str, str] = {}

    def read(work: Work) -> None:
        readings[work.node.key] = kind_of(work).reading(scope.in_region(work.node.region), work, window)

    def read_alarms() -> None:
        alarms.update(alarm_states(scope.aws.in_region(policy.region), policy.alarms))

    reads: dict[str, Callable[[], None]] = {"the alarms": read_alarms}
    reads |= {work.node.key: partial(read, work) for work in works if work.entry.outputs}
    failures = zip(reads, concurrently(attempt, reads.values()), strict=True)
    unread = [f"cannot read {what}: {explain(failure)}" for what, failure in failures if failure]
    unread += [f"{work.node.key} is missing" for work in works if not work.entry.outputs]
    return Evidence(dict(sorted(readings.items())), alarms, unread)
