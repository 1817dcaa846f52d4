"""ACM and IAM certificates, by ARN, name or domain."""

import re
from collections.abc import Callable, Sequence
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

    def requester(one: Any) -> Owner | None:
        return Owner.of(tags(one["CertificateArn"])) if one.get("Type") == "AMAZON_ISSUED" else None

    def in_iam(query: str) -> Fact | None:
        named = (one for one in uploaded() if query in (one["Arn"], one["ServerCertificateName"]))
        return next((_fact(one["Arn"], one.get("Expiration")) for one in named), None)

    def by_name(query: str, status: str, is_eligible: Callable[[Any], bool]) -> Fact | None:
        """An exact match of any kind comes before a wildcard that covers it."""
        listed = in_acm(status)

        def for_domain(domain: str) -> Fact | None:
            return _best([one for one in listed if domain in _domains(one) and is_eligible(one)], domain)

        named = (one for one in listed if tags(one["CertificateArn"]).get("Name") == query)
        return (
            for_domain(query.lower())
            or in_iam(query)
            or _best(list(filter(is_eligible, named)), query)
            or for_domain(f"*.{query.lower().partition('.')[2]}")
        )

    def lasting_first(lookup: Lookup, status: str) -> Fact | None:
        """A requested one goes with its deployment, and the asker's own with the request that it drops."""
        return by_name(lookup.query, status, lambda one: not requester(one)) or by_name(
            lookup.query, status, lambda one: requester(one) != lookup.asker
        )

    def find(lookup: Lookup) -> Answer:
        query = lookup.query
        if re.match(r"arn:[^:]*:acm:", query):
            return _acm_by_arn(aws, query)
        is_arn = query.startswith("arn:")
        fact = (
            in_iam(query) if is_arn else lasting_first(lookup, "ISSUED") or lasting_first(lookup, "EXPIRED")
        )
        return fact or f"there is no issued certificate {query!r} in ACM ({aws.region}) or IAM"

    return [find(lookup) for lookup in lookups]


def _domains(summary: Any) -> list[str]:
    return [summary["DomainName"], *summary.get("SubjectAlternativeNameSummaries", [])]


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
