"""ACM and IAM certificates, by ARN, name or domain."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from trimtab.aws import Aws, ignoring, pages
from trimtab.model.lookups import Answer, Lookup
from trimtab.resources.tagging import tag_map


def certificates(aws: Aws, lookups: Sequence[Lookup]) -> list[Answer]:
    @cache
    def issued() -> list[Any]:
        # Without key types, ACM lists RSA 1024 and 2048 only.
        key_types = aws.acm.meta.service_model.shape_for("KeyAlgorithm").metadata["enum"]
        listed = pages(
            aws.acm,
            "list_certificates",
            "CertificateSummaryList",
            CertificateStatuses=["ISSUED"],
            Includes={"keyTypes": key_types},
        )
        return [one for one in listed if not one.get("ManagedBy")]  # those serve CloudFront alone

    @cache
    def uploaded() -> list[Any]:
        return pages(aws.iam, "list_server_certificates", "ServerCertificateMetadataList")

    @cache
    def name_tag(arn: str) -> str | None:
        return tag_map(aws.acm.list_tags_for_certificate(CertificateArn=arn).get("Tags", [])).get("Name")

    def in_iam(query: str) -> str | None:
        return next(
            (one["Arn"] for one in uploaded() if query in (one["Arn"], one["ServerCertificateName"])), None
        )

    def by_name(query: str) -> str | None:
        """An exact match of any kind comes before a wildcard that covers it."""
        return (
            _for_domain(issued(), query.lower())
            or in_iam(query)
            or _best([one for one in issued() if name_tag(one["CertificateArn"]) == query], query)
            or _for_domain(issued(), f"*.{query.lower().partition('.')[2]}")
        )

    def find(query: str) -> Answer:
        if re.match(r"arn:[^:]*:acm:", query):
            return _acm_by_arn(aws, query)
        arn = in_iam(query) if query.startswith("arn:") else by_name(query)
        missing = f"there is no issued certificate {query!r} in ACM ({aws.region}) or IAM"
        return {"id": arn} if arn else missing

    return [find(lookup.query) for lookup in lookups]


def _acm_by_arn(aws: Aws, arn: str) -> Answer:
    if arn.split(":")[3] != aws.region:
        return f"the certificate {arn} is not in the load balancer's region, {aws.region}"
    with ignoring("ResourceNotFoundException", "InvalidArnException", "ValidationException"):
        status = aws.acm.describe_certificate(CertificateArn=arn)["Certificate"]["Status"]
        return {"id": arn} if status == "ISSUED" else f"the certificate {arn} is {status}, and must be ISSUED"
    return f"there is no certificate {arn}"


def _for_domain(summaries: list[Any], domain: str) -> str | None:
    matches = [
        one
        for one in summaries
        if domain in (one["DomainName"], *one.get("SubjectAlternativeNameSummaries", []))
    ]
    return _best(matches, domain)


def _best(matches: list[Any], domain: str) -> str | None:
    """Several for one domain are usual around a renewal. RSA 2048 is the key that every type takes."""

    def merit(one: Any) -> tuple[bool, bool, bool, float, str]:
        expiry = one["NotAfter"].timestamp() if "NotAfter" in one else 0
        is_public = one.get("Type") != "PRIVATE"
        is_usual = one.get("KeyAlgorithm", "").replace("-", "_") == "RSA_2048"  # ACM writes it both ways
        return is_public, is_usual, one["DomainName"] == domain, expiry, one["CertificateArn"]

    return str(max(matches, key=merit)["CertificateArn"]) if matches else None
