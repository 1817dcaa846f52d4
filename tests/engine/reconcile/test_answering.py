"""Each request gets one outcome, and no state of a deployment starts runs without end."""

import pytest

from tests.support.driver import at_step, small_spec
from trimtab.sandbox.functions import Crash

pytestmark = pytest.mark.slow
PAUSE, RESUME, DESTROY = ({"action": action, "name": "app"} for action in ("pause", "resume", "destroy"))
DRIFT = {"name": "app", "cause": "drift"}
PROTECTED = {"deletion_protection": True}
REFUSED = PROTECTED | {"scheme": "internet-facing"}


def spec(**fields):
    return small_spec(dns=False, **fields)


def event(request_id, detail):
    envelope = {"id": request_id, "time": "2030-01-01T00:00:00Z", "source": "trimtab.client"}
    return envelope | {"detail-type": "Deploy Requested", "detail": detail}


def handovers(trimtab):
    """A list that gains each. A chain of them is cut at five."""
    seen = []

    def count(function, event, proceed):
        if event["step"] == "Admit" and ":handover-" in event["execution"]:
            seen.append(event["execution"])
            if len(seen) >= 5:
                return {"status": "done", "next": "Succeeded", "result": {}}
        return proceed()

    trimtab.sandbox.wrappers.append(count)
    return seen


def crash_after_storing(trimtab, attribute, but_not="#nothing"):
    pending = [Crash]

    def hook(call):
        is_store = call.phase == "after" and call.operation == "UpdateItem"
        if pending and is_store and attribute in str(call.params) and but_not not in str(call.params):
            raise pending.pop()

    trimtab.sandbox.hooks.append(hook)


def set_attribute(trimtab, key, value):
    arn = trimtab.main()["arn"]
    trimtab.elbv2.modify_load_balancer_attributes(
        LoadBalancerArn=arn, Attributes=[{"Key": key, "Value": value}]
    )


def outcomes(trimtab):
    return [(row["cause"], row["outcome"]) for row in trimtab.store.history.revisions("app")]


@pytest.mark.parametrize(
    "hold", [lambda it: it.run(PAUSE), lambda it: it.store.set_halted(True)], ids=["pause", "halt"]
)
def test_a_hold_with_a_request_queued_starts_no_chain_of_runs(trimtab, hold):
    seen = handovers(trimtab)
    at_step(trimtab, "CreateLoadBalancer", lambda _: (trimtab.run(DRIFT).ok(), hold(trimtab)))
    trimtab.run({"spec": spec()}).failed("Paused")
    trimtab.sandbox.wait_idle()
    assert len(seen) == 1


def test_nor_does_a_destroy_that_is_blocked_halfway(trimtab):
    trimtab.apply(spec())
    seen = handovers(trimtab)
    at_step(
        trimtab,
        "Retire",
        lambda _: (set_attribute(trimtab, "deletion_protection.enabled", "true"), trimtab.run(DRIFT).ok()),
    )
    trimtab.run(DESTROY).failed("Blocked")
    trimtab.sandbox.wait_idle()
    assert len(seen) <= 1


def test_a_step_that_dies_every_time_ends_its_run(trimtab):
    def die(call):
        if call.phase == "before" and call.operation == "CreateLoadBalancer":
            raise Crash

    trimtab.sandbox.hooks.append(die)
    assert "died 3 times in a row" in trimtab.run({"spec": spec()}).failed("Failed")


def test_an_apply_that_queues_behind_a_resync_still_writes(trimtab):
    reported = spec(idle_timeout=99) | {"drift": "report"}
    trimtab.apply(reported)
    set_attribute(trimtab, "idle_timeout.timeout_seconds", "5")
    heard = trimtab.listen()
    at_step(trimtab, "Plan", lambda _: trimtab.run(event("mine", {"spec": reported})).ok())
    trimtab.run({"name": "app", "cause": "resync"}).ok()
    trimtab.sandbox.wait_idle()
    assert trimtab.attributes(trimtab.main()["arn"])["idle_timeout.timeout_seconds"] == "99"
    assert ("Drift Repaired", "mine") in [(kind, detail["request_id"]) for kind, detail in heard()]


def test_a_paused_request_hears_its_end_though_its_admission_was_retried(trimtab):
    trimtab.apply(spec())
    trimtab.run(PAUSE).ok()
    heard = trimtab.listen()
    crash_after_storing(trimtab, "#latest")
    trimtab.run(event("mine", {"spec": spec(idle_timeout=99)})).failed("Paused")
    trimtab.run(RESUME).ok()
    assert [(d["request_id"], d["outcome"]) for _, d in heard()] == [
        ("mine", "paused"),
        ("mine", "converged"),
    ]
    assert trimtab.store.history.revisions("app")[-1]["request_id"] == "mine"


def test_a_refusal_stays_one_through_a_retry_and_a_second_delivery(trimtab):
    trimtab.apply(spec(**PROTECTED))
    heard = trimtab.listen()
    crash_after_storing(trimtab, "#fallback", but_not="#latest")
    for _ in range(2):
        assert "deletion protection" in trimtab.run(event("mine", {"spec": spec(**REFUSED)})).failed(
            "Blocked"
        )
    assert [(detail["request_id"], detail["outcome"]) for _, detail in heard()] == [("mine", "refused")]


def test_a_deregister_is_not_refused_with_the_spec_that_it_waited_behind(trimtab):
    groups = {"target_groups": {"web": {"port": 8080}}}
    trimtab.apply(spec(**PROTECTED, **groups))
    trimtab.run({"action": "register", "name": "app", "targets": ["app-1", "app-2"]}).ok()
    trimtab.run(PAUSE).ok()
    trimtab.run({"spec": spec(**REFUSED, **groups)}).failed("Paused")
    trimtab.run({"action": "deregister", "name": "app", "targets": ["app-1"]}).failed("Paused")
    trimtab.run(RESUME).ok()
    assert trimtab.targets(trimtab.main()["target_groups"]["web"]) == {
        (trimtab.seed.instances["app-2"], 8080)
    }
    assert outcomes(trimtab)[2:] == [("deploy", "refused"), ("deregister", "converged")]


def test_what_a_waiting_revision_will_point_at_is_not_retired(trimtab):
    def following(leader):
        record = {"name": "www.example.com", "type": "CNAME", "load_balancer": "main", "deployment": leader}
        return {"version": 1, "name": "names", "records": [record]}

    for one in (small_spec("blue", dns=False), spec(), following("blue")):
        trimtab.apply(one)
    trimtab.run({"action": "pause", "name": "names"}).ok()
    trimtab.run({"spec": following("app")}).failed("Paused")
    replacement = spec(scheme="internet-facing") | {"timeouts": {"retire": 10}}
    assert "the waiting revision 2" in trimtab.run({"spec": replacement}).failed()
    trimtab.run({"action": "resume", "name": "names"}).ok()
    target = trimtab.records("www.example.com")[0]["ResourceRecords"][0]["Value"]
    assert target in [one["DNSName"] for one in trimtab.load_balancers()]
