"""Rules of other security groups that name one of ours. EC2 does not delete it while there is any."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from trimtab.aws import Aws
from trimtab.model.graph import Props
from trimtab.model.group_rules import each_rule, rule_mark
from trimtab.model.ownership import Owner
from trimtab.resources.kind import Obstacle, Severity
from trimtab.resources.network.group_rule import INWARD, OUTWARD
from trimtab.resources.network.lookups import groups_by_id
from trimtab.resources.tagging import tag_map

_FILTERS = {INWARD: "ip-permission.group-id", OUTWARD: "egress.ip-permission.group-id"}


@dataclass(frozen=True)
class Reference:
    group: str
    name: str
    owner: Owner | None  # of the group
    way: str
    rule: Props
    description: str

    def __str__(self) -> str:
        deployment = f", of the deployment {self.owner.deployment}" if self.owner else ""
        return f"{self.name} ({self.group}{deployment})"


def references_to(aws: Aws, ids: Collection[str]) -> dict[str, list[Reference]]:
    found: dict[str, list[Reference]] = {one: [] for one in ids}
    for way, among in _FILTERS.items():
        for holder, group in groups_by_id(aws, ids, among).items():
            owner = Owner.of(tag_map(group.get("Tags", [])))
            for peer, rule, description in each_rule(group.get(way, [])):
                if peer in found and peer != holder:
                    found[peer].append(Reference(holder, group["GroupName"], owner, way, rule, description))
    return found


def lasting(owner: Owner, group: Any, references: list[Reference], has_begun: bool) -> list[Obstacle]:
    """Those that no deletion of ours removes.

    Two deployments that admit each other are let through, or neither could be the first to go.
    Once the deletion has begun, the rule that showed this is gone.
    """
    admitted = {peer for peer, _, _ in each_rule(group.get(INWARD, []))}

    def will_go(one: Reference) -> bool:
        is_neighbour = one.owner is not None and one.owner.installation == owner.installation
        is_mutual = is_neighbour and (has_begun or one.group in admitted)
        return one.owner == owner or one.description == rule_mark(owner) or is_mutual

    theirs = [one for one in references if not will_go(one)]
    return [Obstacle(f"{naming(theirs)}; remove them first", Severity.DEPENDED_ON)] if theirs else []


def naming(references: list[Reference]) -> str:
    return f"rules of other security groups name it: {', '.join(sorted(set(map(str, references)))[:10])}"
