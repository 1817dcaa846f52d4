"""Databases and what they stand on. RDS describes one at a time, so the kinds themselves confirm."""

from collections.abc import Sequence
from dataclasses import replace

from trimtab.model.database_engines import ON_DELETE_TAG
from trimtab.model.options import Options
from trimtab.resources.base import Scope
from trimtab.resources.kind import Work
from trimtab.resources.rds.membership import is_guest
from trimtab.resources.sources import Sighting, Source


class _Named(Source):
    def name_of(self, arn: str) -> str:
        return arn.rpartition(":")[2]

    def confirm(self, scope: Scope, sightings: Sequence[Sighting]) -> dict[Sighting, Work]:
        return {one: self.unobserved(one, self.name_of(one.id)) for one in sightings}


class Clusters(_Named):
    kind = "db_cluster"
    arn_type = "rds:cluster"

    def complete(self, work: Work) -> None:
        super().complete(work)
        retain = work.held.tags[work.held.id].get(ON_DELETE_TAG) not in ("snapshot", "delete")
        work.node = work.entry.node = replace(work.node, options=Options(retain=retain))

    def made_at(self, work: Work) -> int:
        made = work.held.raw.get("ClusterCreateTime") or work.held.raw.get("InstanceCreateTime")
        return int(made.timestamp()) if made else 0


class Instances(Clusters):
    kind = "db_instance"
    arn_type = "rds:db"

    def complete(self, work: Work) -> None:
        super().complete(work)
        cluster = work.held.raw.get("DBClusterIdentifier")
        if cluster and not is_guest(work):  # it stays or goes as its cluster does
            work.node = work.entry.node = replace(work.node, options=Options())
            work.entry.parent = f"{Clusters.kind}:{work.node.region}:{cluster}"


class SubnetGroups(_Named):
    kind = "db_subnet_group"
    arn_type = "rds:subgrp"


class ParameterGroups(_Named):
    kind = "db_parameter_group"
    arn_type = "rds:pg"


class ClusterParameterGroups(_Named):
    kind = "db_cluster_parameter_group"
    arn_type = "rds:cluster-pg"


class Secrets(_Named):
    kind = "db_secret"
    arn_type = "secretsmanager:secret"

    def id_of(self, arn: str) -> str | None:
        return None if ":secret:rds!" in arn else arn  # RDS's own, which goes with its database

    def name_of(self, arn: str) -> str:
        return super().name_of(arn).rpartition("-")[0]  # less the random suffix
