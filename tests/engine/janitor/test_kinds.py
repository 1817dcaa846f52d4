"""Zones, health checks and databases."""

import pytest

from tests.support.driver import example
from trimtab.model.caller_references import caller_reference
from trimtab.model.database_engines import ON_DELETE_TAG
from trimtab.model.ownership import Owner
from trimtab.resources.tagging import tag_list, tag_map

SUBNETS = {"subnets": ["private-a", "private-b"]}
POSTGRES = {"engine": "postgres", "engine_version": "16", "instance_class": "db.t4g.medium", **SUBNETS}


@pytest.fixture
def rds(sandbox):
    return sandbox.client("rds")


def instances(rds):
    return sorted(one["DBInstanceIdentifier"] for one in rds.describe_db_instances()["DBInstances"])


def restore(rds, name, tags):
    """Leaves what a restore from a snapshot would: a new database with the old one's tags."""
    rds.create_db_instance(
        DBInstanceIdentifier=name,
        DBInstanceClass="db.t4g.medium",
        Engine="postgres",
        AllocatedStorage=20,
        MasterUsername="dba",
        MasterUserPassword="not-a-secret",
        Tags=tag_list(tags),
    )


def zones_and_checks(trimtab):
    zones = trimtab.route53.list_hosted_zones()["HostedZones"]
    return [zone["Name"] for zone in zones], len(trimtab.route53.list_health_checks()["HealthChecks"])


def make_untagged(trimtab, owner):
    reference = caller_reference(owner, "lost", "0" * 16)
    trimtab.route53.create_hosted_zone(Name=f"{owner.deployment}.example.org", CallerReference=reference)
    config = {"Type": "HTTP", "FullyQualifiedDomainName": "example.org", "Port": 80}
    trimtab.route53.create_health_check(CallerReference=reference, HealthCheckConfig=config)


@pytest.mark.slow
def test_untagged_zones_and_checks_go_and_wanted_ones_stay(trimtab, janitor):
    trimtab.apply(example("failover"))
    wanted = zones_and_checks(trimtab)
    make_untagged(trimtab, Owner("trimtab", "shop"))
    assert trimtab.sweep(grace=0)["counts"] == {"deleted": 2}
    assert zones_and_checks(trimtab) == wanted

    # With no ledger, the delegation must still go before its zone, and a record before its check.
    janitor.lose_table()
    janitor.tombstone("shop")
    trimtab.proxy.reset()
    assert set(janitor.sweep(grace=0).values()) == {"deleted"}
    writes = trimtab.writes()
    last_record = max(at for at, write in enumerate(writes) if write == "ChangeResourceRecordSets")
    assert last_record < min(writes.index("DeleteHostedZone"), writes.index("DeleteHealthCheck"))
    assert zones_and_checks(trimtab) == (["example.com."], 0)
    trimtab.assert_nothing_left()


def test_an_unknown_deployments_untagged_zone_is_reported_and_destroy_finds_it(trimtab):
    make_untagged(trimtab, Owner("trimtab", "lost"))
    make_untagged(trimtab, Owner("other", "theirs"))
    assert trimtab.sweep(grace=0)["counts"] == {"unknown": 2}
    trimtab.destroy("lost")
    assert zones_and_checks(trimtab) == (["example.com.", "theirs.example.org."], 1)


def test_a_protected_cluster_keeps_its_members_and_is_one_finding(trimtab, janitor, rds):
    cluster = POSTGRES | {"engine": "aurora-postgresql", "members": {"a": {}, "b": {}}, "on_delete": "delete"}
    trimtab.apply({"version": 1, "name": "data", "databases": {"main": cluster}})
    name = rds.describe_db_clusters()["DBClusters"][0]["DBClusterIdentifier"]
    rds.modify_db_cluster(DBClusterIdentifier=name, DeletionProtection=True, ApplyImmediately=True)
    janitor.lose_table()
    janitor.tombstone("data")
    trimtab.proxy.reset()

    assert janitor.sweep(grace=0) == {"db/main": "held"}
    assert "deletion protection" in janitor.findings["db/main"]["reason"]
    assert trimtab.writes() == [] and len(instances(rds)) == 2

    rds.modify_db_cluster(DBClusterIdentifier=name, DeletionProtection=False, ApplyImmediately=True)
    assert set(janitor.sweep(grace=0).values()) == {"deleted"}
    assert instances(rds) == [] and rds.describe_db_clusters()["DBClusters"] == []
    trimtab.assert_nothing_left()


@pytest.mark.slow
def test_a_final_snapshot_and_a_database_restored_from_it_survive(trimtab, janitor, rds):
    janitor.abandon(
        "data", {"version": 1, "name": "data", "databases": {"main": POSTGRES | {"on_delete": "snapshot"}}}
    )
    tags = rds.describe_db_instances()["DBInstances"][0]["TagList"]
    assert set(janitor.sweep(grace=0).values()) == {"deleted"}
    (snapshot,) = rds.describe_db_snapshots(SnapshotType="manual")["DBSnapshots"]
    rds.restore_db_instance_from_db_snapshot(
        DBInstanceIdentifier="rescue", DBSnapshotIdentifier=snapshot["DBSnapshotIdentifier"], Tags=tags
    )

    janitor.sweep()
    janitor.wait()
    assert janitor.sweep() == {"db/main": "unverified"}
    trimtab.destroy("data")
    assert instances(rds) == ["rescue"]
    assert len(rds.describe_db_snapshots(SnapshotType="manual")["DBSnapshots"]) == 1


def test_a_retained_database_is_never_an_orphan_even_with_no_table(trimtab, janitor, rds):
    trimtab.apply({"version": 1, "name": "data", "databases": {"main": POSTGRES}})
    before = instances(rds), trimtab.inventory()
    janitor.lose_table()
    janitor.configure(sweep_unknown=True)

    assert janitor.sweep(grace=0) == {}
    trimtab.destroy("data")
    assert janitor.sweep(grace=0) == {} and janitor.report["scanned"] == 0
    assert (instances(rds), trimtab.inventory()) == before


@pytest.mark.slow
def test_a_namesake_of_a_wanted_database_in_another_region_stays(trimtab, janitor, rds):
    spec = {"version": 1, "name": "data", "databases": {"main": POSTGRES | {"on_delete": "delete"}}}
    trimtab.apply(spec)
    (ours,), standby = rds.describe_db_instances()["DBInstances"], trimtab.sandbox.client("rds", "us-west-2")
    restore(standby, ours["DBInstanceIdentifier"], tag_map(ours["TagList"]))
    trimtab.apply(spec | {"expires_after": "30d"})  # evidence that is newer than the copy

    assert janitor.sweep(grace=0) == {"db/main": "held"}
    assert "never replaced" in janitor.findings["db/main"]["reason"]
    assert instances(standby) == instances(rds)


@pytest.mark.slow
def test_a_database_restored_under_its_old_name_after_the_destroy_stays(trimtab, janitor, rds):
    owner = Owner("trimtab", "data")
    janitor.tombstone("data")
    janitor.wait(60)
    restore(rds, owner.name("db/main", "main", None), owner.tags("db/main", 0) | {ON_DELETE_TAG: "snapshot"})
    assert janitor.sweep(grace=0) == {"db/main": "unverified"}
    assert "stays" in trimtab.reconcile("data")["warnings"][0]  # as the resync of an unfinished destroy
    assert len(instances(rds)) == 1

    janitor.tombstone("data")  # a destroy that knows of it
    assert janitor.sweep(grace=0) == {"db/main": "deleted"}
