"""How RDS modifies and deletes: some changes wait for a window, and none is instant."""

from typing import Any

from moto.core.utils import camelcase_to_underscores
from moto.rds.models import DBCluster

from trimtab.model.database_engines import major_version, parameter_family, version_numbers
from trimtab.sandbox.corrections.checks import require
from trimtab.sandbox.corrections.rds_creation import (
    COMBINATION,
    check_password,
    check_storage,
    full_version,
    is_small_for_gp3,
)
from trimtab.sandbox.corrections.rds_states import database_of, keep_busy, later, require_state
from trimtab.sandbox.corrections.registry import Call, Json, before, instead

_WINDOW = 7 * 24 * 3600  # the maintenance window always comes a week later
_LAG = 0.1  # the share of a modification for which the database still says "available"
_DEFERRED = (
    "DBInstanceClass",
    "AllocatedStorage",
    "StorageType",
    "Iops",
    "StorageThroughput",
    "EngineVersion",
    "MultiAZ",
    "BackupRetentionPeriod",
    "LicenseModel",
)
_NO_CHANGE = {"db_instance_identifier", "db_cluster_identifier", "apply_immediately"}


@before("rds", "ModifyDBInstance", "ModifyDBCluster")
def a_modification_is_checked(call: Call) -> None:
    params, database = call.params, database_of(call)
    require(set(params) - _NO_CHANGE, "No modifications were requested", COMBINATION)
    check_password(params)
    stays_managed = database.manage_master_user_password and params.get("ManageMasterUserPassword", True)
    require(not (stays_managed and "MasterUserPassword" in params), "The password is managed", COMBINATION)
    if "AllocatedStorage" in params:
        require(
            params["AllocatedStorage"] >= database.allocated_storage, "Storage never shrinks", COMBINATION
        )
        asked = {name: params[name] for name in _DEFERRED if name in params}
        check_storage(database.engine, {"StorageType": database.storage_type} | asked)
    if "DBPortNumber" in params:
        params["Port"] = params.pop("DBPortNumber")


@before("rds", "ModifyDBInstance")
def large_provisioned_storage_needs_iops_to_become_gp3(call: Call) -> None:
    params, instance = call.params, database_of(call)
    if params.get("StorageType") == "gp3" and instance.storage_type in ("io1", "io2"):
        is_small = is_small_for_gp3(
            instance.engine, params.get("AllocatedStorage", instance.allocated_storage)
        )
        require(is_small or params.get("Iops"), "You must specify both storage size and iops", COMBINATION)


@before("rds", "ModifyDBCluster")
def a_cluster_is_upgraded_only_with_a_member(call: Call) -> None:
    if "EngineVersion" in call.params:
        require(
            database_of(call).members, "The cluster has no primary instance", "InvalidDBClusterStateFault"
        )


@before("rds", "ModifyDBInstance", "ModifyDBCluster")
def a_version_only_rises_and_its_parameter_group_must_fit(call: Call) -> None:
    params, database = call.params, database_of(call)
    engine, held = database.engine, database.engine_version
    version = held
    if "EngineVersion" in params:
        version = params["EngineVersion"] = full_version(engine, params["EngineVersion"])
    require(version_numbers(version) >= version_numbers(held), f"Cannot go back from {held}", COMBINATION)
    is_major = major_version(engine, version) > major_version(engine, held)
    require(not is_major or params.get("AllowMajorVersionUpgrade"), "It is a major upgrade", COMBINATION)
    family = parameter_family(engine, version)
    if isinstance(database, DBCluster):
        name = params.get("DBClusterParameterGroupName", database.parameter_group)
        group = call.backend.db_cluster_parameter_groups.get(name)
        fits = not group or group.db_parameter_group_family == family
        for member in database.members if "DBInstanceParameterGroupName" in params else []:
            member.db_parameter_group_name = params["DBInstanceParameterGroupName"]
    else:
        name = params.get("DBParameterGroupName", database.db_parameter_group_name) or "default."
        group = call.backend.db_parameter_groups.get(name)
        fits = name.startswith("default.") or not group or group.family == family
        if params.get("DBParameterGroupName") == f"default.{family}":  # it exists as soon as it is named
            database.db_parameter_group_name = params.pop("DBParameterGroupName")
    require(fits, f"The parameter group {name} is not of the family {family}", COMBINATION)


@before("rds", "ModifyDBInstance", "ModifyDBCluster")
def disruptive_changes_are_pending_until_applied(call: Call) -> None:
    params, database = call.params, database_of(call)
    if params.get("BackupRetentionPeriod") and database.backup_retention_period:
        database.backup_retention_period = params.pop("BackupRetentionPeriod")
    asked = {name: params.pop(name) for name in _DEFERRED if name in params}
    pending = database.pending_modified_values = {
        name: value
        for name, value in (getattr(database, "pending_modified_values", {}) | asked).items()
        if value != getattr(database, _attribute(name), None)
    }

    def start() -> None:
        if database.status == "available":
            database.status = "modifying"

    def finish() -> None:
        if database.pending_modified_values is pending:  # or else a later call has taken over
            for name, value in pending.items():
                setattr(database, _attribute(name), value)
            database.pending_modified_values = {}
        if database.status == "modifying":
            database.status = "available"

    delay = call.account.delays.database
    if pending and params.get("ApplyImmediately"):
        later(call, delay * _LAG, start)
        later(call, delay, finish)
    elif pending:
        later(call, _WINDOW, finish)
    if "Port" in params or "MasterUserPassword" in params:
        keep_busy(call, database, "rebooting" if "Port" in params else "resetting-master-credentials")


@instead("rds", "PromoteReadReplica")
def a_promoted_replica_forgets_its_source(call: Call) -> Json:
    replica = database_of(call)
    require_state(replica, replica.is_replica)
    _unlink(replica)
    return {"DBInstance": replica}


@before("rds", "DeleteDBInstance", "DeleteDBCluster")
def a_deletion_says_what_becomes_of_the_data(call: Call) -> None:
    params, database = call.params, database_of(call)
    require_state(database, database.status != "deleting")
    require(not database.deletion_protection, "Deletion protection is enabled", COMBINATION)
    snapshot, skips = params.get("FinalDBSnapshotIdentifier"), params.get("SkipFinalSnapshot", False)
    is_member = call.operation == "DeleteDBInstance" and database.db_cluster_identifier
    require(is_member or bool(snapshot) != skips, "Name a final snapshot, or skip it", COMBINATION)
    if snapshot:
        can_have_one = not is_member and not getattr(database, "is_replica", False)
        require(can_have_one, "A replica or cluster member has no final snapshot", COMBINATION)
        require_state(database, database.status in ("available", "stopped"))


@instead("rds", "DeleteDBInstance")
def an_instance_goes_slowly_and_its_replicas_are_promoted(call: Call) -> Json:
    instance, backend = database_of(call), call.backend
    if snapshot := call.params.get("FinalDBSnapshotIdentifier"):
        backend.validate_db_snapshot_identifier(snapshot, parameter_name="FinalDBSnapshotIdentifier")
        backend.create_db_snapshot(instance.resource_id, snapshot)

    def finish() -> None:
        for replica in [instance, *map(backend.find_db_from_id, instance.replicas)]:
            _unlink(replica)
        backend.delete_db_instance(instance.resource_id)

    instance.status = "deleting"
    later(call, call.account.delays.database, finish)
    return {"DBInstance": instance}


@instead("rds", "DeleteDBCluster")
def a_cluster_goes_slowly_and_after_its_members(call: Call) -> Json:
    cluster, backend = database_of(call), call.backend
    require_state(cluster, not cluster.members and cluster.status != "stopped")
    if snapshot := call.params.get("FinalDBSnapshotIdentifier"):
        backend.create_db_cluster_snapshot(cluster.resource_id, snapshot)

    def finish() -> None:
        for backup in backend.describe_db_cluster_snapshots(cluster.resource_id, None, "automated"):
            del backend.cluster_snapshots[backup.resource_id]
        backend.delete_db_cluster(cluster.resource_id)

    cluster.status = "deleting"
    later(call, call.account.delays.database, finish)
    return {"DBCluster": cluster}


def _attribute(name: str) -> str:
    return {"MultiAZ": "multi_az"}.get(name) or camelcase_to_underscores(name)


def _unlink(replica: Any) -> None:
    if replica.is_replica:
        source = replica.backend.find_db_from_id(replica.source_db_instance_identifier)
        source.replicas = [one for one in source.replicas if one not in (replica.resource_id, replica.arn)]
        replica.is_replica, replica.source_db_instance_identifier = False, None
