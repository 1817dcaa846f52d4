"""A spec's `shift`, as the engine takes it."""

from trimtab.model.shifts import Policy, Step
from trimtab.spec.shifting import Shift


def policy_of(shift: Shift, region: str) -> Policy:
    steps: list[Step] = []
    for step in shift.steps:
        steps.append(Step(step) if isinstance(step, int) else Step(steps[-1].share, approval=True))
    return Policy(
        region,
        tuple(steps),
        shift.bake,
        shift.patience,
        shift.approve_within,
        tuple(dict.fromkeys(shift.alarms)),
        shift.error_fraction,
        shift.latency_seconds,
        shift.least_requests,
    )
