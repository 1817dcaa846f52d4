"""Whether a shift's new side has done well enough. Doubt is never a pass."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from trimtab.model.durations import format_duration, time_left
from trimtab.model.shifts import ALARM_FIRING, ALARM_OK, Policy, Reading, Shift, State, Window

_MINUTE, _DAY = 60, 86400
_SURE = 2.33  # standard deviations: 99 times in 100, on one side
_ENOUGH_FOR_P99 = 500  # requests. Among fewer, one slow first request would decide it


@dataclass(frozen=True)
class Evidence:
    readings: Mapping[str, Reading] = field(default_factory=dict)  # by key
    alarms: Mapping[str, str] = field(default_factory=dict)  # the state of each that exists
    unread: Sequence[str] = ()  # why

    @property
    def total(self) -> Reading:
        each = self.readings.values()
        return Reading(
            healthy=sum(one.healthy for one in each),
            requests=sum(one.requests for one in each),
            errors=sum(one.errors for one in each),
            latency=max((one.latency for one in each if one.latency is not None), default=None),
            latest=max((one.latest for one in each), default=0),
        )


@dataclass(frozen=True)
class Verdict:
    """It has passed if it has neither."""

    failure: str = ""
    awaited: str = ""


def window_of(policy: Policy, shift: Shift, now: float) -> Window | None:
    """Whole minutes. The one in which a later step began belongs to the step before."""
    if not policy.min_requests:
        return None
    rounded = math.floor if shift.is_first_step else math.ceil
    return Window(rounded(max(shift.since, now - _DAY) / _MINUTE) * _MINUTE, now)


def judge(policy: Policy, shift: Shift, evidence: Evidence, is_promoted: bool, now: float) -> Verdict:
    is_over = shift.state is State.APPROVING or now >= shift.until
    if failure := next(_failures(policy, evidence, is_over), None):
        return Verdict(failure)
    if is_promoted:
        return Verdict()
    if shift.state is State.APPROVING:
        if now >= shift.until:
            return Verdict(f"nobody promoted it within {format_duration(policy.approve_within)}")
        return Verdict(awaited=f"{time_left(shift.until, now)} left for a promote")
    if not is_over:
        return Verdict(awaited=f"{time_left(shift.until, now)} left to bake")
    doubt = next(_doubts(policy, shift, evidence), "")
    if doubt and now >= shift.until + policy.patience:
        return Verdict(f"{doubt}, {format_duration(policy.patience)} after the bake")
    return Verdict(awaited=doubt)


def figures_of(policy: Policy, evidence: Evidence) -> dict[str, Any]:
    total = evidence.total
    figures: dict[str, Any] = {"healthy": total.healthy}
    if policy.min_requests:
        figures |= {"requests": total.requests, "errors": total.errors, "p99_seconds": total.latency}
    return figures | ({"alarms": dict(evidence.alarms)} if policy.alarms else {})


def _failures(policy: Policy, evidence: Evidence, is_over: bool) -> Iterator[str]:
    yield from (
        f"the alarm {name} is firing" for name in policy.alarms if evidence.alarms.get(name) == ALARM_FIRING
    )
    yield from (f"{key}: {one.unwell}" for key, one in evidence.readings.items() if one.unwell)
    if evidence.total.requests < max(1, policy.min_requests):
        return
    # Each part alone as well: a busy, sound one must not hide another.
    for label, one in [*evidence.readings.items(), ("the new side", evidence.total)]:
        if not one.requests:
            continue
        if policy.max_error_rate is not None and _least_likely_rate(one) > policy.max_error_rate:
            yield f"{label}: {_errors(one, policy.max_error_rate)}"
        is_slow = policy.max_latency is not None and (one.latency or 0) > policy.max_latency
        if is_slow and (is_over or one.requests >= _ENOUGH_FOR_P99):
            yield f"{label}: its p99 latency is {one.latency:.3g}s, and the limit is {policy.max_latency:g}s"


def _doubts(policy: Policy, shift: Shift, evidence: Evidence) -> Iterator[str]:
    total = evidence.total
    yield from evidence.unread
    for name in policy.alarms:
        if (state := evidence.alarms.get(name, "missing")) != ALARM_OK:
            yield f"the alarm {name} is {state}"
    if not total.healthy:
        yield "the new side has no healthy target"
    if not policy.min_requests:
        return
    if total.requests < policy.min_requests:
        yield f"{total.requests} requests are fewer than {policy.min_requests}"
    telling = [one for one in (*evidence.readings.values(), total) if one.requests >= policy.min_requests]
    if any(one.latest + _MINUTE < shift.until for one in telling):
        yield "CloudWatch has no figures for the end of the bake"
    if (most := policy.max_error_rate) is not None:
        yield from (_errors(one, most) for one in telling if one.errors > most * one.requests)
    if policy.max_latency is not None and total.latency is None:
        yield "CloudWatch has no latency"


def _least_likely_rate(reading: Reading) -> float:
    """Wilson's lower bound. One error among 50 requests is 2%, and proves nothing of a limit of 1%."""
    if not reading.errors:
        return 0
    count, rate = reading.requests, min(1, reading.errors / reading.requests)
    spread = _SURE * math.sqrt(rate * (1 - rate) / count + (_SURE / (2 * count)) ** 2)
    return (rate + _SURE**2 / (2 * count) - spread) / (1 + _SURE**2 / count)


def _errors(reading: Reading, most: float) -> str:
    failed = f"{reading.errors} of {reading.requests} requests failed"
    return f"{failed} ({reading.errors / reading.requests:.1%}), and the limit is {most * 100:g}%"
