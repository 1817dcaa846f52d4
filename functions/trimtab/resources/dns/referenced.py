"""What zones and health checks share: until they are tagged, a caller reference says whose they are."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Literal

from botocore.exceptions import ClientError

from trimtab.aws import Aws, batches, error_code
from trimtab.model.caller_references import RELEASED_TAG, caller_reference, owner_prefix, resource_prefix
from trimtab.model.errors import NotYet
from trimtab.model.ownership import Owner, describe_owner
from trimtab.model.stages import Stage
from trimtab.resources.base import Resource, Scope
from trimtab.resources.kind import Found, Teardown, Work
from trimtab.resources.tagging import Tagging, Tags, tag_list, tag_map


class Route53Tagging(Tagging):
    batch_size = 10

    def __init__(self, resource_type: Literal["hostedzone", "healthcheck"]) -> None:
        self._type = resource_type

    def read(self, aws: Aws, ids: Sequence[str]) -> dict[str, Tags]:
        reply = aws.route53.list_tags_for_resources(ResourceType=self._type, ResourceIds=ids)
        return {one["ResourceId"]: tag_map(one.get("Tags", [])) for one in reply["ResourceTagSets"]}

    def add(self, aws: Aws, resource: str, tags: Tags) -> None:
        # Ours go first and together, so that it never bears only half of its owner's name.
        ordered = sorted(tag_list(tags), key=lambda tag: not tag["Key"].startswith("trimtab:"))
        for some in batches(ordered, self.batch_size):
            aws.route53.change_tags_for_resource(ResourceType=self._type, ResourceId=resource, AddTags=some)

    def remove(self, aws: Aws, resource: str, keys: Sequence[str]) -> None:
        for some in batches(keys, self.batch_size):
            aws.route53.change_tags_for_resource(
                ResourceType=self._type, ResourceId=resource, RemoveTagKeys=some
            )


ZONE_TAGS = Route53Tagging("hostedzone")
CHECK_TAGS = Route53Tagging("healthcheck")


class Referenced(Resource):
    """`Found.raw` is AWS's description, with its `CallerReference`."""

    stage = Stage.PREREQUISITES
    teardown = Teardown.FOUNDATION
    tagging: ClassVar[Route53Tagging]

    def observe(self, scope: Scope, work: Work) -> Found | None:
        recorded = work.entry.outputs.get("id")
        found = self.get(scope, recorded) if recorded else None
        # The id may be that of someone else's, which was in the way at the time.
        if found and (_was_made_by(scope.owner, found) or found.id in work.entry.parts):
            return found
        return self.search(scope, work)

    def get(self, scope: Scope, resource: str) -> Found | None:
        raise NotImplementedError

    def search(self, scope: Scope, work: Work) -> Found | None:
        """For one whose id was never recorded, or has been lost."""
        raise NotImplementedError

    def judge(self, scope: Scope, work: Work) -> None:
        found = work.held
        tags = found.tags[found.id]
        owner = Owner.of(tags)
        released = not owner and RELEASED_TAG in tags
        if not (owner or released) and _was_made_by(scope.owner, found):
            owner = scope.owner
        if owner == scope.owner or work.adopt:
            found.owned = [found.id]
        if owner != scope.owner:
            whose = "was released" if released else describe_owner(owner)
            found.conflict = f"{work.node.name} already exists as {found.id} and {whose}"

    def disown(self, scope: Scope, work: Work) -> None:
        if work.held.raw["CallerReference"].startswith("trimtab"):  # no other names an owner
            self.tagging.add(scope.aws, work.held.id, {RELEASED_TAG: "true"})


def _was_made_by(owner: Owner, found: Found) -> bool:
    return bool(found.raw["CallerReference"].startswith(owner_prefix(owner)))


def made_for(scope: Scope, work: Work, described: Sequence[Any]) -> Any:
    """The one whose caller reference is this node's, or None."""
    prefix = resource_prefix(scope.owner, work.node.name)
    return next((one for one in described if one["CallerReference"].startswith(prefix)), None)


@contextmanager
def single_use_reference(scope: Scope, work: Work, used_code: str) -> Iterator[str]:
    try:
        yield caller_reference(scope.owner, work.node.name, work.entry.nonce)
    except ClientError as error:
        if error_code(error) != used_code:
            raise
        # If a reply was lost, the next look finds it. If it was deleted, it needs a new reference.
        work.entry.nonce = ""
        raise NotYet("its caller reference has been used") from error


def as_created(found: Found) -> Found:
    """Ours, with all its tags still to be written."""
    found.tags, found.untagged, found.owned = {found.id: {}}, [], [found.id]
    return found
