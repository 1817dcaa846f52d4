"""An RDS instance: standalone, a read replica, or a member of an Aurora cluster."""

from collections.abc import Sequence
from typing import Any

from trimtab.aws import concurrently, ignoring
from trimtab.model.changes import Diff
from trimtab.model.entries import Deferred
from trimtab.model.errors import Blocked, NotYet
from trimtab.model.graph import Props, pick
from trimtab.model.ownership import Owner
from trimtab.resources.base import Failure, Scope, attempt
from trimtab.resources.kind import Found, Obstacle, Severity, Teardown, Work
from trimtab.resources.rds import membership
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
        if "ClusterArn" in found.props and diff.touches("DBInstanceClass"):
            diff.notes.append(
                "a new class restarts it, and its cluster is out meanwhile if it is the only member"
            )
        return diff

    def create(self, scope: Scope, work: Work) -> Found:
        found = super().create(scope, work)
        if cluster := work.node.props.get("DBClusterIdentifier"):
            membership.note_newcomer(scope, work.node.name, cluster)
        return found

    def update_all(self, scope: Scope, works: Sequence[Work]) -> list[Failure | None]:
        restarting = [work for work in works if membership.restarts_now(work)]

        def update(work: Work) -> None:
            if membership.restarts_now(work):
                if membership.is_guest(work) and (reason := membership.why_needed(scope, work)):
                    raise Blocked(f"a new class would restart it now, and {reason}")
                turns = scope.once("turns", lambda: membership.take_turns(scope, restarting))
                if reason := turns.get(work.node.name):
                    raise NotYet(reason)
            self.update(scope, work)

        return concurrently(lambda work: attempt(lambda: update(work)), works)

    def ready(self, scope: Scope, work: Work) -> str | None:
        reason = super().ready(scope, work)
        if not reason and work.found and isinstance(work.entry.phase, Deferred):
            work.diff = self.diff(work)
            if membership.restarts_now(work):
                return membership.awaited_before_restart(scope, work)
        return reason

    def guard(self, scope: Scope, work: Work) -> list[Obstacle]:
        if membership.is_guest(work):
            reason = status_of(work.held.raw) != "deleting" and membership.why_needed(scope, work)
            return super().guard(scope, work) + ([Obstacle(reason, Severity.DEPENDED_ON)] if reason else [])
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
        is_guest = membership.is_guest(work)
        if is_guest and (reason := membership.why_needed(scope, work)):  # a failover may have come between
            raise Blocked(reason)
        if is_guest or "ClusterArn" not in work.held.props:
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
