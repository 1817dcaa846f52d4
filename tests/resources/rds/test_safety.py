"""No route replaces, empties or deletes a database that the spec did not give up."""

import pytest

from tests.resources.rds.helpers import (
    cluster,
    database,
    lose_the_table,
    one,
    other_network,
    outputs,
    refusal,
    spec_of,
    tags,
)
from tests.support.proxy import Fault


def test_a_change_that_would_replace_a_database_is_refused(trimtab, rds, sandbox):
    plain = {"encrypted": False}
    trimtab.apply(one(**plain))
    before = rds.instance()
    trimtab.assert_in_sync(one(**plain, username="dbadmin", port=5432, storage_gb=20, storage_type="gp3"))
    far = {"region": "us-west-2"} | one(**plain, subnets=other_network(sandbox, "us-west-2"))
    for spec, what in [
        (one(**plain, username="owner"), "MasterUsername"),
        (one(), "StorageEncrypted"),
        (one(**plain, database_name="books"), "DBName"),
        (one(**plain, engine="mysql", engine_version="8.0"), "Engine"),
        (one(**plain, subnets=other_network(sandbox)), "VpcId"),
        (one(**plain, name="exact"), "name, region or kind"),
        (spec_of(main=cluster(**plain)), "name, region or kind"),
        (far, "name, region or kind"),
    ]:
        cause = refusal(trimtab, spec)
        assert f"{what} cannot be changed" in cause and "a database is never replaced" in cause
    assert trimtab.reconcile("app")["change_count"] == 0
    assert rds.instance()["DbiResourceId"] == before["DbiResourceId"]


@pytest.mark.slow
def test_a_vanished_database_is_created_anew_only_on_request(trimtab, rds, sandbox):
    trimtab.apply(one())
    sandbox.delays.database = 100
    name = rds.instance()["DBInstanceIdentifier"]
    rds.api.delete_db_instance(DBInstanceIdentifier=name, SkipFinalSnapshot=True)
    for _ in ("while it is going", "once it has gone"):
        assert "vanished" in trimtab.run({"name": "app"}).failed()
        assert rds.instances() == {}
    sandbox.delays.database = 0
    trimtab.apply(one())
    assert list(rds.instances()) == [name]


def test_a_database_is_retained_by_default_and_a_new_deploy_takes_it_back(trimtab, rds):
    trimtab.apply(spec := one(on_delete=None, parameters={"work_mem": 64}, allow_from=["10.0.0.0/16"]))
    before, inventory = rds.instance(), rds.inventory()
    trimtab.destroy("app")
    assert "trimtab:retained" in tags(rds.instance())
    trimtab.sweep(grace=0)
    assert rds.inventory() == inventory
    assert rds.allowed(rds.instance()) == {("10.0.0.0/16", 5432)}

    trimtab.apply(spec)
    assert rds.instance()["DbiResourceId"] == before["DbiResourceId"]
    assert tags(rds.instance()) == tags(before)


def test_a_lost_table_deletes_no_retained_database_and_skips_no_snapshot(trimtab, rds, sandbox):
    result = trimtab.apply(spec_of(kept=database(on_delete="retain"), saved=database(on_delete="snapshot")))
    planned = trimtab.run({"action": "destroy", "name": "app", "dry_run": True}).ok()["changes"]
    assert "after a final snapshot" in next(it["note"] for it in planned if it["resource"] == "db/saved")
    lose_the_table(sandbox)
    trimtab.destroy("app")
    assert list(rds.instances()) == [outputs(result, "kept")["identifier"]]
    assert rds.inventory()["subnet groups"] == 1
    (snapshot,) = rds.snapshots()
    assert snapshot.startswith(outputs(result, "saved")["identifier"] + "-final-")


@pytest.mark.slow
def test_each_deletion_has_its_own_final_snapshot_and_the_more_careful_policy_wins(trimtab, rds):
    trimtab.apply(one(on_delete="snapshot"))
    trimtab.destroy("app")
    trimtab.apply(one(on_delete="delete"))
    careful = [{"Key": "trimtab:on-delete", "Value": "snapshot"}]
    rds.api.add_tags_to_resource(ResourceName=rds.instance()["DBInstanceArn"], Tags=careful)
    warnings = trimtab.destroy("app")["warnings"]
    assert rds.inventory() == {}
    assert len(rds.snapshots()) == 2 and rds.snapshots()[1] in str(warnings)


def test_a_protected_cluster_keeps_every_member_until_the_spec_lifts_the_protection(trimtab, rds):
    trimtab.apply(spec_of(main=cluster(members=2, deletion_protection=True)))
    trimtab.proxy.reset()
    cause = trimtab.run({"action": "destroy", "name": "app"}).failed()
    assert cause.count("deletion protection is on") == 1
    assert trimtab.writes() == [] and len(rds.instances()) == 2

    trimtab.apply(spec_of(main=cluster(members=2, deletion_protection=False)))
    trimtab.destroy("app")
    assert rds.inventory() == {}


def test_someone_elses_database_is_a_conflict_and_adopting_it_keeps_its_password(trimtab, rds, sandbox):
    subnets = [sandbox.seed.subnets[name] for name in ("private-a", "private-b")]
    rds.api.create_db_subnet_group(DBSubnetGroupName="old", DBSubnetGroupDescription="-", SubnetIds=subnets)
    rds.by_hand(DBSubnetGroupName="old")
    spec = one(name="legacy", storage_type="gp2")
    assert "was not made by Trimtab" in trimtab.run({"spec": spec}).failed()
    assert tags(rds.instance()) == {}

    result = trimtab.run({"action": "adopt", "name": "app", "resources": ["db/main"]}).ok()
    assert result["outputs"]["databases"]["main"]["secret_arn"] is None
    assert tags(rds.instance())["trimtab:deployment"] == "app"
    assert rds.password_of("legacy") == "set-by-hand" and "MasterUserSecret" not in rds.instance()
    trimtab.assert_in_sync(spec)


@pytest.mark.slow
def test_a_retained_replica_keeps_its_source_and_their_secret(trimtab, rds):
    result = trimtab.apply(spec_of(main=database(), copy=database(replica_of="main", on_delete="retain")))
    assert "keeps main with it" in str(result["warnings"])
    inventory = rds.inventory()
    trimtab.destroy("app")
    assert rds.inventory() == inventory and inventory["secrets"] == 1


@pytest.mark.slow
def test_a_delete_that_is_denied_because_its_lost_first_try_landed_is_no_failure(trimtab, rds, proxy):
    trimtab.apply(one())
    action = "DeleteDBSubnetGroup"  # the right to it rests on tags, and what has gone has none
    proxy.faults += [Fault("drop", action=action), denied := Fault("deny", action=action, nth=2)]
    trimtab.destroy("app")
    assert denied.fired and rds.inventory() == {}
