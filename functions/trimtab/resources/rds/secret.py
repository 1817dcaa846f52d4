"""A secret with a generated password, for a database whose password RDS cannot manage."""

import json
from collections.abc import Sequence
from typing import Any, ClassVar

from trimtab.aws import Aws, ignoring
from trimtab.model.changes import Diff
from trimtab.model.errors import Blocked
from trimtab.model.graph import present
from trimtab.model.ownership import Owner, describe_owner
from trimtab.model.stages import Stage
from trimtab.resources.base import Resource, Scope
from trimtab.resources.kind import Found, Teardown, Work
from trimtab.resources.rds.calls import patiently
from trimtab.resources.tagging import Tagging, Tags, tag_list, tag_map

_LENGTH = 30  # the most that Oracle takes
_RECOVERY_DAYS = 7


def describe_secret(aws: Aws, name: str) -> Any:
    with ignoring("ResourceNotFoundException"):
        return aws.secretsmanager.describe_secret(SecretId=name)
    return None


class _SecretTagging(Tagging):
    batch_size: ClassVar[int] = 1

    def read(self, aws: Aws, ids: Sequence[str]) -> dict[str, Tags]:
        return {arn: tag_map((describe_secret(aws, arn) or {}).get("Tags", [])) for arn in ids}

    def add(self, aws: Aws, resource: str, tags: Tags) -> None:
        aws.secretsmanager.tag_resource(SecretId=resource, Tags=tag_list(tags))

    def remove(self, aws: Aws, resource: str, keys: Sequence[str]) -> None:
        aws.secretsmanager.untag_resource(SecretId=resource, TagKeys=keys)


class Secret(Resource):
    name = "db_secret"
    stage = Stage.PREREQUISITES
    teardown = Teardown.FOUNDATION
    tagging = _SecretTagging()

    def observe(self, scope: Scope, work: Work) -> Found | None:
        described = describe_secret(scope.aws, work.node.name)
        return _found(described) if described and not described.get("DeletedDate") else None

    def diff(self, work: Work) -> Diff:
        return Diff()  # its value is written once

    def create(self, scope: Scope, work: Work) -> Found:
        client, props = scope.aws.secretsmanager, work.node.props
        if deleted := describe_secret(scope.aws, work.node.name):  # it keeps its name while recoverable
            found = _found(deleted)
            if (owner := Owner.of(found.tags[found.id])) != scope.owner:
                raise Blocked(f"a deleted secret has its name, and {describe_owner(owner)}")
            client.restore_secret(SecretId=found.id)
            found.owned = [found.id]
            # The password stays, since a database may still hold it. A new one may have another user.
            held = secret_fields(client.get_secret_value(SecretId=found.id))
            if (wanted := held | present(username=props.get("Username"))) != held:
                client.put_secret_value(SecretId=found.id, SecretString=json.dumps(wanted))
            return found
        with patiently():
            reply = client.create_secret(
                Name=work.node.name,
                Description=props["Description"],
                SecretString=_new_value(scope, work),
                Tags=tag_list(work.tags),
            )
        return _found(reply)

    def delete(self, scope: Scope, work: Work) -> None:
        with ignoring("ResourceNotFoundException"):
            scope.aws.secretsmanager.delete_secret(SecretId=work.held.id, RecoveryWindowInDays=_RECOVERY_DAYS)


def _new_value(scope: Scope, work: Work) -> str:
    reply = scope.aws.secretsmanager.get_random_password(PasswordLength=_LENGTH, ExcludePunctuation=True)
    return json.dumps(present(username=work.node.props.get("Username"), password=reply["RandomPassword"]))


def secret_fields(reply: Any) -> dict[str, object]:
    """A secret is a JSON object as RDS writes them, or else the password itself."""
    text = reply.get("SecretString", "")
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        fields = None
    return fields if isinstance(fields, dict) else {"password": text}


def _found(described: Any) -> Found:
    arn = described["ARN"]
    return Found(arn, {}, handles=[arn], tags={arn: tag_map(described.get("Tags", []))})
