"""A listener of an application or network load balancer."""

from typing import Any

from trimtab.aws import ignoring, pages
from trimtab.model.changes import Diff
from trimtab.model.graph import Props, pick
from trimtab.model.ownership import Owner, describe_guests
from trimtab.model.stages import Stage
from trimtab.resources.balancing.expiry import expiry_notes, expiry_outputs
from trimtab.resources.balancing.outside_weights import closest, dropped_forwards
from trimtab.resources.balancing.routing import (
    plain_actions,
    receivers,
    same_actions,
    weights,
    with_outside_weights,
)
from trimtab.resources.balancing.rules import describe_rules
from trimtab.resources.base import Resource, Scope
from trimtab.resources.kind import Found, Obstacle, Role, Severity, Teardown, Work
from trimtab.resources.repeats import deleting
from trimtab.resources.tag_reads import surviving_tags
from trimtab.resources.tagging import ELBV2_TAGS, tag_list

_SETTINGS = ("Protocol", "Certificates", "SslPolicy", "AlpnPolicy")


def describe_listeners(scope: Scope, load_balancer: str) -> list[Any]:
    def read() -> list[Any]:
        with ignoring("LoadBalancerNotFound"):
            return pages(scope.aws.elbv2, "describe_listeners", "Listeners", LoadBalancerArn=load_balancer)
        return []

    return scope.once(("listeners", load_balancer), read)


class Listener(Resource):
    name = "listener"
    roles = Role.ROUTES
    stage = Stage.ATTACH_TARGET_GROUPS
    teardown = Teardown.LISTENER
    tagging = ELBV2_TAGS
    located_by = ("LoadBalancerArn",)

    def observe(self, scope: Scope, work: Work) -> Found | None:
        for listener in describe_listeners(scope, work.node.props["LoadBalancerArn"]):
            if listener["Port"] == work.node.props["Port"]:
                found = _found(listener)
                found.untagged, found.outputs = [found.id], expiry_outputs(scope, work)
                if not weights(listener["DefaultActions"]):
                    found.raw = _inherited(scope, work)
                return found
        return None

    def diff(self, work: Work) -> Diff:
        held, wanted, diff = work.held.props, _wanted(work, work.held.raw), Diff(notes=expiry_notes(work))
        diff.compare(held, pick(wanted, *_SETTINGS))
        before, after = held["DefaultActions"], wanted["DefaultActions"]
        if not same_actions(before, after, bool(work.node.options.external_weights)):
            diff.add("DefaultActions", plain_actions(before), plain_actions(after))
            diff.sources, diff.destinations = receivers(before), receivers(after) - receivers(before)
        diff.goes_first = diff.touches("Protocol")  # a rule's group may need the new one
        return diff

    def create(self, scope: Scope, work: Work) -> Found:
        wanted = _wanted(work, _inherited(scope, work))
        if wanted.get("AlpnPolicy") == ["None"]:
            del wanted["AlpnPolicy"]
        reply = scope.aws.elbv2.create_listener(Tags=tag_list(work.tags), **wanted)
        return _found({**reply["Listeners"][0], **wanted})

    def update(self, scope: Scope, work: Work) -> None:
        wanted = _wanted(work, work.held.raw)
        request = pick(wanted, *_SETTINGS)
        if work.diff.touches("DefaultActions"):
            request["DefaultActions"] = wanted["DefaultActions"]
        scope.aws.elbv2.modify_listener(ListenerArn=work.held.id, **request)
        work.held.props |= request

    def guard(self, scope: Scope, work: Work) -> list[Obstacle]:
        """Deleting a listener takes everybody's rules along."""
        if ":listener/app/" not in work.held.id:
            return []
        rules = {rule["RuleArn"]: rule["Priority"] for rule in describe_rules(scope, work.held.id) or []}
        read = surviving_tags(scope.aws, ELBV2_TAGS, list(rules))
        owners = {arn: Owner.of(tags) for arn, tags in read.items()}
        spared = (scope.owner, None) if work.node.options.prune else (scope.owner,)
        if foreign := {rules[arn]: owner for arn, owner in owners.items() if owner not in spared}:
            reason = f"it has rules that are not ours, at priority {describe_guests(foreign)}"
            return [Obstacle(reason, Severity.REFUSE)]
        return []

    def delete(self, scope: Scope, work: Work) -> None:
        with ignoring("ListenerNotFound"), deleting(scope.aws, ELBV2_TAGS, work.held.id):
            scope.aws.elbv2.delete_listener(ListenerArn=work.held.id)


def _found(listener: Any) -> Found:
    props = pick(listener, "LoadBalancerArn", "Protocol", "SslPolicy", "DefaultActions") | {
        "Certificates": [
            pick(certificate, "CertificateArn") for certificate in listener.get("Certificates", [])
        ],
        "AlpnPolicy": listener.get("AlpnPolicy") or ["None"],
    }
    return Found(listener["ListenerArn"], props, handles=[listener["ListenerArn"]])


def _inherited(scope: Scope, work: Work) -> Any:
    """The actions of the route whose outside weights it takes over, if any."""
    if not work.node.options.external_weights:
        return None
    props = work.node.props
    return closest(props["DefaultActions"], dropped_forwards(scope, work, props["LoadBalancerArn"]))


def _wanted(work: Work, inherited: Any) -> Props:
    props = dict(work.node.props)
    if work.node.options.external_weights:
        held = [one.held.props["DefaultActions"] for one in [work, *work.predecessors] if one.found]
        if current := next(filter(weights, held), inherited):
            props["DefaultActions"] = with_outside_weights(props["DefaultActions"], current)
    return props
