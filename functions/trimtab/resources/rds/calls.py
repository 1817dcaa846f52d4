"""What every RDS kind needs to call RDS."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

from botocore.exceptions import ClientError

from trimtab.aws import Aws, error_code, error_text, ignoring
from trimtab.model.errors import NotYet
from trimtab.model.graph import Props, pick, present
from trimtab.resources.repeats import unless_gone
from trimtab.resources.tagging import Tagging, Tags, tag_list, tag_map

# Busy, or a write landed and its reply was lost. Another look settles it.
_UNSETTLED = {
    "DBClusterAlreadyExistsFault",
    "DBInstanceAlreadyExists",
    "DBParameterGroupAlreadyExists",
    "DBSubnetGroupAlreadyExists",
    "InvalidDBClusterSnapshotStateFault",
    "InvalidDBClusterStateFault",
    "InvalidDBInstanceState",
    "InvalidDBParameterGroupState",
    "InvalidDBSnapshotState",
    "InvalidDBSubnetGroupStateFault",
    "ResourceExistsException",
}
# Every group that we name was made or found a moment ago, so RDS has yet to hear of it.
_NOT_SEEN_YET = {"DBClusterParameterGroupNotFound", "DBParameterGroupNotFound", "DBSubnetGroupNotFoundFault"}
# The same for a security group, and for the role that an account's first create makes. They have no codes.
_NOT_SEEN_YET_TEXT = re.compile(
    "invalid security group|service.?linked.?role|missing necessary credentials", re.IGNORECASE
)


@contextmanager
def patiently() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code, text = error_code(error), error_text(error)
        is_early = code.startswith("InvalidParameter") and _NOT_SEEN_YET_TEXT.search(text)
        if is_early or code in _UNSETTLED | _NOT_SEEN_YET:
            raise NotYet(text) from None
        raise


def send(aws: Aws, operation: str, request: Mapping[str, Any]) -> Any:
    with patiently():
        return _call(aws, operation, request)


def _call(aws: Aws, operation: str, request: Mapping[str, Any]) -> Any:
    """Sends the fields that this operation takes. RDS has many ways to create, each with its own subset."""
    meta = aws.rds.meta
    shape: Any = meta.service_model.operation_model(meta.method_to_api_mapping[operation]).input_shape
    return getattr(aws.rds, operation)(**pick(request, *shape.members))


@dataclass(frozen=True)
class Noun:
    """One of RDS's resources. The API names all of their fields and operations alike."""

    field: str  # as in DBInstanceIdentifier
    method: str  # as in describe_db_instances
    absent: str  # the error code
    suffix: str = "Identifier"

    def named(self, name: str) -> Props:
        return {self.field + self.suffix: name}

    def describe(self, aws: Aws, name: str, **more: Any) -> Any:
        with ignoring(self.absent):
            reply = getattr(aws.rds, f"describe_{self.method}s")(**self.named(name), **more)
            return next(iter(reply[f"{self.field}s"]), None)
        return None

    def delete(self, aws: Aws, name: str, **more: Any) -> None:
        # The right to delete rests on our tags, and what has gone has none.
        with (
            patiently(),
            ignoring(self.absent),
            unless_gone("AccessDenied", lambda: self.describe(aws, name)),
        ):
            _call(aws, f"delete_{self.method}", self.named(name) | more)


INSTANCE = Noun("DBInstance", "db_instance", "DBInstanceNotFound")
CLUSTER = Noun("DBCluster", "db_cluster", "DBClusterNotFoundFault")
SNAPSHOT = Noun("DBSnapshot", "db_snapshot", "DBSnapshotNotFound")
CLUSTER_SNAPSHOT = Noun("DBClusterSnapshot", "db_cluster_snapshot", "DBClusterSnapshotNotFoundFault")
SUBNET_GROUP = Noun("DBSubnetGroup", "db_subnet_group", "DBSubnetGroupNotFoundFault", "Name")
PARAMETER_GROUP = Noun("DBParameterGroup", "db_parameter_group", "DBParameterGroupNotFound", "Name")
CLUSTER_PARAMETER_GROUP = Noun(
    "DBClusterParameterGroup", "db_cluster_parameter_group", "DBParameterGroupNotFound", "Name"
)


def snapshot_search(snapshot: str) -> Props:
    """Without these, RDS does not find a shared or an automated snapshot."""
    return present(
        IncludeShared=True if region_of(snapshot) else None,
        SnapshotType="automated" if snapshot.split(":")[-2:-1] == ["rds"] else None,
    )


def status_of(described: Any) -> str:
    return str(described.get("DBInstanceStatus") or described["Status"])


def region_of(name: str) -> str | None:
    """None unless it is an ARN."""
    parts = name.split(":")
    return parts[3] if parts[0] == "arn" and len(parts) > 3 else None


def arn_beside(arn: str, resource_type: str, name: str) -> str:
    """RDS names a related resource by ARN only when it is in another region."""
    return name if region_of(name) else ":".join([*arn.split(":")[:5], resource_type, name])


class _RdsTagging(Tagging):
    batch_size: ClassVar[int] = 1

    def read(self, aws: Aws, ids: Sequence[str]) -> dict[str, Tags]:
        with patiently():
            return {arn: tag_map(aws.rds.list_tags_for_resource(ResourceName=arn)["TagList"]) for arn in ids}

    def add(self, aws: Aws, resource: str, tags: Tags) -> None:
        send(aws, "add_tags_to_resource", {"ResourceName": resource, "Tags": tag_list(tags)})

    def remove(self, aws: Aws, resource: str, keys: Sequence[str]) -> None:
        send(aws, "remove_tags_from_resource", {"ResourceName": resource, "TagKeys": keys})


RDS_TAGS = _RdsTagging()
