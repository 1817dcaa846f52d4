"""Subnets, security groups and ingress, for load balancers and databases alike."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from trimtab.compiler.builder import Builder
from trimtab.model.graph import Props, Ref, known
from trimtab.model.lookups import Fact
from trimtab.model.options import Options
from trimtab.spec.ingress import SecurityGroups, Source, listed
from trimtab.spec.load_balancers import holders_named


class Door(NamedTuple):
    protocol: str
    port: int
    sources: Sequence[Source]
    path: str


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


def look_up_attached(
    builder: Builder, groups: SecurityGroups, holder_path: str, vpc: str, region: str | None = None
) -> list[Any]:
    ids = []
    for index, name in enumerate(listed(groups)):
        path = f"{holder_path}.security_groups[{index}]"
        fact = builder.look("security_group", name, path, vpc, region=region)
        if "other_vpc" in fact:
            builder.refuse(path, f"{name} is in {fact['other_vpc']}, and only one in {vpc} can be attached")
        ids.append(fact["id"])
    return ids


def add_ingress(builder: Builder, holder: str, doors: Iterable[Door], scheme: str | None = None) -> Ref:
    group = builder.nodes[f"{holder}/security-group"]
    vpc = group.props["VpcId"]
    admitted = {
        (door.protocol, door.port): [
            one
            for index, source in enumerate(door.sources)
            for one in peers(builder, source, group.region, vpc, f"{door.path}[{index}]")
        ]
        for door in doors
    }
    # Beside open ports, one with no source is listed too: a change of scheme must know that it is shut.
    nobody: list[Props] = [{}] if any(admitted.values()) else []
    permissions = [
        {"IpProtocol": protocol, "FromPort": port, "ToPort": port, **source}
        for (protocol, port), sources in admitted.items()
        for source in sources or nobody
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


def peers(builder: Builder, source: Source, region: str, vpc: str, path: str) -> list[Props]:
    """The other end of a rule, as EC2 takes it."""
    if source.cidr:
        is_v6 = ":" in source.cidr
        return [
            {"Ipv6Ranges": [{"CidrIpv6": source.cidr}]} if is_v6 else {"IpRanges": [{"CidrIp": source.cidr}]}
        ]
    if source.prefix_list:
        fact = builder.look("prefix_list", source.prefix_list, path, region=region)
        return [{"PrefixListIds": [{"PrefixListId": fact["id"]}]}]
    groups: list[Any]
    if source.security_group:
        groups = [builder.look("security_group", source.security_group, path, vpc, region=region)["id"]]
    elif source.target_group:
        ((label, holder),) = holders_named(builder.spec.load_balancers, source.target_group).items()
        _require_vpc(builder, label.partition("/")[0], vpc, path)
        groups = list(look_up_opened(builder, label, holder.open).values())
    else:
        groups = builder.endpoints[str(source.load_balancer)].security_groups
        _require_vpc(builder, str(source.load_balancer), vpc, path)
        if not groups:
            builder.refuse(
                path, f"{source.load_balancer} has no security group; allow its subnets' ranges instead"
            )
    return [{"UserIdGroupPairs": [{"GroupId": group}]} for group in groups]


def look_up_opened(builder: Builder, label: str, names: Sequence[str]) -> dict[str, Any]:
    """The ids in the `open` of "<load balancer>/<group>", or of a classic one, by the spec's words."""
    path = f"load_balancers.{label.replace('/', '.target_groups.')}.open"
    vpc = builder.endpoints[label.partition("/")[0]].vpc
    return {
        name: builder.look("security_group", name, f"{path}[{index}]", vpc)["id"]
        for index, name in enumerate(names)
    }


def _require_vpc(builder: Builder, balancer: str, vpc: str, path: str) -> None:
    theirs = builder.endpoints[balancer].vpc
    if known([theirs, vpc]) and theirs != vpc:
        builder.refuse(
            path,
            f"{balancer} is in {theirs}, and not in {vpc}; give its subnets' ranges,"
            " or a security group's id if the VPCs are peered",
        )
