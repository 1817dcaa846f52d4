"""One step's work on a board."""

from dataclasses import dataclass, field
from functools import cached_property

from trimtab.engine.context import Context
from trimtab.engine.followers import pointers_at
from trimtab.engine.plan.board import Board
from trimtab.engine.plan.values import Pointer
from trimtab.resources.base import Scope


@dataclass
class Effort:
    context: Context
    board: Board
    notes: list[str] = field(default_factory=list, kw_only=True)  # what it did
    waiting: dict[str, str] = field(default_factory=dict, kw_only=True)  # by identity

    @cached_property
    def pointers(self) -> list[Pointer]:
        return pointers_at(self.context, self.board.goal.owner.deployment)

    def scope(self) -> Scope:
        return self.context.scope(self.board.goal.owner, self.board.ledger.zones)

    def save(self) -> None:
        """Stores the ledger. Raises LeaseLost, so nothing that is saved first can be written by two runs."""
        raise NotImplementedError
