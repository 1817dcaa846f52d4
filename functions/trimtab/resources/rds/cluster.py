"""An Aurora cluster. Its members are instances whose parent it is."""

from typing import Any

from trimtab.model.errors import Blocked, NotYet
from trimtab.model.graph import Props, pick, present
from trimtab.resources.base import Scope
from trimtab.resources.kind import Obstacle, Severity, Teardown, Work
from trimtab.resources.rds.calls import CLUSTER, CLUSTER_SNAPSHOT, INSTANCE, SUBNET_GROUP, status_of
from trimtab.resources.rds.database import Database
from trimtab.resources.rds.instance import is_foreign
from trimtab.resources.rds.origins import Origins
from trimtab.resources.rds.settings import SCALING


class Cluster(Database):
    name = "db_cluster"
    teardown = Teardown.CLUSTER
    noun = CLUSTER
    origins = Origins(CLUSTER, CLUSTER_SNAPSHOT, "restore_db_cluster_from_snapshot", "SnapshotIdentifier")

    def particulars(self, scope: Scope, described: Any) -> tuple[Props, Props]:
        name = described.get("DBSubnetGroup")
        group = name and scope.once(("subnet group", name), lambda: SUBNET_GROUP.describe(scope.aws, name))
        props = present(
            DBSubnetGroupName=name,
            VpcId=group and group["VpcId"],
            DBClusterParameterGroupName=described.get("DBClusterParameterGroup"),
            StorageType=described.get("StorageType") or "aurora",  # RDS leaves the standard type out
        )
        if scaling := described.get(SCALING):
            props[SCALING] = pick(scaling, "MinCapacity", "MaxCapacity", "SecondsUntilAutoPause")
        hosts = {"endpoint": described.get("Endpoint"), "reader_endpoint": described.get("ReaderEndpoint")}
        return props, hosts | {"port": described.get("Port")}

    def guard(self, scope: Scope, work: Work) -> list[Obstacle]:
        obstacles = super().guard(scope, work)
        if foreign := [member for member in _members(work) if is_foreign(scope, member)]:
            obstacles.append(
                Obstacle(f"it has members that are not ours: {', '.join(foreign)}", Severity.HOLD)
            )
        return obstacles

    def delete(self, scope: Scope, work: Work) -> None:
        status = status_of(work.held.raw)
        if status == "deleting":
            return
        if status == "stopped":
            raise Blocked("it is stopped, and RDS deletes only a running cluster; start it")
        snapshot = self.final_snapshot(scope, work)
        members = [INSTANCE.describe(scope.aws, member) for member in _members(work)]
        for member in filter(None, members):
            if status_of(member) != "deleting":
                INSTANCE.delete(scope.aws, member["DBInstanceIdentifier"], SkipFinalSnapshot=True)
        if any(members):
            raise NotYet("its members are being deleted")
        CLUSTER.delete(scope.aws, work.node.name, **snapshot)


def _members(work: Work) -> list[str]:
    return [member["DBInstanceIdentifier"] for member in work.held.raw.get("DBClusterMembers", [])]
