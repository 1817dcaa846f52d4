"""Whole runs under AWS's documented rate limits."""

import pytest

from benchmarks.workloads import wide
from trimtab.sandbox.controls import Weather

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _limited(sandbox):
    """Under 5% of the calls are throttled, and no step outlasts its function."""
    sandbox.weather = Weather(rate_limits=True)
    durations = []

    def timed(function, event, proceed):
        began = sandbox.clock()
        try:
            return proceed()
        finally:
            durations.append(sandbox.clock() - began)

    sandbox.wrappers.append(timed)
    yield
    assert sandbox.traffic.calls.total() > 100
    assert sandbox.traffic.throttled_share < 0.05
    assert max(durations) < sandbox.function_timeout


def test_50_groups_are_applied_three_times_with_no_change(trimtab):
    spec = wide(trimtab.seed, 50)
    trimtab.apply(spec)
    for _ in range(3):
        trimtab.assert_in_sync(spec)


@pytest.mark.parametrize("size", [95, 100])
def test_a_spec_at_the_quotas_is_created_checked_and_destroyed(trimtab, size):
    spec = wide(trimtab.seed, size)
    trimtab.apply(spec)
    assert len(trimtab.target_groups()) == size
    (balancer,) = trimtab.load_balancers()
    assert len(trimtab.rules(trimtab.listeners(balancer["LoadBalancerArn"])[443]["ListenerArn"])) == size
    trimtab.assert_in_sync(spec)
    trimtab.destroy("web")
    trimtab.assert_nothing_left()


def test_a_batch_that_is_too_long_for_a_step_carries_on_in_the_next(trimtab):
    trimtab.sandbox.function_timeout = 45
    spec = wide(trimtab.seed, 50)
    ended = trimtab.run({"spec": spec})
    ended.ok()
    assert trimtab.states(ended.arn).count("Prerequisites") > 1
    trimtab.assert_in_sync(spec)
