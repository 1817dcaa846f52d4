"""The inbound rules that we add to one of our security groups."""

from collections.abc import Callable, Collection, Iterable, Mapping
from ipaddress import ip_network
from typing import Any

from trimtab.model.changes import Diff
from trimtab.model.graph import Node, known
from trimtab.model.stages import Stage
from trimtab.resources.base import Resource, Scope
from trimtab.resources.batching import send_in_batches
from trimtab.resources.kind import Found, Teardown, Work
from trimtab.resources.network.security_group import describe_group
from trimtab.resources.quotas import add_then_remove

_PRIVATE = [
    ip_network(one) for one in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")
]
_REFUSALS = (
    "InvalidGroup.NotFound",
    "InvalidGroupId.Malformed",
    "InvalidParameterValue",
    "InvalidPermission.Duplicate",
    "InvalidPermission.Malformed",
    "InvalidPermission.NotFound",
    "InvalidPrefixListID.NotFound",
    "InvalidPrefixListId.NotFound",
)
_SOURCES = {
    "IpRanges": "CidrIp",
    "Ipv6Ranges": "CidrIpv6",
    "UserIdGroupPairs": "GroupId",
    "PrefixListIds": "PrefixListId",
}


class Ingress(Resource):
    name = "ingress"
    stage = Stage.PREREQUISITES
    teardown = Teardown.FOUNDATION
    located_by = ("GroupId",)

    def observe(self, scope: Scope, work: Work) -> Found | None:
        group = describe_group(scope, work.node.name, work.node.options.vpc)
        return Found("", {"IpPermissions": group["IpPermissions"]}) if group else None

    def blank(self, node: Node) -> Found:
        return Found("", {"IpPermissions": []})

    def claims(self, work: Work) -> Mapping[str, Collection[str]]:
        wanted = _rules(work.node.props["IpPermissions"]).keys()
        return {"rule": wanted | _still_needed(work)}

    def diff(self, work: Work) -> Diff:
        held, wanted = _rules(work.held.props["IpPermissions"]), _rules(work.node.props["IpPermissions"])
        ours = held.keys() & (wanted.keys() | (work.claimed("rule") - _still_needed(work)))
        diff = Diff(refusal=_exposure(work, held.keys() & work.claimed("rule"), set(wanted)))
        diff.compare_sets("Allow", ours, wanted)
        if foreign := sorted(held.keys() - wanted.keys() - work.claimed("rule")):
            diff.notes.append(f"rules that others added stay: {', '.join(foreign)}")
        return diff

    def update(self, scope: Scope, work: Work) -> None:
        group = work.node.props["GroupId"]
        rules = _rules(work.held.props["IpPermissions"]) | _rules(work.node.props["IpPermissions"])
        missing = [change.after for change in work.diff.fields if change.after]
        unwanted = [change.before for change in work.diff.fields if change.before]

        def send(call: Callable[..., object], keys: list[str]) -> None:
            send_in_batches(
                lambda some: call(GroupId=group, IpPermissions=[rules[key] for key in some]), keys, _REFUSALS
            ).raise_refusals()

        add_then_remove(
            lambda: send(scope.aws.ec2.authorize_security_group_ingress, missing),
            lambda: send(scope.aws.ec2.revoke_security_group_ingress, unwanted),
            frees_room=bool(unwanted),
        )


def _still_needed(work: Work) -> set[str]:
    """Our rules that an outgoing load balancer, or an outgoing listener's port, is served through."""
    ports = [node.props.get("Port") for node in work.outgoing]
    return {rule for rule in work.claimed("rule") if any(not port or f"/{port} " in rule for port in ports)}


def _exposure(work: Work, old: set[str], new: set[str]) -> str | None:
    """Both sides of a replacement share the group, so a public one would admit the other's sources too."""
    schemes = {node.props["Scheme"] for node in work.outgoing if "Scheme" in node.props}
    if not schemes - {work.node.options.scheme}:
        return None
    public, private = (new, old) if work.node.options.scheme == "internet-facing" else (old, new)
    allowed = [network for rule in public if (network := _network(rule))]
    for rule in sorted(private):
        network = _network(rule)
        if network and not _is_within(network, [*allowed, *_PRIVATE]):
            return (
                f"the internet-facing side would admit {network} while the scheme changes;"
                " change `allow_from` and `scheme` in two deploys, narrowing first"
            )
    return None


def _network(rule: str) -> Any:
    source = rule.rpartition(" ")[2]
    return ip_network(source) if "/" in source and known(rule) else None


def _is_within(network: Any, others: list[Any]) -> bool:
    return any(other.version == network.version and network.subnet_of(other) for other in others)


def _rules(permissions: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """One permission for each source, by a readable key. AWS merges them by port when read."""
    rules = {}
    for permission in permissions:
        ports = {name: permission[name] for name in ("FromPort", "ToPort") if name in permission}
        span = "-".join(map(str, dict.fromkeys(ports.values()))) or "all"
        for collection, field in _SOURCES.items():
            for source in permission.get(collection, []):
                rule = {"IpProtocol": permission["IpProtocol"], **ports, collection: [{field: source[field]}]}
                rules[f"{permission['IpProtocol']}/{span} from {source[field]}"] = rule
    return rules
