"""Specs that request certificates, and ACM read back."""

from tests.support.driver import small_spec

NAME = "app.example.com"


def site(*names, name="app", **balancer):
    listener = {"port": 443, "certificate": {"request": list(names or [NAME])}, "forward": "web"}
    return small_spec(name, **{"listeners": [listener], **balancer})


def certificates(trimtab):
    """Descriptions by ARN, without the one that the sandbox starts with."""
    acm = trimtab.sandbox.client("acm")
    arns = {one["CertificateArn"] for one in acm.list_certificates()["CertificateSummaryList"]}
    return {
        arn: acm.describe_certificate(CertificateArn=arn)["Certificate"]
        for arn in arns - {trimtab.seed.certificate}
    }


def served(trimtab, name="app"):
    """The description of the listener's certificate."""
    listener = trimtab.listeners(trimtab.main(name)["arn"])[443]
    return certificates(trimtab)[listener["Certificates"][0]["CertificateArn"]]


def validations(trimtab, zone=None):
    """Record sets by the domain that they validate."""
    cnames = (one for one in trimtab.records(zone=zone) if one["Type"] == "CNAME" and one["Name"][0] == "_")
    return {one["Name"].partition(".")[2].removesuffix("."): one for one in cnames}


def request_by_hand(trimtab, name, region="us-east-1"):
    """Returns its ARN, and the record set that would validate it."""
    acm = trimtab.sandbox.client("acm", region)
    arn = acm.request_certificate(DomainName=name, ValidationMethod="DNS")["CertificateArn"]
    (option,) = acm.describe_certificate(CertificateArn=arn)["Certificate"]["DomainValidationOptions"]
    record = option["ResourceRecord"]
    return arn, {
        "Name": record["Name"],
        "Type": "CNAME",
        "TTL": 60,
        "ResourceRecords": [{"Value": record["Value"]}],
    }


def assert_nothing_left(trimtab):
    trimtab.assert_nothing_left()
    assert certificates(trimtab) == {}
