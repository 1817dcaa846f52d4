"""What each folder of kinds declares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from trimtab.aws import Aws
from trimtab.model.lookups import Answer, Lookup
from trimtab.resources.base import Resource
from trimtab.resources.sources import Source

Finder = Callable[[Aws, Sequence[Lookup]], list[Answer]]


@dataclass(frozen=True)
class Family:
    kinds: Sequence[type[Resource]]
    sources: Sequence[type[Source]]  # what vouches for another comes before it
    finders: Mapping[str, Finder]  # by the kind of lookup
