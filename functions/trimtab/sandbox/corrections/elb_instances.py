"""The instances of classic load balancers, and their health over time."""

from typing import Any

from trimtab.sandbox.account import Account
from trimtab.sandbox.corrections import elb_lookup as find
from trimtab.sandbox.corrections import placement
from trimtab.sandbox.corrections.checks import require
from trimtab.sandbox.corrections.registry import Call, Json, instead
from trimtab.sandbox.weather.firewalls import stops_check


def register(account: Account, balancer: Any, instance: str) -> None:
    balancer.targets.setdefault(instance, account.clock() + account.delays.health)


def registered(call: Call, balancer: Any) -> list[str]:
    return [each for each in balancer.targets if placement.instance(call, each)]


def _given(call: Call) -> list[str]:
    return [each["InstanceId"] for each in call.params.get("Instances", [])]


def _listing(call: Call, balancer: Any) -> Json:
    return {"Instances": [{"InstanceId": each} for each in registered(call, balancer)]}


def _problem(call: Call, balancer: Any, name: str) -> tuple[str, str] | None:
    instance = placement.instance(call, name)
    require(instance, f"Could not find EC2 instance {name}", "InvalidInstance")
    if name not in balancer.targets:
        return "N/A", "Instance is not currently registered with the LoadBalancer."
    if instance.state != "running":
        return "Instance", "Instance is in stopped state."
    if (
        call.backend_of("ec2").get_subnet(instance.subnet_id).availability_zone
        not in balancer.availability_zones
    ):
        return "ELB", "Instance is in an Availability Zone to which the LoadBalancer does not route traffic."
    if call.now < balancer.targets[name]:
        return "ELB", "Instance registration is still in progress."
    former, until = getattr(balancer, "former_check", (balancer.health_check, 0))
    target = (former if call.now < until else balancer.health_check)["Target"]
    port, slash, path = target.partition(":")[2].partition("/")
    policies = [balancer.policies[each].type for each in balancer.backends.get(int(port), [])]
    proxied = "proxy_protocol" if "ProxyProtocolPolicyType" in policies else None
    is_stopped = stops_check(call, balancer.security_groups, balancer.subnets, name, int(port))
    if is_stopped or call.account.faults.is_unhealthy(balancer.name, name, int(port), slash + path, proxied):
        return "Instance", "Instance has failed at least the UnhealthyThreshold number of health checks."
    return None


@instead("elb", "RegisterInstancesWithLoadBalancer")
def instances_are_running_in_the_vpc_and_listed_once(call: Call) -> Json:
    balancer = find.balancer(call)
    for name in _given(call):
        instance = placement.instance(call, name)
        usable = instance and instance.state == "running" and instance.vpc_id == balancer.vpc_id
        require(usable, f"'{name}' is not a running instance in {balancer.vpc_id}", "InvalidInstance")
    for name in _given(call):
        register(call.account, balancer, name)
    return _listing(call, balancer)


@instead("elb", "DeregisterInstancesFromLoadBalancer")
def any_instance_can_be_deregistered(call: Call) -> Json:
    balancer = find.balancer(call)
    for name in _given(call):
        balancer.targets.pop(name, None)
    return _listing(call, balancer)


@instead("elb", "DescribeInstanceHealth")
def health_follows_time_and_faults(call: Call) -> Json:
    balancer, states = find.balancer(call), []
    for name in _given(call) or registered(call, balancer):
        problem = _problem(call, balancer, name)
        reason, description = problem or ("N/A", "N/A")
        state = "OutOfService" if problem else "InService"
        states.append({"InstanceId": name, "State": state, "ReasonCode": reason, "Description": description})
    return {"InstanceStates": states}
