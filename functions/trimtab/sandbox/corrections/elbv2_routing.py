"""Actions and conditions: checked on the way in, and kept in the expanded form that AWS reads back."""

import re
from typing import Any

from moto.elbv2.models import FakeAction

from trimtab.sandbox.corrections import elbv2_lookup as find
from trimtab.sandbox.corrections.checks import at_most, configurable, require, within
from trimtab.sandbox.corrections.elbv2_attributes import require_group_stickiness
from trimtab.sandbox.corrections.elbv2_guards import expand_sign_ins, with_secret_apart
from trimtab.sandbox.corrections.registry import Call, Json

_ROUTING = ("forward", "redirect", "fixed-response")
_UNCHANGED = {"Protocol": "#{protocol}", "Port": "#{port}", "Host": "#{host}", "Path": "/#{path}"}
_GROUP_PROTOCOLS = {
    "HTTP": ("HTTP", "HTTPS", None),  # None: a lambda group
    "HTTPS": ("HTTP", "HTTPS", None),
    "TCP": ("TCP", "TCP_UDP"),
    "TLS": ("TCP", "TLS"),
    "UDP": ("UDP", "TCP_UDP"),
}
_CONFIGS = {
    "host-header": "HostHeaderConfig",
    "path-pattern": "PathPatternConfig",
    "http-request-method": "HttpRequestMethodConfig",
    "source-ip": "SourceIpConfig",
    "http-header": "HttpHeaderConfig",
    "query-string": "QueryStringConfig",
}
_WITH_PLAIN_VALUES = ("host-header", "path-pattern")
_REPEATABLE = ("http-header", "query-string")


def checked_actions(
    call: Call, balancer: Any, protocol: str, port: int, actions: list[Json], replacing: Any = None
) -> list[FakeAction]:
    """`replacing` is the rule whose actions these will take the place of."""
    ordered = [{"Order": place, **action} for place, action in enumerate(actions, 1)]
    ordered.sort(key=lambda action: action["Order"])
    routes = [action["Type"] in _ROUTING for action in ordered]
    require(sum(routes) == 1 and routes[-1], "Give one forward, redirect or fixed-response action, last")
    *checks, last = ordered
    expand_sign_ins(checks, balancer, protocol, replacing)
    if last["Type"] == "forward":
        _expand_forward(last)
        _require_groups_to_fit(call, balancer, protocol, last)
        _require_room_for_groups(call, balancer, last, replacing)
    else:
        message = f"A network load balancer takes no {last['Type']} action"
        require(balancer.type == "application", message, "InvalidLoadBalancerAction")
        if last["Type"] == "redirect":
            _expand_redirect(last, protocol, port)
        else:
            status = last.get("FixedResponseConfig", {}).get("StatusCode", "")
            require(re.fullmatch(r"[245]\d\d", status), "A fixed response needs a 2XX, 4XX or 5XX status")
    return [with_secret_apart(action) for action in ordered]


def _expand_forward(action: Json) -> None:
    config, single = action.get("ForwardConfig", {}), action.get("TargetGroupArn")
    given = config.get("TargetGroups") or ([{"TargetGroupArn": single}] if single else [])
    arns = [target["TargetGroupArn"] for target in given]
    require(arns, "A target group ARN must be specified")
    require(not single or arns == [single], "TargetGroupArn and ForwardConfig must name the same one group")
    require(len(set(arns)) == len(arns), "A forward cannot name a target group twice")
    at_most(arns, 5, "targetGroups")
    for target in given:
        within(target.get("Weight"), 0, 999, "weight")
    stickiness = {"Enabled": False, **config.get("TargetGroupStickinessConfig", {})}
    if stickiness["Enabled"]:
        within(stickiness.get("DurationSeconds", 0), 1, 604800, "durationSeconds")
    action["ForwardConfig"] = {
        "TargetGroups": [{"Weight": 1, **target} for target in given],
        "TargetGroupStickinessConfig": stickiness,
    }
    if len(arns) == 1:
        action["TargetGroupArn"] = arns[0]


def _require_groups_to_fit(call: Call, balancer: Any, protocol: str, action: Json) -> None:
    for arn in find.forwarded_to(action):
        group = find.group(call, arn)
        require(
            group.load_balancer_arns in ([], [balancer.arn]),
            f"The following target groups cannot be associated with more than one load balancer: {arn}",
            "TargetGroupAssociationLimit",
        )
        fits = group.protocol in _GROUP_PROTOCOLS.get(protocol, (protocol,))
        require(fits, f"A {protocol} listener cannot forward to {arn}", "IncompatibleProtocols")
        if group.settings.get("ProtocolVersion") in ("GRPC", "HTTP2"):
            message = f"The protocol version of {arn} needs an HTTPS listener"
            require(protocol == "HTTPS", message, "InvalidLoadBalancerAction")
        configurable(group.vpc_id in ("", balancer.vpc_id), f"{arn} is in another VPC than the load balancer")
        if group.attributes.get("stickiness.enabled") == "true":
            require_group_stickiness(action)


def _require_room_for_groups(call: Call, balancer: Any, action: Json, replacing: Any) -> None:
    others = [each.data for rule in find.rules_of(balancer) if rule is not replacing for each in rule.actions]
    groups = {arn for each in (action, *others) for arn in find.forwarded_to(each)}
    quota = call.account.quotas.target_groups_per_load_balancer
    at_most(groups, quota, "unique target groups", "TooManyUniqueTargetGroupsPerLoadBalancer")


def _expand_redirect(action: Json, protocol: str, port: int) -> None:
    require("RedirectConfig" in action, "A redirect configuration must be specified")
    config = action["RedirectConfig"] = {**_UNCHANGED, "Query": "#{query}", **action["RedirectConfig"]}
    here = {"Protocol": protocol, "Port": str(port)}
    loops = all(config[key] in (same, here.get(key)) for key, same in _UNCHANGED.items())
    require(not loops, "The redirect would create a loop", "InvalidLoadBalancerAction")
    downgrades = (protocol, config["Protocol"]) == ("HTTPS", "HTTP")
    require(not downgrades, "You cannot redirect HTTPS to HTTP", "InvalidLoadBalancerAction")


def checked_conditions(conditions: list[Json]) -> list[Json]:
    require(conditions, "A condition must be specified")
    expanded = [_expand_condition(condition) for condition in conditions]
    once = [each["Field"] for each in expanded if each["Field"] not in _REPEATABLE]
    require(len(set(once)) == len(once), "A rule can only have one condition of each of these fields")
    values = [value for condition in expanded for value in _values(condition)]
    at_most(values, 5, "condition values of a rule")
    wildcards = [
        c for each in expanded for c in str(each[_CONFIGS[each["Field"]]].get("Values")) if c in "*?"
    ]
    at_most(wildcards, 6, "wildcards of a rule")
    return expanded


def _values(condition: Json) -> list[Any]:
    config = condition[_CONFIGS[condition["Field"]]]
    return [*config.get("Values", []), *config.get("RegexValues", [])]


def _expand_condition(condition: Json) -> Json:
    field = condition.get("Field", "")
    require(field in _CONFIGS, f"Condition field '{field}' must be one of {', '.join(_CONFIGS)}")
    plain = {key: condition[key] for key in ("Values", "RegexValues") if condition.get(key)}
    config = condition.get(_CONFIGS[field])
    require(not (plain and config), f"You cannot give both Values and {_CONFIGS[field]}")
    require(not plain or field in _WITH_PLAIN_VALUES, f"A {field} condition needs {_CONFIGS[field]}")
    expanded = {"Field": field, _CONFIGS[field]: config or plain}
    values = _values(expanded)
    require(values, f"A {field} condition needs a value")
    require(all(len(value) <= 128 for value in values), "A condition value is over 128 characters")
    if field == "host-header":
        require(
            all("." in value for value in expanded[_CONFIGS[field]].get("Values", [])),
            "A host must contain a '.'",
        )
    return {**expanded, **(config or plain)} if field in _WITH_PLAIN_VALUES else expanded
