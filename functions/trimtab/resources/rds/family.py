"""The kinds, sources and lookups of databases."""

from trimtab.model.entries import Entry
from trimtab.resources.family import Drift, Family
from trimtab.resources.rds import discovery, lookups
from trimtab.resources.rds.cluster import Cluster
from trimtab.resources.rds.groups import ClusterParameterGroup, ParameterGroup, SubnetGroup
from trimtab.resources.rds.instance import Instance
from trimtab.resources.rds.secret import Secret


def _by_name(service: str, calls: str) -> Drift:
    """Callers give a name far more often than an ARN."""

    def name(entry: Entry) -> list[str]:
        return [entry.node.name]

    return Drift({service: calls}, name)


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
        "db_capacity": lookups.capacities,
        "db_host_cluster": lookups.host_clusters,
        "db_snapshot_source": lookups.snapshot_sources,
        "db_copy_source": lookups.copy_sources,
        "db_replica_source": lookups.replica_sources,
    },
    drift={
        SubnetGroup: _by_name("rds", "DeleteDBSubnetGroup ModifyDBSubnetGroup RemoveTagsFromResource"),
        ParameterGroup: _by_name(
            "rds",
            "DeleteDBParameterGroup ModifyDBParameterGroup ResetDBParameterGroup RemoveTagsFromResource",
        ),
        ClusterParameterGroup: _by_name(
            "rds",
            "DeleteDBClusterParameterGroup ModifyDBClusterParameterGroup ResetDBClusterParameterGroup"
            " RemoveTagsFromResource",
        ),
        Secret: _by_name("secretsmanager", "DeleteSecret UntagResource"),
        Cluster: _by_name("rds", "DeleteDBCluster ModifyDBCluster RemoveTagsFromResource"),
        Instance: _by_name(
            "rds", "DeleteDBInstance ModifyDBInstance PromoteReadReplica RemoveTagsFromResource"
        ),
    },
)
