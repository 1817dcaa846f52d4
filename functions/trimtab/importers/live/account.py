"""The account that is being read, and what the import has to say about it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from trimtab.aws import Aws
from trimtab.model.graph import Props
from trimtab.model.lookups import Lookup
from trimtab.model.ownership import Owner
from trimtab.resources.base import Scope
from trimtab.resources.lookups import look_up
from trimtab.resources.tag_reads import surviving_tags
from trimtab.resources.tagging import ELBV2_TAGS
from trimtab.unmodelled import UNMODELLED, unmodelled

# By the spec's name for each: AWS's name, and the value that the spec need not state.
Fields = Mapping[str, tuple[str, Any]]


class Inexpressible(Exception):
    """What holds this is left out whole, since half of it would mean something else."""


@dataclass
class Account:
    scope: Scope
    unexpressed: list[str] = field(default_factory=list)
    owners: list[str] = field(default_factory=list)
    hosts: set[Owner | None] = field(default_factory=lambda: {None})  # who owns what was asked for by name

    @property
    def aws(self) -> Aws:
        return self.scope.aws

    def cannot_express(self, place: str, what: str) -> None:
        self.unexpressed.append(f"{place}: {what}")

    def is_guests(self, place: str, owner: Owner | None) -> bool:
        """Whether another deployment put it there. Adopting the whole must not take it from them."""
        if owner not in self.hosts:
            self.owners.append(f"{place} belongs to {owner}, and is left out")
        return owner not in self.hosts

    def without_guests(self, described: list[Any], arn: str, place: Callable[[Any], str]) -> list[Any]:
        """For listeners, rules and target groups. `arn` is the field that has it."""
        tags = surviving_tags(self.aws, ELBV2_TAGS, [one[arn] for one in described])
        present = (one for one in described if one[arn] in tags)
        return [one for one in present if not self.is_guests(place(one), Owner.of(tags[one[arn]]))]

    def note_unread(self, place: str, described: Mapping[str, Any], read: Collection[str]) -> None:
        """So that a field which AWS adds later is not passed over in silence."""
        for name in [*unread(described, read), *unmodelled(described)]:
            self.cannot_express(place, f"{name} has no field")

    def means(self, kind: str, query: str, within: str = "") -> str | None:
        """The id that a spec would get for this name."""
        return self.scope.once((kind, query, within), lambda: self._ids(kind, [query], within)[0])

    def name(self, kind: str, resource: str, candidate: str | None, within: str = "") -> str:
        return candidate if candidate and self.means(kind, candidate, within) == resource else resource

    def names(self, kind: str, candidates: Mapping[str, str | None], within: str = "") -> dict[str, str]:
        """For each id its name, if that leads back to it, and otherwise the id."""
        named = {one: name for one, name in candidates.items() if name and name == name.strip()}
        found = dict(zip(named, self._ids(kind, list(named.values()), within), strict=True))
        return {one: named[one] if found.get(one) == one else one for one in candidates}

    def _ids(self, kind: str, queries: list[str], within: str) -> list[str | None]:
        answers = look_up(self.aws, [Lookup(kind, query, self.aws.region, within) for query in queries])
        return [None if isinstance(answer, str) else answer["id"] for answer in answers]


def stated(described: Mapping[str, Any], fields: Fields) -> Props:
    """Those of `fields` that say something."""
    return {
        name: described[key]
        for name, (key, usual) in fields.items()
        if described.get(key) not in (usual, None, [], {})
    }


def keys_of(fields: Fields) -> list[str]:
    return [key for key, _ in fields.values()]


def unread(described: Mapping[str, Any], read: Collection[str]) -> list[str]:
    return [name for name, value in described.items() if value and name not in (*read, UNMODELLED)]


def require_read(what: str, described: Mapping[str, Any], read: Collection[str]) -> None:
    if names := [*unread(described, read), *unmodelled(described)]:
        raise Inexpressible(f"{what} has {', '.join(names)}")


def lone(values: Props, shorthand: str) -> Any:
    """A mapping with only that field is written as its value."""
    return values[shorthand] if list(values) == [shorthand] else values
