"""What AWS refuses for now is tried again; what it refuses for good fails at once, with the reason."""

from contextlib import suppress
from types import SimpleNamespace

import pytest

from tests.support.driver import example, small_spec
from tests.support.proxy import ALWAYS, Fault
from trimtab.sandbox.functions import Crash


@pytest.fixture(autouse=True)
def _no_retry_sleeps(monkeypatch):
    monkeypatch.setattr("botocore.endpoint.time", SimpleNamespace(sleep=lambda seconds: None))


@pytest.mark.slow
def test_everything_converges_with_a_fifth_of_all_calls_throttled(trimtab):
    throttle = Fault("throttle", share=0.2, seed=3)
    trimtab.proxy.faults.append(throttle)
    spec = example("web")
    trimtab.apply(spec)
    spec["load_balancers"]["front"]["scheme"] = "internal"
    trimtab.apply(spec)
    assert trimtab.plan(spec)["changes"] == []
    trimtab.destroy("web")
    trimtab.assert_nothing_left()
    assert throttle.fired > 50


@pytest.mark.slow
def test_throttling_past_the_sdks_retries_and_lagging_reads_are_waited_out(trimtab):
    faults = [
        Fault("throttle", "DescribeLoadBalancers", times=8),
        Fault("throttle", "CreateTargetGroup", times=8),
        Fault("error", "AuthorizeSecurityGroupIngress", code="InvalidGroup.NotFound"),
        Fault("error", "CreateListener", code="TargetGroupNotFound", times=2),
    ]
    trimtab.proxy.faults += faults
    spec = small_spec(allow_from=["10.0.0.0/8"])
    trimtab.apply(spec)
    assert [fault.fired for fault in faults] == [8, 8, 1, 2]
    trimtab.assert_in_sync(spec)


@pytest.mark.slow
def test_a_write_whose_reply_is_lost_is_not_made_twice(trimtab):
    spec = example("web")
    seen = set()

    def first_of_its_kind(call):
        return (call.service, call.action) not in seen and not seen.add((call.service, call.action))

    trimtab.proxy.faults.append(Fault("drop", times=ALWAYS, when=first_of_its_kind))
    trimtab.apply(spec)
    assert (
        len(
            trimtab.rules(
                trimtab.listeners(trimtab.load_balancers()[0]["LoadBalancerArn"])[443]["ListenerArn"]
            )
        )
        == 3
    )
    trimtab.destroy("web")
    trimtab.assert_nothing_left()
    assert len(seen) > 12


def test_a_lost_reply_from_the_table_changes_no_outcome(trimtab):
    sent = set()

    def first_try(call):
        return call.body not in sent and not sent.add(call.body)

    trimtab.proxy.faults.append(Fault("drop", service="dynamodb", times=ALWAYS, when=first_try))
    assert trimtab.apply(small_spec())["revision"] == 1
    assert trimtab.head("app").holder is None


@pytest.mark.slow
def test_an_unchanged_run_ends_well_whichever_write_its_plan_is_retried_after(trimtab):
    spec = small_spec(dns=False)
    trimtab.apply(spec)
    writes = []

    def die(call):
        if call.write and call.phase == "after":
            writes.append(call.operation)
            if len(writes) == nth:
                raise Crash

    def retry_plan(function, event, proceed):
        if event["step"] == "Plan":
            trimtab.sandbox.hooks.append(die)
            with suppress(Crash):
                proceed()
            trimtab.sandbox.hooks.clear()
        return proceed()

    trimtab.sandbox.wrappers.append(retry_plan)
    nth = 0
    while len(writes) == nth:
        nth += 1
        writes.clear()
        assert trimtab.apply(spec)["outcome"] == "converged"
        assert (trimtab.head("app").holder, trimtab.head("app").status["state"]) == (None, "converged")
    assert "PutEvents" in writes


def test_an_unchanged_run_that_cannot_publish_at_once_does_so_in_a_step_of_its_own(trimtab):
    trimtab.apply(small_spec(dns=False))
    heard = trimtab.listen()
    trimtab.proxy.faults.append(Fault("deny", "PutEvents"))
    ended = trimtab.run({"spec": small_spec(dns=False)})
    assert (ended.ok()["outcome"], trimtab.states(ended.arn).count("Publish")) == ("converged", 1)
    assert [kind for kind, _ in heard()] == ["Deployment Converged"]


def test_a_permanent_refusal_fails_at_once_with_the_reason_and_the_resource(trimtab):
    heard = trimtab.listen()
    quota = Fault(
        "error", "CreateLoadBalancer", times=ALWAYS, code="TooManyLoadBalancers", message="50 is the most"
    )
    trimtab.proxy.faults.append(quota)
    cause = trimtab.run({"spec": small_spec()}).failed("Failed")
    assert "lb/main (app-main-" in cause
    assert "CreateLoadBalancer failed with TooManyLoadBalancers: 50 is the most" in cause
    assert quota.fired == 1
    assert [(kind, detail["outcome"]) for kind, detail in heard()] == [("Deployment Failed", "failed")]


def test_a_failed_read_is_never_taken_for_absence(trimtab):
    trimtab.apply(small_spec())
    for action in ("DescribeLoadBalancers", "DescribeTags", "ListResourceRecordSets"):
        trimtab.proxy.reset()
        trimtab.proxy.faults.append(Fault("deny", action, times=ALWAYS))
        assert f"{action} failed with AccessDenied" in trimtab.run({"name": "app"}).failed("Failed")
        assert trimtab.writes() == []


def test_a_handler_that_crashes_frees_the_lease_and_says_where(trimtab):
    def explode(function, event, proceed):
        if event["step"] == "AliasDns":
            raise MemoryError("out of room")
        return proceed()

    trimtab.sandbox.wrappers.append(explode)
    assert "AliasDns: MemoryError: out of room" in trimtab.run({"spec": small_spec()}).failed("Failed")
    assert trimtab.head("app").holder is None


def test_steps_that_are_short_of_time_carry_on_in_the_next_call(trimtab):
    trimtab.sandbox.function_timeout = 60
    ended = trimtab.run({"spec": example("web")})
    ended.ok()
    assert trimtab.states(ended.arn).count("AttachTargetGroups") == 2
    trimtab.destroy("web")
    trimtab.assert_nothing_left()
