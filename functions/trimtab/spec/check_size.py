"""Refuses a spec whose ledger and outputs would outgrow their one item in the table."""

import json
import zlib
from collections import Counter
from typing import NamedTuple

from trimtab.spec.checking import Finding
from trimtab.spec.document import SPLIT_IT
from trimtab.spec.root import Spec

MAX_STATE_BYTES = 350_000


class _Cost(NamedTuple):
    entries: int  # in the ledger; each repeats the spec's tags
    bytes: int  # of those entries, compressed, and of its outputs


# Measured in the sandbox, and rounded up. tests/spec/test_limits.py holds them to what is stored.
_COSTS = {
    "load balancers": _Cost(4, 760),
    "listeners": _Cost(2, 260),
    "rules": _Cost(0, 25),
    "target groups": _Cost(2, 260),
    "targets, sources and certificates": _Cost(0, 20),
    "requested names": _Cost(1, 450),
    "`open` and `egress` rules": _Cost(1, 60),
    "zones": _Cost(2, 350),
    "records": _Cost(0, 50),
    "health checks": _Cost(1, 120),
    "databases": _Cost(6, 900),
    "cluster members": _Cost(1, 100),
}
_FIELD_NAMES = 1200  # compression pays for them once
_TEXT_GROWTH = 1.1  # the spec's text compresses less well among the ledger's other fields


def check_size(spec: Spec) -> list[Finding]:
    shares = state_bytes(spec)
    # A replacement holds the old resources beside the new. Records are changed in place.
    replaced = state_bytes(spec.model_copy(update={"records": []}))
    if (size := shares.total() + replaced.total()) <= MAX_STATE_BYTES:
        return []
    ((largest, _),) = shares.most_common(1)
    message = (
        f"is too large for one deployment: its state would take about {size:,} bytes,"
        f" and the limit is {MAX_STATE_BYTES:,}"
    )
    return [Finding((), message, f"{SPLIT_IT}; its {largest} take the most")]


def state_bytes(spec: Spec) -> Counter[str]:
    """An estimate from above, by what takes the room."""
    counts = _count_parts(spec)
    shares = Counter({part: count * _COSTS[part].bytes for part, count in counts.items()})
    entries = sum(count * _COSTS[part].entries for part, count in counts.items())
    shares["tags"] = entries * _repeated(spec.tags) + _own_tags(spec)
    text = _compressed(json.dumps(spec.model_dump(mode="json", exclude_unset=True)))
    shares["names and values"] = _FIELD_NAMES + round(text * _TEXT_GROWTH)
    # The outputs hold these names, and are not compressed.
    for name, balancer in spec.load_balancers.items():
        shares["load balancers"] += 3 * len(name)
        shares["target groups"] += sum(map(len, balancer.target_groups))
        shares["records"] += sum(len(record.name) for record in balancer.dns)
    shares["records"] += sum(len(record.name) for record in spec.records)
    return shares


def _count_parts(spec: Spec) -> dict[str, int]:
    balancers, databases = list(spec.load_balancers.values()), list(spec.databases.values())
    listeners = [listener for balancer in balancers for listener in balancer.listeners]
    groups = [group for balancer in balancers for group in balancer.target_groups.values()]
    records = [*spec.records, *(record for balancer in balancers for record in balancer.dns)]
    certificates = [one for it in listeners for one in (it.certificate, *it.extra_certificates)]
    return {
        "load balancers": len(balancers),
        "listeners": len(listeners),
        "rules": sum(len(listener.rules) for listener in listeners),
        "target groups": len(groups),
        "targets, sources and certificates": (
            sum(len(one.listed_targets) + len(one.auto_scaling_groups) for one in balancers + groups)
            + sum(len(one.ecs_services) for one in groups)
            + sum(len(one.allow_from) for one in balancers + databases)
            + sum(len(one.extra_certificates) + len(one.allow_from or ()) for one in listeners)
        ),
        "requested names": sum(len(one.request) for one in certificates if one and not isinstance(one, str)),
        # For the traffic and for the check, inward and outward.
        "`open` and `egress` rules": 4 * sum(len(one.open) for one in balancers + groups)
        + sum(len(to.ports) or 1 for one in balancers for to in one.egress or ()),
        "zones": len(spec.zones),
        "records": len(records),
        "health checks": sum(1 + len(one.health_check.checks) for one in records if one.health_check),
        "databases": len(databases),
        "cluster members": sum(len(database.members) for database in databases),
    }


def _own_tags(spec: Spec) -> int:
    """A part's tags are repeated in the entries of all that is under it."""
    size = sum(_COSTS["zones"].entries * _repeated(zone.tags) for zone in spec.zones.values())
    for database in spec.databases.values():
        size += (_COSTS["databases"].entries + len(database.members)) * _repeated(database.tags)
    for balancer in spec.load_balancers.values():
        size += (3 + 2 * len(balancer.listeners)) * _repeated(balancer.tags)
        size += sum(2 * _repeated(balancer.tags | group.tags) for group in balancer.target_groups.values())
    return size


def _repeated(tags: dict[str, str]) -> int:
    text = json.dumps([tags, [f"tag:{key}" for key in sorted(tags)]])  # an entry claims each key too
    return round((_compressed(text * 2) - _compressed(text)) * _TEXT_GROWTH) if tags else 0


def _compressed(text: str) -> int:
    return len(zlib.compress(text.encode()))
