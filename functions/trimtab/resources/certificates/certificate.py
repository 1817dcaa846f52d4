"""A certificate that we have asked ACM for, whether or not it has been issued."""

from typing import Any

from botocore.exceptions import ClientError

from trimtab.aws import error_code, ignoring
from trimtab.model.changes import Diff
from trimtab.model.clock import iso
from trimtab.model.entries import Deleting
from trimtab.model.errors import NotYet
from trimtab.model.graph import present
from trimtab.model.ownership import RESOURCE_TAG, Owner
from trimtab.model.stages import Stage
from trimtab.resources.base import Resource, Scope
from trimtab.resources.certificates.reads import ACM_TAGS, DEAD, GONE, describe, issued_by_amazon
from trimtab.resources.kind import Found, Obstacle, Severity, Teardown, Work
from trimtab.resources.tag_reads import surviving_tags
from trimtab.resources.tagging import CLASSIC_TAGS, ELBV2_TAGS, tag_list

_IN_USE = "ResourceInUseException"
_SLOW_TO_APPEAR = 60  # seconds
_NOTICE = 30 * 86400  # ACM has been trying to renew it for a fortnight by then


class Certificate(Resource):
    """Its output `arn` is missing once it is dead, so that all that uses it is planned for its successor."""

    name = "acm_certificate"
    stage = Stage.PREREQUISITES
    teardown = Teardown.GROUP
    tagging = ACM_TAGS
    deletes_slowly = True

    def observe(self, scope: Scope, work: Work) -> Found | None:
        outputs = work.entry.outputs
        if (recorded := outputs.get("id")) and (found := read_certificate(scope, recorded)):
            return found
        is_fresh = scope.now < outputs.get("requested_at", 0) + _SLOW_TO_APPEAR
        if is_fresh and not isinstance(work.entry.phase, Deleting):
            raise NotYet(f"ACM does not show {recorded} yet")
        return _search(scope, work)

    def diff(self, work: Work) -> Diff:
        diff, described = Diff(), work.held.raw
        if described["Status"] in DEAD:
            diff.add("Status", described["Status"], "requested again")
        elif expires := described.get("ExpiresSoon"):
            renewal = described.get("RenewalSummary", {})
            why = renewal.get("RenewalStatusReason") or renewal.get("RenewalStatus", "not begun")
            diff.notes.append(f"it expires at {iso(expires)}, and ACM has not renewed it ({why})")
        return diff

    def create(self, scope: Scope, work: Work) -> Found:
        """The token covers a retry while ACM's listing lags, and the tags one after the token's hour."""
        props = work.node.props
        others = [name for name in props["SubjectAlternativeNames"] if name != props["DomainName"]]
        arn = scope.aws.acm.request_certificate(
            DomainName=props["DomainName"],
            ValidationMethod="DNS",
            IdempotencyToken=work.entry.nonce,
            Tags=tag_list(work.tags),
            **present(SubjectAlternativeNames=others or None),
        )["CertificateArn"]
        work.entry.nonce = ""  # saved with the ARN; a successor must not be answered with this one
        outputs = {"arn": arn, "requested_at": scope.now}
        return Found(
            arn, {}, outputs, [arn], {arn: work.tags}, owned=[arn], raw={"Status": "PENDING_VALIDATION"}
        )

    def update(self, scope: Scope, work: Work) -> None:
        """A dead one that a listener still has is left to the janitor, which finds it by its tags."""
        dead, work.found = work.held.id, self.create(scope, work)
        work.remember()
        with ignoring(GONE, _IN_USE):
            scope.aws.acm.delete_certificate(CertificateArn=dead)

    def guard(self, scope: Scope, work: Work) -> list[Obstacle]:
        if "GuestOf" not in work.node.props:  # a stray: there is no telling which users are the deployment's
            return []
        users = [arn for arn in work.held.raw.get("InUseBy", []) if _is_foreign(scope, work, arn)]
        reason = f"it is also used by {', '.join(sorted(users)[:10])}; give them another certificate first"
        return [Obstacle(reason, Severity.DEPENDED_ON)] if users else []

    def delete(self, scope: Scope, work: Work) -> None:
        try:
            with ignoring(GONE):
                scope.aws.acm.delete_certificate(CertificateArn=work.held.id)
        except ClientError as error:
            if error_code(error) not in (_IN_USE, "ConflictException"):
                raise
            users = ", ".join(work.held.raw.get("InUseBy", [])[:10])  # ACM is minutes late to forget one
            raise NotYet(f"ACM says that it is still in use{f' by {users}' * bool(users)}") from error


def read_certificate(scope: Scope, arn: str) -> Found | None:
    described = describe(scope, arn)
    if not described or not (tags := ACM_TAGS.read(scope.aws, [arn])):
        return None
    expires = described["NotAfter"].timestamp() if "NotAfter" in described else None
    raw: Any = described | {"ExpiresSoon": expires if expires and expires < scope.now + _NOTICE else None}
    return Found(arn, {}, {} if described["Status"] in DEAD else {"arn": arn}, [arn], tags, raw=raw)


def _search(scope: Scope, work: Work) -> Found | None:
    """For one whose ARN was never recorded, or has been lost. Others' for the same names are no conflict."""
    wanted = set(work.node.props.get("SubjectAlternativeNames", ()))
    if not wanted:
        return None
    alike = [arn for arn, names in issued_by_amazon(scope).items() if names == wanted]
    ours = [
        found
        for arn, tags in ACM_TAGS.read(scope.aws, alike).items()
        if Owner.of(tags) == scope.owner and tags.get(RESOURCE_TAG) == work.node.key
        if (found := read_certificate(scope, arn))
    ]
    return max(ours, key=lambda one: (one.raw["Status"] == "ISSUED", bool(one.outputs), one.id), default=None)


def _is_foreign(scope: Scope, work: Work, user: str) -> bool:
    """Unless it is a load balancer of the deployment's, one that it is a guest of, or one that has gone."""
    _, _, service, _, account, resource = user.split(":", 5)
    if (service, account) != ("elasticloadbalancing", work.held.id.split(":")[4]):
        return True
    parts = resource.split("/")
    is_classic = len(parts) == 2
    name = parts[1] if is_classic else parts[2]
    if name in work.node.props["GuestOf"]:
        return False
    tagging, resource = (CLASSIC_TAGS, name) if is_classic else (ELBV2_TAGS, user)
    return any(
        Owner.of(tags) != scope.owner for tags in surviving_tags(scope.aws, tagging, [resource]).values()
    )
