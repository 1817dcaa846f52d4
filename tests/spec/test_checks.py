"""Each setting that AWS would refuse is refused offline, once, at its place."""

import pytest

from tests.spec.helpers import HEAD, balancer, problems, read

ALB = "subnets: [a, b]"
NLB = "type: network, subnets: a"
CLASSIC = "type: classic, subnets: a, listeners: {port: 80, protocol: HTTP}"


def listener(body, outer=ALB, group="port: 80"):
    return balancer(f"{outer}, target_groups: {{g: {{{group}}}}}, listeners: [{{{body}}}]")


def network_listener(body, group="protocol: TCP, port: 80"):
    return listener(body, NLB, group)


def rules(*bodies):
    each = ", ".join(f"{{forward: g, {body}}}" for body in bodies)
    return listener(f"port: 80, forward: g, rules: [{each}]")


def group(body, outer=ALB):
    return balancer(f"{outer}, target_groups: {{g: {{port: 80, {body}}}}}")


def records(*bodies):
    return HEAD + "records: [" + ", ".join(f"{{name: a.example.com, {body}}}" for body in bodies) + "]"


def probe(body):
    return records(f"values: 192.0.2.1, weight: 1, health_check: {{{body}}}")


def database(body, engine="postgres"):
    return (
        HEAD + f"databases: {{d: {{engine: {engine}, instance_class: db.t3.small, subnets: [a, b], {body}}}}}"
    )


# The spec, the end of the path, and words from the message or hint.
REFUSED = [
    (HEAD + "tags: {'trimtab:deployment': x}", "trimtab:deployment", "reserved"),
    (HEAD + "tags: {a: 'x,y'}", "tags.a", "not a tag value"),
    (balancer("subnets: a"), "subnets", "two availability zones"),
    (balancer("subnets: [a, a]"), "subnets[1]", "same subnet"),
    (balancer(f"{ALB}, scheme: internet"), "scheme", "did you mean internet-facing"),
    (balancer(f"{ALB}, name: internal-x"), "name", "for itself"),
    (balancer(f"{ALB}, allow_from: 10.0.0.256/8"), "allow_from", "not a CIDR"),
    (balancer(f"{ALB}, allow_from: {{load_balancer: x}}"), "load_balancer", "no load balancer"),
    (balancer(f"{ALB}, cross_zone: false"), "cross_zone", "always on"),
    (balancer(f"{ALB}, targets: a"), "targets", "move it to a target group"),
    (balancer(f"{ALB}, attributes: {{idle_timeout.timeout_seconds: 5}}"), "seconds", "use idle_timeout"),
    (balancer(f"{NLB}, attributes: {{routing.http2.enabled: true}}"), "enabled", "only to application"),
    (balancer(f"{NLB}, idle_timeout: 5"), "idle_timeout", "does not apply"),
    (balancer("type: network, subnets: {subnet: a, elastic_ip: e}"), "elastic_ip", "internet-facing"),
    (balancer("existing: shared, scheme: internal"), "scheme", "its owner"),
    (balancer("existing: true"), "existing", "which load balancer"),
    (balancer("type: classic, subnets: a"), "listeners", "needs a listener"),
    (balancer(f"{CLASSIC}, deletion_protection: true"), "deletion_protection", "does not apply"),
    (balancer(f"{CLASSIC}, targets: 10.0.0.1"), "targets", "only instances"),
    (balancer(f"{CLASSIC}, health_check: {{path: /}}"), "path", "TCP health checks"),
    (balancer(f"{CLASSIC}, access_logs: {{bucket: logs, interval: 5}}"), "interval", "5m or 60m"),
    (balancer(CLASSIC.replace("HTTP", "HTTP, target_protocol: TCP")), "target_protocol", "cannot speak"),
    (
        balancer(CLASSIC.replace("HTTP", "SSL, certificate: c, tls_policy: TLS1.3")),
        "tls_policy",
        "no TLS 1.3",
    ),
    (listener("port: 80"), "listeners[0]", "needs one of forward"),
    (listener("port: 80, forward: g, fixed_response: 404"), "fixed_response", "cannot go with"),
    (listener("port: 80, forward: g}, {port: 80, forward: g"), "listeners[1]", "same port"),
    (listener("port: 443, forward: g"), "certificate", "is required"),
    (listener("port: 80, protocol: HTTP, certificate: c, forward: g"), "certificate", "does not apply"),
    (listener("port: 80, protocol: TCP, forward: g"), "protocol", "type: network"),
    (listener("port: 80, redirect: {port: 80}"), "redirect", "to itself"),
    (listener("port: 80, fixed_response: 302"), "fixed_response", "use redirect"),
    (listener("port: 80, existing: true"), "existing", "existing application"),
    (listener("port: 80, existing: true, forward: g", "existing: x"), "forward", "its owner"),
    (listener("port: 80, forward: g", group="port: 1, protocol_version: GRPC"), "forward", "HTTPS listener"),
    (network_listener("port: 80, forward: g"), "protocol", "is required"),
    (network_listener("port: 53, protocol: UDP, forward: g"), "forward", "cannot forward"),
    (rules(""), "rules[0]", "needs a condition"),
    (rules("paths: /a, priority: 1", "paths: /b, priority: 1"), "rules[1]", "same priority"),
    (rules("hosts: [a.com, b.com]", "hosts: [B.com, a.com]"), "rules[1]", "same conditions"),
    (rules("paths: [/a, /b, /c, /d, /e, /f]"), "rules[0]", "6 values"),
    (rules("paths: [/a, /b, /c], methods: [get, put, post]"), "rules[0]", "6 values"),
    (rules("paths: /*/*/*/*/*/*/*"), "rules[0]", "wildcards"),
    (rules("hosts: localhost"), "hosts", "host pattern"),
    (group("targets: 8.8.8.8"), "targets", "not a private address"),
    (group("targets: [a, 10.0.0.1]"), "targets[1]", "one kind"),
    (group("targets: '10.0.0.1:80'"), "targets", "port: 80"),
    (group("target_type: lambda"), "port", "Lambda group"),
    (group("stickiness: source_ip"), "stickiness", "does not fit"),
    (group("stickiness: app_cookie"), "stickiness", "is required"),
    (group("proxy_protocol: true"), "proxy_protocol", "does not apply"),
    (group("health_check: {interval: 5, timeout: 5}"), "timeout", "does not fit"),
    (group("health_check: {matcher: 200-599}"), "matcher", "200 to 499"),
    (group("protocol: TCP, health_check: {path: /}", NLB), "path", "TCP health checks"),
    (group("attributes: {stickiness.enabled: true}"), "enabled", "use stickiness"),
    (HEAD + "zones: {a.com: {private: true}}", "private", "needs a VPC"),
    (records(""), "records[0]", "needs one of"),
    (records("values: b.example.com"), "values", "set the record's type"),
    (records("type: MX, values: mail.example.com"), "values", "10 mail"),
    (records("type: CNAME, values: [a.com, b.com]"), "values", "one value"),
    (records("type: CNAME, values: a.com, zone: a.example.com"), "type", "apex"),
    (records("values: 192.0.2.1, zone: example.org"), "name", "not in the zone"),
    (records("values: 192.0.2.1, append_environment: true"), "append_environment", "no environment"),
    (records("values: 192.0.2.1, weight: 0, failover: primary"), "failover", "one routing policy"),
    (records("database: d"), "database", "no database"),
    (records("alias: b.example.com, ttl: 5"), "ttl", "an alias"),
    (records("values: 192.0.2.1", "values: 192.0.2.2"), "records[1]", "same name and type"),
    (records("values: 192.0.2.1", "type: CNAME, values: b.com"), "records[1]", "cannot share"),
    (records(*["values: 192.0.2.1, failover: primary"] * 2), "records[1]", "same failover role"),
    (records("values: 192.0.2.1, weight: 1", "values: 192.0.2.2, weight: 1, ttl: 5"), "ttl", "one ttl"),
    (probe("protocol: TCP"), "port", "is required"),
    (probe("protocol: HTTP, interval: 20"), "interval", "10s or 30s"),
    (probe("protocol: HTTP, ip_address: 10.0.0.1"), "ip_address", "private address"),
    (probe("alarm: a, path: /"), "path", "no protocol"),
    (probe("checks: {alarm: a}, healthy_threshold: 2"), "healthy_threshold", "never"),
    (database("password: x"), "password", "password_secret"),
    (database("username: admin"), "username", "reserved"),
    (database("database_name: a-b"), "database_name", "letters, digits"),
    (database("database_name: a", "sqlserver-se"), "database_name", "SQL Server"),
    (database("members: 2"), "members", "only Aurora"),
    (database("storage_gb: 50", "aurora-mysql"), "storage_gb", "Aurora"),
    (database("iops: 3000"), "iops", "under 400"),
    (database("storage_type: io1, storage_gb: 100"), "iops", "is required"),
    (database("encrypted: false, kms_key: k"), "kms_key", "unencrypted"),
    (database("backup_window: 23:50-00:20, maintenance_window: mon:00:00-mon:01:00"), "window", "overlaps"),
    (database("restore: {snapshot: a, snapshot_of: b}"), "snapshot_of", "cannot go with"),
    (database("restore: {point_in_time_of: a, time: 2026-01-01 09:00}"), "time", "with a zone"),
    (database("replica_of: d, backup_retention_days: 1"), "replica_of", "of itself"),
    (database("region: eu-west-1"), "region", "not a replica"),
]

ACCEPTED = [
    HEAD + "tags: {'trimtab:keep': 'true', Équipe: ''}",
    balancer(f"{NLB}, security_groups: sg-1, attributes: {{some.future.key: 1}}"),
    balancer("type: classic, availability_zones: us-east-1a, listeners: {port: 1, protocol: TCP}"),
    listener("port: 443, existing: true, rules: {hosts: a.com, forward: g}", "existing: x"),
    network_listener("port: 443, protocol: TLS, certificate: c, alpn: http2preferred, forward: g"),
    group("protocol: TCP, health_check: {interval: 10, timeout: 10, unhealthy_threshold: 9}", NLB),
    rules("hosts: [a.com, b.com, c.com, d.com, e.com]", "paths: [/a/*, /b/*, /c/*, /*/d/*/*]"),
    rules("headers: {X-A: b}, query: {v: [1, 2]}, source_ips: 10.0.0.1"),
    records("values: 192.0.2.1, private: true", "values: 192.0.2.2, private: false"),
    records("values: 192.0.2.1, weight: 1", "load_balancer: x, deployment: other, weight: 1"),
    records("type: CAA, values: '0 issue \"amazon.com\"'", "type: MX, values: '0 .'"),
    probe("checks: [{protocol: HTTPS, search_string: ok}, {alarm: a}], healthy_threshold: 1"),
    database("replica_of: {existing: other}, region: eu-west-1"),
    database("members: {writer: , reader: {promotion_tier: 2}}", "aurora-postgresql"),
]


@pytest.mark.parametrize(("text", "place", "words"), REFUSED, ids=[f"{it[1]}-{it[2]}" for it in REFUSED])
def test_a_misfit_is_refused_at_its_place(text, place, words):
    (problem,) = problems(text)
    assert problem.path.endswith(place)
    assert words in f"{problem.message} {problem.hint}"
    assert problem.line == 3
    assert problem.hint


@pytest.mark.parametrize("text", ACCEPTED, ids=range(len(ACCEPTED)))
def test_what_aws_accepts_is_accepted(text):
    assert read(text).name == "web"
