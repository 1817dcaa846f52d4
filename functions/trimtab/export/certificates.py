"""Requested certificates. CloudFormation has one resource for the request, its records and the wait."""

from dataclasses import replace

from trimtab.export.stack import Export, Stack, ref
from trimtab.export.tables import Table, elsewhere, same, translate
from trimtab.model.certificates import validated_domain
from trimtab.model.graph import Node, Ref

_CERTIFICATE: Table = {
    **same("DomainName", "SubjectAlternativeNames"),
    "GuestOf": elsewhere,  # for a check that only a deletion makes
}


def _issuance(stack: Stack, node: Node) -> None:
    certificate = stack.nodes[str(node.parent)]
    properties = translate(certificate.props, _CERTIFICATE) | stack.tags(certificate)
    # The closest zone comes first, and the others only stand in until it is delegated to.
    zones = {one["Domain"]: one["HostedZoneId"] for one in (stack.nodes[k].props for k in node.after[::-1])}
    names = properties["SubjectAlternativeNames"]
    properties["ValidationMethod"] = "DNS"
    properties["DomainValidationOptions"] = [
        {"DomainName": name, "HostedZoneId": zones[domain]}
        for name in names
        # CloudFormation would write the record of a domain and its wildcard twice, and fail.
        if (domain := validated_domain(name)) == name or domain not in names
    ]
    stack.add(node, "AWS::CertificateManager::Certificate", properties)


def _validation_record(stack: Stack, node: Node) -> None:
    """A delegation cannot wait for its zone's records, when those wait for a certificate that needs it."""
    zone = node.props["HostedZoneId"]
    if isinstance(zone, Ref) and (delegation := stack.nodes.get(f"{zone.key}/delegation")):
        stack.nodes[delegation.key] = replace(delegation, after=())


EXPORTS = {
    "acm_certificate": Export(lambda stack, node: None),
    "validation_record": Export(_validation_record),
    "issuance": Export(_issuance, {"arn": ref}),
}
