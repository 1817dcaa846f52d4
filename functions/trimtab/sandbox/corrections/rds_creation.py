"""What RDS checks and fills in when a database is created, restored or replicated."""

import json
import re
import secrets
from collections.abc import Iterable
from typing import Any

from moto.rds.models import DBInstance, MasterUserSecret

from trimtab.model.database_engines import dialect, parameter_family, version_numbers
from trimtab.model.graph import pick
from trimtab.sandbox.corrections.checks import require
from trimtab.sandbox.corrections.rds_states import NEW_CLUSTER, NEW_INSTANCE, database_of, require_available
from trimtab.sandbox.corrections.registry import Call, Json, before, instead, replaces

VALUE, COMBINATION = "InvalidParameterValue", "InvalidParameterCombination"

# What a bare major version stands for. The last of each is the default.
_VERSIONS = {
    "postgres": ("14.13", "15.8", "16.4", "17.2"),
    "mysql": ("5.7.44", "8.0.39", "8.4.3"),
    "mariadb": ("10.11.9", "11.4.3"),
    "aurora-mysql": ("5.7.mysql_aurora.2.12.3", "8.0.mysql_aurora.3.08.0"),
    "oracle": ("19.0.0.0.ru-2024-10.rur-2024-10.r1",),
    "sqlserver": ("15.00.4395.2.v1", "16.00.4150.1.v1"),
}
_NEVER_THE_DEFAULT = {"postgres": ("15.4", "15.5", "15.7", "16.6", "16.8", "16.10")}
_FIRST_TO_PAUSE = {14: (14, 12), 15: (15, 7), 16: (16, 3)}  # of Aurora PostgreSQL, by major version
_NOT_FOR_MEMBERS = (
    "MasterUsername",
    "MasterUserPassword",
    "ManageMasterUserPassword",
    "AllocatedStorage",
    "BackupRetentionPeriod",
    "DeletionProtection",
    "VpcSecurityGroupIds",
)
_COPIED = ("engine", "engine_version", "master_username", "allocated_storage", "storage_encrypted", "port")


def _of(catalogue: dict[str, Any], engine: str) -> tuple[str, ...]:
    return tuple(catalogue.get(engine) or catalogue.get(dialect(engine), ()))


def _offered(engine: str) -> list[str]:
    return sorted(_of(_VERSIONS, engine) + _of(_NEVER_THE_DEFAULT, engine), key=version_numbers)


def _starting_with(version: str | None, versions: Iterable[str]) -> list[str]:
    given = version_numbers(version or "")
    return [one for one in versions if version_numbers(one)[: len(given)] == given]


def full_version(engine: str, version: str | None) -> str:
    matching = _starting_with(version, _of(_VERSIONS, engine)) or _starting_with(version, _offered(engine))
    require(matching, f"Cannot find version {version} for {engine}", COMBINATION)
    return matching[-1]


def serverless_support(engine: str, version: str) -> dict[str, float]:
    """Empty for a version that has no Serverless v2."""
    numbers = version_numbers(version)
    if not engine.startswith("aurora") or numbers[0] == 5:
        return {}
    is_recent = numbers >= _FIRST_TO_PAUSE.get(numbers[0], ())
    return {"MinCapacity": 0, "MaxCapacity": 256} if is_recent else {"MinCapacity": 0.5, "MaxCapacity": 128}


def is_small_for_gp3(engine: str, size: int) -> bool:
    return size < {"oracle": 200, "sqlserver": 0}.get(dialect(engine), 400)


def check_storage(engine: str, settings: Any) -> None:
    size, kind = settings.get("AllocatedStorage") or 0, settings.get("StorageType")
    is_tuned = settings.get("Iops") or settings.get("StorageThroughput")
    is_small = is_small_for_gp3(engine, size)
    require(not (kind == "gp3" and is_tuned and is_small), "Small gp3 storage takes no IOPS", COMBINATION)
    if kind == "gp3":
        floors = (3000, 125) if dialect(engine) == "sqlserver" else (12_000, 500)
        for name, floor in zip(("Iops", "StorageThroughput"), floors, strict=True):
            require((settings.get(name) or floor) >= floor, f"Invalid {name} for gp3", COMBINATION)
    require(kind not in ("io1", "io2") or settings.get("Iops"), f"{kind} storage needs Iops", COMBINATION)


def check_password(params: Any) -> None:
    password = params.get("MasterUserPassword")
    if password is not None:
        require(not params.get("ManageMasterUserPassword"), "A managed password cannot be given", VALUE)
        require(re.fullmatch(r'[^/"@ ]{8,128}', password), "MasterUserPassword is not valid", VALUE)


@instead("rds", "DescribeDBEngineVersions")
def every_engine_has_versions(call: Call) -> Json:
    engine = call.params.get("Engine", "postgres")
    asked, offered = call.params.get("EngineVersion"), _offered(engine)
    versions = (
        [full_version(engine, asked)] if call.params.get("DefaultOnly") else _starting_with(asked, offered)
    )
    described = [
        {
            "Engine": engine,
            "EngineVersion": version,
            "DBParameterGroupFamily": parameter_family(engine, version),
            "ServerlessV2FeaturesSupport": serverless_support(engine, version) or None,
            "ValidUpgradeTarget": [{"EngineVersion": one} for one in offered[offered.index(version) + 1 :]],
        }
        for version in versions
    ]
    return {"DBEngineVersions": described}


@before("rds", *NEW_INSTANCE, *NEW_CLUSTER)
def no_create_is_idempotent(call: Call) -> None:
    params = call.params
    if call.operation in NEW_CLUSTER:
        taken = params["DBClusterIdentifier"] in call.backend.clusters
        require(not taken, "DB Cluster already exists", "DBClusterAlreadyExistsFault")
    else:
        name = params.get("TargetDBInstanceIdentifier") or params["DBInstanceIdentifier"]
        require(name not in call.backend.databases, "DB instance already exists", "DBInstanceAlreadyExists")


@before("rds", "CreateDBInstance", "CreateDBCluster")
def a_new_database_is_checked_and_gets_a_full_version(call: Call) -> None:
    params, engine = call.params, call.params["Engine"]
    if call.operation == "CreateDBInstance" and "DBClusterIdentifier" in params:
        given = [name for name in _NOT_FOR_MEMBERS if name in params]
        require(not given, f"Set {', '.join(given)} on the cluster", COMBINATION)
        return
    check_password(params)
    params["EngineVersion"] = full_version(engine, params.get("EngineVersion"))
    if call.operation == "CreateDBCluster":
        params.setdefault("AllocatedStorage", 1)
        family = parameter_family(engine, params["EngineVersion"])
        params.setdefault("DBClusterParameterGroupName", f"default.{family}")
    else:
        check_storage(engine, params)
        if engine.startswith("oracle") and "DBName" in params:
            params["DBName"] = params["DBName"].upper()


@replaces(DBInstance, "default_db_parameter_group_details")
def a_default_group_is_named_for_its_family(_: Any, instance: Any) -> tuple[str, str]:
    family = str(parameter_family(instance.engine, instance.engine_version))
    return family, f"default.{family}"


@replaces(MasterUserSecret, "_generate_secret_string")
def a_managed_secret_has_the_real_user_and_its_own_password(_: Any, secret: Any) -> str:
    return json.dumps({"username": secret.resource.master_username, "password": secrets.token_urlsafe(21)})


@before("rds", "DescribeDBSnapshots", "RestoreDBInstanceFromDBSnapshot")
@before("rds", "DescribeDBClusterSnapshots", "RestoreDBClusterFromSnapshot")
def a_snapshot_can_be_given_by_arn(call: Call) -> None:
    for field in ("DBSnapshotIdentifier", "DBClusterSnapshotIdentifier", "SnapshotIdentifier"):
        if call.params.get(field, "").startswith("arn:"):
            call.params[field] = call.params[field].split(":", 6)[-1]


def _copy(call: Call, source: Any, **more: Any) -> Json:
    """moto's own copies share their source's tags, groups and secret."""
    is_oracle = source.engine.startswith("oracle")
    require(is_oracle or "ManageMasterUserPassword" not in call.params, "Restore first, then modify", VALUE)
    settings = {name: getattr(source, name) for name in (*_COPIED, "kms_key_id", "backup_retention_period")}
    settings |= {"master_user_password": source.__dict__.get("_master_user_password") or secrets.token_hex(8)}
    settings["storage_encrypted"] |= "KmsKeyId" in call.params
    if "EngineVersion" in call.params:
        call.params["EngineVersion"] = full_version(source.engine, call.params["EngineVersion"])
    version = call.params.get("EngineVersion", source.engine_version)
    require(version_numbers(version) >= version_numbers(source.engine_version), "No downgrade", COMBINATION)
    family = parameter_family(source.engine, version)
    misfit = f"The parameter group is not of the family {family}"
    if "Cluster" in call.operation:
        group = call.backend.db_cluster_parameter_groups.get(
            call.params.get("DBClusterParameterGroupName", "")
        )
        require(not group or group.db_parameter_group_family == family, misfit, COMBINATION)
        settings |= {
            "database_name": source.database_name,
            "db_cluster_parameter_group_name": f"default.{family}",
        }
        return {"DBCluster": call.backend.create_db_cluster(settings | more | dict(call.params))}
    group = call.backend.db_parameter_groups.get(call.params.get("DBParameterGroupName", ""))
    require(not group or group.family == family, misfit, COMBINATION)
    asked = pick(call.params, "AllocatedStorage", "StorageType", "Iops", "StorageThroughput")
    check_storage(source.engine, {"AllocatedStorage": source.allocated_storage} | asked)
    settings |= {name: getattr(source, name) for name in ("db_name", "db_instance_class", "storage_type")}
    return {"DBInstance": call.backend.create_db_instance(settings | more | dict(call.params))}


@instead("rds", "RestoreDBInstanceFromDBSnapshot")
def an_instance_is_restored_from_a_finished_snapshot(call: Call) -> Json:
    snapshot = call.backend.describe_db_snapshots(None, call.params["DBSnapshotIdentifier"])[0]
    require(snapshot.status == "available", "The snapshot is not available", "InvalidDBSnapshotState")
    return _copy(call, snapshot.database)


@instead("rds", "RestoreDBClusterFromSnapshot")
def a_cluster_is_restored_from_a_finished_snapshot(call: Call) -> Json:
    snapshot = call.backend.describe_db_cluster_snapshots(None, call.params["SnapshotIdentifier"])[0]
    is_finished = snapshot.status == "available"
    require(is_finished, "The snapshot is not available", "InvalidDBClusterSnapshotStateFault")
    return _copy(call, snapshot.cluster)


@instead("rds", "RestoreDBInstanceToPointInTime", "RestoreDBClusterToPointInTime")
def a_point_in_time_needs_backups_and_one_time(call: Call) -> Json:
    params = call.params
    times = [name for name in ("RestoreTime", "RestoreToTime", "UseLatestRestorableTime") if params.get(name)]
    require(len(times) == 1, "Give a time or UseLatestRestorableTime", COMBINATION)
    if "Cluster" in call.operation:
        return _copy(call, database_of(call, "SourceDBClusterIdentifier"))
    source = database_of(call, "SourceDBInstanceIdentifier")
    require(source.backup_retention_period, "Backups are off", "PointInTimeRestoreNotEnabled")
    del params["SourceDBInstanceIdentifier"]  # to moto it would mean a replica
    return _copy(call, source, db_instance_identifier=params["TargetDBInstanceIdentifier"])


@instead("rds", "CreateDBInstanceReadReplica")
def a_replica_needs_backups_and_an_unmanaged_password(call: Call) -> Json:
    source = database_of(call, "SourceDBInstanceIdentifier")
    is_near = source.region == call.region
    require_available(source)
    require(source.backup_retention_period, "Automated backups are not enabled", "InvalidDBInstanceState")
    is_managed = source.manage_master_user_password and dialect(source.engine) != "sqlserver"
    require(not is_managed, "A source with ManageMasterUserPassword can have no replica", VALUE)
    has_key = is_near or not source.storage_encrypted or "KmsKeyId" in call.params
    require(has_key, "An encrypted replica in another region needs KmsKeyId", COMBINATION)
    group = source.db_parameter_group_name if is_near else None
    reply = _copy(call, source, backup_retention_period=0, db_parameter_group_name=group)
    replica = reply["DBInstance"]
    replica.is_replica = True
    replica.source_db_instance_identifier = source.resource_id if is_near else source.arn
    source.replicas = [*source.replicas, replica.resource_id if is_near else replica.arn]
    return reply
