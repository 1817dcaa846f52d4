"""Members of a cluster that is someone else's."""

import pytest

from tests.resources.rds.helpers import cluster, guest, lose_the_table, outputs, refusal, spec_of, tags
from trimtab.model.settings import Settings

pytestmark = pytest.mark.slow

DESTROY = {"action": "destroy", "name": "app"}


def fail_over_to(rds, member):
    rds.api.failover_db_cluster(DBClusterIdentifier="theirs", TargetDBInstanceIdentifier=member)


def test_a_guest_joins_changes_and_leaves_without_a_write_to_the_cluster(trimtab, rds, rough):
    scaling = {"MinCapacity": 1, "MaxCapacity": 2}
    rds.cluster_by_hand(DeletionProtection=True, ServerlessV2ScalingConfiguration=scaling)
    rough.clock.advance(3600)
    before, inventory = rds.cluster(), rds.inventory()
    made = outputs(trimtab.apply(spec_of(main=guest(parameters={"work_mem": 64}))))
    held = rds.instances()[made["identifier"]]
    assert (held["DBClusterIdentifier"], held["PromotionTier"]) == ("theirs", 15)
    assert (made["endpoint"], made["secret_arn"]) == (held["Endpoint"]["Address"], None)
    assert rds.parameters(held) == {"work_mem": "64"}

    spec = spec_of(
        main=guest(instance_class="db.serverless", parameters={"work_mem": 64}, apply_immediately=True)
    )
    trimtab.apply(spec)
    assert rds.instances()[made["identifier"]]["DBInstanceClass"] == "db.serverless"
    writes = trimtab.writes()
    trimtab.assert_in_sync(spec)
    trimtab.destroy("app")
    assert [write for write in writes + trimtab.writes() if "Cluster" in write] == []
    for field in ("DBClusterMembers", "TagList", "ServerlessV2ScalingConfiguration"):
        assert rds.cluster()[field] == before[field]
    assert rds.inventory() == inventory


def test_a_guest_that_has_become_the_writer_is_neither_restarted_nor_deleted(trimtab, rds):
    rds.cluster_by_hand()
    trimtab.apply(spec_of(main=guest(name="ours")))
    fail_over_to(rds, "ours")
    resized = spec_of(main=guest(name="ours", instance_class="db.r7g.xlarge", apply_immediately=True))
    assert "writer of theirs" in refusal(trimtab, resized)
    for request in (DESTROY, {"spec": spec_of()}):
        trimtab.sandbox.wait_idle()  # a refusal can hand the revision before to another run
        assert "writer of theirs" in trimtab.run(request).failed()
    trimtab.sandbox.wait_idle()
    assert rds.instances()["ours"]["DBInstanceStatus"] == "available"
    fail_over_to(rds, "their-writer")
    trimtab.destroy("app")
    assert list(rds.instances()) == ["their-writer"]


def test_the_janitor_takes_an_expired_guest_only_once_its_cluster_has_another_writer(trimtab, rds, sandbox):
    rds.cluster_by_hand(members=())
    result = trimtab.apply(spec_of(main=guest(name="ours")) | {"expires_after": "1h"})
    assert any("becomes its writer" in warning for warning in result["warnings"])

    def sweep_twice():
        for _ in range(2):
            sandbox.clock.advance(2 * 86400)
            report = trimtab.sweep()
        return report

    assert "last member of theirs" in str(sweep_twice())
    assert list(rds.instances()) == ["ours"]
    rds.member_by_hand("their-writer")
    fail_over_to(rds, "their-writer")
    sweep_twice()
    assert list(rds.instances()) == ["their-writer"]


def test_a_guest_goes_by_its_own_tag_once_the_table_is_lost(trimtab, rds, sandbox):
    rds.cluster_by_hand()
    made = trimtab.apply(spec_of(main=guest(), kept=guest(on_delete=None)))
    lose_the_table(sandbox)
    trimtab.destroy("app")
    kept = outputs(made, "kept")["identifier"]
    assert set(rds.instances()) == {"their-writer", kept}
    assert "trimtab:retained" in tags(rds.instances()[kept])


def test_a_repair_does_not_put_back_a_guest_that_the_owner_took_out(trimtab, rds):
    rds.cluster_by_hand()
    trimtab.apply(spec := spec_of(main=guest(name="ours")))
    rds.api.delete_db_instance(DBInstanceIdentifier="ours")
    assert "vanished" in trimtab.run({"name": "app"}).failed()
    trimtab.apply(spec)
    assert "ours" in rds.instances()


def test_a_cluster_that_cannot_be_joined_is_named_before_anything_changes(trimtab, rds, sandbox):
    assert "there is no cluster 'theirs'" in refusal(trimtab, spec_of(main=guest()))
    rds.cluster_by_hand()
    assert "runs aurora-postgresql" in refusal(trimtab, spec_of(main=guest(engine="aurora-mysql")))
    assert "no range" in refusal(trimtab, spec_of(main=guest(instance_class="db.serverless")))
    rds.api.stop_db_cluster(DBClusterIdentifier="theirs")
    assert "theirs is stopped" in refusal(trimtab, spec_of(main=guest()))
    rds.api.start_db_cluster(DBClusterIdentifier="theirs")
    trimtab.apply(spec_of(main=cluster(name="own")))
    assert "deployment's own" in refusal(trimtab, spec_of(extra=guest(member_of="own")))
    assert "never replaced" in refusal(trimtab, spec_of(main=guest()))
    sandbox.install(Settings(manage_databases=True))
    assert "allow_existing" in refusal(trimtab, spec_of(main=cluster(name="own"), extra=guest()))
