"""Checks of targets, stickiness and health checks, on target groups and classic load balancers."""

import re
from ipaddress import ip_address, ip_network

from trimtab.spec.check_attributes import check_attributes
from trimtab.spec.checking import Place, check, distinct, either, forbid, refer
from trimtab.spec.load_balancers import LoadBalancer
from trimtab.spec.root import Spec
from trimtab.spec.target_groups import (
    GROUP_PROTOCOLS,
    HTTP_PROTOCOLS,
    EffectiveHealthCheck,
    HealthCheck,
    Stickiness,
    Target,
    TargetGroup,
)

_TARGET_RANGES = [
    ip_network(cidr) for cidr in ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16")
]
_AWS_NAME = r"[A-Za-z0-9-]{1,32}"
_KINDS = {
    "instance": "an instance",
    "ip": "an IP address",
    "lambda": "a Lambda function's ARN",
    "alb": "an application load balancer",
}


@check
def check_target_groups(balancer: LoadBalancer, at: Place) -> None:
    if balancer.type == "classic":
        return
    for name, group in balancer.target_groups.items():
        for each in (_protocol, _fits_type, _targets, _group_stickiness, _group_health_check, _attributes):
            each(balancer, group, at[name])
        _services(balancer, name, at[name])


@check
def _services(balancer: LoadBalancer, name: str, at: Place) -> None:
    group = balancer.target_groups[name]
    distinct(at["ecs_services"].each(group.ecs_services), lambda it: it.label, "service", "keep one")
    if group.target_type not in ("instance", "ip"):
        forbid(group, at, ["ecs_services"], f"a group of type {group.target_type}")
    elif group.ecs_services and name not in balancer.routed_groups:
        at["ecs_services"].refuse("ECS takes no group that a load balancer does not use", "forward to it")


@check
def _protocol(balancer: LoadBalancer, group: TargetGroup, at: Place) -> None:
    protocols = GROUP_PROTOCOLS[balancer.type]
    if group.target_type == "lambda":
        fields = ("protocol", "port", "protocol_version", "ip_address_type", "drain", "stickiness")
        forbid(group, at, fields, "a Lambda group")
        if balancer.type != "application":
            at["target_type"].refuse(f"{balancer.described} cannot call Lambda", "set type: application")
        return
    if group.target_type == "alb":
        _forwards_to_balancer(balancer, group, at)
    elif group.protocol not in protocols:
        problem = f"{group.protocol} does not fit" if group.given("protocol") else "is required on"
        at["protocol"].refuse(f"{problem} {balancer.described}", f"use {either(protocols)}")
    if group.port is None:
        at["port"].refuse("is required", "give the port that the targets listen on")


@check
def _forwards_to_balancer(balancer: LoadBalancer, group: TargetGroup, at: Place) -> None:
    fields = ("ip_address_type", "drain", "stickiness", "proxy_protocol", "preserve_client_ip", "attributes")
    forbid(group, at, fields, "a group of type alb", "AWS fixes this for such a group; remove it")
    if balancer.type != "network":
        at["target_type"].refuse(f"{balancer.described} cannot forward to an ALB", "set type: network")
    elif group.protocol != "TCP":
        at["protocol"].refuse(f"an ALB takes no {group.protocol} from a load balancer", "use TCP")
    if len(group.listed_targets) > 1:
        at["targets"].refuse("a group of type alb holds one load balancer", "give each its own group")


@check
def check_balancer_targets(spec: Spec, balancer: LoadBalancer, at: Place) -> None:
    for name, group in balancer.target_groups.items():
        for target, place in at[name]["targets"].each(group.listed_targets):
            _balancer_target(spec, group, target, place["load_balancer"])
    for listener in balancer.listeners:
        for name in listener.forward.groups if listener.forward and listener.protocol == "TLS" else ():
            if name in balancer.target_groups and balancer.target_groups[name].target_type == "alb":
                at[name].refuse("a TLS listener cannot forward to an ALB", "use TCP, and end TLS on the ALB")


@check
def _balancer_target(spec: Spec, group: TargetGroup, target: Target, at: Place) -> None:
    if not (name := target.load_balancer):
        return
    refer(name, spec.load_balancers, at, "load balancer", "load_balancers")
    if not (behind := spec.load_balancers.get(name)):
        return
    if behind.type != "application":
        at.refuse(f"{name} is {behind.described}", "name an application load balancer")
    elif not behind.existing and group.port:
        check = group.effective_health_check
        protocols = {listener.port: listener.protocol for listener in behind.listeners}
        if missing := sorted({group.port, check.port or group.port} - protocols.keys()):
            at.refuse(f"{name} has no listener on port {missing[0]}", "add one, or use a port that it has")
        elif (protocol := protocols[check.port or group.port]) != check.protocol:
            at.refuse(
                f"{name} answers {protocol} on the port that is checked by {check.protocol}",
                f"set protocol: {protocol} on the health_check",
            )


@check
def _fits_type(balancer: LoadBalancer, group: TargetGroup, at: Place) -> None:
    if balancer.type == "application":
        forbid(
            group, at, ("proxy_protocol", "preserve_client_ip"), balancer.described, "read X-Forwarded-For"
        )
    else:
        forbid(group, at, ["protocol_version"], balancer.described)
        if group.preserve_client_ip is False and group.protocol in ("UDP", "TCP_UDP"):
            at["preserve_client_ip"].refuse(f"is always on for {group.protocol}", "remove it")
    if group.ip_address_type == "ipv6" and balancer.ip_address_type == "ipv4" and not balancer.existing:
        at["ip_address_type"].refuse(
            "IPv6 targets need a dual-stack load balancer", "set ip_address_type: dualstack on it"
        )


@check
def _targets(balancer: LoadBalancer, group: TargetGroup, at: Place) -> None:
    targets = list(at["targets"].each(group.listed_targets))
    for target, place in targets:
        _target(group, target, place)
    distinct(targets, lambda it: (it.id, it.port or group.port), "id and port", "keep one")
    if group.target_type != "instance":
        forbid(
            group, at, ["auto_scaling_groups"], f"a group of type {group.target_type}", "use instance targets"
        )
    if group.target_type == "lambda" and len(targets) > 1:
        at["targets"].refuse("a Lambda group holds one function", "give each its own group")


@check
def _target(group: TargetGroup, target: Target, at: Place) -> None:
    if len(target.given("id", "load_balancer")) != 1:
        at["id"].refuse(
            *(("cannot go with load_balancer", "keep one") if target.id else ("is required", "add it"))
        )
    elif group.target_type == "alb" and (target.kind == "alb" or re.fullmatch(_AWS_NAME, target.id)):
        forbid(target, at, ("availability_zone", "port"), _KINDS["alb"])
    elif target.kind == "instance" and re.fullmatch(
        r"[0-9.]+\.[0-9]+([:/][0-9]+)?|[\w.-]+:[0-9]+", target.id
    ):
        at.refuse(
            f"{target.id!r} is not a target",
            "write an address like 10.0.1.5, and a port as {id: ..., port: 80}",
        )
    elif target.kind != group.target_type:
        at.refuse(f"{target.id!r} is not {_KINDS[group.target_type]}", "keep one kind of target in a group")
    elif target.kind == "ip":
        problem, hint = address_problem(target.id, group)
        if problem:
            at.refuse(problem, hint)
    else:
        fields = ("availability_zone", "port") if target.kind == "lambda" else ("availability_zone",)
        forbid(target, at, fields, _KINDS[target.kind])


def address_problem(text: str, group: TargetGroup) -> tuple[str | None, str]:
    """Why the group cannot take this address, if it cannot, and a hint."""
    address = ip_address(text)
    if f"ipv{address.version}" != group.ip_address_type:
        return f"{address} is not an {group.ip_address_type} address", "keep one IP version in a group"
    if address.version == 4 and not any(address in network for network in _TARGET_RANGES):
        return f"{address} is not a private address", f"use one in {either(map(str, _TARGET_RANGES))}"
    return None, ""


@check
def _group_stickiness(balancer: LoadBalancer, group: TargetGroup, at: Place) -> None:
    if group.stickiness:
        _stickiness(balancer, group.stickiness, at["stickiness"])
        if group.protocol == "TLS":
            at["stickiness"].refuse("does not apply to a TLS group", "remove it")


@check
def _stickiness(balancer: LoadBalancer, stickiness: Stickiness, at: Place) -> None:
    types = ("source_ip",) if balancer.type == "network" else ("lb_cookie", "app_cookie")
    if stickiness.type not in types:
        at["type"].refuse(f"{stickiness.type} does not fit {balancer.described}", f"use {either(types)}")
    elif stickiness.type != "app_cookie":
        fields = ("cookie", "duration") if stickiness.type == "source_ip" else ("cookie",)
        forbid(stickiness, at, fields, f"{stickiness.type} stickiness")
    elif not stickiness.cookie:
        at["cookie"].refuse("is required for app_cookie", "name the application's cookie")
    elif stickiness.cookie.startswith("AWSALB"):
        at["cookie"].refuse("AWS keeps names that start with AWSALB for itself", "use type: lb_cookie")
    elif balancer.type == "classic":
        forbid(stickiness, at, ["duration"], "classic app_cookie stickiness", "the cookie's own life counts")


@check
def _group_health_check(balancer: LoadBalancer, group: TargetGroup, at: Place) -> None:
    at, given = at["health_check"], group.health_check
    if group.target_type == "lambda":
        forbid(given, at, ("protocol", "port"), "a Lambda group")
    else:
        is_http = balancer.type == "application" or group.target_type == "alb"
        protocols = HTTP_PROTOCOLS if is_http else ("TCP", *HTTP_PROTOCOLS)
        if given.protocol not in (None, *protocols):
            what = "a group of type alb" if group.target_type == "alb" else balancer.described
            at["protocol"].refuse(f"{what} has no {given.protocol} checks", f"use {either(protocols)}")
        elif (given.protocol or protocols[0]) == "TCP":
            _no_request(given, "TCP", at)
    _matcher(balancer, group, at["matcher"])
    _timing(group.effective_health_check, at, may_equal=balancer.type == "network")


def _no_request(given: HealthCheck, protocol: str, at: Place) -> None:
    hint = "remove it, or set protocol: HTTP on the check"
    forbid(given, at, ("path", "matcher"), f"{protocol} health checks", hint)


@check
def _matcher(balancer: LoadBalancer, group: TargetGroup, at: Place) -> None:
    if not (matcher := group.health_check.matcher):
        return
    low, high = (200, 599) if balancer.type == "network" else (200, 499)
    if group.protocol_version == "GRPC":
        low, high = 0, 99
    spans = [[int(code) for code in span.split("-")] for span in matcher.split(",")]
    if not all(len(span) <= 2 and low <= span[0] <= span[-1] <= high for span in spans):
        at.refuse(f"{matcher} is out of range", f"use codes from {low} to {high}, the lower first")


def _timing(effective: EffectiveHealthCheck, at: Place, *, may_equal: bool = False) -> None:
    if effective.timeout >= effective.interval + may_equal:
        at["timeout"].refuse(
            f"{effective.timeout}s does not fit in the interval of {effective.interval}s",
            "shorten the timeout, or lengthen the interval",
        )


@check
def _attributes(balancer: LoadBalancer, group: TargetGroup, at: Place) -> None:
    check_attributes(group.attributes, "target group", balancer.type, at["attributes"])


@check
def check_classic_backend(balancer: LoadBalancer, at: Place) -> None:
    if balancer.type == "classic":
        for each in (_classic_targets, _classic_stickiness, _classic_health_check):
            each(balancer, at)


@check
def _classic_targets(balancer: LoadBalancer, at: Place) -> None:
    targets = list(at["targets"].each(balancer.targets))
    distinct(targets, lambda it: it.id, "id", "keep one")
    for target, place in targets:
        forbid(
            target, place, ("port", "availability_zone"), balancer.described, "set target_port on a listener"
        )
        if not target.id:
            place["id"].refuse("is required", "add it")
        elif target.kind != "instance":
            place.refuse(f"{balancer.described} takes only instances", "give an instance's id or name")


@check
def _classic_stickiness(balancer: LoadBalancer, at: Place) -> None:
    if balancer.stickiness:
        _stickiness(balancer, balancer.stickiness, at["stickiness"])
        if balancer.listeners and not any(it.protocol in HTTP_PROTOCOLS for it in balancer.listeners):
            at["stickiness"].refuse("needs an HTTP or HTTPS listener", "remove it")


@check
def _classic_health_check(balancer: LoadBalancer, at: Place) -> None:
    at, given = at["health_check"], balancer.health_check
    if given.protocol in HTTP_PROTOCOLS:
        forbid(given, at, ["matcher"], balancer.described, "only 200 counts as healthy; remove it")
    else:
        _no_request(given, given.protocol or "TCP", at)
    if (given.timeout or 0) > 60:
        at["timeout"].refuse(f"is too long for {balancer.described}", "use 2 to 60 seconds")
    _timing(given.effective(protocol="TCP"), at)
