import pytest

from tests.resources.rds.helpers import cluster, outputs, spec_of, tags


def classes(rds):
    return sorted((it["DBInstanceClass"], it["PromotionTier"]) for it in rds.instances().values())


@pytest.mark.slow
def test_a_cluster_is_created_upgraded_and_deleted_with_a_final_snapshot(trimtab, rds, sandbox):
    base = {"on_delete": "snapshot", "database_name": "books", "parameters": {"work_mem": 64}}
    result = outputs(trimtab.apply(spec_of(main=cluster(**base, cluster_parameters={"timezone": "UTC"}))))
    first = rds.cluster()
    assert (result["endpoint"], result["reader_endpoint"]) == (first["Endpoint"], first["ReaderEndpoint"])
    assert result["secret_arn"] == first["MasterUserSecret"]["SecretArn"]
    assert (first["DatabaseName"], first["StorageEncrypted"]) == ("books", True)
    assert rds.parameters(first) == {"timezone": "UTC"}
    assert rds.parameters(rds.instance()) == {"work_mem": "64"}

    changed = cluster(
        **base,
        cluster_parameters={"timezone": "CET"},
        members={"1": {}, "reports": {"instance_class": "db.r7g.xlarge", "promotion_tier": 15}},
        engine_version="17",
        storage_type="aurora-iopt1",
        port=6543,
        backup_retention_days=30,
        allow_major_version_upgrade=True,
        apply_immediately=True,
    )
    trimtab.apply(spec_of(main=changed))
    held = rds.cluster()
    settings = [held[name] for name in ("EngineVersion", "StorageType", "Port", "BackupRetentionPeriod")]
    assert settings == ["17.2", "aurora-iopt1", 6543, 30]
    assert held["DbClusterResourceId"] == first["DbClusterResourceId"]
    assert classes(rds) == [("db.r7g.large", 1), ("db.r7g.xlarge", 15)]
    assert rds.parameters(held) == {"timezone": "CET"}
    assert rds.inventory()["parameter groups"] == 2
    trimtab.assert_in_sync(spec_of(main=changed))

    sandbox.delays.database = 30
    trimtab.destroy("app")
    assert rds.inventory() == {}
    assert len(rds.snapshots()) == 1


@pytest.mark.slow
def test_a_retained_cluster_loses_a_dropped_member_and_keeps_the_rest_on_destroy(trimtab, rds):
    trimtab.apply(
        spec_of(main=cluster(engine="aurora-mysql", engine_version="8.0", members=2, on_delete=None))
    )
    trimtab.apply(
        spec_of(main=cluster(engine="aurora-mysql", engine_version="8.0", members=1, on_delete=None))
    )
    inventory = rds.inventory()
    assert inventory["instances"] == 1
    trimtab.destroy("app")
    assert rds.inventory() == inventory
    assert "trimtab:retained" in tags(rds.instance()) and "trimtab:retained" in tags(rds.cluster())


@pytest.mark.slow
def test_a_member_that_is_not_ours_keeps_the_whole_cluster(trimtab, rds):
    trimtab.apply(spec_of(main=cluster(name="books")))
    rds.api.create_db_instance(
        DBInstanceIdentifier="theirs",
        DBClusterIdentifier="books",
        Engine="aurora-postgresql",
        DBInstanceClass="db.r7g.large",
    )
    assert "not ours: theirs" in trimtab.run({"action": "destroy", "name": "app"}).failed()
    assert len(rds.instances()) == 2


@pytest.mark.slow
def test_a_record_moves_to_a_cluster_only_once_a_member_can_answer(trimtab, rds, sandbox, proxy):
    sandbox.delays.database = 100
    seen = []
    proxy.on_call = lambda call: (
        call.action == "ChangeResourceRecordSets"
        and seen.append([it["DBInstanceStatus"] for it in rds.instances().values()])
    )
    trimtab.apply(spec_of(main=cluster()) | {"records": [{"name": "db.example.com", "database": "main"}]})
    assert seen == [["available"]]
