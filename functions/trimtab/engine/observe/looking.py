"""Looking at AWS, and comparing it with what is wanted. Planning, writing and retiring all start here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from botocore.exceptions import ClientError

from trimtab.aws import concurrently
from trimtab.model.changes import Diff
from trimtab.model.errors import NotYet, TrimtabError
from trimtab.model.graph import known, pick
from trimtab.model.names import bare_host
from trimtab.model.ownership import CLOUDFORMATION_TAG, CREATED_TAG, OWNERSHIP_TAGS, RETAINED_TAG, Owner
from trimtab.model.settings import Settings
from trimtab.resources.base import Kind, Scope, Work
from trimtab.resources.failures import explain, is_passing
from trimtab.resources.registry import KINDS
from trimtab.resources.tag_reads import surviving_tags
from trimtab.resources.tagging import Tagging, Tags

TAG_PATH = "tags."


def kind_of(work: Work) -> Kind:
    return KINDS[work.node.kind]


def by_kind(scope: Scope, works: Iterable[Work]) -> list[tuple[Kind, Scope, list[Work]]]:
    groups = defaultdict(list)
    for work in works:
        groups[work.node.kind, work.node.region].append(work)
    return [(KINDS[kind], scope.in_region(region), group) for (kind, region), group in groups.items()]


def observe(scope: Scope, works: Sequence[Work]) -> None:
    """Sets `found` on each, with its tags and whose it is. A failed read raises."""
    locate(scope, works)
    judge(scope, works)


def locate(scope: Scope, works: Sequence[Work]) -> None:
    def locate_group(group: tuple[Kind, Scope, list[Work]]) -> None:
        kind, regional, members = group
        try:
            for work, found in zip(members, kind.observe_all(regional, members), strict=True):
                work.found = found
        except ClientError as error:
            if is_passing(error):
                raise
            keys = ", ".join(work.node.key for work in members[:3])
            raise TrimtabError(f"cannot read {keys}: {explain(error)}") from error

    findable = [work for work in works if known(pick(work.node.props, *kind_of(work).located_by))]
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


def compare(work: Work) -> Diff:
    """The kind's diff, plus tags and immutable fields, which all kinds treat alike."""
    kind = kind_of(work)
    diff = kind.diff(work)
    diff.immutable += [change.path for change in diff.fields if change.path in kind.immutable]
    seen = set()
    for resource in work.held.owned:
        add, remove = tag_changes(work, resource)
        for key in [*add, *remove]:
            if key not in seen:
                seen.add(key)
                diff.add(TAG_PATH + key, work.held.tags[resource].get(key), add.get(key))
    return diff


def conflict_of(work: Work, settings: Settings) -> str | None:
    found = work.found
    if found and found.conflict:
        if CLOUDFORMATION_TAG in found.tags.get(found.id, {}):
            stack = found.tags[found.id][CLOUDFORMATION_TAG]
            return f"{work.node.name} belongs to the CloudFormation stack {stack}"
        owner = Owner.of(found.tags.get(found.id, {}))
        if owner and owner.installation not in (settings.installation, *settings.former_installations):
            return f"{found.conflict}; remove it, or release it there and then use `trimtab adopt`"
        if not work.adopt:
            return f"{found.conflict}; remove it, or take it over with `trimtab adopt`"
    return work.diff.conflict


def tag_changes(work: Work, resource: str) -> tuple[Tags, list[str]]:
    held = work.held.tags[resource]
    wanted = work.tags | pick(held, CREATED_TAG)
    add = {key: value for key, value in wanted.items() if held.get(key) != value}
    return add, sorted((work.claimed("tag") | {RETAINED_TAG}) & held.keys() - wanted.keys())


def claims(work: Work) -> list[str]:
    collections = {**kind_of(work).claims(work), "tag": work.node.tags}
    return sorted(f"{collection}:{item}" for collection, items in collections.items() for item in items)


def remember(work: Work) -> None:
    """Copies what others need to know of a resource into its ledger entry."""
    found = work.found
    work.entry.node = work.node
    work.entry.outputs = {"id": found.id, **found.outputs} if found else {}
    work.entry.handles = sorted({bare_host(handle) for handle in found.handles}) if found else []
    work.entry.parts = sorted(found.owned) if found else []


def disown(scope: Scope, work: Work) -> None:
    kind, regional = kind_of(work), scope.in_region(work.node.region)
    kind.disown(regional, work)
    if kind.tagging:
        for resource in work.held.owned:
            kind.tagging.remove(regional.aws, resource, OWNERSHIP_TAGS)


def is_ours(work: Work) -> bool:
    """Whether it exists and bears our mark: tags, or a DNS marker."""
    return bool(work.found and (work.found.owned or work.found.marked) and not work.found.conflict)


def is_part(work: Work) -> bool:
    """Whether it exists and can bear no mark, so that only the ledger's claims say what of it is ours."""
    return work.found is not None and work.found.marked is None and kind_of(work).tagging is None
