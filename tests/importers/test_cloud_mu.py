import json

import pytest

from tests.importers.helpers import FILES, spec_of, warned
from trimtab.importers.cloud_mu import convert
from trimtab.model.errors import BadInput

HTTP = "{lb_port: 80, lb_protocol: HTTP, instance_port: 8080, instance_protocol: HTTP}"


def imported(text):
    return convert(f"appname: a\n{text}".encode(), "basket.yaml")


def balancer(body, listeners=HTTP):
    result = imported(f"loadbalancers: [{{name: lb, listeners: [{listeners}], {body}}}]")
    return spec_of(result).load_balancers["lb"], result


def databases(body, engine="postgres", **values):
    result = imported(f"databases: [{{name: d, engine: {engine}, size: db.t3.small, {body}}}]")
    return spec_of(result, **values).databases, result


def records(body, **values):
    result = imported(f"dnszones: [{{name: example.com, private: false, records: [{body}]}}]")
    return spec_of(result, **values).records, result


def test_a_basket_keeps_its_meaning():
    result = convert((FILES / "basket.yaml").read_bytes(), "basket.yaml")
    assert list(result.variables) == ["main_private_subnet_a", "main_private_subnet_b", "db_size"]
    spec = spec_of(result, db_size="db.t3.medium")
    front, old = spec.load_balancers.values()
    assert (front.type, front.scheme, old.type, old.scheme) == (
        "application",
        "internet-facing",
        "classic",
        "internal",
    )
    assert [it.subnet for it in front.subnets] == ["public-a", "public-b"]
    plain, secure = front.listeners
    assert (plain.redirect.port, secure.certificate) == (443, "*.example.com")
    assert [(it.priority, it.paths, it.forward.groups) for it in secure.rules] == [
        (10, ["/api/*"], {"api": 1})
    ]
    app, api = front.target_groups.values()
    assert (app.drain, app.stickiness.duration, app.health_check.path) == (30, 600, "/healthz")
    assert (app.health_check.matcher, api.health_check.matcher) == ("200,301,302", "200")
    assert [(it.name, it.type) for it in (*front.dns, *spec.records)] == [
        ("shop.example.com", "alias"),
        ("db.internal.example.com", "CNAME"),
        ("queue.internal.example.com", "alias"),
        ("mail.internal.example.com", "MX"),
    ]
    assert spec.zones["internal.example.com"].vpcs[0].vpc == "main"
    assert spec.databases["orders"].engine_version == "16.10"
    assert warned(result, "admins, servers")


def test_json_with_erb_in_utf_16():
    basket = {"appname": "APP", "dnszones": [{"name": "a.com"}]}
    text = json.dumps(basket, indent="\t").replace("APP", '<%= ENV["APP"] %>')
    spec = spec_of(convert(text.encode("utf-16"), "basket.json"), ENV_APP="shop")
    assert (spec.name, spec.zones["a.com"].all_vpcs) == ("shop", True)


def test_each_listener_gets_a_group_when_none_is_declared():
    lb, result = balancer("healthcheck: {target: 'TCP:8080'}")
    assert lb.listeners[0].forward.groups == {"lbhttp8080": 1}
    assert lb.target_groups["lbhttp8080"].health_check.protocol == "HTTP"
    assert lb.allow_from == []
    assert warned(result, "nobody can connect")


def test_tcp_listeners_make_a_network_load_balancer():
    lb, _ = balancer("private: true", "{lb_port: 443, lb_protocol: SSL, ssl_certificate_id: c}")
    assert (lb.type, lb.listeners[0].protocol) == ("network", "TLS")


def test_known_defects_are_not_inherited():
    lb, result = balancer(
        "classic: true, zones: [us-east-1a], cross_zone_unstickiness: true, "
        "access_log: {enabled: false, s3_bucket_name: logs}"
    )
    assert (lb.cross_zone, lb.access_logs, lb.availability_zones) == (False, None, ["us-east-1a"])
    assert warned(result, "open to 0.0.0.0/0")


def test_rules_keep_their_sequence_when_orders_clash_or_paths_overflow():
    rules = "{order: 2, conditions: {values: /z}}, {conditions: {values: [/a, /b, /c, /d, /e, /f]}}"
    lb, _ = balancer("", HTTP.replace("}", f", rules: [{rules}]}}"))
    assert [(it.priority, it.paths) for it in lb.listeners[0].rules] == [
        (None, ["/a", "/b", "/c", "/d", "/e"]),
        (None, ["/f"]),
        (None, ["/z"]),
    ]


@pytest.mark.parametrize(("paths", "sizes"), [("/a, /b, /c", [3]), ("/a, /b, /c, /d", [3, 1])])
def test_a_rules_hosts_count_against_its_paths(paths, sizes):
    conditions = f"[{{field: host-header, values: [a.example.com, b.example.com]}}, {{values: [{paths}]}}]"
    lb, result = balancer("", HTTP.replace("}", f", rules: [{{conditions: {conditions}}}]}}"))
    assert [len(it.paths) for it in lb.listeners[0].rules] == sizes
    assert warned(result, "5 values in a rule") == (len(sizes) > 1)


def test_a_port_kept_for_some_is_not_opened_to_all():
    rules = (
        "[{port: 80, hosts: 0.0.0.0/0}, {port_range: 81-90, hosts: 10.0.0.0/8}, {port: 22, hosts: 1.2.3.4}]"
    )
    lb, result = balancer(f"ingress_rules: {rules}", f"{HTTP}, {HTTP.replace(': 80,', ': 81,')}")
    assert lb.allow_from == []
    assert [[it.cidr for it in one.allow_from] for one in lb.listeners] == [["0.0.0.0/0"], ["10.0.0.0/8"]]
    assert warned(result, "nothing listens")


def test_what_aws_would_refuse_is_mended_with_a_warning():
    secure = "{lb_port: 443, lb_protocol: HTTPS}, {lb_port: 22, lb_protocol: TCP}"
    lb, result = balancer("tags: [{key: 'aws:x', value: a}], frobnicate: 1", secure)
    assert [(it.port, it.certificate) for it in lb.listeners] == [(443, "lb-listeners-0-certificate")]
    assert warned(result, "listeners[1] is skipped")
    assert warned(result, "frobnicate")
    assert "aws:x" not in result.text


def test_subnets_that_cloud_mu_would_create_become_variables():
    vpc = "{name: v, subnets: [{name: S0}, {id: subnet-1}]}"
    result = imported(f"vpcs: [{{name: v}}]\nloadbalancers: [{{name: lb, listeners: {HTTP}, vpc: {vpc}}}]")
    assert [it.subnet for it in spec_of(result).load_balancers["lb"].subnets] == ["subnet-s0", "subnet-1"]
    assert list(result.variables) == ["subnet_s0"]
    assert warned(result, "vpcs")


@pytest.mark.parametrize(
    ("preference", "public"),
    [("private", False), ("any", False), ("all_private", False), ("all_public", True)],
)
def test_a_database_is_public_only_where_the_file_means_it(preference, public):
    found, result = databases(f"vpc: {{vpc_id: vpc-1, subnet_pref: {preference}}}")
    assert found["d"].publicly_accessible is public
    assert warned(result, "is publicly accessible") is public
    assert warned(result, "not encrypted")


def test_a_password_is_never_copied():
    _, result = databases("password: hunter22, storage: 5")
    assert "hunter22" not in result.text + "".join(result.warnings)
    assert "storage_gb: 20" in result.text


def test_clusters_replicas_and_restores():
    found, _ = databases("cluster_node_count: 3, storage: 10", "aurora")
    assert (found["d"].engine, len(found["d"].members)) == ("aurora-mysql", 3)
    found, _ = databases("create_read_replica: true, read_replica_region: eu-west-1")
    assert (found["d-replica"].replica_of.database, found["d-replica"].region) == ("d", "eu-west-1")
    found, _ = databases("read_replica_of: {db_id: prod}")
    assert found["d"].replica_of.existing == "prod"
    found, _ = databases("creation_style: point_in_time, source: {id: prod}")
    assert (found["d"].restore.point_in_time_of, found["d"].restore.time) == ("prod", "latest")
    found, result = databases("creation_style: existing, identifier: prod")
    assert found == {}
    assert warned(result, "exists already")


def test_records_with_routing_and_health_checks():
    checks = (
        "{name: all, method: CALCULATED}, "
        "{name: b, type: secondary, method: HTTPS_STR_MATCH, search_string: ok}, "
        "{name: c, type: secondary, method: CLOUDWATCH_METRIC, alarm_name: x, "
        "insufficient_data: LastKnownStatus}"
    )
    (routed, text), _ = records(
        f"{{name: www, type: A, target: 192.0.2.1, geo_location: {{country_code: NO}}, "
        f"healthchecks: [{checks}]}},"
        "{name: example.com, type: SPF, target: '\"v=spf1 -all\"'}, {name: example.com, type: TXT, target: b}"
    )
    assert (routed.geolocation.country, routed.ttl, routed.health_check.healthy_threshold) == ("NO", 7200, 1)
    page, alarm = routed.health_check.checks
    assert (page.protocol, page.search_string, alarm.alarm.name) == ("HTTPS", "ok", "x")
    assert (text.name, text.type, text.values) == ("example.com", "TXT", ["v=spf1 -all", "b"])


def test_the_environment_is_a_label_of_its_own():
    (record,), _ = records(
        "{name: app, mu_type: server, target: web, append_environment_name: true}", environment="dev"
    )
    assert (record.name, record.instance, record.address) == ("app.dev.example.com", "instance-web", "public")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("servers: []", "has no loadbalancers"),
        ("loadbalancers:\n- <%= include('lb.yaml') %>", r":3: holds template logic"),
        (
            "loadbalancers: [{name: a, listeners: {lb_port: x, lb_protocol: HTTP}}]",
            "lb_port: should be a whole",
        ),
        (f"loadbalancers: [{{name: a, classic: <%= old %>, listeners: {HTTP}}}]", "decides what is built"),
        ("dnszones: [5]", "should be a mapping"),
    ],
)
def test_a_file_that_cannot_be_understood_is_refused(text, words):
    with pytest.raises(BadInput, match=words):
        imported(text)


@pytest.mark.parametrize(("engine", "aurora"), [("postgres", "aurora-postgresql"), ("mysql", "aurora-mysql")])
def test_create_cluster_makes_an_aurora_cluster(engine, aurora):
    found, result = databases("create_cluster: true, cluster_node_count: 2", engine)
    assert (found["d"].engine, len(found["d"].members)) == (aurora, 2)
    assert warned(result, f"makes the engine {aurora}")


def test_a_source_named_as_cloud_mu_knows_it_is_not_taken_for_an_rds_identifier():
    found, _ = databases("creation_style: new_snapshot, source: {name: base}", database_base="app-dev-base")
    assert found["d"].restore.snapshot_of == "app-dev-base"


def test_a_udp_rule_does_not_open_a_tcp_listener():
    rules = "{port: 80, hosts: [10.0.0.0/8]}, {port: 80, proto: udp, hosts: [0.0.0.0/0]}"
    lb, result = balancer(f"vpc: {{vpc_name: main}}, ingress_rules: [{rules}]")
    assert [it.cidr for it in lb.allow_from] == ["10.0.0.0/8"]
    assert warned(result, "ingress_rules[1]: skipped")


def test_a_missing_second_subnet_is_a_variable():
    lb, result = balancer("vpc: {subnets: [{subnet_id: subnet-1}]}")
    assert ([it.subnet for it in lb.subnets], result.lost) == (["subnet-1", "lb-second-subnet"], [])
    found, _ = databases("vpc: {subnet_name: a}")
    assert found["d"].subnets == ["a", "d-second-subnet"]
    classic, _ = balancer("classic: true, vpc: {subnets: [{subnet_id: subnet-1}]}")
    assert len(classic.subnets) == 1


@pytest.mark.parametrize(
    ("front", "back", "on_classic", "otherwise"),
    [
        ("TCP", "HTTP", "TCP", "TCP"),
        ("TCP", "HTTPS", "TCP", "TCP"),
        ("SSL", "HTTP", "TCP", "TCP"),
        ("SSL", "HTTPS", "SSL", "TLS"),
        ("HTTP", "TCP", "HTTP", "HTTP"),
        ("HTTPS", "SSL", "HTTPS", "HTTPS"),
    ],
)
def test_a_listener_gets_the_nearest_protocol_that_it_can_speak(front, back, on_classic, otherwise):
    listener = f"{{lb_port: 80, lb_protocol: {front}, instance_protocol: {back}, targetgroup: g}}"
    lb, result = balancer("classic: true", listener)
    assert lb.listeners[0].target_protocol == on_classic
    assert warned(result, f"instance_protocol: becomes {on_classic}")
    for groups in ("", f"targetgroups: {{name: g, proto: {back}, port: 80}}"):
        lb, result = balancer(groups, listener)
        assert [it.protocol for it in lb.target_groups.values()] == [otherwise]
        assert (len(lb.listeners), result.lost) == (1, [])


def test_a_tcp_listener_to_http_instances_speaks_http_on_an_alb():
    lb, result = balancer("", f"{HTTP}, {{lb_port: 81, lb_protocol: TCP, instance_protocol: HTTP}}")
    assert [(it.port, it.protocol) for it in lb.listeners] == [(80, "HTTP"), (81, "HTTP")]
    assert warned(result, "lb_protocol: becomes HTTP")


@pytest.mark.parametrize(
    ("engine", "body", "name"),
    [
        ("postgres", "", "ddb"),
        ("mysql", "db_name: shop", "shop"),
        ("sqlserver-ex", "", None),
        ("postgres", "creation_style: existing_snapshot, identifier: s", None),
    ],
)
def test_a_new_database_holds_one_as_in_cloud_mu(engine, body, name):
    assert databases(body, engine)[0]["d"].database_name == name


def test_scrubbed_names_are_exact():
    lb = f"{{name: lb, listeners: {HTTP}}}, {{name: own, scrub_mu_isms: false, listeners: {HTTP}}}"
    database = "{name: d, engine: mysql, size: db.t3.small, create_read_replica: true}"
    spec = spec_of(imported(f"scrub_mu_isms: true\nloadbalancers: [{lb}]\ndatabases: {database}"))
    names = [it.name for it in (*spec.load_balancers.values(), *spec.databases.values())]
    assert names == ["lb", None, "d", "d-replica"]


def test_a_restore_from_a_sibling_names_it():
    same = "engine: mysql, size: db.t3.small"
    copy = f"{{name: copy, {same}, creation_style: point_in_time, source: {{name: base}}}}"
    result = imported(f"databases: [{copy}, {{name: base, {same}}}]")
    found = spec_of(result).databases
    assert found["copy"].restore.point_in_time_of == found["base"].name == "a-base"
    assert warned(result, "must exist first")


def test_a_member_of_a_sibling_cluster_joins_it():
    member = "{name: big, engine: aurora, size: db.r6g.xlarge, member_of_cluster: {db_name: c}}"
    result = imported(f"databases: [{member}, {{name: c, engine: aurora, size: db.r6g.large}}]")
    (cluster,) = spec_of(result).databases.values()
    assert {name: it.instance_class for name, it in cluster.members.items()} == {
        "1": None,
        "big": "db.r6g.xlarge",
    }
