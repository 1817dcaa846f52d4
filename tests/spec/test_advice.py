"""What is valid but probably a slip gets a warning, and means what it did."""

import pytest

from tests.resources.balancing.helpers import PRIVATE
from tests.spec.helpers import HEAD, ROOT, balancer, read
from trimtab.compiler.compile import compile_spec
from trimtab.model.lookups import Facts, Lookup
from trimtab.model.ownership import Owner
from trimtab.model.revisions import Intent
from trimtab.spec.reader import read_data


def graph_of(spec):
    return compile_spec(spec, Owner("trimtab", spec.name), "us-east-1", Facts(), Intent())[0]


def txt(value):
    record = {"name": "a.example.com", "type": "TXT", "values": [value]}
    return graph_of(read_data({"version": 1, "name": "web", "records": [record]}))


def warnings_of(settings):
    listeners = "listeners: {port: 80, fixed_response: 200}"
    return graph_of(read(balancer(f"subnets: [a, b], {listeners}, {settings}"))).warnings


@pytest.mark.parametrize("value", ['"v=spf1 -all"', '( "p=ab"\n "cd" )', "\u201cv=spf1\u201d", "'v=spf1' "])
def test_a_txt_value_pasted_with_its_quotes_is_warned_of(value):
    (warning,) = txt(value).warnings
    assert warning.startswith("records[0].values: the quotes around a value of a.example.com become part")


def test_the_quotes_of_a_txt_value_stay_in_its_text():
    (record_set,) = txt('"a"').nodes["dns/a.example.com"].props["RecordSets"]
    assert record_set["ResourceRecords"] == [{"Value": r'"\"a\""'}]


def test_quotes_that_belong_in_a_value_are_not_warned_of():
    caa = read(HEAD + """records: {name: a.example.com, type: CAA, values: '0 issue "amazon.com"'}""")
    assert txt('say="hello"').warnings == graph_of(caa).warnings == ()


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ("ip_address_type: dualstack, allow_from: 0.0.0.0/0", "add ::/0"),
        (
            "scheme: internet-facing, ip_address_type: dualstack-without-public-ipv4, allow_from: 0.0.0.0/0",
            "add ::/0",
        ),
        ("allow_from: '::/0'", "add 0.0.0.0/0"),
    ],
)
def test_admitting_everyone_in_only_one_ip_version_is_warned_of(settings, advice):
    (warning,) = warnings_of(settings)
    assert warning.startswith("load_balancers.lb.allow_from: ") and advice in warning


@pytest.mark.parametrize(
    "settings",
    [
        "allow_from: 0.0.0.0/0",
        "ip_address_type: dualstack, allow_from: [0.0.0.0/0, '::/0']",
        "ip_address_type: dualstack, allow_from: [0.0.0.0/0, '2001:db8::/32']",
        "ip_address_type: dualstack, allow_from: 10.0.0.0/8",
    ],
)
def test_ingress_that_says_what_it_means_is_not_warned_of(settings):
    assert warnings_of(settings) == ()


def test_no_example_gets_advice():
    texts = [path.read_text() for path in (ROOT / "examples").glob("*.yaml")]
    assert {graph_of(read(text, {"pr": "7", "target": "app-1"})).warnings for text in texts} == {()}


def certificate_warnings(names, dns="[]", hosts="", extra=""):
    rules = f"rules: {{hosts: ['{hosts}'], fixed_response: 200}}" if hosts else ""
    listener = f"{{port: 443, certificate: c, extra_certificates: [{extra}], fixed_response: 200, {rules}}}"
    spec = read(balancer(f"subnets: [a, b], dns: {dns}, listeners: {listener}"))
    known = {"c": {"names": names}, "org": {"names": ["example.org"]}, "iam": {}}
    facts = Facts({Lookup("certificate", it, "us-east-1").key: {"id": it, **known[it]} for it in known})
    return compile_spec(spec, Owner("trimtab", "web"), "us-east-1", facts, Intent())[0].warnings


@pytest.mark.parametrize(
    ("host", "covered"),
    [
        ("a.example.com", True),
        ("*.example.com", True),
        ("example.com", False),
        ("a.b.example.com", False),
        ("example.org", False),
    ],
)
def test_a_host_that_no_certificate_covers_is_warned_of(host, covered):
    for where in ({"dns": f"['{host}']"}, {"hosts": host}):
        warnings = certificate_warnings(["*.example.com"], **where)
        assert [f"covers {host}," in it for it in warnings] == ([] if covered else [True])


@pytest.mark.parametrize("extra", ["org", "iam"])
def test_a_host_that_an_extra_certificate_may_cover_is_not_warned_of(extra):
    assert certificate_warnings(["example.com"], "[example.org]", "example.org", extra) == ()


@pytest.mark.slow
def test_a_plan_names_a_host_that_the_certificate_in_acm_does_not_cover(trimtab):
    listeners = [{"port": 443, "certificate": trimtab.seed.certificate, "fixed_response": 200}]
    for certificate in (trimtab.seed.certificate, "*.example.com"):
        listeners[0]["certificate"] = certificate
        lb = {"subnets": PRIVATE, "listeners": listeners, "dns": ["a.example.com", "a.b.example.com"]}
        (warning,) = trimtab.plan({"version": 1, "name": "web", "load_balancers": {"lb": lb}})["warnings"]
        assert "covers a.b.example.com," in warning
