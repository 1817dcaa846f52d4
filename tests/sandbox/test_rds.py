import pytest

from tests.resources.rds.helpers import WEEK, Databases

LEGACY = {"DBInstanceIdentifier": "legacy"}
AURORA = {"DBClusterIdentifier": "books", "Engine": "aurora-postgresql"}
OWNER = {"MasterUsername": "owner", "ManageMasterUserPassword": True}
MEMBER = {"DBInstanceIdentifier": "member", "DBInstanceClass": "db.r7g.large", **AURORA}
COMBINATION, VALUE = "InvalidParameterCombination", "InvalidParameterValue"


@pytest.fixture
def rds(sandbox):
    return Databases(sandbox)


def test_creating_modifying_snapshots_and_deleting_take_time(sandbox, rds, refused):
    sandbox.delays.database = 3600
    api, advance = rds.api, sandbox.clock.advance

    def state():
        return rds.instance()["DBInstanceStatus"], rds.instance()["DBInstanceClass"]

    assert "Endpoint" not in rds.by_hand() and "Endpoint" not in rds.instance()
    refused("DBInstanceAlreadyExists", rds.by_hand)
    refused("InvalidDBInstanceState", api.modify_db_instance, **LEGACY, MultiAZ=True)
    advance(3600)
    api.modify_db_instance(**LEGACY, DBInstanceClass="db.t4g.large", ApplyImmediately=True)
    assert state() == ("available", "db.t4g.small")
    advance(1800)
    assert state() == ("modifying", "db.t4g.small")
    advance(1800)
    assert state() == ("available", "db.t4g.large")
    api.create_db_snapshot(**LEGACY, DBSnapshotIdentifier="s")
    restore = {"DBInstanceIdentifier": "copy", "DBSnapshotIdentifier": "s"}
    refused("InvalidDBSnapshotState", api.restore_db_instance_from_db_snapshot, **restore)
    refused(COMBINATION, api.delete_db_instance, **LEGACY)
    api.delete_db_instance(**LEGACY, SkipFinalSnapshot=True)
    refused("InvalidDBInstanceState", api.delete_db_instance, **LEGACY, SkipFinalSnapshot=True)
    advance(3600)
    assert rds.instances() == {}


def test_changes_are_checked_and_wait_for_the_window(sandbox, rds, refused):
    modify = rds.api.modify_db_instance
    refused(COMBINATION, rds.by_hand, StorageType="gp3", Iops=3000)
    refused(VALUE, rds.by_hand, MasterUserPassword="has@a-sign")
    assert rds.by_hand(EngineVersion="16")["EngineVersion"] == "16.4"
    for change in ({}, {"AllocatedStorage": 20}, {"EngineVersion": "16.1"}, {"EngineVersion": "17"}):
        refused(COMBINATION, modify, **LEGACY, **change)
    modify(**LEGACY, MultiAZ=True, DBPortNumber=6000)
    held = rds.instance()
    assert (held["MultiAZ"], held["Endpoint"]["Port"]) == (False, 6000)
    assert held["PendingModifiedValues"] == {"MultiAZ": True}
    sandbox.clock.advance(WEEK)
    assert rds.instance()["MultiAZ"] and not rds.instance().get("PendingModifiedValues")


def test_replicas_need_a_fit_source_and_outlive_it(rds, refused):
    def replicate(source):
        rds.api.create_db_instance_read_replica(
            DBInstanceIdentifier="copy", SourceDBInstanceIdentifier=source
        )

    managed = rds.by_hand("managed", ManageMasterUserPassword=True, MasterUserPassword=None)
    assert rds.secret(managed["MasterUserSecret"]["SecretArn"])["username"] == "legacy"
    refused(VALUE, replicate, "managed")
    rds.by_hand("unsaved", BackupRetentionPeriod=0)
    refused("InvalidDBInstanceState", replicate, "unsaved")
    assert rds.by_hand()["DbiResourceId"] != managed["DbiResourceId"]
    replicate("legacy")
    refused("DBInstanceAlreadyExists", replicate, "legacy")
    refused(
        COMBINATION, rds.api.delete_db_instance, DBInstanceIdentifier="copy", FinalDBSnapshotIdentifier="s"
    )
    rds.api.delete_db_instance(**LEGACY, SkipFinalSnapshot=True)
    assert "ReadReplicaSourceDBInstanceIdentifier" not in rds.instances()["copy"]


def test_a_cluster_holds_its_members_settings_and_goes_after_them(rds, refused):
    api, gone = rds.api, {"DBClusterIdentifier": "books", "SkipFinalSnapshot": True}
    api.create_db_cluster(**AURORA, **OWNER, DeletionProtection=True)
    refused("DBClusterAlreadyExistsFault", api.create_db_cluster, **AURORA, **OWNER)
    refused(COMBINATION, api.create_db_instance, **MEMBER, AllocatedStorage=20)
    api.create_db_instance(**MEMBER)
    refused(COMBINATION, api.delete_db_cluster, **gone)
    api.modify_db_cluster(DBClusterIdentifier="books", DeletionProtection=False)
    refused("InvalidDBClusterStateFault", api.delete_db_cluster, **gone)


def test_groups_are_checked_listed_and_kept_while_in_use(sandbox, rds, refused):
    api, subnets, marked = rds.api, sandbox.seed.subnets, {"Tags": [{"Key": "k", "Value": "v"}]}
    network = {"DBSubnetGroupName": "net", "DBSubnetGroupDescription": "-", **marked}
    one_zone, two = ([subnets["private-a"], subnets[other]] for other in ("public-a", "private-b"))
    refused("DBSubnetGroupDoesNotCoverEnoughAZs", api.create_db_subnet_group, **network, SubnetIds=one_zone)
    api.create_db_subnet_group(**network, SubnetIds=two)
    refused("DBSubnetGroupAlreadyExists", api.create_db_subnet_group, **network, SubnetIds=two)
    tuned = {"DBParameterGroupName": "tuned"}
    refused("DBParameterGroupNotFound", api.describe_db_parameter_groups, **tuned)
    api.create_db_parameter_group(**tuned, DBParameterGroupFamily="postgres16", Description="-", **marked)
    listed = sandbox.client("resourcegroupstaggingapi").get_resources(TagFilters=[{"Key": "k"}])
    assert [it["ResourceARN"].split(":")[5] for it in listed["ResourceTagMappingList"]] == ["subgrp", "pg"]

    group = rds.ec2.create_security_group(GroupName="db", Description="-", VpcId=sandbox.seed.vpc)["GroupId"]
    held = rds.by_hand(DBSubnetGroupName="net", VpcSecurityGroupIds=[group], **tuned)
    refused("InvalidDBSubnetGroupStateFault", api.delete_db_subnet_group, DBSubnetGroupName="net")
    refused("InvalidDBParameterGroupState", api.delete_db_parameter_group, **tuned)
    refused("DependencyViolation", rds.ec2.delete_security_group, GroupId=group)
    refused(COMBINATION, api.modify_db_instance, **LEGACY, EngineVersion="17", AllowMajorVersionUpgrade=True)

    def changes(*names):
        return [{"ParameterName": name, "ParameterValue": "1", "ApplyMethod": "immediate"} for name in names]

    refused(COMBINATION, api.modify_db_parameter_group, **tuned, Parameters=changes("max_connections"))
    refused(VALUE, api.modify_db_parameter_group, **tuned, Parameters=changes(*map(str, range(21))))
    api.modify_db_parameter_group(**tuned, Parameters=changes("jit", "work_mem", "rds.force_ssl"))
    api.reset_db_parameter_group(**tuned, Parameters=[{"ParameterName": "jit", "ApplyMethod": "immediate"}])
    assert rds.parameters(held) == {"work_mem": "1"}


def test_a_copy_is_judged_by_its_sources_size_and_version(rds, refused):
    rds.by_hand(AllocatedStorage=50)
    rds.api.create_db_parameter_group(
        DBParameterGroupName="newer", DBParameterGroupFamily="postgres17", Description="-"
    )
    restore = rds.api.restore_db_instance_to_point_in_time
    copy = {
        "SourceDBInstanceIdentifier": "legacy",
        "TargetDBInstanceIdentifier": "copy",
        "UseLatestRestorableTime": True,
    }
    refused(COMBINATION, restore, **copy, StorageType="gp3", Iops=15000)
    refused(COMBINATION, restore, **copy, DBParameterGroupName="newer")
    restore(**copy, StorageType="gp3")


def test_a_database_is_dated_by_the_virtual_clock(sandbox, rds):
    sandbox.clock.advance(WEEK)
    before = int(sandbox.clock())
    rds.by_hand()
    rds.api.create_db_cluster(**AURORA, **OWNER)
    (cluster,) = rds.api.describe_db_clusters()["DBClusters"]
    for made in (rds.instance()["InstanceCreateTime"], cluster["ClusterCreateTime"]):
        assert before <= made.timestamp() <= sandbox.clock()
