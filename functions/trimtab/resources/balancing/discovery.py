"""Confirms load balancers and their parts, twenty to a read."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from trimtab.aws import batches, ignoring, pages
from trimtab.model.graph import leaves, pick
from trimtab.model.ownership import Owner
from trimtab.resources.base import Scope
from trimtab.resources.batching import send_in_batches
from trimtab.resources.kind import Found, Obstacle, Severity, Work
from trimtab.resources.pointers import foreign_pointers
from trimtab.resources.sources import Sighting, Source
from trimtab.resources.tag_reads import surviving_tags
from trimtab.resources.tagging import CLASSIC_TAGS, ELBV2_TAGS, Tagging, Tags, tag_map

_BATCH = 20
_FULL_PAGE = 400

Described = dict[str, Any]  # by id


class LoadBalancers(Source):
    kind = "load_balancer"
    arn_type = "elasticloadbalancing:loadbalancer"

    def id_of(self, arn: str) -> str | None:
        return arn if ":loadbalancer/app/" in arn or ":loadbalancer/net/" in arn else None

    def confirm(self, scope: Scope, sightings: Sequence[Sighting]) -> dict[Sighting, Work]:
        def build(one: Any, tags: Tags) -> Work:
            arn = one["LoadBalancerArn"]
            found = Found(arn, pick(one, "SecurityGroups"), pick(one, "DNSName"), [arn, one["DNSName"]])
            return self.work(scope, one["LoadBalancerName"], found, tags, {})

        return _built(scope, sightings, _balancers(scope, _ids(sightings)), ELBV2_TAGS, build)

    def guard(self, scope: Scope, work: Work) -> list[Obstacle]:
        reply = scope.aws.elbv2.describe_load_balancer_attributes(LoadBalancerArn=work.held.id)
        if tag_map(reply["Attributes"]).get("deletion_protection.enabled") == "true":
            return [Obstacle("deletion protection is on", Severity.REFUSE)]
        return foreign_pointers(scope, work.held.outputs["DNSName"])


class ClassicLoadBalancers(Source):
    kind = "classic_load_balancer"
    arn_type = "elasticloadbalancing:loadbalancer"

    def id_of(self, arn: str) -> str | None:
        return arn.partition("/")[2] if arn.count("/") == 1 else None

    def confirm(self, scope: Scope, sightings: Sequence[Sighting]) -> dict[Sighting, Work]:
        def read(**filters: Any) -> Described:
            listed = pages(scope.aws.elb, "describe_load_balancers", "LoadBalancerDescriptions", **filters)
            return {one["LoadBalancerName"]: one for one in listed}

        def build(one: Any, tags: Tags) -> Work:
            name = one["LoadBalancerName"]
            found = Found(name, pick(one, "SecurityGroups"), pick(one, "DNSName"), [one["DNSName"]])
            return self.work(scope, name, found, tags, {})

        described = _existing(scope, _ids(sightings), read, "LoadBalancerNames", "LoadBalancerNotFound")
        return _built(scope, sightings, described, CLASSIC_TAGS, build)


class TargetGroups(Source):
    kind = "target_group"
    arn_type = "elasticloadbalancing:targetgroup"

    def confirm(self, scope: Scope, sightings: Sequence[Sighting]) -> dict[Sighting, Work]:
        def read(**filters: Any) -> Described:
            listed = pages(scope.aws.elbv2, "describe_target_groups", "TargetGroups", **filters)
            return {one["TargetGroupArn"]: one for one in listed}

        def build(one: Any, tags: Tags) -> Work:
            arn = one["TargetGroupArn"]
            found = Found(arn, pick(one, "LoadBalancerArns"), handles=[arn])
            return self.work(scope, one["TargetGroupName"], found, tags, {})

        described = _existing(scope, _ids(sightings), read, "TargetGroupArns", "TargetGroupNotFound")
        return _built(scope, sightings, described, ELBV2_TAGS, build)


class _Routes(Source):
    """Listeners and rules have no name to vouch for them, so where they stand and lead must."""

    def vouches(self, owner: Owner, work: Work, ours: Collection[str], copies: Collection[str]) -> bool:
        props, key = work.held.props, work.node.key
        groups = [one for one in leaves(props) if isinstance(one, str) and ":targetgroup/" in one]
        # A staging listener's port is not in its key, but it always forwards to a group.
        in_place = bool(groups) if "/staging/" in key else f"/listener/{props['Port']}/" in f"{key}/"
        return in_place and props["LoadBalancerArn"] not in copies and all(one in ours for one in groups)

    def guard(self, scope: Scope, work: Work) -> list[Obstacle]:
        return []


class Listeners(_Routes):
    kind = "listener"
    arn_type = "elasticloadbalancing:listener"

    def confirm(self, scope: Scope, sightings: Sequence[Sighting]) -> dict[Sighting, Work]:
        def build(one: Any, tags: Tags) -> Work:
            place = pick(one, "LoadBalancerArn", "Port")
            found = Found(
                one["ListenerArn"], place | pick(one, "DefaultActions"), handles=[one["ListenerArn"]]
            )
            work = self.work(scope, _listener_name(one), found, tags, place)
            work.entry.parent = f"{LoadBalancers.kind}:{scope.aws.region}:{_balancer_name(one)}"
            return work

        return _built(scope, sightings, _listeners(scope, _ids(sightings)), ELBV2_TAGS, build)


class Rules(_Routes):
    kind = "rules"
    arn_type = "elasticloadbalancing:listener-rule"

    def confirm(self, scope: Scope, sightings: Sequence[Sighting]) -> dict[Sighting, Work]:
        def read(arns: list[str]) -> Described:
            return {
                one["RuleArn"]: one
                for one in pages(scope.aws.elbv2, "describe_rules", "Rules", RuleArns=arns)
            }

        def build(one: Any, tags: Tags) -> Work:
            listener = listeners[_holder(one["RuleArn"])]
            place, name = pick(listener, "ListenerArn"), _listener_name(listener)
            found = Found(
                one["RuleArn"], place | pick(listener, "LoadBalancerArn", "Port") | pick(one, "Actions")
            )
            work = self.work(scope, name, found, tags, place | {"Rules": []})
            if "/staging/" in work.node.key:
                work.node = work.entry.node = replace(work.node, name=f"{name}:{work.node.key}")
            work.entry.parent = f"{Listeners.kind}:{scope.aws.region}:{name}"
            return work

        listeners = _listeners(scope, sorted({_holder(one.id) for one in sightings}))
        standing = [arn for arn in _ids(sightings) if _holder(arn) in listeners]
        return _built(scope, sightings, _surviving(standing, read, "RuleNotFound"), ELBV2_TAGS, build)


def _ids(sightings: Sequence[Sighting]) -> list[str]:
    return sorted({one.id for one in sightings})


def _built(
    scope: Scope,
    sightings: Sequence[Sighting],
    described: Described,
    tagging: Tagging,
    build: Callable[[Any, Tags], Work],
) -> dict[Sighting, Work]:
    tags = surviving_tags(scope.aws, tagging, sorted(described))
    return {one: build(described[one.id], tags[one.id]) for one in sightings if one.id in tags}


def _existing(
    scope: Scope, ids: list[str], read: Callable[..., Described], parameter: str, not_found: str
) -> Described:
    """One missing id fails its whole batch. The index lists many such, so one listing settles them."""
    described: Described = {}
    with ignoring(not_found):
        for some in batches(ids, _BATCH):
            described |= read(**{parameter: some})
        return described
    if len(ids) == 1:
        return {}
    everything = scope.once(("all", parameter), lambda: read(PageSize=_FULL_PAGE))
    return pick(everything, *ids)


def _surviving(ids: list[str], read: Callable[[list[str]], Described], not_found: str) -> Described:
    replies = send_in_batches(read, ids, [not_found], _BATCH).replies
    return {key: one for reply in replies for key, one in reply.items()}


def _balancers(scope: Scope, arns: list[str]) -> Described:
    def read(**filters: Any) -> Described:
        listed = pages(scope.aws.elbv2, "describe_load_balancers", "LoadBalancers", **filters)
        return {one["LoadBalancerArn"]: one for one in listed}

    return _existing(scope, arns, read, "LoadBalancerArns", "LoadBalancerNotFound")


def _listeners(scope: Scope, arns: list[str]) -> Described:
    def read(some: list[str]) -> Described:
        listed = pages(scope.aws.elbv2, "describe_listeners", "Listeners", ListenerArns=some)
        return {one["ListenerArn"]: one for one in listed}

    balancers = _balancers(scope, sorted({_holder(arn) for arn in arns}))
    return _surviving([arn for arn in arns if _holder(arn) in balancers], read, "ListenerNotFound")


def _holder(arn: str) -> str:
    """A rule's listener, or a listener's load balancer: each ARN extends its holder's."""
    stem = arn.rpartition("/")[0]
    if ":listener-rule/" in stem:
        return stem.replace(":listener-rule/", ":listener/")
    return stem.replace(":listener/", ":loadbalancer/")


def _balancer_name(listener: Any) -> str:
    return str(listener["LoadBalancerArn"].split("/")[-2])


def _listener_name(listener: Any) -> str:
    return f"{_balancer_name(listener)}:{listener['Port']}"
