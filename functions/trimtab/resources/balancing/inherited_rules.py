"""On an adopted listener: which rules are taken over, and which one lends a rule what its spec leaves out."""

from typing import Any

from trimtab.model.graph import Props
from trimtab.model.unstated import Unstated
from trimtab.resources.balancing.overlaps import same_conditions
from trimtab.resources.balancing.rule_pairs import match, priority_of, understood
from trimtab.resources.kind import Work


def to_adopt(wanted: list[Props], held: list[Any], ours: list[Any]) -> list[Any]:
    """One for each wanted rule. AWS allows several with the same conditions, and the others stay."""
    chosen = []
    for rule in wanted:
        alike = [one for one in held if same_conditions(understood(one), rule)]
        if alike and not any(one in ours for one in alike):
            chosen.append(next((one for one in alike if priority_of(one) == rule.get("Priority")), alike[0]))
    return chosen


def inherit_rules(work: Work, unstated: Unstated) -> None:
    """Each takes from the rule that it is going to be written over."""
    wanted = unstated.props["Rules"]

    def filled(held: Any, rule: Props) -> Props:
        own = ("Rules", wanted.index(rule))
        paths = [("Rules", 0, *path[2:]) for path in unstated.paths if path[:2] == own]
        props, _ = Unstated({"Rules": [rule]}, paths).filled({"Rules": [_as_edited(held, rule)]})
        return dict(props["Rules"][0])

    pairs = [(held, rule) for held, rule in zip(match(work, wanted, filled)[0], wanted, strict=True) if held]
    for held, rule in pairs:
        if not same_conditions(held, rule):
            unstated = unstated.following(held, rule)
    work.fill(unstated, {"Rules": [_as_edited(held, rule) for held, rule in pairs]})


def _as_edited(held: Any, rule: Props) -> Any:
    """An edited rule lends no priority, which would pass for leave to get ahead of others' guards."""
    if same_conditions(held, rule):
        return held
    return {"Conditions": rule["Conditions"], "Actions": held["Actions"]}
