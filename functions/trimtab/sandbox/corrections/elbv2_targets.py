"""Targets, keyed by id and port, and their health over time."""

import ipaddress
from dataclasses import dataclass
from typing import Any

from moto.elbv2.models import ELBv2Backend

from trimtab.sandbox.account import Account
from trimtab.sandbox.corrections import elbv2_lookup as find
from trimtab.sandbox.corrections import placement
from trimtab.sandbox.corrections.checks import require, within
from trimtab.sandbox.corrections.registry import Call, Json, Refusal, before, instead, replaces
from trimtab.sandbox.weather.firewalls import stops_check

Key = tuple[str, int | None]

_PRIVATE = [
    ipaddress.ip_network(cidr) for cidr in ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16")
]


@dataclass
class Target:
    checked_at: float  # when its first health checks are through
    zone: str | None = None  # as given at registration
    drained_at: float | None = None


def register(account: Account, group: Any, key: Key, zone: str | None = None) -> None:
    if key not in group.targets or group.targets[key].drained_at is not None:
        group.targets[key] = Target(account.clock() + account.delays.health, zone)


def deregister(account: Account, group: Any, key: Key) -> None:
    if (target := group.targets.get(key)) and target.drained_at is None:
        drains = account.delays.draining and group.load_balancer_arns
        delay = int(group.attributes.get("deregistration_delay.timeout_seconds", 0)) if drains else 0
        target.drained_at = account.clock() + delay


def _key(group: Any, target: Json) -> Key:
    return target["Id"], target.get("Port", group.port)


def _current(call: Call, group: Any) -> dict[Key, Target]:
    """Drops the targets that have drained, and instances that have been terminated."""
    for key, target in list(group.targets.items()):
        drained = target.drained_at is not None and target.drained_at <= call.now
        if drained or (group.target_type == "instance" and not placement.instance(call, key[0])):
            del group.targets[key]
    targets: dict[Key, Target] = group.targets
    return targets


def _require_valid(call: Call, group: Any, target: Json) -> None:
    name = target["Id"]
    within(target.get("Port"), 1, 65535, "port")
    if group.target_type == "instance":
        instance = placement.instance(call, name)
        usable = instance and instance.state == "running" and instance.vpc_id == group.vpc_id
        require(usable, f"'{name}' is not a running instance in {group.vpc_id}", "InvalidTarget")
    elif group.target_type == "ip":
        _require_private_address(call, group, target)
    elif group.target_type == "alb":
        _require_listening_balancer(call, group, target)
    else:
        require(":function:" in name and "Port" not in target, "Give a function's ARN, and no port")
        names = {each["Id"] for each in call.params["Targets"]} | {key[0] for key in _current(call, group)}
        require(len(names) == 1, "A lambda target group takes one target", "TooManyTargets")


def _require_listening_balancer(call: Call, group: Any, target: Json) -> None:
    name, port = _key(group, target)
    balancer = call.backend.load_balancers.get(name)
    usable = balancer and balancer.type == "application" and balancer.vpc_id == group.vpc_id
    require(usable, f"'{name}' is not an application load balancer in {group.vpc_id}", "InvalidTarget")
    listens = any(int(listener.port) == port for listener in balancer.listeners.values())
    require(listens, "The target must have a listener that matches the target group's port")
    names = {each["Id"] for each in call.params["Targets"]} | {key[0] for key in _current(call, group)}
    require(len(names) == 1, "An alb target group takes one target", "TooManyTargets")


@before("elbv2", "DeleteLoadBalancer", "DeleteListener")
def a_load_balancer_that_is_a_target_stays_with_its_listener(call: Call) -> None:
    listener = find.listener(call) if "ListenerArn" in call.params else None
    arn = listener.load_balancer_arn if listener else call.params["LoadBalancerArn"]
    groups = [group for group in call.backend.target_groups.values() if group.target_type == "alb"]
    ports = [port for group in groups for name, port in _current(call, group) if name == arn]
    in_use = int(listener.port) in ports if listener else ports
    require(not in_use, f"'{arn}' is in use as a registered target", "ResourceInUse")


def _require_private_address(call: Call, group: Any, target: Json) -> None:
    try:
        address = ipaddress.ip_address(target["Id"])
    except ValueError as error:
        raise Refusal("ValidationError", f"'{target['Id']}' is not an IP address") from error
    require(
        f"ipv{address.version}" == group.settings["IpAddressType"], f"'{address}' is of the wrong version"
    )
    blocks = call.backend_of("ec2").get_vpc(group.vpc_id).get_cidr_block_association_set()
    if address.version == 4 and not any(address in ipaddress.ip_network(b["cidr_block"]) for b in blocks):
        require(any(address in each for each in _PRIVATE), f"'{address}' is not private", "InvalidTarget")
        require(target.get("AvailabilityZone"), f"'{address}' is outside the VPC: its zone must be 'all'")


def _health(call: Call, group: Any, key: Key, target: Target | None) -> tuple[str, str | None, str | None]:
    if target is None:
        return "unused", "Target.NotRegistered", "Target is not registered to the target group"
    if target.drained_at is not None:
        return "draining", "Target.DeregistrationInProgress", "Target deregistration is in progress"
    if not group.load_balancer_arns:
        return "unused", "Target.NotInUse", "Target group is not configured to receive traffic"
    if group.target_type == "instance":
        instance = placement.instance(call, key[0])
        if instance.state != "running":
            return "unused", "Target.InvalidState", "Target is in the stopped state"
        zones = {
            subnet.availability_zone for subnet in find.balancer(call, *group.load_balancer_arns).subnets
        }
        if call.backend_of("ec2").get_subnet(instance.subnet_id).availability_zone not in zones:
            return (
                "unused",
                "Target.NotInUse",
                "Target is in a zone that is not enabled for the load balancer",
            )
    if not group.settings["HealthCheckEnabled"]:
        return "unavailable", "Target.HealthCheckDisabled", "Health checks are disabled"
    if call.now < max(target.checked_at, group.checked_at):
        return "initial", "Elb.InitialHealthChecking", "Initial health checks in progress"
    former, until = getattr(group, "former_check", (group.settings, 0))
    check = former if call.now < until else group.settings
    port = int(check["HealthCheckPort"]) if str(check.get("HealthCheckPort")).isdigit() else None
    balancer = find.balancer(call, *group.load_balancer_arns)
    subnets = [subnet.id for subnet in balancer.subnets]
    if key[1] and stops_check(call, balancer.security_groups, subnets, key[0], port or key[1]):
        if balancer.type == "application":
            return "unhealthy", "Target.Timeout", "Request timed out"
        return "unhealthy", "Target.FailedHealthChecks", "Health checks failed"
    proxied = "proxy_protocol" if group.attributes.get("proxy_protocol_v2.enabled") == "true" else None
    if call.account.faults.is_unhealthy(group.arn, *key, port, check.get("HealthCheckPath"), proxied):
        drains = int(group.attributes.get("target_health_state.unhealthy.draining_interval_seconds", 0))
        return (
            "unhealthy.draining" if drains else "unhealthy",
            "Target.FailedHealthChecks",
            "Health checks failed",
        )
    return "healthy", None, None


@instead("elbv2", "RegisterTargets")
def targets_are_real_and_keyed_by_id_and_port(call: Call) -> Json:
    group = find.group(call)
    for target in call.params["Targets"]:
        _require_valid(call, group, target)
    for target in call.params["Targets"]:
        register(call.account, group, _key(group, target), target.get("AvailabilityZone"))
    return {}


@instead("elbv2", "DeregisterTargets")
def deregistered_targets_drain_and_absent_ones_are_no_error(call: Call) -> Json:
    group = find.group(call)
    for target in call.params["Targets"]:
        deregister(call.account, group, _key(group, target))
    return {}


@instead("elbv2", "DescribeTargetHealth")
def health_follows_use_time_and_faults(call: Call) -> Json:
    group = find.group(call)
    targets = _current(call, group)
    descriptions = []
    for key in [_key(group, target) for target in call.params.get("Targets", [])] or list(targets):
        target = targets.get(key)
        health = _health(call, group, key, target)
        port = group.settings.get("HealthCheckPort")
        descriptions.append(
            {
                "Target": {"Id": key[0], "Port": key[1], "AvailabilityZone": target and target.zone},
                "HealthCheckPort": str(key[1]) if port == "traffic-port" else port,
                "TargetHealth": dict(zip(("State", "Reason", "Description"), health, strict=True)),
            }
        )
    return {"TargetHealthDescriptions": descriptions}


@replaces(ELBv2Backend, "notify_terminate_instances")
def terminated_instances_go_at_the_next_read(*_: Any) -> None:
    """See `_current`, which also covers the instances that Auto Scaling terminates."""
