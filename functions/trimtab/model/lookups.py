"""Things that a spec refers to and does not own, and what was found out about them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from trimtab.model.graph import known, unknown
from trimtab.model.ownership import Owner

Fact = Mapping[str, Any]
Answer = Fact | str  # a string says why there is no fact
LISTENER_SECRET = "listener_secret"  # a kind of lookup that a setting has to allow
ECS_SERVICE = "ecs_service"  # another
MISSING: Fact = {"missing": True}


class Freshness(Enum):
    PINNED = auto()  # asked by id: the answer cannot change, so it is reused
    PER_DEPLOY = auto()  # asked again by each deploy; a repair must not move the deployment
    FOLLOWED = auto()  # asked again by every run


@dataclass(frozen=True)
class Lookup:
    kind: str
    query: str
    region: str
    within: str = ""  # narrows the search: a VPC, a load balancer
    freshness: Freshness = field(default=Freshness.PER_DEPLOY, compare=False)
    optional: bool = field(default=False, compare=False)  # no match answers MISSING, not an error
    path: str = field(default="", compare=False)  # the spec field that asks, for errors
    asker: Owner | None = field(default=None, compare=False)

    @property
    def key(self) -> str:
        return "|".join((self.kind, self.region, self.within, self.query)) + "|optional" * self.optional

    @property
    def answerable(self) -> bool:
        """False while it depends on the answer to another lookup."""
        return not isinstance(self.query, Pending) and known(self.within)


AUTO_DNS = Lookup("installation", "auto_dns", "")


class Pending(str):
    """One field of a lookup's answer, before there is one. An export turns it into a parameter."""

    lookup: Lookup
    field: str

    def __new__(cls, lookup: Lookup, name: str) -> "Pending":
        value = super().__new__(cls, unknown(f"{name} of {lookup.key}"))
        value.lookup, value.field = lookup, name
        return value


class _Unanswered(dict[str, Any]):
    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup

    def __missing__(self, name: str) -> Pending:
        return Pending(self._lookup, name)


class Facts:
    """Answers what it knows, and notes what it was asked, so that lookups can be made in batches."""

    def __init__(self, answers: Mapping[str, Fact] | None = None) -> None:
        self.answers = dict(answers or {})
        self.asked: dict[str, Lookup] = {}

    def __call__(self, lookup: Lookup) -> Fact:
        """The answer; or an empty mapping whose every `[field]` is `Pending`."""
        self.asked.setdefault(lookup.key, lookup)
        return self.answers.get(lookup.key) or _Unanswered(lookup)

    @property
    def unanswered(self) -> list[Lookup]:
        return [lookup for key, lookup in self.asked.items() if key not in self.answers]


def is_ec2_id(text: str) -> bool:
    return bool(re.fullmatch(r"(i|subnet|vpc|sg|eipalloc)-[0-9a-f]{8,17}", text))
