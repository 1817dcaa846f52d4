"""One resource in the ledger: what we know of it, its phase, and the only transitions between phases.

    Planned -> Written -> Settled -> Leaving -> Deleting
       |^
    Deferred

Each plan reopens what is wanted, whatever its phase, and schedules it again if it differs.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from trimtab.model.graph import Node, Props
from trimtab.model.options import Options
from trimtab.model.stored import load, unknown_keys, unread

SETBACK = "setback"  # a claim on a change that its kind has put back, and that only a person may try again


@dataclass(frozen=True)
class Takeover:
    """The live traffic that a resource takes over, until it has settled."""

    leaving: tuple[str, ...] = ()  # handles that it may still route to
    renamed_from: str | None = None  # the key of its predecessor, if that is not its own
    must_serve: bool = False  # having no targets is not good enough


@dataclass(frozen=True, kw_only=True)
class _Underway:
    written_at: float | None = None  # when the write that is waited for was sent
    takeover: Takeover = Takeover()


@dataclass(frozen=True)
class Planned(_Underway):
    """It has a write ahead of it."""

    proven: bool = False  # it has been seen ready, and need not be again after the write
    gates: tuple[str, ...] = ()  # keys that must be settled first


@dataclass(frozen=True)
class Deferred(_Underway):
    """Too busy for its write. It is waited for without holding up other stages."""

    reason: str


@dataclass(frozen=True)
class Written(_Underway):
    """It has no write ahead of it, and has yet to be seen ready."""


@dataclass(frozen=True)
class Settled:
    """It has been seen ready."""


@dataclass(frozen=True)
class Leaving(_Underway):
    """Surplus, and nothing routes to it any more."""

    since: float


@dataclass(frozen=True)
class Deleting(_Underway):
    """Its delete has been sent, though AWS may have refused it."""

    since: float | None = None  # as in Leaving


Phase = Planned | Deferred | Written | Settled | Leaving | Deleting


@dataclass
class Entry:
    node: Node  # with its references filled in, so that it can be found once the spec has dropped it
    parent: str | None = None  # the parent's identity
    outputs: Props = field(default_factory=dict)
    handles: list[str] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)  # the ids that carry our tags
    claims: list[str] = field(default_factory=list)  # what we added to collections that others share
    nonce: str = ""  # saved before a create that cannot be tagged
    token: str | None = None  # the kind's note on its last write, such as AWS's id for the change
    phase: Phase = field(default_factory=Written)
    standing: Props | None = None  # its props when they were last in place
    kept: Props = field(default_factory=dict)  # what AWS last held where the spec is silent; see `Unstated`
    unknown: Props = unknown_keys()

    @property
    def pending(self) -> bool:
        return isinstance(self.phase, Planned | Deferred)

    @property
    def proven(self) -> bool:
        return self.phase.proven if isinstance(self.phase, Planned) else isinstance(self.phase, Settled)

    @property
    def gates(self) -> tuple[str, ...]:
        return self.phase.gates if isinstance(self.phase, Planned) else ()

    @property
    def takeover(self) -> Takeover:
        return Takeover() if isinstance(self.phase, Settled) else self.phase.takeover

    @property
    def written_at(self) -> float | None:
        return None if isinstance(self.phase, Settled) else self.phase.written_at

    @property
    def unused_since(self) -> float | None:
        return self.phase.since if isinstance(self.phase, Leaving | Deleting) else None

    def reopen(self) -> None:
        """Forgets what an earlier plan decided, and keeps what has happened."""
        if self.proven and not self.takeover.leaving:
            self.phase = Settled()
        else:
            self._move(Written(), takeover=Takeover(self.takeover.leaving))

    def forget_setbacks(self) -> None:
        self.claims = [claim for claim in self.claims if not claim.startswith(f"{SETBACK}:")]

    def schedule(self, gates: Iterable[str] = ()) -> None:
        self._move(Planned(self.proven, (*self.gates, *gates)))

    def doubt(self) -> None:
        """It has to be seen ready again."""
        self._move(Planned(gates=self.gates) if self.pending else Written())

    def take_over(self, **changes: Any) -> None:
        """Takes the fields of Takeover. What has settled has nothing to take over."""
        self._move(self.phase, takeover=replace(self.takeover, **changes))

    def begin_write(self, now: float) -> None:
        """For a write whose effect is waited for."""
        self.token = None
        self._move(Planned(gates=self.gates), written_at=now)

    def defer(self, reason: str) -> None:
        self._move(Deferred(reason))

    def finish_write(self, has_wait: bool) -> None:
        self.standing = self.node.props
        self._move(Written() if has_wait and not self.proven else Settled())

    def settle(self) -> None:
        self.token, self.phase = None, Settled()

    def leave(self, now: float) -> None:
        if self.unused_since is None:
            self._move(Deleting(now) if isinstance(self.phase, Deleting) else Leaving(now))

    def begin_delete(self, now: float) -> None:
        self.token = None
        self._move(Deleting(self.unused_since), written_at=now)

    def _move(self, phase: Phase, **changes: Any) -> None:
        kept: Props = {"written_at": self.written_at, "takeover": self.takeover}
        self.phase = phase if isinstance(phase, Settled) else replace(phase, **kept | changes)

    def to_json(self) -> Props:
        """Format 1 spells the phase as flags."""
        phase, unknown = self.phase, self.unknown.get("node", {})
        options = unknown.get("options", {}) | self.node.options.to_json()
        # Among the options, where every release takes any key; and only if the rest does not imply it.
        if self.standing != (self.node.props if isinstance(phase, Settled) else None):
            options["standing"] = self.standing
        if self.kept:
            options["kept"] = self.kept
        flags = {
            "pending": self.pending,
            "deferred": isinstance(phase, Deferred),
            "deferred_for": phase.reason if isinstance(phase, Deferred) else "",
            "settled": self.proven,
            "gates": self.gates,
            **vars(self.takeover),
            "written_at": self.written_at,
            "unused_since": self.unused_since,
            "deleting": isinstance(phase, Deleting),
        }
        elsewhere = ("phase", "standing", "kept", "unknown")
        facts = {name: value for name, value in vars(self).items() if name not in elsewhere}
        return self.unknown | facts | flags | {"node": unknown | vars(self.node) | {"options": options}}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Entry":
        raw = data["node"]
        node = load(Node, raw, after=tuple(raw["after"]), options=load(Options, raw["options"]))
        options = unread(Options, raw["options"])
        standing = options.pop("standing", node.props if data["settled"] and not data["pending"] else None)
        kept = options.pop("kept", {})
        # Kept here, since each plan compiles the node afresh.
        unknown = unread(cls, data) | {"node": unread(Node, raw) | {"options": options}}
        return load(cls, data, node=node, phase=_phase(data), standing=standing, kept=kept, unknown=unknown)


def _phase(flags: Mapping[str, Any]) -> Phase:
    takeover = Takeover(tuple(flags["leaving"]), flags["renamed_from"], flags["must_serve"])
    underway: Props = {"written_at": flags["written_at"], "takeover": takeover}
    if flags["deleting"]:
        return Deleting(flags["unused_since"], **underway)
    if flags["unused_since"]:
        return Leaving(flags["unused_since"], **underway)
    if flags["deferred"]:
        return Deferred(flags.get("deferred_for", ""), **underway)
    if flags["pending"]:
        return Planned(flags["settled"], tuple(flags["gates"]), **underway)
    return Settled() if flags["settled"] else Written(**underway)
