"""The extra certificates that we add to a listener, which may be someone else's."""

from collections.abc import Collection, Mapping
from typing import Any

from trimtab.aws import ignoring, pages
from trimtab.model.changes import Diff
from trimtab.model.graph import Node
from trimtab.model.stages import Stage
from trimtab.resources.balancing.certificates import CERTIFICATE_REFUSALS
from trimtab.resources.balancing.expiry import expired, expiry_notes, expiry_outputs
from trimtab.resources.base import Resource, Scope
from trimtab.resources.batching import send_in_batches
from trimtab.resources.kind import Found, Teardown, Work
from trimtab.resources.quotas import add_then_remove


class ListenerCertificates(Resource):
    name = "listener_certificates"
    stage = Stage.ATTACH_TARGET_GROUPS
    teardown = Teardown.RULE
    located_by = ("ListenerArn",)

    def observe(self, scope: Scope, work: Work) -> Found | None:
        arn = work.node.props["ListenerArn"]
        with ignoring("ListenerNotFound"):
            listed = pages(scope.aws.elbv2, "describe_listener_certificates", "Certificates", ListenerArn=arn)
            extras = [{"CertificateArn": one["CertificateArn"]} for one in listed if not one.get("IsDefault")]
            default = next((one["CertificateArn"] for one in listed if one.get("IsDefault")), None)
            return Found("", {"Certificates": extras}, expiry_outputs(scope, work), raw=default)
        return None

    def blank(self, node: Node) -> Found:
        return Found("", {"Certificates": []})

    def claims(self, work: Work) -> Mapping[str, Collection[str]]:
        # On someone else's listener, one that was there before us is not ours to remove.
        theirs = set() if work.node.parent else _arns(work.held.props) - work.claimed("certificate")
        return {"certificate": _staying(work) - theirs}

    def diff(self, work: Work) -> Diff:
        wanted, diff = _staying(work), Diff(notes=expiry_notes(work))
        diff.compare_sets(
            "Certificates", _arns(work.held.props) & (wanted | work.claimed("certificate")), wanted
        )
        return diff

    def update(self, scope: Scope, work: Work) -> None:
        arn = work.node.props["ListenerArn"]
        unwanted = [change.before for change in work.diff.fields if change.before]

        def attach(some: list[str]) -> None:
            certificates: Any = [{"CertificateArn": one} for one in some]
            scope.aws.elbv2.add_listener_certificates(ListenerArn=arn, Certificates=certificates)

        def add() -> None:
            missing = [change.after for change in work.diff.fields if change.after]
            send_in_batches(
                attach, missing, CERTIFICATE_REFUSALS, size=1
            ).raise_refusals()  # AWS takes no more

        add_then_remove(add, lambda: _remove(scope, arn, unwanted), frees_room=bool(unwanted))

    def delete(self, scope: Scope, work: Work) -> None:
        _remove(scope, work.node.props["ListenerArn"], _arns(work.held.props) & work.claimed("certificate"))


def _staying(work: Work) -> set[str]:
    """AWS may refuse to take the default off the list, so one of ours stays for as long as it is that."""
    default = work.node.options.default or work.held.raw
    useless = expired(work) - _arns(work.held.props)  # as on a new listener: it would serve nobody
    return _arns(work.node.props) - useless | (
        {default} & _arns(work.held.props) & work.claimed("certificate")
    )


def _arns(props: Mapping[str, list[dict[str, str]]]) -> set[str]:
    return {certificate["CertificateArn"] for certificate in props["Certificates"]}


def _remove(scope: Scope, listener: str, certificates: Collection[str]) -> None:
    for certificate in sorted(certificates):
        with ignoring("OperationNotPermitted"):  # it has become the default
            scope.aws.elbv2.remove_listener_certificates(
                ListenerArn=listener, Certificates=[{"CertificateArn": certificate}]
            )
