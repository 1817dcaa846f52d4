"""Classic load balancers: creation, placement, attributes, health checks and tags."""

import re
from typing import Any

from trimtab.sandbox.corrections import elb_listeners, placement
from trimtab.sandbox.corrections import elb_lookup as find
from trimtab.sandbox.corrections.checks import at_most, configurable, merged_tags, require, valid_name, within
from trimtab.sandbox.corrections.elb_instances import registered
from trimtab.sandbox.corrections.elb_policies import policy_summary
from trimtab.sandbox.corrections.elbv2_lookup import paged
from trimtab.sandbox.corrections.registry import Call, Json, before, instead

_TARGET = re.compile(r"(TCP|SSL):\d+|HTTPS?:\d+/\S*")
_RANGES = {
    "Interval": (5, 300),
    "Timeout": (2, 60),
    "HealthyThreshold": (2, 10),
    "UnhealthyThreshold": (2, 10),
}
_DEFAULT_CHECK = {"Interval": 30, "Timeout": 5, "UnhealthyThreshold": 2, "HealthyThreshold": 10}
_DEFAULT_ATTRIBUTES = {
    "CrossZoneLoadBalancing": {"Enabled": False},
    "AccessLog": {"Enabled": False},
    "ConnectionDraining": {"Enabled": False, "Timeout": 300},
    "ConnectionSettings": {"IdleTimeout": 60},
    "AdditionalAttributes": [{"Key": "elb.http.desyncmitigationmode", "Value": "defensive"}],
}


def _view(call: Call, balancer: Any) -> Json:
    return {
        "LoadBalancerName": balancer.name,
        "DNSName": balancer.dns_name,
        "CanonicalHostedZoneName": None if balancer.scheme == "internal" else balancer.dns_name,
        "CanonicalHostedZoneNameID": placement.canonical_zone(call.region, network=False),
        "ListenerDescriptions": [
            {"Listener": listener.settings, "PolicyNames": listener.policy_names}
            for listener in balancer.listeners
        ],
        "Policies": policy_summary(balancer),
        "BackendServerDescriptions": [
            {"InstancePort": port, "PolicyNames": names} for port, names in balancer.backends.items() if names
        ],
        "AvailabilityZones": balancer.availability_zones,
        "Subnets": balancer.subnets,
        "VPCId": balancer.vpc_id,
        "Instances": [{"InstanceId": each} for each in registered(call, balancer)],
        "HealthCheck": balancer.health_check,
        "SourceSecurityGroup": balancer.source_security_group,
        "SecurityGroups": balancer.security_groups,
        "CreatedTime": balancer.created_time,
        "Scheme": balancer.scheme,
    }


def _default_subnets(call: Call, zones: list[str]) -> list[str]:
    defaults = call.backend_of("ec2").get_default_subnets()
    for zone in zones:
        require(zone in defaults, f"Default subnet not found in {zone}")
    return [defaults[zone].id for zone in zones]


def _place(call: Call, balancer: Any, ids: list[str]) -> Json:
    configurable(ids, "A load balancer must keep at least one subnet")
    subnets = placement.subnets_in_distinct_zones(call, dict.fromkeys(ids), balancer.vpc_id)
    balancer.subnets = [subnet.id for subnet in subnets]
    balancer.availability_zones = [subnet.availability_zone for subnet in subnets]
    return {"Subnets": balancer.subnets, "AvailabilityZones": balancer.availability_zones}


@before("elb", "CreateLoadBalancer")
def name_placement_listeners_and_tags_are_checked(call: Call) -> None:
    params = call.params
    valid_name(params["LoadBalancerName"])
    params.setdefault("Scheme", "internet-facing")
    if zones := params.get("AvailabilityZones"):
        require(not params.get("Subnets"), "Only one of subnets or Availability Zones may be specified")
        params["Subnets"] = _default_subnets(call, zones)
    vpc = placement.subnets_in_distinct_zones(call, params.get("Subnets", []))[0].vpc_id
    if not params.get("SecurityGroups"):
        params["SecurityGroups"] = [call.backend_of("ec2").get_security_group_from_name("default", vpc).id]
    placement.require_security_groups(call, params["SecurityGroups"], vpc)
    require(params.get("Listeners"), "Listeners cannot be empty")
    params["Listeners"] = elb_listeners.checked(call, [], params["Listeners"])
    merged_tags({}, params.get("Tags", []))


@before("elb", "CreateLoadBalancer")
def an_identical_create_succeeds(call: Call) -> Json | None:
    params = call.params
    if not (existing := call.backend.load_balancers.get(params["LoadBalancerName"])):
        return None
    same = (
        existing.scheme == params["Scheme"]
        and set(existing.subnets) == set(params["Subnets"])
        and set(existing.security_groups) == set(params["SecurityGroups"])
        and existing.tags == merged_tags({}, params.get("Tags", []))
        and len(existing.listeners) == len(params["Listeners"])
        and all(listener.settings in params["Listeners"] for listener in existing.listeners)
    )
    require(same, f"'{existing.name}' already exists with other settings", "DuplicateLoadBalancerName")
    return {"DNSName": existing.dns_name}


@instead("elb", "CreateLoadBalancer")
def a_new_load_balancer_has_a_fresh_name_and_the_defaults(call: Call) -> Json:
    params = call.params
    name, first = params["LoadBalancerName"], params["Listeners"][0]
    ports = [{key: first[key] for key in ("Protocol", "LoadBalancerPort", "InstancePort")}]
    new = call.backend.create_load_balancer(
        name, [], ports, params["Scheme"], params["Subnets"], params["SecurityGroups"]
    )
    place = f"{call.region}:{call.account.id}"
    new.arn = f"arn:{call.backend.partition}:elasticloadbalancing:{place}:loadbalancer/{name}"
    new.dns_name, new.created_time = placement.fresh_dns_name(name, call.region, new.scheme), call.timestamp
    new.listeners, new.policies, new.backends, new.targets = [], {}, {}, {}
    new.health_check = {"Target": f"TCP:{first['InstancePort']}", **_DEFAULT_CHECK}
    new.attributes, new.tags = dict(_DEFAULT_ATTRIBUTES), merged_tags({}, params.get("Tags", []))
    _place(call, new, params["Subnets"])
    elb_listeners.add(new, params["Listeners"])
    return {"DNSName": new.dns_name}


@instead("elb", "DescribeLoadBalancers")
def descriptions_are_complete_and_in_pages_of_400(call: Call) -> Json:
    names = call.params.get("LoadBalancerNames", [])
    at_most(names, 20, "loadBalancerNames")
    found = [find.balancer(call, name) for name in names] or list(call.backend.load_balancers.values())
    found, marker = paged(call, found)
    return {"LoadBalancerDescriptions": [_view(call, each) for each in found], "NextMarker": marker}


@before("elb", "DeleteLoadBalancer")
def a_delete_leaves_interfaces(call: Call) -> None:
    if balancer := call.backend.load_balancers.get(call.params["LoadBalancerName"]):
        placement.leave_interfaces(call, balancer.security_groups)


@instead("elb", "AttachLoadBalancerToSubnets", "EnableAvailabilityZonesForLoadBalancer")
def a_zone_takes_one_subnet(call: Call) -> Json:
    balancer = find.balancer(call)
    added = call.params.get("Subnets") or _default_subnets(call, call.params.get("AvailabilityZones", []))
    return _place(call, balancer, balancer.subnets + added)


@instead("elb", "DetachLoadBalancerFromSubnets", "DisableAvailabilityZonesForLoadBalancer")
def the_last_subnet_stays(call: Call) -> Json:
    balancer = find.balancer(call)
    removed = {*call.params.get("Subnets", []), *call.params.get("AvailabilityZones", [])}
    places = zip(balancer.subnets, balancer.availability_zones, strict=True)
    return _place(call, balancer, [place[0] for place in places if removed.isdisjoint(place)])


@before("elb", "ApplySecurityGroupsToLoadBalancer")
def security_groups_are_of_the_same_vpc(call: Call) -> None:
    require(call.params.get("SecurityGroups"), "At least one security group must be specified")
    placement.require_security_groups(call, call.params["SecurityGroups"], find.balancer(call).vpc_id)


@instead("elb", "ConfigureHealthCheck")
def a_health_check_is_within_range(call: Call) -> Json:
    balancer, check = find.balancer(call), call.params["HealthCheck"]
    require(_TARGET.fullmatch(check["Target"]), "The target must be like TCP:80 or HTTP:80/path")
    for key, (low, high) in _RANGES.items():
        within(check[key], low, high, key)
    require(check["Timeout"] < check["Interval"], "The timeout must be less than the interval")
    balancer.former_check = balancer.health_check, call.now + call.account.delays.health
    balancer.health_check = check
    return {"HealthCheck": check}


@instead("elb", "ModifyLoadBalancerAttributes")
def attributes_are_within_range(call: Call) -> Json:
    balancer, changes = find.balancer(call), call.params.get("LoadBalancerAttributes", {})
    within(changes.get("ConnectionSettings", {}).get("IdleTimeout"), 1, 4000, "idleTimeout")
    if draining := changes.get("ConnectionDraining"):
        timeout = draining.setdefault("Timeout", balancer.attributes["ConnectionDraining"]["Timeout"])
        within(timeout, 1, 3600, "timeout")
    if (log := changes.get("AccessLog")) and log["Enabled"]:
        require(log.get("S3BucketName"), "Access logs need a bucket")
        require(log.setdefault("EmitInterval", 60) in (5, 60), "The emit interval must be 5 or 60")
    balancer.attributes.update(changes)
    return {"LoadBalancerName": balancer.name, "LoadBalancerAttributes": changes}


@instead("elb", "DescribeLoadBalancerAttributes")
def attributes_read_back_with_their_defaults(call: Call) -> Json:
    return {"LoadBalancerAttributes": find.balancer(call).attributes}


@before("elb", "DescribeTags", "AddTags", "RemoveTags")
def tag_batches_are_limited(call: Call) -> None:
    at_most(
        call.params["LoadBalancerNames"], 20 if call.operation == "DescribeTags" else 1, "loadBalancerNames"
    )


@instead("elb", "AddTags")
def a_load_balancer_takes_fifty_valid_tags(call: Call) -> Json:
    balancer = find.balancer(call, *call.params["LoadBalancerNames"])
    balancer.tags = merged_tags(balancer.tags, call.params["Tags"])
    return {}
