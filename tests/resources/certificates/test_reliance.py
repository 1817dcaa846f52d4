"""Nothing takes a validation record, or the way to it, from a certificate that may need it."""

import pytest
from botocore.exceptions import ClientError

from tests.resources.certificates.helpers import (
    NAME,
    assert_nothing_left,
    request_by_hand,
    served,
    site,
    validations,
)
from tests.resources.dns.helpers import dns_spec, zones
from tests.support.driver import small_spec
from trimtab.resources.certificates import reliance

pytestmark = pytest.mark.slow

SHOP = {"zones": {"shop.example.com": {"delegate_from": "example.com"}}}
WWW = "www.shop.example.com"


def delegations(trimtab):
    return [one for one in trimtab.records() if (one["Name"], one["Type"]) == ("shop.example.com.", "NS")]


def test_a_denied_region_keeps_the_record_and_is_named(trimtab, monkeypatch):
    def listing(scope, read=reliance.listing):
        if scope.aws.region == "us-west-2":
            raise ClientError({"Error": {"Code": "AccessDeniedException"}}, "ListCertificates")
        return read(scope)

    trimtab.apply(site(dns=False))
    monkeypatch.setattr(reliance, "listing", listing)
    assert any("us-west-2" in one for one in trimtab.destroy("app")["warnings"])
    (finding,) = trimtab.sweep(grace=0)["findings"]
    assert finding["status"] == "held"
    assert "us-west-2" in finding["reason"]
    assert validations(trimtab).keys() == {NAME}


def test_a_listed_record_stays_while_it_is_relied_on_and_is_swept_after_that(trimtab):
    theirs, record = request_by_hand(trimtab, NAME)
    listed = {"name": record["Name"], "type": "CNAME", "values": [record["ResourceRecords"][0]["Value"]]}
    spec = dns_spec(listed)
    trimtab.apply(spec)
    retyped = dns_spec(listed | {"type": "TXT"})
    assert theirs in trimtab.run({"spec": retyped}).failed("Blocked")
    assert any(theirs in one for one in trimtab.destroy(spec["name"])["warnings"])
    assert [one["status"] for one in trimtab.sweep(grace=0)["findings"]] == ["held"]
    assert validations(trimtab).keys() == {NAME}

    trimtab.sandbox.client("acm").delete_certificate(CertificateArn=theirs)
    trimtab.sweep(grace=0)
    assert_nothing_left(trimtab)


def test_a_zone_keeps_its_delegation_for_anothers_record_which_warns_once_that_is_lost(trimtab):
    trimtab.apply({"version": 1, "name": "zone"} | SHOP)
    assert "no resolver" not in str(trimtab.apply(site(WWW, dns=False)))
    assert "needs it to be renewed" in trimtab.run({"action": "destroy", "name": "zone"}).failed("Blocked")
    (delegation,) = delegations(trimtab)

    trimtab.change_record("DELETE", delegation)
    assert any("does not delegate to shop" in one for one in trimtab.reconcile("app")["warnings"])


def test_a_dropped_zone_goes_and_its_parent_validates_the_request(trimtab):
    spec = site(WWW, dns=False)
    trimtab.apply(spec | SHOP)
    before = served(trimtab)["CertificateArn"]
    trimtab.apply(spec)
    assert (zones(trimtab), delegations(trimtab)) == ({}, [])
    assert validations(trimtab).keys() == {WWW}
    assert served(trimtab)["CertificateArn"] == before
    trimtab.assert_in_sync(spec)


def named(name, domain=NAME):
    return small_spec(name, dns=False, listeners=[{"port": 443, "certificate": domain, "forward": "web"}])


def test_a_lasting_wildcard_comes_before_a_requested_exact_match(trimtab):
    trimtab.apply(site(dns=False))
    for name in ("other", "app"):
        trimtab.apply(named(name))
        (certificate,) = trimtab.listeners(trimtab.main(name)["arn"])[443]["Certificates"]
        assert certificate["CertificateArn"] == trimtab.seed.certificate


def test_a_requested_certificate_is_a_last_resort_for_others_and_never_for_its_own_deployment(trimtab):
    trimtab.apply(site(WWW, dns=False))
    assert "there is no issued certificate" in trimtab.run({"spec": named("app", WWW)}).cause
    trimtab.apply(named("other", WWW))
    assert served(trimtab, "other")["CertificateArn"] == served(trimtab)["CertificateArn"]


def test_a_request_needs_the_setting(trimtab):
    trimtab.sandbox.install(trimtab.sandbox.settings.model_copy(update={"manage_certificates": False}))
    assert "`manage_certificates`" in trimtab.run({"spec": site()}).cause
    assert_nothing_left(trimtab)
