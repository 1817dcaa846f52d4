"""Kills the function at a write. No database, snapshot or secret may be doubled, lost or left behind."""

import threading

import pytest

from tests.resources.rds.helpers import Databases, cluster, database, guest, one, serverless, spec_of, tags
from tests.support.crash_points import EVERY, crash_points
from tests.support.driver import Driver, example, small_spec
from trimtab.model.graph import pick
from trimtab.sandbox.functions import Crash

_COMPARED = ("EngineVersion", "AllocatedStorage", "DBInstanceClass")
DESTROY = {"action": "destroy", "name": "app"}
SAVED = {"on_delete": "snapshot", "parameters": {"work_mem": 64}}
REPLICATED = spec_of(main=database(name="main", **SAVED), copy=database(replica_of="main"))
CLUSTER = spec_of(main=cluster(members=2, cluster_parameters={"timezone": "UTC"}, **SAVED))
UPGRADE = {"engine_version": "17", "allow_major_version_upgrade": True, "apply_immediately": True}
FIXED_PAIR = spec_of(main=cluster(members=2, apply_immediately=True))
SERVERLESS_PAIR = spec_of(main=serverless(members=2, apply_immediately=True))
GUEST = spec_of(main=guest(parameters={"work_mem": 64}))

# The spec in force, and the one that follows it. None is nothing.
SCENARIOS = {
    "create with a replica": (None, REPLICATED),
    "create a cluster": (None, CLUSTER),
    "restore a fresh snapshot": (None, one(restore={"snapshot_of": "legacy"}, storage_gb=100)),
    "add a replica": (one(name="main", **SAVED), REPLICATED),
    "upgrade": (one(**SAVED), one(**SAVED, **UPGRADE)),
    "destroy with a replica": (REPLICATED, None),
    "destroy a cluster": (CLUSTER, None),
    "retain a cluster": (spec_of(main=cluster(on_delete="retain")), None),
    "create a serverless cluster": (None, spec_of(main=serverless(tags={"tier": "data"}))),
    "become serverless": (FIXED_PAIR, SERVERLESS_PAIR),
    "stop being serverless": (SERVERLESS_PAIR, FIXED_PAIR),
    "join a cluster": (None, GUEST),
    "leave a cluster": (GUEST, None),
    "change a database's tags": (one(tags={"old": "1"}), one(tags={"new": "1"})),
}


@pytest.mark.slow
def test_a_crash_after_each_create_and_doubled_events_leave_one_of_each(trimtab, rds, sandbox):
    spec = example("data") | small_spec()
    crashed = set()

    def crash_after_a_first_create(call):
        if call.phase == "after" and call.operation.startswith("Create") and call.operation not in crashed:
            crashed.add(call.operation)
            raise Crash

    def deliver_twice(detail_type, detail):
        for _ in range(2):
            trimtab.send(detail_type, detail)
        sandbox.wait_idle(600)

    def counts():
        zones = trimtab.route53.list_hosted_zones()["HostedZones"]
        checks = trimtab.route53.list_health_checks()["HealthChecks"]
        return [len(zones) - 1, len(checks), len(trimtab.load_balancers()), len(rds.instances())]

    sandbox.hooks.append(crash_after_a_first_create)
    for _ in range(5):  # a step has only so many retries; then it takes the next delivery
        deliver_twice("Deploy Requested", {"spec": spec})
        if trimtab.head("app").is_converged:
            break
    assert {"CreateHostedZone", "CreateHealthCheck", "CreateLoadBalancer", "CreateDBInstance"} <= crashed
    assert counts() == [1, 1, 1, 1]
    trimtab.assert_in_sync(spec)

    deliver_twice("Destroy Requested", {"name": "app"})
    assert counts() == [0, 0, 0, 0] and rds.inventory() == {}
    deliver_twice("Deploy Requested", {"spec": spec})
    assert counts() == [1, 1, 1, 1]


@pytest.mark.slow
def test_a_deploy_during_a_deletion_waits_and_creates_it_again(trimtab, rds, sandbox):
    trimtab.apply(REPLICATED)
    trimtab.apply(spec := one(name="main", on_delete="snapshot"))
    first = rds.instance()["DbiResourceId"]
    sandbox.delays.database = 100

    def redeploy(call):
        if (call.phase, call.operation) == ("after", "DeleteDBInstance"):
            trimtab.send("Deploy Requested", {"spec": spec})

    sandbox.hooks.append(redeploy)
    trimtab.start(DESTROY)
    assert [ended.cause for ended in trimtab.executions() if ended.cause] == []
    assert rds.instance()["DbiResourceId"] != first and len(rds.snapshots()) == 1


def held_after(sandbox, scenario, phase=None, nth=None):
    """What AWS holds once a run that died at that write has been repeated. None if it has fewer writes."""
    sandbox.reset()
    sandbox.via = None
    trimtab, rds = Driver(sandbox, None), Databases(sandbox)
    before, after = SCENARIOS[scenario]
    request = {"spec": after} if after else DESTROY
    rds.by_hand()
    if GUEST in (before, after):
        rds.cluster_by_hand()
    if before:
        trimtab.apply(before)
    if phase:
        writes, lock = [], threading.Lock()

        def die(call):
            with lock:
                if call.write and call.phase == phase and call.service != "dynamodb":
                    writes.append(call)
                if len(writes) >= nth:
                    raise Crash

        sandbox.hooks.append(die)
        trimtab.run(request)
        sandbox.wait_idle(600)
        sandbox.hooks.clear()
        if len(writes) < nth:
            return None
    trimtab.run(request).ok()
    assert trimtab.run(request | {"dry_run": True}).ok()["changes"] == []
    instances = {
        name: (pick(held, *_COMPARED), sorted(tags(held)), rds.parameters(held))
        for name, held in rds.instances().items()
    }
    if after is REPLICATED:
        secret = tags(rds.instances()["main"])["trimtab:password-from"]
        assert rds.secret(secret)["password"] == rds.password_of("main")
    return instances, rds.inventory(), len(rds.snapshots())


@pytest.mark.crash
@pytest.mark.parametrize("phase", ["before", "after"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_rerun_converges_after_a_crash_at_any_write_to_aws(sandbox, record_property, scenario, phase):
    expected = held_after(sandbox, scenario)
    for tried, nth in enumerate(crash_points(scenario, phase)):
        if (held := held_after(sandbox, scenario, phase, nth)) is None:
            record_property("crash_points", tried)
            break
        assert held == expected, f"write {nth}"
    assert nth > 3 or EVERY > 1
