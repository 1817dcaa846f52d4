"""A request that fails, is refused or is overtaken forgets nothing, and loses nobody else's."""

import pytest

from tests.resources.rds.helpers import Databases, one, spec_of
from tests.support.driver import at_step, small_spec
from trimtab.sandbox.controls import Delays

PAUSE, RESUME, DESTROY = ({"action": action, "name": "app"} for action in ("pause", "resume", "destroy"))
IDLE = "idle_timeout.timeout_seconds"


def with_group(name):
    spec = small_spec(
        dns=False, listeners=[{"port": 80, "forward": name}], target_groups={name: {"port": 8080}}
    )
    return spec | {"timeouts": {"healthy": 5}}


def registered(trimtab):
    trimtab.apply(with_group("app"))
    trimtab.run({"action": "register", "name": "app", "targets": ["app-1", "app-2"]}).ok()
    trimtab.proxy.reset()
    return lambda: len(trimtab.targets(trimtab.main()["target_groups"]["app"]))


def while_paused(trimtab, *requests):
    trimtab.run(PAUSE).ok()
    for request in requests:
        trimtab.run(request).failed("Paused")
    ended = trimtab.run(RESUME)
    trimtab.sandbox.wait_idle()
    return ended


def test_registered_targets_serve_through_a_failed_rename_and_its_rollback(trimtab):
    count = registered(trimtab)
    trimtab.run({"spec": with_group("web")}).failed("Failed")
    trimtab.run({"action": "rollback", "name": "app"}).ok()
    assert (count(), "DeregisterTargets" in trimtab.writes()) == (2, False)


@pytest.mark.slow
def test_registered_targets_outlive_a_destroy_that_never_ran_and_not_one_that_did(trimtab):
    count = registered(trimtab)
    while_paused(trimtab, DESTROY, {"spec": with_group("app")}).ok()
    assert (count(), trimtab.writes()) == (2, [])
    trimtab.destroy("app")
    trimtab.apply(with_group("app"))
    assert count() == 0


@pytest.mark.parametrize(
    ("careful", "ending", "instances", "snapshots"),
    [
        ({"on_delete": "retain"}, DESTROY, 1, 0),
        pytest.param({"on_delete": "snapshot"}, DESTROY, 0, 1, marks=pytest.mark.slow),
        pytest.param({"deletion_protection": True}, DESTROY, 1, 0, marks=pytest.mark.slow),
        pytest.param(
            {"on_delete": "retain"}, {"spec": spec_of() | small_spec()}, 1, 0, marks=pytest.mark.slow
        ),
    ],
)
def test_a_database_goes_as_the_newest_accepted_spec_says(trimtab, careful, ending, instances, snapshots):
    trimtab.apply(one())
    while_paused(trimtab, {"spec": one(**careful)}, ending)
    rds = Databases(trimtab.sandbox)
    assert (len(rds.instances()), len(rds.snapshots())) == (instances, snapshots)


@pytest.mark.slow
def test_a_destroy_that_is_queued_behind_a_run_obeys_the_spec_that_is_queued_too(trimtab):
    def queue_both(_):
        assert (
            trimtab.apply(one(on_delete="retain"))["outcome"] == trimtab.destroy("app")["outcome"] == "queued"
        )

    at_step(trimtab, "WaitForDatabases", queue_both)
    trimtab.apply(one())
    assert trimtab.executions()[-1].ok()["outcome"] == "destroyed"
    assert len(Databases(trimtab.sandbox).instances()) == 1


@pytest.mark.slow
def test_the_janitor_obeys_a_spec_that_was_never_planned(trimtab):
    trimtab.apply(one() | {"expires_after": "1h"})
    trimtab.store.set_halted(True)
    trimtab.run({"spec": one(on_delete="retain") | {"expires_after": "1h"}}).failed("Paused")
    trimtab.store.set_halted(False)
    trimtab.sandbox.clock.advance(7200)
    trimtab.sweep(grace=0)
    assert trimtab.head("app").wanted.tombstone
    assert len(Databases(trimtab.sandbox).instances()) == 1


def exact(**fields):
    spec = small_spec(dns=False, **fields)
    spec["load_balancers"]["main"]["name"] = "exact"
    return spec


@pytest.mark.slow
@pytest.mark.parametrize("refused", [1, 3])
@pytest.mark.parametrize(
    "request_", [{"name": "app"}, {"spec": exact(idle_timeout=9)}], ids=["repair", "deploy"]
)
def test_a_request_that_waits_is_carried_out_though_those_after_it_are_refused(trimtab, request_, refused):
    trimtab.apply(exact())

    def queue(_):
        trimtab.elbv2.delete_listener(ListenerArn=trimtab.main()["listeners"]["80"])
        trimtab.run(request_).ok()
        for n in range(refused):
            trimtab.apply(exact(scheme="internet-facing", idle_timeout=20 + n))

    at_step(trimtab, "Publish", queue)
    trimtab.apply(exact(idle_timeout=8))
    trimtab.sandbox.wait_idle()
    assert list(trimtab.listeners(trimtab.main()["arn"])) == [80]
    assert trimtab.attributes(trimtab.main()["arn"])[IDLE] == ("9" if "spec" in request_ else "8")
    assert [row["outcome"] for row in trimtab.store.history.revisions("app")][-refused:] == [
        "refused"
    ] * refused


@pytest.mark.slow
@pytest.mark.parametrize("is_reported", [True, False])
def test_a_long_wait_for_a_database_keeps_no_repair_out(trimtab, is_reported):
    trimtab.apply(small_spec(dns=False))
    trimtab.sandbox.delays = Delays(database=3000)
    times = {}

    def delete_the_listener(_):
        trimtab.elbv2.delete_listener(ListenerArn=trimtab.main()["listeners"]["80"])
        times["deleted"] = trimtab.sandbox.clock()
        if is_reported:
            trimtab.run({"name": "app", "cause": "drift"}).ok()

    at_step(trimtab, "WaitForDatabases", delete_the_listener)
    trimtab.sandbox.hooks.append(lambda call: times.update({call.operation: trimtab.sandbox.clock()}))
    trimtab.apply(one() | small_spec(dns=False))
    assert times["CreateListener"] - times["deleted"] < (60 if is_reported else 1000)
