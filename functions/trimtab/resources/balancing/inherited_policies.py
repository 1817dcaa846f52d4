"""The policies on an adopted classic load balancer's listeners. They go by meaning, and not by name."""

from collections.abc import Mapping
from dataclasses import replace

from trimtab.aws import Aws, ignoring
from trimtab.model.graph import Props
from trimtab.model.unstated import Unstated
from trimtab.resources.kind import Work

TLS = "SSLNegotiationPolicyType"
REFERENCE = "Reference-Security-Policy"
_PREDEFINED = "ELBSecurityPolicy-"
_TLS_NAME = "PolicyNames:tls"


def describe_policies(aws: Aws, load_balancer: str) -> dict[str, Props]:
    """The attributes of each by its name, with its `Type`."""
    with ignoring("LoadBalancerNotFound"):
        described = aws.elb.describe_load_balancer_policies(LoadBalancerName=load_balancer)
        return {
            one["PolicyName"]: {"Type": one["PolicyTypeName"]}
            | {a["AttributeName"]: a["AttributeValue"] for a in one.get("PolicyAttributeDescriptions", [])}
            for one in described["PolicyDescriptions"]
        }
    return {}


def inherit_policies(work: Work, unstated: Unstated) -> None:
    """A listener's TLS policy is remembered as if it were a field."""
    listeners = work.held.props["Listeners"] if work.found else []
    named = [one | {_TLS_NAME: _tls_name(one, work.held.raw)} for one in listeners]
    work.fill(unstated, {"Listeners": named})
    unstated_tls = [one.pop(_TLS_NAME, None) for one in work.node.props["Listeners"]]
    if work.found:
        _keep_policies(work, work.found.raw, unstated_tls)


def _tls_name(listener: Props, held: Mapping[str, Props]) -> str | None:
    return next((name for name in listener["PolicyNames"] if _policy(name, held)["Type"] == TLS), None)


def _policy(name: str, held: Mapping[str, Props]) -> Props:
    return held.get(name, {"Type": TLS, REFERENCE: name})  # a predefined one need not be listed


def _keep_policies(work: Work, held: Mapping[str, Props], unstated_tls: list[str | None]) -> None:
    """One stays unless the spec asks for something else in its place."""
    wanted = work.node.props["Policies"]
    by_port = {one["LoadBalancerPort"]: one for one in work.held.props["Listeners"]}
    listeners = []
    for at, listener in enumerate(work.node.props["Listeners"]):
        names, before = list(listener["PolicyNames"]), by_port.get(listener["LoadBalancerPort"], {})
        for name in before.get("PolicyNames", []):
            policy = _policy(name, held)
            is_tls = policy["Type"] == TLS
            ours = next((one for one in listener["PolicyNames"] if _is_tls(wanted[one]) == is_tls), None)
            if ours and is_tls and (own := unstated_tls[at]):
                names[names.index(ours)] = own if own in held or own.startswith(_PREDEFINED) else name
            elif ours and _means(policy, wanted[ours]):
                names[names.index(ours)] = name
            elif not (ours or is_tls or name in work.claimed("policy")) and "HTTP" in listener["Protocol"]:
                names.append(name)
        listeners.append(listener | {"PolicyNames": names})
    used = {name for listener in listeners for name in listener["PolicyNames"]}
    policies = {name: settings for name, settings in wanted.items() if name in used}
    work.node = replace(work.node, props=work.node.props | {"Listeners": listeners, "Policies": policies})


def _is_tls(settings: Props) -> bool:
    return settings.get("PolicyTypeName") == TLS


def _means(held: Props, settings: Props) -> bool:
    if _is_tls(settings):
        return all(held.get(a["AttributeName"]) == a["AttributeValue"] for a in settings["PolicyAttributes"])
    is_alike = ("CookieName" in held) == ("CookieName" in settings)
    return is_alike and all(held.get(name) == str(value) for name, value in settings.items())
