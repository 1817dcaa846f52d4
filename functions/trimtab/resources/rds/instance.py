"""An RDS instance: standalone, a read replica, or a member of an Aurora cluster."""

from typing import Any

from trimtab.aws import ignoring
from trimtab.model.changes import Diff
from trimtab.model.errors import Blocked
from trimtab.model.graph import Props, pick
from trimtab.model.ownership import Owner
from trimtab.resources.base import Scope
from trimtab.resources.kind import Obstacle, Severity, Teardown, Work
from trimtab.resources.rds.calls import CLUSTER, INSTANCE, SNAPSHOT, arn_beside, region_of, status_of
from trimtab.resources.rds.database import Database, protections
from trimtab.resources.rds.origins import Origins, is_replica
from trimtab.resources.rds.passwords import SOURCE_TAG
from trimtab.resources.tagging import tag_map


class Instance(Database):
    name = "db_instance"
    teardown = Teardown.SERVER
    immutable = (*Database.immutable, "DBClusterIdentifier", "ReplicaOf")
    noun = INSTANCE
    origins = Origins(INSTANCE, SNAPSHOT, "restore_db_instance_from_db_snapshot", "DBSnapshotIdentifier")

    def particulars(self, scope: Scope, described: Any) -> tuple[Props, Props]:
        arn, endpoint = described["DBInstanceArn"], described.get("Endpoint", {})
        props = pick(described.get("DBSubnetGroup", {}), "DBSubnetGroupName", "VpcId")
        props["Port"] = endpoint.get("Port")
        for group in described.get("DBParameterGroups", []):
            props["DBParameterGroupName"] = group["DBParameterGroupName"]
        if cluster := described.get("DBClusterIdentifier"):
            props["ClusterArn"] = arn_beside(arn, "cluster", cluster)
        if source := described.get("ReadReplicaSourceDBInstanceIdentifier"):
            props["SourceArn"] = arn_beside(arn, "db", source)
        return props, {"endpoint": endpoint.get("Address"), "port": endpoint.get("Port")}

    def diff(self, work: Work) -> Diff:
        diff, found, props = super().diff(work), work.held, work.node.props
        if diff.touches("Status"):
            return diff
        diff.add(
            "DBClusterIdentifier", found.raw.get("DBClusterIdentifier"), props.get("DBClusterIdentifier")
        )
        held = found.props.get("SourceArn")
        wanted = props["SourceDBInstanceIdentifier"] if is_replica(props) else None
        if wanted and not held and SOURCE_TAG not in found.tags[found.id]:
            diff.notes.append("it has been promoted and no longer follows its source; remove replica_of")
        else:
            diff.add("ReplicaOf", held, wanted)
        return diff

    def guard(self, scope: Scope, work: Work) -> list[Obstacle]:
        if "ClusterArn" in work.held.props:
            return []  # the data is the cluster's, and so is the say in it
        obstacles = super().guard(scope, work)
        replicas = work.held.raw.get("ReadReplicaDBInstanceIdentifiers", [])
        if foreign := [replica for replica in replicas if is_foreign(scope, replica)]:
            reason = f"it has replicas that are not ours, which RDS would promote: {', '.join(foreign)}"
            obstacles.append(Obstacle(reason, Severity.DEPENDED_ON))
        return obstacles

    def delete(self, scope: Scope, work: Work) -> None:
        if status_of(work.held.raw) == "deleting":
            return
        if "ClusterArn" not in work.held.props:
            INSTANCE.delete(scope.aws, work.node.name, **self.final_snapshot(scope, work))
            return
        # Without a ledger, nothing shows that the cluster is to keep other members.
        if not work.entry.parent:
            cluster = CLUSTER.describe(scope.aws, work.held.raw["DBClusterIdentifier"])
            if cluster and (reasons := protections(cluster, {})):
                raise Blocked(f"its cluster stays: {reasons[0].reason}")
        INSTANCE.delete(scope.aws, work.node.name, SkipFinalSnapshot=True)


def is_foreign(scope: Scope, instance: str) -> bool:
    """One that we may not read is not ours either."""
    with ignoring("AccessDenied"):
        described = INSTANCE.describe(scope.aws.in_region(region_of(instance)), instance)
        return bool(described) and Owner.of(tag_map(described.get("TagList", []))) != scope.owner
    return True
