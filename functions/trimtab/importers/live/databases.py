"""RDS instances and Aurora clusters. No password is read: an adopted database keeps its own."""

from typing import Any

from trimtab.importers.draft import present
from trimtab.importers.live import references
from trimtab.importers.live.account import Account, Fields, stated
from trimtab.model.database_engines import default_port, gp3_of
from trimtab.model.errors import BadInput
from trimtab.model.graph import Props
from trimtab.model.ownership import Owner
from trimtab.resources.rds.calls import CLUSTER, INSTANCE, SUBNET_GROUP
from trimtab.resources.tagging import tag_map

_COMMON: Fields = {
    "engine": ("Engine", None),
    "engine_version": ("EngineVersion", None),
    "encrypted": ("StorageEncrypted", True),
    "backup_window": ("PreferredBackupWindow", None),
    "maintenance_window": ("PreferredMaintenanceWindow", None),
    "deletion_protection": ("DeletionProtection", False),
}
_SERVER: Fields = {
    "instance_class": ("DBInstanceClass", None),
    "publicly_accessible": ("PubliclyAccessible", False),
    "auto_minor_version_upgrade": ("AutoMinorVersionUpgrade", True),
}
_INSTANCE: Fields = {
    "multi_az": ("MultiAZ", False),
    "storage_gb": ("AllocatedStorage", 20),
    "max_storage_gb": ("MaxAllocatedStorage", 0),
    "storage_type": ("StorageType", "gp3"),
}
_PERFORMANCE: Fields = {"iops": ("Iops", 0), "storage_throughput": ("StorageThroughput", 0)}
_ORIGINAL: Fields = {
    "username": ("MasterUsername", None),
    "database_name": ("DBName", ""),
    "backup_retention_days": ("BackupRetentionPeriod", 7),
}
_SCALING: Fields = {"min": ("MinCapacity", 0.5), "max": ("MaxCapacity", None)}
_REPLICA: Fields = {"backup_retention_days": ("BackupRetentionPeriod", 0)}
_CLUSTER: Fields = {
    **_ORIGINAL,
    "database_name": ("DatabaseName", ""),
    "storage_type": ("StorageType", "aurora"),
}
# RDS describes far more than it can be told, so these are the ones worth a word.
_NO_FIELD = (
    *("IAMDatabaseAuthenticationEnabled", "PerformanceInsightsEnabled", "MonitoringInterval"),
    *("EnabledCloudwatchLogsExports", "DomainMemberships", "AssociatedRoles", "BacktrackWindow"),
    *("GlobalClusterIdentifier", "ReplicationSourceIdentifier"),
)


def import_database(account: Account, query: str) -> tuple[Props, dict[str, str]]:
    """With its host names, by the spec's word for each endpoint."""
    name = query.rpartition(":")[2].lower()
    instance = None if ":cluster:" in query else INSTANCE.describe(account.aws, name)
    described = instance or CLUSTER.describe(account.aws, name)
    arn = described and (described.get("DBInstanceArn") or described["DBClusterArn"])
    if not described or (query.startswith("arn:") and query != arn):
        raise BadInput(f"--database: there is no database {query} in {account.aws.region}")
    if instance and (cluster := instance.get("DBClusterIdentifier")):
        raise BadInput(f"--database: {name} is a member of the cluster {cluster}; give that")
    if not (instance or described["Engine"].startswith("aurora")):
        raise BadInput(
            f"--database: {name} is a {described['Engine']} cluster, and only Aurora's are managed"
        )
    for setting in (one for one in _NO_FIELD if described.get(one)):
        account.cannot_express(name, f"{setting} has no field")
    _note_groups(account, name, described)
    account.hosts.add(Owner.of(tag_map(described.get("TagList", []))))
    if instance:
        endpoint, subnets = instance.get("Endpoint", {}), instance["DBSubnetGroup"]
        own, port, hosts = _instance(instance), endpoint.get("Port"), {"writer": endpoint.get("Address")}
    else:
        subnets = SUBNET_GROUP.describe(account.aws, described["DBSubnetGroup"])
        own, port = _cluster(account, name, described), described.get("Port")
        hosts = {"writer": described.get("Endpoint"), "reader": described.get("ReaderEndpoint")}
    groups = [
        one["VpcSecurityGroupId"] for one in described["VpcSecurityGroups"] if one["Status"] != "removing"
    ]
    rest = present(
        subnets=list(
            references.subnets(account, [one["SubnetIdentifier"] for one in subnets["Subnets"]]).values()
        ),
        security_groups=references.security_groups(account, groups, subnets["VpcId"]),
        port=None if port == default_port(described["Engine"]) else port,
        kms_key=_key(account, described.get("KmsKeyId")),
    )
    return {"name": name} | stated(described, _COMMON) | own | rest, present(**hosts)


def _key(account: Account, key: str | None) -> str | None:
    """It cannot change, so one that the caller may not read is better left out."""
    is_own = key and account.means("kms_key", key) == key != account.means("kms_key", "alias/aws/rds")
    return key if is_own else None


def _instance(described: Any) -> Props:
    source, storage = described.get("ReadReplicaSourceDBInstanceIdentifier"), described.get("StorageType", "")
    # Below that size gp3 reports its baseline, which cannot be asked for.
    is_large_gp3 = storage == "gp3" and described["AllocatedStorage"] >= gp3_of(described["Engine"]).size
    performance = _PERFORMANCE if is_large_gp3 or storage.startswith("io") else {}
    fields = stated(described, {**_SERVER, **_INSTANCE, **performance, **(_REPLICA if source else _ORIGINAL)})
    return fields | present(replica_of=source and {"existing": source})


def _cluster(account: Account, name: str, described: Any) -> Props:
    members = sorted(described.get("DBClusterMembers", []), key=lambda one: not one.get("IsClusterWriter"))
    if not (names := [one["DBInstanceIdentifier"] for one in members]):
        raise BadInput(f"--database: the cluster {name} has no member to take an instance class from")
    account.cannot_express(name, f"a member cannot have an exact name, so {', '.join(names)} stay unmanaged")
    scaling = described.get("ServerlessV2ScalingConfiguration", {})
    pause = {} if scaling.get("MinCapacity") else {"pause_after": ("SecondsUntilAutoPause", 300)}
    server = stated(INSTANCE.describe(account.aws, names[0]), _SERVER)
    return server | stated(described, _CLUSTER) | present(serverless=stated(scaling, {**_SCALING, **pause}))


def _note_groups(account: Account, name: str, described: Any) -> None:
    groups = [
        *(one["DBParameterGroupName"] for one in described.get("DBParameterGroups", [])),
        *(one["OptionGroupName"] for one in described.get("OptionGroupMemberships", [])),
        described.get("DBClusterParameterGroup", "default."),
    ]
    for group in (one for one in groups if not one.startswith(("default.", "default:"))):
        account.cannot_express(name, f"a spec cannot name the group {group}")
