"""What the table proves about a deployment. Knowing nothing proves nothing."""

from dataclasses import dataclass, field

from trimtab.engine.compiling import compile_intent
from trimtab.engine.context import Context
from trimtab.engine.janitor.findings import Evidence, Ground
from trimtab.engine.janitor.progress import Progress
from trimtab.engine.reconcile.lease import is_running
from trimtab.model.clock import iso
from trimtab.store.deployments import Head
from trimtab.store.marks import Mark

_MAX_REVISIONS = 50  # past this many since a mark, its grace starts again


def evidence_for(progress: Progress, head: Head) -> Evidence | None:
    """None while a revision has yet to converge: the old side may be all that is serving."""
    wanted = head.wanted
    if progress.deployment:
        text = f"the former installation {progress.installation} made it, and its removal was asked for"
        return Evidence(Ground.REQUESTED, text, progress.started)
    if not wanted:
        return Evidence(Ground.UNKNOWN, f"the table does not know {head.name}", progress.started)
    number, at = wanted.number, wanted.admitted_at
    if wanted.tombstone:
        verb = "expired" if wanted.cause == "expiry" else "was destroyed"
        return Evidence(Ground.DESTROYED, f"{head.name} {verb} at {iso(at)} (revision {number})", at, number)
    if wanted.expires_at and wanted.expires_at <= progress.started:
        text = f"{head.name} expired at {iso(wanted.expires_at)}"
        return Evidence(Ground.EXPIRED, text, at, number, wanted.expires_at)
    if head.is_converged:
        return Evidence(Ground.LEFT_OUT, f"revision {number} has converged without it", at, number)
    return None


def is_tidy(head: Head) -> bool:
    """Whether its last run retired all that was surplus, so that the ledger lists only what is wanted."""
    ended = head.status.get("state"), head.status.get("revision")
    return bool(head.wanted and head.is_converged and ended == ("converged", head.wanted.number))


def is_busy(context: Context, head: Head) -> bool:
    return bool(head.holder and head.lease_until > context.clock() and is_running(context, head.holder))


@dataclass
class Wishes:
    """What a deployment's revisions have asked for. Each is compiled at most once, and only if needed."""

    context: Context
    name: str
    _identities: dict[str, set[str]] = field(default_factory=dict)
    _since: dict[int, set[str]] = field(default_factory=dict)

    def of(self, digest: str) -> set[str]:
        if digest not in self._identities:
            intent = self.context.store.history.intent(self.name, digest)
            nodes = compile_intent(self.context, self.name, intent).graph.nodes
            self._identities[digest] = {node.identity for node in nodes.values()}
        return self._identities[digest]

    def still_stands(self, mark: Mark, evidence: Evidence) -> bool:
        """False if the resource has been wanted since it was marked, however briefly."""
        if evidence.expires_at and mark.expires_at:
            return evidence.expires_at == mark.expires_at
        if mark.revision >= evidence.revision:
            return mark.revision == evidence.revision
        if mark.revision not in self._since:
            revisions = self.context.store.history.revisions(self.name)
            self._since[mark.revision] = {one["digest"] for one in revisions if one["number"] > mark.revision}
        digests = self._since[mark.revision]
        return len(digests) <= _MAX_REVISIONS and not any(mark.identity in self.of(one) for one in digests)
