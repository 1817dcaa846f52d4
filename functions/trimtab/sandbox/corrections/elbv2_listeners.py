"""Listeners and their certificates. On moto's model, `certificates` holds only the extra ones."""

import copy
import secrets
from typing import Any, cast

from moto.elbv2.models import FakeListener
from moto.elbv2.ssl_policies import SSL_POLICIES

from trimtab.sandbox.corrections import elbv2_lookup as find
from trimtab.sandbox.corrections.acm import require_certificate
from trimtab.sandbox.corrections.checks import at_most, require, within
from trimtab.sandbox.corrections.elbv2_guards import checked_mutual_tls, with_its_secret
from trimtab.sandbox.corrections.elbv2_routing import checked_actions
from trimtab.sandbox.corrections.registry import Call, Json, after, before, instead

_PROTOCOLS = {
    "application": ("HTTP", "HTTPS"),
    "network": ("TCP", "TLS", "UDP", "TCP_UDP", "QUIC", "TCP_QUIC"),
}
_SECURE = ("HTTPS", "TLS")
_TLS_FIELDS = ("Certificates", "SslPolicy", "AlpnPolicy", "MutualAuthentication")
_FIELDS = ("Port", "Protocol", *_TLS_FIELDS)
_DEFAULT_POLICY = "ELBSecurityPolicy-2016-08"


def _view(listener: Any) -> Json:
    return {
        "ListenerArn": listener.arn,
        "LoadBalancerArn": listener.load_balancer_arn,
        "DefaultActions": [action.data for action in listener.default_actions],
        **listener.settings,
    }


def _settings(call: Call, balancer: Any, current: Json) -> Json:
    """What a listener is, its actions aside, once the call's fields are applied to `current`."""
    given = {key: call.params[key] for key in _FIELDS if call.params.get(key)}
    settings = {**current, **given}
    protocol = settings.get("Protocol")
    require(protocol in _PROTOCOLS[balancer.type], f"The protocol must be one of {_PROTOCOLS[balancer.type]}")
    within(settings.get("Port", 0), 1, 65535, "port")
    if protocol not in _SECURE:
        require(not set(given) & set(_TLS_FIELDS), f"A {protocol} listener takes no certificate or policy")
        return {key: value for key, value in settings.items() if key not in _TLS_FIELDS}
    certificates = settings.get("Certificates", [])
    require(len(certificates) == 1, f"Exactly one certificate must be specified for a {protocol} listener")
    require("IsDefault" not in certificates[0], "IsDefault cannot be set for the default certificate")
    if "Certificates" in given:
        require_certificate(call, certificates[0]["CertificateArn"])
    policy = settings.setdefault("SslPolicy", _DEFAULT_POLICY)
    known = policy.replace("-FIPS-2023-04", "-2021-06") in SSL_POLICIES  # moto lacks the FIPS twins
    require(known, f"SSL policy '{policy}' not found", "SSLPolicyNotFound")
    if protocol == "HTTPS":
        require("AlpnPolicy" not in given, "Only a TLS listener takes an ALPN policy")
        settings.setdefault("MutualAuthentication", {"Mode": "off"})
    if "MutualAuthentication" in given:
        settings["MutualAuthentication"] = checked_mutual_tls(call, balancer, given["MutualAuthentication"])
    return settings


def _actions(call: Call, balancer: Any, settings: Json, actions: list[Json], listener: Any = None) -> Any:
    replacing = listener and listener._default_rule[0]
    return checked_actions(
        call, balancer, settings["Protocol"], settings["Port"], copy.deepcopy(actions), replacing
    )


def _apply(call: Call, balancer: Any, listener: Any, settings: Json, actions: list[Any]) -> Json:
    listener.settings, listener.protocol, listener.port = settings, settings["Protocol"], settings["Port"]
    listener.certificate = settings.get("Certificates", [{}])[0].get("CertificateArn")
    if not listener.certificate:
        listener.certificates = []
    listener.default_actions = listener._default_rule[0].actions = actions
    find.relink(call, balancer)
    return {"Listeners": [_view(listener)]}


def _on_port(balancer: Any, port: int | None) -> Any:
    return next((each for each in balancer.listeners.values() if each.port == port), None)


@before("elbv2", "CreateListener")
def an_identical_create_returns_the_existing_listener(call: Call) -> Json | None:
    balancer = find.balancer(call)
    if not (existing := _on_port(balancer, call.params.get("Port"))):
        return None
    settings = _settings(call, balancer, {})
    actions = [
        each.data for each in _actions(call, balancer, settings, call.params["DefaultActions"], existing)
    ]
    same = (settings, actions) == (existing.settings, _view(existing)["DefaultActions"])
    require(same, "A listener already exists on this port for this load balancer", "DuplicateListener")
    return {"Listeners": [_view(existing)]}


@instead("elbv2", "CreateListener")
def a_listener_fits_its_load_balancer_and_groups(call: Call) -> Json:
    balancer = find.balancer(call)
    at_most(
        balancer.listeners,
        call.account.quotas.listeners_per_load_balancer - 1,
        "listeners",
        "TooManyListeners",
    )
    settings = _settings(call, balancer, {})
    actions = _actions(call, balancer, settings, call.params["DefaultActions"])
    arn = f"{balancer.arn.replace(':loadbalancer/', ':listener/')}/{secrets.token_hex(8)}"
    listener = cast(Any, FakeListener)(
        balancer.arn, arn, settings["Protocol"], settings["Port"], "", None, actions, None
    )
    balancer.listeners[arn] = listener
    call.backend.tagging_service.tag_resource(arn, call.params.get("Tags"))
    return _apply(call, balancer, listener, settings, actions)


@instead("elbv2", "ModifyListener")
def a_change_keeps_omitted_fields_and_extra_certificates(call: Call) -> Json:
    listener = find.listener(call)
    balancer = find.balancer(call, listener.load_balancer_arn)
    settings = _settings(call, balancer, listener.settings)
    free = _on_port(balancer, settings["Port"]) in (None, listener)
    require(free, "A listener already exists on this port for this load balancer", "DuplicateListener")
    wanted = call.params.get("DefaultActions") or [with_its_secret(one) for one in listener.default_actions]
    return _apply(call, balancer, listener, settings, _actions(call, balancer, settings, wanted, listener))


@instead("elbv2", "DescribeListeners")
def one_missing_listener_fails_the_batch(call: Call) -> Json:
    arns = call.params.get("ListenerArns", [])
    require(bool(arns) != ("LoadBalancerArn" in call.params), "Give listener ARNs or a load balancer ARN")
    at_most(arns, 20, "listenerArns")
    found = [find.listener(call, arn) for arn in arns] or list(find.balancer(call).listeners.values())
    found, marker = find.paged(call, found)
    return {"Listeners": [_view(listener) for listener in found], "NextMarker": marker}


@instead("elbv2", "DeleteListener")
def a_deleted_listener_frees_its_groups(call: Call) -> Json:
    listener = find.listener(call)
    balancer = find.balancer(call, listener.load_balancer_arn)
    del balancer.listeners[listener.arn]
    find.relink(call, balancer)
    return {}


@instead("elbv2", "AddListenerCertificates")
def extra_certificates_are_real_and_listed_once(call: Call) -> Json:
    listener = find.listener(call)
    require(listener.protocol in _SECURE, f"A {listener.protocol} listener takes no certificate")
    at_most(call.params["Certificates"], 1, "certificates")
    arn = call.params["Certificates"][0]["CertificateArn"]
    require_certificate(call, arn)
    if arn not in listener.certificates:
        siblings = find.balancer(call, listener.load_balancer_arn).listeners.values()
        extras = [arn, *(extra for each in siblings for extra in each.certificates)]
        at_most(extras, call.account.quotas.certificates_per_load_balancer, "extras", "TooManyCertificates")
        listener.certificates.append(arn)
    return {"Certificates": [{"CertificateArn": arn, "IsDefault": False}]}


@before("elbv2", "RemoveListenerCertificates")
def the_default_certificate_cannot_be_removed(call: Call) -> None:
    listener = find.listener(call)
    for each in call.params["Certificates"]:
        removable = (
            each["CertificateArn"] != listener.certificate or listener.certificate in listener.certificates
        )
        require(removable, "The default certificate cannot be removed", "OperationNotPermitted")


@after("elbv2", "DescribeListenerCertificates")
def the_default_certificate_is_listed_apart_from_the_extras(call: Call, answer: Json) -> None:
    default = find.listener(call).certificate
    extras = [{**each, "IsDefault": False} for each in answer["Certificates"]]
    answer["Certificates"] = [{"CertificateArn": default, "IsDefault": True}, *extras] if default else []
