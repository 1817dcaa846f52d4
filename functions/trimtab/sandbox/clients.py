"""Pretend clients. They follow DNS and the weights as those were at the time, and meet the faults."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from trimtab.model.names import bare_host
from trimtab.sandbox.account import Account
from trimtab.sandbox.weather.chance import Dice

MINUTE = 60
_USUAL_LATENCY = 0.05
_SAMPLES = range(2, MINUTE, 4)  # seconds into a minute

Shares = dict[str, float]


@dataclass(frozen=True)
class Minute:
    requests: int
    errors: int
    latency: float


class _History(list[tuple[float, Shares]]):
    def note(self, now: float, shares: Shares) -> None:
        if not self or self[-1][1] != shares:
            self.append((now, shares))

    def at(self, time: float) -> Shares:
        return next((shares for since, shares in reversed(self) if since <= time), {})


class Clients:
    """An account's memory. A minute is worked out when it is first read, under the faults in force then."""

    def __init__(self) -> None:
        self.routes: defaultdict[str, _History] = defaultdict(_History)  # by load balancer, of groups
        self.names: defaultdict[tuple[str, str], _History] = defaultdict(
            _History
        )  # by zone and name, of hosts
        self.minutes: dict[tuple[str, int], Minute] = {}
        self._published: dict[int, float] = {}

    def published_at(self, account: Account, start: int) -> float:
        if start not in self._published:
            late = account.delays.metrics + Dice(account, "metrics").seconds(account.weather.metrics)
            self._published[start] = start + MINUTE + late
        return self._published[start]

    def minute(self, account: Account, balancer: Any, group: Any, start: int) -> Minute:
        """`group` is None for a classic load balancer."""
        name = group.arn if group else balancer.name
        if (name, start) not in self.minutes:
            faults, times = account.faults, [start + second for second in _SAMPLES]
            routed = [self.routes[balancer.arn].at(time).get(name, 0) if group else 1 for time in times]
            resolved = self._resolved(bare_host(balancer.dns_name), times)
            share = sum(one * other for one, other in zip(routed, resolved, strict=True)) / len(times)
            requests, signs = round(faults.requests_per_minute * share), _signs(balancer, group)
            failing = max([faults.base_error_rate, *(faults.errors.get(one, 0) for one in signs)])
            latency = max([_USUAL_LATENCY, *(faults.latency.get(one, 0) for one in signs)])
            errors = Dice(account, "errors").count(requests, failing)
            self.minutes[name, start] = Minute(requests, errors, latency)
        return self.minutes[name, start]

    def _resolved(self, host: str, times: list[int]) -> list[float]:
        """A load balancer that no name of the account has ever led to is found by its own."""
        leading = [past for past in self.names.values() if any(host in shares for _, shares in past)]
        return [max((past.at(time).get(host, 0) for past in leading), default=1) for time in times]


def in_proportion(weights: Counter[str]) -> Shares:
    return {one: weight / weights.total() for one, weight in weights.items() if weight}


def _signs(balancer: Any, group: Any) -> list[Any]:
    if group:
        return [group.arn, group.port, *(target for target, _ in group.targets)]
    return [balancer.name, *(int(one.instance_port) for one in balancer.listeners), *balancer.targets]
