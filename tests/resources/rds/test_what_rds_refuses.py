"""Calls that RDS refuses for a while, or for good."""

import pytest

from tests.resources.rds.helpers import WEEK, cluster, one, spec_of
from tests.support.proxy import Fault
from trimtab.spec.problems import SpecError
from trimtab.spec.reader import read_data

NO_ROLE = "Verify that you have permission to create service linked role. Otherwise wait and try again later"
TOO_EARLY = [
    ("CreateDBSubnetGroup", "InvalidParameterValue", "Missing necessary credentials"),
    ("DescribeDBParameters", "DBParameterGroupNotFound", "not found"),
    ("ModifyDBParameterGroup", "DBParameterGroupNotFound", "not found"),
    ("ListTagsForResource", "DBParameterGroupNotFound", "not found"),
    ("CreateDBInstance", "DBParameterGroupNotFound", "not found"),
    ("CreateDBInstance", "DBSubnetGroupNotFoundFault", "not found"),
    ("CreateDBInstance", "InvalidParameterValue", "Invalid security group , groupId= sg-1"),
    ("CreateDBInstance", "InvalidParameterValue", NO_ROLE),
]


@pytest.mark.slow
def test_groups_and_a_role_that_rds_does_not_see_yet_are_waited_for(trimtab, rds):
    faults = [Fault("error", action=action, code=code, message=text) for action, code, text in TOO_EARLY]
    trimtab.proxy.faults += faults
    trimtab.apply(one(parameters={"work_mem": 64}))
    assert rds.parameters(rds.instance()) == {"work_mem": "64"}
    assert [fault.fired for fault in faults] == [1] * len(faults)


@pytest.mark.slow
def test_a_version_that_rds_does_not_offer_gives_the_next_that_it_does(trimtab, rds):
    trimtab.apply(one(engine_version="16.1"))
    assert rds.instance()["EngineVersion"] == "16.4"
    trimtab.apply(spec := one(engine_version="16.7", apply_immediately=True))
    assert rds.instance()["EngineVersion"] == "16.8"
    trimtab.assert_in_sync(spec)


def old_cluster(rds):
    rds.api.create_db_cluster(
        DBClusterIdentifier="old",
        Engine="aurora-postgresql",
        EngineVersion="16.4",
        MasterUsername="legacy",
        MasterUserPassword="set-by-hand",
        StorageEncrypted=True,
    )


def copy_of(rds):
    return rds.api.describe_db_clusters(DBClusterIdentifier="copy")["DBClusters"][0]


@pytest.mark.slow
@pytest.mark.parametrize(("floor", "version"), [("16.5", "16.6"), ("16.1", "16.4")])
def test_an_aurora_snapshot_is_restored_at_or_above_the_version_asked_for(trimtab, rds, floor, version):
    old_cluster(rds)
    rds.api.create_db_cluster_snapshot(DBClusterIdentifier="old", DBClusterSnapshotIdentifier="monday")
    spec = spec_of(main=cluster(name="copy", engine_version=floor, restore={"snapshot": "monday"}))
    trimtab.apply(spec)
    assert copy_of(rds)["EngineVersion"] == version and copy_of(rds)["DBClusterMembers"]
    trimtab.assert_in_sync(spec)


@pytest.mark.slow
def test_a_point_in_time_copy_of_a_cluster_gets_a_member_and_then_its_upgrade(trimtab, rds):
    old_cluster(rds)
    restore = {"point_in_time_of": "old"}
    trimtab.apply(spec_of(main=cluster(name="copy", engine_version="16.6", restore=restore)))
    assert copy_of(rds)["DBClusterMembers"]
    trimtab.reconcile("app")
    trimtab.sandbox.clock.advance(WEEK)
    assert copy_of(rds)["EngineVersion"] == "16.6"


@pytest.mark.slow
@pytest.mark.parametrize(("before", "after"), [(3000, 12_000), (20_000, 20_000)])
def test_large_io1_storage_becomes_gp3_that_is_no_slower(trimtab, rds, before, after):
    trimtab.apply(one(storage_type="io1", storage_gb=400, iops=before))
    trimtab.apply(spec := one(storage_gb=400, apply_immediately=True))
    held = rds.instance()
    assert (held["StorageType"], held["Iops"], held["StorageThroughput"]) == ("gp3", after, 500)
    trimtab.assert_in_sync(spec)


@pytest.mark.parametrize(
    ("fields", "floor"),
    [
        ({"storage_gb": 400, "iops": 3000}, 12_000),
        ({"storage_gb": 400, "storage_throughput": 125}, 500),
        ({"engine": "oracle-se2", "engine_version": "19", "storage_gb": 200, "iops": 11_999}, 12_000),
        ({"engine": "sqlserver-web", "iops": 1000}, 3000),
    ],
)
def test_gp3_below_its_floor_is_refused_with_the_floor(fields, floor):
    with pytest.raises(SpecError, match=f"give at least {floor},"):
        read_data(one(**fields))
