"""The token buckets that AWS documents for ELB, EC2 and Route 53.

The product's limiter has its own figures, so that a mistake there shows here.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from trimtab.sandbox.corrections.registry import Call


class _Limit(NamedTuple):
    name: str
    capacity: int
    per_second: float


_ELB_ACCOUNT = _Limit("account", 40, 10)
_ELB_READS = _Limit("non-mutating", 40, 10)
_ELB_WRITES = _Limit("mutating", 20, 3)
_ELB_SPECIAL = {
    **dict.fromkeys(
        (
            "CreateLoadBalancer",
            "SetSubnets",
            "AttachLoadBalancerToSubnets",
            "DetachLoadBalancerFromSubnets",
            "EnableAvailabilityZonesForLoadBalancer",
            "DisableAvailabilityZonesForLoadBalancer",
        ),
        _Limit("resource-intensive", 10, 0.2),
    ),
    **dict.fromkeys(
        (
            "RegisterTargets",
            "DeregisterTargets",
            "RegisterInstancesWithLoadBalancer",
            "DeregisterInstancesFromLoadBalancer",
        ),
        _Limit("registration", 20, 4),
    ),
}
_EC2_READS = _Limit("non-mutating", 100, 20)
_EC2_UNFILTERED = _Limit("unfiltered", 50, 10)
_EC2_LARGE_LISTS = ("DescribeInstances", "DescribeNetworkInterfaces", "DescribeSecurityGroups")
_EC2_WRITES = _Limit("mutating", 50, 5)
_EC2_SPECIAL = {
    "AuthorizeSecurityGroupIngress": _Limit("resource-intensive", 50, 5),
    "RevokeSecurityGroupIngress": _Limit("resource-intensive", 50, 5),
    "CreateTags": _Limit("CreateTags", 100, 10),
    "DeleteTags": _Limit("DeleteTags", 100, 10),
    "RunInstances": _Limit("RunInstances", 5, 2),
}
_ROUTE53 = _Limit("account", 5, 5)


@dataclass
class Traffic:
    """Calls to the services that have buckets, by `service:Operation`. Each retry is a call."""

    calls: Counter[str] = field(default_factory=Counter)
    throttled: Counter[str] = field(default_factory=Counter)

    @property
    def throttled_share(self) -> float:
        return self.throttled.total() / max(1, self.calls.total())


class _Levels(dict[tuple[str, str, _Limit], tuple[float, float]]):
    """By service, region and limit: the tokens left, and when that was."""


def is_throttled(call: Call) -> bool:
    """Counts the call. One that is let through takes a token from each of its buckets."""
    if not (limits := _limits(call)):
        return False
    traffic, name = call.account.memory(Traffic), f"{call.service}:{call.operation}"
    traffic.calls[name] += 1
    if not call.account.weather.rate_limits:
        return False
    levels, now, left = call.account.memory(_Levels), call.now, _Levels()
    for limit in limits:
        key = call.service, "" if call.service == "route53" else call.region, limit
        tokens, since = levels.get(key, (limit.capacity, now))
        left[key] = min(limit.capacity, tokens + (now - since) * limit.per_second) - 1, now
    if any(tokens < 0 for tokens, _ in left.values()):
        traffic.throttled[name] += 1
        return True
    levels.update(left)
    return False


def _limits(call: Call) -> tuple[_Limit, ...]:
    if call.service in ("elb", "elbv2"):
        return _ELB_ACCOUNT, _ELB_SPECIAL.get(call.operation, _ELB_WRITES if call.is_write else _ELB_READS)
    if call.service == "ec2":
        if call.operation in _EC2_LARGE_LISTS and not any(call.params.values()):
            return (_EC2_UNFILTERED,)
        return (_EC2_SPECIAL.get(call.operation, _EC2_WRITES if call.is_write else _EC2_READS),)
    return (_ROUTE53,) if call.service == "route53" else ()
