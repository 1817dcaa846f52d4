"""A deploy never cuts a live name off, and says so when a record of its own cannot be reached."""

import pytest

from tests.resources.dns.helpers import dns_spec, plain_record, zones
from tests.support.proxy import Fault

pytestmark = pytest.mark.slow

SHOP = {"shop.example.com": {"delegate_from": "example.com"}}
WWW = {"name": "www.shop.example.com", "values": ["192.0.2.1"]}
THEIRS = plain_record("www.shop.example.com.", "A", "192.0.2.9")


def unreachable(result):
    return [warning for warning in result["warnings"] if "reach it" in warning]


def test_a_delegation_that_would_hide_live_records_is_refused_before_anything_changes(trimtab):
    trimtab.change_record("CREATE", THEIRS)
    trimtab.change_record("CREATE", plain_record("shop.example.com.", "MX", "10 mail.example.com"))
    trimtab.change_record("CREATE", plain_record("workshop.example.com.", "A", "192.0.2.9"))
    cause = trimtab.run({"spec": dns_spec(zones=SHOP)}).failed("Blocked")
    assert "stop shop.example.com (MX), www.shop.example.com (A) from resolving" in cause
    assert trimtab.writes() == []

    cause = trimtab.run({"spec": dns_spec(WWW, zones=SHOP)}).failed("Blocked")
    assert "stop shop.example.com (MX) from resolving" in cause


def test_our_own_record_holds_a_delegation_back_only_while_the_spec_keeps_it_in_the_parent(trimtab):
    above = WWW | {"zone": "example.com"}
    trimtab.apply(dns_spec(above))
    assert "www.shop.example.com (A)" in trimtab.run({"spec": dns_spec(above, zones=SHOP)}).failed("Blocked")

    assert unreachable(trimtab.apply(dns_spec(zones=SHOP))) == []
    assert trimtab.records("shop.example.com") and not trimtab.records(WWW["name"])


def test_a_new_zone_says_that_nothing_delegates_to_it_and_can_be_filled_before_something_does(trimtab):
    trimtab.change_record("CREATE", THEIRS)
    assert unreachable(trimtab.apply(dns_spec(zones={"shop.example.com": {}})))
    (warning,) = unreachable(trimtab.reconcile("app"))
    assert "example.com does not delegate to it" in warning

    trimtab.change_record("CREATE", THEIRS, *zones(trimtab))
    assert unreachable(trimtab.apply(dns_spec(zones=SHOP))) == []
    assert [one["Type"] for one in trimtab.records("shop.example.com")] == ["NS"]


def test_a_record_that_comes_into_the_parent_during_the_run_still_holds_the_delegation_back(trimtab):
    arrive = Fault(
        "pass", action="CreateHostedZone", before=lambda _: trimtab.change_record("CREATE", THEIRS)
    )
    trimtab.proxy.faults.append(arrive)
    assert "www.shop.example.com (A)" in trimtab.run({"spec": dns_spec(zones=SHOP)}).failed("Blocked")
    assert trimtab.records() == [THEIRS]
    trimtab.destroy("app")
    assert (zones(trimtab), trimtab.records()) == ({}, [THEIRS])


@pytest.mark.parametrize("cut", ["shop.example.com", "www.shop.example.com"])
def test_a_record_under_someone_elses_delegation_is_reported_by_every_run(trimtab, cut):
    delegation = plain_record(f"{cut}.", "NS", "ns1.example.net")
    trimtab.change_record("CREATE", delegation)
    for result in (trimtab.apply(dns_spec(WWW)), trimtab.reconcile("app")):
        (warning,) = unreachable(result)
        assert f"delegates {cut} to" in warning

    trimtab.change_record("DELETE", delegation)
    assert unreachable(trimtab.reconcile("app")) == []


def test_a_record_in_a_parent_zone_is_reported_once_a_closer_zone_exists(trimtab):
    assert unreachable(trimtab.apply(dns_spec(WWW))) == []
    trimtab.route53.create_hosted_zone(Name="shop.example.com", CallerReference="by hand")
    (warning,) = unreachable(trimtab.reconcile("app"))
    assert "closer zone shop.example.com" in warning


def test_a_delegation_is_put_back_over_records_that_it_already_hid(trimtab):
    trimtab.apply(dns_spec(zones=SHOP))
    trimtab.change_record("CREATE", THEIRS)
    (delegation,) = trimtab.records("shop.example.com")
    trimtab.change_record("DELETE", delegation)
    trimtab.reconcile("app")
    assert trimtab.records("shop.example.com") == [delegation]
