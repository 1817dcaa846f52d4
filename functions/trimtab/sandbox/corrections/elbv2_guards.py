"""Sign-in, mutual TLS with its trust stores, listener attributes, and web ACLs."""

import secrets
from typing import Any

from moto.elbv2.models import FakeAction

from trimtab.sandbox.corrections import elbv2_lookup as find
from trimtab.sandbox.corrections.checks import key_values, require, valid_name
from trimtab.sandbox.corrections.registry import Call, Json, before, instead

_OIDC = "AuthenticateOidcConfig"
_CONFIGS = {
    "authenticate-oidc": _OIDC,
    "authenticate-cognito": "AuthenticateCognitoConfig",
    "jwt-validation": "JwtValidationConfig",
}
_SESSION = {
    "SessionCookieName": "AWSELBAuthSessionCookie",
    "Scope": "openid",
    "SessionTimeout": 604800,
    "OnUnauthenticatedRequest": "authenticate",
    "AuthenticationRequestExtraParams": {},
}
_MODES = {"application": ("off", "passthrough", "verify"), "network": ("off", "verify")}
_ATTRIBUTES = {
    "application": {"routing.http.response.server.enabled": "true"},
    "network": {"tcp.idle_timeout.seconds": "350"},
}


def expand_sign_ins(actions: list[Json], balancer: Any, protocol: str, replacing: Any) -> None:
    """A type that is not known here passes, so that a test can stand for one that AWS adds."""
    for action in (one for one in actions if one["Type"] in _CONFIGS):
        name = _CONFIGS[action["Type"]]
        require(name in action, f"A {action['Type']} action needs {name}")
        is_https = (balancer.type, protocol) == ("application", "HTTPS")
        require(is_https, f"Only HTTPS listeners take {action['Type']}", "InvalidLoadBalancerAction")
        config = action[name] = (
            action[name] if action["Type"] == "jwt-validation" else _SESSION | action[name]
        )
        if config.pop("UseExistingClientSecret", False):
            require("ClientSecret" not in config, "Give a client secret, or use the existing one")
            held = (getattr(one, "secret", None) for one in (replacing.actions if replacing else ()))
            config["ClientSecret"] = next(filter(None, held), None)
        require(name != _OIDC or config.get("ClientSecret"), "A client secret must be specified")


def with_secret_apart(action: Json) -> FakeAction:
    """So that it is never read back."""
    secret = action.get(_OIDC, {}).pop("ClientSecret", None)
    made = FakeAction(action)
    vars(made)["secret"] = secret
    return made


def with_its_secret(action: Any) -> Json:
    data: Json = action.data
    return data | {_OIDC: data[_OIDC] | {"ClientSecret": action.secret}} if _OIDC in data else data


class _TrustStores(dict[str, Json]):
    """By ARN."""


@instead("elbv2", "CreateTrustStore")
def a_trust_store_is_active_at_once(call: Call) -> Json:
    valid_name(name := call.params["Name"])
    place = f"arn:aws:elasticloadbalancing:{call.region}:{call.account.id}"
    arn = f"{place}:truststore/{name}/{secrets.token_hex(8)}"
    store = call.account.memory(_TrustStores)[arn] = {"Name": name, "TrustStoreArn": arn, "Status": "ACTIVE"}
    return {"TrustStores": [store]}


@instead("elbv2", "DescribeTrustStores")
def a_missing_trust_store_fails_the_call(call: Call) -> Json:
    asked = {*call.params.get("Names", []), *call.params.get("TrustStoreArns", [])}
    here = [one for arn, one in call.account.memory(_TrustStores).items() if f":{call.region}:" in arn]
    found = [one for one in here if not asked or asked & {one["Name"], one["TrustStoreArn"]}]
    require(len(found) >= len(asked), "One or more trust stores not found", "TrustStoreNotFound")
    return {"TrustStores": found}


def checked_mutual_tls(call: Call, balancer: Any, config: Json) -> Json:
    mode = config.get("Mode", "off")
    require(mode in _MODES[balancer.type], f"The mode must be one of {_MODES[balancer.type]}")
    if mode != "verify":
        require(config.keys() <= {"Mode"}, f"The mode {mode} takes no other setting")
        return {"Mode": mode}
    is_known = config.get("TrustStoreArn") in call.account.memory(_TrustStores)
    require(is_known, "The trust store does not exist", "TrustStoreNotFound")
    defaults = {"IgnoreClientCertificateExpiry": False, "AdvertiseTrustStoreCaNames": "off"}
    return defaults | config | {"TrustStoreAssociationStatus": "active"}


@instead("elbv2", "DescribeListenerAttributes", "ModifyListenerAttributes")
def listener_attributes_fit_the_type(call: Call) -> Json:
    listener = find.listener(call)
    kind = find.balancer(call, listener.load_balancer_arn).type
    given = {one["Key"]: one.get("Value", "") for one in call.params.get("Attributes", [])}
    for key in given:
        require(key.startswith("routing.http.") == (kind == "application"), f"'{key}' is not recognized")
    listener.set_attributes = getattr(listener, "set_attributes", {}) | given
    return {"Attributes": key_values(_ATTRIBUTES[kind] | listener.set_attributes)}


@before("wafv2", "AssociateWebACL", "DisassociateWebACL", "GetWebACLForResource")
def a_web_acl_needs_an_alb_and_takes_the_last_ones_place(call: Call) -> None:
    arn = call.params["ResourceArn"]
    balancer = call.backend_of("elbv2").load_balancers.get(arn)
    require(balancer, "The resource does not exist", "WAFNonexistentItemException")
    require(balancer.type == "application", "The ARN is not valid", "WAFInvalidParameterException")
    if call.params.get("WebACLArn") in call.backend.wacls:
        call.backend.disassociate_web_acl(arn)
