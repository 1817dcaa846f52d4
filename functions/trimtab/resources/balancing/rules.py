"""All of one deployment's rules on one listener. Priorities can only be chosen for the set as a whole."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from trimtab.aws import concurrently, ignoring, pages
from trimtab.model.changes import Diff
from trimtab.model.errors import Blocked, NotYet
from trimtab.model.graph import Node, Props
from trimtab.model.ownership import RESOURCE_TAG, Owner, describe_owner
from trimtab.model.priorities import assign_priorities
from trimtab.model.routes import plain_conditions
from trimtab.model.stages import Stage
from trimtab.resources.balancing.outside_weights import closest, dropped_forwards
from trimtab.resources.balancing.routing import (
    plain_actions,
    receivers,
    same_actions,
    shared_groups,
    with_outside_weights,
)
from trimtab.resources.base import Resource, Scope
from trimtab.resources.kind import Found, Role, Teardown, Work
from trimtab.resources.quotas import add_then_remove
from trimtab.resources.repeats import deleting
from trimtab.resources.tagging import ELBV2_TAGS, tag_list


def describe_rules(scope: Scope, listener: str) -> list[Any] | None:
    return scope.once(("rules", listener), lambda: _read_rules(scope, listener))


def _read_rules(scope: Scope, listener: str) -> list[Any] | None:
    with ignoring("ListenerNotFound"):
        rules = pages(scope.aws.elbv2, "describe_rules", "Rules", ListenerArn=listener)
        return sorted((rule for rule in rules if not rule.get("IsDefault")), key=_priority)
    return None


@dataclass
class _Others:
    staying: list[tuple[Any, Owner | None]] = field(default_factory=list)
    staging: list[Any] = field(default_factory=list)  # ours, and another node's
    pruned: list[Any] = field(default_factory=list)
    dropped: list[Any] = field(default_factory=list)  # see `dropped_forwards`


@dataclass
class _Pair:
    wanted: Props
    held: Any
    priority: int
    outside_weights: bool

    @property
    def moves(self) -> bool:
        return bool(self.held) and _priority(self.held) != self.priority

    @property
    def changes(self) -> Props:
        changed = {}
        if not _same_conditions(self.held, self.wanted):
            changed["Conditions"] = self.wanted["Conditions"]
        if not same_actions(self.held["Actions"], self.wanted["Actions"], self.outside_weights):
            changed["Actions"] = self.wanted["Actions"]
        return changed


class Rules(Resource):
    name = "rules"
    roles = Role.OVERRIDES
    stage = Stage.ATTACH_TARGET_GROUPS
    teardown = Teardown.RULE
    tagging = ELBV2_TAGS
    located_by = ("ListenerArn",)

    def observe(self, scope: Scope, work: Work) -> Found | None:
        listener = work.node.props["ListenerArn"]
        rules = describe_rules(scope, listener)
        if rules is None:
            return None
        arns = [rule["RuleArn"] for rule in rules]
        return Found("", {"ListenerArn": listener, "Rules": rules}, untagged=arns)

    def judge(self, scope: Scope, work: Work) -> None:
        found, node, others = work.held, work.node, _Others()
        ours: list[Any] = []
        for rule in found.props["Rules"]:
            if (tags := found.tags.get(rule["RuleArn"])) is None:
                continue  # deleted since it was listed, as neighbours' rules are all the time
            owner, key = Owner.of(tags), tags.get(RESOURCE_TAG, "")
            if owner == scope.owner:
                is_staging = "/staging/" in key or "/staging/" in node.key
                (others.staging if is_staging and key != node.key else ours).append(rule)
            elif work.adopt and any(_same_conditions(rule, wanted) for wanted in node.props["Rules"]):
                ours.append(rule)
            elif node.options.prune and not owner:
                others.pruned.append(rule)
            else:
                others.staying.append((rule, owner))
        found.props["Rules"], found.raw = ours, others
        found.owned = [rule["RuleArn"] for rule in ours]
        weighed = [node.props["Rules"][index] for index in node.options.external_weights]
        if any(not any(_same_conditions(held, rule) for held in ours) for rule in weighed):
            load_balancer = (
                found.props["ListenerArn"].rpartition("/")[0].replace(":listener/", ":loadbalancer/")
            )
            others.dropped = dropped_forwards(scope, work, load_balancer)

    def blank(self, node: Node) -> Found:
        return Found("", {"Rules": []}, raw=_Others())

    def as_it_stood(self, node: Node, props: Props, successor: Node | None) -> Node:
        weighed = [node.props["Rules"][index] for index in node.options.external_weights]
        indexes = [
            index
            for index, rule in enumerate(props["Rules"])
            if any(_same_conditions(rule, one) or rule["Actions"] == one["Actions"] for one in weighed)
        ]
        return replace(node, props=props, options=replace(node.options, external_weights=indexes))

    def diff(self, work: Work) -> Diff:
        diff, others = Diff(), work.held.raw
        try:
            pairs, surplus = _pair_up(work)
        except Blocked as conflict:
            return Diff(conflict=str(conflict))
        for pair in pairs:
            before = _show(pair.held, _priority(pair.held)) if pair.held else None
            if not pair.held or pair.moves or pair.changes:
                diff.add("Rules", before, _show(pair.wanted, pair.priority))
            if not pair.held or pair.changes:
                diff.turns_away |= not receivers(pair.wanted["Actions"])
            if not pair.held or "Actions" in pair.changes:
                current = receivers(pair.held["Actions"]) if pair.held else set()
                gained = receivers(pair.wanted["Actions"]) - current
                diff.destinations |= gained
                diff.sources |= current if gained else set()
            diff.notes += [
                f"the rule at priority {pair.priority} loses its traffic to {_describe(other, owner)}"
                for other, owner in others.staying
                if _priority(other) < pair.priority and _overlap(other, pair.wanted)
            ]
        for rule in surplus:
            diff.add("Rules", _show(rule, _priority(rule)), None)
        if others.staying and work.node.options.report_others:
            priorities = ", ".join(rule["Priority"] for rule, _ in others.staying)
            diff.notes.append(f"the rules at priority {priorities} are not ours, and stay")
        return diff

    def update(self, scope: Scope, work: Work) -> None:
        elbv2 = scope.aws.elbv2
        pairs, surplus = _pair_up(work)
        needed = {pair.priority for pair in pairs}
        _delete(scope, [rule for rule in surplus if _priority(rule) in needed])
        surplus = [rule for rule in surplus if _priority(rule) not in needed]
        moves: Any = [
            {"RuleArn": pair.held["RuleArn"], "Priority": pair.priority} for pair in pairs if pair.moves
        ]
        if moves:
            elbv2.set_rule_priorities(RulePriorities=moves)  # one call, so that two rules can swap
        changed = [pair for pair in pairs if pair.held and pair.changes]
        created: list[str] = []

        def create(pair: _Pair) -> None:
            request = {**pair.wanted, "Priority": pair.priority, "Tags": tag_list(work.tags)}
            reply = elbv2.create_rule(ListenerArn=work.node.props["ListenerArn"], **request)
            created.append(reply["Rules"][0]["RuleArn"])

        def modify(pair: _Pair) -> None:
            elbv2.modify_rule(RuleArn=pair.held["RuleArn"], **pair.changes)

        def change_and_delete() -> None:
            add_then_remove(
                lambda: concurrently(modify, changed),
                lambda: _delete(scope, surplus),
                frees_room=bool(surplus),
            )

        # New rules go first, as they may take over requests that a changed one lets go.
        add_then_remove(
            lambda: concurrently(create, [pair for pair in pairs if not pair.held]),
            change_and_delete,
            frees_room=bool(surplus) or any("Actions" in pair.changes for pair in changed),
        )
        work.held.owned = [*created, *(pair.held["RuleArn"] for pair in pairs if pair.held)]
        if not work.node.parent:
            _yield_to_rivals(scope, work, created)

    def delete(self, scope: Scope, work: Work) -> None:
        _delete(scope, work.held.props["Rules"])


def _yield_to_rivals(scope: Scope, work: Work, created: list[str]) -> None:
    """AWS lets two deployments route one host at the same moment. Whoever then sees the other backs off."""
    if not created:
        return
    rules = _read_rules(scope, work.node.props["ListenerArn"]) or []
    seen = {*work.held.tags, *work.held.owned}
    rivals = [rule for rule in rules if rule["RuleArn"] not in seen]
    ours = [rule for rule in rules if rule["RuleArn"] in created]
    if beaten := [rule for rule in ours if any(_overlap(rival, rule) for rival in rivals)]:
        _delete(scope, beaten)
        raise NotYet("someone else added a rule for the same requests at the same moment")


def _pair_up(work: Work) -> tuple[list[_Pair], list[Any]]:
    """Which held rule each wanted one is, its priority, and the held ones that are left. Raises Blocked."""
    wanted, others = work.node.props["Rules"], work.held.raw
    unmatched = list(work.held.props["Rules"])
    matches: list[Any] = [None] * len(wanted)
    weighed = [wanted[index] for index in work.node.options.external_weights]

    def same_groups(held: Any, rule: Props) -> bool:
        return rule in weighed and shared_groups(held["Actions"], rule["Actions"]) > 1

    likenesses: list[Callable[[Any, Props], bool]] = [
        _same_conditions,
        lambda held, rule: same_groups(held, rule) and bool(_values(held) & _values(rule)),
        lambda held, rule: same_groups(held, rule) and _priority(held) == rule.get("Priority"),
        same_groups,
        lambda held, rule: _priority(held) == rule.get("Priority"),
        lambda held, rule: plain_actions(held["Actions"]) == plain_actions(rule["Actions"]),
    ]
    for alike in likenesses:
        for index, rule in enumerate(wanted):
            if not matches[index] and (held := next((one for one in unmatched if alike(one, rule)), None)):
                matches[index] = held
                unmatched.remove(held)
    for rule, held in zip(wanted, matches, strict=True):
        _refuse_clash(rule, held, others)
    surplus = unmatched + others.pruned
    taken = [*surplus, *others.staging, *(rule for rule, _ in others.staying)]
    priorities = assign_priorities(
        [rule.get("Priority") for rule in wanted],
        [_priority(held) if held else None for held in matches],
        {_priority(rule) for rule in taken},
        work.node.options.first_priority,
    )
    pairs = []
    outgoing = [rule for old in work.predecessors for rule in old.held.props["Rules"]]
    for index, (rule, held, priority) in enumerate(zip(wanted, matches, priorities, strict=True)):
        outside = index in work.node.options.external_weights
        if outside:
            same = [one for one in [held, *outgoing] if one and _same_conditions(one, rule)]
            sources = [*([held["Actions"]] if held and same_groups(held, rule) else []), *others.dropped]
            if current := same[0]["Actions"] if same else closest(rule["Actions"], sources):
                rule = {**rule, "Actions": with_outside_weights(rule["Actions"], current)}
        pairs.append(_Pair(rule, held, priority, outside))
    return pairs, surplus


def _refuse_clash(rule: Props, held: Any, others: _Others) -> None:
    for other, owner in others.staying:
        whose = _describe(other, owner)
        if _priority(other) == rule.get("Priority"):
            raise Blocked(f"priority {other['Priority']} is taken by {whose}; choose another, or give none")
        if not (held and _same_conditions(held, rule)) and _overlap(other, rule):
            conditions = plain_conditions(rule["Conditions"]).items()
            matched = " and ".join(f"{name} {', '.join(values)}" for name, values in conditions)
            raise Blocked(f"{matched} is already routed by {whose}")


def _describe(rule: Any, owner: Owner | None) -> str:
    return f"the rule at priority {rule['Priority']}, which {describe_owner(owner)}"


def _overlap(one: Any, other: Any) -> bool:
    """Whether they are the same but for their hosts, and have a host in common."""
    first, second = plain_conditions(one["Conditions"]), plain_conditions(other["Conditions"])
    hosts = [set(conditions.pop("host-header", ["*"])) for conditions in (first, second)]
    return first == second and bool(hosts[0] & hosts[1])


def _same_conditions(one: Any, other: Any) -> bool:
    return plain_conditions(one["Conditions"]) == plain_conditions(other["Conditions"])


def _values(rule: Any) -> set[str]:
    return {value for values in plain_conditions(rule["Conditions"]).values() for value in values}


def _priority(rule: Any) -> int:
    return int(rule["Priority"])


def _show(rule: Any, priority: int | None) -> Props:
    return {
        "priority": priority,
        "if": plain_conditions(rule["Conditions"]),
        "then": plain_actions(rule["Actions"]),
    }


def _delete(scope: Scope, rules: list[Any]) -> None:
    def delete(rule: Any) -> None:
        with ignoring("RuleNotFound"), deleting(scope.aws, ELBV2_TAGS, rule["RuleArn"]):
            scope.aws.elbv2.delete_rule(RuleArn=rule["RuleArn"])

    concurrently(delete, rules)
