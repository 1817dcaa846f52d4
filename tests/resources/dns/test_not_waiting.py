"""`wait_for_dns: false` ends a run early, and never a retirement."""

import json

import pytest

from tests.resources.dns.helpers import dns_spec
from tests.support.driver import small_spec
from trimtab.cli.main import main
from trimtab.sandbox.controls import Delays

HURRIED = {"wait_for_dns": False}
RECORD = {"name": "www.example.com", "values": ["192.0.2.1"]}


def waited(trimtab, request):
    ended = trimtab.run(request)
    assert ended.ok()["outcome"] == "converged"
    return "WaitForDnsSync" in trimtab.states(ended.arn)


@pytest.mark.parametrize(
    ("in_spec", "in_request", "expected"),
    [(HURRIED, {}, False), ({}, HURRIED, False), (HURRIED, {"wait_for_dns": True}, True)],
)
def test_the_request_decides_and_otherwise_the_spec(trimtab, in_spec, in_request, expected):
    assert waited(trimtab, {"spec": dns_spec(RECORD) | in_spec, **in_request}) == expected
    assert trimtab.records("www.example.com")


def test_a_repair_sees_the_change_through(trimtab):
    trimtab.apply(dns_spec(RECORD) | HURRIED)
    assert waited(trimtab, {"name": "app", "cause": "drift"})
    assert not waited(trimtab, {"name": "app", "cause": "drift"})


def test_what_needs_a_record_still_waits_for_it(trimtab):
    alias = {"name": "also.example.com", "alias": "www.example.com"}
    assert waited(trimtab, {"spec": dns_spec(RECORD, alias) | HURRIED})
    assert trimtab.records("also.example.com")


@pytest.mark.slow
def test_the_old_side_stays_until_route_53_is_in_sync(trimtab):
    trimtab.apply(small_spec() | HURRIED)
    trimtab.sandbox.delays = Delays(dns_sync=3600)
    spec = small_spec(scheme="internet-facing") | HURRIED | {"timeouts": {"dns": "1m"}}
    assert "Route 53 says PENDING" in trimtab.run({"spec": spec}).failed()
    assert len(trimtab.load_balancers()) == 2


def test_the_command_line_can_say_so(trimtab, tmp_path, monkeypatch):
    path = tmp_path / "spec.json"
    path.write_text(json.dumps(dns_spec(RECORD)))
    monkeypatch.setenv("AWS_ENDPOINT_URL", trimtab.sandbox.url)
    assert main(["apply", str(path), "--yes", "--no-wait-for-dns"]) == 0
    states = {state for one in trimtab.executions() for state in trimtab.states(one.arn)}
    assert states & {"AliasDns", "WaitForDnsSync"} == {"AliasDns"}


@pytest.mark.slow
def test_a_record_that_leaves_another_deployment_is_waited_for_and_frees_it(trimtab):
    trimtab.apply(small_spec(dns=False))
    following = {"name": RECORD["name"], "deployment": "app", "load_balancer": "main"}
    trimtab.apply(dns_spec(following) | {"name": "follower"})
    trimtab.sandbox.delays = Delays(dns_sync=60)
    assert waited(trimtab, {"spec": dns_spec(RECORD) | {"name": "follower"} | HURRIED})
    trimtab.destroy("app")
    assert not trimtab.load_balancers()
