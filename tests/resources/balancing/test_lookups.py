"""Finding load balancers, certificates and the other things that a spec names."""

from datetime import UTC, datetime

import pytest
from botocore.stub import Stubber

from tests.resources.balancing.helpers import (
    acm_certificate,
    iam_certificate,
    subnet,
    their_balancer,
)
from tests.support.proxy import Fault
from trimtab.aws import Aws
from trimtab.model.lookups import Lookup
from trimtab.resources.balancing.lookups import find_load_balancers
from trimtab.resources.lookups import look_up


@pytest.fixture(scope="module")
def _aws(_servers):
    sandbox, proxy = _servers
    return Aws(sandbox.session, proxy.url)


@pytest.fixture
def aws(_aws, trimtab):
    return _aws


def answers(aws, kind, *queries, within=""):
    found = look_up(aws, [Lookup(kind, query, aws.region, within) for query in queries])
    return [one if isinstance(one, str) else one["id"] for one in found]


def names(found):
    return sorted(one["name"] for one in found)


def test_load_balancers_of_any_type_are_found_by_name_arn_or_tag(trimtab, aws):
    arn = their_balancer(trimtab, "twin", "network", team="a")
    their_balancer(trimtab, "twin", "classic", team="b")
    their_balancer(trimtab, "other", team="a", tier="web")
    assert [one["type"] for one in find_load_balancers(aws, "twin", {})] == ["network", "classic"]
    assert [one["tags"] for one in find_load_balancers(aws, arn, {})] == [{"team": "a"}]
    assert names(find_load_balancers(aws, None, {"team": "a"})) == ["other", "twin"]
    assert names(find_load_balancers(aws, None, {"team": "a", "tier": None})) == ["other"]
    old = "arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/twin"
    assert [one["tags"] for one in find_load_balancers(aws, old, {})] == [{"team": "b"}]
    elsewhere = [arn.replace("us-east-1", "eu-west-1"), old.replace("123456789012", "210987654321")]
    for nothing in (
        "absent",
        "not a name!",
        "arn:",
        old.replace("loadbalancer/", "targetgroup/"),
        *elsewhere,
    ):
        assert find_load_balancers(aws, nothing, {}) == []


@pytest.mark.parametrize(("count", "pages"), [(21, 1), pytest.param(401, 2, marks=pytest.mark.slow)])
def test_a_search_reads_every_page_and_twenty_sets_of_tags_a_call(trimtab, aws, count, pages):
    for kind in ("application", "classic"):
        for number in range(count):
            their_balancer(trimtab, f"{kind}-{number}", kind, number=str(number))
    last = str(count - 1)
    assert names(find_load_balancers(aws, None, {"number": last})) == [
        f"application-{last}",
        f"classic-{last}",
    ]
    assert trimtab.proxy.summary() == {
        f"{service}:{action}": calls
        for service in ("elb", "elbv2")
        for action, calls in (("DescribeLoadBalancers", pages), ("DescribeTags", count // 20 + 1))
    }


def test_one_deleted_during_a_search_is_left_out(trimtab, aws):
    doomed, *_ = (their_balancer(trimtab, name) for name in "abc")

    def delete(call):
        trimtab.elbv2.delete_load_balancer(LoadBalancerArn=doomed)

    trimtab.proxy.faults.append(Fault("pass", action="DescribeTags", before=delete))
    assert names(find_load_balancers(aws, None, {})) == ["b", "c"]


def test_a_gateway_load_balancer_has_no_dns_name_and_is_still_listed(aws):
    arn = "arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/gwy/firewall/1"
    gateway = {"LoadBalancerArn": arn, "LoadBalancerName": "firewall", "Type": "gateway"}
    with Stubber(aws.elbv2) as stub:
        stub.add_response("describe_load_balancers", {"LoadBalancers": [gateway]})
        stub.add_response("describe_tags", {"TagDescriptions": [{"ResourceArn": arn}]})
        assert [(one["type"], one["dns_name"]) for one in find_load_balancers(aws, None, {})] == [
            ("gateway", None)
        ]


def test_certificates_are_found_in_acm_and_iam_by_arn_name_and_domain(trimtab, aws):
    wildcard, legacy = trimtab.seed.certificate, iam_certificate(trimtab, "old.example.com")
    shop = acm_certificate(trimtab, "shop.example.org", Name="store.example.com")
    expected = {
        wildcard: wildcard,
        "*.example.com": wildcard,
        "WWW.example.com": wildcard,
        "shop.example.org": shop,
        "store.example.com": shop,
        legacy: legacy,
        "old.example.com": legacy,
    }
    assert answers(aws, "certificate", *expected) == list(expected.values())


def test_of_several_certificates_for_a_domain_one_that_every_type_takes_wins(aws):
    def summary(name, year, key="RSA_2048", **more):
        arn = f"arn:aws:acm:us-east-1:123456789012:certificate/{name}"
        dates = {"NotAfter": datetime(year, 1, 1, tzinfo=UTC)}
        return {"CertificateArn": arn, "DomainName": "a.example.com", "KeyAlgorithm": key, **dates, **more}

    listed = [
        summary("older", 2040),
        summary("newer", 2041),
        summary("elliptic", 2042, "EC_prime256v1"),
        summary("cloudfront", 2043, ManagedBy="CLOUDFRONT"),
    ]
    with Stubber(aws.acm) as stub:
        stub.add_response("list_certificates", {"CertificateSummaryList": listed})
        assert answers(aws, "certificate", "a.example.com") == [listed[1]["CertificateArn"]]


def test_a_certificate_that_cannot_serve_is_explained(trimtab, aws):
    pending = trimtab.sandbox.client("acm").request_certificate(DomainName="new.example.net")[
        "CertificateArn"
    ]
    reasons = {
        pending: "must be ISSUED",
        "new.example.net": "no issued certificate",
        "a.b.example.com": "no issued certificate",
        "arn:aws:iam::123456789012:server-certificate/gone.example.com": "no issued certificate",
        "arn:acm:": "no issued certificate",
        trimtab.seed.certificate.replace("us-east-1", "eu-west-1"): "not in the load balancer's region",
        trimtab.seed.certificate[:-4] + "0000": "there is no certificate",
    }
    for answer, reason in zip(answers(aws, "certificate", *reasons), reasons.values(), strict=True):
        assert reason in answer


def test_a_name_is_never_a_pattern(trimtab, aws):
    starred = subnet(trimtab, "private-*", "10.0.20.0/24", "us-east-1a")
    found, missing = answers(aws, "subnet", "private-*", "public-?")
    assert (found, missing) == (starred, "there is no subnet 'public-?' in us-east-1")
    assert answers(aws, "instance", "app-*") == ["there is no instance 'app-*' in us-east-1"]
