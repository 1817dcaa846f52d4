"""Certificates in ACM and IAM, and their use by listeners."""

from datetime import UTC, datetime

from trimtab.sandbox.corrections.checks import require
from trimtab.sandbox.corrections.paging import page
from trimtab.sandbox.corrections.registry import Call, Json, after, before


def require_certificate(call: Call, arn: str) -> None:
    """A listener takes an IAM certificate, or an issued one from ACM in its own region."""
    if ":iam:" in arn:
        usable = call.backend_of("iam").get_certificate_by_arn(arn) is not None
    else:
        acm = call.backend_of("acm")
        usable = arn in acm._certificates and acm.get_certificate(arn).status == "ISSUED"
    require(usable, f"Certificate '{arn}' not found", "CertificateNotFound")


def _users(call: Call, arn: str, region: str) -> list[str]:
    users = [
        balancer.arn
        for balancer in call.account.backend("elbv2", region).load_balancers.values()
        if any(arn in (each.certificate, *each.certificates) for each in balancer.listeners.values())
    ]
    return users + [
        balancer.arn
        for balancer in call.account.backend("elb", region).load_balancers.values()
        if any(arn == listener.ssl_certificate_id for listener in balancer.listeners)
    ]


@before("acm", "ListCertificates", "DescribeCertificate")
def certificates_expire_by_the_sandboxs_clock(call: Call) -> None:
    for bundle in call.backend._certificates.values():
        if bundle.status == "ISSUED" and bundle._cert.not_valid_after_utc.timestamp() <= call.now:
            bundle.status = "EXPIRED"


@after("iam", "ListServerCertificates")
def a_server_certificate_has_not_expired(call: Call, answer: Json) -> None:
    for metadata in answer["ServerCertificateMetadataList"]:
        metadata["Expiration"] = datetime(2099, 1, 1, tzinfo=UTC)


@before("acm", "ListCertificates")
def only_rsa_keys_are_listed_unless_asked(call: Call) -> None:
    call.params.setdefault("Includes", {}).setdefault("keyTypes", ["RSA_1024", "RSA_2048"])


@after("acm", "ListCertificates")
def summaries_are_paged_and_have_alternative_names(call: Call, answer: Json) -> None:
    summaries, answer["NextToken"] = page(
        answer["CertificateSummaryList"], call.params.get("NextToken"), call.params.get("MaxItems", 1000)
    )
    for summary in summaries:
        arn = summary["CertificateArn"]
        names = call.backend.get_certificate(arn).describe()["Certificate"].get("SubjectAlternativeNames")
        names = names or [summary["DomainName"]]
        summary["SubjectAlternativeNameSummaries"] = names[:100]
        summary["HasAdditionalSubjectAlternativeNames"] = len(names) > 100
        summary["InUse"] = bool(_users(call, arn, call.region))
    answer["CertificateSummaryList"] = summaries


@after("acm", "DescribeCertificate")
def in_use_by_is_current(call: Call, answer: Json) -> None:
    answer["Certificate"]["InUseBy"] = _users(call, call.params["CertificateArn"], call.region)


@before("acm", "DeleteCertificate")
def a_certificate_in_use_stays(call: Call) -> None:
    arn = call.params["CertificateArn"]
    require(not _users(call, arn, call.region), f"Certificate {arn} is in use", "ResourceInUseException")


@before("iam", "DeleteServerCertificate")
def a_server_certificate_in_use_stays(call: Call) -> None:
    arn = call.backend.get_server_certificate(call.params["ServerCertificateName"]).arn
    for region in call.account.regions("elbv2") | call.account.regions("elb"):
        require(not _users(call, arn, region), f"Certificate {arn} is in use", "DeleteConflict")
