"""What a listener or a rule does with a request."""

from typing import Any

from trimtab.importers.draft import present
from trimtab.importers.live.account import Account, Fields, Inexpressible, keys_of, lone, require_read, stated
from trimtab.model.durations import format_duration
from trimtab.model.graph import Props
from trimtab.resources.balancing import consumers
from trimtab.resources.balancing.routing import weights

_REDIRECT: Fields = {
    "protocol": ("Protocol", "#{protocol}"),
    "host": ("Host", "#{host}"),
    "port": ("Port", "#{port}"),
    "path": ("Path", "/#{path}"),
    "query": ("Query", "#{query}"),
    "status": ("StatusCode", "HTTP_301"),
}
_FIXED_RESPONSE: Fields = {
    "status": ("StatusCode", None),
    "content_type": ("ContentType", "text/plain"),
    "body": ("MessageBody", ""),
}
_SESSION: Fields = {
    "scope": ("Scope", "openid"),
    "session_cookie": ("SessionCookieName", "AWSELBAuthSessionCookie"),
    "session_timeout": ("SessionTimeout", 604800),
    "on_unauthenticated": ("OnUnauthenticatedRequest", "authenticate"),
    "extra_params": ("AuthenticationRequestExtraParams", None),
}
_OIDC: Fields = {
    "issuer": ("Issuer", None),
    "authorization_endpoint": ("AuthorizationEndpoint", None),
    "token_endpoint": ("TokenEndpoint", None),
    "user_info_endpoint": ("UserInfoEndpoint", None),
    "client_id": ("ClientId", None),
    **_SESSION,
}
_COGNITO: Fields = {
    "user_pool": ("UserPoolArn", None),
    "client_id": ("UserPoolClientId", None),
    "domain": ("UserPoolDomain", None),
    **_SESSION,
}
_JWT: Fields = {
    "issuer": ("Issuer", None),
    "jwks_endpoint": ("JwksEndpoint", None),
    "claims": ("AdditionalClaims", None),
}
_CLAIM: Fields = {"values": ("Values", None), "format": ("Format", "single-string")}
_SIGN_INS = {
    "authenticate-oidc": ("oidc", "AuthenticateOidcConfig", _OIDC),
    "authenticate-cognito": ("cognito", "AuthenticateCognitoConfig", _COGNITO),
    "jwt-validation": ("jwt", "JwtValidationConfig", _JWT),
}
_STAYS_IN_AWS = ("ClientSecret", "UseExistingClientSecret")


def import_actions(account: Account, actions: list[Any]) -> Props:
    route: Props = {}
    for action in sorted(actions, key=lambda action: action.get("Order", 1)):
        field, value = _action(account, action)
        if field in route:
            raise Inexpressible(f"it has two actions for {field}")
        route[field] = value
    return route


def _action(account: Account, action: Any) -> tuple[str, Any]:
    if action["Type"] == "forward":
        return "forward", _forward(account, action)
    if action["Type"] == "redirect":
        return "redirect", _with_numbers(_config(action, "RedirectConfig", _REDIRECT))
    if action["Type"] == "fixed-response":
        response = _with_numbers(_config(action, "FixedResponseConfig", _FIXED_RESPONSE))
        return "fixed_response", lone(response, "status")
    if action["Type"] not in _SIGN_INS:
        raise Inexpressible(f"it has an action of type {action['Type']}")
    method, holder, fields = _SIGN_INS[action["Type"]]
    settings = _config(action, holder, fields)
    if "session_timeout" in settings:
        settings["session_timeout"] = format_duration(settings["session_timeout"])
    if "claims" in settings:
        settings["claims"] = {one["Name"]: lone(stated(one, _CLAIM), "values") for one in settings["claims"]}
    return "authenticate", {method: settings}


def _config(action: Any, holder: str, fields: Fields) -> Props:
    require_read(f"its {action['Type']} action", action[holder], [*keys_of(fields), *_STAYS_IN_AWS])
    return stated(action[holder], fields)


def _with_numbers(values: Props) -> Props:
    return values | {
        key: int(values[key].removeprefix("HTTP_")) for key in ("port", "status") if key in values
    }


def _forward(account: Account, action: Any) -> Any:
    by_arn = weights([action])
    groups: Any = {arn.split("/")[-2]: weight for arn, weight in by_arn.items()}
    if set(groups.values()) == {1}:
        groups = list(groups) if len(groups) > 1 else next(iter(groups))
    sticky = action.get("ForwardConfig", {}).get("TargetGroupStickinessConfig", {})
    # ECS shifts the weights itself in a blue/green deployment.
    is_weighed_by_ecs = len(by_arn) > 1 and all(consumers.ecs_obstacles(account.scope, arn) for arn in by_arn)
    forward = present(
        groups=groups,
        stickiness=format_duration(sticky["DurationSeconds"]) if sticky.get("Enabled") else None,
        weights="external" if is_weighed_by_ecs else None,
    )
    return lone(forward, "groups")
