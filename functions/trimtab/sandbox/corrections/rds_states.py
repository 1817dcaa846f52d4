"""RDS takes time, on the virtual clock, and refuses what a busy database cannot do."""

import uuid
from collections.abc import Callable
from typing import Any, cast

from moto.rds.models import DBCluster, DBInstance

from trimtab.sandbox.corrections.checks import require
from trimtab.sandbox.corrections.registry import Call, Json, after, before

NEW_INSTANCE = (
    "CreateDBInstance",
    "CreateDBInstanceReadReplica",
    "RestoreDBInstanceFromDBSnapshot",
    "RestoreDBInstanceToPointInTime",
)
NEW_CLUSTER = ("CreateDBCluster", "RestoreDBClusterFromSnapshot", "RestoreDBClusterToPointInTime")


def later(call: Call, seconds: float, action: Callable[[], None]) -> None:
    call.account.timeline.later(seconds, action)


def keep_busy(call: Call, model: Any, status: str) -> None:
    def finish() -> None:
        if model.status == status:
            model.status = "available"

    model.status = status
    later(call, call.account.delays.database, finish)


def database_of(call: Call, field: str | None = None) -> Any:
    """The instance or cluster that the call names."""
    if "Cluster" in call.operation:
        return call.backend.describe_db_clusters(call.params[field or "DBClusterIdentifier"])[0]
    return call.backend.find_db_from_id(call.params[field or "DBInstanceIdentifier"])


def require_state(database: Any, allowed: bool) -> None:
    code = "InvalidDBClusterStateFault" if isinstance(database, DBCluster) else "InvalidDBInstanceState"
    require(allowed, f"{database.resource_id} is {database.status}", code)


def require_available(database: Any) -> None:
    require_state(
        database, database.status in ("available", "storage-initialization", "storage-optimization")
    )


# Reading a cluster's status does not change it, and a new instance has no endpoint.
cast(Any, DBCluster).status = property(lambda it: it._status, cast(Any, DBCluster).status.fset)
_endpoint = cast(Any, DBInstance).endpoint.fget
cast(Any, DBInstance).endpoint = property(lambda it: None if it.status == "creating" else _endpoint(it))


@after("rds", *NEW_INSTANCE)
def a_new_instance_takes_time_and_has_its_own_id(call: Call, reply: Json) -> None:
    described = reply["DBInstance"]
    instance = call.backend.databases[described["DBInstanceIdentifier"]]
    instance.dbi_resource_id = f"db-{uuid.uuid4().hex[:26].upper()}"
    keep_busy(call, instance, "creating")
    described.update(DBInstanceStatus="creating", DbiResourceId=instance.dbi_resource_id, Endpoint=None)


@after("rds", *NEW_CLUSTER)
def a_new_cluster_takes_time(call: Call, reply: Json) -> None:
    keep_busy(call, call.backend.clusters[reply["DBCluster"]["DBClusterIdentifier"]], "creating")


@after("rds", *NEW_INSTANCE, *NEW_CLUSTER)
def a_database_is_made_by_the_virtual_clock(call: Call, reply: Json) -> None:
    ((noun, described),) = reply.items()
    if noun == "DBCluster":
        call.backend.clusters[described["DBClusterIdentifier"]].cluster_create_time = call.timestamp
    else:
        call.backend.databases[described["DBInstanceIdentifier"]].instance_create_time = call.timestamp


@before("rds", "ModifyDBInstance", "ModifyDBCluster", "CreateDBSnapshot", "CreateDBClusterSnapshot")
def a_busy_or_stopped_database_refuses(call: Call) -> None:
    require_available(database_of(call))


@after("rds", "CreateDBSnapshot", "CreateDBClusterSnapshot")
def a_snapshot_takes_time(call: Call, reply: Json) -> None:
    ((noun, described),) = reply.items()
    snapshots = call.backend.cluster_snapshots if "Cluster" in noun else call.backend.database_snapshots
    keep_busy(call, snapshots[described[f"{noun}Identifier"]], "creating")
    keep_busy(call, database_of(call), "backing-up")
    described["Status"] = "creating"
