"""Which stage comes next. It follows from the ledger, so a stage with nothing to do is skipped."""

from collections.abc import Iterable

from trimtab.engine.reconcile.run import Run
from trimtab.model.graph import Node
from trimtab.model.stages import Stage
from trimtab.resources.registry import KINDS


def with_dependents(run: Run, keys: Iterable[str]) -> set[str]:
    needs = {key: node.needs | set(run.entry(node).gates) for key, node in run.nodes.items()}
    result = set(keys)
    while more := {key for key in needs.keys() - result if needs[key] & result}:
        result |= more
    return result


def due(run: Run) -> dict[Stage, list[Node]]:
    """The nodes that can be worked on now, by stage."""
    nodes = run.nodes
    failed = with_dependents(
        run, (key for key, node in nodes.items() if node.identity in run.ledger.problems)
    )
    done = {key for key, node in nodes.items() if run.entry(node).settled and not run.entry(node).pending}
    # A group that a failed listener will never attach will never be checked either.
    unattachable = {
        need
        for key in failed
        for need in nodes[key].needs
        if nodes[need].kind == "target_group" and not run.entry(nodes[need]).outputs.get("attached")
    }
    stages: dict[Stage, list[Node]] = {}
    for key, node in nodes.items():
        entry, kind = run.entry(node), KINDS[node.kind]
        if key in failed or key in done:
            continue
        if entry.pending and not entry.deferred:
            # Staging goes ahead of the listener that it is attached to, which is waiting for it.
            needs = node.after if key in run.ledger.staging else (*node.needs, *entry.gates)
            # And a gate goes ahead of what it holds back.
            if done.issuperset(need for need in needs if key not in run.entry(nodes[need]).gates):
                shifts = entry.gates and kind.stage is Stage.ATTACH_TARGET_GROUPS
                stages.setdefault(Stage.SHIFT_TRAFFIC if shifts else kind.stage, []).append(node)
        elif kind.wait_stage and node.parent not in unattachable:
            stages.setdefault(kind.wait_stage, []).append(node)
    return stages


def next_stage(run: Run) -> Stage | None:
    stages = due(run)
    return next((stage for stage in Stage if stage in stages), None)
