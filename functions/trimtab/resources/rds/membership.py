"""What a member owes its cluster: to leave it a writer, and to restart only while the others serve."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trimtab.model.ownership import Owner
from trimtab.resources.base import Scope
from trimtab.resources.kind import Work
from trimtab.resources.rds.calls import CLUSTER, INSTANCE, status_of
from trimtab.resources.tagging import tag_map

_COMING_BACK = ("creating", "modifying", "rebooting", "starting", "upgrading")


@dataclass(frozen=True)
class _Member:
    name: str
    is_writer: bool
    described: Any

    @property
    def turn(self) -> tuple[bool, str]:
        """The writer goes last, so that the cluster fails over once at most."""
        return self.is_writer, self.name

    @property
    def has_new_class_pending(self) -> bool:
        return "DBInstanceClass" in self.described.get("PendingModifiedValues", {})


def is_guest(work: Work) -> bool:
    """Whether it is in a cluster that is not part of its own database in the spec."""
    return "ClusterArn" in work.held.props and "/member/" not in work.node.key


def restarts_now(work: Work) -> bool:
    is_member = "ClusterArn" in work.held.props
    return is_member and work.node.options.apply_immediately and work.diff.touches("DBInstanceClass")


def why_needed(scope: Scope, work: Work) -> str | None:
    """Why its cluster cannot do without it."""
    cluster, members = _cluster_of(work), _members(scope, work)
    if not members:
        return None
    itself = members.get(work.node.name)
    others = [one for one in members.values() if one is not itself and status_of(one.described) != "deleting"]
    if not others:
        return f"it is the last member of {cluster}, whose owner must add another first"
    if itself and itself.is_writer:
        return f"it is the writer of {cluster}, whose owner must fail over first"
    return None


def note_newcomer(scope: Scope, name: str, cluster: str) -> None:
    """RDS may not list it before the next step."""
    _newcomers(scope, cluster).append(name)


def awaited_before_restart(scope: Scope, work: Work) -> str | None:
    members = _members(scope, work)
    itself = members.get(work.node.name)
    if newcomers := _newcomers(scope, _cluster_of(work)):
        return _after(newcomers[0], "is being created")
    for other in (one for one in members.values() if one is not itself):
        if (status := status_of(other.described)) in _COMING_BACK:
            return _after(other.name, f"is {status}")
        # For a moment, a restart that we have asked for shows only as pending.
        is_ours = Owner.of(tag_map(other.described.get("TagList", []))) == scope.owner
        is_behind = itself and itself.has_new_class_pending and itself.turn < other.turn
        if is_ours and other.has_new_class_pending and not is_behind:
            return _after(other.name, "has a new class pending")
    return None


def take_turns(scope: Scope, works: Sequence[Work]) -> dict[str, str]:
    """Of members that are all due to restart, those that must wait, by name. One of each cluster may go."""
    waiting, going = {}, dict[str, str]()

    def turn(work: Work) -> tuple[bool, str]:
        member = _members(scope, work).get(work.node.name)
        return member.turn if member else (False, work.node.name)

    for work in sorted(works, key=turn):
        name, cluster = work.node.name, _cluster_of(work)
        if reason := awaited_before_restart(scope, work):
            waiting[name] = reason
        elif going.setdefault(cluster, name) != name:
            waiting[name] = _after(going[cluster], "goes first")
    return waiting


def _after(name: str, state: str) -> str:
    return f"members restart one at a time, and {name} {state}"


def _cluster_of(work: Work) -> str:
    return str(work.held.raw["DBClusterIdentifier"])


def _newcomers(scope: Scope, cluster: str) -> list[str]:
    return scope.once(("newcomers", cluster), list[str])


def _members(scope: Scope, work: Work) -> dict[str, _Member]:
    """Empty once the cluster is being deleted."""

    def read() -> dict[str, _Member]:
        cluster = CLUSTER.describe(scope.aws, _cluster_of(work))
        listed = cluster.get("DBClusterMembers", []) if cluster and status_of(cluster) != "deleting" else []
        writers = {one["DBInstanceIdentifier"]: one["IsClusterWriter"] for one in listed}
        described = {name: INSTANCE.describe(scope.aws, name) for name in writers}
        return {name: _Member(name, writers[name], one) for name, one in described.items() if one}

    return scope.once(("members", _cluster_of(work)), read)
