"""Databases that start as a copy: of a snapshot, of a point in time, or as a read replica."""

from dataclasses import dataclass
from datetime import datetime

from trimtab.model.database_engines import version_numbers
from trimtab.model.errors import Blocked, NotYet
from trimtab.model.graph import Props, pick, present
from trimtab.resources.base import Scope
from trimtab.resources.kind import Work
from trimtab.resources.rds.calls import CLUSTER, Noun, region_of, send, snapshot_search, status_of
from trimtab.resources.rds.versions import version_to_upgrade_to
from trimtab.resources.tagging import tag_list

# A stored format. A copy carries it until it has the settings that the copying call cannot take.
SETUP_TAG = "trimtab:setup"
_PENDING = "pending"  # or else its value names the snapshot that was taken for this copy

_TIMES = ("RestoreTime", "RestoreToTime")
# The source decides these. What the spec asks beyond that is a modification afterwards.
_FROM_THE_SOURCE = ("AllocatedStorage", "DBName", "DatabaseName", "EngineVersion", "ManageMasterUserPassword")
# RDS would judge these against the source's size, so they wait for that modification too.
_BY_SIZE = ("Iops", "StorageThroughput", "MaxAllocatedStorage")


def is_point_in_time(props: Props) -> bool:
    return bool(pick(props, "UseLatestRestorableTime", *_TIMES))


def is_replica(props: Props) -> bool:
    return "SourceDBInstanceIdentifier" in props and not is_point_in_time(props)


@dataclass(frozen=True)
class Copy:
    operation: str
    request: Props
    setup: str = _PENDING


@dataclass(frozen=True)
class Origins:
    database: Noun
    snapshot: Noun
    from_snapshot: str  # the operation
    snapshot_field: str

    def prepare(self, scope: Scope, work: Work) -> Copy | None:
        """The call that makes the copy; None for an empty database."""
        props, name = work.node.props, work.node.name
        later = {*_FROM_THE_SOURCE, *_BY_SIZE}
        if "Iops" in props:  # io1 and io2 cannot be asked for without it
            later.add("StorageType")
        request = {field: value for field, value in props.items() if field not in later}
        request |= self.database.named(name)
        if is_replica(props):
            request.pop("DBParameterGroupName", None)  # most engines refuse it here
            region = region_of(props["SourceDBInstanceIdentifier"])
            request |= present(SourceRegion=None if region == scope.aws.region else region)
            return Copy("create_db_instance_read_replica", request)
        if is_point_in_time(props):
            request |= {field: datetime.fromisoformat(time) for field, time in pick(props, *_TIMES).items()}
            operation = f"restore_{self.database.method}_to_point_in_time"
            return Copy(operation, request | {"TargetDBInstanceIdentifier": name})
        if "SnapshotOf" in props:
            seed = self._take_seed(scope, work)
            return Copy(self.from_snapshot, request | self._restoring(scope, props, seed), seed)
        if snapshot := props.get(self.snapshot_field):
            return Copy(self.from_snapshot, request | self._restoring(scope, props, snapshot))
        return None

    def waiting_for(self, scope: Scope, work: Work) -> str | None:
        """Why the copy cannot be made yet."""
        if "SnapshotOf" in work.node.props:
            seed = self.snapshot.describe(scope.aws, _seed_name(work))
            if seed and status_of(seed) == "creating":
                return f"a snapshot of {work.node.props['SnapshotOf']} is being taken"
        return None

    def discard_seed(self, scope: Scope, work: Work) -> None:
        seed = work.held.tags[work.held.id].get(SETUP_TAG, _PENDING)
        if seed.startswith(_seed_prefix(work)):
            self.snapshot.delete(scope.aws, seed)

    def _restoring(self, scope: Scope, props: Props, snapshot: str) -> Props:
        """A cluster is upgraded as it is restored: afterwards it would need a member first."""
        request: Props = {self.snapshot_field: snapshot}
        if self.database is CLUSTER and (floor := props.get("EngineVersion")):
            source = self.snapshot.describe(scope.aws, snapshot, **snapshot_search(snapshot))
            if source and version_numbers(held := source["EngineVersion"]) < version_numbers(floor):
                request["EngineVersion"] = version_to_upgrade_to(scope.aws, props["Engine"], held, floor)
        return request

    def _take_seed(self, scope: Scope, work: Work) -> str:
        name, source = _seed_name(work), work.node.props["SnapshotOf"]
        seed = self.snapshot.describe(scope.aws, name)
        if not seed:
            request = self.database.named(source) | self.snapshot.named(name) | {"Tags": tag_list(work.tags)}
            seed = send(scope.aws, f"create_{self.snapshot.method}", request)[self.snapshot.field]
        if status_of(seed) == "creating":
            raise NotYet(f"a snapshot of {source} is being taken")
        if status_of(seed) != "available":
            raise Blocked(f"the snapshot {name} is {status_of(seed)}; delete it and apply again")
        return name


def _seed_prefix(work: Work) -> str:
    return f"{work.node.name[:44].rstrip('-')}-seed-"


def _seed_name(work: Work) -> str:
    return _seed_prefix(work) + work.entry.nonce[:12]
