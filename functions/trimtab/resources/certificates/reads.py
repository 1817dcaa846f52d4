"""Reads of ACM that the kinds share."""

from collections.abc import Sequence
from typing import Any, ClassVar

from trimtab.aws import Aws, ignoring, pages
from trimtab.model.certificates import validated_domain
from trimtab.resources.base import Scope
from trimtab.resources.tagging import Tagging, Tags, tag_list, tag_map

GONE = "ResourceNotFoundException"
DEAD = ("FAILED", "VALIDATION_TIMED_OUT", "EXPIRED", "REVOKED")  # ACM neither issues nor renews these


class _AcmTagging(Tagging):
    batch_size: ClassVar[int] = 1

    def read(self, aws: Aws, ids: Sequence[str]) -> dict[str, Tags]:
        tags = {}
        for arn in ids:
            with ignoring(GONE):
                tags[arn] = tag_map(aws.acm.list_tags_for_certificate(CertificateArn=arn).get("Tags", []))
        return tags

    def add(self, aws: Aws, resource: str, tags: Tags) -> None:
        aws.acm.add_tags_to_certificate(CertificateArn=resource, Tags=tag_list(tags))

    def remove(self, aws: Aws, resource: str, keys: Sequence[str]) -> None:
        aws.acm.remove_tags_from_certificate(CertificateArn=resource, Tags=[{"Key": key} for key in keys])


ACM_TAGS = _AcmTagging()


def describe(scope: Scope, arn: str) -> Any:
    """None if there is no such certificate, in whichever region."""

    def read() -> Any:
        acm = scope.aws.in_region(arn.split(":")[3]).acm
        with ignoring(GONE):
            return acm.describe_certificate(CertificateArn=arn)["Certificate"]
        return None

    return scope.reads.once(("certificate", arn), read)


def issued_by_amazon(scope: Scope) -> dict[str, set[str]]:
    """The names of the region's public certificates, in any state, by ARN."""
    return {arn: names for arn, (names, _) in listing(scope).items()}


def listing(scope: Scope) -> dict[str, tuple[set[str], str]]:
    """Names and status, by ARN."""

    def names(summary: Any) -> set[str]:
        whole = summary.get("HasAdditionalSubjectAlternativeNames") and describe(
            scope, summary["CertificateArn"]
        )
        others = (
            whole["SubjectAlternativeNames"] if whole else summary.get("SubjectAlternativeNameSummaries", [])
        )
        return {name.lower() for name in (summary.get("DomainName", ""), *others)}

    def read() -> dict[str, tuple[set[str], str]]:
        acm = scope.aws.acm
        shape_for: Any = acm.meta.service_model.shape_for
        # Unless asked, ACM leaves out all keys but RSA's smaller ones, and the certificates of its N2 roots.
        keys = {"Includes": {"keyTypes": shape_for("KeyAlgorithm").enum}}
        listed = pages(acm, "list_certificates", "CertificateSummaryList", **keys)
        if roots := shape_for("ListCertificatesRequest").members.get("RootHierarchyTypes"):
            n2 = [root for root in roots.member.enum if root.startswith("N2")]
            listed += pages(acm, "list_certificates", "CertificateSummaryList", RootHierarchyTypes=n2, **keys)
        return {
            one["CertificateArn"]: (names(one), one.get("Status", ""))
            for one in listed
            if one.get("Type") not in ("IMPORTED", "PRIVATE")
        }

    return scope.once("certificates", read)


def validation_records(described: Any) -> dict[str, tuple[str, str]]:
    """The name and value of each CNAME, by domain. They appear some seconds after the request."""
    return {
        validated_domain(one["DomainName"].lower()): (record["Name"], record["Value"])
        for one in described.get("DomainValidationOptions", [])
        if (record := one.get("ResourceRecord"))
    }
