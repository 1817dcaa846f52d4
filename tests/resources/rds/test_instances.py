import pytest

from tests.resources.rds.helpers import WEEK, database, one, outputs, refusal, spec_of, tags
from tests.support.driver import small_spec
from tests.support.proxy import ALWAYS, Fault


def holds(described, **expected):
    assert {name: described.get(name) for name in expected} == expected


def test_an_instance_is_created_with_safe_defaults_then_changed_and_removed(trimtab, rds, sandbox):
    result = outputs(trimtab.apply(one()))
    first = rds.instance()
    holds(first, StorageEncrypted=True, PubliclyAccessible=False, AllocatedStorage=20, StorageType="gp3")
    holds(first, BackupRetentionPeriod=7, EngineVersion="16.4", DBInstanceStatus="available")
    assert rds.allowed(first) == set()
    assert result == {
        "identifier": first["DBInstanceIdentifier"],
        "arn": first["DBInstanceArn"],
        "endpoint": first["Endpoint"]["Address"],
        "port": 5432,
        "secret_arn": first["MasterUserSecret"]["SecretArn"],
    }
    assert rds.secret(result["secret_arn"])["username"] == "dbadmin"
    # Stored formats.
    assert result["identifier"] == "app-main-f730f19cc7"
    assert tags(first).items() >= {"trimtab:on-delete": "delete", "trimtab:password-from": "rds"}.items()

    extra = rds.ec2.create_security_group(GroupName="admins", Description="-", VpcId=sandbox.seed.vpc)[
        "GroupId"
    ]
    changed = one(
        instance_class="db.m7g.large",
        storage_gb=400,
        max_storage_gb=800,
        iops=15000,
        storage_throughput=600,
        port=6543,
        multi_az=True,
        publicly_accessible=True,
        backup_retention_days=14,
        backup_window="05:00-05:30",
        maintenance_window="sun:06:00-sun:07:00",
        auto_minor_version_upgrade=False,
        license_model="postgresql-license",
        allow_from=["10.0.0.0/16"],
        security_groups=["admins"],
        subnets=["private-a", "private-b", "public-a"],
        parameters={"max_connections": 200, "log_connections": True, "rds.force_ssl": 1},
        apply_immediately=True,
    )
    assert outputs(trimtab.apply(changed))["port"] == 6543
    held = rds.instance()
    holds(held, DbiResourceId=first["DbiResourceId"], DBInstanceClass="db.m7g.large", MultiAZ=True)
    holds(held, AllocatedStorage=400, MaxAllocatedStorage=800, Iops=15000, StorageThroughput=600)
    holds(held, PubliclyAccessible=True, BackupRetentionPeriod=14, PreferredBackupWindow="05:00-05:30")
    holds(held, PreferredMaintenanceWindow="sun:06:00-sun:07:00", AutoMinorVersionUpgrade=False)
    holds(held, LicenseModel="postgresql-license")
    assert rds.allowed(held) == {("10.0.0.0/16", 6543)}
    assert extra in [group["VpcSecurityGroupId"] for group in held["VpcSecurityGroups"]]
    assert len(held["DBSubnetGroup"]["Subnets"]) == 3
    assert rds.parameters(held) == {"max_connections": "200", "log_connections": "1"}
    trimtab.assert_in_sync(changed)

    trimtab.apply(one(apply_immediately=True))
    held = rds.instance()
    holds(held, AllocatedStorage=400, MaxAllocatedStorage=None, MultiAZ=False, PubliclyAccessible=False)
    assert held["DBParameterGroups"][0]["DBParameterGroupName"] == "default.postgres16"
    assert held["VpcSecurityGroups"] == first["VpcSecurityGroups"]
    assert rds.allowed(held) == set()
    assert "parameter groups" not in rds.inventory()

    trimtab.destroy("app")
    assert rds.inventory() == {"security groups": 1}  # the one made by hand
    assert rds.snapshots() == []


def test_what_aws_changes_by_itself_is_not_drift_and_a_real_upgrade_applies(trimtab, rds, sandbox):
    trimtab.apply(spec := one(engine_version="15.4", storage_gb=20))
    name = {"DBInstanceIdentifier": rds.instance()["DBInstanceIdentifier"]}
    rds.api.modify_db_instance(**name, EngineVersion="15.5", AllocatedStorage=40, ApplyImmediately=True)
    rds.api.modify_db_instance(**name, DBInstanceClass="db.t4g.large")
    trimtab.assert_in_sync(spec)

    upgraded = one(engine_version="15.7", storage_gb=41, instance_class="db.t4g.large")
    trimtab.apply(upgraded)
    pending = {"EngineVersion": "15.7", "AllocatedStorage": 44, "DBInstanceClass": "db.t4g.large"}
    holds(rds.instance(), EngineVersion="15.5", PendingModifiedValues=pending)
    trimtab.proxy.reset()
    assert "EngineVersion 15.7 is pending" in str(trimtab.reconcile("app")["warnings"])
    assert trimtab.writes() == []

    # Undoing a change of ours before its window cancels it.
    trimtab.apply(one(engine_version="15.7", storage_gb=41))
    sandbox.clock.advance(WEEK)
    holds(rds.instance(), EngineVersion="15.7", AllocatedStorage=44, DBInstanceClass="db.t4g.small")


@pytest.mark.slow
def test_a_major_upgrade_must_be_allowed_and_moves_the_parameters(trimtab, rds):
    parameters = {f"custom.p{number}": str(number) for number in range(25)}
    trimtab.apply(one(parameters=parameters))
    newer = {"engine_version": "17", "parameters": {"custom.p1": "1"}}
    assert "allow_major_version_upgrade" in refusal(trimtab, one(**newer))
    assert "apply_immediately" in refusal(trimtab, one(**newer, allow_major_version_upgrade=True))
    assert rds.parameters(rds.instance()) == parameters

    trimtab.apply(one(**newer, allow_major_version_upgrade=True, apply_immediately=True))
    assert rds.instance()["EngineVersion"] == "17.2"
    assert rds.parameters(rds.instance()) == {"custom.p1": "1"}
    assert rds.inventory()["parameter groups"] == 1


@pytest.mark.slow
def test_a_dropped_parameter_is_reset_and_what_others_added_stays(trimtab, rds, sandbox):
    trimtab.apply(one(engine_version=None, parameters={"work_mem": 64, "max_connections": 50}))
    held = rds.instance()
    theirs = rds.ec2.create_security_group(GroupName="theirs", Description="-", VpcId=sandbox.seed.vpc)[
        "GroupId"
    ]
    rds.api.modify_db_instance(
        DBInstanceIdentifier=held["DBInstanceIdentifier"], VpcSecurityGroupIds=[theirs]
    )
    rds.api.modify_db_parameter_group(
        DBParameterGroupName=held["DBParameterGroups"][0]["DBParameterGroupName"],
        Parameters=[{"ParameterName": "jit", "ParameterValue": "0", "ApplyMethod": "immediate"}],
    )
    warnings = str(trimtab.apply(one(engine_version=None, parameters={"work_mem": 32}))["warnings"])
    assert rds.parameters(held) == {"work_mem": "32", "jit": "0"}
    assert len(rds.instance()["VpcSecurityGroups"]) == 2
    assert "next reboot: max_connections" in warnings and "stay: jit" in warnings and theirs in warnings


@pytest.mark.slow
def test_every_engine_is_created_and_then_in_sync(trimtab, rds):
    key = trimtab.sandbox.client("kms").create_key()["KeyMetadata"]["Arn"]
    trimtab.sandbox.client("kms").create_alias(AliasName="alias/data", TargetKeyId=key)
    tuned = {"parameters": {"setting": "1"}}
    spec = spec_of(
        a=database(engine="mysql", engine_version="8", kms_key="alias/data", **tuned),
        b=database(engine="mariadb", engine_version="10.11", storage_type="io2", storage_gb=100, iops=3000),
        c=database(engine="oracle-se2", engine_version="19", database_name="books", **tuned),
        d=database(engine="sqlserver-web", engine_version="16.00", encrypted=False, **tuned),
    )
    trimtab.apply(spec)
    held = {it["Engine"]: it for it in rds.instances().values()}
    assert {engine: it["Endpoint"]["Port"] for engine, it in held.items()} == {
        "mysql": 3306,
        "mariadb": 3306,
        "oracle-se2": 1521,
        "sqlserver-web": 1433,
    }
    holds(held["mysql"], KmsKeyId=key)
    holds(held["mariadb"], StorageType="io2", Iops=3000)
    holds(held["oracle-se2"], DBName="BOOKS", LicenseModel="license-included")
    groups = rds.api.describe_db_parameter_groups()["DBParameterGroups"]
    families = {it["DBParameterGroupFamily"] for it in groups if it["DBParameterGroupName"].startswith("app")}
    assert families == {"mysql8.4", "oracle-se2-19", "sqlserver-web-16.0"}
    trimtab.assert_in_sync(spec)


@pytest.mark.slow
def test_an_hour_of_provisioning_does_not_hold_up_the_load_balancer(trimtab, rds, sandbox, proxy):
    sandbox.delays.database = 3600
    seen = []
    proxy.on_call = lambda call: (
        call.action == "ChangeResourceRecordSets" and seen.append(rds.instance()["DBInstanceStatus"])
    )
    started = sandbox.clock()
    result = trimtab.apply(small_spec() | {"databases": {"main": database()}})
    assert seen == ["creating"]
    assert sandbox.clock() - started >= 3600
    assert outputs(result)["endpoint"] == rds.instance()["Endpoint"]["Address"]


@pytest.mark.slow
def test_a_run_waits_for_a_busy_database_and_for_its_own_change(trimtab, rds, sandbox):
    trimtab.apply(one())
    sandbox.delays.database = 200
    name = rds.instance()["DBInstanceIdentifier"]
    rds.api.create_db_snapshot(DBInstanceIdentifier=name, DBSnapshotIdentifier="routine")
    trimtab.assert_in_sync(one())
    assert rds.instance()["DBInstanceStatus"] == "backing-up"

    trimtab.apply(one(instance_class="db.t4g.large", apply_immediately=True))
    holds(rds.instance(), DBInstanceStatus="available", DBInstanceClass="db.t4g.large")
    assert trimtab.writes() == ["ModifyDBInstance"]


@pytest.mark.slow
def test_a_stopped_database_fails_only_a_run_that_would_change_it(trimtab, rds):
    trimtab.apply(one())
    rds.api.stop_db_instance(DBInstanceIdentifier=rds.instance()["DBInstanceIdentifier"])
    trimtab.assert_in_sync(one())
    trimtab.apply(one() | {"tags": {"team": "data"}})
    assert tags(rds.instance())["team"] == "data"
    assert "it is stopped" in trimtab.run({"spec": one(multi_az=True)}).failed()


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"subnets": ["private-a", "public-a"]}, "RDS needs two zones"),
        ({"kms_key": "alias/none"}, "databases.main.kms_key: cannot read 'alias/none'"),
        ({"password_secret": "none"}, "databases.main.password_secret: cannot read 'none'"),
        ({"restore": {"snapshot": "none"}}, "there is no snapshot 'none'"),
        ({"restore": {"point_in_time_of": "none"}}, "there is no database 'none'"),
        ({"replica_of": {"existing": "none"}}, "there is no database 'none'"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_made(trimtab, fields, reason):
    assert reason in refusal(trimtab, one(**fields))


@pytest.mark.slow
def test_a_run_that_gives_up_on_a_change_says_what_rds_answered(trimtab, proxy):
    refusing = {"code": "InvalidDBInstanceState", "message": "The source is stopped"}
    proxy.faults.append(Fault("error", action="CreateDBInstance", times=ALWAYS, **refusing))
    assert "The source is stopped" in trimtab.run({"spec": one() | {"timeouts": {"database": "1m"}}}).failed()
