"""One pass over one deployment's due orphans, under its lease and through the common deletion path."""

from contextlib import suppress
from dataclasses import dataclass, replace

from botocore.exceptions import BotoCoreError, ClientError

from trimtab.engine.apply.retiring import Round, Terms, obstacles, retire
from trimtab.engine.compiling import compile_intent
from trimtab.engine.context import Context
from trimtab.engine.cursor import Cursor
from trimtab.engine.followers import pointers_at
from trimtab.engine.janitor.findings import Case, Finding, Ground, Status, save_cases
from trimtab.engine.janitor.guards import pointer_guard, tag_guard
from trimtab.engine.janitor.marking import record_deletions
from trimtab.engine.janitor.progress import Progress
from trimtab.engine.observe.looking import observe
from trimtab.engine.plan.departures import awaited, heed, retained
from trimtab.engine.plan.values import Pointer
from trimtab.engine.reconcile import lease
from trimtab.engine.reconcile.overtaken import last_words
from trimtab.engine.reconcile.proposing import Proposal, next_revision, prepare
from trimtab.engine.reconcile.publishing import publish
from trimtab.model.clock import iso
from trimtab.model.entries import Deleting, Entry
from trimtab.model.errors import Blocked, LeaseLost, NotYet, TrimtabError
from trimtab.model.graph import Node
from trimtab.model.ledger import Ledger
from trimtab.model.ownership import Owner
from trimtab.model.revisions import Intent, covers
from trimtab.resources.base import Reads, Scope
from trimtab.resources.failures import explain, is_passing
from trimtab.resources.kind import Role, Work
from trimtab.resources.registry import KINDS
from trimtab.store.deployments import Head


class _GiveWay(Exception):
    """What the findings rest on has changed."""


@dataclass
class Removal:
    context: Context
    progress: Progress
    case: Case
    findings: list[Finding]
    zones: Reads  # shared by a step's deployments, or each would read its zones whole again
    free_at: float = 0  # when the wait ends, if all that is waited for is draining

    def run(self) -> None:
        """Sets the status of each finding. One deployment's failure does not stop the others."""
        context, name = self.context, self.case.deployment
        head = lease.acquire(context, name)
        if not isinstance(head, Head):
            self._set(self.findings, Status.WAITING, "another run holds the deployment")
            return
        self._open(head)
        try:
            self._remove()
        except _GiveWay as change:
            self._settle(Status.SPARED, str(change))
        except LeaseLost as error:
            self._settle(Status.WAITING, str(error))
            return
        except (ClientError, BotoCoreError, TrimtabError) as error:
            lasting = Status.HELD if isinstance(error, Blocked) else Status.FAILED
            self._settle(Status.WAITING if is_passing(error) else lasting, explain(error))
        with suppress(LeaseLost):
            self._close()

    def _open(self, head: Head) -> None:
        assert self.case.evidence
        self.head, self.evidence, self.revision = head, self.case.evidence, head.wanted
        self.is_own = self.evidence.ground != Ground.REQUESTED
        # Strays stay out of the stored ledger, or a later deploy would retire them without these guards.
        self.stored = head.ledger() if self.is_own else Ledger()
        self.ledger = Ledger(self.case.strays.entries | self.stored.entries)
        self.intent, self.pointers = Intent(), list[Pointer]()
        self.tops = {finding.identity for finding in self.findings}
        self.marked = self._with_children(self.tops)
        self.doomed = self._with_children({*self.tops, *self.case.loose_ends})
        nodes = [entry.node for entry in self.marked.values()]
        self.going = {record.name for node in nodes if (record := KINDS[node.kind].publication(node))}
        self.ids = set(self.case.ids)
        owner = Owner(self.progress.installation, head.name)
        self.scope = self.context.scope(owner, self.case.strays.zones)

    def _with_children(self, identities: set[str]) -> dict[str, Entry]:
        entries = self.ledger.entries
        while children := {one for one, entry in entries.items() if entry.parent in identities} - identities:
            identities = identities | children
        return {identity: entry for identity, entry in entries.items() if identity in identities}

    def _remove(self) -> None:
        self._renew()
        if lease.unsettled_for(self.context, self.head):
            raise NotYet(lease.SETTLING)
        revision = self.revision if self.is_own else None
        if revision:
            self.intent = self.context.store.history.intent(self.head.name, revision.digest)
        if self.is_own:
            self.pointers = pointers_at(self.context, self.head.name)
        if self.evidence.ground == Ground.EXPIRED or (revision and revision.number > self.head.planned):
            self._bury()
        terms = Terms(
            self.evidence.at,
            linger=self.evidence.ground == Ground.LEFT_OUT,
            patient=False,
            released=self._is_released,
            veto=self._veto,
            awaits=self._awaits,
            accepted=lambda work: self.case.accepted.append(work.node.identity),
        )
        result = retire(
            self._narrow_scope(),
            self.ledger,
            list(self.doomed.values()),
            terms,
            self._save,
            self.context.short_of_time,
        )
        self._account_for(result)

    def _narrow_scope(self) -> Scope:
        """The veto looks for pointing records in the step's one copy of each zone, so the kinds need not."""
        has_checks = any(Role.STEERS_NAME in KINDS[entry.node.kind].roles for entry in self.doomed.values())
        return self.scope if has_checks else replace(self.scope, zones=())

    def _bury(self) -> None:
        """A deployment that is still whole goes whole or not at all, as with any destroy."""
        if len(self.findings) < len(self.case.having(Status.MARKED, Status.DUE, Status.WAITING, Status.HELD)):
            raise Blocked("the deployment goes as a whole, and not all of it may go yet")
        heed(self.ledger, last_words(self.context, self.head, self.evidence.revision + 1))
        works = [Work(entry.node, entry) for entry in self.doomed.values()]
        scope = self._narrow_scope()
        observe(scope, works)
        kept = retained([work for work in works if work.found])
        for work in works:
            if work.is_ours and work.node.identity not in kept and not self._is_released(work.node):
                reasons = [
                    self._awaits(work),
                    self._veto(work),
                    *(one.reason for one in obstacles(scope, work, self.evidence.at)),
                ]
                if reason := next(filter(None, reasons), None):
                    raise Blocked(f"{work.node.key}: {reason}")
        if self.evidence.ground == Ground.EXPIRED:
            compiled = compile_intent(self.context, self.head.name, self.intent.destroyed())
            expiry = next_revision(self.context, self.head, compiled, "expiry")
            prepare(self.context, self.head.name, compiled)
            if not Proposal(expiry, self.head.order, self.head.version, self.context.execution).commit(
                self.context, self.head
            ):
                raise _GiveWay("a new request came in")
            self.revision = expiry
            self.evidence = replace(self.evidence, ground=Ground.DESTROYED, revision=self.revision.number)
            self.case.evidence = self.evidence
            save_cases(self.context, [self.case])
        self._renew(planned=self.evidence.revision, begun=self.revision, **self._ledger_change())

    def _is_released(self, node: Node) -> bool:
        return covers(self.intent.released, node.key)

    def _awaits(self, work: Work) -> str | None:
        return awaited(self.pointers, work)

    def _veto(self, work: Work) -> str | None:
        identity = work.node.identity
        if identity not in self.marked or (
            identity in self.tops and not self.ids.issuperset(work.held.owned)
        ):
            return "it is not the one that was marked"
        return tag_guard(work) or pointer_guard(replace(self.scope, reads=self.zones), work, self.going)

    def _renew(self, **changes: object) -> None:
        context, name = self.context, self.head.name
        self.head = context.store.deployments.renew(
            name, context.execution, context.clock(), context.seconds_left(), **changes
        )
        number = self.head.wanted.number if self.head.wanted else 0
        if self.is_own and number != self.evidence.revision:
            raise _GiveWay(f"revision {number} of {name} came in")
        if self.is_own and self.head.paused:
            raise _GiveWay(f"{name} was paused")
        if context.store.halted():
            raise _GiveWay("the installation was halted")

    def _save(self) -> None:
        """Called before each wave of deletes: the last chance to give way."""
        self._renew(writing=True, **self._ledger_change())
        # The phase alone may be left from a run whose delete was refused.
        deleting = {one: entry for one, entry in self.doomed.items() if isinstance(entry.phase, Deleting)}
        sent = {one for one, entry in deleting.items() if entry.written_at == self.scope.now}
        self.case.begun = sorted({*self.case.begun, *sent})
        save_cases(self.context, [self.case])

    def _ledger_change(self) -> dict[str, object]:
        for ledger in (self.stored, self.case.strays):
            ledger.entries = {
                one: entry for one, entry in ledger.entries.items() if one in self.ledger.entries
            }
        return {"ledger": self.stored} if self.is_own and self.head.packed_ledger else {}

    def _account_for(self, result: Round) -> None:
        draining = {one: f"draining until {iso(until)}" for one, until in result.draining.items()}
        if draining and not result.waiting:
            self.free_at = min(result.draining.values())
        # What has no reason of its own is in line behind something that has.
        status, reason = Status.WAITING, "it is next in line"
        own = {}
        for kind, reasons in (
            (Status.HELD, result.blocked),
            (Status.FAILED, result.failed),
            (Status.WAITING, result.waiting | draining),
        ):
            for identity, why in reasons.items():
                own[identity] = kind, why
                status, reason = kind, f"after {self.doomed[identity].node.key} ({why})"
        for finding in self._settle(status, reason):
            finding.status, finding.reason = own.get(finding.identity, (status, reason))

    def _settle(self, status: Status, reason: str) -> list[Finding]:
        """Records what has gone, and gives the rest this status. Returns the rest."""
        is_buried = self.evidence.ground != Ground.EXPIRED
        past_sparing = set(self.case.accepted if status == Status.SPARED else ())
        standing = self.ledger.entries.keys() - past_sparing
        ended = [one for one in self.findings if one.identity not in standing and is_buried]
        deleted = [one for one in ended if one.identity in self.case.begun or one.kind == "deployment"]
        rest = [one for one in self.findings if one not in ended]
        self._set(ended, Status.GONE, None)
        self._set(rest, status, reason)
        for finding in deleted:
            finding.status, finding.deleted_at = Status.DELETED, iso(self.context.clock())
        record_deletions(self.context, self.progress, deleted)
        return rest

    def _set(self, findings: list[Finding], status: Status, reason: str | None) -> None:
        for finding in findings:
            finding.status, finding.reason = status, reason

    def _close(self) -> None:
        """Frees the lease. A destroy that this has finished gets its status and its event."""
        context, head, revision = self.context, self.head, self.revision
        changes = self._ledger_change() | head.end_of_writes(context.clock())
        finished = (
            revision
            and self.evidence.ground == Ground.DESTROYED
            and revision.number == self.evidence.revision
            and not self.ledger.entries
            and (head.status.get("state"), head.status.get("revision")) != ("destroyed", revision.number)
        )
        if revision and finished:
            self.stored.problems, self.stored.blocked = {}, False
            context.store.deployments.save(
                head.name, context.execution, ledger=self.stored, converged=revision
            )
            publish(context, Cursor(head.name, revision.number, revision.cause))
            return
        if changes:
            context.store.deployments.save(head.name, context.execution, **changes)
        lease.release(context, head.name, revision.number if revision else None)
