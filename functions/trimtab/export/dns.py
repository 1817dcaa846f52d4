"""Hosted zones, health checks and records."""

from collections.abc import Iterator

from trimtab.export.stack import Attribute, Export, Stack, get_att, ref
from trimtab.export.tables import Table, as_text, elsewhere, same, translate
from trimtab.model.graph import Node, Props
from trimtab.model.lookups import Pending

_ZONE_CONFIG: Table = {
    "PrivateZone": elsewhere,  # having VPCs says so
    "Comment": lambda comment: {"HostedZoneConfig": {"Comment": comment}},
}
_ZONE: Table = {
    **same("Name"),
    "HostedZoneConfig": lambda config: translate(config, _ZONE_CONFIG),
    "VPCs": lambda vpcs: {"VPCs": vpcs} if vpcs else {},
}
_CHECK: Table = {
    **same("Type", "Inverted", "FullyQualifiedDomainName", "IPAddress", "Port", "ResourcePath"),
    **same("SearchString", "RequestInterval", "FailureThreshold", "MeasureLatency", "EnableSNI", "Regions"),
    **same("AlarmIdentifier", "InsufficientDataHealthStatus", "ChildHealthChecks", "HealthThreshold"),
}
_RECORDS: Table = {
    **same("HostedZoneId", "RecordSets"),
    "Name": elsewhere,  # each set has it
    "DelegatesTo": elsewhere,  # the name servers refer to that zone
    "InChild": elsewhere,  # these two are for a check that only a plan makes
    "InParent": elsewhere,
}
_RECORD_SET: Table = {
    **same("Name", "Type", "AliasTarget", "SetIdentifier", "HealthCheckId"),
    **same("Weight", "Region", "Failover", "GeoLocation", "MultiValueAnswer"),
    **as_text("TTL"),
    "ResourceRecords": lambda records: {"ResourceRecords": [record["Value"] for record in records]},
}


def _zone(stack: Stack, node: Node) -> None:
    if stack.spec.zones[node.props["Name"]].all_vpcs:
        message = "CloudFormation cannot follow the account's VPCs"
        stack.refuse(f"{stack.path(node)}.all_vpcs", message, "list them under `vpcs`")
        return
    properties = translate(node.props, _ZONE) | stack.tags(node, "HostedZoneTags")
    stack.add(node, "AWS::Route53::HostedZone", properties)


def _name_server(index: int) -> Attribute:
    return lambda zone: {"Fn::Select": [index, get_att("NameServers")(zone)]}


def _check(stack: Stack, node: Node) -> None:
    properties = {"HealthCheckConfig": translate(node.props, _CHECK)} | stack.tags(node, "HealthCheckTags")
    stack.add(node, "AWS::Route53::HealthCheck", properties)


def _records(stack: Stack, node: Node) -> None:
    properties = translate(node.props, _RECORDS)
    sets = [translate(one, _RECORD_SET) for one in properties["RecordSets"]]
    properties["RecordSets"] = [*sets, *_if_dual_stack(stack, sets)]
    stack.add(node, "AWS::Route53::RecordSetGroup", properties, DependsOn=list(_aliased(stack, node)))


def _if_dual_stack(stack: Stack, sets: list[Props]) -> Iterator[Props]:
    """Apply asks AWS whether someone else's load balancer needs an AAAA alias. A template asks its user."""
    for one in sets:
        if isinstance(host := one.get("AliasTarget", {}).get("DNSName"), Pending):
            condition = stack.condition(Pending(host.lookup, "dual_stack"))
            yield {"Fn::If": [condition, one | {"Type": "AAAA"}, ref("AWS::NoValue")]}


def _aliased(stack: Stack, node: Node) -> Iterator[str]:
    """The records that its aliases point at. Offline, the compiler cannot tell that they share a zone."""
    aliases = [one["AliasTarget"] for one in node.props["RecordSets"] if "AliasTarget" in one]
    for name in {one["DNSName"] for one in aliases if one["HostedZoneId"] == node.props["HostedZoneId"]}:
        for other in stack.nodes.values():
            if other.kind == "records" and other.props["Name"] == name and other is not node:
                yield stack.ids[other.key]


EXPORTS = {
    "zone": Export(_zone, {"id": ref, **{f"name_server_{index}": _name_server(index) for index in range(4)}}),
    "health_check": Export(_check, {"id": ref}),
    "records": Export(_records),
}
