"""The listeners that we add to a classic load balancer, with their TLS and stickiness policies."""

from collections.abc import Collection, Mapping
from typing import Any

from trimtab.aws import ignoring
from trimtab.model.changes import Diff
from trimtab.model.graph import Node, Props, pick
from trimtab.model.stages import Stage
from trimtab.resources.balancing.certificates import CERTIFICATE_REFUSALS
from trimtab.resources.balancing.classic_load_balancer import describe_classic
from trimtab.resources.balancing.expiry import expiry_notes, expiry_outputs
from trimtab.resources.balancing.inherited_policies import describe_policies, inherit_policies
from trimtab.resources.balancing.mutual_tls import MUTUAL_TLS
from trimtab.resources.balancing.sign_in import FIRST_REMOVE_IT, RULES_SIGN_IN, SIGN_IN
from trimtab.resources.base import Resource, Scope
from trimtab.resources.batching import send_in_batches
from trimtab.resources.kind import Found, Teardown, Work

_ROUTE = ("LoadBalancerPort", "Protocol", "InstancePort", "InstanceProtocol")
_REFUSALS = (*CERTIFICATE_REFUSALS, "DuplicateListener", "InvalidConfigurationRequest", "UnsupportedProtocol")


class ClassicListeners(Resource):
    """They cannot be tagged, so the ledger's claims say which are ours.

    Policies cannot be changed, so each one's name ends in a hash of its settings.
    """

    name = "classic_listeners"
    stage = Stage.ATTACH_TARGET_GROUPS
    teardown = Teardown.LISTENER
    located_by = ("LoadBalancerName",)

    def observe(self, scope: Scope, work: Work) -> Found | None:
        described = describe_classic(scope, work.node.props["LoadBalancerName"])
        if not described:
            return None
        listeners = [
            item["Listener"] | {"PolicyNames": item.get("PolicyNames", [])}
            for item in described["ListenerDescriptions"]
        ]
        policies = described.get("Policies", {})
        cookies = [
            *policies.get("AppCookieStickinessPolicies", []),
            *policies.get("LBCookieStickinessPolicies", []),
        ]
        names = [*policies.get("OtherPolicies", []), *(policy["PolicyName"] for policy in cookies)]
        meanings = describe_policies(scope.aws, described["LoadBalancerName"]) if work.unstated else {}
        return Found(
            "", {"Listeners": listeners, "Policies": names}, expiry_outputs(scope, work), raw=meanings
        )

    def inherit(self, work: Work) -> None:
        if work.unstated:
            inherit_policies(work, work.unstated)

    def blank(self, node: Node) -> Found:
        return Found("", {"Listeners": [], "Policies": []})

    def claims(self, work: Work) -> Mapping[str, Collection[str]]:
        return {
            "port": [str(port) for port in _by_port(work.node.props)],
            "policy": work.node.props["Policies"],
        }

    def unguarded(self, work: Work) -> Mapping[str, str]:
        return (
            {} if work.entry.proven else dict.fromkeys((SIGN_IN, RULES_SIGN_IN, MUTUAL_TLS), FIRST_REMOVE_IT)
        )

    def diff(self, work: Work) -> Diff:
        held, wanted, diff = _by_port(work.held.props), _by_port(work.node.props), Diff()
        diff.notes += expiry_notes(work)
        for port in sorted(held.keys() | wanted.keys()):
            claimed = str(port) in work.claimed("port")
            if port in held and port in wanted and not (claimed or work.node.parent or work.adopt):
                diff.conflict = (
                    f"the listener on port {port} is not ours; use another port, or `trimtab adopt`"
                )
            if port in wanted or claimed or work.node.options.prune:
                diff.add(f"Listeners.{port}", held.get(port), wanted.get(port))
            elif work.node.parent:
                diff.notes.append(f"the listener on port {port} is not ours, and stays")
        for policy in _unwanted_policies(work, work.node.props["Policies"]):
            diff.add("Policies", policy, None)
        return diff

    def update(self, scope: Scope, work: Work) -> None:
        elb, name = scope.aws.elb, work.node.props["LoadBalancerName"]
        for policy, settings in work.node.props["Policies"].items():
            if policy not in work.held.props["Policies"]:
                _create_policy(scope, name, policy, settings)
        changes = [change for change in work.diff.fields if change.path.startswith("Listeners.")]
        # Only the certificate and the policies change in place.
        rebuilt = [c for c in changes if not (c.before and c.after) or _route(c.before) != _route(c.after)]
        if ports := [change.before["LoadBalancerPort"] for change in rebuilt if change.before]:
            elb.delete_load_balancer_listeners(LoadBalancerName=name, LoadBalancerPorts=ports)

        def create(some: list[Props]) -> None:
            listeners: Any = [pick(one, *_ROUTE, "SSLCertificateId") for one in some]
            elb.create_load_balancer_listeners(LoadBalancerName=name, Listeners=listeners)

        created = send_in_batches(create, [change.after for change in rebuilt if change.after], _REFUSALS)
        refused = [listener for listener, _ in created.refused]
        for change in changes:
            if change.after and change.after not in refused:
                _dress(scope, name, None if change in rebuilt else change.before, change.after)
        created.raise_refusals(lambda listener: f"port {listener['LoadBalancerPort']}")
        for policy in _unwanted_policies(work, work.node.props["Policies"]):
            elb.delete_load_balancer_policy(LoadBalancerName=name, PolicyName=policy)

    def delete(self, scope: Scope, work: Work) -> None:
        name = work.node.props["LoadBalancerName"]
        if ports := [port for port in _by_port(work.held.props) if str(port) in work.claimed("port")]:
            scope.aws.elb.delete_load_balancer_listeners(LoadBalancerName=name, LoadBalancerPorts=ports)
        for policy in _unwanted_policies(work, ()):
            scope.aws.elb.delete_load_balancer_policy(LoadBalancerName=name, PolicyName=policy)


def _by_port(props: Props) -> dict[int, Props]:
    return {
        listener["LoadBalancerPort"]: _route(listener)
        | pick(listener, *["SSLCertificateId"] * (listener["Protocol"].upper() in ("HTTPS", "SSL")))
        | {"PolicyNames": sorted(listener["PolicyNames"])}
        for listener in props["Listeners"]
    }


def _route(listener: Props) -> Props:
    return {
        name: value.upper() if isinstance(value, str) else value
        for name, value in pick(listener, *_ROUTE).items()
    }


def _unwanted_policies(work: Work, wanted: Collection[str]) -> list[str]:
    """Ours, unless a listener that stays has since been given it."""
    theirs = [
        listener
        for port, listener in _by_port(work.held.props).items()
        if str(port) not in work.claimed("port") and not work.node.options.prune
    ]
    borrowed = {policy for listener in theirs for policy in listener["PolicyNames"]}
    return sorted(work.claimed("policy").intersection(work.held.props["Policies"]) - {*wanted, *borrowed})


def _create_policy(scope: Scope, name: str, policy: str, settings: Props) -> None:
    elb = scope.aws.elb
    with ignoring("DuplicatePolicyName"):
        if "PolicyTypeName" in settings:
            elb.create_load_balancer_policy(LoadBalancerName=name, PolicyName=policy, **settings)
        elif "CookieName" in settings:
            elb.create_app_cookie_stickiness_policy(LoadBalancerName=name, PolicyName=policy, **settings)
        else:
            elb.create_lb_cookie_stickiness_policy(LoadBalancerName=name, PolicyName=policy, **settings)


def _dress(scope: Scope, name: str, before: Props | None, after: Props) -> None:
    port = after["LoadBalancerPort"]
    if before and before.get("SSLCertificateId") != after.get("SSLCertificateId"):
        scope.aws.elb.set_load_balancer_listener_ssl_certificate(
            LoadBalancerName=name, LoadBalancerPort=port, SSLCertificateId=after["SSLCertificateId"]
        )
    # The call replaces the whole list, so the TLS and stickiness policies must go in together.
    if (before["PolicyNames"] if before else []) != after["PolicyNames"]:
        scope.aws.elb.set_load_balancer_policies_of_listener(
            LoadBalancerName=name, LoadBalancerPort=port, PolicyNames=after["PolicyNames"]
        )
