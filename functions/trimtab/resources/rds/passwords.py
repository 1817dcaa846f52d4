"""The master password. It is read for the one call that sends it, and kept nowhere.

RDS cannot say which password it holds, so tags on the database say where it came from.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from trimtab.aws import Aws
from trimtab.model.changes import Diff
from trimtab.model.database_engines import dialect
from trimtab.model.errors import Blocked
from trimtab.model.graph import Props
from trimtab.resources.failures import redacting
from trimtab.resources.kind import Work
from trimtab.resources.rds.secret import secret_fields
from trimtab.resources.tagging import Tags

# Stored formats.
SOURCE_TAG = "trimtab:password-from"  # a secret's ARN, MANAGED or INHERITED
VERSION_TAG = "trimtab:password-version"  # of a secret that the spec names
MANAGED = "rds"
INHERITED = "restore"

FIELDS = ("PasswordSource", "PasswordSecretVersion")
_LONGEST = {"mysql": 41, "mariadb": 41, "oracle": 30}


def wanted_tags(props: Props) -> Tags:
    if "PasswordSecretArn" in props:
        return {SOURCE_TAG: props["PasswordSecretArn"], VERSION_TAG: props.get("PasswordSecretVersion", "")}
    return {SOURCE_TAG: MANAGED} if props.get("ManageMasterUserPassword") else {}


def secret_arn(described: Any, tags: Mapping[str, str]) -> str | None:
    source = tags.get(SOURCE_TAG, "")
    managed: str | None = described.get("MasterUserSecret", {}).get("SecretArn")
    return managed or (source if source.startswith("arn:") else None)


def diff_password(diff: Diff, work: Work) -> None:
    """Only a change of the spec changes a password: applications hold it."""
    found, props = work.held, work.node.props
    held, wanted = found.tags[found.id], wanted_tags(props)
    if not wanted:
        return
    is_managed = "MasterUserSecret" in found.raw
    if SOURCE_TAG not in held and "PasswordSecretVersion" not in props:
        if not is_managed:
            diff.notes.append("it keeps the password that it came with; set password_secret to change it")
    elif held.get(SOURCE_TAG) != wanted[SOURCE_TAG]:
        diff.add("PasswordSource", held.get(SOURCE_TAG), wanted[SOURCE_TAG])
        if held.get(SOURCE_TAG) != INHERITED:
            diff.notes.append("its password moves to another secret; read secret_arn again")
    elif is_managed != (wanted[SOURCE_TAG] == MANAGED):
        diff.notes.append("someone else has changed how its password is managed, and that stays")
    elif not is_managed:
        diff.add("PasswordSecretVersion", held.get(VERSION_TAG, ""), wanted[VERSION_TAG])


def password_problem(password: object, engine: str) -> str | None:
    """Never quotes it."""
    if not isinstance(password, str) or not password:
        return 'it must hold the password as text, or JSON with the text field "password"'
    longest = _LONGEST.get(dialect(engine), 99 if engine.startswith("aurora") else 128)
    if not 8 <= len(password) <= longest:
        return f"{engine} needs a password of 8 to {longest} characters"
    forbidden = "/\"@&'" if dialect(engine) == "oracle" else '/"@'
    if not re.fullmatch(r"[!-~]+", password) or set(password) & set(forbidden):
        return f"{engine} needs a password of printable ASCII, with no space or any of {' '.join(forbidden)}"
    return None


@contextmanager
def password_fields(aws: Aws, props: Props, is_managed: bool = False) -> Iterator[Props]:
    """The fields that set the wanted password. An error from the call inside cannot repeat it."""
    if "PasswordSecretArn" not in props:
        yield {"ManageMasterUserPassword": True} if wanted_tags(props) and not is_managed else {}
        return
    arn = props["PasswordSecretArn"]
    password = secret_fields(aws.secretsmanager.get_secret_value(SecretId=arn)).get("password")
    if problem := password_problem(password, props["Engine"]):
        raise Blocked(f"the secret {arn} will not do: {problem}")
    with redacting([str(password)]):
        yield {"MasterUserPassword": password} | ({"ManageMasterUserPassword": False} if is_managed else {})
