"""Checks of the `attributes` maps. A key that is not listed here passes, so new AWS features work."""

from fnmatch import fnmatchcase
from typing import TypeVar

from trimtab.spec.checking import Place, either

T = TypeVar("T")

_ALB, _NLB = ("application",), ("network",)

_FIELDS = {
    "load balancer": {
        "deletion_protection.enabled": "deletion_protection",
        "access_logs.s3.*": "access_logs",
        "load_balancing.cross_zone.enabled": "cross_zone",
        "idle_timeout.timeout_seconds": "idle_timeout",
    },
    "target group": {
        "deregistration_delay.timeout_seconds": "drain",
        "stickiness.*": "stickiness",
        "proxy_protocol_v2.enabled": "proxy_protocol",
        "preserve_client_ip.enabled": "preserve_client_ip",
    },
}
_TYPES: dict[str, dict[str, tuple[str, ...]]] = {
    "load balancer": {
        "ipv6.deny_all_igw_traffic": _ALB + _NLB,
        "zonal_shift.config.enabled": _ALB + _NLB,
        "client_keep_alive.seconds": _ALB,
        "routing.http*": _ALB,
        "waf.fail_open.enabled": _ALB,
        "connection_logs.s3.*": _ALB,
        "health_check_logs.s3.*": _ALB,
        "dns_record.client_routing_policy": _NLB,
        "secondary_ips.*": _NLB,
        "elb.http.*": ("classic",),
    },
    "listener": {"routing.http.*": _ALB, "tcp.idle_timeout.seconds": _NLB},
    "target group": {
        "load_balancing.algorithm.*": _ALB,
        "slow_start.duration_seconds": _ALB,
        "lambda.*": _ALB,
        "deregistration_delay.connection_termination.enabled": _NLB,
        "target_health_state.*": _NLB,
    },
}
_SLOW_STARTS = ("0", *map(str, range(30, 901)))


def check_attributes(attributes: dict[str, str], owner: str, balancer_type: str, at: Place) -> None:
    """`owner` is "load balancer", "listener" or "target group"."""
    for key, value in attributes.items():
        types = _look_up(key, _TYPES[owner])
        if field := _look_up(key, _FIELDS.get(owner, {})):
            at[key].refuse(f"is set by the field {field}", f"use {field} instead")
        elif types and balancer_type not in types:
            at[key].refuse(f"applies only to {either(types)} load balancers", "remove it")
        elif key == "slow_start.duration_seconds" and value not in _SLOW_STARTS:
            at[key].refuse(f"{value!r} is out of range", "use 0, or 30 to 900")
        elif key.endswith(".enabled") and value not in ("true", "false", "use_load_balancer_configuration"):
            at[key].refuse(f"{value!r} is not a value that AWS takes here", "write true or false")


def _look_up(key: str, table: dict[str, T]) -> T | None:
    return next((value for pattern, value in table.items() if fnmatchcase(key, pattern)), None)
