"""Classic load balancers. CloudFormation has their listeners and instances as properties."""

from collections import defaultdict

from trimtab.export.stack import Export, Stack, get_att, ref
from trimtab.export.tables import Table, as_text, elsewhere, same, translate
from trimtab.model.graph import Node, Props, Ref
from trimtab.model.lookups import Pending


def _placement(subnets: list[str]) -> Props:
    if isinstance(subnets[0], Pending) and subnets[0].lookup.kind == "default_subnets":
        return {"AvailabilityZones": {"Fn::GetAZs": ""}}  # those that have a default subnet
    return {"Subnets": subnets}


_HEALTH_CHECK: Table = {
    **same("Target"),
    **as_text("Interval", "Timeout", "HealthyThreshold", "UnhealthyThreshold"),
}
_ATTRIBUTES: Table = {
    "CrossZoneLoadBalancing": lambda setting: {"CrossZone": setting["Enabled"]},
    "ConnectionSettings": "ConnectionSettings",
    "ConnectionDraining": "ConnectionDrainingPolicy",
    "AccessLog": "AccessLoggingPolicy",
    "AdditionalAttributes": elsewhere,  # refused in limits.py
}
_LOAD_BALANCER: Table = {
    **same("Scheme", "SecurityGroups"),
    "Subnets": _placement,
    "Listeners": elsewhere,  # the listeners' own node has them, with their policies
    "HealthCheck": lambda check: {"HealthCheck": translate(check, _HEALTH_CHECK)},
    "LoadBalancerAttributes": lambda attributes: translate(attributes, _ATTRIBUTES),
}
_LISTENER: Table = {
    **same("Protocol", "InstanceProtocol", "SSLCertificateId"),
    **as_text("LoadBalancerPort", "InstancePort"),
    "PolicyNames": lambda names: {"PolicyNames": names} if names else {},
}
_POLICY_ATTRIBUTE = {"AttributeName": "Name", "AttributeValue": "Value"}
_POLICY: Table = {
    **same("CookieName"),
    **as_text("CookieExpirationPeriod"),
    "PolicyTypeName": "PolicyType",
    "PolicyAttributes": lambda given: {"Attributes": [translate(one, _POLICY_ATTRIBUTE) for one in given]},
}


def _policies(policies: dict[str, Props]) -> Props:
    lists = defaultdict(list)
    for name, settings in policies.items():
        if "PolicyTypeName" in settings:
            sort = "Policies"
        else:
            sort = "AppCookieStickinessPolicy" if "CookieName" in settings else "LBCookieStickinessPolicy"
        lists[sort].append({"PolicyName": name, **translate(settings, _POLICY)})
    return lists


_LISTENERS: Table = {
    "LoadBalancerName": elsewhere,
    "Listeners": lambda listeners: {"Listeners": [translate(one, _LISTENER) for one in listeners]},
    "Policies": _policies,
}
_INSTANCES: Table = {
    "LoadBalancerName": elsewhere,
    "Targets": lambda targets: {"Instances": list(dict.fromkeys(one["Id"] for one in targets))},
    "AutoScalingGroups": elsewhere,  # refused in limits.py
}


def _load_balancer(stack: Stack, node: Node) -> None:
    name = {"LoadBalancerName": node.name} if node.options.exact else {}
    properties = name | translate(node.props, _LOAD_BALANCER) | stack.tags(node)
    stack.add(node, "AWS::ElasticLoadBalancing::LoadBalancer", properties)


def _part(table: Table, field: str) -> Export:
    def write(stack: Stack, node: Node) -> None:
        holder, properties = node.props["LoadBalancerName"], translate(node.props, table)
        if isinstance(holder, Ref):
            stack.extend(holder, properties)
        elif any(properties.values()):
            stack.refuse(
                f"{stack.path(node)}.{field}",
                f"CloudFormation cannot add {field} to an existing classic load balancer",
                "move them to where that load balancer is defined",
            )

    return Export(write)


def _proxy(stack: Stack, node: Node) -> None:
    if ports := [port for port, is_on in node.props["ProxyProtocol"].items() if is_on]:
        policy = {
            "PolicyName": node.props["PolicyName"],
            "PolicyType": "ProxyProtocolPolicyType",
            "Attributes": [{"Name": "ProxyProtocol", "Value": "true"}],
            "InstancePorts": ports,
        }
        stack.extend(node.props["LoadBalancerName"], {})["Properties"].setdefault("Policies", []).append(
            policy
        )


EXPORTS = {
    "classic_load_balancer": Export(
        _load_balancer,
        {
            "id": ref,
            "name": ref,
            "DNSName": get_att("DNSName"),
            "CanonicalHostedZoneId": get_att("CanonicalHostedZoneNameID"),
        },
    ),
    "classic_listeners": _part(_LISTENERS, "listeners"),
    "classic_proxy": Export(_proxy),
    "classic_instances": _part(_INSTANCES, "targets"),
}
