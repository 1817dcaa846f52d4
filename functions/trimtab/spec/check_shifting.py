"""Checks of a shift's steps."""

from trimtab.spec.checking import Place, check
from trimtab.spec.root import Spec
from trimtab.spec.shifting import APPROVE


@check
def check_shift(spec: Spec, at: Place) -> None:
    highest, is_approved = 0, True
    for step, place in at["steps"].each(spec.shift.steps if spec.shift else ()):
        if isinstance(step, int):
            if step <= highest:
                place.refuse(f"{step} does not rise from {highest}", "put the steps in rising order")
            highest = max(highest, step)
        elif is_approved:
            place.refuse(f"{APPROVE} has no share to wait at", "put a percentage before it")
        is_approved = step == APPROVE
