"""Listener actions and rule conditions in one form. AWS reads them back expanded."""

import copy
from collections.abc import Sequence
from typing import Any

from trimtab.model.graph import Props, pick
from trimtab.model.names import bare_host, name_stem

_REDIRECT_DEFAULTS = {
    "Protocol": "#{protocol}",
    "Host": "#{host}",
    "Port": "#{port}",
    "Path": "/#{path}",
    "Query": "#{query}",
}
_CONDITION_CONFIGS = {
    "host-header": "HostHeaderConfig",
    "path-pattern": "PathPatternConfig",
    "http-header": "HttpHeaderConfig",
    "http-request-method": "HttpRequestMethodConfig",
    "query-string": "QueryStringConfig",
    "source-ip": "SourceIpConfig",
}
_IN_ANY_CASE = ("host-header", "http-header", "query-string")  # as AWS matches them


def weights(actions: Sequence[Any]) -> dict[str, int]:
    """By target group ARN."""
    for action in actions:
        if action["Type"] == "forward":
            groups = action.get("ForwardConfig", {}).get("TargetGroups") or [action]
            return {g["TargetGroupArn"]: g.get("Weight", 1) if len(groups) > 1 else 1 for g in groups}
    return {}


def receivers(actions: Sequence[Any]) -> set[str]:
    """Handles of the groups that get traffic."""
    return {bare_host(arn) for arn, weight in weights(actions).items() if weight}


def plain_actions(actions: Sequence[Any]) -> list[Props]:
    return [_plain_action(action) for action in sorted(actions, key=lambda action: action.get("Order", 1))]


def _plain_action(action: Any) -> Props:
    if action["Type"] == "forward":
        sticky = action.get("ForwardConfig", {}).get("TargetGroupStickinessConfig", {})
        stickiness = {"stickiness": sticky.get("DurationSeconds")} if sticky.get("Enabled") else {}
        return {"forward": weights([action]), **stickiness}
    if action["Type"] == "redirect":
        return {
            "redirect": {k: v for k, v in action["RedirectConfig"].items() if _REDIRECT_DEFAULTS.get(k) != v}
        }
    if action["Type"] == "fixed-response":
        return {"fixed_response": {k: v for k, v in action["FixedResponseConfig"].items() if v}}
    return pick(action, "Type")


def plain_conditions(conditions: Sequence[Any]) -> dict[str, list[str]]:
    plain = {}
    for condition in conditions:
        field = condition["Field"]
        config = condition.get(_CONDITION_CONFIGS.get(field, "")) or condition
        values = config.get("Values") or condition.get("Values") or []
        if field == "query-string":
            values = [f"{pair.get('Key', '')}={pair['Value']}" for pair in values]
        elif field == "http-header":
            field += f" {config['HttpHeaderName'].lower()}"
        if condition["Field"] in _IN_ANY_CASE:
            values = [value.lower() for value in values]
        plain[field] = sorted([*values, *(f"regex {value}" for value in config.get("RegexValues") or [])])
    return plain


def with_outside_weights(wanted: list[Any], held: Sequence[Any]) -> list[Any]:
    """The wanted actions, weighted as a blue/green tool left them. A replacement inherits its weight."""
    current = weights(held)
    actions = copy.deepcopy(wanted)
    groups = actions[-1].get("ForwardConfig", {}).get("TargetGroups", [])
    ours = {group["TargetGroupArn"] for group in groups}
    outgoing = [arn for arn in current if arn not in ours]
    for group in groups:
        arn = group["TargetGroupArn"]
        if arn not in current:
            arn = next((old for old in outgoing if _stem(old) == _stem(arn)), "")
            outgoing = [old for old in outgoing if old != arn]
        group["Weight"] = current.get(arn, 0)
    return actions if any(group["Weight"] for group in groups) else wanted


def same_actions(held: Sequence[Any], wanted: Sequence[Any], outside_weights: bool) -> bool:
    """A blue/green tool may also drop the idle group from the action altogether."""
    if outside_weights and weights(held).keys() < weights(wanted).keys():
        return bool(weights(held))
    return plain_actions(held) == plain_actions(wanted)


def _stem(group_arn: str) -> str:
    return name_stem(group_arn.split("/")[-2]) if group_arn.startswith("arn:") else group_arn
