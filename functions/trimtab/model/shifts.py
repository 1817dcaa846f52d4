"""Moving traffic in steps: what a spec asks for, how far it has got, and what it is judged by."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

from trimtab.model.clock import iso
from trimtab.model.stored import dump, load, unknown_keys

SHIFT = "shift"  # in place of an identity, among a ledger's problems
ALL_OF_IT = 100
ALARM_OK, ALARM_FIRING = "OK", "ALARM"


class Step(NamedTuple):
    """Steps sort in the order that they are taken."""

    share: int  # percent on the new side
    approval: bool = False


@dataclass(frozen=True)
class Policy:
    region: str
    steps: tuple[Step, ...]
    bake: int
    patience: int
    approve_within: int
    alarms: tuple[str, ...] = ()
    max_error_rate: float | None = None  # a fraction
    max_latency: float | None = None  # seconds
    min_requests: int = 0  # 0 if no metric is to be read


class State(StrEnum):
    MOVING = "moving"  # to the step's share
    BAKING = "baking"
    APPROVING = "approving"
    PROMOTING = "promoting"
    PROMOTED = "promoted"
    RETURNING = "returning"
    RETURNED = "returned"


@dataclass(frozen=True)
class Move:
    """One route whose traffic moves. A routing is its kind's own account of where the traffic goes."""

    identity: str  # of the node
    route: str
    course: str  # a digest of the routing that it moves to
    start: Any  # the routing that the steps take traffic from
    home: Any  # the one that it goes back to. They differ once one shift has overtaken another
    ours: list[str] = field(default_factory=list)  # handles that those two need
    at_once: str = ""  # why it cannot move in steps
    stickiness: int = 0  # seconds for which a client stays on one side
    unknown: dict[str, Any] = unknown_keys()


@dataclass(frozen=True)
class Shift:
    """Part of the ledger, and so a stored format."""

    id: str
    spec: str  # a digest of the newest spec that has carried it on
    moves: list[Move]
    side: list[str]  # identities of what was built for it, and goes if it fails
    share: int
    state: State = State.MOVING
    is_first_step: bool = True
    since: float = 0  # when this share was in place
    until: float = 0  # when the bake ends, or the time for an approval
    figures: dict[str, Any] = field(default_factory=dict)  # of the latest look
    reason: str = ""  # why it went back
    unknown: dict[str, Any] = unknown_keys()

    @property
    def identities(self) -> set[str]:
        return {move.identity for move in self.moves}

    @property
    def is_starting(self) -> bool:
        return self.is_first_step and self.state is State.MOVING

    @property
    def is_watched(self) -> bool:
        return self.state in (State.BAKING, State.APPROVING)

    @property
    def has_passed(self) -> bool:
        return self.state in (State.PROMOTING, State.PROMOTED)

    @property
    def has_failed(self) -> bool:
        return self.state in (State.RETURNING, State.RETURNED)

    @property
    def place(self) -> str:
        """What a promote is bound to, so that it never ends a later step."""
        return f"{self.id} {self.share} {self.state}"

    @property
    def problem(self) -> str:
        return f"the shift failed {self.reason}; only a new apply tries it again"

    @property
    def report(self) -> dict[str, Any]:
        """As `status` and its events give it."""
        return {
            "state": self.state,
            "share": self.share,
            "until": iso(self.until) if self.is_watched else None,
            "figures": self.figures,
            "reason": self.reason or None,
        }

    def in_place(self, policy: Policy, now: float) -> "Shift":
        """Once AWS has the routing that its state asks for."""
        if self.state is State.MOVING:
            return replace(self, state=State.BAKING, since=now, until=now + policy.bake, figures={})
        return replace(self, state=State.PROMOTED if self.has_passed else State.RETURNED)

    def onward(self, policy: Policy, now: float) -> "Shift":
        """After a step that has passed. It goes by share, as a newer spec may have other steps."""
        steps = policy.steps
        if self.share == ALL_OF_IT:
            steps = tuple(Step(ALL_OF_IT, True) for step in steps if step.approval)
        here = Step(self.share, self.state is State.APPROVING)
        step = next((step for step in steps if step > here), None)
        if step and step.approval:
            return replace(self, state=State.APPROVING, until=now + policy.approve_within)
        state, share = (State.MOVING, step.share) if step else (State.PROMOTING, ALL_OF_IT)
        return replace(self, state=state, share=share, is_first_step=False)

    def back(self, why: str) -> "Shift":
        return replace(self, state=State.RETURNING, share=0, reason=f"at {self.share}%: {why}")

    def to_json(self) -> dict[str, Any]:
        return dump(replace(self, moves=[])) | {"moves": [dump(move) for move in self.moves]}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Shift":
        return load(cls, data, state=State(data["state"]), moves=[load(Move, one) for one in data["moves"]])


@dataclass(frozen=True)
class Window:
    """The time for which metrics are read."""

    since: float
    until: float


@dataclass(frozen=True)
class Reading:
    """What one part of the new side shows."""

    healthy: int = 0  # targets
    unwell: str = ""  # why it cannot serve
    requests: int = 0
    errors: int = 0
    latency: float | None = None  # the 99th percentile, in seconds
    latest: float = 0  # the start of the last minute that has figures


def describe_figures(figures: Mapping[str, Any]) -> str:
    parts = [f"{figures['healthy']} healthy"] if figures else []
    if requests := figures.get("requests"):
        parts += [f"{requests} requests", f"{figures['errors'] / requests:.1%} failed"]
    if figures.get("p99_seconds") is not None:
        parts.append(f"p99 {figures['p99_seconds']:.3g}s")
    return ", ".join(parts)
