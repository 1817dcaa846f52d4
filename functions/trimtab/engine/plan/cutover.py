"""Holds back any change that would move live traffic until the new side is healthy."""

from dataclasses import replace

from trimtab.engine.observe.looking import kind_of
from trimtab.engine.plan.scheduling import with_dependents
from trimtab.engine.reconcile.run import Run
from trimtab.model.graph import known, mentions, pick, references
from trimtab.model.stages import Stage
from trimtab.resources.base import Work


def plan_cutovers(run: Run, works: dict[str, Work], surplus: list[Work]) -> None:
    members = {
        key: work for key, work in works.items() if _checks_health(work) and work.node.options["routed"]
    }
    serving = [
        work for work in [*works.values(), *surplus] if work.found and kind_of(work).serving(work.found)
    ]
    outgoing = {id(work) for work in surplus}
    replaced = {work.node.key for work in serving if id(work) in outgoing}
    alive = {
        handle
        for work in [*works.values(), *surplus]
        if work.found
        for handle in mentions(work.found.handles)
    }

    for key, work in works.items():
        is_live = known(pick(work.node.props, *kind_of(work).located_by))
        if not (is_live and work.entry.pending and work.diff.destinations):
            continue
        node = run.nodes[key]
        reached = {
            ref.key for ref in references(node.props) if mentions(run.resolve(ref)) & work.diff.destinations
        }
        gates = [name for name, gate in members.items() if gate.node.parent in reached or name in node.after]
        if not (work.diff.sources & alive or replaced.intersection(gates) or _diverts(run, work, gates)):
            continue  # nothing of ours is serving here, so there is nothing to protect
        work.entry.gates = gates
        # Traffic that leaves targets with no successor must find targets on the new side.
        strands = any(
            (id(old) in outgoing and old.node.key not in works)
            or (id(old) not in outgoing and mentions(old.node.props) & work.diff.sources)
            for old in serving
        )
        for name in gates:
            entry = members[name].entry
            if name in node.after and (old := _before_rename(members[name], serving, works)):
                entry.renamed_from, entry.pending = old.node.key, True
                replaced.add(name)
            entry.pending |= entry.settled and name in replaced  # to carry targets across again
            entry.settled = False
            entry.must_serve |= strands and not run.predecessors(members[name].node)

    for key, work in members.items():
        work.entry.must_serve |= key in replaced and not work.entry.settled
    _stage_groups(run, works)
    _rules_before_defaults(works)
    succeeded = {*works, *(work.entry.renamed_from for work in works.values())}
    for old in serving:
        others = len(old.held.props["Targets"]) - len(old.claimed("target"))
        if old.node.key not in succeeded and old.entry.parent and others > 0 and not run.revision.tombstone:
            run.ledger.warn(f"{old.node.key}: {others} targets that the spec does not list go with it")


def _rules_before_defaults(works: dict[str, Work]) -> None:
    """A listener's own action stays until the rules that take its traffic over, or turn some away, exist."""
    for key, rules in works.items():
        if rules.node.kind != "rules" or not rules.node.parent:
            continue
        listener = works[rules.node.parent]
        old, new = listener.diff.sources, listener.diff.destinations
        takes_over = old and rules.diff.destinations and (not new or old & rules.diff.destinations)
        shields = listener.found and new and rules.diff.turns_away
        if (takes_over or shields) and not listener.diff.touches("Protocol"):
            listener.entry.gates = [*listener.entry.gates, key]


def _diverts(run: Run, work: Work, gates: list[str]) -> bool:
    """Whether a rollout adds a rule to a listener of ours that is serving, for targets yet to be checked."""
    if not (work.node.kind == "rules" and work.node.parent and run.first_time and run.head.converged):
        return False
    unchecked = [run.nodes[name].props for name in gates if not run.entry(run.nodes[name]).settled]
    return any(props["Targets"] or props["AutoScalingGroups"] for props in unchecked)


def _before_rename(members: Work, serving: list[Work], works: dict[str, Work]) -> Work | None:
    """The same group of a load balancer whose key has gone from the spec, as its DNS name moves here."""

    def within_balancer(work: Work) -> list[str]:
        return work.node.key.split("/")[2:]

    alike = [
        old
        for old in serving
        if "/".join(old.node.key.split("/")[:2]) not in works
        and within_balancer(old) == within_balancer(members)
    ]
    is_clear = len({old.node.key for old in alike}) == 1 and alike[0].node.key not in works
    return alike[0] if is_clear and not members.predecessors and not members.entry.settled else None


def _checks_health(work: Work) -> bool:
    return kind_of(work).wait_stage is Stage.WAIT_FOR_HEALTHY


def _stage_groups(run: Run, works: dict[str, Work]) -> None:
    """Attaches, without traffic, each group that only a held-back listener or rule would attach."""
    cutovers = {
        key
        for key, work in works.items()
        if work.entry.gates and kind_of(work).stage is Stage.ATTACH_TARGET_GROUPS
    }
    held = with_dependents(run, cutovers)
    staged = set()
    for key, node in run.compiled.graph.staging.items():
        members = works[node.options["members"]]
        group = works[str(members.node.parent)]
        attached = group.entry.outputs.get("attached") and node.identity not in run.ledger.entries
        if members.entry.settled or attached or group.node.key in staged or node.options["for"] not in held:
            continue
        props = run.resolve(node.props)
        if known(pick(props, "ListenerArn", "LoadBalancerArn")):
            staged.add(group.node.key)
            run.ledger.staging.append(key)
            entry = run.entry(node)
            entry.node, entry.pending = replace(node, props=props), True
