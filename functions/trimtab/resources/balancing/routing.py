"""Listener actions and rule conditions in one form. AWS reads them back expanded."""

import copy
from collections.abc import Sequence
from typing import Any

from trimtab.model.graph import Props
from trimtab.model.names import bare_host, name_stem
from trimtab.unmodelled import UNMODELLED

OIDC = "AuthenticateOidcConfig"
ACTION_CONFIGS = {
    "forward": "ForwardConfig",
    "redirect": "RedirectConfig",
    "fixed-response": "FixedResponseConfig",
    "authenticate-oidc": OIDC,
    "authenticate-cognito": "AuthenticateCognitoConfig",
    "jwt-validation": "JwtValidationConfig",
}
_LEFT_OUT = {
    "SessionCookieName": "AWSELBAuthSessionCookie",
    "Scope": "openid",
    "SessionTimeout": 604800,
    "OnUnauthenticatedRequest": "authenticate",
}
_NEVER_READ_BACK = ("ClientSecret", "UseExistingClientSecret")
_REDIRECT_DEFAULTS = {
    "Protocol": "#{protocol}",
    "Host": "#{host}",
    "Port": "#{port}",
    "Path": "/#{path}",
    "Query": "#{query}",
}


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


def in_order(actions: Sequence[Any]) -> list[Any]:
    return sorted(actions, key=lambda action: action.get("Order", 1))


def sign_ins(actions: Sequence[Any]) -> list[Any]:
    """All that a request has to pass before the action that routes it."""
    return in_order(actions)[:-1]


def plain_actions(actions: Sequence[Any]) -> list[Props]:
    return [_plain_action(action) for action in in_order(actions)]


def _plain_action(action: Any) -> Props:
    config = action.get(ACTION_CONFIGS.get(action["Type"], ""), {})
    config = {name: value for name, value in config.items() if name not in (UNMODELLED, *_NEVER_READ_BACK)}
    if action["Type"] == "forward":
        sticky = action.get("ForwardConfig", {}).get("TargetGroupStickinessConfig", {})
        stickiness = {"stickiness": sticky.get("DurationSeconds")} if sticky.get("Enabled") else {}
        return {"forward": weights([action]), **stickiness}
    if action["Type"] == "redirect":
        return {"redirect": {k: v for k, v in config.items() if _REDIRECT_DEFAULTS.get(k) != v}}
    if action["Type"] == "fixed-response":
        return {"fixed_response": {k: v for k, v in config.items() if v}}
    if "AdditionalClaims" in config:
        config["AdditionalClaims"] = {
            one["Name"]: [one["Format"], *sorted(one["Values"])] for one in config["AdditionalClaims"]
        }
    return {action["Type"]: {k: v for k, v in config.items() if v and _LEFT_OUT.get(k) != v}}


def with_outside_weights(wanted: list[Any], held: Sequence[Any]) -> list[Any]:
    """The wanted actions, weighted as a blue/green tool left them. A replacement inherits its weight."""
    current = weights(held)
    actions = copy.deepcopy(wanted)
    groups = actions[-1].get("ForwardConfig", {}).get("TargetGroups", [])
    forebears = _forebears([group["TargetGroupArn"] for group in groups], list(current))
    strangers = [group["TargetGroupArn"] for group in groups if group["TargetGroupArn"] not in forebears]
    gone = [arn for arn in current if arn not in forebears.values()]
    if forebears and len(strangers) == len(gone) == 1:  # one group has a new key
        forebears[strangers[0]] = gone[0]
    for group in groups:
        group["Weight"] = current.get(forebears.get(group["TargetGroupArn"], ""), 0)
    return actions if any(group["Weight"] for group in groups) else wanted


def shared_groups(held: Sequence[Any], wanted: Sequence[Any]) -> int:
    """How many of the wanted groups the held actions forward to, or to what they replace."""
    arns = list(weights(wanted))
    stems = [_stem(arn) for arn in arns]
    # Exact names such as app-blue and app-green have one stem, which may be a neighbour's too.
    return sum(
        arn == old or stems.count(_stem(arn)) == 1
        for arn, old in _forebears(arns, list(weights(held))).items()
    )


def _forebears(wanted: list[str], held: list[str]) -> dict[str, str]:
    """For each wanted group that has one, the held group that it is or replaces."""
    forebears = {arn: arn for arn in wanted if arn in held}
    for arn in wanted:
        free = (old for old in held if old not in forebears.values() and _stem(old) == _stem(arn))
        if arn not in forebears and (old := next(free, None)):
            forebears[arn] = old
    return forebears


def same_actions(held: Sequence[Any], wanted: Sequence[Any], outside_weights: bool) -> bool:
    """A blue/green tool may also drop the idle group from the action altogether."""
    if outside_weights and weights(held).keys() < weights(wanted).keys():
        return bool(weights(held)) and plain_actions(held)[:-1] == plain_actions(wanted)[:-1]
    return plain_actions(held) == plain_actions(wanted)


def _stem(group_arn: str) -> str:
    return name_stem(group_arn.split("/")[-2]) if group_arn.startswith("arn:") else group_arn
