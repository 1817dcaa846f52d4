"""One write by a handler, with all that is needed to judge it."""

from dataclasses import dataclass

from tests.simulation.oracle.world import World


@dataclass(frozen=True)
class Write:
    before: World
    after: World
    now: float
    # By deployment. A step that began before a request came may still act on the wish before it.
    live: dict
    past: dict  # every wish so far, by deployment
    sick: frozenset  # addresses and ports that fail their health checks
    unseen: frozenset  # what others did too lately for the runs at work to know: see Oracle.disturbed
    foreign: frozenset
    cached: frozenset  # names, each with an earlier answer that resolvers may still hold
