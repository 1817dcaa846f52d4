"""Stored formats, and what can be said of a graph without AWS."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.resources.dns.helpers import dns_spec
from tests.spec.helpers import HEAD, problems
from tests.support.driver import example, small_spec
from trimtab.compiler.compile import compile_spec
from trimtab.model.caller_references import caller_reference
from trimtab.model.lookups import Facts
from trimtab.model.ownership import Owner
from trimtab.model.record_sets import comparable
from trimtab.model.revisions import Intent
from trimtab.model.txt import quote_txt, respell_txt
from trimtab.spec.root import Spec

OWNER = Owner("trimtab", "app")


def compiled(spec):
    graph, refusals = compile_spec(Spec.model_validate(spec), OWNER, "us-east-1", Facts(), Intent())
    assert refusals == []
    return graph


def identifiers(*records):
    graph = compiled(dns_spec(*({"name": "a.example.com", **record} for record in records)))
    return [one["SetIdentifier"] for one in graph.nodes["dns/a.example.com"].props["RecordSets"]]


def test_stored_names_never_change():
    reference = caller_reference(OWNER, "public:example.org", "0123456789abcdef")
    assert reference == "trimtab1-06a7ca118f-b38a476e7f7a-b125758da095-0123456789abcdef"
    assert len(reference) <= 64
    assert identifiers({"values": ["192.0.2.1"], "failover": "primary"}) == ["app-primary-bdde35dbe6"]
    nodes = compiled(example("data") | {"databases": {}, "records": example("data")["records"][1:]}).nodes
    assert {node.key: node.name for node in nodes.values() if node.kind != "records"} == {
        "zones/internal.example.com": "private:internal.example.com",
        "dns/status.example.com/checks/primary-26485601": "app-https-check-819178a058",
    }


def test_a_set_identifier_survives_reordering_and_a_new_weight():
    one, two = {"values": ["192.0.2.1"], "weight": 1}, {"values": ["192.0.2.2"], "weight": 1}
    assert identifiers(one, two) == identifiers(two | {"weight": 5}, one)[::-1]


def test_everything_compiles_before_any_lookup_is_answered():
    spec = dns_spec(
        {"name": "a.example.com", "load_balancer": "main", "deployment": "other"},
        {"name": "b.example.com", "database": "orders", "deployment": "other", "endpoint": "reader"},
        {"name": "c.example.com", "instance": "app-1"},
        zones={"corp.internal": {"all_vpcs": True}, "shop.example.com": {"delegate_from": "example.com"}},
    )
    nodes = compiled(spec).nodes
    sets = {key[4]: node.props["RecordSets"][0] for key, node in nodes.items() if node.kind == "records"}
    assert sets["a"]["AliasTarget"]["DNSName"].lookup.query == "other/load_balancers/main"
    assert sets["b"]["ResourceRecords"][0]["Value"].field == "reader_endpoint"
    assert sets["c"]["ResourceRecords"][0]["Value"].lookup.query == "app-1"
    assert len(nodes["zones/corp.internal"].props["VPCs"]) == 1


def test_probing_an_internal_load_balancer_is_warned_of():
    spec = small_spec()
    spec["load_balancers"]["main"]["dns"] = [
        {"name": "a.example.com", "weight": 1, "health_check": {"protocol": "HTTP"}}
    ]
    assert any("always counts as unhealthy" in warning for warning in compiled(spec).warnings)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text(st.sampled_from('a1 "\\é\n€'), max_size=20), st.integers(1, 60))
def test_any_text_survives_quoting(piece, times):
    quoted = quote_txt(piece * times)
    assert quoted.isascii() and respell_txt(quoted) == quoted
    strings = quoted.replace("\\\\", "\\134").replace('\\"', "\\042").split('"')[1::2]
    data = [one.encode().decode("unicode_escape").encode("latin-1") for one in strings]
    assert max(map(len, data)) <= 255 and b"".join(data).decode() == piece * times


def test_other_spellings_of_a_value_are_not_drift():
    def plain(record_type, value):
        return comparable({"Type": record_type, "ResourceRecords": [{"Value": value}]})

    assert plain("TXT", r'"a\073b\042"') == plain("TXT", r'"a;b\""') != plain("TXT", r'"A;b\""')
    assert plain("AAAA", "2001:0DB8:0:0:0:0:0:1") == plain("AAAA", "2001:db8::1")
    assert plain("MX", "10 Mail.example.com.") == plain("MX", "10 mail.example.com")


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (f"type: TXT, values: [{'é' * 600}]", "with its quotes and escapes"),
        ("instance: app-1, weight: 1, health_check: {protocol: HTTP}", "cannot probe a private address"),
        (
            "values: 8.8.8.8, weight: 1,"
            " health_check: {protocol: HTTP, regions: [us-east-1, us-east-2, us-west-2]}",
            "has no checkers in us-east-2",
        ),
        ("instance: app-1, deployment: other", "does not apply to a record with instance"),
    ],
    ids=["escaped text", "private instance", "checker region", "instance elsewhere"],
)
def test_a_record_that_cannot_work_is_refused_offline(record, message):
    [problem] = problems(f"{HEAD}records: [{{name: a.example.com, {record}}}]")
    assert message in problem.message


def test_an_empty_list_of_vpcs_makes_no_public_zone():
    [problem] = problems(f"{HEAD}zones: {{corp.example.com: {{vpcs: []}}}}")
    assert "would make the zone public" in problem.message
