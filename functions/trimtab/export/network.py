"""Security groups and their rules."""

from trimtab.export.logical_ids import camel
from trimtab.export.retention import policies
from trimtab.export.stack import Export, Stack, get_att
from trimtab.export.tables import Table, elsewhere, same, translate
from trimtab.model.graph import Node, Ref
from trimtab.model.group_rules import ALL_EGRESS, rules_by_key

_GROUP: Table = {"Description": "GroupDescription", **same("VpcId")}
_INGRESS: Table = {"GroupId": elsewhere, **same("IpPermissions")}
# The compiler gives each permission one source.
_PERMISSION: Table = {
    **same("IpProtocol", "FromPort", "ToPort"),
    "IpRanges": lambda ranges: ranges[0],
    "Ipv6Ranges": lambda ranges: ranges[0],
    "UserIdGroupPairs": lambda groups: {"SourceSecurityGroupId": groups[0]["GroupId"]},
    "PrefixListIds": lambda lists: {"SourcePrefixListId": lists[0]["PrefixListId"]},
}
_OUTWARD: Table = {
    **_PERMISSION,
    "UserIdGroupPairs": lambda groups: {"DestinationSecurityGroupId": groups[0]["GroupId"]},
    "PrefixListIds": lambda lists: {"DestinationPrefixListId": lists[0]["PrefixListId"]},
}
_RULE: Table = {
    **same("GroupId"),
    "Description": elsewhere,  # it marks a rule as Trimtab's
    "IpPermissions": lambda rules: translate(rules[0], _PERMISSION),
    "IpPermissionsEgress": lambda rules: translate(rules[0], _OUTWARD),
}
# CloudFormation withdraws EC2's own rule only for another, so this one matches nothing.
_NO_EGRESS = [{"IpProtocol": "icmp", "FromPort": 252, "ToPort": 86, "CidrIp": "255.255.255.255/32"}]


def _group(stack: Stack, node: Node) -> None:
    properties = translate(node.props, _GROUP) | stack.tags(node)
    holder = stack.nodes[node.key.rpartition("/")[0]]
    if holder.props.get("IpAddressType", "ipv4") != "ipv4":
        # EC2 opens IPv6 egress on a new group, and CloudFormation does not.
        properties["SecurityGroupEgress"] = [translate(one, _OUTWARD) for one in ALL_EGRESS]
    stack.add(node, "AWS::EC2::SecurityGroup", properties, **policies(stack, node))


def _ingress(stack: Stack, node: Node) -> None:
    group, inline = node.props["GroupId"], []
    permissions = translate(node.props, _INGRESS)["IpPermissions"]
    rules = [translate(one, _PERMISSION) for one in permissions if rules_by_key([one])]
    for rule in {repr(rule): rule for rule in rules}.values():
        source = rule.get("SourceSecurityGroupId")
        if isinstance(source, Ref):  # on its own, so that two groups can admit each other
            part = camel(f"{rule['IpProtocol']} {rule['FromPort']} from {source.key.split('/')[1]}")
            stack.add(node, "AWS::EC2::SecurityGroupIngress", {"GroupId": group, **rule}, part)
        else:
            inline.append(rule)
    stack.extend(group, {"SecurityGroupIngress": inline})


def _egress(stack: Stack, node: Node) -> None:
    kept = [translate(one, _OUTWARD) for one in node.props["IpPermissionsEgress"]]
    stack.extend(node.props["GroupId"], {"SecurityGroupEgress": kept or _NO_EGRESS})


def _rule(stack: Stack, node: Node) -> None:
    way = "Ingress" if "IpPermissions" in node.props else "Egress"
    stack.add(node, f"AWS::EC2::SecurityGroup{way}", translate(node.props, _RULE))


EXPORTS = {
    "security_group": Export(_group, {"id": get_att("GroupId")}),
    "ingress": Export(_ingress),
    "egress": Export(_egress),
    "group_rule": Export(_rule),
}
