"""Traffic moves in steps, and goes back by itself. Each test follows what AWS holds after every write."""

from functools import partial

import pytest

from tests.support.driver import at_step
from tests.support.proxy import ALWAYS, Fault
from tests.support.shifts import (
    BAD_PORT,
    Trace,
    at_bake,
    canary,
    failure_shown_at,
    forwarded,
    resolved,
    shifting,
)
from tests.support.traffic import Probe
from trimtab.sandbox.controls import Delays

slow = pytest.mark.slow
JUDGED = {"max_error_rate": "1%"}
OLD, NEW = {8080: 100}, {9090: 100}
STEPS = [OLD, {8080: 95, 9090: 5}, {8080: 50, 9090: 50}, NEW]
THERE_AND_BACK = [*STEPS[:2], OLD]
PUBLIC = {"scheme": "internet-facing", "subnets": ["public-a", "public-b"]}


def ports(trimtab):
    return sorted(group["Port"] for group in trimtab.target_groups())


def steps_heard(heard):
    return [(one["state"], one["share"]) for kind, one in heard() if kind == "Traffic Shifted"]


def test_a_replaced_group_takes_its_traffic_in_steps(trimtab):
    trimtab.apply(shifting(shift=JUDGED))
    trace, heard = Trace(trimtab), trimtab.listen()
    ended = trimtab.run({"spec": shifting(port=9090, shift=JUDGED)})
    assert ended.ok()["outcome"] == "converged"
    assert trace.values == STEPS
    assert (
        min(later - earlier for earlier, later in zip(trace.times[1:], trace.times[2:], strict=False)) >= 60
    )
    assert forwarded(trimtab, "/a") == NEW
    assert ports(trimtab) == [9090]
    assert steps_heard(heard) == [("baking", 5), ("baking", 50), ("promoted", 100)]
    assert "Bake pause" in trimtab.states(ended.arn)
    assert trimtab.head("app").ledger().shift is None


@pytest.mark.parametrize("rough", [1, *(pytest.param(seed, marks=slow) for seed in (2, 3))], indirect=True)
def test_a_side_that_fails_requests_gets_only_the_first_share_and_is_rolled_back(rough, trimtab):
    trimtab.apply(canary())
    rough.faults.errors[BAD_PORT], rough.faults.base_error_rate = 0.2, 0.001
    trace = Trace(trimtab)
    cause = trimtab.run({"spec": canary(BAD_PORT)}).failed("Failed")
    rough.wait_idle()
    assert "at 5%" in cause
    assert "requests failed" in cause
    assert "revision 3 has the spec of revision 1" in cause
    assert trace.values == THERE_AND_BACK
    assert trace.times[2] - failure_shown_at(rough) <= 120
    assert ports(trimtab) == [8080]
    history = trimtab.store.history.revisions("checkout")
    assert [(one["cause"], one["outcome"]) for one in history[1:]] == [
        ("deploy", "failed"),
        ("revert", "converged"),
    ]


@slow
def test_the_example_is_promoted_in_rough_weather(rough, trimtab):
    trimtab.apply(canary())
    rough.faults.base_error_rate, trace = 0.001, Trace(trimtab)
    assert trimtab.apply(canary(9090))["outcome"] == "converged"
    assert [one.get(9090, 0) for one in trace.values] == [0, 5, 25, 50, 100]


@slow
def test_nothing_tries_a_failed_shift_again_until_an_apply_does(trimtab, sandbox):
    trimtab.apply(shifting(shift=JUDGED))
    sandbox.faults.errors[BAD_PORT] = 0.2
    bad, trace, heard = shifting(port=BAD_PORT, shift=JUDGED), Trace(trimtab), trimtab.listen()
    assert "only a new apply" in trimtab.run({"spec": bad}).failed("Failed")
    assert steps_heard(heard) == [("baking", 5), ("returned", 0)]
    assert ports(trimtab) == [8080]
    assert list(trimtab.rules(trimtab.main()["listeners"]["80"])) == [10]

    sandbox.faults.errors.clear()
    trimtab.proxy.reset()
    assert "requests failed" in trimtab.run({"name": "app", "cause": "resync"}).failed()
    trimtab.run({"action": "register", "name": "app", "targets": "app-2"}).failed()
    assert trimtab.writes() == []

    sandbox.hooks.clear()
    trimtab.elbv2.delete_listener(ListenerArn=trimtab.main()["listeners"]["80"])
    trimtab.run({"name": "app"}).failed()
    assert forwarded(trimtab) == forwarded(trimtab, "/a") == OLD
    assert trace.values == THERE_AND_BACK

    trace = Trace(trimtab)
    trimtab.apply(bad)
    assert trace.values == STEPS


@pytest.mark.parametrize(
    "kind", ["application", *(pytest.param(one, marks=slow) for one in ("network", "classic"))]
)
def test_a_replaced_load_balancer_takes_its_name_in_steps_with_no_moment_unanswered(trimtab, kind):
    judged = JUDGED if kind != "network" else {}
    trimtab.apply(shifting(kind, shift=judged))
    trace, probe = Trace(trimtab, resolved), Probe(trimtab) if kind != "application" else None
    trimtab.apply(shifting(kind, shift=judged, **PUBLIC))
    assert [one.get("internet-facing", 0) for one in trace.values] == [0, 5, 50, 100]
    assert all(sum(one.values()) == 100 for one in trace.values)
    assert [one.get("SetIdentifier") for one in trimtab.records()] == [
        None,
        None,
    ]  # the record and its marker
    if probe:
        probe.assert_always_served()


@slow
@pytest.mark.parametrize("on_failure", ["retry", "rollback"])
def test_a_load_balancer_that_fails_gives_its_name_back_and_goes(trimtab, sandbox, on_failure):
    trimtab.apply(shifting(shift=JUDGED))
    before, sandbox.faults.errors[BAD_PORT] = trimtab.inventory(), 0.2
    sandbox.delays = Delays(dns_sync=40)
    trace, probe = Trace(trimtab, resolved), Probe(trimtab)
    bad = shifting(port=BAD_PORT, shift=JUDGED, **PUBLIC) | {"on_failure": on_failure}
    assert "requests failed" in trimtab.run({"spec": bad}).failed()
    sandbox.wait_idle()
    assert [one.get("internet-facing", 0) for one in trace.values] == [0, 5, 0]
    assert trimtab.inventory() == before
    probe.assert_always_served()
    trimtab.destroy("app")
    trimtab.assert_nothing_left()


@slow
def test_a_network_load_balancer_moves_by_its_weights(trimtab):
    trimtab.apply(shifting("network"))
    assert "no error rate" in trimtab.run({"spec": shifting("network", 9090, JUDGED)}).failed("Blocked")
    trace = Trace(trimtab)
    trimtab.apply(shifting("network", 9090))
    assert trace.values == STEPS


def weighed(blue, green, **rule):
    groups = {"web": {"port": 8080, "targets": ["app-1"]}, "green": {"port": 9090, "targets": ["app-2"]}}
    listener = {"port": 80, "protocol": "HTTP", "forward": {"groups": {"web": blue, "green": green}}}
    return shifting(target_groups=groups, listeners=[listener | {"rules": [rule] if rule else []}])


@slow
def test_changed_weights_move_in_steps_and_so_does_a_new_rule_that_takes_requests(trimtab):
    trimtab.apply(weighed(9, 1))
    trace = Trace(trimtab)
    trimtab.apply(weighed(1, 9))
    assert [one[9090] for one in trace.values] == [10, 14, 50, 90]
    trace = Trace(trimtab, partial(forwarded, path="/new"))
    trimtab.apply(weighed(1, 9, paths=["/new"], forward="web"))
    assert [one.get(8080) for one in trace.values] == [None, 15, 55, 100]


@slow
@pytest.mark.parametrize("kind", ["application", "network"])
def test_what_cannot_move_in_steps_moves_at_once_and_keeps_the_old_side_ready(trimtab, sandbox, kind):
    sandbox.delays = Delays(health=30)
    trimtab.apply(shifting(kind))
    spec = shifting(kind, BAD_PORT)
    change = {"protocol": "HTTPS"} if kind == "application" else {"stickiness": "source_ip"}
    spec["load_balancers"]["main"]["target_groups"]["web"] |= change
    assert "moves at once" in str(trimtab.plan(spec)["changes"])
    trace, probe = Trace(trimtab), Probe(trimtab)
    at_bake(trimtab, lambda: trimtab.start({"action": "abort", "name": "app"}))
    assert "at 100%: it was aborted" in trimtab.run({"spec": spec}).failed()
    assert trace.values == [OLD, NEW, OLD]
    probe.assert_always_served()
    assert list(trimtab.listeners(trimtab.main()["arn"])) == [80]
    trimtab.apply(spec)
    trimtab.assert_in_sync(spec)


@slow
def test_sticky_groups_keep_clients_on_a_side_and_the_plan_says_so(trimtab):
    specs = [shifting(port=port) for port in (8080, 9090)]
    for spec in specs:
        spec["load_balancers"]["main"]["target_groups"]["web"]["stickiness"] = "lb_cookie"
    trimtab.apply(specs[0])
    assert "sticky clients" in str(trimtab.plan(specs[1])["warnings"])
    trace = Trace(trimtab)
    trimtab.apply(specs[1])
    assert trace.values == STEPS


def set_alarm(sandbox, state):
    sandbox.client("cloudwatch").set_alarm_state(
        AlarmName="checkout-orders", StateValue=state, StateReason="x"
    )


@slow
def test_an_alarm_that_is_firing_refuses_the_start_and_one_that_fires_later_sends_it_back(trimtab, sandbox):
    watched = {"alarms": ["checkout-orders"]}
    trimtab.apply(shifting(shift=watched))
    set_alarm(sandbox, "ALARM")
    trace, request = Trace(trimtab), {"spec": shifting(port=9090, shift=watched)}
    trimtab.proxy.reset()
    assert "firing already" in trimtab.run(request).failed("Blocked")
    assert trimtab.writes() == []
    set_alarm(sandbox, "OK")
    at_bake(trimtab, partial(set_alarm, sandbox, "ALARM"))
    assert "the alarm checkout-orders is firing" in trimtab.run(request).failed("Failed")
    assert "firing already" in trimtab.run(request).failed()
    set_alarm(sandbox, "OK")
    trimtab.run({"name": "app"}).failed()
    assert trace.values == THERE_AND_BACK


@slow
def test_an_alarm_on_the_load_balancers_metrics_is_evaluated(trimtab, sandbox):
    trimtab.apply(shifting())
    sandbox.client("cloudwatch").put_metric_alarm(
        AlarmName="errors",
        Namespace="AWS/ApplicationELB",
        MetricName="HTTPCode_Target_5XX_Count",
        Dimensions=[{"Name": "LoadBalancer", "Value": trimtab.main()["arn"].partition("loadbalancer/")[2]}],
        Statistic="Sum",
        Period=60,
        EvaluationPeriods=1,
        Threshold=5,
        ComparisonOperator="GreaterThanThreshold",
        TreatMissingData="notBreaching",
    )
    sandbox.faults.errors[BAD_PORT] = 0.2
    bad = shifting(port=BAD_PORT, shift={"alarms": ["errors"], "bake": "3m"})
    assert "at 5%: the alarm errors is firing" in trimtab.run({"spec": bad}).failed()


@slow
@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        (lambda trimtab: setattr(trimtab.sandbox.faults, "requests_per_minute", 20), "fewer than 50"),
        (lambda trimtab: trimtab.sandbox.faults.latency.update({BAD_PORT: 2}), "p99 latency is 2s"),
        (lambda trimtab: trimtab.sandbox.faults.unhealthy.add(BAD_PORT), "no target is healthy"),
        (
            lambda trimtab: trimtab.proxy.faults.append(
                Fault("error", action="GetMetricData", times=ALWAYS, code="AccessDenied")
            ),
            "cannot read",
        ),
    ],
    ids=["few requests", "latency", "health", "unreadable"],
)
def test_whatever_is_not_a_pass_goes_back(trimtab, trouble, said):
    trimtab.apply(shifting())
    trace = Trace(trimtab)
    at_step(trimtab, "Bake", lambda _: trouble(trimtab))
    spec = shifting(port=BAD_PORT, shift={"max_latency": "500ms", "patience": "2m"})
    assert said in trimtab.run({"spec": spec}).failed()
    assert trace.values == THERE_AND_BACK


@slow
def test_a_rollback_keeps_a_new_database_and_a_changed_one(trimtab, sandbox):
    database = {
        "engine": "postgres",
        "instance_class": "db.t4g.medium",
        "subnets": ["private-a", "private-b"],
    }
    database |= {"on_delete": "delete"}
    first = shifting() | {"databases": {"orders": database}}
    trimtab.apply(first)
    sandbox.faults.unhealthy.add(BAD_PORT)
    bad = shifting(port=BAD_PORT) | {"on_failure": "rollback", "timeouts": {"healthy": 20}}
    bad["databases"] = {"orders": database | {"backup_retention_days": 21}, "sales": database}
    del bad["shift"]
    assert "is rolled back" in trimtab.run({"spec": bad}).failed()
    sandbox.wait_idle()
    assert trimtab.head("app").status["state"] == "converged"
    assert ports(trimtab) == [8080]
    kept = sandbox.client("rds").describe_db_instances()["DBInstances"]
    assert len(kept) == 2
    assert 21 in [one["BackupRetentionPeriod"] for one in kept]
