"""How a kind divides traffic between an old side and a new. Nothing here calls AWS."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeVar

from trimtab.model.graph import Node, Props

if TYPE_CHECKING:
    from trimtab.resources.kind import Work

K = TypeVar("K")

Routing = Any  # where one route sends its traffic, as plain data that may hold references


@dataclass(frozen=True)
class Terms:
    at_once: str = ""  # why the traffic cannot be divided
    is_sticky: bool = False  # clients have to be kept on one side


class Splitter:
    def routes(self, props: Props, outside: Collection[int] = ()) -> dict[str, Routing]:
        """By a label that outlasts a change of routing; less those whose weights are someone else's."""
        raise NotImplementedError

    def rerouted(self, props: Props, routes: Mapping[str, Routing]) -> Props:
        raise NotImplementedError

    def origins(self, work: "Work") -> dict[str, Routing]:
        """For each wanted route that could go back to it, what AWS does with its traffic now."""
        raise NotImplementedError

    def obstacles(self, work: "Work") -> list[str]:
        """Why traffic that it moves can be neither divided nor taken back."""
        return []

    def shares(self, routing: Routing) -> dict[str, Fraction]:
        """By the id or host name of each destination that gets any."""
        raise NotImplementedError

    def terms(self, before: Routing, after: Routing, ends: Sequence[Props]) -> Terms:
        """`ends` are the props of what receives the traffic, on both sides."""
        raise NotImplementedError

    def blend(self, before: Routing, after: Routing, percent: int, stickiness: int) -> Routing:
        raise NotImplementedError

    def standby(self, staging: Node, destination: str, number: int, others: Collection[Node]) -> Node:
        """Like a staging node, but it keeps an old destination checked and ready."""
        raise NotImplementedError


def fractions(weights: Mapping[K, int]) -> dict[K, Fraction]:
    total = sum(weights.values())
    return {one: Fraction(weight, total) for one, weight in weights.items() if weight}


def mixed(before: Mapping[K, int], after: Mapping[K, int], percent: int, most: int) -> dict[K, int]:
    """Weights of at most `most`: percentages, where those are exact."""
    old, new = fractions(before), fractions(after)
    parts = {one: old.get(one, 0) * (100 - percent) + new.get(one, 0) * percent for one in (*old, *after)}
    scale = Fraction(1) if all(part == int(part) for part in parts.values()) else Fraction(most, 100)
    return {one: max(1, round(part * scale)) if part else 0 for one, part in parts.items()}
