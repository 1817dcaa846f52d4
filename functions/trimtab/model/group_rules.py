"""Security group rules, as EC2 takes them and as a plan shows them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from ipaddress import ip_network
from typing import Any

from trimtab.model.graph import Props, pick
from trimtab.model.ownership import Owner

IP_PROTOCOLS: Mapping[str, tuple[str, ...]] = defaultdict(
    lambda: ("tcp",), UDP=("udp",), TCP_UDP=("tcp", "udp")
)
# What EC2 gives a new group; the second only in a VPC with IPv6.
ALL_EGRESS = [
    {"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]},
    {"IpProtocol": "-1", "Ipv6Ranges": [{"CidrIpv6": "::/0"}]},
]
PRIVATE_RANGES = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")

_PEERS = {
    "IpRanges": "CidrIp",
    "Ipv6Ranges": "CidrIpv6",
    "UserIdGroupPairs": "GroupId",
    "PrefixListIds": "PrefixListId",
}


def rule_mark(owner: Owner) -> str:
    """The description of a rule that stands alone. Written with the rule, it shows that we added it."""
    return f"Trimtab {owner.installation} {owner.deployment}"


def span_of(permission: Mapping[str, Any]) -> str:
    ports = dict.fromkeys(pick(permission, "FromPort", "ToPort").values())
    return f"{permission['IpProtocol']}/{'-'.join(map(str, ports)) or 'all'}"


def each_rule(permissions: Iterable[Mapping[str, Any]]) -> Iterator[tuple[str, Props, str]]:
    """Each peer, with a permission of its own and its description. AWS merges them by port when read."""
    for permission in permissions:
        span = pick(permission, "IpProtocol", "FromPort", "ToPort")
        for collection, field in _PEERS.items():
            for peer in permission.get(collection, []):
                yield peer[field], span | {collection: [pick(peer, field)]}, peer.get("Description", "")


def rules_by_key(permissions: Iterable[Mapping[str, Any]], way: str = "from") -> dict[str, Any]:
    return {f"{span_of(rule)} {way} {peer}": rule for peer, rule, _ in each_rule(permissions)}


def described(rule: Props, description: str) -> Props:
    return rule | {name: [rule[name][0] | {"Description": description}] for name in pick(rule, *_PEERS)}


def is_within(peer: str, others: Collection[str]) -> bool:
    """Whether `others` admit every address that it does. A prefix list may hold any."""
    ranges: list[Any] = [ip_network(other) for other in others if "/" in other]
    if peer.startswith("pl-"):
        return peer in others or any(not one.prefixlen and one.version == 4 for one in ranges)
    if "/" not in peer:
        return True  # a security group stands for private addresses
    network = ip_network(peer)
    return any(one.version == network.version and network.subnet_of(one) for one in ranges)
