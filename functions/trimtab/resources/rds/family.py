"""The kinds, sources and lookups of databases."""

from trimtab.resources.family import Family
from trimtab.resources.rds import discovery, lookups
from trimtab.resources.rds.cluster import Cluster
from trimtab.resources.rds.groups import ClusterParameterGroup, ParameterGroup, SubnetGroup
from trimtab.resources.rds.instance import Instance
from trimtab.resources.rds.secret import Secret

RDS = Family(
    kinds=(SubnetGroup, ParameterGroup, ClusterParameterGroup, Secret, Cluster, Instance),
    sources=(
        discovery.SubnetGroups,
        discovery.ParameterGroups,
        discovery.ClusterParameterGroups,
        discovery.Secrets,
        discovery.Clusters,
        discovery.Instances,
    ),
    finders={
        "kms_key": lookups.kms_keys,
        "db_password": lookups.passwords,
        "db_secret": lookups.own_secrets,
        "db_username": lookups.usernames,
        "db_family": lookups.families,
        "db_snapshot_source": lookups.snapshot_sources,
        "db_copy_source": lookups.copy_sources,
        "db_replica_source": lookups.replica_sources,
    },
)
