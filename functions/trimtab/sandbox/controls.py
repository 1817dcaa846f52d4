"""The ways in which a test can make the sandbox's AWS slow, small or unwell."""

from dataclasses import dataclass, field
from typing import Literal

Span = float | tuple[float, float]  # virtual seconds: exactly so many, or drawn from a range


def longest(span: Span) -> float:
    return max(span) if isinstance(span, tuple) else span


@dataclass
class Delays:
    """In virtual seconds. The defaults are no delay at all."""

    provisioning: float = 0
    health: float = 0
    dns_sync: float = 0
    interfaces: float = 0  # a deleted load balancer keeps its security groups in use this long
    draining: bool = False  # deregistered targets drain for their group's own delay
    database: float = 0  # to create, modify, snapshot or delete one
    attachment: float = 0  # until an Auto Scaling group registers its instances
    certificate: float = 0  # from when its validation records resolve until it is issued
    metrics: float = 0  # from the end of a minute until CloudWatch has its figures
    tasks: float = 0  # until an ECS deployment's tasks run

    @classmethod
    def realistic(cls) -> "Delays":
        return cls(
            provisioning=90,
            health=30,
            dns_sync=40,
            interfaces=45,
            draining=True,
            database=300,
            attachment=15,
            certificate=60,
            metrics=45,
            tasks=30,
        )


@dataclass
class Weather:
    """The defaults are calm, and each part can be switched on alone."""

    seed: int = 0
    lag: Span = 0  # how far a stale read is behind
    stale_share: float = 1  # of reads
    rate_limits: bool = False
    denial: Span = 0  # how long after a tagged create a write to the resource is denied
    denied_share: float = 1  # of tagged creates
    attachment: Span = 0  # on top of `Delays.attachment`
    metrics: Span = 0  # on top of `Delays.metrics`
    cloudtrail: Span | None = None  # how late an event comes; None for no events
    lost_share: float = 0  # of those events
    repeated_share: float = 0
    security_groups: bool = False  # they decide whether a health check gets through

    @classmethod
    def rough(cls, seed: int) -> "Weather":
        return cls(
            seed,
            lag=(0, 5),
            stale_share=0.5,
            rate_limits=True,
            denial=(0, 5),
            denied_share=0.2,
            attachment=(1, 20),
            metrics=(20, 150),
            cloudtrail=(2, 60),
            lost_share=0.1,
            repeated_share=0.1,
            security_groups=True,
        )


@dataclass
class Quotas:
    rules_per_load_balancer: int = 100
    target_groups_per_load_balancer: int = 100
    listeners_per_load_balancer: int = 50
    certificates_per_load_balancer: int = 25


@dataclass
class Faults:
    # Instance ids, addresses, ports, (id, port) pairs, target group ARNs or classic ELB names;
    # a health check's port or path; or "proxy_protocol", for every group that has it on.
    unhealthy: set[str | int | tuple[str, int]] = field(default_factory=set)
    next_load_balancer_state: Literal["active", "active_impaired", "failed"] = "active"
    stale_tag_index: bool = False  # the tagging API keeps listing what has been deleted
    # What the pretend clients meet. Keys are target group ARNs, classic ELB names, ports or target ids.
    errors: dict[str | int, float] = field(default_factory=dict)  # the share of requests that fail
    latency: dict[str | int, float] = field(default_factory=dict)  # seconds
    base_error_rate: float = 0
    requests_per_minute: int = 2000  # to each listener and rule

    def is_unhealthy(self, parent: str, target: str, port: int | None, *check: str | int | None) -> bool:
        return not self.unhealthy.isdisjoint((parent, target, port, (target, port), *check))
