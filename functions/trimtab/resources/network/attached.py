"""A load balancer's security groups. One that someone else attached stays, and follows to a new side."""

from trimtab.model.changes import Diff
from trimtab.model.errors import Blocked
from trimtab.model.group_rules import PRIVATE_RANGES, each_rule, is_within
from trimtab.model.unstated import OWN
from trimtab.resources.base import Scope
from trimtab.resources.kind import Work
from trimtab.resources.network.lookups import groups_by_id

GROUPS = "SecurityGroups"
_CLAIM = "security-group"
_MEMORY = f"{OWN}security groups"  # a key of `Entry.kept`
_PUBLIC = "public groups"  # a key of `Found.raw`
_MOST = 5
_THEIRS = "a security group that someone else attached"
_WAY_OUT = "list what is to stay in `security_groups`, or say `security_groups: none`"


def remember_groups(work: Work) -> None:
    """On an adopted one: others' groups, for a re-creation; and those from before the spec listed any."""
    if not work.unstated:
        return
    memory = work.unstated.remembered.get(_MEMORY, {})
    if memory.get("of") != work.node.identity:  # a successor takes them from the old side, with its checks
        memory = {}
    if work.found:
        held, before = set(work.held.props[GROUPS]), memory.get("before")
        if before is None and not _is_silent(work):
            before = sorted(held - _ours(work))
        elif before is not None and _is_silent(work) and set(before) <= held - _ours(work):
            before = None
        memory = {
            "of": work.node.identity,
            "others": sorted(_others(work)),
            "before": before,
            "bare": not held,
        }
    if memory:
        work.entry.kept[_MEMORY] = memory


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
    elif others and not _is_silent(work):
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


def _is_silent(work: Work) -> bool:
    """Whether it was adopted, and its spec has no `security_groups`."""
    return bool(work.unstated and (GROUPS,) in work.unstated.paths)


def _ours(work: Work) -> set[str]:
    """A ledger from before there were claims for these still says what its spec listed."""
    return {*work.claimed(_CLAIM), *(work.entry.standing or {}).get(GROUPS, ())}


def _others(work: Work) -> set[str]:
    return set(work.held.props[GROUPS]) - _ours(work) - set(work.node.props[GROUPS])


def _remembered(work: Work) -> set[str]:
    if not work.unstated or work.node.options.sole_groups:
        return set()
    memory = work.entry.kept.get(_MEMORY, {})
    returning = memory.get("before") or () if _is_silent(work) else ()
    lost = () if work.found else memory.get("others", ())
    return {*returning, *lost} - {*work.node.props[GROUPS], *work.unstated.outgoing}


def _staying(work: Work, side: Work) -> set[str]:
    if work.node.options.sole_groups or not side.found:
        return set()
    return _others(side) - set(work.node.props[GROUPS])


def _wanted(work: Work) -> list[str]:
    others = {group for side in (work, *work.predecessors) for group in _staying(work, side)}
    return [*work.node.props[GROUPS], *sorted(others | _remembered(work))]


def _adoptee_refusal(work: Work) -> str | None:
    """Only what was adopted can be without a group of ours."""
    olds = [old.held.props for old in work.predecessors if old.found]
    if _is_silent(work) and any(set(old[GROUPS]) - set(work.node.props[GROUPS]) for old in olds):
        # What admits clients to the old one may admit others to a new one.
        return f"it replaces one that was adopted, whose {GROUPS} the spec must state first"
    if work.found:
        is_bare = not work.held.props[GROUPS]
    elif olds:
        is_bare = all(not old[GROUPS] and old["Scheme"] == work.node.props["Scheme"] for old in olds)
    else:
        is_bare = work.entry.kept.get(_MEMORY, {}).get("bare", False)
    is_bare = is_bare and work.node.props.get("Type") == "network"
    if not (is_bare or _wanted(work)):
        return "it would have no security group; list one in `security_groups`, or say `none` to get ours"
    if is_bare and work.found and _wanted(work):
        return (
            "AWS cannot add a security group to an NLB that was made without one; drop `security_groups`"
            " and what needs our group, such as `allow_from`, or replace it under another `name`"
        )
    return None


def _refusal(work: Work) -> str | None:
    if work.unstated and (reason := _adoptee_refusal(work)):
        return reason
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
