"""Reads that see the account as it was a few seconds ago."""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from trimtab.sandbox.controls import longest
from trimtab.sandbox.corrections.registry import Call
from trimtab.sandbox.weather.chance import Dice
from trimtab.sandbox.weather.snapshots import Snapshot

# How the names of the lagging reads begin.
_LAGGING_READS = {
    "acm": ("Describe", "List"),
    "autoscaling": ("Describe",),
    "ec2": ("DescribeSecurityGroup", "DescribeTags"),
    "elb": ("Describe",),
    "elbv2": ("Describe",),
    "rds": ("Describe", "List"),
    "resourcegroupstaggingapi": ("Get",),
    "route53": ("ListResourceRecordSets",),
}
SERVICES = frozenset(_LAGGING_READS)

# Where a write reaches beyond its own service.
_CHANGED_BY = {
    "autoscaling": ("autoscaling", "elb", "elbv2"),
    "resourcegroupstaggingapi": ("acm", "autoscaling", "ec2", "elb", "elbv2", "rds"),
}


class _Past(dict[Any, deque[tuple[float, Snapshot]]]):
    """By backend: when each recent write came, and what was there before it. Oldest first."""


def remember_the_state_before(write: Call) -> None:
    if not (horizon := longest(write.account.weather.lag)):
        return
    past, now = write.account.memory(_Past), write.now
    for service in _CHANGED_BY.get(write.service, (write.service,)):
        backend = write.backend_of(service)
        history = past.setdefault(backend, deque())
        while history and history[0][0] <= now - horizon:
            history.popleft()
        history.append((now, Snapshot(service, backend)))


@contextmanager
def behind_the_times(read: Call) -> Iterator[Call]:
    """Puts the past in place, and gives the call as of that moment."""
    weather = read.account.weather
    if not longest(weather.lag) or not read.operation.startswith(_LAGGING_READS[read.service]):
        yield read
        return
    dice = Dice(read.account, "lag", read.service, read.operation, read.params)
    moment = read.now - (dice.seconds(weather.lag) if dice.happens(weather.stale_share) else 0)
    with ExitStack() as stack:
        for history in read.account.memory(_Past).values():
            if snapshot := next((before for written, before in history if written > moment), None):
                stack.enter_context(snapshot.in_place())
        yield replace(read, as_of=moment)
