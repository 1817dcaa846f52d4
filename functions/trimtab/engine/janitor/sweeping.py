"""The fourth state: deletes what is due, a deployment at a time, and comes back for what AWS is slow with."""

import json
import math
from dataclasses import asdict, replace

from trimtab.engine.context import Context
from trimtab.engine.cursor import MAX_WAIT, Step
from trimtab.engine.janitor.approvals import approved
from trimtab.engine.janitor.findings import Case, Finding, Status, load_cases, save_cases
from trimtab.engine.janitor.progress import Progress
from trimtab.engine.janitor.removal import Removal
from trimtab.model.clock import LAG
from trimtab.resources.base import Reads
from trimtab.store.marks import Marks

_PATIENCE = 900  # seconds of waiting; the next sweep carries on with whatever takes longer


def sweep(context: Context, progress: Progress) -> Step:
    """No lease is held across a Wait, so a deploy never queues behind the janitor for long."""
    allowed = approved(context, progress.approve).covers if progress.approve else lambda finding: True
    zones, notes, free_at = Reads(), list[str](), list[float]()
    for case in load_cases(context, progress.after):
        findings = list(filter(allowed, case.having(Status.DUE, Status.WAITING)))
        if not findings:
            continue
        if context.store.halted():
            progress.stopped = "halted"
            progress.note("the installation is halted; `trimtab unhalt` carries on")
            return progress.to("Report", notes)
        removal = Removal(context, progress, case, findings, zones)
        removal.run()
        _update_marks(context, progress, case, findings)
        save_cases(context, [case])
        notes += [f"{one.deployment} {one.resource}: {one.reason or one.status}" for one in findings]
        free_at += [removal.free_at] * bool(case.having(Status.WAITING))
        if context.short_of_time():
            progress.after = case.deployment
            return progress.again("Sweep", notes)
    if progress.waited >= _PATIENCE or not any(case.having(Status.WAITING) for case in load_cases(context)):
        return progress.to("Report", notes)
    draining = math.ceil(min(free_at, default=0) - context.clock())
    seconds = min(MAX_WAIT, max(LAG, draining, min(60, progress.waited)))
    progress.after, progress.waited = "", progress.waited + seconds
    return progress.again("Sweep", notes, seconds)


def _update_marks(context: Context, progress: Progress, case: Case, findings: list[Finding]) -> None:
    if progress.deployment:
        return
    put, clear = [], []
    for finding in findings:
        mark = case.marks[finding.identity]
        if finding.status in (Status.DELETED, Status.GONE):
            clear.append(mark)
        elif finding.status != Status.SPARED:
            deleting = json.dumps(asdict(finding)) if finding.identity in case.accepted else mark.deleting
            put.append(replace(mark, obstacle=finding.reason, deleting=deleting))
    Marks(context.store.table).change(put, clear)
