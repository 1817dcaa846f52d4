"""The wait for a requested certificate. It writes nothing, and exists once ACM has issued that."""

from trimtab.model.certificates import validated_domain
from trimtab.model.changes import Diff
from trimtab.model.errors import Blocked
from trimtab.model.stages import Stage
from trimtab.resources.base import Resource, Scope
from trimtab.resources.certificates.reads import DEAD, describe, validation_records
from trimtab.resources.kind import Found, Teardown, Work

_ADVICE = {
    "CAA_ERROR": (
        "a CAA record at or above one of its names does not let Amazon issue it;"
        ' add `0 issue "amazon.com"` there, or `issuewild` for a wildcard'
    ),
    "INVALID_PUBLIC_DOMAIN": "one of its names is not in a public domain",
    "ADDITIONAL_VERIFICATION_REQUIRED": "AWS Support has to verify the request",
    "DOMAIN_NOT_ALLOWED": "ACM does not allow one of its domains; ask AWS Support",
}


class Issuance(Resource):
    name = "issuance"
    stage = Stage.CREATE_LOAD_BALANCER
    wait_stage = Stage.WAIT_FOR_CERTIFICATES
    teardown = Teardown.GROUP
    located_by = ("CertificateArn",)

    def observe(self, scope: Scope, work: Work) -> Found | None:
        described = describe(scope, work.node.props["CertificateArn"])
        return _found(work) if described and described["Status"] == "ISSUED" else None

    def diff(self, work: Work) -> Diff:
        return Diff()

    def create(self, scope: Scope, work: Work) -> Found:
        return _found(work)

    def delete(self, scope: Scope, work: Work) -> None:
        """It goes with its certificate."""

    def ready(self, scope: Scope, work: Work) -> str | None:
        described = describe(scope, work.node.props["CertificateArn"])
        if not described:
            return "ACM does not show the certificate"
        if (status := described["Status"]) == "ISSUED":
            return None
        if status in DEAD:
            reason = described.get("FailureReason", status)
            advice = f": {_ADVICE[reason]}" if reason in _ADVICE else ""
            raise Blocked(f"ACM did not issue it ({reason}){advice}. The next run requests another")
        validated = {
            validated_domain(one["DomainName"])
            for one in described.get("DomainValidationOptions", [])
            if one.get("ValidationStatus") == "SUCCESS"
        }
        awaited = {
            domain: f"{name} CNAME {value}"
            for domain, (name, value) in sorted(validation_records(described).items())
            if domain not in validated
        }
        by_hand = [one for one in work.node.props["ValidatedByHand"] if one in awaited]
        work.warnings += [
            f"{one} is in no public zone that this installation may change; add and keep {awaited[one]}"
            for one in by_hand
        ]
        if by_hand:
            return f"add to your DNS: {', '.join(awaited[one] for one in by_hand)}"
        return f"ACM has yet to see {', '.join(awaited.values())}" if awaited else f"ACM says {status}"


def _found(work: Work) -> Found:
    return Found("", {}, {"arn": work.node.props["CertificateArn"]})
