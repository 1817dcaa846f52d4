"""An editor flags the slips that one value shows, and nothing that the reader takes."""

import re
from typing import Annotated

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from tests.spec.helpers import HEAD, balancer, problems, read
from trimtab.model.durations import Duration
from trimtab.spec.base import Model
from trimtab.spec.schema import _Forgiving, json_schema
from trimtab.spec.schema_patterns import numbers
from trimtab.spec.values import Number, Word, between, matching

VALIDATOR = Draft202012Validator(json_schema())


def lb(body):
    return balancer(f"subnets: [a, b], {body}")


def listener(body, port=80):
    return lb(f"listeners: [{{port: {port}, fixed_response: 200, {body}}}]")


def rule(body):
    return listener(f"rules: [{{fixed_response: 200, {body}}}]")


def group(body):
    return lb(f"target_groups: {{g: {{port: 80, {body}}}}}")


def check(body):
    return group(f"health_check: {{{body}}}")


def record(body, name="a.example.com"):
    return f"{HEAD}records: [{{name: {name}, values: [192.0.2.1], {body}}}]"


def database(body, size="db.t4g.small", subnets="[a, b]"):
    return f"{HEAD}databases: {{d: {{engine: mysql, instance_class: {size}, subnets: {subnets}, {body}}}}}"


def flagged(text):
    return not VALIDATOR.is_valid(YAML(typ="safe").load(text))


SLIPS = [
    "version: 2\nname: web",
    "version: 1\nname: my app",
    HEAD + "region: us-east",
    HEAD + "drift: fix",
    HEAD + "expires_after: 1w",
    HEAD + "timeouts: {healthy: 30d}",
    HEAD + "tags: {'a&b': c}",
    HEAD + "tags: {owner: 'a, b'}",
    HEAD + "zones: {'example..com': {}}",
    HEAD + "load_balancers: {my lb: {subnets: [a, b]}}",
    lb("name: my_lb"),
    lb("scheme: public"),
    lb("idle_timeout: 5000"),
    lb("idle_timeout: 2h"),
    lb("allow_from: [{cidr: 10.0.0.0/33}]"),
    lb("access_logs: {bucket: 's3://logs'}"),
    lb("dns: ['https://a.example.com']"),
    lb("listeners: [{port: 80, fixed_response: 700}]"),
    listener("", port=70000),
    listener("", port="'0'"),
    listener("certificate: c, tls_policy: tls1.4"),
    rule("paths: [/a], priority: 0"),
    rule("paths: [api/*]"),
    rule("hosts: ['a.example.com:443']"),
    rule("source_ips: [10.0.0.256]"),
    group("drain: 2h"),
    group("stickiness: {type: lb_cookie, duration: 8d}"),
    check("healthy_threshold: 1"),
    check("unhealthy_threshold: 11"),
    check("interval: 1s"),
    check("timeout: 300"),
    check("path: healthz"),
    check("matcher: 2xx"),
    record("weight: 256"),
    record("geolocation: {country: USA}"),
    database("", size="t4g.small"),
    database("", subnets="[a]"),
    database("storage_gb: 5"),
    database("backup_retention_days: 90"),
    database("backup_window: '5:00-5:30'"),
]


@pytest.mark.parametrize("text", SLIPS)
def test_a_common_slip_is_flagged_as_the_reader_refuses_it(text):
    assert problems(text)
    assert flagged(text)


@pytest.mark.parametrize(
    "text",
    [
        HEAD + "region: ' US-East-1 '\ntags: {Équipe: Zürich, n: 5, '${v}': '${v}'}\nexpires_after: 7 D",
        HEAD + "zones: {Example.COM.: {}, bücher.example: {}}",
        lb("idle_timeout: 300.0, allow_from: [office, 10.0.0.1, '::/0', {cidr: 10.0.0.0/255.0.0.0}]"),
        lb("dns: ['*.example.com', 'a${v}.example.com']"),
        balancer("existing: 'arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/app/a/1'"),
        listener("certificate: c, tls_policy: TLS1.3", port="'0443'"),
        listener("", port="'${v}'"),
        rule("hosts: [A.Example.com., bücher.example], methods: [get]"),
        group("drain: off, health_check: {matcher: '200, 302', port: traffic-port, interval: 5m}"),
        record("geolocation: de, ttl: 0"),
        database("name: Orders, maintenance_window: 'Sun:06:00-Sun:07:00'", size="DB.T4G.Small"),
    ],
)
def test_a_spelling_that_the_reader_takes_is_not_flagged(text):
    assert read(text, {"v": "80"})
    assert not flagged(text)


def test_a_new_field_brings_its_limits_with_it():
    class New(Model):
        count: Annotated[Number, between(3, 12)] = 3
        waits: dict[Annotated[Word, matching("[a-c]", "a key", "")], Annotated[Duration, between(60, 90)]]

    accepts = Draft202012Validator(New.model_json_schema(schema_generator=_Forgiving)).is_valid
    assert accepts({"count": "12", "waits": {"a": "1m"}})
    wrong = [{"count": 13}, {"count": "2"}, {"waits": {"d": 60}}, {"waits": {"a": "2m"}}]
    assert not any(accepts({"waits": {}, **one}) for one in wrong)


@pytest.mark.parametrize(("low", "high"), [(0, 0), (0, 999), (2, 10), (19, 1201), (1150, 2035)])
def test_the_pattern_of_a_range_matches_just_that_range(low, high):
    matches = re.compile(numbers(low, high)).fullmatch
    assert [number for number in range(3000) if matches(str(number))] == list(range(low, high + 1))
