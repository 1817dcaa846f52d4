import pytest

from tests.resources.dns.helpers import assert_no_dns_left, checks, dns_spec, plain_record, tags, zones

REGIONS = ["eu-west-1", "us-east-1", "us-west-2"]


def checked(label, check, value="8.8.8.8", **more):
    return {"name": f"{label}.example.com", "values": [value], "weight": 1, "health_check": check, **more}


def check_of(trimtab, label):
    return checks(trimtab)[trimtab.records(f"{label}.example.com")[0]["HealthCheckId"]]


def test_every_kind_of_check_is_created_changed_in_place_and_removed(trimtab):
    config = {"Type": "TCP", "IPAddress": "8.8.4.4", "Port": 22}
    theirs = trimtab.route53.create_health_check(CallerReference="x", HealthCheckConfig=config)[
        "HealthCheck"
    ]["Id"]
    http = {
        "protocol": "HTTP",
        "host": "Probe.example.net.",
        "ip_address": "8.8.4.4",
        "path": "/up",
        "regions": REGIONS[::-1],
    }
    https = {"protocol": "HTTPS", "search_string": "<ok>", "interval": "10s", "measure_latency": True}
    alarm = {"alarm": {"name": "errors", "region": "eu-west-1", "insufficient_data": "healthy"}}
    calculated = {"checks": [{"protocol": "TCP", "port": 5432}, {"alarm": "lag"}, {"id": theirs}]}
    spec = dns_spec(
        checked("http", http),
        checked("*.https", https, "origin.example.net", type="CNAME"),
        checked("alarm", alarm),
        checked("sum", calculated),
        checked("theirs", {"id": theirs}),
    )

    def has(label, **expected):
        held = check_of(trimtab, label)
        assert {key: held.get(key) for key in expected} == expected

    trimtab.apply(spec)
    has(
        "http",
        Type="HTTP",
        Port=80,
        ResourcePath="/up",
        Regions=REGIONS,
        FullyQualifiedDomainName="probe.example.net",
    )
    has(
        "*.https",
        Type="HTTPS_STR_MATCH",
        SearchString="<ok>",
        EnableSNI=True,
        RequestInterval=10,
        MeasureLatency=True,
        FullyQualifiedDomainName="origin.example.net",
    )
    has(
        "alarm",
        AlarmIdentifier={"Region": "eu-west-1", "Name": "errors"},
        InsufficientDataHealthStatus="Healthy",
    )
    has("sum", Type="CALCULATED", HealthThreshold=3)
    before = checks(trimtab)
    children = [before[one] for one in check_of(trimtab, "sum")["ChildHealthChecks"]]
    assert {(one["Type"], one.get("IPAddress")) for one in children} == {
        ("TCP", "8.8.8.8"),
        ("CLOUDWATCH_METRIC", None),
        ("TCP", "8.8.4.4"),
    }
    assert not any("*" in "".join(tags(trimtab, "healthcheck", one).values()) for one in before)
    trimtab.assert_in_sync(spec)

    for field in ("host", "path", "regions"):
        del http[field]
    http.update(port=8080, failure_threshold=5, inverted=True)
    https.update(sni=False, search_string="fine")
    alarm["alarm"] = "faults"
    calculated["healthy_threshold"] = 1
    trimtab.apply(spec)
    assert checks(trimtab).keys() == before.keys()
    has(
        "http",
        Port=8080,
        FailureThreshold=5,
        Inverted=True,
        ResourcePath=None,
        Regions=None,
        FullyQualifiedDomainName=None,
    )
    has("*.https", EnableSNI=False, SearchString="fine")
    has(
        "alarm",
        AlarmIdentifier={"Region": "us-east-1", "Name": "faults"},
        InsufficientDataHealthStatus="LastKnownStatus",
    )
    has("sum", HealthThreshold=1)
    trimtab.assert_in_sync(spec)

    trimtab.destroy("app")
    assert (list(checks(trimtab)), trimtab.records()) == ([theirs], [])


def test_a_check_that_cannot_be_updated_is_replaced_and_no_record_ever_lacks_one(trimtab):
    probe, child = {"protocol": "HTTP"}, {"protocol": "HTTP"}
    pair = {"name": "a.example.com", "values": ["8.8.8.8"]}
    spec = dns_spec(
        pair | {"failover": "primary", "health_check": probe},
        pair | {"failover": "secondary", "health_check": {"checks": [child]}},
    )
    trimtab.apply(spec)
    before = checks(trimtab)

    def no_record_dangles(call):
        if call.write and call.service == "route53":
            used = [one["HealthCheckId"] for one in trimtab.records("a.example.com")]
            assert len(used) == 2 and set(used) <= checks(trimtab).keys()

    trimtab.proxy.on_call = no_record_dangles
    probe["interval"], child["protocol"] = "10s", "HTTPS"
    trimtab.apply(spec)
    after = checks(trimtab)
    assert [before[one]["Type"] for one in before.keys() & after.keys()] == ["CALCULATED"]
    probes = {(one["Type"], one.get("RequestInterval")) for one in after.values()}
    assert probes == {("HTTP", 10), ("HTTPS", 30), ("CALCULATED", None)}


def test_a_check_stays_while_someone_elses_record_or_check_uses_it(trimtab):
    trimtab.apply(dns_spec(checked("a", {"protocol": "HTTP"})))
    [check] = checks(trimtab)
    foreign = plain_record("b.example.com", "A", "8.8.8.8", SetIdentifier="b", Weight=1, HealthCheckId=check)
    trimtab.change_record("CREATE", foreign)
    config = {"Type": "CALCULATED", "ChildHealthChecks": [check], "HealthThreshold": 1}
    parent = trimtab.route53.create_health_check(CallerReference="x", HealthCheckConfig=config)[
        "HealthCheck"
    ]["Id"]

    cause = trimtab.run({"action": "destroy", "name": "app"}).failed("Blocked")
    assert "the record b.example.com" in cause and parent in cause
    assert check in checks(trimtab) and trimtab.records("a.example.com") == []

    trimtab.change_record("DELETE", foreign)
    trimtab.route53.delete_health_check(HealthCheckId=parent)
    trimtab.destroy("app")
    assert_no_dns_left(trimtab)


@pytest.mark.slow
def test_a_record_is_released_and_adopted_with_its_own_checks_and_no_others(trimtab):
    wildcard = checked("*", {"checks": [{"protocol": "HTTP"}]})
    inside, outside = (checked("a", {"protocol": "HTTP"}, private=private) for private in (True, False))
    spec = dns_spec(wildcard | {"private": False}, outside, inside, zones={"example.com": {"vpcs": ["main"]}})
    trimtab.apply(spec)
    of_the_private_name = trimtab.records("a.example.com", *zones(trimtab))[0]["HealthCheckId"]
    keys = ["dns/*.example.com", "dns/a.example.com"]

    def ours():
        return {one for one in checks(trimtab) if "trimtab:deployment" in tags(trimtab, "healthcheck", one)}

    trimtab.run({"action": "release", "name": "app", "resources": keys}).ok()
    assert ours() == {of_the_private_name}
    trimtab.run({"action": "adopt", "name": "app", "resources": keys}).ok()
    assert len(ours()) == 4
    trimtab.destroy("app")
    assert_no_dns_left(trimtab)


def test_a_record_with_no_routing_policy_has_its_check_until_the_spec_drops_it(trimtab):
    record = {"name": "www.example.com", "values": ["8.8.8.8"]}
    trimtab.apply(dns_spec(record | {"health_check": {"protocol": "HTTP"}}))
    (held,) = trimtab.records("www.example.com")
    assert "SetIdentifier" not in held
    assert checks(trimtab)[held["HealthCheckId"]]["IPAddress"] == "8.8.8.8"
    trimtab.apply(dns_spec(record))
    assert checks(trimtab) == {}
