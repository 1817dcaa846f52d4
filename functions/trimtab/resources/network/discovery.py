"""Confirms security groups, two hundred to a read."""

from collections.abc import Sequence

from trimtab.model.graph import pick
from trimtab.resources.base import Scope
from trimtab.resources.kind import Found, Work
from trimtab.resources.network.lookups import groups_by_id
from trimtab.resources.network.references import references_to
from trimtab.resources.network.security_group import REFERENCES
from trimtab.resources.sources import Sighting, Source
from trimtab.resources.tagging import tag_map


class SecurityGroups(Source):
    kind = "security_group"
    arn_type = "ec2:security-group"

    def id_of(self, arn: str) -> str | None:
        return arn.partition("/")[2]

    def confirm(self, scope: Scope, sightings: Sequence[Sighting]) -> dict[Sighting, Work]:
        groups = groups_by_id(scope.aws, (one.id for one in sightings))
        works, references = {}, references_to(scope.aws, groups)
        for group_id, group in groups.items():
            found = Found(group_id, {}, handles=[group_id], raw=group | {REFERENCES: references[group_id]})
            tags = tag_map(group.get("Tags", []))
            works[group_id] = self.work(scope, group["GroupName"], found, tags, pick(group, "VpcId"))
        return {one: works[one.id] for one in sightings if one.id in works}
