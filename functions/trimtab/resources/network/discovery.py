"""Confirms security groups, a hundred to a read."""

from collections.abc import Sequence

from trimtab.aws import batches, pages
from trimtab.model.graph import pick
from trimtab.resources.base import Scope
from trimtab.resources.kind import Found, Work
from trimtab.resources.sources import Sighting, Source
from trimtab.resources.tagging import tag_map


class SecurityGroups(Source):
    kind = "security_group"
    arn_type = "ec2:security-group"

    def id_of(self, arn: str) -> str | None:
        return arn.partition("/")[2]

    def confirm(self, scope: Scope, sightings: Sequence[Sighting]) -> dict[Sighting, Work]:
        works = {}
        for ids in batches(sorted({one.id for one in sightings}), 100):
            filters = [{"Name": "group-id", "Values": ids}]  # unlike GroupIds, it forgives a missing one
            for one in pages(scope.aws.ec2, "describe_security_groups", "SecurityGroups", Filters=filters):
                found, tags = (
                    Found(one["GroupId"], {}, handles=[one["GroupId"]]),
                    tag_map(one.get("Tags", [])),
                )
                works[found.id] = self.work(scope, one["GroupName"], found, tags, pick(one, "VpcId"))
        return {one: works[one.id] for one in sightings if one.id in works}
