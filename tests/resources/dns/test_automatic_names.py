"""The names that an installation's `auto_dns_domain` gives."""

import pytest

from infra.options import CannotSynthesise, read_options
from tests.resources.dns.helpers import values, zones
from tests.resources.rds.helpers import database
from tests.support.driver import small_spec


def set_domain(trimtab, domain="auto.example.com", **more):
    trimtab.sandbox.install(trimtab.sandbox.settings.model_copy(update={"auto_dns_domain": domain, **more}))


@pytest.mark.slow
def test_each_load_balancer_and_database_has_a_name_that_outlives_a_replacement(trimtab):
    set_domain(trimtab)
    databases = {"databases": {"main": database(on_delete="delete")}}
    outputs = trimtab.apply(small_spec(dns=False) | databases)["outputs"]
    held = outputs["databases"]["main"]
    assert held["auto_dns_name"] == "main.db.app.auto.example.com"
    assert values(*trimtab.records(held["auto_dns_name"])) == [held["endpoint"]]

    trimtab.apply(small_spec(dns=False, scheme="internet-facing") | databases)
    assert trimtab.main()["auto_dns_name"] == "main.app.auto.example.com"
    (record,) = trimtab.records("main.app.auto.example.com")
    assert record["AliasTarget"]["DNSName"] == f"{trimtab.main()['dns_name']}."
    assert trimtab.main()["dns_name"] != outputs["load_balancers"]["main"]["dns_name"]
    trimtab.destroy("app")
    trimtab.assert_nothing_left()


@pytest.mark.slow
def test_the_setting_counts_from_the_next_deploy_and_a_repair_keeps_the_name(trimtab):
    spec = small_spec(dns=False)
    trimtab.apply(spec)
    set_domain(trimtab)
    trimtab.reconcile("app")
    assert trimtab.records() == []
    trimtab.apply(spec)
    set_domain(trimtab, "")
    trimtab.reconcile("app")
    assert len(trimtab.records("main.app.auto.example.com")) == 1
    trimtab.apply(spec)
    assert trimtab.records() == []


def test_names_that_a_host_name_cannot_tell_apart_get_different_labels(trimtab):
    vpc = {"VPCRegion": "us-east-1", "VPCId": trimtab.seed.vpc}
    trimtab.route53.create_hosted_zone(Name="example.com", CallerReference="private twin", VPC=vpc)
    set_domain(trimtab, auto_dns_zone=trimtab.seed.zone)
    spec = small_spec(dns=False)
    spec["load_balancers"] = dict.fromkeys(("a-b", "a_b", "A-b"), spec["load_balancers"]["main"])
    names = [one["resource"] for one in trimtab.plan(spec)["changes"] if one["kind"] == "records"]
    assert len(set(names)) == 3
    assert all(name.startswith("dns/a-b") and "_" not in name for name in names)


@pytest.mark.parametrize(
    ("context", "words"),
    [
        ({"auto_dns_domain": "auto.example.net", "zones": "example.com"}, "add the zone that holds"),
        ({"auto_dns_domain": "*.example.com", "zones": "*"}, "is not a domain name"),
        ({"auto_dns_domain": "example.com", "auto_dns_zone": "example.com", "zones": "*"}, "hosted zone id"),
        ({"auto_dns_zone": "Z1", "zones": "*"}, "has no use without"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(context, words):
    with pytest.raises(CannotSynthesise, match=words):
        read_options(context)


@pytest.mark.slow
def test_the_first_apply_writes_the_name_in_the_zone_that_the_spec_makes_for_the_domain(trimtab):
    set_domain(trimtab)
    spec = small_spec(dns=False) | {"zones": {"auto.example.com": {"delegate_from": "example.com"}}}
    trimtab.apply(spec)
    (zone,) = zones(trimtab)
    assert "main.app.auto.example.com." in {one["Name"] for one in trimtab.records(zone=zone)}
    assert "main.app.auto.example.com." not in {one["Name"] for one in trimtab.records()}
    trimtab.assert_in_sync(spec)
