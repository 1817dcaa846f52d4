"""Databases: an instance, a read replica, an Aurora cluster, or a member of someone else's."""

import json
from dataclasses import replace

from trimtab.compiler.builder import Builder
from trimtab.compiler.database_parts import Site, add_network, add_parameter_group, add_password
from trimtab.model.database_engines import DEFAULT_USERNAME, ON_DELETE_TAG, SERVERLESS, default_port, dialect
from trimtab.model.graph import Props, Ref, present
from trimtab.model.options import Options
from trimtab.spec.databases import Database

_IRREPLACEABLE = "a database is never replaced; undo the change, or add another database and move the data"


def add_databases(builder: Builder) -> None:
    for name in builder.spec.databases:
        _add_database(builder, name)


def _add_database(builder: Builder, name: str) -> None:
    if name in builder.databases:
        return
    site = Site(builder, name)
    database = site.database
    if database.member_of:
        _add_node(site, _guest(site, database.member_of), {})
        _publish(site)
        return
    if source := site.source:
        _add_database(builder, source.name)
        _check_against_source(site, source)
    port = database.port or default_port(database.engine)
    props = _common(site, port) | add_network(site, port) | add_password(site) | _origin(site)
    group = add_parameter_group(site, "parameters")
    if database.is_cluster:
        props |= _cluster(database, group, add_parameter_group(site, "cluster_parameters")) | _scaling(site)
    else:
        props |= _instance(database, group or _inherited_group(site))
    defaults = {field: value for field, value in _first_defaults(site).items() if field not in props}
    _add_node(site, props, defaults)
    _add_members(site, group)
    _publish(site)


def _add_node(site: Site, props: Props, defaults: Props) -> None:
    """`defaults` cannot change later, so they are used at creation and never compared."""
    builder, database, key = site.builder, site.database, site.key
    options = Options(
        irreplaceable=_IRREPLACEABLE,
        protected=bool(database.deletion_protection),
        retain=database.on_delete == "retain",
        apply_immediately=database.apply_immediately,
        allow_major_version_upgrade=database.allow_major_version_upgrade,
        creation_only=sorted(defaults),
        sole_groups=database.security_groups == "none",
    )
    kind = "db_cluster" if database.is_cluster else "db_instance"
    node = builder.node(key, kind, site.identifier, props | defaults, options=options, region=site.region)
    builder.nodes[key] = replace(node, tags=node.tags | {ON_DELETE_TAG: database.on_delete})


def _common(site: Site, port: int) -> Props:
    database = site.database
    retention = database.backup_retention_days
    return present(
        Engine=database.engine,
        EngineVersion=database.engine_version,
        Port=port,
        StorageEncrypted=site.encrypted,
        KmsKeyId=database.kms_key and site.ask("kms_key", database.kms_key, "kms_key")["id"],
        MasterUsername=database.username,
        BackupRetentionPeriod=(0 if database.replica_of else 7) if retention is None else retention,
        PreferredBackupWindow=database.backup_window,
        PreferredMaintenanceWindow=database.maintenance_window,
        DeletionProtection=database.deletion_protection,
    )


def _instance(database: Database, group: Ref | None) -> Props:
    return present(
        DBInstanceClass=database.instance_class,
        DBName=database.database_name,
        DBParameterGroupName=group,
        AllocatedStorage=database.storage_gb,
        MaxAllocatedStorage=database.max_storage_gb,
        StorageType=database.storage_type or "gp3",
        Iops=database.iops,
        StorageThroughput=database.storage_throughput,
        MultiAZ=database.multi_az,
        PubliclyAccessible=database.publicly_accessible,
        AutoMinorVersionUpgrade=database.auto_minor_version_upgrade,
        LicenseModel=database.license_model,
    )


def _cluster(database: Database, member_group: Ref | None, group: Ref | None) -> Props:
    return present(
        DatabaseName=database.database_name,
        DBClusterParameterGroupName=group,
        DBInstanceParameterGroupName=member_group,  # a major upgrade moves the members to it
        StorageType=database.storage_type or "aurora",
    )


def _scaling(site: Site) -> Props:
    database = site.database
    if not (scaling := database.serverless):
        return {}
    site.ask("db_capacity", json.dumps([scaling.min, scaling.max]), "serverless", _version_question(site))
    if SERVERLESS not in map(database.class_of, database.members.values()):
        site.builder.warnings.append(
            f"{site.path}.serverless: every member has a fixed class; remove instance_class,"
            f" or give a member the class {SERVERLESS}"
        )
    configuration = present(
        MinCapacity=scaling.min,
        MaxCapacity=scaling.max,
        SecondsUntilAutoPause=None if scaling.min else scaling.pause_after,
    )
    return {"ServerlessV2ScalingConfiguration": configuration}


def _version_question(site: Site) -> str:
    database = site.database
    question = present(
        identifier=site.identifier,
        engine=database.engine,
        version=database.engine_version,
        is_copy=bool(database.restore),
    )
    return json.dumps(question, sort_keys=True)


def _guest(site: Site, cluster: str) -> Props:
    """A member of a cluster that is not ours. Nothing here may reach the cluster's own settings."""
    builder, database = site.builder, site.database
    question = {"engine": database.engine, "class": database.instance_class, "name": site.identifier}
    question |= vars(builder.owner)
    host = site.ask("db_host_cluster", cluster, "member_of", json.dumps(question, sort_keys=True))
    if host and host["is_empty"]:
        builder.warnings.append(
            f"{site.path}.member_of: {cluster} has no member, so this becomes its writer,"
            " and Trimtab does not delete a writer"
        )
    return present(
        DBClusterIdentifier=cluster,
        Engine=database.engine,
        DBInstanceClass=database.instance_class,
        DBParameterGroupName=add_parameter_group(site, "parameters"),
        PromotionTier=database.promotion_tier,
        PubliclyAccessible=database.publicly_accessible,
        PreferredMaintenanceWindow=database.maintenance_window,
    )


def _first_defaults(site: Site) -> Props:
    database = site.database
    defaults: Props = {"CopyTagsToSnapshot": True}
    if database.replica_of:
        if site.encrypted and site.source_region != site.region:
            defaults["KmsKeyId"] = "alias/aws/rds"  # the source's key cannot leave its region
    elif not database.restore:
        defaults["MasterUsername"] = DEFAULT_USERNAME
        if not database.is_cluster:
            defaults["AllocatedStorage"] = 20
    if dialect(database.engine) == "sqlserver" or database.engine.startswith("oracle-se2"):
        defaults["LicenseModel"] = "license-included"
    elif dialect(database.engine) == "oracle":
        defaults["LicenseModel"] = "bring-your-own-license"
    return defaults


def _origin(site: Site) -> Props:
    """Where its first data comes from. A source is checked only while the database does not exist."""
    database = site.database
    if site.source:
        return {"SourceDBInstanceIdentifier": Ref(site.source.key, "arn")}
    if database.replica_of:
        source = site.ask("db_replica_source", str(database.replica_of.existing), "replica_of", site.outline)
        return {"SourceDBInstanceIdentifier": source["id"]}
    if not (restore := database.restore):
        return {}
    if restore.snapshot:
        site.ask("db_snapshot_source", restore.snapshot, "restore.snapshot", site.outline)
        return {"SnapshotIdentifier" if database.is_cluster else "DBSnapshotIdentifier": restore.snapshot}
    if restore.snapshot_of:
        site.ask("db_copy_source", restore.snapshot_of, "restore.snapshot_of", site.outline)
        return {"SnapshotOf": restore.snapshot_of}
    site.ask("db_copy_source", str(restore.point_in_time_of), "restore.point_in_time_of", site.outline)
    source_field, time_field = (
        ("SourceDBClusterIdentifier", "RestoreToTime")
        if database.is_cluster
        else ("SourceDBInstanceIdentifier", "RestoreTime")
    )
    if restore.time == "latest":
        return {source_field: restore.point_in_time_of, "UseLatestRestorableTime": True}
    return {source_field: restore.point_in_time_of, time_field: restore.time}


def _check_against_source(site: Site, source: Site) -> None:
    builder = site.builder
    if "encrypted" in site.database.model_fields_set and site.database.encrypted != source.encrypted:
        builder.refuse(f"{site.path}.encrypted", f"a replica is encrypted if {source.name} is; remove it")
    if site.database.on_delete == "retain" and source.database.on_delete != "retain":
        builder.warnings.append(f"{site.key}: it is retained on deletion, and keeps {source.name} with it")


def _inherited_group(site: Site) -> Ref | None:
    """RDS gives a replica its source's group, so it has to follow when the source moves to another."""
    if not site.source or site.source.region != site.region:
        return None
    group: Ref | None = site.builder.nodes[site.source.key].props.get("DBParameterGroupName")
    return group


def _add_members(site: Site, group: Ref | None) -> None:
    database, builder = site.database, site.builder
    for name, member in database.members.items():
        key = f"{site.key}/member/{name}"
        props = present(
            DBClusterIdentifier=Ref(site.key, "name"),
            Engine=database.engine,
            DBInstanceClass=database.class_of(member),
            DBParameterGroupName=group,
            PromotionTier=1 if member.promotion_tier is None else member.promotion_tier,
            PubliclyAccessible=database.publicly_accessible,
            AutoMinorVersionUpgrade=database.auto_minor_version_upgrade,
            PreferredMaintenanceWindow=database.maintenance_window,
        )
        builder.add(
            key,
            "db_instance",
            builder.owner.name(key, f"{site.name}-{name}", None, limit=63),
            props,
            options=Options(apply_immediately=database.apply_immediately),
            parent=site.key,
        )


def _publish(site: Site) -> None:
    builder, key = site.builder, site.key
    outputs = builder.outputs.setdefault("databases", {})
    hosts = {"endpoint": Ref(key, "endpoint")}
    if site.database.is_cluster:
        hosts["reader_endpoint"] = Ref(key, "reader_endpoint")
    builder.databases[site.name] = hosts
    outputs[site.name] = {
        "identifier": site.identifier,
        "arn": Ref(key, "arn"),
        **hosts,
        "port": Ref(key, "port"),
        "secret_arn": outputs[site.source.name]["secret_arn"] if site.source else Ref(key, "secret_arn"),
    }
