"""What should exist: resources, and the references between them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from trimtab.model.names import bare_host
from trimtab.model.options import Options
from trimtab.model.shifts import Policy

Props = dict[str, Any]

GLOBAL = ""  # the region of Route 53's resources: they stay as they are when a deployment moves
_UNKNOWN = "(not yet known: "

# Fields in which the user may write anything, and which hold no reference. They go by place and not by type,
# so that they are also told apart in what AWS reads back, and in a stored ledger.
_FREE_TEXT = {
    *("Attributes", "LoadBalancerAttributes", "TargetGroupAttributes", "PolicyAttributes", "CookieName"),
    *(
        "Transforms",
        "AuthenticationRequestExtraParams",
        "AdditionalClaims",
        "ClientCertificateIdentityFilters",
    ),
    *("ClientId", "Issuer", "JsonKey", "Scope", "SessionCookieName", "UserPoolClientId", "UserPoolDomain"),
    *("Conditions", "FixedResponseConfig", "RedirectConfig", "HealthCheck", "HealthCheckPath"),
    *("AlarmIdentifier", "Comment", "ResourcePath", "SearchString", "SetIdentifier"),
    *("DatabaseName", "DBName", "MasterUsername", "Parameters", "Username"),
    *("Tags", "HealthCheckTags", "HostedZoneTags"),
}
_TEXT_RECORDS = ("CAA", "TXT")


@dataclass(frozen=True)
class Ref:
    """An output of another node. It is a value in `props`, and also the dependency edge."""

    key: str
    output: str = "id"


@dataclass(frozen=True)
class Node:
    """One resource, or one collection of things that we add to a resource.

    `key` says what it is for and outlives a replacement. `name` says which one it is, so a
    node whose name changes is a new resource, built beside the old.
    """

    key: str
    kind: str
    name: str
    region: str
    props: Props  # shaped as the AWS API takes them
    options: Options = field(default_factory=Options)
    tags: dict[str, str] = field(default_factory=dict)  # the user's; ownership tags are added later
    after: tuple[str, ...] = ()  # keys that must be ready first, besides those referred to
    parent: str | None = None  # the key of the resource that takes this one along when deleted

    @property
    def identity(self) -> str:
        return f"{self.kind}:{self.region}:{self.name}"

    @property
    def needs(self) -> set[str]:
        return {ref.key for ref in references(self.props)} | set(self.after)


@dataclass(frozen=True)
class Graph:
    nodes: dict[str, Node] = field(default_factory=dict)  # by key
    outputs: Props = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    # Nodes that attach a group without giving it traffic, by key. AWS checks no target of an
    # unattached group, so the planner adds those that it needs before a cutover.
    staging: dict[str, Node] = field(default_factory=dict)
    undone: dict[str, list[Props]] = field(default_factory=dict)  # registrations since deregistered, by group
    shift: Policy | None = None


def is_free_text(holder: Mapping[str, Any], name: str) -> bool:
    return name in _FREE_TEXT or (name == "ResourceRecords" and holder.get("Type") in _TEXT_RECORDS)


def leaves(value: Any) -> Iterator[Any]:
    """All but free text."""
    if isinstance(value, Mapping):
        value = [item for name, item in value.items() if not is_free_text(value, name)]
    if isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def references(value: Any) -> list[Ref]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, Ref)]


def mentions(value: Any) -> set[str]:
    """Every string inside, in the form of a handle. One resource uses another if it mentions it."""
    return {bare_host(leaf) for leaf in leaves(value) if isinstance(leaf, str)}


def substitute(value: Any, replace: Callable[[Ref], Any]) -> Any:
    if isinstance(value, Ref):
        return replace(value)
    if isinstance(value, Mapping):
        return {key: substitute(item, replace) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [substitute(item, replace) for item in value]
    return value


def unknown(what: str) -> str:
    """Stands for a value that AWS has yet to give. Plans show it; it is never sent."""
    return f"{_UNKNOWN}{what})"


def known(value: Any) -> bool:
    return not any(isinstance(leaf, str) and _UNKNOWN in leaf for leaf in leaves(value))


def present(**values: Any) -> Props:
    """The arguments that are not None: botocore refuses a None where a field is left out."""
    return {name: value for name, value in values.items() if value is not None}


def pick(source: Mapping[str, Any], *names: str) -> Props:
    return {name: source[name] for name in names if name in source}
