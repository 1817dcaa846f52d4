"""cloud-mu's firewall rules, tags, certificates and clusters keep their meaning."""

import pytest

from tests.importers.helpers import spec_of, warned
from tests.importers.test_cloud_mu import HTTP, balancer, databases, imported, records

SECOND = "{lb_port: 81, lb_protocol: HTTP}"
NAMED = "dns_records: {name: www, zone: {name: example.com}}"


def test_a_port_with_no_rule_stays_closed():
    lb, result = balancer("ingress_rules: {port: 80, hosts: [0.0.0.0/0, pl-0123abcd]}", f"{HTTP}, {SECOND}")
    first, second = map(lb.sources_of, lb.listeners)
    assert ([it.cidr or it.prefix_list for it in first], second) == (["0.0.0.0/0", "pl-0123abcd"], [])
    assert warned(result, "nobody can connect to port 81")


@pytest.mark.parametrize(("ruled", "sources"), [("22", 0), ("<%= other %>", 0), ("<%= port %>", 1)])
def test_a_port_that_is_a_variable_is_opened_by_no_other_ports_rule(ruled, sources):
    listener = "listeners: {lb_port: <%= port %>, lb_protocol: HTTP}"
    result = imported(
        f"loadbalancers: {{name: a, {listener}, ingress_rules: {{port: {ruled}, hosts: 0.0.0.0/0}}}}"
    )
    assert len(spec_of(result, port="80").load_balancers["a"].allow_from) == sources


def test_egress_rules_say_where_it_may_connect():
    rules = (
        "{egress: true, port_range: 80-81, hosts: 10.0.0.0/8}, {egress: true, proto: all, sgs: app}, "
        "{egress: true, port_range: 1-999, hosts: 10.1.0.0/16}"
    )
    lb, result = balancer(f"ingress_rules: [{rules}]")
    assert [(it.cidr or it.security_group, it.ports) for it in lb.egress] == [
        ("10.0.0.0/8", [80, 81]),
        ("app", []),
    ]
    assert lb.allow_from == [] and warned(result, "ingress_rules[2]: skipped")


@pytest.mark.parametrize("classic", ["true", "false"])
def test_targets_that_admitted_the_load_balancer_admit_the_new_one(classic):
    result = imported(
        f"loadbalancers: {{name: lb, classic: {classic}, listeners: {HTTP}}}\n"
        "server_pools:\n"
        "- {name: web, ingress_rules: {port: 8080, lbs: lb}}\n"
        "- {name: mail, ingress_rules: {port: 25, lbs: lb}}\n"
        "<% if a %>\n- {name: maybe, ingress_rules: {lbs: lb}}\n<% end %>"
    )
    lb = spec_of(result).load_balancers["lb"]
    assert lb.target_groups.get("lbhttp8080", lb).open == ["security-group-web"]
    assert warned(result, "server_pools")


def test_tags_stay_on_their_own_resource():
    def tagged(value):
        return f"tags: [{{key: team, value: {value}}}]"

    result = imported(
        f"loadbalancers: {{name: lb, listeners: {HTTP}, {tagged('a')}}}\n"
        f"dnszones: {{name: a.com, {tagged('b')}}}\n"
        f"databases: {{name: d, engine: mysql, size: db.t3.small, create_read_replica: true, {tagged('c')}}}"
    )
    spec = spec_of(result)
    parts = (spec, *spec.load_balancers.values(), *spec.zones.values(), *spec.databases.values())
    assert [it.tags.get("team") for it in parts] == [None, "a", "b", "c", "c"]


def test_a_classic_load_balancer_with_no_place_goes_in_the_default_vpc():
    lb, result = balancer("classic: true")
    assert (lb.subnets, lb.availability_zones, result.variables) == ([], [], {})


@pytest.mark.parametrize(("other", "waits"), [("", False), (NAMED.replace("www", "api"), True)])
def test_dns_is_waited_for_unless_no_record_wants_that(other, waits):
    first = f"{{name: a, listeners: {HTTP}, dns_sync_wait: false, {NAMED}}}"
    result = imported(f"loadbalancers: [{first}, {{name: b, listeners: {HTTP}, {other}}}]")
    assert spec_of(result).wait_for_dns is waits
    assert warned(result, "dns_sync_wait: skipped") is waits


def test_a_listener_with_no_certificate_requests_one_for_its_names():
    lb, result = balancer(NAMED, "{lb_port: 443, lb_protocol: HTTPS}")
    assert lb.listeners[0].certificate.request == ["www.example.com"]
    assert warned(result, "one is requested")


def test_a_record_with_no_routing_keeps_its_health_check():
    (record,), _ = records("{name: www, type: CNAME, target: a.example.org, healthchecks: {method: HTTP}}")
    assert record.health_check.protocol == "HTTP"


@pytest.mark.parametrize(("reference", "cluster"), [("db_id: prod", "prod"), ("name: main", "cluster-main")])
def test_a_member_of_an_existing_cluster_makes_no_second_cluster(reference, cluster):
    found, _ = databases(f"add_cluster_node: true, member_of_cluster: {{{reference}}}")
    assert (found["d"].member_of, found["d"].engine, found["d"].is_cluster) == (
        cluster,
        "aurora-postgresql",
        False,
    )


@pytest.mark.parametrize(
    ("scaling", "expected"),
    [
        ("", (2, 2, 300)),
        ("auto_pause: true, min_capacity: 4, max_capacity: 8, seconds_until_auto_pause: 600", (0, 8, 600)),
    ],
)
def test_a_serverless_cluster_stays_serverless(scaling, expected):
    found, _ = databases(f"cluster_mode: serverless, serverless_scaling: {{{scaling}}}", "aurora")
    capacity = found["d"].serverless
    assert (capacity.min, capacity.max, capacity.pause_after) == expected
    assert found["d"].instance_class is None
