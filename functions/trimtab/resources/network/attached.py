"""A load balancer's security groups. One that someone else attached stays, and follows to a new side."""

from trimtab.model.changes import Diff
from trimtab.model.errors import Blocked
from trimtab.model.group_rules import PRIVATE_RANGES, each_rule, is_within
from trimtab.resources.base import Scope
from trimtab.resources.kind import Work
from trimtab.resources.network.lookups import groups_by_id

GROUPS = "SecurityGroups"
_CLAIM = "security-group"
_PUBLIC = "public groups"  # a key of `Found.raw`
_MOST = 5
_THEIRS = "a security group that someone else attached"
_WAY_OUT = "list what is to stay in `security_groups`, or say `security_groups: none`"


def group_claims(work: Work) -> dict[str, set[str]]:
    """One that is to go stays claimed until it has."""
    changes = [change for change in work.diff.fields if change.path == GROUPS and work.found]
    going = {group for change in changes for group in change.before or () if group not in change.after}
    return {_CLAIM: {*work.node.props[GROUPS], *(() if work.node.options.sole_groups else going)}}


def note_public_groups(scope: Scope, work: Work) -> None:
    """On an internal one, others' groups may admit ranges that only its scheme keeps out."""
    if work.held.props["Scheme"] == "internal" and GROUPS in work.node.props:
        work.held.raw[_PUBLIC] = {
            group_id
            for group_id, group in groups_by_id(scope.aws, _others(work)).items()
            if not all(is_within(peer, PRIVATE_RANGES) for peer, _, _ in each_rule(group["IpPermissions"]))
        }


def diff_groups(diff: Diff, work: Work) -> None:
    """Also for one that has yet to be made."""
    sides = [side for side in (work, *work.predecessors) if side.found]
    others = {group for side in sides for group in _others(side)} - set(work.node.props[GROUPS])
    if others and work.node.options.sole_groups:
        diff.opens.append(f"security groups that others attached go: {_listing(others)}")
    elif others:
        diff.notes.append(f"security groups that others attached stay: {_listing(others)}")
    diff.refusal = diff.refusal or _refusal(work)
    if work.found:
        diff.add(GROUPS, sorted(work.held.props[GROUPS]), sorted(_wanted(work)))


def group_guards(work: Work) -> set[str]:
    return {_THEIRS} if GROUPS in work.node.props and _others(work) else set()


def lacking_groups(work: Work) -> dict[str, str]:
    """Under a new key it has no predecessor to take them from, so its spec has to speak."""
    has_spoken = work.node.options.sole_groups or len(work.node.props[GROUPS]) > 1
    return {} if work.found or work.predecessors or has_spoken else {_THEIRS: _WAY_OUT}


def groups_to_create_with(work: Work) -> list[str]:
    if reason := _refusal(work):
        raise Blocked(reason)
    return _wanted(work)


def groups_to_set(work: Work) -> list[str]:
    """From the diff, which was made while the ledger still said what the last spec listed."""
    return list((work.held.props | work.diff.under(""))[GROUPS])


def _others(work: Work) -> set[str]:
    """A ledger from before there were claims for these still says what its spec listed."""
    ours = {*work.claimed(_CLAIM), *(work.entry.standing or {}).get(GROUPS, ())}
    return set(work.held.props[GROUPS]) - ours - set(work.node.props[GROUPS])


def _staying(work: Work, side: Work) -> set[str]:
    if work.node.options.sole_groups or not side.found:
        return set()
    return _others(side) - set(work.node.props[GROUPS])


def _wanted(work: Work) -> list[str]:
    others = {group for side in (work, *work.predecessors) for group in _staying(work, side)}
    return [*work.node.props[GROUPS], *sorted(others)]


def _refusal(work: Work) -> str | None:
    for old in work.predecessors:
        if not (carried := _staying(work, old)):
            continue
        if old.held.props["VpcId"] != work.node.options.vpc:
            return (
                f"security groups that others attached cannot follow it to another VPC: {_listing(carried)};"
                " detach them, or say `security_groups: none`"
            )
        public = carried & old.held.raw.get(_PUBLIC, set())
        if public and work.node.props["Scheme"] == "internet-facing":
            return (
                "security groups that others attached would admit public addresses to the internet-facing"
                f" side: {_listing(public)}; {_WAY_OUT}"
            )
    if len(wanted := _wanted(work)) > _MOST:
        others = _listing(set(wanted) - set(work.node.props[GROUPS]))
        return (
            f"AWS attaches at most {_MOST} security groups; list fewer, or detach those of others: {others}"
        )
    return None


def _listing(groups: set[str]) -> str:
    return ", ".join(sorted(groups))
