"""Target groups and their health checks."""

import re
from typing import Any, cast

from moto.elbv2.models import FakeTargetGroup

from trimtab.sandbox.corrections import elbv2_lookup as find
from trimtab.sandbox.corrections.checks import at_most, require, valid_name, within
from trimtab.sandbox.corrections.elbv2_attributes import group_defaults
from trimtab.sandbox.corrections.registry import Call, Json, before, instead

_HTTP = ("HTTP", "HTTPS")
_PROTOCOLS = (*_HTTP, "TCP", "TLS", "UDP", "TCP_UDP", "QUIC", "TCP_QUIC")
_IDENTITY = ("Protocol", "ProtocolVersion", "Port", "VpcId", "TargetType", "IpAddressType")
_RANGES = {
    "HealthCheckIntervalSeconds": (5, 300),
    "HealthCheckTimeoutSeconds": (2, 120),
    "HealthyThresholdCount": (2, 10),
    "UnhealthyThresholdCount": (2, 10),
}
_HTTP_ONLY = ("HealthCheckPath", "Matcher")
_HEALTH = ("HealthCheckEnabled", "HealthCheckProtocol", "HealthCheckPort", *_RANGES, *_HTTP_ONLY)


def _view(group: Any) -> Json:
    return {
        "TargetGroupArn": group.arn,
        "TargetGroupName": group.name,
        "LoadBalancerArns": group.load_balancer_arns,
        **group.settings,
    }


def _default_check(identity: Json) -> Json:
    check: Json = {"HealthyThresholdCount": 5, "UnhealthyThresholdCount": 2}
    if identity["TargetType"] == "lambda":
        check.update(HealthCheckIntervalSeconds=35, HealthCheckTimeoutSeconds=30)
        return {**check, "HealthCheckEnabled": False}
    http = identity["Protocol"] in _HTTP
    return {
        **check,
        "HealthCheckEnabled": True,
        "HealthCheckProtocol": "HTTP" if http or identity["TargetType"] == "alb" else "TCP",
        "HealthCheckPort": "traffic-port",
        "HealthCheckIntervalSeconds": 30,
        "HealthCheckTimeoutSeconds": 5 if http else 10,
    }


def _with_check(current: Json, params: Json) -> Json:
    """A group's settings, once the health check fields in `params` are applied."""
    settings = {**current, **{key: params[key] for key in _HEALTH if key in params}}
    function = settings["TargetType"] == "lambda"
    http = function or settings["Protocol"] in _HTTP
    protocol = settings.get("HealthCheckProtocol", "HTTP")
    for key, (low, high) in _RANGES.items():
        within(settings[key], low, high, key)
    slack = settings["HealthCheckIntervalSeconds"] - settings["HealthCheckTimeoutSeconds"]
    require(slack > 0 if http else slack >= 0, "Health check timeout must be smaller than the interval")
    require(function or settings["HealthCheckEnabled"], "Health checks must be enabled for this target type")
    require(not function or "HealthCheckProtocol" not in params, "A lambda group takes no check protocol")
    require(protocol in _HTTP or (protocol == "TCP" and not http), f"This group cannot check by {protocol}")
    if protocol == "TCP":
        require(not any(key in params for key in _HTTP_ONLY), "A TCP health check takes no path or matcher")
        return {key: value for key, value in settings.items() if key not in _HTTP_ONLY}
    grpc = settings.get("ProtocolVersion") == "GRPC"
    settings.setdefault("HealthCheckPath", "/AWS.ALB/healthcheck" if grpc else "/")
    settings.setdefault("Matcher", {"GrpcCode": "12"} if grpc else {"HttpCode": "200" if http else "200-399"})
    require(settings["HealthCheckPath"].startswith("/"), "The health check path must begin with '/'")
    key, low, high = ("GrpcCode", 0, 99) if grpc else ("HttpCode", 200, 499 if http else 599)
    codes = settings["Matcher"].get(key, "")
    require(re.fullmatch(r"\d+([-,]\d+)*", codes), f"The matcher needs a {key} such as {low} or {low}-{high}")
    for code in re.split("[-,]", codes):
        within(int(code), low, high, key)
    return settings


def _settings(params: Json) -> Json:
    identity = {key: params[key] for key in _IDENTITY if key in params}
    return _with_check({**identity, **_default_check(identity)}, params)


@before("elbv2", "CreateTargetGroup")
def settings_fit_the_target_type_and_protocol(call: Call) -> None:
    params = call.params
    valid_name(params["Name"])
    params.setdefault("IpAddressType", "ipv4")
    if params.setdefault("TargetType", "instance") == "lambda":
        require(
            not {"Protocol", "Port", "VpcId"} & set(params), "A lambda group takes no protocol, port or VPC"
        )
        return
    require(params.get("Protocol") in _PROTOCOLS, f"The protocol must be one of {', '.join(_PROTOCOLS)}")
    within(params.get("Port", 0), 1, 65535, "port")
    require(
        params.get("VpcId") in call.backend_of("ec2").vpcs, f"The VPC '{params.get('VpcId')}' is not found"
    )
    if params["Protocol"] in _HTTP:
        params.setdefault("ProtocolVersion", "HTTP1")
    else:
        require("ProtocolVersion" not in params, "Only HTTP and HTTPS groups take a protocol version")


@before("elbv2", "CreateTargetGroup")
def an_identical_create_returns_the_existing_group(call: Call) -> Json | None:
    for group in call.backend.target_groups.values():
        if group.name == call.params["Name"]:
            same = group.settings == _settings(call.params)
            require(same, "A target group with the same name has other settings", "DuplicateTargetGroupName")
            return {"TargetGroups": [_view(group)]}
    return None


@instead("elbv2", "CreateTargetGroup")
def a_new_group_has_the_defaults_of_its_protocol(call: Call) -> Json:
    settings = _settings(call.params)
    group = cast(Any, FakeTargetGroup)(
        call.params["Name"],
        call.account.id,
        call.region,
        settings.get("VpcId", ""),
        settings.get("Protocol", ""),
        settings.get("Port"),
        target_type=settings["TargetType"],
    )
    group.settings, group.attributes = settings, group_defaults(group)
    call.backend.target_groups[group.arn] = group
    call.backend.tagging_service.tag_resource(group.arn, call.params.get("Tags"))
    return {"TargetGroups": [_view(group)]}


@instead("elbv2", "ModifyTargetGroup")
def a_changed_health_check_is_checked_as_a_whole(call: Call) -> Json:
    group = find.group(call)
    changed = _with_check(group.settings, call.params)
    group.former_check = (
        group.settings,
        call.now + call.account.delays.health,
    )  # its verdicts stand until then
    group.settings = changed
    return {"TargetGroups": [_view(group)]}


@instead("elbv2", "DescribeTargetGroups")
def groups_are_paged_and_a_load_balancer_may_have_none(call: Call) -> Json:
    parent, arns, names = (call.params.get(key) for key in ("LoadBalancerArn", "TargetGroupArns", "Names"))
    at_most([each for each in (parent, arns, names) if each], 1, "a load balancer, ARNs or names")
    at_most(arns or names or [], 20, "targetGroups")
    if parent or arns:
        found = [find.group(call, arn) for arn in arns or sorted(find.balancer(call).group_arns)]
    else:
        found = [each for each in call.backend.target_groups.values() if not names or each.name in names]
        complete = not names or len(found) == len(set(names))
        require(complete, "One or more target groups not found", "TargetGroupNotFound")
    found, marker = find.paged(call, found)
    return {"TargetGroups": [_view(group) for group in found], "NextMarker": marker}


@instead("elbv2", "DeleteTargetGroup")
def a_group_in_use_stays_and_an_absent_one_is_no_error(call: Call) -> Json:
    arn = call.params["TargetGroupArn"]
    if group := call.backend.target_groups.get(arn):
        message = f"Target group '{arn}' is currently in use by a listener or a rule"
        require(not group.load_balancer_arns, message, "ResourceInUse")
        del call.backend.target_groups[arn]
    return {}
