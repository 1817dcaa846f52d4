"""Databases, and their groups and secrets."""

import json
from typing import Any

from trimtab.export.retention import policies
from trimtab.export.stack import ANY_REGION, Export, Stack, get_att, join, ref
from trimtab.export.tables import Table, as_text, elsewhere, same, translate
from trimtab.model.graph import Node, Props, Ref, present
from trimtab.model.lookups import Pending
from trimtab.spec.databases import Database

_PASSWORD_LENGTH = 30  # the most that Oracle takes


def _password(secret: Ref | Pending) -> Props:
    """CloudFormation reads the secret as it deploys, so the template only says where the password is."""
    key = Pending(secret.lookup, "json_key") if isinstance(secret, Pending) else "password"
    return {"MasterUserPassword": join("{{resolve:secretsmanager:", secret, ":SecretString:", key, "::}}")}


def _in_zulu(time: str) -> str:
    return time.replace("+00:00", "Z")


_DATABASE: Table = {
    **same("Engine", "EngineVersion", "StorageEncrypted", "KmsKeyId", "StorageType", "DBSubnetGroupName"),
    **same("MasterUsername", "ManageMasterUserPassword", "DeletionProtection", "CopyTagsToSnapshot"),
    **same("BackupRetentionPeriod", "PreferredBackupWindow", "PreferredMaintenanceWindow"),
    **same("UseLatestRestorableTime"),
    "PasswordSecretArn": _password,
    "VpcId": elsewhere,  # the subnets say so
    "SnapshotOf": elsewhere,  # refused in limits.py
}
_INSTANCE: Table = {
    **_DATABASE,
    **same("DBInstanceClass", "DBName", "DBParameterGroupName", "DBClusterIdentifier", "PromotionTier"),
    **same("MaxAllocatedStorage", "Iops", "StorageThroughput", "MultiAZ", "PubliclyAccessible"),
    **same("AutoMinorVersionUpgrade", "LicenseModel"),
    **same("SourceDBInstanceIdentifier", "DBSnapshotIdentifier"),
    "RestoreTime": lambda time: {"RestoreTime": _in_zulu(time)},
    **as_text("Port", "AllocatedStorage"),
    "VpcSecurityGroupIds": "VPCSecurityGroups",
}
_CLUSTER: Table = {
    **_DATABASE,
    **same("Port", "VpcSecurityGroupIds", "DatabaseName", "ServerlessV2ScalingConfiguration"),
    **same("DBClusterParameterGroupName", "DBInstanceParameterGroupName"),
    **same("SnapshotIdentifier", "SourceDBClusterIdentifier"),
    "RestoreToTime": lambda time: {"RestoreToTime": _in_zulu(time)},
}
_SUBNET_GROUP = same("DBSubnetGroupDescription", "SubnetIds")
_PARAMETER_GROUP: Table = {**same("Description", "Parameters"), "DBParameterGroupFamily": "Family"}
_SECRET: Table = {**same("Description"), "Username": elsewhere}

# A copy has these from its source, and CloudFormation refuses to be told them again.
_INHERITED = ("StorageEncrypted", "MasterUsername", "DBName", "DatabaseName")


def _database_of(stack: Stack, node: Node) -> Database:
    return stack.spec.databases[node.key.split("/")[1]]


def _without(properties: Props, *names: str) -> Props:
    return {name: value for name, value in properties.items() if name not in names}


def _instance(stack: Stack, node: Node) -> None:
    database, properties = _database_of(stack, node), translate(node.props, _INSTANCE)
    properties["ApplyImmediately"] = database.apply_immediately
    if not database.is_cluster:
        properties = present(DBInstanceIdentifier=database.name) | properties
    if database.member_of:
        stack.notes.append(
            f"{stack.path(node)}.member_of: CloudFormation deletes a member even while it is the writer"
        )
    elif not database.is_cluster:
        properties["AllowMajorVersionUpgrade"] = database.allow_major_version_upgrade
    if database.restore:
        properties = _without(properties, *_INHERITED, "KmsKeyId")
    elif database.replica_of:
        properties = _replica(stack, node, _without(properties, *_INHERITED))
    stack.add(node, "AWS::RDS::DBInstance", properties | stack.tags(node), **policies(stack, node))


def _replica(stack: Stack, node: Node, properties: Props) -> Props:
    for name, field in (
        ("BackupRetentionPeriod", "backup_retention_days"),
        ("PreferredBackupWindow", "backup_window"),
    ):
        if properties.pop(name, None):
            message = "CloudFormation takes no backup settings for a read replica"
            stack.refuse(f"{stack.path(node)}.{field}", message, "remove it")
    source = properties["SourceDBInstanceIdentifier"]
    arn = source.lookup.query.split(":") if isinstance(source, Pending) else []
    if len(arn) <= 3 or arn[3] == stack.region:
        return _without(properties, "KmsKeyId")
    if stack.region == ANY_REGION:
        stack.refuse(
            f"{stack.path(node)}.replica_of",
            f"the template depends on whether the stack is in the source's region, {arn[3]}",
            "set `region` at the top of the spec",
        )
    return properties | {"SourceRegion": arn[3]}


def _cluster(stack: Stack, node: Node) -> None:
    database, properties = _database_of(stack, node), translate(node.props, _CLUSTER)
    if database.restore:
        properties = _without(properties, *_INHERITED)
    if "SourceDBClusterIdentifier" in properties and database.password_secret:
        message = "CloudFormation cannot set the password of a cluster that it restores to a point in time"
        stack.refuse(f"{stack.path(node)}.password_secret", message, "remove it, or restore a snapshot")
    if not database.apply_immediately:
        stack.notes.append(
            f"{stack.path(node)}.apply_immediately: CloudFormation has no such setting for a cluster,"
            " only for its members"
        )
    properties = present(DBClusterIdentifier=database.name) | properties | stack.tags(node)
    stack.add(node, "AWS::RDS::DBCluster", properties, **policies(stack, node))


def _group(type_: str, table: Table) -> Export:
    def write(stack: Stack, node: Node) -> None:
        stack.add(node, type_, translate(node.props, table) | stack.tags(node), **policies(stack, node))

    return Export(write, {"name": ref})


def _secret(stack: Stack, node: Node) -> None:
    properties = translate(node.props, _SECRET)
    properties["GenerateSecretString"] = {
        "SecretStringTemplate": json.dumps(present(username=node.props.get("Username"))),
        "GenerateStringKey": "password",
        "PasswordLength": _PASSWORD_LENGTH,
        "ExcludePunctuation": True,
    }
    stack.add(node, "AWS::SecretsManager::Secret", properties | stack.tags(node), **policies(stack, node))


def secret_of(stack: Stack, secret_arn: Ref) -> Any:
    """Where a database's password is. None for a replica of someone else's database."""
    props = stack.nodes[secret_arn.key].props
    return secret_arn if props.get("ManageMasterUserPassword") else props.get("PasswordSecretArn")


_OUTPUTS = {
    "name": ref,
    "endpoint": get_att("Endpoint.Address"),
    "port": get_att("Endpoint.Port"),
    "secret_arn": get_att("MasterUserSecret.SecretArn"),
}
EXPORTS = {
    "db_instance": Export(_instance, _OUTPUTS | {"arn": get_att("DBInstanceArn")}),
    "db_cluster": Export(
        _cluster,
        _OUTPUTS | {"arn": get_att("DBClusterArn"), "reader_endpoint": get_att("ReadEndpoint.Address")},
    ),
    "db_subnet_group": _group("AWS::RDS::DBSubnetGroup", _SUBNET_GROUP),
    "db_parameter_group": _group("AWS::RDS::DBParameterGroup", _PARAMETER_GROUP),
    "db_cluster_parameter_group": _group("AWS::RDS::DBClusterParameterGroup", _PARAMETER_GROUP),
    "db_secret": Export(_secret, {"id": ref}),
}
