"""What a node tells its kind and the engine, and never AWS. Stored with the node, less its defaults."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Options:
    # Any kind.
    exact: bool = False  # the spec chose its name, so no replacement fits beside it
    prune: bool = False  # what others added by hand goes
    linger: int = 0  # seconds that it stays after the last route to it has gone
    protected: bool = False  # its spec has deletion protection, whether or not AWS does yet
    vpc: str = ""

    # What routes traffic.
    zones: dict[str, str] = field(default_factory=dict)  # the availability zone of each subnet
    external_weights: list[int] = field(default_factory=list)  # which of its routes a blue/green tool weighs
    kept_routes: list[str] = field(default_factory=list)  # marks of the spec's routes to those groups
    expiries: dict[str, int] = field(default_factory=dict)  # of its certificates, by ARN; 0 if not known
    falls_open: bool = False  # what its rules do not match is forwarded, and the spec gives that no sign-in
    report_others: bool = False
    first_priority: int = 0
    default: str | None = None  # the listener's own certificate
    members: str = ""  # for staging: the key of the targets that it lets AWS check
    stands_in_for: int = 0  # for staging: the port of the listener whose guards it takes
    staged_for: str = ""  # for staging: the key of the route that waits for them

    # What holds targets.
    load_balancer: str = ""  # by name
    routed: bool = False  # some route sends it traffic
    target_type: str = ""
    port: int | None = None
    evict: list[dict[str, Any]] = field(default_factory=list)  # to deregister, whoever registered them
    external: bool = False  # someone else fills it
    services: list[str] = field(default_factory=list)  # ARNs of the ECS services that we attach to it

    # What admits clients.
    serves: str = ""  # the key of what it admits them to, or routes for
    behind: list[str] = field(default_factory=list)  # keys of load balancers whose old groups rely on it
    scheme: str | None = None
    sole_groups: bool = False  # security groups that others attached go

    # What publishes a name.
    zone: str = ""

    # What holds data.
    irreplaceable: str = ""  # why
    retain: bool | None = None  # None leaves it to its tag
    apply_immediately: bool = False
    allow_major_version_upgrade: bool = False
    creation_only: list[str] = field(default_factory=list)  # props that are never compared

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value != _DEFAULTS[name]}


_DEFAULTS = vars(Options())
