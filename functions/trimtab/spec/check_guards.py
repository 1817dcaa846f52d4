"""Checks of sign-in and client certificates."""

from trimtab.spec.checking import Place, check, exactly_one, forbid
from trimtab.spec.guards import SIGN_INS, Jwt
from trimtab.spec.listeners import Listener, Routed
from trimtab.spec.load_balancers import LoadBalancer

MAX_VERIFYING_LISTENERS = 2
_FOR_VERIFY = ("trust_store", "ignore_expiry", "advertise_ca_names", "identities")
_ALWAYS_CHECKED = ("exp", "iss", "nbf", "iat")


@check
def check_guards(balancer: LoadBalancer, at: Place) -> None:
    if balancer.type != "application":
        forbid(balancer, at, ["waf"], balancer.described, "only type: application has this")
    for listener, place in at["listeners"].each(balancer.listeners):
        _mutual_tls(balancer, listener, place)
        _sign_ins(balancer, listener, place)
    verifying = [one for one in balancer.listeners if one.mutual_tls and one.mutual_tls.mode == "verify"]
    if balancer.type == "application" and len(verifying) > MAX_VERIFYING_LISTENERS:
        at["listeners"].refuse(
            f"AWS allows {MAX_VERIFYING_LISTENERS} listeners that verify client certificates",
            "use passthrough, or a second load balancer",
        )


@check
def _mutual_tls(balancer: LoadBalancer, listener: Listener, at: Place) -> None:
    if not (mutual := listener.mutual_tls):
        return
    if balancer.type == "classic":
        forbid(listener, at, ["mutual_tls"], balancer.described, "use type: application or network")
    elif mutual.mode != "none" and not listener.secure:
        forbid(listener, at, ["mutual_tls"], f"{listener.protocol} listeners", "give it a certificate")
    elif mutual.mode == "passthrough" and balancer.type == "network":
        at["mutual_tls"].refuse("a network load balancer has no passthrough", "use verify, or protocol: TCP")
    elif mutual.mode != "verify":
        forbid(mutual, at["mutual_tls"], _FOR_VERIFY, f"mode: {mutual.mode}", "remove it, or use verify")
    elif not mutual.trust_store:
        at["mutual_tls"].refuse("needs a trust store to verify", "write {mode: verify, trust_store: NAME}")
    elif balancer.type == "application":
        forbid(mutual, at["mutual_tls"], ["identities"], balancer.described, "only type: network has this")


@check
def _sign_ins(balancer: LoadBalancer, listener: Listener, at: Place) -> None:
    if balancer.type != "application":
        forbid(listener, at, ["authenticate"], balancer.described, "only type: application has this")
        return
    _sign_in(listener, listener, at["authenticate"])
    for rule, place in at["rules"].each(listener.rules):
        _sign_in(listener, rule, place["authenticate"])


@check
def _sign_in(listener: Listener, route: Routed, at: Place) -> None:
    if not (sign_in := route.authenticate):
        return
    exactly_one(sign_in, at, SIGN_INS if not sign_in.method else ("method", *SIGN_INS))
    is_known = not listener.existing or listener.given("protocol")
    if not sign_in.method and is_known and listener.protocol != "HTTPS":
        at.refuse("AWS signs in only over HTTPS", "give the listener a certificate")
    if sign_in.jwt:
        _claims(sign_in.jwt, at["jwt"]["claims"])


@check
def _claims(jwt: Jwt, at: Place) -> None:
    for name, claim in jwt.claims.items():
        if name in _ALWAYS_CHECKED:
            at[name].refuse("is always checked", "remove it")
        elif claim.format == "space-separated-values" and any(" " in value for value in claim.values):
            at[name].refuse("has a value with a space", "list each value apart")
