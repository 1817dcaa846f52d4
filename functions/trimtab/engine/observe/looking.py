"""Finds resources in AWS, and whose they are. Surveying, writing and retiring all start here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from botocore.exceptions import ClientError

from trimtab.aws import concurrently
from trimtab.model.errors import NotYet, TrimtabError
from trimtab.model.graph import pick
from trimtab.resources.base import Resource, Scope
from trimtab.resources.failures import explain, is_passing
from trimtab.resources.kind import Obstacle, Work
from trimtab.resources.registry import KINDS
from trimtab.resources.tag_reads import surviving_tags
from trimtab.resources.tagging import Tagging


def kind_of(work: Work) -> Resource:
    return KINDS[work.node.kind]


def by_kind(scope: Scope, works: Iterable[Work]) -> list[tuple[Resource, Scope, list[Work]]]:
    groups = defaultdict(list)
    for work in works:
        groups[work.node.kind, work.node.region].append(work)
    return [(KINDS[kind], scope.in_region(region), group) for (kind, region), group in groups.items()]


def observe(scope: Scope, works: Sequence[Work]) -> None:
    """Sets `found` on each, with its tags and whose it is. A failed read raises."""
    locate(scope, works)
    judge(scope, works)


def locate(scope: Scope, works: Sequence[Work]) -> None:
    def locate_group(group: tuple[Resource, Scope, list[Work]]) -> None:
        kind, regional, members = group
        try:
            for work, found in zip(members, kind.observe_all(regional, members), strict=True):
                work.found = found
                kind.inherit(work)
        except ClientError as error:
            if is_passing(error):
                raise
            keys = ", ".join(work.node.key for work in members[:3])
            raise TrimtabError(f"cannot read {keys}: {explain(error)}") from error

    findable = [work for work in works if kind_of(work).can_exist(work.node.props)]
    concurrently(locate_group, by_kind(scope, findable))


def judge(scope: Scope, works: Sequence[Work]) -> None:
    present = [work for work in works if work.found]
    unread: dict[tuple[Tagging, str], set[str]] = defaultdict(set)
    for work in present:
        if tagging := kind_of(work).tagging:
            unread[tagging, work.node.region].update(work.held.untagged)
    replies = concurrently(
        lambda group: surviving_tags(scope.aws.in_region(group[1]), group[0], sorted(unread[group])), unread
    )
    read = dict(zip(unread, replies, strict=True))
    for work in present:
        found = work.held
        if tagging := kind_of(work).tagging:
            found.tags |= pick(read[tagging, work.node.region], *found.untagged)
        if found.id in found.untagged and found.id not in found.tags:
            raise NotYet(f"{work.node.key} changed while it was being read")
        kind_of(work).judge(scope.in_region(work.node.region), work)


def guard(scope: Scope, work: Work) -> list[Obstacle]:
    return kind_of(work).guard(scope.in_region(work.node.region), work)
