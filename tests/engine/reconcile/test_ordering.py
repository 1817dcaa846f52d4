"""Requests come repeated, shuffled and all at once; runs get stopped and overtaken."""

import random
import threading
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.driver import at_step, small_spec
from tests.support.proxy import Fault
from trimtab.sandbox.controls import Delays

IDLE = "idle_timeout.timeout_seconds"


@pytest.mark.slow
@pytest.mark.parametrize("throttled", [0, 0.2])
def test_a_storm_of_events_ends_at_the_newest_revisions_with_one_writer_each(trimtab, throttled):
    names = [f"app{number}" for number in range(5)]
    events = [(name, sequence) for name in names for sequence in range(1, 6)] * 2
    random.Random(7).shuffle(events)
    writers, overlaps, lock = Counter(), [], threading.Lock()

    def watch(function, event, proceed):
        if function != "change":
            return proceed()
        name = event["state"]["run"]["deployment"]
        with lock:
            writers[name] += 1
            overlaps.append(writers[name])
        try:
            return proceed()
        finally:
            with lock:
                writers[name] -= 1

    trimtab.sandbox.wrappers.append(watch)
    trimtab.proxy.faults.append(Fault("throttle", share=throttled, seed=1))
    for name, sequence in events:
        trimtab.send(
            "Deploy Requested", {"spec": small_spec(name, idle_timeout=100 + sequence), "sequence": sequence}
        )

    assert [end.cause for end in trimtab.executions() if end.status != "SUCCEEDED"] == []
    assert set(overlaps) == {1}
    assert [trimtab.attributes(one["LoadBalancerArn"])[IDLE] for one in trimtab.load_balancers()] == [
        "105"
    ] * 5
    for name in names:
        trimtab.assert_in_sync(small_spec(name, idle_timeout=105))


def test_a_late_event_neither_undoes_a_deploy_nor_revives_a_destroyed_deployment(trimtab):
    start = datetime.now(UTC) - timedelta(hours=1)

    def deliver(kind, detail, second):
        trimtab.send(f"{kind} Requested", detail, at=start + timedelta(seconds=second))
        return trimtab.executions()[-1].ok()["outcome"]

    def deploy(idle_timeout, second, **more):
        return deliver("Deploy", {"spec": small_spec(dns=False, idle_timeout=idle_timeout), **more}, second)

    assert [deploy(110, 10), deploy(105, 5), deploy(111, 10)] == ["converged", "ignored", "converged"]
    assert deliver("Destroy", {"name": "app"}, 9) == "ignored"
    assert trimtab.attributes(trimtab.main()["arn"])[IDLE] == "111"
    assert deliver("Destroy", {"name": "app"}, 20) == "destroyed"
    assert [deploy(115, 15), deploy(115, 15, sequence=99)] == ["ignored", "ignored"]
    trimtab.assert_nothing_left()
    assert deploy(130, 30) == "converged"
    assert trimtab.attributes(trimtab.main()["arn"])[IDLE] == "130"


def test_a_fix_takes_over_from_a_long_wait_at_the_next_step(trimtab):
    trimtab.sandbox.faults.unhealthy.add(8080)
    fix = small_spec(target_groups={"web": {"port": 9090, "targets": ["app-1"]}})
    queued = []
    at_step(trimtab, "WaitForHealthy", lambda _: queued.append(trimtab.run({"spec": fix})))
    first = trimtab.run({"spec": small_spec()})

    assert (queued[0].ok()["outcome"], queued[0].ok()["continued_in"]) == ("queued", first.arn)
    assert first.ok()["outcome"] == "superseded"
    assert trimtab.states(first.arn).count("WaitForHealthy") == 1
    assert trimtab.wait(first.ok()["continued_in"]).ok()["revision"] == 2
    assert [group["Port"] for group in trimtab.target_groups()] == [9090]


def test_drift_reported_during_a_run_gets_a_run_of_its_own(trimtab):
    def break_it(_):
        trimtab.elbv2.delete_listener(ListenerArn=trimtab.main()["listeners"]["80"])
        assert trimtab.reconcile("app")["outcome"] == "queued"

    at_step(trimtab, "Publish", break_it)
    trimtab.apply(small_spec())
    trimtab.sandbox.wait_idle()
    assert list(trimtab.listeners(trimtab.main()["arn"])) == [80]


def test_a_stopped_execution_does_not_wedge_its_deployment(trimtab):
    trimtab.sandbox.delays = Delays(provisioning=5)
    at_step(trimtab, "WaitForActive", lambda arn: trimtab.sfn.stop_execution(executionArn=arn))
    assert trimtab.run({"spec": small_spec()}).status == "ABORTED"
    trimtab.sandbox.wait_idle()
    assert trimtab.head("app").holder
    assert trimtab.reconcile("app")["outcome"] == "converged"
    trimtab.assert_in_sync(small_spec())


@pytest.mark.slow
def test_a_run_that_outlasts_its_lease_writes_nothing_more(trimtab):
    def overtake(_):
        trimtab.sandbox.clock.advance(1000)
        trimtab.apply(small_spec(idle_timeout=200))
        trimtab.proxy.reset()

    at_step(trimtab, "CreateLoadBalancer", overtake)
    assert "another run has taken over" in trimtab.run({"spec": small_spec(idle_timeout=100)}).failed(
        "LeaseLost"
    )
    assert trimtab.writes() == []
    assert trimtab.attributes(trimtab.main()["arn"])[IDLE] == "200"


def test_the_halt_switch_stops_a_run_between_steps_and_everything_after(trimtab):
    at_step(trimtab, "CreateLoadBalancer", lambda _: trimtab.store.set_halted(True))
    assert "the installation is halted" in trimtab.run({"spec": small_spec()}).failed("Paused")
    assert trimtab.load_balancers() == []
    trimtab.proxy.reset()
    trimtab.wait(trimtab.sandbox.tick("reconcile")).ok()
    trimtab.run({"action": "destroy", "name": "app"}).failed("Paused")
    trimtab.run({"grace": 0}, "janitor")
    assert trimtab.writes() == []

    trimtab.store.set_halted(False)
    trimtab.wait(trimtab.sandbox.tick("reconcile")).ok()
    trimtab.sandbox.wait_idle()
    trimtab.assert_nothing_left()


def test_rollback_is_a_new_revision_with_an_earlier_spec(trimtab):
    for seconds in (101, 102, 103):
        trimtab.apply(small_spec(dns=False, idle_timeout=seconds))
    for request, seconds in (({}, "102"), ({"revision": 1}, "101")):
        trimtab.run({"action": "rollback", "name": "app", **request}).ok()
        assert trimtab.attributes(trimtab.main()["arn"])[IDLE] == seconds
    assert "no revision 9" in trimtab.run({"action": "rollback", "name": "app", "revision": 9}).failed(
        "BadInput"
    )
    history = trimtab.store.history.revisions("app")
    assert [(one["cause"], one["outcome"]) for one in history] == [
        (cause, "converged") for cause in ["deploy"] * 3 + ["rollback"] * 2
    ]


@pytest.mark.slow
def test_refused_requests_neither_abandon_nor_roll_back_the_rollout_that_they_interrupt(trimtab):
    trimtab.apply(small_spec(deletion_protection=True))
    rollout = small_spec(
        deletion_protection=True, target_groups={"web": {"port": 9090, "targets": ["app-1"]}}
    )

    def destroy_twice(_):
        for _ in range(2):
            trimtab.destroy("app")

    at_step(trimtab, "WaitForHealthy", destroy_twice)
    trimtab.run({"spec": rollout})
    assert trimtab.executions()[-1].ok()["revision"] == 2
    assert [group["Port"] for group in trimtab.target_groups()] == [9090]


def test_an_event_dated_far_ahead_locks_nobody_out(trimtab):
    spec = small_spec(dns=False)
    trimtab.send("Deploy Requested", {"spec": spec}, at=datetime.now(UTC) + timedelta(days=300))
    trimtab.sandbox.wait_idle()
    assert trimtab.destroy("app")["outcome"] == "destroyed"
