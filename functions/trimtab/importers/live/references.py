"""What a spec refers to: by name where the name leads back to the same thing, and otherwise by id."""

import re
from collections.abc import Sequence
from typing import Any

from trimtab.aws import ignoring, pages
from trimtab.importers.live.account import Account
from trimtab.resources.network.compute import instances_by_id
from trimtab.resources.network.lookups import describe_matching, name_of


def subnets(account: Account, ids: Sequence[str]) -> dict[str, str]:
    """In the order of their zones."""
    found = sorted(_described(account, "Subnets", "subnet-id", ids), key=lambda one: one["AvailabilityZone"])
    return account.names("subnet", {one["SubnetId"]: name_of(one) for one in found})


def security_groups(account: Account, ids: Sequence[str], vpc: str) -> list[str]:
    found = {one["GroupId"]: one for one in _described(account, "SecurityGroups", "group-id", ids)}
    candidates = {one: found[one]["GroupName"] if one in found else None for one in ids}
    return list(account.names("security_group", candidates, vpc).values())


def vpc(account: Account, vpc_id: str) -> str:
    found = _described(account, "Vpcs", "vpc-id", [vpc_id])
    return account.name("vpc", vpc_id, name_of(found[0]) if found else None)


def running_instances(account: Account, ids: list[str], vpc: str) -> dict[str, str]:
    """A spec can list no others."""
    found = instances_by_id(account.aws, ids)
    names = {key: name_of(one) or "" for key, one in found.items() if one["State"]["Name"] == "running"}
    # A name such as 10.0.0.1 or web:80 would be read as something else.
    plain = {key: name if re.fullmatch(r"[A-Za-z][\w .-]*", name) else None for key, name in names.items()}
    return account.names("instance", plain, vpc)


def certificate(account: Account, arn: str) -> str:
    candidate = arn.rpartition("/")[2] if ":iam:" in arn else _in_acm(account, arn).get("DomainName")
    return account.name("certificate", arn, candidate)


def has_expired(account: Account, arn: str) -> bool:
    return ":acm:" in arn and _in_acm(account, arn).get("Status") == "EXPIRED"


def _in_acm(account: Account, arn: str) -> Any:
    def read() -> Any:
        with ignoring("ResourceNotFoundException"):
            return account.aws.acm.describe_certificate(CertificateArn=arn)["Certificate"]
        return {}

    return account.scope.once(arn, read)


def _described(account: Account, noun: str, id_filter: str, ids: Sequence[str]) -> list[Any]:
    operation = "describe" + re.sub(r"[A-Z]", lambda letter: f"_{letter[0].lower()}", noun)
    return describe_matching(
        lambda filters: pages(account.aws.ec2, operation, noun, Filters=filters), {id_filter: list(ids)}
    )
