"""A requested certificate, from the request to its deletion."""

import json

import pytest

from tests.resources.certificates.helpers import (
    NAME,
    assert_nothing_left,
    certificates,
    served,
    site,
    validations,
)
from tests.resources.dns.helpers import plain_record, zones
from tests.support.driver import at_step, small_spec
from tests.upgrades.test_carrying_on import released_machine
from trimtab.sandbox.controls import Delays
from trimtab.sandbox.functions import Crash

pytestmark = pytest.mark.slow


def test_every_type_takes_one_and_listeners_with_the_same_names_share_it(trimtab):
    spec, both = site(NAME, f"*.{NAME}"), {"request": [f"*.{NAME}", NAME]}
    main = spec["load_balancers"]["main"]
    main["listeners"][0]["extra_certificates"] = ["*.example.com", {"request": ["extra.example.com", NAME]}]
    tls = {"port": 443, "protocol": "TLS", "certificate": both, "forward": "web"}
    groups = {"web": {"port": 80, "protocol": "TCP"}}
    spec["load_balancers"] |= {
        "net": {"type": "network", "subnets": main["subnets"], "listeners": [tls], "target_groups": groups},
        "old": {
            "type": "classic",
            "subnets": main["subnets"],
            "listeners": [{"port": 443, "protocol": "HTTPS", "certificate": both}],
        },
    }
    trimtab.apply(spec)
    assert sorted(len(one["InUseBy"]) for one in certificates(trimtab).values()) == [1, 3]
    assert validations(trimtab).keys() == {NAME, "extra.example.com"}
    trimtab.assert_in_sync(spec)
    trimtab.destroy("app")
    assert_nothing_left(trimtab)


def test_other_names_get_a_certificate_beside_the_old_which_serves_until_then(trimtab):
    trimtab.apply(site(NAME, "old.example.com"))
    old, during = served(trimtab)["CertificateArn"], []
    trimtab.sandbox.delays = Delays(certificate=60)
    at_step(
        trimtab, "WaitForCertificates", lambda _: during.extend([served(trimtab), len(certificates(trimtab))])
    )
    trimtab.apply(site(NAME, "new.example.com"))
    assert (during[0]["CertificateArn"], during[1]) == (old, 2)
    assert list(certificates(trimtab)) == [served(trimtab)["CertificateArn"]] != [old]
    assert validations(trimtab).keys() == {NAME, "new.example.com"}
    assert trimtab.apply(site("new.example.com", NAME))["change_count"] == 0


def test_a_new_group_is_staged_on_a_network_load_balancer_only_once_its_certificate_is_issued(trimtab):
    def network(name, port):
        spec = site(
            name,
            type="network",
            target_groups={"web": {"port": port, "protocol": "TCP", "targets": ["app-1"]}},
        )
        spec["load_balancers"]["main"]["listeners"][0]["protocol"] = "TLS"
        return spec

    trimtab.apply(network(NAME, 80))
    trimtab.sandbox.delays = Delays(certificate=60)
    trimtab.apply(network("new.example.com", 81))
    assert (served(trimtab)["DomainName"], len(certificates(trimtab))) == ("new.example.com", 1)


def test_a_name_outside_the_allowed_zones_prints_the_record_and_is_issued_once_that_is_added(trimtab):
    trimtab.sandbox.install(trimtab.sandbox.settings.model_copy(update={"zones": ("example.com",)}))
    zone = trimtab.route53.create_hosted_zone(Name="example.net", CallerReference="theirs")["HostedZone"][
        "Id"
    ]
    spec = site("www.example.net") | {"timeouts": {"certificate": "1m"}}
    cause = trimtab.run({"spec": spec}).failed("Failed")
    (pending,) = certificates(trimtab).values()
    record = pending["DomainValidationOptions"][0]["ResourceRecord"]
    assert f"{record['Name']} CNAME {record['Value']}" in cause
    assert "gave up after 1m" in cause
    assert trimtab.records(zone=zone) == []

    trimtab.change_record("CREATE", plain_record(record["Name"], "CNAME", record["Value"]), zone)
    trimtab.reconcile("app")
    assert served(trimtab)["CertificateArn"] == pending["CertificateArn"]


def test_a_caa_refusal_is_named_and_the_next_run_requests_another(trimtab):
    caa = plain_record("example.com", "CAA", '0 issue "letsencrypt.org"')
    trimtab.change_record("CREATE", caa)
    assert "a CAA record" in trimtab.run({"spec": site()}).failed("Blocked")
    trimtab.change_record("DELETE", caa)
    trimtab.apply(site())
    assert [one["Status"] for one in certificates(trimtab).values()] == ["ISSUED"]


def test_a_revoked_certificate_is_succeeded_and_then_swept(trimtab):
    trimtab.apply(site())
    revoked = served(trimtab)["CertificateArn"]
    trimtab.sandbox.account.backend("acm")._certificates[revoked].status = "REVOKED"
    trimtab.reconcile("app")
    assert served(trimtab)["Status"] == "ISSUED"
    assert [(one["id"], one["status"]) for one in trimtab.sweep(grace=0)["findings"]] == [
        (revoked, "deleted")
    ]
    assert validations(trimtab).keys() == {NAME}


@pytest.mark.parametrize("later", [0, 7200], ids=["by its token", "by its tags"])
def test_a_request_whose_reply_was_lost_is_not_made_twice(trimtab, later):
    requested = []

    def crash(call):
        if call.operation == "RequestCertificate" and call.phase == "after":
            requested.append(call)
        if requested:
            raise Crash

    spec = site(dns=False)
    trimtab.sandbox.hooks.append(crash)
    trimtab.run({"spec": spec}).failed()
    trimtab.sandbox.hooks.clear()
    trimtab.sandbox.clock.advance(later)
    if not later:  # as if the listing had yet to show it
        trimtab.sandbox.account.backend("acm").list_certificates = lambda *_, **__: []
    trimtab.apply(spec)
    assert len(trimtab.sandbox.account.backend("acm")._certificates.keys() - {trimtab.seed.certificate}) == 1


def test_a_name_moves_to_a_new_delegated_zone_and_all_of_it_can_be_destroyed(trimtab):
    name = "www.shop.example.com"
    spec = site(name, dns=[name]) | {"zones": {"shop.example.com": {"delegate_from": "example.com"}}}
    trimtab.apply(site(name, dns=False))
    trimtab.apply(spec)
    assert validations(trimtab, *zones(trimtab)).keys() == {name}
    trimtab.destroy("app")
    assert_nothing_left(trimtab)

    trimtab.apply(spec)  # the delegation waits for the name, and the name for the certificate
    assert served(trimtab)["Status"] == "ISSUED"


def test_a_destroy_is_refused_while_another_deployment_serves_its_certificate(trimtab):
    trimtab.apply(site())
    listener = {"port": 443, "certificate": served(trimtab)["CertificateArn"], "forward": "web"}
    trimtab.apply(small_spec("other", listeners=[listener]))
    cause = trimtab.run({"action": "destroy", "name": "app"}).failed("Blocked")
    assert f"also used by {trimtab.main('other')['arn']}" in cause
    assert len(trimtab.load_balancers()) == 2


def test_a_guest_takes_its_certificate_off_a_shared_listener_and_is_not_chosen_by_domain(trimtab):
    host = small_spec("host", listeners=[{"port": 443, "certificate": "*.example.com", "forward": "web"}])
    trimtab.apply(host)
    listener = {"port": 443, "existing": True, "extra_certificates": [{"request": ["*.example.com"]}]}
    shared = {"existing": trimtab.main("host")["arn"], "listeners": [listener]}
    trimtab.apply({"version": 1, "name": "guest", "load_balancers": {"main": shared}})
    assert [one["InUseBy"] for one in certificates(trimtab).values()] == [[shared["existing"]]]
    trimtab.assert_in_sync(host)
    trimtab.destroy("guest")
    assert certificates(trimtab) == {}


def test_an_execution_whose_definition_cannot_wait_for_a_certificate_hands_over(trimtab):
    machine = released_machine(trimtab, "1", "Admit")
    started = trimtab.sfn.start_execution(stateMachineArn=machine, input=json.dumps({"spec": site()}))
    result = trimtab.wait(started["executionArn"]).ok()
    assert trimtab.wait(result["continued_in"]).ok()["outcome"] == "converged"
    assert served(trimtab)["Status"] == "ISSUED"
