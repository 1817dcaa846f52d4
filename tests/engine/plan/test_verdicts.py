"""What a shift makes of its evidence."""

import random
from dataclasses import replace

import pytest

from trimtab.engine.plan.verdicts import Evidence, Verdict, judge, window_of
from trimtab.model.shifts import Policy, Reading, Shift, State, Step

POLICY = Policy("us-east-1", (Step(5), Step(5, True), Step(50)), 300, 900, 3600, ("orders",), 0.01, 0.5, 50)
BAKING = Shift("id", "spec", [], [], 5, State.BAKING, since=6010, until=6310)
SOUND = Reading(healthy=2, requests=500, latency=0.1, latest=6300)


def verdict(now=BAKING.until, alarm="OK", promoted=False, others=(), unread=(), shift=BAKING, **figures):
    readings = dict(enumerate([replace(SOUND, **figures), *others]))
    evidence = Evidence(readings, {"orders": alarm} if alarm else {}, unread)
    return judge(POLICY, shift, evidence, promoted, now)


def test_a_sound_side_passes_once_it_has_baked_or_is_promoted():
    assert verdict() == verdict(now=6020, promoted=True, requests=0) == Verdict()
    assert verdict(now=6100) == Verdict(awaited="3m30s left to bake")


@pytest.mark.parametrize(
    ("evidence", "said"),
    [
        ({"requests": 49}, "49 requests are fewer than 50"),
        ({"requests": 49, "errors": 49}, "49 requests are fewer than 50"),
        ({"latest": 6240}, "no figures for the end of the bake"),
        ({"others": [replace(SOUND, latest=6000)]}, "no figures for the end of the bake"),
        ({"alarm": None}, "the alarm orders is missing"),
        ({"alarm": "INSUFFICIENT_DATA"}, "INSUFFICIENT_DATA"),
        ({"unread": ["cannot read it"]}, "cannot read it"),
        ({"latency": None}, "no latency"),
        ({"healthy": 0}, "no healthy target"),
        ({"requests": 50, "errors": 1}, "1 of 50 requests failed"),
    ],
)
def test_doubt_is_waited_out_and_is_never_a_pass(evidence, said):
    assert said in verdict(**evidence).awaited
    assert said in verdict(now=BAKING.until + POLICY.patience, **evidence).failure


@pytest.mark.parametrize(
    ("evidence", "said"),
    [
        ({"requests": 50, "errors": 10}, "10 of 50 requests failed (20.0%), and the limit is 1%"),
        ({"requests": 10**6, "others": [Reading(1, "", 100, 20)]}, "20 of 100"),
        ({"requests": 10**6, "others": [Reading(1, "", 20, 20)]}, "20 of 20"),
        ({"others": [Reading(errors=100)]}, "the new side: 100 of 500"),
        ({"alarm": "ALARM"}, "the alarm orders is firing"),
        ({"latency": 0.8}, "p99 latency is 0.8s"),
        ({"unwell": "no target is healthy"}, "no target is healthy"),
    ],
)
def test_a_failure_waits_for_nothing_and_no_promote_overrules_it(evidence, said):
    assert said in verdict(now=6020, promoted=True, **evidence).failure


def test_one_slow_request_among_few_decides_nothing_before_the_end():
    assert not verdict(now=6100, requests=60, latency=3).failure
    assert verdict(requests=60, latency=3).failure


@pytest.mark.parametrize(("rate", "passes"), [(0.001, range(297, 301)), (0.2, [0])])
def test_how_often_a_quiet_side_passes(rate, passes):
    """Twelve requests a minute leave little more than `min_requests` in a bake."""

    def is_passed(seed):
        chance, errors = random.Random(seed), 0
        for minute in range(1, 100):
            errors += sum(chance.random() < rate for _ in range(12))
            now = BAKING.since + 60 * minute
            if not (found := verdict(now=now, requests=12 * minute, errors=errors, latest=now)).awaited:
                return not found.failure
        raise AssertionError("no verdict")

    assert sum(map(is_passed, range(300))) in passes


def test_the_steps_follow_one_another():
    shift, taken = BAKING, []
    while not shift.has_passed:
        shift = shift.onward(POLICY, 0)
        taken.append((shift.share, shift.state))
    assert taken == [(5, "approving"), (50, "moving"), (100, "promoting")]
    assert replace(BAKING, share=100).onward(POLICY, 0).state is State.APPROVING


def test_a_later_step_counts_no_request_of_the_one_before():
    assert window_of(POLICY, BAKING, 6100).since == 6000
    assert window_of(POLICY, replace(BAKING, is_first_step=False), 6100).since == 6060
