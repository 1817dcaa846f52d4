"""A request that names its plan runs only if that is the plan under the lease."""

import pytest

from tests.support.driver import small_spec

SPEC, CHANGED = small_spec(dns=False), small_spec(dns=False, idle_timeout=5)


def bound(trimtab, request):
    return request | {"expect": trimtab.run(request | {"dry_run": True}).ok()["hash"]}


def drift(trimtab):
    trimtab.elbv2.delete_listener(ListenerArn=trimtab.main()["listeners"]["80"])


def test_each_request_runs_when_its_plan_still_holds(trimtab):
    register = {"action": "register", "name": "app", "targets": ["app-2"]}
    requests = [
        {"spec": SPEC},
        {"spec": SPEC},
        register,
        {"name": "app"},
        {"action": "destroy", "name": "app"},
    ]
    revisions = []
    for request in requests:
        request = bound(trimtab, request)
        trimtab.sandbox.clock.advance(60)
        revisions.append(trimtab.run(request).ok()["revision"])
    assert revisions == [1, 1, 2, 2, 3]
    trimtab.assert_nothing_left()


def test_an_event_whose_plan_has_changed_stores_nothing_and_its_sender_hears_the_new_one(trimtab):
    trimtab.apply(SPEC)
    request, heard = bound(trimtab, {"spec": CHANGED}), trimtab.listen()
    drift(trimtab)
    before = trimtab.head("app")
    trimtab.proxy.reset()
    trimtab.send("Deploy Requested", request)

    trimtab.executions()[-1].failed("Outdated")
    ((kind, detail),) = heard()
    assert (kind, detail["outcome"]) == ("Deployment Failed", "outdated")
    assert trimtab.plan(CHANGED)["hash"] in detail["problems"][0]
    assert "create lb/main/listener/80" in detail["problems"]
    assert (trimtab.writes(), trimtab.head("app")) == ([], before)
    assert len(trimtab.store.history.revisions("app")) == 1


def test_a_paused_deployment_takes_no_request_that_names_its_plan(trimtab):
    trimtab.apply(SPEC)
    trimtab.run({"action": "pause", "name": "app"}).ok()
    assert "was not stored" in trimtab.run(bound(trimtab, {"spec": CHANGED})).failed("Blocked")
    assert trimtab.head("app").wanted.number == 1


@pytest.mark.slow
def test_a_request_that_comes_between_admission_and_the_plan_is_not_overruled(trimtab):
    trimtab.apply(SPEC)
    request = bound(trimtab, {"spec": CHANGED})

    def interpose(function, event, proceed):
        if event["step"] == "Plan" and event["state"]["run"]["expect"]:
            assert trimtab.apply(small_spec(dns=False, idle_timeout=7))["outcome"] == "queued"
        return proceed()

    trimtab.sandbox.wrappers.append(interpose)
    assert "another request came first" in trimtab.run(request).failed("Outdated")
    trimtab.sandbox.wait_idle()
    assert trimtab.attributes(trimtab.main()["arn"])["idle_timeout.timeout_seconds"] == "7"


@pytest.mark.slow
def test_it_waits_for_a_run_that_holds_the_lease_and_survives_a_repeated_step(trimtab):
    trimtab.apply(SPEC)
    request, started = bound(trimtab, {"spec": CHANGED}), []

    def interpose(function, event, proceed):
        if event["step"] == "Plan" and not started:
            started.append(trimtab.start(request))
            while "TakeLease pause" not in trimtab.states(started[0]):
                pass
        elif event["step"] == "Plan":
            proceed()  # and its reply is lost
        return proceed()

    trimtab.sandbox.wrappers.append(interpose)
    trimtab.reconcile("app")
    result = trimtab.wait(started[0]).ok()
    assert (result["outcome"], result["revision"]) == ("converged", 2)
