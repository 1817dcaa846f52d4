"""ACM and IAM certificates, by ARN, name or domain."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any

from trimtab.aws import Aws, ignoring, pages
from trimtab.model.graph import present
from trimtab.model.lookups import Answer, Fact, Lookup
from trimtab.model.ownership import Owner
from trimtab.resources.certificates.reads import ACM_TAGS
from trimtab.resources.tagging import Tags

CERTIFICATE_REFUSALS = ("CertificateNotFound", "UnsupportedCertificate", "ValidationError")


def certificates(aws: Aws, lookups: Sequence[Lookup]) -> list[Answer]:
    @cache
    def in_acm(status: str) -> list[Any]:
        # Without key types, ACM lists RSA 1024 and 2048 only.
        key_types = aws.acm.meta.service_model.shape_for("KeyAlgorithm").metadata["enum"]
        listed = pages(
            aws.acm,
            "list_certificates",
            "CertificateSummaryList",
            CertificateStatuses=[status],
            Includes={"keyTypes": key_types},
        )
        return [one for one in listed if not one.get("ManagedBy")]  # those serve CloudFront alone

    @cache
    def uploaded() -> list[Any]:
        return pages(aws.iam, "list_server_certificates", "ServerCertificateMetadataList")

    @cache
    def tags(arn: str) -> Tags:
        return ACM_TAGS.read(aws, [arn]).get(arn, {})

    def for_domain(listed: list[Any], domain: str) -> Fact | None:
        """One that a deployment requested goes with that deployment, so any other comes first."""
        matches = [
            one
            for one in listed
            if domain in (one["DomainName"], *one.get("SubjectAlternativeNameSummaries", []))
        ]
        lasting = [
            one
            for one in matches
            if len(matches) == 1
            or one.get("Type") != "AMAZON_ISSUED"
            or not Owner.of(tags(one["CertificateArn"]))
        ]
        return _best(lasting or matches, domain)

    def in_iam(query: str) -> Fact | None:
        named = (one for one in uploaded() if query in (one["Arn"], one["ServerCertificateName"]))
        return next((_fact(one["Arn"], one.get("Expiration")) for one in named), None)

    def by_name(query: str, status: str) -> Fact | None:
        """An exact match of any kind comes before a wildcard that covers it."""
        listed = in_acm(status)
        return (
            for_domain(listed, query.lower())
            or in_iam(query)
            or _best([one for one in listed if tags(one["CertificateArn"]).get("Name") == query], query)
            or for_domain(listed, f"*.{query.lower().partition('.')[2]}")
        )

    def find(query: str) -> Answer:
        if re.match(r"arn:[^:]*:acm:", query):
            return _acm_by_arn(aws, query)
        is_arn = query.startswith("arn:")
        fact = in_iam(query) if is_arn else by_name(query, "ISSUED") or by_name(query, "EXPIRED")
        return fact or f"there is no issued certificate {query!r} in ACM ({aws.region}) or IAM"

    return [find(lookup.query) for lookup in lookups]


def _acm_by_arn(aws: Aws, arn: str) -> Answer:
    if arn.split(":")[3] != aws.region:
        return f"the certificate {arn} is not in the load balancer's region, {aws.region}"
    with ignoring("ResourceNotFoundException", "InvalidArnException", "ValidationException"):
        described = aws.acm.describe_certificate(CertificateArn=arn)["Certificate"]
        if (status := described["Status"]) in ("ISSUED", "EXPIRED"):
            return {**_fact(arn, described.get("NotAfter"), status), **_names(described)}
        return f"the certificate {arn} is {status}, and must be ISSUED"
    return f"there is no certificate {arn}"


def _fact(arn: str, expires: datetime | None, status: str = "") -> Fact:
    return present(id=arn, expires=expires and int(expires.timestamp()), expired=status == "EXPIRED" or None)


def _best(matches: list[Any], domain: str) -> Fact | None:
    """Several for one domain are usual around a renewal. RSA 2048 is the key that every type takes."""

    def merit(one: Any) -> tuple[bool, bool, bool, float, str]:
        expiry = one["NotAfter"].timestamp() if "NotAfter" in one else 0
        is_public = one.get("Type") != "PRIVATE"
        is_usual = one.get("KeyAlgorithm", "").replace("-", "_") == "RSA_2048"  # ACM writes it both ways
        return is_public, is_usual, one["DomainName"] == domain, expiry, one["CertificateArn"]

    best = max(matches, key=merit, default=None)
    if not best:
        return None
    return {**_fact(best["CertificateArn"], best.get("NotAfter"), best.get("Status", "")), **_names(best)}


def _names(one: Any) -> Fact:
    """What it covers, unless ACM has listed only some of that."""
    others = one.get("SubjectAlternativeNames") or one.get("SubjectAlternativeNameSummaries", [])
    names = sorted(filter(None, {one.get("DomainName"), *others}))
    return {} if one.get("HasAdditionalSubjectAlternativeNames") else {"names": names}
