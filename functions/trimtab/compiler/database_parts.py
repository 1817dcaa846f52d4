"""What a database stands on: its network, its parameter groups and its password's secret."""

import json
from dataclasses import dataclass

from trimtab.compiler.builder import Builder
from trimtab.compiler.network import Door, add_ingress, add_security_group, look_up_attached, look_up_subnets
from trimtab.model.database_engines import DEFAULT_USERNAME, dialect, parameter_family
from trimtab.model.graph import Props, Ref, present
from trimtab.model.lookups import MISSING, Fact, Lookup
from trimtab.spec.databases import Database

_PARAMETER_KINDS = {"parameters": "db_parameter_group", "cluster_parameters": "db_cluster_parameter_group"}


@dataclass(frozen=True)
class Site:
    """One database of the spec, and where it goes."""

    builder: Builder
    name: str

    @property
    def database(self) -> Database:
        return self.builder.spec.databases[self.name]

    @property
    def key(self) -> str:
        return f"db/{self.name}"

    @property
    def path(self) -> str:
        return f"databases.{self.name}"

    @property
    def region(self) -> str:
        return self.database.region or self.builder.region

    @property
    def identifier(self) -> str:
        """No setting goes into it, so no change of settings can make a second database."""
        return self.database.name or self.builder.owner.name(self.key, self.name, None, limit=63)

    @property
    def source(self) -> "Site | None":
        """The database in this spec that it is a replica of."""
        origin = self.database.replica_of
        return Site(self.builder, origin.database) if origin and origin.database else None

    @property
    def source_region(self) -> str:
        if self.source:
            return self.source.region
        arn = str(self.database.replica_of and self.database.replica_of.existing).split(":")
        return arn[3] if len(arn) > 3 else self.builder.region

    @property
    def encrypted(self) -> bool:
        return self.source.encrypted if self.source else self.database.encrypted

    @property
    def outline(self) -> str:
        """What a lookup needs to know of it to judge a source."""
        database = self.database
        # A key encrypts what is restored from a snapshot, whether or not the snapshot was encrypted.
        is_rekeyed = database.kms_key and database.restore and not database.restore.point_in_time_of
        starts_tuned = database.restore and (database.parameters or database.cluster_parameters)
        fixed = present(
            identifier=database.member_of or self.identifier,  # what holds the data
            source_region=self.source_region,
            engine=database.engine,
            encrypted=None if is_rekeyed else self.encrypted,
            username=database.username,
            database_name=database.database_name,
            version=None if database.allow_major_version_upgrade else database.engine_version,
            family=_stated_family(database) if starts_tuned else None,
        )
        return json.dumps(fixed, sort_keys=True)

    def ask(self, kind: str, query: str, field: str, within: str = "", optional: bool = False) -> Fact:
        """Asked by every deploy, even by ARN: these answers can change."""
        path = f"{self.path}.{field}"
        return self.builder.facts(Lookup(kind, query, self.region, within, optional=optional, path=path))

    def add(self, part: str, kind: str, fixed: object, props: Props, output: str = "name") -> Ref:
        key = f"{self.key}/{part}"
        name = self.builder.owner.name(key, f"{self.name}-{part}", fixed, limit=100)
        description = f"Trimtab {self.builder.owner.deployment} {self.key}"
        field = "DBSubnetGroupDescription" if kind == "db_subnet_group" else "Description"
        self.builder.add(key, kind, name, {field: description, **props}, region=self.region)
        return Ref(key, output)


def add_network(site: Site, port: int) -> Props:
    builder, database, path = site.builder, site.database, site.path
    subnets = look_up_subnets(builder, database.subnets, f"{path}.subnets", False, site.region)
    if all(subnets) and len({subnet["zone"] for subnet in subnets}) < 2:
        builder.refuse(f"{path}.subnets", f"all are in {subnets[0]['zone']}; RDS needs two zones")
    vpc = subnets[0]["vpc"]
    own = add_security_group(builder, site.key, site.name, vpc, site.region)
    add_ingress(builder, site.key, [Door("tcp", port, database.allow_from, f"{path}.allow_from")])
    others = look_up_attached(builder, database.security_groups, path, vpc, site.region)
    ids = list(dict.fromkeys(subnet["id"] for subnet in subnets))
    return {
        "DBSubnetGroupName": site.add("subnet-group", "db_subnet_group", vpc, {"SubnetIds": ids}),
        "VpcSecurityGroupIds": [own, *dict.fromkeys(others)],
        "VpcId": vpc,  # never sent: it shows a move to another VPC before anything has changed
    }


def add_parameter_group(site: Site, field: str) -> Ref | None:
    if not (parameters := getattr(site.database, field)):
        return None
    family = _family(site)
    props = {"DBParameterGroupFamily": family, "Parameters": dict(parameters)}
    return site.add(field.replace("_", "-"), _PARAMETER_KINDS[field], family, props)


def _stated_family(database: Database) -> str | None:
    return database.parameter_family or parameter_family(database.engine, database.engine_version or "")


def _family(site: Site) -> str:
    database = site.database
    if family := _stated_family(database):
        return family
    if site.source:
        return _family(site.source)
    if database.restore or database.replica_of:
        reason = "is needed to choose the family of a copy's parameters; give the source's major version"
        site.builder.refuse(f"{site.path}.engine_version", reason)
    found: str = site.ask("db_family", database.engine_version or "", "engine_version", site.outline)[
        "family"
    ]
    return found


def add_password(site: Site) -> Props:
    """Says where the password is. Only the call that sends it to RDS ever reads it."""
    database = site.database
    if database.replica_of:
        return {}
    if database.password_secret:
        secret = site.ask("db_password", database.password_secret, "password_secret", database.engine)
        return present(PasswordSecretArn=secret["id"], PasswordSecretVersion=secret.get("version"))
    if not _needs_own_secret(site):
        return {"ManageMasterUserPassword": True}
    default = None if database.restore else DEFAULT_USERNAME
    username = database.username or (
        site.ask("db_username", default or "", "username", site.outline).get("username", default)
    )
    return {"PasswordSecretArn": site.add("secret", "db_secret", None, present(Username=username), "id")}


def _needs_own_secret(site: Site) -> bool:
    """RDS makes no replica of a database whose password it manages, except on SQL Server."""
    builder, database = site.builder, site.database
    if database.is_cluster or dialect(database.engine) == "sqlserver":
        return False
    if any(
        one.replica_of and one.replica_of.database == site.name for one in builder.spec.databases.values()
    ):
        return True
    # It keeps a secret that it has, so that removing the last replica does not change the password.
    name = builder.owner.name(f"{site.key}/secret", f"{site.name}-secret", None, limit=100)
    secret = site.ask("db_secret", name, "password_secret", optional=True)
    return bool(secret) and secret != MISSING
