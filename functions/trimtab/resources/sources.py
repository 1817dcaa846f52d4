"""An index or a listing only nominates. The service that owns a resource confirms it, by id."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from trimtab.model.entries import Entry
from trimtab.model.graph import Node, Props
from trimtab.model.ledger import Ledger
from trimtab.model.ownership import RESOURCE_TAG, Owner
from trimtab.resources.base import Scope
from trimtab.resources.kind import Found, Obstacle, Work
from trimtab.resources.tagging import Tags

NAMELESS = "?"  # stands for a deployment of which only a hash is left


@dataclass(frozen=True, order=True, slots=True)
class Sighting:
    """Something that seems to be a deployment's. It may be long gone, or a copy."""

    deployment: str
    kind: str
    region: str
    id: str
    zone: str = ""  # the name of the zone that a marker is in


class Source:
    """How one kind is confirmed, for many deployments at once and in few reads."""

    kind: ClassVar[str]
    arn_type: ClassVar[str] = ""  # as the tagging API's filter names it

    def id_of(self, arn: str) -> str | None:
        """The id that the kind knows an ARN of its type by, unless it is another kind's."""
        return arn

    def confirm(self, scope: Scope, sightings: Sequence[Sighting]) -> dict[Sighting, Work]:
        """Those that exist, each with enough of a node for the kind's `observe`.

        `found` holds its tags, its handles and what it uses. Without one, the kind is asked.
        """
        raise NotImplementedError

    def complete(self, work: Work) -> None:
        """Fills in the node of one that the kind was asked about."""
        key = work.held.tags[work.held.id].get(RESOURCE_TAG, work.node.key)
        work.node = work.entry.node = replace(work.node, key=key)
        work.entry.handles, work.entry.parts = list(work.held.handles), [work.held.id]

    def entry_for(self, owner: Owner, work: Work, ledger: Ledger) -> Entry | None:
        """The entry that it was made for, though that has not recorded its id."""
        return ledger.entries.get(work.node.identity)

    def vouches(self, owner: Owner, work: Work, ours: Collection[str], copies: Collection[str]) -> bool:
        """Whether anything but its tags says that we made it. `ours` and `copies` are ids."""
        return owner.derived(work.node.name, work.node.key)

    def made_at(self, work: Work) -> int:
        """By AWS's word, for a kind whose copies inherit the tag that says so."""
        return 0

    def guard(self, scope: Scope, work: Work) -> list[Obstacle] | None:
        """What can be told from `confirm`'s look. None leaves it to the kind, which has the last word."""
        return None

    def why_left(self, scope: Scope, work: Work) -> str | None:
        """Why its kind would leave it standing. A destroy ends without it, and a sweep holds it."""
        return None

    def recorded(self, deployment: str, entry: Entry) -> set[Sighting]:
        ids = {*entry.parts, entry.outputs.get("id")}
        return {Sighting(deployment, self.kind, entry.node.region, one) for one in ids if one}

    def zone_of(self, sighting: Sighting) -> str | None:
        """The id of the hosted zone that it is, or is in."""
        return None

    def unobserved(self, sighting: Sighting, name: str, key: str = "") -> Work:
        node = Node(key, self.kind, name, sighting.region, {})
        return Work(node, Entry(node, outputs={"id": sighting.id}))

    def work(self, scope: Scope, name: str, found: Found, tags: Tags, props: Props) -> Work:
        found.tags, found.owned = {found.id: tags}, [found.id]
        node = Node(tags.get(RESOURCE_TAG, ""), self.kind, name, scope.aws.region, props)
        entry = Entry(node, outputs={"id": found.id}, handles=list(found.handles), parts=[found.id])
        return Work(node, entry, found=found)
