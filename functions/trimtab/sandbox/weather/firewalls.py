"""Health checks that security groups stop."""

from collections.abc import Collection, Iterable
from ipaddress import ip_network
from typing import Any

from trimtab.sandbox.corrections.registry import Call


def stops_check(call: Call, groups: Collection[str], subnets: Iterable[str], target: str, port: int) -> bool:
    """`groups` and `subnets` are the load balancer's. A target with no group of its own admits anything."""
    if not call.account.weather.security_groups:
        return False
    ec2 = call.backend_of("ec2")
    theirs, addresses = _placed(call, target)
    own = [
        group for group in map(ec2.get_security_group_from_id, theirs) if group and group.name != "default"
    ]
    if own:
        ranges = [ec2.get_subnet(subnet).cidr_block for subnet in subnets]
        if not any(_allows(ec2, group.ingress_rules, port, groups, ranges) for group in own):
            return True
    ours = list(filter(None, map(ec2.get_security_group_from_id, groups)))
    return bool(ours) and not any(_allows(ec2, one.egress_rules, port, theirs, addresses) for one in ours)


def _placed(call: Call, target: str) -> tuple[list[str], list[str]]:
    """Its security groups, and where its addresses are."""
    ec2 = call.backend_of("ec2")
    if balancer := call.backend_of("elbv2").load_balancers.get(target):
        return balancer.security_groups, [subnet.cidr_block for subnet in balancer.subnets]
    for instance in ec2.all_instances():
        if target in (instance.id, instance.private_ip):
            return [group.id for group in instance.security_groups], [instance.private_ip]
    interfaces = [one for one in ec2.enis.values() if one.private_ip_address == target]
    return [group.id for one in interfaces for group in one.group_set], [target]


def _allows(ec2: Any, rules: list[Any], port: int, groups: Collection[str], ranges: list[str]) -> bool:
    for rule in rules:
        if rule.ip_protocol != "-1" and not (
            rule.ip_protocol == "tcp" and rule.from_port <= port <= rule.to_port
        ):
            continue
        listed = ec2.managed_prefix_lists.get(rule.prefix_list_id)
        cidrs = [rule.ip_range.get("CidrIp"), rule.ip_range.get("CidrIpv6")]
        cidrs += [entry["Cidr"] for entry in listed.entries[listed.version]] if listed else []
        networks: list[Any] = [ip_network(cidr) for cidr in cidrs if cidr]
        if rule.source_group.get("GroupId") in groups or any(
            network.overlaps(ip_network(one)) for network in networks for one in ranges
        ):
            return True
    return False
