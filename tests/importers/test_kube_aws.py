import pytest

from tests.importers.helpers import FILES, spec_of, warned
from trimtab.importers.kube_aws import convert
from trimtab.model.errors import BadInput

ZONE = "hostedZone: {id: Z1}"


def imported(text):
    return convert(text.encode(), "cluster.yaml")


def endpoint(balancer):
    entry = f"{{name: api, dnsName: k.example.com, loadBalancer: {{{balancer}}}}}"
    return imported(f"clusterName: c\napiEndpoints:\n- {entry}")


def test_managed_endpoints_become_what_kube_aws_builds():
    result = convert((FILES / "cluster.yaml").read_bytes(), "cluster.yaml")
    assert list(result.variables) == ["subnet_publicb", "zone_id"]
    spec = spec_of(result, zone_id="Z1")
    classic, network = spec.load_balancers["public"], spec.load_balancers["inside"]
    assert (spec.name, spec.region, spec.tags) == ("prod", "us-east-1", {"team": "platform"})

    assert (classic.type, classic.scheme, classic.idle_timeout) == ("classic", "internet-facing", 3600)
    assert [it.subnet for it in classic.subnets] == ["public-a", "subnet-publicb"]
    assert [it.cidr for it in classic.allow_from] == ["203.0.113.7/32", "198.51.100.0/24"]
    assert [(it.name, it.zone, it.type, it.ttl) for it in classic.dns] == [
        ("k8s.example.com", "Z1", "CNAME", 60)
    ]
    check = classic.effective_health_check
    assert (check.protocol, check.port, check.interval, check.timeout) == ("SSL", 443, 10, 8)

    assert (network.type, network.scheme, network.dns) == ("network", "internal", [])
    assert [it.subnet for it in network.subnets] == ["private-a"]
    assert network.listeners[0].forward.groups == {"controllers": 1}
    assert warned(result, "keyName")


def test_security_groups_do_not_close_the_default_range_and_that_is_said():
    result = endpoint(f"{ZONE}, securityGroupIds: [sg-1]")
    lb = spec_of(result).load_balancers["api"]
    assert (lb.security_groups, lb.allow_from[0].cidr) == (["sg-1"], "0.0.0.0/0")
    assert warned(result, "even with securityGroupIds")
    closed = endpoint(f"{ZONE}, securityGroupIds: [sg-1], apiAccessAllowedSourceCIDRs: []")
    assert spec_of(closed).load_balancers["api"].allow_from == []


def test_an_existing_load_balancer_is_only_referred_to():
    lb = spec_of(endpoint("id: my-elb")).load_balancers["api"]
    assert (lb.type, lb.existing.name, lb.listeners) == ("classic", "my-elb", [])
    assert "Elb" in endpoint("idFromStackOutput: Elb").variables["api_elb"]


def test_an_unmanaged_endpoint_builds_nothing():
    result = endpoint("managed: false")
    assert spec_of(result).load_balancers == {}
    assert warned(result, "builds nothing for k.example.com")


def test_the_older_spellings():
    assert spec_of(endpoint("createRecordSet: false")).load_balancers["api"].dns == []
    old = imported("externalDNSName: k.example.com\ncreateRecordSet: true\nhostedZoneId: Z1")
    assert spec_of(old).load_balancers["default"].dns[0].zone == "Z1"


@pytest.mark.parametrize(
    ("balancer", "words"),
    [
        ("id: x, private: false", "private: cannot go with the id"),
        ("id: x, type: network", "type: cannot go with the id"),
        ("id: x, subnets: [{name: a}]", "subnets: cannot go with the id"),
        (f"id: x, {ZONE}", "hostedZone: cannot go with the id"),
        ("managed: false, recordSetTTL: 5", "recordSetTTL: cannot go with managed"),
        (f"managed: false, {ZONE}", "hostedZone: cannot go with managed"),
        ("managed: false, type: classic", "type: cannot go with managed"),
        (f"{ZONE}, recordSetManaged: false", "cannot go with recordSetManaged"),
        (f"{ZONE}, recordSetTTL: 0", "at least 1"),
        ("idFromFn: x", "needs an id"),
        ("recordSetManaged: false, recordSetTTL: 5", "without a hostedZone"),
        (f"{ZONE}, apiAccessAllowedSourceCIDRs: []", "nobody could connect"),
        (f"{ZONE}, type: application", "not allowed here"),
        (f"{ZONE}, type: network, securityGroupIds: sg-1", "cannot go with type: network"),
        (f"{ZONE}, subnets: [{{name: a}}]", "no subnet 'a'"),
    ],
)
def test_what_kube_aws_refuses_is_refused_with_the_reason(balancer, words):
    with pytest.raises(BadInput, match=rf"cluster\.yaml:3: .*{words}"):
        endpoint(balancer)


@pytest.mark.parametrize(
    "logic", ["{% if x %}", "{{if .X}}\nregion: a\n{{end}}", "region: {{ x | upper }}", "<% x.each do %>"]
)
def test_template_logic_is_never_run(logic):
    with pytest.raises(BadInput, match=r"(?s)cluster\.yaml:2: .*render the file first"):
        imported(f"externalDNSName: k.example.com\n{logic}\nclusterName: c")


def test_templates_in_parts_that_are_not_imported_do_no_harm():
    result = imported("externalDNSName: {{.Host}}\nclusterName: c\ncustomFiles: |\n  {{if .X}}a{{end}}")
    assert "TEMPLATE" not in result.text
    assert list(spec_of(result).load_balancers) == ["default"]


def test_another_kind_of_file_is_refused():
    with pytest.raises(BadInput, match="has no apiEndpoints"):
        imported("kind: Cluster")


def test_tags_that_differ_only_in_spelling_keep_their_own_values():
    result = imported(
        "clusterName: c\nexternalDNSName: k.example.com\nstackTags: {Env: a, env: b, x-y: c, x_y: d}"
    )
    assert spec_of(result).tags == {"Env": "a", "env": "b", "x-y": "c", "x_y": "d"}
    assert not warned(result, "stackTags")


@pytest.mark.parametrize("nothing", ["", "~", "null", "[]"])
def test_source_ranges_with_no_value_admit_nobody(nothing):
    for others in ("securityGroupIds: [sg-1]", "type: network"):
        result = endpoint(f"{ZONE}, {others}, apiAccessAllowedSourceCIDRs: {nothing}")
        assert spec_of(result).load_balancers["api"].allow_from == []
    with pytest.raises(BadInput, match="nobody could connect"):
        endpoint(f"{ZONE}, apiAccessAllowedSourceCIDRs: {nothing}")


@pytest.mark.parametrize(
    ("text", "zones"),
    [
        ("hostedZoneId: Z1", ["Z1"]),
        ("hostedZoneId: /hostedzone/Z1\ncreateRecordSet:", ["Z1"]),
        ("hostedZoneId: ''\nhostedZone: example.com", ["example.com"]),
        ("hostedZoneId: Z1\ncreateRecordSet: false", []),
        ("", []),
    ],
)
def test_the_older_name_keeps_its_record_where_it_has_a_zone(text, zones):
    result = imported(f"externalDNSName: k.example.com\n{text}")
    assert [it.zone for it in spec_of(result).load_balancers["default"].dns] == zones
    assert warned(result, "gets no record") == (not zones)


def test_an_endpoint_that_is_only_a_name_does_not_stop_the_others():
    first = f"{{name: api, dnsName: k.example.com, loadBalancer: {{{ZONE}}}}}"
    result = imported(f"apiEndpoints: [{first}, {{name: extra, dnsName: x.example.com}}]")
    assert (list(spec_of(result).load_balancers), result.lost) == (["api"], [])
