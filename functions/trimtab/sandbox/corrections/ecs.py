"""An ECS service starts new tasks for each change of its load balancers, and then stops the old."""

import itertools
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from trimtab.sandbox.account import Account
from trimtab.sandbox.corrections import elbv2_targets
from trimtab.sandbox.corrections.checks import require
from trimtab.sandbox.corrections.registry import Call, Json, after, before

_INVALID = "InvalidParameterException"


@dataclass
class _Deployment:
    desired: int
    running: int = 0
    registered: list[tuple[Any, elbv2_targets.Key]] = field(default_factory=list)


@dataclass
class _Service:
    balancers: list[Json]
    settings: Json  # those that moto forgets
    deployments: list[_Deployment] = field(default_factory=list)  # newest first


class _Services(dict[str, _Service]):
    """By ARN."""

    def __init__(self) -> None:
        self.addresses = (f"10.0.{12 + number // 250}.{4 + number % 250}" for number in itertools.count())


@before("ecs", "CreateService", "UpdateService")
def a_group_needs_a_load_balancer(call: Call) -> None:
    arns = [one["targetGroupArn"] for one in call.params.get("loadBalancers", []) if "targetGroupArn" in one]
    require(len(arns) <= 5, "A service can have at most 5 target groups", _INVALID)
    for arn in arns:
        group = call.backend_of("elbv2").target_groups.get(arn)
        require(group, f"The target group {arn} does not exist", _INVALID)
        message = f"The target group with targetGroupArn {arn} does not have an associated load balancer."
        require(group.load_balancer_arns, message, _INVALID)


@after("ecs", "CreateService", "UpdateService")
def tasks_are_replaced(call: Call, reply: Json) -> None:
    described, services = reply["service"], call.account.memory(_Services)
    settings = {key: value for key, value in call.params.items() if key == "deploymentConfiguration"}
    service = services.setdefault(described["serviceArn"], _Service([], settings))
    service.balancers = call.params.get("loadBalancers", service.balancers)
    deployment = _Deployment(described.get("desiredCount") or 0)
    service.deployments.insert(0, deployment)
    groups = call.backend_of("elbv2").target_groups
    uses = [
        (groups[one["targetGroupArn"]], one["containerPort"])
        for one in service.balancers
        if "targetGroupArn" in one
    ]
    call.account.timeline.later(
        call.account.delays.tasks, partial(_start, call.account, service, deployment, uses)
    )


def _start(account: Account, service: _Service, deployment: _Deployment, uses: list[tuple[Any, int]]) -> None:
    """Only tasks with addresses of their own are registered: there are no container instances here."""
    deployment.running = deployment.desired
    for address in itertools.islice(account.memory(_Services).addresses, deployment.desired):
        deployment.registered += [
            (group, (address, port)) for group, port in uses if group.target_type == "ip"
        ]
    for group, key in deployment.registered:
        elbv2_targets.register(account, group, key)
    account.timeline.later(account.delays.health, partial(_stop_older, account, service, deployment))


def _stop_older(account: Account, service: _Service, deployment: _Deployment) -> None:
    while any(one is deployment for one in service.deployments[:-1]):
        for group, key in service.deployments.pop().registered:
            elbv2_targets.deregister(account, group, key)


@after("ecs", "DescribeServices")
def deployments_show_their_progress(call: Call, reply: Json) -> None:
    for described in reply["services"]:
        if service := call.account.memory(_Services).get(described["serviceArn"]):
            is_steady = not service.deployments[1:]
            described |= service.settings | {"loadBalancers": service.balancers}
            described["deployments"] = [
                {
                    "status": "ACTIVE" if at else "PRIMARY",
                    "desiredCount": one.desired,
                    "runningCount": one.running,
                    "rolloutState": "COMPLETED"
                    if at or (is_steady and one.running == one.desired)
                    else "IN_PROGRESS",
                }
                for at, one in enumerate(service.deployments)
            ]
