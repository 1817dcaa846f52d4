"""Subnets, security groups and ingress, for load balancers and databases alike."""

from collections.abc import Iterable, Sequence
from typing import Any

from trimtab.compiler.builder import Builder
from trimtab.model.graph import Props, Ref
from trimtab.model.lookups import Fact
from trimtab.model.options import Options
from trimtab.spec.ingress import Source


def look_up_subnets(
    builder: Builder, names: Sequence[str], path: str, one_a_zone: bool = True, region: str | None = None
) -> list[Fact]:
    subnets = [
        builder.look("subnet", name, f"{path}[{index}]", region=region) for index, name in enumerate(names)
    ]
    if all(subnets):
        if len(vpcs := sorted({subnet["vpc"] for subnet in subnets})) > 1:
            builder.refuse(path, f"they are in different VPCs: {', '.join(vpcs)}")
        zones = [subnet["zone"] for subnet in subnets]
        if one_a_zone and (doubled := [zone for zone in zones if zones.count(zone) > 1]):
            builder.refuse(path, f"more than one is in {doubled[0]}; give one subnet in each zone")
    return subnets


def add_security_group(builder: Builder, holder: str, label: str, vpc: str, region: str | None = None) -> Ref:
    """It outlives a replacement of its holder, so that rules elsewhere which name it keep working."""
    key = f"{holder}/security-group"
    return builder.add(
        key,
        "security_group",
        builder.owner.name(key, label, vpc, limit=100),
        {"Description": f"Trimtab {builder.owner.deployment} {holder}", "VpcId": vpc},
        region=region or builder.region,
    )


def add_ingress(
    builder: Builder,
    holder: str,
    sources: Sequence[Source],
    ports: Iterable[tuple[str, int]],
    path: str,
    scheme: str | None = None,
) -> Ref:
    """Admits each source on each protocol and port."""
    group = builder.nodes[f"{holder}/security-group"]
    vpc = group.props["VpcId"]
    admitted = [
        one
        for index, source in enumerate(sources)
        for one in _admitted(builder, source, group.region, vpc, f"{path}[{index}]")
    ]
    permissions = [
        {"IpProtocol": protocol, "FromPort": port, "ToPort": port, **source}
        for protocol, port in ports
        for source in admitted
    ]
    return builder.add(
        f"{holder}/ingress",
        "ingress",
        group.name,
        {"GroupId": Ref(group.key), "IpPermissions": permissions},
        options=Options(vpc=vpc, serves=holder, scheme=scheme),
        parent=group.key,
        region=group.region,
    )


def _admitted(builder: Builder, source: Source, region: str, vpc: str, path: str) -> list[Props]:
    if source.cidr:
        is_v6 = ":" in source.cidr
        return [
            {"Ipv6Ranges": [{"CidrIpv6": source.cidr}]} if is_v6 else {"IpRanges": [{"CidrIp": source.cidr}]}
        ]
    groups: list[Any]
    if source.security_group:
        groups = [builder.look("security_group", source.security_group, path, vpc, region=region)["id"]]
    else:
        groups = builder.endpoints[str(source.load_balancer)].security_groups
        if not groups:
            builder.refuse(
                path, f"{source.load_balancer} has no security group; allow its subnets' ranges instead"
            )
    return [{"UserIdGroupPairs": [{"GroupId": group}]} for group in groups]
