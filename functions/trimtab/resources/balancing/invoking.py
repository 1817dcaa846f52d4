"""The permission that lets a target group invoke its function."""

import json
from fnmatch import fnmatchcase
from typing import Any

from trimtab.aws import ignoring
from trimtab.model.graph import leaves
from trimtab.resources.base import Scope

_PRINCIPAL = "elasticloadbalancing.amazonaws.com"
_ACTION = "lambda:InvokeFunction"


def grant_invoke(scope: Scope, function: str, group: str) -> None:
    with ignoring("ResourceConflictException"):
        scope.aws.lambda_.add_permission(
            FunctionName=function,
            StatementId=_statement(group),
            Action=_ACTION,
            Principal=_PRINCIPAL,
            SourceArn=group,
        )


def revoke_invoke(scope: Scope, function: str, group: str) -> None:
    with ignoring("ResourceNotFoundException"):
        scope.aws.lambda_.remove_permission(FunctionName=function, StatementId=_statement(group))


def may_invoke(scope: Scope, function: str, group: str) -> bool:
    """By our statement, or by anyone's."""
    with ignoring("ResourceNotFoundException"):  # also the answer for a function with no policy
        policy = json.loads(scope.aws.lambda_.get_policy(FunctionName=function)["Policy"])
        return any(one.get("Sid") == _statement(group) or _admits(one, group) for one in policy["Statement"])
    return False


def _admits(statement: Any, group: str) -> bool:
    sources = statement.get("Condition", {}).get("ArnLike", {}).get("AWS:SourceArn", "*")
    return (
        statement.get("Effect") == "Allow"
        and _PRINCIPAL in leaves(statement.get("Principal"))
        and any(fnmatchcase(_ACTION, action) for action in leaves(statement.get("Action", [])))
        and any(fnmatchcase(group, source) for source in leaves(sources))
    )


def _statement(group: str) -> str:
    """From the whole ARN: a group that is built again has the same name, and needs its own permission."""
    return "-".join(["trimtab", *group.split("/")[1:]])
