"""Target groups, with their health checks and attributes."""

from trimtab.compiler.builder import Builder
from trimtab.compiler.targets import add_members, balancers_behind
from trimtab.compiler.values import attribute_values, drain_of
from trimtab.model.graph import Props, Ref, present
from trimtab.model.options import Options
from trimtab.spec.load_balancers import LoadBalancer
from trimtab.spec.target_groups import HTTP_PROTOCOLS, TargetGroup

_DEFAULT_COOKIE_SECONDS = 86400


def add_target_groups(builder: Builder, balancer_name: str, balancer: LoadBalancer) -> dict[str, Ref]:
    endpoint = builder.endpoints[balancer_name]
    routed, arns = balancer.routed_groups, {}
    for name, group in balancer.target_groups.items():
        key, shape = f"{endpoint.key}/group/{name}", _shape(group, endpoint.vpc)
        # A group serves one load balancer, so a new load balancer needs new groups.
        behind = balancers_behind(builder, balancer_name, name)
        aws_name = group.name or builder.owner.name(key, name, [endpoint.name, shape, *behind])
        arns[name] = builder.add(
            key,
            "target_group",
            aws_name,
            shape | _health_check(group) | {"Attributes": _attributes(group)},
            options=Options(exact=bool(group.name), load_balancer=endpoint.name, linger=drain_of(group)),
        )
        add_members(builder, balancer_name, name, group, aws_name, routed=name in routed)
    return arns


def _shape(group: TargetGroup, vpc: str) -> Props:
    """The fields that AWS cannot change."""
    if group.target_type == "lambda":
        return {"TargetType": "lambda"}
    return present(
        TargetType=group.target_type,
        Protocol=group.protocol,
        ProtocolVersion=group.protocol_version if group.protocol in HTTP_PROTOCOLS else None,
        Port=group.port,
        VpcId=vpc,
        IpAddressType=group.ip_address_type,
    )


def _health_check(group: TargetGroup) -> Props:
    check = group.effective_health_check
    if not check.enabled:
        return {"HealthCheckEnabled": False}
    code = "GrpcCode" if group.protocol_version == "GRPC" else "HttpCode"
    return present(
        HealthCheckEnabled=True,
        HealthCheckProtocol=check.protocol,
        HealthCheckPort=None if group.target_type == "lambda" else str(check.port or "traffic-port"),
        HealthCheckPath=check.path,
        HealthCheckIntervalSeconds=check.interval,
        HealthCheckTimeoutSeconds=check.timeout,
        HealthyThresholdCount=check.healthy_threshold,
        UnhealthyThresholdCount=check.unhealthy_threshold,
        Matcher={code: check.matcher} if check.matcher else None,
    )


def _attributes(group: TargetGroup) -> dict[str, str]:
    attributes: Props = {
        "deregistration_delay.timeout_seconds": group.drain,
        "proxy_protocol_v2.enabled": group.proxy_protocol,
        "preserve_client_ip.enabled": group.preserve_client_ip,
    }
    if sticky := group.stickiness:
        attributes |= {"stickiness.enabled": True, "stickiness.type": sticky.type}
        if sticky.type != "source_ip":
            attributes[f"stickiness.{sticky.type}.duration_seconds"] = (
                sticky.duration or _DEFAULT_COOKIE_SECONDS
            )
        if sticky.type == "app_cookie":
            attributes["stickiness.app_cookie.cookie_name"] = sticky.cookie
    return attribute_values(attributes) | group.attributes
