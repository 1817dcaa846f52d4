import pytest

from tests.resources.rds.helpers import WEEK, cluster, refusal, serverless, spec_of

pytestmark = pytest.mark.slow

SCALING = "ServerlessV2ScalingConfiguration"


def classes(rds):
    return [held["DBInstanceClass"] for _, held in sorted(rds.instances().items())]


def watch_restarts(sandbox):
    """Each member that is given a new class, with those that could not have stood in for it just then."""
    restarts = []

    def note(call):
        if (call.phase, call.operation) == ("after", "ModifyDBInstance"):
            members = sandbox.account.backend("rds").databases.values()
            busy = [
                it for it in members if it.status != "available" or getattr(it, "pending_modified_values", 0)
            ]
            restarts.append(["writer" if it.is_cluster_writer else "reader" for it in busy])

    sandbox.hooks.append(note)
    return restarts


def test_a_database_that_sleeps_converges_settles_and_goes_in_rough_weather(trimtab, rds, rough):
    spec = spec_of(main=serverless(allow_from=["10.0.0.0/16"], on_delete="snapshot"))
    trimtab.apply(spec)
    trimtab.assert_in_sync(spec)
    assert rds.cluster()[SCALING] == {"MinCapacity": 0, "MaxCapacity": 4, "SecondsUntilAutoPause": 600}
    assert classes(rds) == ["db.serverless"]
    trimtab.destroy("app")
    assert rds.inventory() == {} and len(rds.snapshots()) == 1


def test_members_change_in_place_one_at_a_time_and_the_writer_last(trimtab, rds, sandbox):
    base = {"members": 3, "apply_immediately": True}
    trimtab.apply(spec_of(main=cluster(**base)))
    ids = {held["DbiResourceId"] for held in rds.instances().values()}
    first = min(rds.instances())
    rds.api.failover_db_cluster(
        DBClusterIdentifier=rds.cluster()["DBClusterIdentifier"], TargetDBInstanceIdentifier=first
    )
    sandbox.delays.database = 200
    restarts = watch_restarts(sandbox)
    for fields, wanted in ((serverless(**base), "db.serverless"), (cluster(**base), "db.r7g.large")):
        restarts.clear()
        trimtab.apply(spec_of(main=fields))
        assert restarts == [["reader"], ["reader"], ["writer"]]
        assert classes(rds) == [wanted] * 3
    trimtab.assert_in_sync(spec_of(main=cluster(**base)))
    assert {held["DbiResourceId"] for held in rds.instances().values()} == ids


def test_the_only_member_restarts_once_a_new_one_can_stand_in(trimtab, rds, sandbox):
    trimtab.apply(spec_of(main=cluster()))
    sandbox.roughen(2)
    sandbox.delays.database = 200
    restarts = watch_restarts(sandbox)
    members = {"1": {}, "2": {"instance_class": "db.r7g.xlarge"}}
    trimtab.apply(spec_of(main=serverless(members=members, apply_immediately=True)))
    assert restarts == [["writer"]]
    assert classes(rds) == ["db.serverless", "db.r7g.xlarge"]


def test_a_class_waits_for_the_window_and_a_range_does_not(trimtab, rds, sandbox):
    trimtab.apply(spec_of(main=cluster()))
    spec = spec_of(main=serverless({"max": 8}))
    assert any("restarts it" in warning for warning in trimtab.plan(spec)["warnings"])
    trimtab.apply(spec)
    assert (rds.cluster()[SCALING], classes(rds)) == (
        {"MinCapacity": 0.5, "MaxCapacity": 8},
        ["db.r7g.large"],
    )
    sandbox.clock.advance(WEEK)
    assert classes(rds) == ["db.serverless"]

    rds.api.modify_db_cluster(
        DBClusterIdentifier=rds.cluster()["DBClusterIdentifier"],
        **{SCALING: {"MinCapacity": 0, "MaxCapacity": 64}},
    )
    trimtab.reconcile("app")
    assert rds.cluster()[SCALING] == {"MinCapacity": 0.5, "MaxCapacity": 8}


def test_a_range_that_the_version_lacks_is_refused_before_anything_changes(trimtab):
    assert "15.4 scales from 0.5 to 128" in refusal(trimtab, spec_of(main=serverless(engine_version="15.4")))
    trimtab.apply(spec_of(main=cluster(engine_version="15.4")))
    assert "a deploy of its own" in refusal(trimtab, spec_of(main=serverless(engine_version="15.8")))
