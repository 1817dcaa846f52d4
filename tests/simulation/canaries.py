"""Releases the example canary again and again in rough weather, and counts how each ended."""

import argparse
import multiprocessing
import sys
from functools import cache, partial

from tests.support.driver import Driver
from tests.support.shifts import BAD_PORT, Trace, canary, failure_shown_at
from trimtab.sandbox.server import Sandbox

_BASE_ERROR_RATE = 0.001


@cache
def _sandbox():
    return Sandbox(instant=True).__enter__()


def _release(errors, seed):
    """Whether it converged, the most that the new side got, and the seconds that it took to go back."""
    sandbox = _sandbox()
    sandbox.reset()
    trimtab = Driver(sandbox, None)
    trimtab.apply(canary())
    sandbox.roughen(seed)
    sandbox.faults.base_error_rate, sandbox.faults.errors[BAD_PORT] = _BASE_ERROR_RATE, errors
    trace, execution = Trace(trimtab), trimtab.start({"spec": canary(BAD_PORT)})
    sandbox.wait_idle(600)
    ended, most = trimtab.wait(execution), max(one.get(BAD_PORT, 0) for one in trace.values)
    if ended.output:
        return ended.output["outcome"] == "converged", most, None
    return False, most, trace.times[-1] - failure_shown_at(sandbox)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation.canaries", description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument(
        "--errors", type=float, default=0, help="the share of the new side's requests that fail"
    )
    options = parser.parse_args()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        runs = pool.map(partial(_release, options.errors), range(options.runs), chunksize=1)
    print(f"promoted: {sum(promoted for promoted, _, _ in runs)} of {len(runs)}")
    if back := [(most, seconds) for _, most, seconds in runs if seconds is not None]:
        shares, delays = zip(*back, strict=True)
        print(f"sent back: {len(back)}, from at most {max(shares)}%")
        print(f"seconds from when the figures showed it: at most {max(delays):.0f}")


if __name__ == "__main__":
    sys.exit(main())
