"""Which requests two rules both match. Where that cannot be told, as with a regex, they may."""

from collections.abc import Callable
from functools import cache
from ipaddress import ip_network
from typing import Any

from trimtab.model.routes import plain_conditions

_OPAQUE = ("regex ", "secret ")
_ONE_A_REQUEST = ("host-header", "path-pattern", "http-request-method", "source-ip")
_EVERY_PATH = ("*", "/*")


def same_conditions(one: Any, other: Any) -> bool:
    return plain_conditions(one["Conditions"]) == plain_conditions(other["Conditions"])


def clash(one: Any, other: Any) -> bool:
    """Whether they are the same but for their hosts, and have a host in common."""
    first, second = plain_conditions(one["Conditions"]), plain_conditions(other["Conditions"])
    hosts = [set(conditions.pop("host-header", ["*"])) for conditions in (first, second)]
    return first == second and bool(hosts[0] & hosts[1])


def may_overlap(one: Any, other: Any) -> bool:
    first, second = plain_conditions(one["Conditions"]), plain_conditions(other["Conditions"])
    return all(
        any(_may_meet(field, mine, theirs) for mine in first[field] for theirs in second[field])
        for field in _ONE_A_REQUEST
        if field in first and field in second
    )


def covers(wide: Any, narrow: Any) -> bool:
    """Whether `wide` certainly matches every request that `narrow` does. Secrets count as equal."""
    outer, inner = plain_conditions(wide["Conditions"]), plain_conditions(narrow["Conditions"])
    return all(
        (field == "path-pattern" and any(one in _EVERY_PATH for one in values))
        or (field in inner and all(any(_holds(field, a, b) for a in values) for b in inner[field]))
        for field, values in outer.items()
    )


def _may_meet(field: str, one: str, other: str) -> bool:
    if field == "source-ip":
        return ip_network(one, strict=False).overlaps(ip_network(other, strict=False))
    return one.startswith(_OPAQUE) or other.startswith(_OPAQUE) or _patterns_meet(one, other)


def _holds(field: str, wide: str, narrow: str) -> bool:
    if field == "source-ip":
        outer, inner = ip_network(wide, strict=False), ip_network(narrow, strict=False)
        return outer.overlaps(inner) and outer.prefixlen <= inner.prefixlen
    if wide.startswith(_OPAQUE) or narrow.startswith(_OPAQUE):
        return wide == narrow or (wide.startswith("secret ") and narrow.startswith("secret "))
    return _patterns_meet(wide, narrow.replace("*", "\0").replace("?", "\1"), lambda char: char != "\0")


def _patterns_meet(one: str, other: str, is_single: Callable[[str], bool] = bool) -> bool:
    """Whether some text matches both, where `*` is any run and `?` any one character."""

    @cache
    def meet(i: int, j: int) -> bool:
        a, b = one[i : i + 1], other[j : j + 1]
        if "*" in (a, b):
            return bool(a and meet(i + 1, j)) or bool(b and meet(i, j + 1))
        if not (a and b):
            return a == b
        return (a == b or b == "?" or (a == "?" and is_single(b))) and meet(i + 1, j + 1)

    return meet(0, 0)
