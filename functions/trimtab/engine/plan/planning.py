"""Compares the whole graph with AWS, and notes in the ledger what each stage has to do."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from trimtab.engine.apply.retiring import obstacles, retained
from trimtab.engine.followers import awaited
from trimtab.engine.observe.leftovers import add_leftovers
from trimtab.engine.observe.looking import (
    claims,
    compare,
    conflict_of,
    is_ours,
    is_part,
    judge,
    kind_of,
    locate,
    remember,
)
from trimtab.engine.plan.cutover import plan_cutovers
from trimtab.engine.reconcile.run import Run, label
from trimtab.model.changes import Action, Change, Diff, FieldChange
from trimtab.model.database_engines import ON_DELETE_TAG
from trimtab.model.graph import Node, pick, references
from trimtab.model.ownership import RESOURCE_TAG
from trimtab.resources.base import Scope, Severity, Work
from trimtab.resources.registry import KINDS

_EXACT_NAME = "it has an exact name, so replacement is impossible"
_NOT_AS_MADE = "it is not as Trimtab made it; delete it, and it will be built again"
_DATA_NOTES = {
    "snapshot": "after a final snapshot, unless it is a replica",
    "delete": "with no final snapshot",
}


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)  # reasons not to start at all


def make_plan(run: Run) -> Plan:
    """Reads only. A dry run and a real one differ in whether the ledger is then saved."""
    ledger = run.ledger
    ledger.staging, ledger.problems, ledger.blocked = [], {}, False
    ledger.warnings = list(run.compiled.graph.warnings)
    for key in run.compiled.intent.released:
        if key in run.nodes:
            ledger.warn(f"{key}: it is released, so its spec has no effect; `trimtab adopt` takes it back")
    if run.revision.tombstone:
        add_leftovers(run)
    scope = run.scope()
    surplus = [Work(entry.node, entry) for entry in run.surplus()]
    works = _observe_graph(run, scope, surplus)
    plan = Plan()
    for work in works.values():
        _plan_node(run, work, plan)
    plan_cutovers(run, works, surplus)
    staging = {node.identity for node in run.nodes.values()}
    surplus = [work for work in surplus if work.node.identity not in staging]
    _plan_retirement(run, scope, surplus, plan)
    for work in surplus:
        if not work.found and work.entry.written_at is None:
            del ledger.entries[work.node.identity]
    return plan


def _observe_graph(run: Run, scope: Scope, surplus: list[Work]) -> dict[str, Work]:
    """In waves, since a listener can only be looked for once its load balancer has been."""
    nodes = run.nodes
    works: dict[str, Work] = {}
    wave = list(surplus)
    while wave := wave + [
        run.work(node) for key, node in nodes.items() if key not in works and _finders(node) <= works.keys()
    ]:
        locate(scope, wave)
        for work in wave:
            if work.node.key in nodes and nodes[work.node.key].identity == work.node.identity:
                works[work.node.key] = work
                remember(work)
        wave = []
    for key, work in works.items():
        work.node = replace(work.node, props=run.resolve(nodes[key].props))
    _forget_aliases(run, works.values(), surplus)
    for key, work in works.items():
        work.predecessors = [old for old in surplus if old.node.key == key and old.found]
    for work in [*works.values(), *surplus]:
        run.note_zone(work.node)
    judge(scope, [*works.values(), *surplus])
    return {key: works[key] for key in nodes}


def _forget_aliases(run: Run, live: Iterable[Work], surplus: list[Work]) -> None:
    """A wanted resource can also be in the ledger by another name, as when its zone changes hands."""

    def address(work: Work) -> tuple[object, ...]:
        return work.node.kind, work.node.region, work.held.id, work.held.props.get("HostedZoneId")

    wanted = {address(work) for work in live if work.found and work.found.id}
    for work in list(surplus):
        if work.found and address(work) in wanted:
            surplus[:] = [other for other in surplus if other is not work]
            del run.ledger.entries[work.node.identity]


def _finders(node: Node) -> set[str]:
    return {ref.key for ref in references(pick(node.props, *KINDS[node.kind].located_by))}


def _plan_node(run: Run, work: Work, plan: Plan) -> None:
    kind, node, entry = kind_of(work), work.node, work.entry
    remember(work)
    entry.parent = run.nodes[node.parent].identity if node.parent else None
    entry.pending = entry.deferred = entry.must_serve = entry.deleting = False
    entry.gates, entry.unused_since, entry.renamed_from = [], None, None

    def change(action: Action, note: str | None = None) -> None:
        plan.changes.append(Change(action, node.key, node.kind, node.name, work.diff.fields, note))

    if run.is_released(node):
        entry.pending, entry.settled = is_ours(work), True
        if entry.pending:
            change(Action.RELEASE, "stays as it is, and is no longer managed")
        return
    if reason := _would_lose_data(run, work):
        change(Action.CONFLICT, reason)
        run.fail(node, reason, blocked=True)
        if work.predecessors:
            plan.refusals.append(f"{label(node)}: {reason}")
        return
    existed, vanished = work.found is not None, not work.found and work.claimed("data")
    replacing = bool(work.predecessors)
    if existed and entry.settled:
        work.predecessors = []
    work.found = work.found or kind.blank(node)
    if work.found:
        work.diff = compare(work)
    else:
        work.diff.compare({}, node.props)
    if conflict := conflict_of(work, run.context.settings):
        work.diff = Diff()
        change(Action.CONFLICT, conflict)
        run.fail(node, conflict, blocked=True)
        return
    for note in work.diff.notes:
        run.ledger.warn(f"{node.key}: {note}")
    if reason := _refusal(work):
        change(Action.CONFLICT, reason)
        run.fail(node, reason, blocked=True)
        plan.refusals.append(f"{label(node)}: {reason}")
        return
    entry.pending = bool(work.diff.fields) or not work.found
    if entry.pending and node.kind == "records":
        entry.leaving = sorted({*entry.leaving, *work.diff.sources})
    if not existed:
        entry.settled = False
        # A holder that does not exist yet has nothing of anyone else's, and its create may fill it.
        entry.claims = sorted({*entry.claims, *claims(work)}) if work.found else []
    if not entry.pending:
        entry.claims = claims(work)
        entry.settled |= kind.wait_stage is None
    elif existed:
        change(Action.ADOPT if work.adopt and work.held.conflict else Action.UPDATE)
    elif vanished:
        change(Action.CREATE, "it has vanished from AWS, and is created anew without its data")
    elif replacing:
        work.diff.fields = _what_differs(work) or work.diff.fields
        change(Action.REPLACE, "built beside the old one, which goes once traffic has moved")
    else:
        change(Action.CREATE, _EXACT_NAME if node.options.get("exact") else None)


def _refusal(work: Work) -> str | None:
    node, found = work.node, work.found
    if work.diff.immutable:
        why = node.options.get("irreplaceable", _EXACT_NAME if node.options.get("exact") else _NOT_AS_MADE)
        return f"{', '.join(work.diff.immutable)} cannot be changed, and {why}"
    if found and node.kind in ("load_balancer", "classic_load_balancer") and not work.adopt:
        key = found.tags[found.id].get(RESOURCE_TAG, node.key)
        if key != node.key:
            return f"it is {key}, and a new key would swap its security group while it serves; keep the key"
    return work.diff.refusal


def _what_differs(work: Work) -> list[FieldChange]:
    """From the resource that it replaces."""
    diff = Diff()
    diff.compare(work.predecessors[-1].node.props, work.node.props)
    return diff.fields


def _would_lose_data(run: Run, work: Work) -> str | None:
    why = work.node.options.get("irreplaceable")
    if why and (old := next((old.node for old in work.predecessors if is_ours(old)), None)):
        return f"its name, region or kind cannot be changed (it is {old.name} in {old.region}), and {why}"
    if not work.found and work.claimed("data") and not run.deployed_on_request:
        return "it has vanished from AWS; restore it under the same name, or apply again to create it anew"
    return None


def _plan_retirement(run: Run, scope: Scope, surplus: list[Work], plan: Plan) -> None:
    going = {work.node.identity for work in surplus}
    leaving = [
        work for work in surplus if is_ours(work) or (_has_claims(work) and work.entry.parent not in going)
    ]
    replaced = {change.resource for change in plan.changes if change.action is Action.REPLACE}
    kept = retained([work for work in surplus if work.found])
    for work in leaving:
        node = work.node
        action, note = Action.DELETE, None
        if run.is_released(node):
            action, note = Action.RELEASE, "stays as it is, and is no longer managed"
        elif node.identity in kept:
            action, note = Action.RETAIN, "stays in AWS, and is no longer managed"
        else:
            policy = node.tags.get(ON_DELETE_TAG, "")
            note = _foresee_obstacles(run, scope, work, plan) or _DATA_NOTES.get(policy)
        if node.key not in replaced or note:
            plan.changes.append(Change(action, node.key, node.kind, node.name, note=note))


def _foresee_obstacles(run: Run, scope: Scope, work: Work, plan: Plan) -> str | None:
    """Returns the note for its entry in the plan."""
    node = work.node
    note = follower = awaited(run.followers, work)
    if follower and node.key not in run.nodes:  # with no successor, that record has nowhere to go
        plan.refusals.append(f"{label(node)}: {follower}; change that deployment first")
    for obstacle in obstacles(scope, work, run.revision.admitted_at):
        if obstacle.severity is Severity.REFUSE:
            plan.refusals.append(f"{label(node)}: {obstacle.reason}")
        elif follower and obstacle.severity is Severity.ADVISE:
            continue  # the follower's record, which will move
        else:
            run.ledger.warn(f"{label(node)}: {obstacle.reason}")
        note = obstacle.reason
    return note


def _has_claims(work: Work) -> bool:
    return is_part(work) and any(not claim.startswith("tag:") for claim in work.entry.claims)
