"""A validation record stays for as long as any certificate of the account relies on it, and no longer."""

import pytest

from tests.resources.certificates.helpers import (
    NAME,
    assert_nothing_left,
    request_by_hand,
    served,
    site,
    validations,
)
from tests.resources.dns.helpers import plain_record, zones
from trimtab.sandbox.controls import Weather

pytestmark = pytest.mark.slow


def test_two_deployments_survive_each_others_destroy_and_the_last_cleans_up(trimtab):
    second = site(f"*.{NAME}", name="second")
    trimtab.apply(site())
    trimtab.apply(second)
    assert any("it stays, as the certificate" in one for one in trimtab.destroy("app")["warnings"])
    assert validations(trimtab).keys() == {NAME}
    assert trimtab.sweep(grace=0)["findings"] == []
    trimtab.assert_in_sync(second)
    trimtab.destroy("second")
    assert_nothing_left(trimtab)


def test_two_deployments_come_and_go_together_in_rough_weather(rough, trimtab):
    for started in [trimtab.start({"spec": site(name=name)}) for name in ("one", "two")]:
        trimtab.wait(started).ok()
    assert served(trimtab, "one")["CertificateArn"] != served(trimtab, "two")["CertificateArn"]
    for started in [trimtab.start({"action": "destroy", "name": name}) for name in ("one", "two")]:
        trimtab.wait(started).ok()
    assert_nothing_left(trimtab)


def test_it_stays_for_someone_elses_certificate_in_another_region_and_is_swept_after_that(trimtab):
    trimtab.apply(site())
    theirs, _ = request_by_hand(trimtab, NAME, "ap-south-1")
    trimtab.destroy("app")
    assert trimtab.sweep(grace=0)["findings"] == []
    assert validations(trimtab).keys() == {NAME}

    trimtab.sandbox.client("acm", "ap-south-1").delete_certificate(CertificateArn=theirs)
    assert [one["status"] for one in trimtab.sweep(grace=0)["findings"]] == ["deleted"]
    assert_nothing_left(trimtab)


def test_someone_elses_record_is_never_changed_or_removed(trimtab):
    theirs, record = request_by_hand(trimtab, NAME)
    trimtab.sandbox.client("acm").delete_certificate(CertificateArn=theirs)
    trimtab.change_record("CREATE", plain_record(record["Name"], "CNAME", "elsewhere.example.net"))
    assert "is in the way" in trimtab.run({"spec": site()}).failed("Blocked")

    trimtab.change_record("UPSERT", record)
    trimtab.apply(site())
    trimtab.destroy("app")
    assert trimtab.records() == [record]


def test_a_deleted_record_is_put_back_by_its_event(trimtab):
    trimtab.apply(site())
    before = trimtab.records()
    trimtab.sandbox.weather = Weather(cloudtrail=2)
    trimtab.change_record("DELETE", validations(trimtab)[NAME])
    trimtab.sandbox.clock.advance(60)
    trimtab.sandbox.wait_idle()
    assert trimtab.records() == before


def test_the_janitor_removes_an_expired_deployment_and_leaves_the_record_that_another_needs(trimtab):
    trimtab.apply(site(NAME, "own.example.com") | {"expires_after": "1h"})
    trimtab.apply(site(name="second"))
    trimtab.sandbox.clock.advance(7200)
    trimtab.sweep(grace=0)
    assert trimtab.head("app").status["state"] == "destroyed"
    assert validations(trimtab).keys() == {NAME}
    trimtab.destroy("second")
    assert_nothing_left(trimtab)


@pytest.mark.parametrize("own_zones", [{}, {NAME: {"delegate_from": "example.com"}}])
def test_a_destroy_finds_them_without_the_table(trimtab, own_zones):
    trimtab.apply(site() | {"zones": own_zones})
    trimtab.sandbox.client("dynamodb").delete_table(TableName="trimtab")
    trimtab.sandbox.install(trimtab.sandbox.settings)
    trimtab.destroy("app")
    assert_nothing_left(trimtab)
    assert zones(trimtab) == {}
