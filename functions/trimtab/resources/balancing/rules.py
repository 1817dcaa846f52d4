"""All of one deployment's rules on one listener. Priorities can only be chosen for the set as a whole."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from trimtab.aws import concurrently, ignoring, pages
from trimtab.model.changes import Diff
from trimtab.model.errors import Blocked, NotYet
from trimtab.model.graph import Node, Props, present
from trimtab.model.ownership import RESOURCE_TAG, Owner
from trimtab.model.routes import plain_conditions
from trimtab.model.stages import Stage
from trimtab.resources.balancing import secrets
from trimtab.resources.balancing.inherited_rules import inherit_rules, to_adopt
from trimtab.resources.balancing.outside_weights import dropped_forwards
from trimtab.resources.balancing.overlaps import clash, covers, same_conditions
from trimtab.resources.balancing.routing import plain_actions, receivers
from trimtab.resources.balancing.rule_guards import (
    diff_guards,
    guard_claims,
    held_guards,
    lacking_guards,
    others_guard_claims,
)
from trimtab.resources.balancing.rule_pairs import (
    REWRITE,
    Others,
    Pair,
    describe,
    mark,
    pair_up,
    plain_transforms,
    priority_of,
)
from trimtab.resources.balancing.weighing import RuleWeights
from trimtab.resources.base import Resource, Scope
from trimtab.resources.kind import Found, Role, Teardown, Work
from trimtab.resources.quotas import add_then_remove
from trimtab.resources.repeats import deleting
from trimtab.resources.tagging import ELBV2_TAGS, tag_list

_SECRET_HEADER = "secret header"  # a claim, so that a value stays hidden while the spec drops its secret


def describe_rules(scope: Scope, listener: str) -> list[Any] | None:
    """By priority, less the default one."""
    rules = scope.once(("rules", listener), lambda: _read_rules(scope, listener))
    return rules and sorted((rule for rule in rules if not rule.get("IsDefault")), key=priority_of)


def _default_actions(scope: Scope, listener: str) -> list[Any]:
    rules = scope.once(("rules", listener), lambda: _read_rules(scope, listener)) or []
    return next((rule["Actions"] for rule in rules if rule.get("IsDefault")), [])


def _read_rules(scope: Scope, listener: str) -> list[Any] | None:
    with ignoring("ListenerNotFound"):
        return pages(scope.aws.elbv2, "describe_rules", "Rules", ListenerArn=listener)
    return None


class Rules(Resource):
    name = "rules"
    roles = Role.OVERRIDES
    stage = Stage.ATTACH_TARGET_GROUPS
    teardown = Teardown.RULE
    tagging = ELBV2_TAGS
    located_by = ("ListenerArn",)
    splitter = RuleWeights()

    def observe(self, scope: Scope, work: Work) -> Found | None:
        listener = work.node.props["ListenerArn"]
        rules = describe_rules(scope, listener)
        if rules is None:
            return None
        wanted = work.node.props["Rules"]
        hidden = secrets.secret_headers(wanted) | work.claimed(_SECRET_HEADER)
        props = {"ListenerArn": listener, "Rules": secrets.masked(scope, rules, wanted, hidden)}
        others = Others(default=_default_actions(scope, listener))
        return Found("", props, untagged=[rule["RuleArn"] for rule in rules], raw=others)

    def judge(self, scope: Scope, work: Work) -> None:
        found, node, others = work.held, work.node, work.held.raw
        ours: list[Any] = []
        listed = [rule for rule in found.props["Rules"] if rule["RuleArn"] in found.tags]
        tagged = [rule for rule in listed if Owner.of(found.tags[rule["RuleArn"]]) == scope.owner]
        adopted = to_adopt(node.props["Rules"], listed, tagged) if work.adopt else []
        for rule in found.props["Rules"]:
            if (tags := found.tags.get(rule["RuleArn"])) is None:
                continue  # deleted since it was listed, as neighbours' rules are all the time
            owner, key = Owner.of(tags), tags.get(RESOURCE_TAG, "")
            if owner == scope.owner:
                is_staging = "/staging/" in key or "/staging/" in node.key
                (others.staging if is_staging and key != node.key else ours).append(rule)
            elif rule in adopted:
                ours.append(rule)
            elif node.options.prune and not owner:
                others.pruned.append(rule)
            else:
                others.staying.append((rule, owner))
        found.props["Rules"] = ours
        found.owned = [rule["RuleArn"] for rule in ours]
        self.inherit(work)  # again, now that only ours are left to take from
        node = work.node
        weighed = [node.props["Rules"][index] for index in node.options.external_weights]
        if any(not any(same_conditions(held, rule) for held in ours) for rule in weighed):
            load_balancer = (
                found.props["ListenerArn"].rpartition("/")[0].replace(":listener/", ":loadbalancer/")
            )
            others.dropped = dropped_forwards(scope, work, load_balancer)

    def inherit(self, work: Work) -> None:
        if work.unstated and work.found:
            inherit_rules(work, work.unstated)
        else:
            super().inherit(work)

    def blank(self, node: Node) -> Found:
        return Found("", {"Rules": []}, raw=Others())

    def as_it_stood(self, node: Node, props: Props, successor: Node | None) -> Node:
        weighed = [node.props["Rules"][index] for index in node.options.external_weights]
        indexes = [
            index
            for index, rule in enumerate(props["Rules"])
            if any(same_conditions(rule, one) or rule["Actions"] == one["Actions"] for one in weighed)
        ]
        return replace(node, props=props, options=replace(node.options, external_weights=indexes))

    def claims(self, work: Work) -> Mapping[str, Collection[str]]:
        wanted = work.node.props["Rules"]
        rewritten = [mark(rule) for rule in wanted if "Transforms" in rule]
        return {
            REWRITE: rewritten,
            _SECRET_HEADER: secrets.secret_headers(wanted),
            **guard_claims(_pairs(work)),
            **others_guard_claims(work),
        }

    def guards(self, work: Work) -> set[str]:
        return held_guards(work)

    def unguarded(self, work: Work) -> Mapping[str, str]:
        return lacking_guards(_pairs(work))

    def diff(self, work: Work) -> Diff:
        diff, others = Diff(), work.held.raw
        try:
            pairs, surplus = pair_up(work)
        except Blocked as conflict:
            return Diff(conflict=str(conflict))
        for pair in pairs:
            changes = pair.changes if pair.held else pair.request
            if pair.moves or changes:
                after = pair.request | present(secret=pair.actions.new_secret)
                diff.add("Rules", pair.held and _show(pair.held), _show(after))
            if changes:
                diff.turns_away |= not receivers(pair.actions.wanted)
            if "Actions" in changes:
                current = receivers(pair.actions.held)
                gained = receivers(pair.actions.wanted) - current
                diff.destinations |= gained
                diff.sources |= current if gained else set()
            diff.notes += [
                f"the rule at priority {pair.priority} loses its traffic to {describe(other, owner)}"
                for other, owner in others.staying
                if priority_of(other) < pair.priority and clash(other, pair.wanted)
            ]
        for rule in surplus:
            diff.add("Rules", _show(rule), None)
        diff_guards(diff, work, pairs)
        if others.staying and work.node.options.report_others:
            priorities = ", ".join(rule["Priority"] for rule, _ in others.staying)
            diff.notes.append(f"the rules at priority {priorities} are not ours, and stay")
        return diff

    def update(self, scope: Scope, work: Work) -> None:
        elbv2 = scope.aws.elbv2
        pairs, surplus = pair_up(work)
        needed = {pair.priority for pair in pairs}
        _delete(scope, [rule for rule in surplus if priority_of(rule) in needed])
        surplus = [rule for rule in surplus if priority_of(rule) not in needed]
        moves: Any = [
            {"RuleArn": pair.held["RuleArn"], "Priority": pair.priority} for pair in pairs if pair.moves
        ]
        if moves:
            elbv2.set_rule_priorities(RulePriorities=moves)  # one call, so that two rules can swap
        created: list[str] = []

        def write(pair: Pair) -> None:
            if pair.held:
                secrets.send(scope, elbv2.modify_rule, pair.changes | {"RuleArn": pair.held["RuleArn"]})
                return
            request = pair.request | {
                "ListenerArn": work.node.props["ListenerArn"],
                "Tags": tag_list(work.tags),
            }
            reply = secrets.send(scope, elbv2.create_rule, request)
            created.append(reply["Rules"][0]["RuleArn"])

        def write_in_turn(some: list[Pair]) -> None:
            """Those that keep requests out go first."""
            for is_shield in (True, False):
                concurrently(write, [pair for pair in some if pair.shields == is_shield])

        changed = [pair for pair in pairs if pair.held and pair.changes]
        closing = [
            pair
            for pair in changed
            if pair.shields
            and covers(pair.wanted, pair.held)
            and (pair.actions.closes or "Actions" not in pair.changes)
        ]
        changed = [pair for pair in changed if pair not in closing]
        concurrently(write, closing)

        def change_and_delete() -> None:
            add_then_remove(
                lambda: write_in_turn(changed), lambda: _delete(scope, surplus), frees_room=bool(surplus)
            )

        # New rules go first, as they may take over requests that a changed one lets go.
        add_then_remove(
            lambda: write_in_turn([pair for pair in pairs if not pair.held]),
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
    rivals = [rule for rule in rules if rule["RuleArn"] not in seen and not rule.get("IsDefault")]
    ours = [rule for rule in rules if rule["RuleArn"] in created]
    if beaten := [rule for rule in ours if any(clash(rival, rule) for rival in rivals)]:
        _delete(scope, beaten)
        raise NotYet("someone else added a rule for the same requests at the same moment")


def _pairs(work: Work) -> list[Pair]:
    with suppress(Blocked):  # which its diff reports
        return pair_up(work)[0] if work.found else []
    return []


def _show(rule: Any) -> Props:
    return present(
        priority=priority_of(rule),
        **{"if": plain_conditions(rule["Conditions"])},
        then=plain_actions(rule["Actions"]),
        rewrite=plain_transforms(rule.get("Transforms", [])) or None,
        client_secret=rule.get("secret"),
    )


def _delete(scope: Scope, rules: list[Any]) -> None:
    def delete(rule: Any) -> None:
        with ignoring("RuleNotFound"), deleting(scope.aws, ELBV2_TAGS, rule["RuleArn"]):
            scope.aws.elbv2.delete_rule(RuleArn=rule["RuleArn"])

    concurrently(delete, rules)
