"""What a database refers to and does not own: keys, secrets, engine versions and sources of data."""

import json
from collections.abc import Callable
from typing import Any

from botocore.exceptions import ClientError

from trimtab.aws import Aws, concurrently, error_code, error_text, ignoring
from trimtab.model.database_engines import SERVERLESS, dialect, major_version, parameter_family
from trimtab.model.graph import present
from trimtab.model.lookups import Answer, Lookup
from trimtab.model.ownership import RETAINED_TAG, Owner
from trimtab.resources.family import Finder
from trimtab.resources.rds.calls import (
    CLUSTER,
    CLUSTER_SNAPSHOT,
    INSTANCE,
    SNAPSHOT,
    Noun,
    arn_beside,
    snapshot_search,
    status_of,
)
from trimtab.resources.rds.passwords import password_problem
from trimtab.resources.rds.secret import describe_secret, secret_fields
from trimtab.resources.rds.settings import SCALING
from trimtab.resources.rds.versions import capacity_range, version_to_create
from trimtab.resources.tagging import tag_map

_LONGEST_TAG = 256
_USERS_MISTAKES = (
    "AccessDenied",
    "AccessDeniedException",
    "DecryptionFailure",
    "InvalidArnException",
    "InvalidParameterCombination",
    "InvalidParameterException",
    "InvalidParameterValue",
    "InvalidRequestException",
    "NotFoundException",
    "ResourceNotFoundException",
    "ValidationException",
)


def _one_by_one(find: Callable[[Aws, Lookup], Answer]) -> Finder:
    def answer(aws: Aws, lookup: Lookup) -> Answer:
        try:
            return find(aws, lookup)
        except ClientError as error:
            # An optional lookup that cannot be read must not pass for one that found nothing.
            if lookup.optional or error_code(error) not in _USERS_MISTAKES:
                raise
            return f"cannot read {lookup.query!r} in {lookup.region}: {error_text(error)}"

    return lambda aws, lookups: concurrently(lambda lookup: answer(aws, lookup), lookups)


@_one_by_one
def kms_keys(aws: Aws, lookup: Lookup) -> Answer:
    return {"id": aws.client("kms").describe_key(KeyId=lookup.query)["KeyMetadata"]["Arn"]}


@_one_by_one
def passwords(aws: Aws, lookup: Lookup) -> Answer:
    """Checks the password now, so that a bad one changes nothing. The answer only says where it is."""
    reply = None
    with ignoring("AccessDeniedException"):
        reply = aws.secretsmanager.get_secret_value(SecretId=lookup.query)
    if not reply:
        return f"this installation may not read {lookup.query!r}; add it to the `password_secrets` setting"
    if problem := password_problem(secret_fields(reply).get("password"), lookup.within):
        return f"the secret {lookup.query!r} will not do: {problem}"
    if len(reply["ARN"]) > _LONGEST_TAG:
        return f"the secret's ARN is longer than {_LONGEST_TAG} characters; use one with a shorter name"
    return {"id": reply["ARN"], "version": reply["VersionId"]}


@_one_by_one
def own_secrets(aws: Aws, lookup: Lookup) -> Answer:
    described = describe_secret(aws, lookup.query)
    return {"id": described["ARN"]} if described and not described.get("DeletedDate") else "there is none"


@_one_by_one
def usernames(aws: Aws, lookup: Lookup) -> Answer:
    """The database's own once it exists, since a restored or adopted one has not the default."""
    existing = _itself(aws, json.loads(lookup.within))
    return {"username": existing["MasterUsername"] if existing else lookup.query or None}


@_one_by_one
def families(aws: Aws, lookup: Lookup) -> Answer:
    """The database's own once it exists: AWS's default version moves on, and the database does not."""
    outline = json.loads(lookup.within)
    engine = outline["engine"]
    if existing := _itself(aws, outline):
        return {"family": parameter_family(engine, existing["EngineVersion"])}
    request = present(Engine=engine, EngineVersion=lookup.query or None, DefaultOnly=True)
    versions = aws.rds.describe_db_engine_versions(**request)["DBEngineVersions"]
    if not versions:
        return f"RDS names no default for {engine} {lookup.query}; give a fuller version"
    return {"family": versions[0]["DBParameterGroupFamily"]}


@_one_by_one
def capacities(aws: Aws, lookup: Lookup) -> Answer:
    """A range takes effect at once, so it must suit the version that runs now, and not one to come."""
    outline, (least, most) = json.loads(lookup.within), json.loads(lookup.query)
    engine, floor = outline["engine"], outline.get("version")
    if existing := _itself(aws, outline):
        offered = capacity_range(aws, existing["Engine"], existing["EngineVersion"])
    elif outline["is_copy"]:
        offered = None  # its version depends on its source
    else:
        offered = capacity_range(aws, engine, floor and version_to_create(aws, engine, floor))
    if offered and not offered[1] <= least <= most <= offered[2]:
        remedy = "upgrade it in a deploy of its own" if existing else "raise engine_version"
        return "{} {} scales from {:g} to {:g}; keep within that, or {}".format(engine, *offered, remedy)
    return {"id": lookup.query}


@_one_by_one
def host_clusters(aws: Aws, lookup: Lookup) -> Answer:
    name, guest = lookup.query, json.loads(lookup.within)
    if not (cluster := CLUSTER.describe(aws, name)):
        return f"there is no cluster {name!r} in {lookup.region}"
    tags = tag_map(cluster.get("TagList", []))
    if Owner.of(tags) == Owner(guest["installation"], guest["deployment"]) and RETAINED_TAG not in tags:
        return f"{name} is this deployment's own; add to its `members` instead"
    if cluster["Engine"] != guest["engine"]:
        return f"{name} runs {cluster['Engine']}, not {guest['engine']}"
    if guest["class"] == SERVERLESS and not cluster.get(SCALING):
        return f"{name} has no range of serverless capacity; have its owner set one, or give a fixed class"
    members = [member["DBInstanceIdentifier"] for member in cluster.get("DBClusterMembers", [])]
    if guest["name"] not in members and status_of(cluster) in ("stopped", "stopping", "deleting"):
        return f"{name} is {status_of(cluster)}, and RDS adds a member only to a running cluster"
    return {"is_empty": not members}


@_one_by_one
def snapshot_sources(aws: Aws, lookup: Lookup) -> Answer:
    outline = json.loads(lookup.within)
    if _itself(aws, outline):
        return {"id": lookup.query}
    noun = CLUSTER_SNAPSHOT if _noun(outline) is CLUSTER else SNAPSHOT
    if not (snapshot := noun.describe(aws, lookup.query, **snapshot_search(lookup.query))):
        return f"there is no snapshot {lookup.query!r} in {lookup.region}"
    return _misfit(lookup, snapshot, outline) or {"id": lookup.query}


@_one_by_one
def copy_sources(aws: Aws, lookup: Lookup) -> Answer:
    outline = json.loads(lookup.within)
    if _itself(aws, outline):
        return {"id": lookup.query}
    if not (source := _noun(outline).describe(aws, lookup.query)):
        return f"there is no database {lookup.query!r} in {lookup.region}"
    if status_of(source) == "stopped":
        return f"{lookup.query} is stopped; start it, or restore one of its snapshots"
    return _misfit(lookup, source, outline) or {"id": lookup.query}


@_one_by_one
def replica_sources(aws: Aws, lookup: Lookup) -> Answer:
    outline = json.loads(lookup.within)
    region = outline["source_region"]
    if replica := _itself(aws, outline):
        neighbour = replica["DBInstanceArn"].replace(f":{lookup.region}:", f":{region}:", 1)
        return {"id": arn_beside(neighbour, "db", lookup.query.lower())}
    if not (source := INSTANCE.describe(aws.in_region(region), lookup.query)):
        return f"there is no database {lookup.query!r} in {region}"
    if not source.get("BackupRetentionPeriod"):
        return f"{lookup.query} keeps no backups, which a replica needs; switch them on"
    if "MasterUserSecret" in source and dialect(source["Engine"]) != "sqlserver":
        return f"RDS manages the password of {lookup.query}, so it can have no replica; give it its own"
    return _misfit(lookup, source, outline) or {"id": source["DBInstanceArn"]}


def _noun(outline: Any) -> Noun:
    return CLUSTER if outline["engine"].startswith("aurora") else INSTANCE


def _itself(aws: Aws, outline: Any) -> Any:
    """A source matters only until the database exists."""
    return _noun(outline).describe(aws, outline["identifier"])


def _misfit(lookup: Lookup, source: Any, outline: Any) -> str | None:
    """A copy keeps these from its source, so a spec that says otherwise could never be met."""
    inherited = present(
        engine=source["Engine"],
        encrypted=source.get("StorageEncrypted", source.get("Encrypted", False)),
        username=source.get("MasterUsername"),
        database_name=source.get("DBName") or source.get("DatabaseName"),
    )
    for field, value in inherited.items():
        if str(outline.get(field, value)).lower() != str(value).lower():
            setting = f"{field}: {str(value).lower() if isinstance(value, bool) else value}"
            return f"a copy keeps the settings of {lookup.query} that cannot change; write {setting}"
    is_snapshot = "SnapshotType" in source  # which does not show its database's name
    if "database_name" in outline.keys() - inherited.keys() and not is_snapshot:
        return f"{lookup.query} has no database_name, so a copy has none; remove it"
    engine, version = source["Engine"], source["EngineVersion"]
    family = parameter_family(engine, version)
    if outline.get("family", family) != family:
        return (
            f"{lookup.query} runs {version}, so a copy starts with parameters of the family {family};"
            " set engine_version to match, and upgrade afterwards"
        )
    if major_version(engine, outline.get("version", version)) > major_version(engine, version):
        return f"{lookup.query} runs {version}; lower engine_version, or set allow_major_version_upgrade"
    return None
