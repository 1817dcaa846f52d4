"""Faults that the product once had, to put back one at a time: a search that misses them proves little."""

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from unittest.mock import patch

from trimtab.engine.reconcile import intents

_still_registered = intents._still_registered
_NO_PAUSE = {"trimtab.engine.reconcile.onward.LAG": 0, "trimtab.engine.reconcile.lease.LAG": 0}
_NO_CONFIRMATION = {"trimtab.engine.reconcile.onward.CONFIRM": None}


@dataclass(frozen=True)
class Fault:
    patches: dict
    symptoms: tuple  # the kinds of violation that count as having found it

    @contextmanager
    def put_back(self):
        with ExitStack() as stack:
            for target, value in self.patches.items():
                stack.enter_context(patch(target, value))
            yield


def _only_of_wanted_groups(current, groups):
    return {
        label: targets for label, targets in _still_registered(current, groups).items() if label in groups
    }


FAULTS = {
    "failed-spec-forgets-registrations": Fault(
        {"trimtab.engine.reconcile.intents._still_registered": _only_of_wanted_groups},
        ("last target removed", "target missing"),
    ),
    "destroy-ignores-queued-spec": Fault(
        {"trimtab.engine.reconcile.run.last_words": lambda *_: {}}, ("database deleted",)
    ),
    "empty-group-is-lost-from-the-ledger": Fault(
        {"trimtab.engine.plan.board.Board.fill_in": lambda _: None} | _NO_CONFIRMATION,
        ("traffic moved to nothing healthy", "their target harmed"),
    ),
    # These two have one cause, and are told apart by what goes wrong.
    "stale-read-drops-a-claim": Fault(_NO_PAUSE | _NO_CONFIRMATION, ("ingress left", "target left")),
    "stale-read-empties-a-group": Fault(
        _NO_PAUSE | _NO_CONFIRMATION, ("last target removed", "target missing")
    ),
}
