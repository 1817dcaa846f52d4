"""Restores and read replicas."""

from urllib.parse import parse_qs

import pytest

from tests.resources.rds.helpers import (
    Databases,
    cluster,
    database,
    one,
    other_network,
    outputs,
    refusal,
    spec_of,
    tags,
)


def sent(trimtab, action):
    return [parse_qs(call.body.decode()) for call in trimtab.calls() if call.action == action]


def test_a_restore_source_matters_only_at_creation(trimtab, rds):
    rds.by_hand(DBName="books")
    rds.api.create_db_snapshot(DBInstanceIdentifier="legacy", DBSnapshotIdentifier="monday")
    restore = {"restore": {"snapshot": "monday"}}
    assert "write username: legacy" in refusal(trimtab, one(**restore, username="other"))
    assert "write encrypted: true" in refusal(trimtab, one(**restore, encrypted=False))

    settings = {"name": "copy", "storage_gb": 100, "engine_version": "16.6"}
    result = outputs(trimtab.apply(one(**restore, **settings)))
    copy = rds.instances()["copy"]
    held = [copy[name] for name in ("DBName", "MasterUsername", "AllocatedStorage", "EngineVersion")]
    assert held == ["books", "legacy", 100, "16.6"]
    assert result["secret_arn"] == copy["MasterUserSecret"]["SecretArn"]
    assert "trimtab:setup" not in tags(copy)

    rds.api.delete_db_snapshot(DBSnapshotIdentifier="monday")
    trimtab.assert_in_sync(one(**restore, **settings))
    trimtab.assert_in_sync(one(**settings))

    result = outputs(trimtab.apply(spec_of(main=database(**settings), reader=database(replica_of="main"))))
    assert rds.secret(result["secret_arn"]) == {"username": "legacy", "password": rds.password_of("copy")}


@pytest.mark.slow
def test_a_slow_fresh_snapshot_is_awaited_used_and_deleted(trimtab, rds, sandbox):
    rds.by_hand()
    sandbox.delays.database = 700  # longer than a stage that only writes may take
    trimtab.apply(one(name="copy", restore={"snapshot_of": "legacy"}))
    assert rds.instances()["copy"]["MasterUsername"] == "legacy"
    assert trimtab.writes().count("CreateDBSnapshot") == 1
    assert rds.snapshots() == []


@pytest.mark.slow
def test_instances_and_clusters_are_restored_in_every_way(trimtab, rds):
    rds.by_hand()
    rds.api.create_db_cluster(
        DBClusterIdentifier="old",
        Engine="aurora-postgresql",
        EngineVersion="16.4",
        MasterUsername="legacy",
        ManageMasterUserPassword=True,
        StorageEncrypted=True,
    )
    snapshot = rds.api.create_db_cluster_snapshot(DBClusterIdentifier="old", DBClusterSnapshotIdentifier="s")
    spec = spec_of(
        a=database(restore={"point_in_time_of": "legacy", "time": "2026-01-31T10:00:00+01:00"}),
        b=cluster(restore={"point_in_time_of": "old"}),
        c=cluster(restore={"snapshot": snapshot["DBClusterSnapshot"]["DBClusterSnapshotArn"]}),
        d=cluster(restore={"snapshot_of": "old"}),
    )
    result = trimtab.apply(spec)
    assert sent(trimtab, "RestoreDBInstanceToPointInTime")[0]["RestoreTime"] == ["2026-01-31T09:00:00Z"]
    assert [rds.secret(outputs(result, name)["secret_arn"])["username"] for name in "abcd"] == ["legacy"] * 4
    assert (rds.inventory()["clusters"], len(rds.instances()), rds.snapshots()) == (4, 5, ["s"])
    trimtab.assert_in_sync(spec)


@pytest.mark.slow
def test_replicas_come_and_go_near_and_far(trimtab, rds, sandbox):
    west = Databases(sandbox, "us-west-2")
    main = database(name="main", parameters={"work_mem": 64})
    trimtab.apply(spec_of(main=main))
    near = database(name="near", replica_of="main", on_delete="snapshot")
    far = database(
        name="far", replica_of="main", region="us-west-2", subnets=other_network(sandbox, "us-west-2")
    )
    result = trimtab.apply(spec := spec_of(near=near, far=far, main=main))
    assert "its password moves to another secret" in str(result["warnings"])
    secret = outputs(result)["secret_arn"]
    assert outputs(result, "far")["secret_arn"] == secret
    assert rds.secret(secret) == {"username": "dbadmin", "password": rds.password_of("main")}
    assert rds.instances()["near"]["ReadReplicaSourceDBInstanceIdentifier"] == "main"
    assert west.instance()["ReadReplicaSourceDBInstanceIdentifier"] == outputs(result)["arn"]
    trimtab.assert_in_sync(spec)
    assert "ReplicaOf cannot be changed" in refusal(
        trimtab, spec_of(main=main, far=far, near=database(name="near"))
    )

    # The near one has its source's parameter group, and must let go of it.
    trimtab.apply(spec_of(main=database(name="main"), near=near))
    assert west.inventory() == {} and "parameter groups" not in rds.inventory()
    trimtab.proxy.reset()
    assert outputs(trimtab.apply(one(name="main")))["secret_arn"] == secret
    assert "ModifyDBInstance" not in trimtab.writes() and list(rds.instances()) == ["main"]


@pytest.mark.slow
def test_a_replica_of_an_existing_database_never_touches_it_and_can_be_promoted(trimtab, rds):
    rds.by_hand("managed", ManageMasterUserPassword=True, MasterUserPassword=None)
    assert "RDS manages the password" in refusal(trimtab, one(replica_of={"existing": "managed"}))
    rds.by_hand()
    trimtab.apply(spec := one(name="copy", replica_of={"existing": "legacy"}, backup_retention_days=3))
    assert rds.instances()["copy"]["BackupRetentionPeriod"] == 3
    trimtab.assert_in_sync(spec)

    rds.api.promote_read_replica(DBInstanceIdentifier="copy")
    assert "it has been promoted" in str(trimtab.reconcile("app")["warnings"])
    trimtab.assert_in_sync(one(name="copy", backup_retention_days=3))
    trimtab.destroy("app")
    assert sorted(rds.instances()) == ["legacy", "managed"]


@pytest.mark.slow
def test_a_key_encrypts_a_copy_of_an_unencrypted_automated_snapshot(trimtab, rds, sandbox):
    rds.by_hand(StorageEncrypted=False)
    (nightly,) = rds.api.describe_db_snapshots(SnapshotType="automated")["DBSnapshots"]
    restore = {"snapshot": nightly["DBSnapshotIdentifier"]}
    assert "write encrypted: false" in refusal(trimtab, one(restore=restore))
    key = sandbox.client("kms").create_key()["KeyMetadata"]["Arn"]
    trimtab.apply(one(name="copy", restore=restore, kms_key=key))
    assert (rds.instances()["copy"]["StorageEncrypted"], rds.instances()["copy"]["KmsKeyId"]) == (True, key)


@pytest.mark.slow
def test_a_copy_of_small_storage_gets_its_iops_once_it_has_grown(trimtab, rds):
    rds.by_hand(AllocatedStorage=50)
    tuned = {"storage_gb": 400, "iops": 15000}
    spec = spec_of(
        a=database(name="a", restore={"snapshot_of": "legacy"}, storage_throughput=600, **tuned),
        b=database(name="b", replica_of={"existing": "legacy"}, storage_type="io2", **tuned),
    )
    trimtab.apply(spec)
    held = [[rds.instances()[n][f] for f in ("StorageType", "AllocatedStorage", "Iops")] for n in "ab"]
    assert held == [["gp3", 400, 15000], ["io2", 400, 15000]]
    trimtab.assert_in_sync(spec)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"database_name": "books"}, "legacy has no database_name"),
        ({"engine_version": "15", "parameters": {"work_mem": 64}}, "family postgres16"),
        (
            {"engine_version": "17", "allow_major_version_upgrade": True, "parameters": {"work_mem": 64}},
            "family postgres16",
        ),
    ],
    ids=["database name", "older parameters", "newer parameters"],
)
def test_a_copy_that_could_never_fit_its_spec_is_refused_before_anything_is_made(
    trimtab, rds, fields, reason
):
    rds.by_hand()
    assert reason in refusal(trimtab, one(restore={"point_in_time_of": "legacy"}, **fields))


@pytest.mark.slow
def test_a_copy_that_is_still_loading_its_blocks_is_set_up_and_served(trimtab, rds, sandbox):
    def keep_loading(call):
        if copy := sandbox.account.backend("rds").databases.get("copy"):
            copy.status = "storage-initialization"

    rds.by_hand()
    sandbox.hooks.append(keep_loading)
    spec = one(name="copy", restore={"point_in_time_of": "legacy"}) | {"timeouts": {"database": "10m"}}
    result = outputs(trimtab.apply(spec))
    copy = rds.instances()["copy"]
    assert copy["DBInstanceStatus"] == "storage-initialization"
    assert result["secret_arn"] == copy["MasterUserSecret"]["SecretArn"]


@pytest.mark.slow
def test_a_new_replica_says_that_its_own_parameters_need_a_reboot(trimtab, rds):
    rds.by_hand()
    result = trimtab.apply(one(name="copy", replica_of={"existing": "legacy"}, parameters={"work_mem": 64}))
    assert rds.parameters(rds.instances()["copy"]) == {"work_mem": "64"}
    assert "takes effect at the next reboot" in str(result["warnings"])


@pytest.mark.slow
def test_a_repair_recreates_a_vanished_replica_unless_it_had_been_promoted(trimtab, rds):
    rds.by_hand()
    trimtab.apply(one(name="copy", replica_of={"existing": "legacy"}))
    rds.api.delete_db_instance(DBInstanceIdentifier="copy", SkipFinalSnapshot=True)
    trimtab.reconcile("app")

    rds.api.promote_read_replica(DBInstanceIdentifier="copy")
    trimtab.reconcile("app")
    rds.api.delete_db_instance(DBInstanceIdentifier="copy", SkipFinalSnapshot=True)
    assert "vanished" in trimtab.run({"name": "app"}).failed()
    assert list(rds.instances()) == ["legacy"]


@pytest.mark.slow
def test_a_database_name_that_a_snapshot_lacks_blocks_until_it_is_removed(trimtab, rds):
    rds.by_hand()
    rds.api.create_db_snapshot(DBInstanceIdentifier="legacy", DBSnapshotIdentifier="monday")
    copy = {"name": "copy", "restore": {"snapshot": "monday"}}
    trimtab.sandbox.delays.database = 60
    assert "DBName cannot be changed" in trimtab.run({"spec": one(**copy, database_name="books")}).failed()
    assert outputs(trimtab.apply(one(**copy)))["secret_arn"]
