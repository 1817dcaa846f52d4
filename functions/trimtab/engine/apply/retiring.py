"""The one deletion path. Retirement, destroy and the janitor all go through `retire`."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from trimtab.engine.observe.looking import by_kind, disown, is_ours, is_part, kind_of, observe
from trimtab.model.clock import iso
from trimtab.model.database_engines import ON_DELETE_TAG
from trimtab.model.errors import Blocked
from trimtab.model.graph import Node, mentions
from trimtab.model.ledger import Entry, Ledger
from trimtab.model.ownership import CLOUDFORMATION_TAG, KEEP_TAG, RETAINED_TAG, created_at
from trimtab.resources.base import Failure, Obstacle, Reads, Scope, Severity, Teardown, Work, attempt
from trimtab.resources.failures import explain, is_passing


@dataclass(frozen=True)
class Terms:
    """What the deletion rests on, and how much care it takes."""

    evidence_at: float  # when the revision that leaves these out was admitted
    explicit: bool = False  # a person asked for this destroy
    linger: bool = True  # wait out TTLs and draining
    patient: bool = True  # what AWS still shows in use will soon be free
    released: Callable[[Node], bool] = lambda node: False
    awaits: Callable[[Work], str | None] = lambda work: None  # who outside the deployment still uses one
    veto: Callable[[Work], str | None] = lambda work: None  # the caller's own reason to keep one
    accepted: Callable[[Work], None] = lambda work: None  # told of each delete that AWS is still carrying out


@dataclass
class Round:
    """What one pass did. Dicts are by identity."""

    deleted: list[Node] = field(default_factory=list)
    left: list[Node] = field(default_factory=list)  # retained or released
    waiting: dict[str, str] = field(default_factory=dict)
    draining: dict[str, float] = field(default_factory=dict)  # until when
    blocked: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def retire(
    scope: Scope,
    ledger: Ledger,
    doomed: Sequence[Entry],
    terms: Terms,
    save: Callable[[], None],
    short_of_time: Callable[[], bool],
) -> Round:
    """Deletes as much of `doomed` as can go now, and drops it from the ledger. Call it until none is left.

    Every other entry in the ledger is live, and whatever a live one uses stays.
    `save` stores the ledger under the lease, and is called before each wave of deletes.
    """
    return _Retirement(scope, ledger, terms, save).run(doomed, short_of_time)


def obstacles(scope: Scope, work: Work, evidence_at: float) -> list[Obstacle]:
    found = work.held
    tags = [found.tags[resource] for resource in found.owned]
    result = kind_of(work).guard(scope.in_region(work.node.region), work)
    if any(KEEP_TAG in held for held in tags) and KEEP_TAG not in work.claimed("tag"):
        result.append(Obstacle(f"it has the tag {KEEP_TAG}", Severity.HOLD))
    if any(CLOUDFORMATION_TAG in held for held in tags):
        result.append(Obstacle("it belongs to a CloudFormation stack", Severity.HOLD))
    created = max([found.created or 0, *(created_at(held) or 0 for held in tags)])
    if created > evidence_at:
        reason = (
            f"it was made at {iso(created)}, after the revision that leaves it out; was the table restored?"
        )
        result.append(Obstacle(reason, Severity.HOLD))
    return result


def retained(works: Sequence[Work]) -> set[str]:
    """Identities of those that are to stay in AWS, and of what they need."""
    return _with_needs([work for work in works if _retains(work)], works)


def _retains(work: Work) -> bool:
    """The tag speaks for a resource that the table has forgotten."""
    if "retain" in work.node.options:
        return bool(work.node.options["retain"])
    return any(work.held.tags[resource].get(ON_DELETE_TAG) == "retain" for resource in work.held.owned)


def _uses(work: Work) -> set[str]:
    return mentions(work.found.props if work.found else work.node.props)


def _handles(work: Work) -> set[str]:
    return mentions(work.found.handles if work.found else work.entry.handles)


def _with_needs(start: Sequence[Work], among: Sequence[Work]) -> set[str]:
    identities, fresh = {work.node.identity for work in start}, list(start)
    while fresh:
        used = {handle for work in fresh for handle in _uses(work)}
        fresh = [
            work
            for work in among
            if work.node.identity not in identities
            and (_handles(work) & used or work.entry.parent in identities)
        ]
        identities.update(work.node.identity for work in fresh)
    return identities


def connected(works: Sequence[Work]) -> list[list[Work]]:
    """Groups of resources that use one another. One that must stay keeps its whole group."""
    leaders = {work.node.identity: work.node.identity for work in works}

    def leader(identity: str) -> str:
        while leaders[identity] != identity:
            leaders[identity] = identity = leaders[leaders[identity]]
        return identity

    holders = {handle: work.node.identity for work in works for handle in _handles(work)}
    for work in works:
        for other in [*(holders.get(handle) for handle in _uses(work)), work.entry.parent]:
            if other and other in leaders:
                leaders[leader(other)] = leader(work.node.identity)
    groups: dict[str, list[Work]] = {}
    for work in works:
        groups.setdefault(leader(work.node.identity), []).append(work)
    return list(groups.values())


class _Retirement:
    def __init__(self, scope: Scope, ledger: Ledger, terms: Terms, save: Callable[[], None]) -> None:
        self.scope, self.ledger, self.terms, self.save = scope, ledger, terms, save
        self.round = Round()
        self.works: dict[str, Work] = {}

    def run(self, doomed: Sequence[Entry], short_of_time: Callable[[], bool]) -> Round:
        self.works = {entry.node.identity: Work(entry.node, entry) for entry in doomed}
        observe(self.scope, list(self.works.values()))
        for work in list(self.works.values()):
            self._sort_out(work)
        self._leave_in_place()
        self._keep_what_is_used()
        groups = [group for group in connected(list(self.works.values())) if self._may_go(group)]
        has_deleted = False
        while wave := [work for group in groups for work in self._next_in(group)]:
            if has_deleted and short_of_time():
                self.round.waiting.update({work.node.identity: "the step ran short of time" for work in wave})
                break
            self._delete(wave)
            has_deleted = True
        return self.round

    def _sort_out(self, work: Work) -> None:
        """Forgets what has gone, and what is not ours after all."""
        identity, kind = work.node.identity, kind_of(work)
        if identity not in self.works:
            return
        if not work.found:
            if work.entry.written_at and (reason := kind.gone(self.scope.in_region(work.node.region), work)):
                self.round.waiting[identity] = reason
            else:
                self._drop(work, deleted=work.entry.deleting)
        elif is_part(work):
            if work.entry.parent and work.entry.parent not in self.ledger.entries:
                self._drop(work)
        elif not is_ours(work):
            self._drop(work, with_children=False)

    def _leave_in_place(self) -> None:
        works = [work for work in self.works.values() if work.found]
        kept = retained(works)
        leaving = [w for w in works if w.node.identity in kept or self.terms.released(w.node)]
        if not leaving:
            return
        self.save()
        # What is retained in its own right goes last: after a crash it must still speak for the rest.
        for work in sorted(leaving, key=_retains):
            self.works.pop(work.node.identity)
            if not self.round.failed and not self.round.waiting:
                self._note(work, attempt(partial(self._leave, work)))

    def _leave(self, work: Work) -> None:
        tagging = kind_of(work).tagging
        if self.terms.released(work.node):
            disown(self.scope, work)
        elif tagging:
            for resource in work.held.owned:
                tagging.add(
                    self.scope.aws.in_region(work.node.region), resource, {RETAINED_TAG: iso(self.scope.now)}
                )
        self.ledger.entries.pop(work.node.identity, None)
        self.round.left.append(work.node)

    def _keep_what_is_used(self) -> None:
        works = list(self.works.values())
        if not any(_handles(work) for work in works):
            return
        live = [Work(e.node, e) for identity, e in self.ledger.entries.items() if identity not in self.works]
        observe(self.scope, live)
        for user in live:
            # A group names its load balancer, and is not the one that needs it.
            if kind_of(user).teardown == Teardown.GROUP:
                continue
            wanted, held = mentions(user.node.props), _uses(user)
            for work in works:
                if _handles(work) & (wanted if self.terms.patient else wanted | held):
                    self.round.blocked[work.node.identity] = f"{user.node.key} still uses it"
                elif _handles(work) & held:
                    self.round.waiting[work.node.identity] = f"{user.node.key} still uses it"

    def _may_go(self, group: list[Work]) -> bool:
        """Checks every member before any is touched, so a protected parent keeps its children."""
        for work in group:
            if not work.found:
                continue
            identity = work.node.identity
            if user := self.terms.awaits(work):
                self.round.waiting[identity] = user
                continue
            if veto := self.terms.veto(work):
                self.round.blocked[identity] = veto
            for obstacle in obstacles(self.scope, work, self.terms.evidence_at):
                if obstacle.severity is Severity.ADVISE and self.terms.explicit:
                    self.round.warnings.append(f"{work.node.key}: {obstacle.reason}")
                else:
                    self.round.blocked[identity] = obstacle.reason
        return not any(self._is_stuck(work) for work in group if work.found)

    def _is_stuck(self, work: Work) -> bool:
        done: list[Collection[str]] = [
            self.round.waiting,
            self.round.blocked,
            self.round.failed,
            self.round.draining,
        ]
        return any(work.node.identity in identities for identities in done)

    def _next_in(self, group: list[Work]) -> list[Work]:
        remaining = [work for work in group if work.node.identity in self.works]
        standing = [work for work in remaining if work.entry.parent not in self.works]
        if not standing:
            return []
        rank = min(kind_of(work).teardown for work in standing)
        if rank >= Teardown.SERVER:  # nothing routes to any of them now
            for work in standing:
                work.entry.unused_since = work.entry.unused_since or self.scope.now
        front = [work for work in standing if kind_of(work).teardown == rank]
        wave = []
        for work in front:
            if self._is_stuck(work) or any(
                o is not work and _handles(work) & _uses(o) for o in front if _handles(work)
            ):
                continue
            free_at = (work.entry.unused_since or 0) + work.node.options.get("linger", 0)
            if self.terms.linger and free_at > self.scope.now:
                self.round.draining[work.node.identity] = free_at
            else:
                wave.append(work)
        return wave

    def _delete(self, wave: list[Work]) -> None:
        for work in wave:
            work.entry.deleting, work.entry.token, work.entry.written_at = True, None, self.scope.now
        self.save()
        for kind, regional, works in by_kind(replace(self.scope, reads=Reads()), wave):
            for work, failure in zip(works, kind.delete_all(regional, works), strict=True):
                self.round.warnings += [f"{work.node.key}: {warning}" for warning in work.warnings]
                if failure:
                    self._note(work, failure)
                elif kind.deletes_slowly:
                    self.terms.accepted(work)
                    self.round.waiting[work.node.identity] = "being deleted"
                else:
                    self._drop(work, deleted=True)

    def _note(self, work: Work, failure: Failure | None) -> None:
        if failure:
            permanent = self.round.blocked if isinstance(failure, Blocked) else self.round.failed
            (self.round.waiting if is_passing(failure) else permanent)[work.node.identity] = explain(failure)

    def _drop(self, work: Work, deleted: bool = False, with_children: bool = True) -> None:
        identity = work.node.identity
        self.works.pop(identity, None)
        self.ledger.entries.pop(identity, None)
        if deleted:
            self.round.deleted.append(work.node)
        for child in [child for child in self.works.values() if child.entry.parent == identity]:
            if is_part(child) or (with_children and (deleted or not child.found)):
                self._drop(child, deleted=deleted and is_ours(child))
