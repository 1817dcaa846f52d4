"""Application and network load balancers themselves."""

from typing import Any

from trimtab.sandbox.corrections import elbv2_lookup as find
from trimtab.sandbox.corrections import placement
from trimtab.sandbox.corrections.checks import at_most, configurable, require, valid_name
from trimtab.sandbox.corrections.elbv2_attributes import balancer_defaults
from trimtab.sandbox.corrections.registry import Call, Json, before, instead

_ADDRESS_TYPES = {
    "application": ("ipv4", "dualstack", "dualstack-without-public-ipv4"),
    "network": ("ipv4", "dualstack"),
}
_PRIVATELINK = "EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic"
_ADDRESS_KEYS = ("AllocationId", "PrivateIPv4Address", "IPv6Address")


def _view(call: Call, balancer: Any) -> Json:
    state = {"Code": balancer.state if call.now >= balancer.ready_at else "provisioning"}
    if state["Code"] in ("failed", "active_impaired"):
        state["Reason"] = "The subnets do not have enough free IP addresses"
    return {
        "LoadBalancerArn": balancer.arn,
        "LoadBalancerName": balancer.name,
        "DNSName": balancer.dns_name,
        "CanonicalHostedZoneId": placement.canonical_zone(call.region, balancer.type == "network"),
        "CreatedTime": balancer.created_time,
        "Scheme": balancer.scheme,
        "VpcId": balancer.vpc_id,
        "State": state,
        "Type": balancer.type,
        "AvailabilityZones": _zones(balancer),
        "SecurityGroups": balancer.security_groups or None,
        "IpAddressType": balancer.ip_address_type,
        _PRIVATELINK: balancer.privatelink,
    }


def _zones(balancer: Any) -> list[Json]:
    return [
        {
            "ZoneName": subnet.availability_zone,
            "SubnetId": subnet.id,
            "LoadBalancerAddresses": [address] if (address := balancer.addresses[subnet.id]) else [],
        }
        for subnet in balancer.subnets
    ]


def _addresses(params: Json) -> dict[str, Json]:
    """The fixed addresses asked for, by subnet."""
    require(
        not (params.get("Subnets") and params.get("SubnetMappings")), "Give subnets or mappings, not both"
    )
    mappings = params.get("SubnetMappings") or [{"SubnetId": subnet} for subnet in params.get("Subnets", [])]
    return {each["SubnetId"]: {key: each[key] for key in _ADDRESS_KEYS if key in each} for each in mappings}


def _subnets(call: Call, kind: str, scheme: str, vpc: str | None = None) -> list[Any]:
    addresses = _addresses(call.params)
    subnets = placement.subnets_in_distinct_zones(call, addresses, vpc)
    if kind == "application":
        require(
            len(subnets) > 1, "At least two subnets in two different Availability Zones must be specified"
        )
        configurable(not any(addresses.values()), "Only a network load balancer takes fixed addresses")
    wrong = "AllocationId" if scheme == "internal" else "PrivateIPv4Address"
    configurable(
        not any(wrong in each for each in addresses.values()), f"An {scheme} scheme takes no {wrong}"
    )
    allocated = {address.allocation_id for address in call.backend_of("ec2").addresses}
    for address in addresses.values():
        allocation = address.get("AllocationId")
        require(allocation in (None, *allocated), f"'{allocation}' not found", "AllocationIdNotFound")
    return subnets


def _require_address_type(kind: str, address_type: str) -> None:
    require(address_type in _ADDRESS_TYPES[kind], f"IP address type '{address_type}' is not supported")


@before("elbv2", "CreateLoadBalancer")
def name_subnets_and_groups_are_checked(call: Call) -> None:
    params = call.params
    valid_name(params["Name"])
    require(not params["Name"].startswith("internal-"), "The name cannot begin with 'internal-'")
    kind = params.setdefault("Type", "application")
    require(kind in _ADDRESS_TYPES, f"The sandbox has no load balancers of type '{kind}'")
    _require_address_type(kind, params.setdefault("IpAddressType", "ipv4"))
    vpc = _subnets(call, kind, params.setdefault("Scheme", "internet-facing"))[0].vpc_id
    if kind == "application" and not params.get("SecurityGroups"):
        params["SecurityGroups"] = [call.backend_of("ec2").get_security_group_from_name("default", vpc).id]
    placement.require_security_groups(call, params.setdefault("SecurityGroups", []), vpc)


@before("elbv2", "CreateLoadBalancer")
def an_identical_create_returns_the_existing_load_balancer(call: Call) -> Json | None:
    """Whoever owns it, and without touching its tags."""
    params = call.params
    for each in call.backend.load_balancers.values():
        if each.name == params["Name"]:
            same = (
                (each.type, each.scheme, each.ip_address_type)
                == (params["Type"], params["Scheme"], params["IpAddressType"])
                and each.addresses == _addresses(params)
                and set(each.security_groups) == set(params["SecurityGroups"])
            )
            require(
                same, "A load balancer with the same name has other settings", "DuplicateLoadBalancerName"
            )
            return {"LoadBalancers": [_view(call, each)]}
    return None


@instead("elbv2", "CreateLoadBalancer")
def a_new_load_balancer_provisions_under_a_fresh_name(call: Call) -> Json:
    params, faults, balancers = call.params, call.account.faults, call.backend.load_balancers
    addresses, network = _addresses(params), params["Type"] == "network"
    new = call.backend.create_load_balancer(
        params["Name"], params["SecurityGroups"], list(addresses), None, params["Scheme"], params["Type"]
    )
    del balancers[new.arn]
    new.arn = new.arn.replace(":loadbalancer/app/", ":loadbalancer/net/") if network else new.arn
    balancers[new.arn] = new
    call.backend.tagging_service.tag_resource(new.arn, params.get("Tags"))
    new.dns_name = placement.fresh_dns_name(new.name, call.region, new.scheme, network)
    new.addresses, new.ip_address_type = addresses, params["IpAddressType"]
    new.attrs, new.group_arns, new.privatelink = balancer_defaults(new), set(), None
    new.created_time, new.ready_at = call.timestamp, call.now + call.account.delays.provisioning
    new.state, faults.next_load_balancer_state = faults.next_load_balancer_state, "active"
    return {"LoadBalancers": [{**_view(call, new), "State": {"Code": "provisioning"}}]}


@instead("elbv2", "DescribeLoadBalancers")
def one_missing_load_balancer_fails_the_batch(call: Call) -> Json:
    arns, names = call.params.get("LoadBalancerArns", []), call.params.get("Names", [])
    require(not (arns and names), "Load balancer names and ARNs cannot be specified at the same time")
    at_most(arns or names, 20, "loadBalancers")
    found = [find.balancer(call, arn) for arn in arns] or list(call.backend.load_balancers.values())
    if names:
        for name in names:
            valid_name(name)
        found = [each for each in found if each.name in names]
        require(len(found) == len(set(names)), f"Load balancers '{names}' not found", "LoadBalancerNotFound")
    found, marker = find.paged(call, found)
    return {"LoadBalancers": [_view(call, each) for each in found], "NextMarker": marker}


@before("elbv2", "DeleteLoadBalancer")
def deletion_protection_blocks_a_delete(call: Call) -> None:
    if balancer := call.backend.load_balancers.get(call.params["LoadBalancerArn"]):
        require(
            balancer.attrs["deletion_protection.enabled"] != "true",
            f"Load balancer '{balancer.arn}' cannot be deleted because deletion protection is enabled",
            "OperationNotPermitted",
        )


@instead("elbv2", "DeleteLoadBalancer")
def a_delete_takes_the_listeners_and_leaves_interfaces(call: Call) -> Json:
    if balancer := call.backend.load_balancers.pop(call.params["LoadBalancerArn"], None):
        balancer.listeners.clear()
        find.relink(call, balancer)
        placement.leave_interfaces(call, balancer.security_groups)
    return {}


@instead("elbv2", "SetSubnets")
def subnets_change_by_the_rules_of_the_type(call: Call) -> Json:
    balancer, addresses = find.balancer(call), _addresses(call.params)
    subnets = _subnets(call, balancer.type, balancer.scheme, balancer.vpc_id)
    if balancer.type == "network":
        current = {subnet.availability_zone: subnet.id for subnet in balancer.subnets}
        for subnet in subnets:
            kept = current.get(subnet.availability_zone, subnet.id) == subnet.id
            configurable(kept, f"Remove the subnet in {subnet.availability_zone} before adding another there")
            address = balancer.addresses.get(subnet.id, addresses[subnet.id])
            configurable(addresses[subnet.id] in ({}, address), f"The address in {subnet.id} cannot change")
            addresses[subnet.id] = address
    balancer.subnets, balancer.addresses = subnets, addresses
    balancer.ip_address_type = call.params.get("IpAddressType", balancer.ip_address_type)
    return {"AvailabilityZones": _zones(balancer), "IpAddressType": balancer.ip_address_type}


@before("elbv2", "SetSecurityGroups")
def only_a_load_balancer_born_with_groups_takes_them(call: Call) -> None:
    balancer, groups = find.balancer(call), call.params.get("SecurityGroups", [])
    configurable(balancer.security_groups, "The load balancer was created without security groups")
    require(groups, "At least one security group must be specified")
    placement.require_security_groups(call, groups, balancer.vpc_id)
    configurable(
        balancer.type == "network" or _PRIVATELINK not in call.params,
        "Only a network load balancer has PrivateLink",
    )
    balancer.privatelink = call.params.get(_PRIVATELINK)  # left out, it is the default again


@instead("elbv2", "SetIpAddressType")
def address_types_fit_the_load_balancer(call: Call) -> Json:
    balancer = find.balancer(call)
    _require_address_type(balancer.type, call.params["IpAddressType"])
    balancer.ip_address_type = call.params["IpAddressType"]
    return {"IpAddressType": balancer.ip_address_type}
