"""The ECS services of a target group."""

from dataclasses import replace

from trimtab.compiler.builder import Builder
from trimtab.model.graph import Props, Ref
from trimtab.model.lookups import ECS_SERVICE, Fact
from trimtab.model.names import digest
from trimtab.model.options import Options
from trimtab.spec.target_groups import EcsService, TargetGroup


def add_services(builder: Builder, group_key: str, group: TargetGroup, path: str) -> dict[str, str]:
    """Returns each service's ARN, by the key of its node."""
    holder, arns = builder.nodes[group_key], {}
    for index, service in enumerate(group.ecs_services):
        own = f"{path}[{index}]"
        fact = builder.look(ECS_SERVICE, service.label, own)
        if fact and service.service not in (service.label, fact["id"]):
            builder.refuse(own, f"it is in another region or account; the one here is {fact['id']}")
        if fact and fact["target_type"] != group.target_type:
            builder.refuse(own, f"its tasks need a group with target_type: {fact['target_type']}")
        props = {"TargetGroupArn": Ref(group_key), "Service": fact["id"]}
        props |= _container(builder, service, group, fact, own)
        key = f"{group_key}/service/{service.label.partition('/')[2][:32]}-{digest(service.label)[:6]}"
        # It has no parent: deleting the group would not take it along.
        options = Options(linger=holder.options.linger)
        builder.add(key, "ecs_service", f"{holder.name}:{service.label}", props, options=options)
        arns[key] = fact["id"]
    builder.nodes[group_key] = replace(holder, options=replace(holder.options, services=[*arns.values()]))
    return arns


def _container(builder: Builder, service: EcsService, group: TargetGroup, fact: Fact, path: str) -> Props:
    offered = fact.get("ports", [])
    fitting = [
        one for one in offered if service.container in (None, one[0]) and service.port in (None, one[1])
    ]
    fitting = [one for one in fitting if one[1] == group.port] or fitting
    if len(fitting) == 1:
        return {"ContainerName": fitting[0][0], "ContainerPort": fitting[0][1]}
    if fact:
        choices = ", ".join(f"{name} on {port}" for name, port in offered) or "none"
        builder.refuse(path, f"give the `container` and `port` of one port that its task has: {choices}")
    return {"ContainerName": service.container, "ContainerPort": service.port}
