"""With every read three seconds behind, one request follows another at once."""

import pytest

from tests.support.driver import at_step, small_spec
from tests.support.proxy import ALWAYS, PLUMBING, Fault
from tests.support.traffic import Probe
from trimtab.model.clock import LAG
from trimtab.sandbox.controls import Weather

DESTROY, ROLLBACK = {"action": "destroy", "name": "app"}, {"action": "rollback", "name": "app"}
OPEN = {"allow_from": ["10.0.0.0/8"]}


@pytest.fixture
def lagging(trimtab):
    trimtab.sandbox.weather = Weather(lag=3)
    return trimtab


@pytest.fixture(params=["after its run", "after its write"])
def in_turn(request, lagging):
    """Sends the second request when the first has ended, or just after the given call of the first."""

    def send(first, call, second):
        pending = [second]

        def hook(made):
            if (made.phase, made.operation) == ("after", call) and pending:
                lagging.start(pending.pop())

        if request.param == "after its write":
            lagging.sandbox.hooks.append(hook)
        lagging.run(first)
        if pending:
            assert request.param == "after its run"
            lagging.run(pending.pop())
        lagging.sandbox.wait_idle()
        return lagging.head("app").status["state"]

    return send


def sources(trimtab):
    (group,) = trimtab.ec2.describe_security_groups(GroupIds=[trimtab.main()["security_group"]])[
        "SecurityGroups"
    ]
    return [one["CidrIp"] for permission in group["IpPermissions"] for one in permission["IpRanges"]]


def with_targets(*names):
    return small_spec(**OPEN, target_groups={"web": {"port": 8080, "targets": list(names)}})


def test_a_range_that_is_added_and_at_once_removed_does_not_stay_open(lagging, in_turn):
    lagging.apply(spec := small_spec(dns=False, **OPEN))
    wider = {"spec": small_spec(dns=False, allow_from=["10.0.0.0/8", "0.0.0.0/0"])}
    assert in_turn(wider, "AuthorizeSecurityGroupIngress", {"spec": spec}) == "converged"
    assert sources(lagging) == ["10.0.0.0/8"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("targets", "call"), [(["app-1", "app-2"], "RegisterTargets"), (["app-2"], "DeregisterTargets")]
)
def test_a_change_of_targets_that_is_rolled_back_at_once_is_undone(lagging, in_turn, targets, call):
    lagging.apply(with_targets("app-1"))
    probe = Probe(lagging)
    assert in_turn({"spec": with_targets(*targets)}, call, ROLLBACK) == "converged"
    probe.assert_always_served()
    assert lagging.targets(lagging.main()["target_groups"]["web"]) == {
        (lagging.seed.instances["app-1"], 8080)
    }


@pytest.mark.slow
def test_a_rule_that_is_rolled_back_at_once_goes(lagging, in_turn):
    lagging.apply(small_spec(dns=False))
    listeners = [{"port": 80, "forward": "web", "rules": [{"paths": ["/*"], "fixed_response": 503}]}]
    assert (
        in_turn({"spec": small_spec(dns=False, listeners=listeners)}, "CreateRule", ROLLBACK) == "converged"
    )
    assert lagging.rules(lagging.main()["listeners"]["80"]) == {}


@pytest.mark.slow
@pytest.mark.parametrize("call", ["ChangeResourceRecordSets", "DeleteLoadBalancer"])
def test_an_apply_that_follows_a_destroy_points_at_a_load_balancer_that_exists(lagging, in_turn, call):
    lagging.apply(small_spec())
    assert in_turn(DESTROY, call, {"spec": small_spec()}) == "converged"
    (balancer,), (record,) = lagging.load_balancers(), lagging.records("app.example.com")
    assert record["AliasTarget"]["DNSName"] == balancer["DNSName"].lower() + "."


@pytest.mark.slow
@pytest.mark.parametrize("call", ["CreateLoadBalancer", "ChangeResourceRecordSets"])
def test_a_destroy_that_follows_a_create_leaves_nothing(lagging, in_turn, call):
    assert in_turn({"spec": small_spec()}, call, DESTROY) == "destroyed"
    lagging.assert_nothing_left()


@pytest.mark.slow
def test_no_step_reads_soon_after_another_wrote_even_if_that_one_died(trimtab):
    sandbox, steps = trimtab.sandbox, []

    def note(call):
        if call.service not in PLUMBING:
            steps[-1]["wrote" if call.write else "read"].append(sandbox.clock())

    def wrapper(function, event, proceed):
        steps.append({"read": [], "wrote": []})
        return proceed()

    sandbox.hooks.append(note)
    sandbox.wrappers.append(wrapper)
    trimtab.proxy.faults.append(
        Fault("throttle", "UpdateItem", when=lambda _: bool(steps[-1]["wrote"]), times=20)
    )
    trimtab.apply(small_spec())
    trimtab.destroy("app")
    gaps = [
        min(step["read"]) - max(earlier["wrote"])
        for at, step in enumerate(steps)
        for earlier in steps[:at]
        if step["read"] and earlier["wrote"]
    ]
    assert any(invocation.error for invocation in sandbox.invocations)
    assert min(gaps) >= LAG - 1


@pytest.mark.slow
def test_what_is_undone_before_the_run_ends_is_written_again(trimtab):
    def delete_the_listener(_):
        (balancer,) = trimtab.load_balancers()
        trimtab.elbv2.delete_listener(
            ListenerArn=trimtab.listeners(balancer["LoadBalancerArn"])[80]["ListenerArn"]
        )

    at_step(trimtab, "Confirm", delete_the_listener)
    result = trimtab.apply(small_spec(dns=False))
    assert (
        result["outputs"]["load_balancers"]["main"]["listeners"]["80"]
        == (trimtab.listeners(trimtab.main()["arn"])[80]["ListenerArn"])
    )


@pytest.mark.slow
def test_a_write_that_never_holds_is_not_called_converged(trimtab):
    trimtab.apply(small_spec(dns=False))
    attributes = [{"Key": "idle_timeout.timeout_seconds", "Value": "7"}]

    def undo(_):
        trimtab.elbv2.modify_load_balancer_attributes(
            LoadBalancerArn=trimtab.main()["arn"], Attributes=attributes
        )

    trimtab.proxy.faults.append(Fault("pass", "ModifyLoadBalancerAttributes", times=ALWAYS, after=undo))
    cause = trimtab.run({"spec": small_spec(dns=False, idle_timeout=9)}).failed("Failed")
    assert "update lb/main: it does not stay as written" in cause


@pytest.mark.slow
def test_a_right_that_comes_late_for_a_new_resource_is_waited_for(trimtab):
    trimtab.sandbox.weather = Weather(denial=5, denied_share=1)
    spec = small_spec(**OPEN, idle_timeout=9)
    trimtab.apply(spec)
    assert {call.status for call in trimtab.calls()} & {403}
    trimtab.assert_in_sync(spec)
