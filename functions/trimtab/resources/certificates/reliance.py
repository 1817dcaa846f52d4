"""Whether any certificate of the account, in any region, may need a validation record."""

from collections.abc import Iterator

from botocore.exceptions import ClientError

from trimtab.aws import concurrently
from trimtab.model.certificates import validated_domain
from trimtab.model.markers import plain_name
from trimtab.model.ownership import Owner
from trimtab.resources.base import Scope
from trimtab.resources.certificates.reads import ACM_TAGS, DEAD, describe, listing, validation_records
from trimtab.resources.failures import is_denial

LEFT = "left to others"  # as the token of an entry whose record stays

_Listing = dict[str, tuple[set[str], str]] | None  # None where the read is denied


def why_needed(scope: Scope, name: str, by_others: bool = False) -> str | None:
    """Why the record of that name must stay. `by_others` leaves out the deployment's own certificates."""
    domain = name.partition(".")[2]
    for arn in relying_on(scope, domain):
        if _is_validated_by(scope, arn, name) and not (by_others and _is_own(scope, arn)):
            return f"the certificate {arn} needs it to be renewed"
    return why_unknown(scope)


def why_unknown(scope: Scope) -> str | None:
    """A denial says nothing of what a region holds."""
    denied = ", ".join(region for region, listed in _listings(scope) if listed is None)
    return f"a certificate may need it in {denied}, where reading ACM is denied" if denied else None


def relying_on(scope: Scope, domain: str) -> Iterator[str]:
    """The certificates that can be seen to have the domain among their names."""
    for _, listed in _listings(scope):
        for arn, (names, status) in (listed or {}).items():
            if status not in DEAD and domain in map(validated_domain, names):
                yield arn


def _listings(scope: Scope) -> Iterator[tuple[str, _Listing]]:
    """By region. The others are read only if need be."""

    def read(region: str) -> tuple[str, _Listing]:
        try:
            return region, listing(scope.in_region(region))
        except ClientError as error:
            if is_denial(error):
                return region, None
            raise

    def elsewhere() -> list[tuple[str, _Listing]]:
        enabled = {region["RegionName"] for region in scope.aws.ec2.describe_regions()["Regions"]}
        return concurrently(read, sorted(enabled - {scope.aws.region}))

    yield read(scope.aws.region)
    yield from scope.once("certificates elsewhere", elsewhere)


def _is_validated_by(scope: Scope, arn: str, name: str) -> bool:
    """A new one may not say yet. One that is still listed may have been deleted."""
    if not (described := describe(scope, arn)):
        return False
    if record := validation_records(described).get(name.partition(".")[2]):
        return plain_name(record[0]) == name
    methods = {one.get("ValidationMethod", "DNS") for one in described.get("DomainValidationOptions", [])}
    return not methods or "DNS" in methods


def _is_own(scope: Scope, arn: str) -> bool:
    try:
        tags = ACM_TAGS.read(scope.aws.in_region(arn.split(":")[3]), [arn])
    except ClientError as error:
        if is_denial(error):  # it is outside the installation's regions
            return False
        raise
    return all(Owner.of(one) == scope.owner for one in tags.values())
