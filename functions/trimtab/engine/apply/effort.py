"""One step's work on a board."""

from dataclasses import dataclass, field
from functools import cached_property

from trimtab.engine.context import Context
from trimtab.engine.followers import pointers_at
from trimtab.engine.plan.board import Board
from trimtab.engine.plan.values import Pointer
from trimtab.model.graph import Node
from trimtab.resources.base import Scope


@dataclass
class Effort:
    context: Context
    board: Board
    notes: list[str] = field(default_factory=list, kw_only=True)  # what it did
    waiting: dict[str, str] = field(default_factory=dict, kw_only=True)  # by identity
    faults: list[str] = field(default_factory=list, kw_only=True)  # the problems that it met
    created_at: float = field(default=0, kw_only=True)  # when the run last created something

    @cached_property
    def pointers(self) -> list[Pointer]:
        return pointers_at(self.context, self.board.goal.owner.deployment)

    def scope(self) -> Scope:
        return self.context.scope(self.board.goal.owner, self.board.ledger.zones)

    def fail(self, node: Node, reason: str, blocked: bool = False) -> None:
        self.board.fail(node, reason, blocked)
        self.faults.append(self.board.ledger.problems[node.identity])

    def save(self) -> None:
        """Stores the ledger before writes to AWS. Raises LeaseLost, so two runs never both write."""
        raise NotImplementedError
