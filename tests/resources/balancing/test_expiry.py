"""Certificates that expire while they are attached."""

import pytest

from tests.resources.balancing.helpers import acm_certificate, converge, extra_certificates, main_of, refusal
from tests.support.proxy import ALWAYS, Fault
from tests.support.traffic import typed_spec

pytestmark = pytest.mark.slow
DAY = 86400


def secure(kind, certificate="old.example.org", **fields):
    listener = {"port": 443, "protocol": "HTTPS", "certificate": certificate, **fields}
    listener |= {"target_port": 80} if kind == "classic" else {"forward": "web"}
    return typed_spec(kind, dns=[], listeners=[listener])


def go_to(trimtab, arn, days_left):
    expires = trimtab.sandbox.client("acm").describe_certificate(CertificateArn=arn)["Certificate"][
        "NotAfter"
    ]
    trimtab.sandbox.clock.advance(expires.timestamp() - days_left * DAY - trimtab.sandbox.clock())


def certificate_reads(trimtab):
    trimtab.proxy.reset()
    trimtab.reconcile("app")
    return [call.action for call in trimtab.calls() if call.service == "acm"]


@pytest.mark.parametrize("place", ["extra", "default", "classic"])
def test_an_attached_certificate_is_named_as_it_expires_and_stops_no_other_change(trimtab, place):
    arn = acm_certificate(trimtab, "old.example.org")
    spec = secure("classic" if place == "classic" else "application")
    if place == "extra":
        spec = secure("application", trimtab.seed.certificate, extra_certificates=["old.example.org"])
    assert arn not in str(converge(trimtab, spec)["warnings"])
    assert certificate_reads(trimtab) == []

    go_to(trimtab, arn, days_left=20)
    assert f"{arn} expires at" in str(trimtab.reconcile("app")["warnings"])
    assert certificate_reads(trimtab) == []

    go_to(trimtab, arn, days_left=-1)
    main_of(spec)["idle_timeout"] = 77
    made = converge(trimtab, spec)
    assert made["writes"] == ["ModifyLoadBalancerAttributes"]
    assert f"{arn} expired at" in str(made["warnings"])


@pytest.mark.parametrize("kind", ["application", "classic"])
def test_an_expired_certificate_is_not_taken_up(trimtab, kind):
    arn = acm_certificate(trimtab, "old.example.org")
    go_to(trimtab, arn, days_left=-1)
    for query in (arn, "old.example.org"):
        assert "is EXPIRED" in refusal(trimtab, {"spec": secure(kind, query)})


def test_a_certificate_that_aws_refuses_keeps_no_other_off_the_listener(trimtab):
    bad, good = sorted(acm_certificate(trimtab, f"{name}.example.org") for name in "ab")

    def names_it(call):
        return call.action == "AddListenerCertificates" and bad.rpartition("/")[2].encode() in call.body

    trimtab.proxy.faults.append(Fault("error", code="UnsupportedCertificate", when=names_it, times=ALWAYS))
    spec = secure("application", trimtab.seed.certificate, extra_certificates=[bad, good])
    assert bad in trimtab.run({"spec": spec}).failed()
    (balancer,) = trimtab.load_balancers()
    listener = trimtab.listeners(balancer["LoadBalancerArn"])[443]["ListenerArn"]
    assert extra_certificates(trimtab, listener) == {good}
