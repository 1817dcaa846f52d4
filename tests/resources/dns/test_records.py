import json

import pytest

from tests.resources.dns.helpers import dns_spec, plain_record, values
from tests.support.driver import example, small_spec
from trimtab.model.settings import Settings

LONG = "k" * 300
CLOUDFRONT = {"name": "d111.cloudfront.net", "zone_id": "Z2FDTNDATAQYW2"}


def test_every_type_is_written_as_route_53_takes_it_and_then_left_alone(trimtab):
    cases = [
        ("A.Example.COM.", "A", ["192.0.2.2", "192.0.2.1"], "a", ["192.0.2.1", "192.0.2.2"]),
        ("*.w.example.com", "AAAA", ["2001:DB8:0::1"], "*.w", ["2001:db8::1"]),
        (
            "bücher.example.com",
            "CNAME",
            ["Bücher.example.net."],
            "xn--bcher-kva",
            ["xn--bcher-kva.example.net"],
        ),
        ("m.example.com", "MX", ["10  münchen.example.net"], "m", ["10 xn--mnchen-3ya.example.net"]),
        ("nomail.example.com", "MX", ["0 ."], "nomail", ["0 ."]),
        (
            "t.example.com",
            "TXT",
            [LONG, 'say "é" \\'],
            "t",
            [f'"{LONG[:255]}" "{LONG[255:]}"', r'"say \"\303\251\" \\"'],
        ),
        (
            "_sip._tcp.example.com",
            "SRV",
            ["1 5 5060 sip.example.com"],
            "_sip._tcp",
            ["1 5 5060 sip.example.com"],
        ),
        ("sub.example.com", "NS", ["ns1.example.net"], "sub", ["ns1.example.net"]),
        ("p.example.com", "PTR", ["host.example.net"], "p", ["host.example.net"]),
        ("c.example.com", "CAA", ['0 issue "Amazon.com"'], "c", ['0 issue "Amazon.com"']),
    ]
    spec = dns_spec(
        *({"name": name, "type": kind, "values": given} for name, kind, given, _, _ in cases),
        {"name": "example.com", "alias": "hop.example.com"},
        {"name": "hop.example.com", "alias": "a.example.com"},
        {"name": "api.example.com", "values": ["192.0.2.3"], "append_environment": True, "ttl": "1m"},
        environment="qa",
    )
    trimtab.apply(spec)
    for _, kind, _, label, stored in cases:
        [held] = trimtab.records(f"{label}.example.com")
        assert (held["Type"], held["TTL"], values(held)) == (kind, 300, stored)
    assert trimtab.records("example.com")[0]["AliasTarget"]["DNSName"] == "hop.example.com."
    assert trimtab.records("api-qa.example.com")[0]["TTL"] == 60

    spec["records"][0]["values"].reverse()
    spec["records"].reverse()
    trimtab.assert_in_sync(spec)

    # Even if our own write comes back as someone else's, it costs one look and no write.
    trimtab.proxy.reset()
    runs = len(trimtab.executions())
    changes = [{"action": "CREATE", "resourceRecordSet": {"name": "\\052.w.example.com."}}]
    detail = {
        "eventName": "ChangeResourceRecordSets",
        "userAgent": "cli",
        "requestParameters": {"changeBatch": {"changes": changes}},
    }
    event = {
        "Source": "aws.route53",
        "DetailType": "AWS API Call via CloudTrail",
        "Detail": json.dumps(detail),
    }
    trimtab.sandbox.client("events").put_events(Entries=[event])
    assert len(trimtab.executions()) > runs
    assert trimtab.calls() and trimtab.writes() == []

    for record in spec["records"][3:]:
        record["ttl"] = 30
    trimtab.apply(spec)
    assert {trimtab.records(f"{case[3]}.example.com")[0]["TTL"] for case in cases} == {30}
    trimtab.destroy("app")
    assert trimtab.records() == []


@pytest.mark.slow
def test_dualstack_is_kept_whether_the_spec_or_the_console_adds_it(trimtab):
    spec = small_spec(ip_address_type="dualstack")
    other = {"name": "other-1.us-east-1.elb.amazonaws.com", "zone_id": "Z35SXDOTRQ7X7K"}
    spec["records"] = [{"name": "other.example.com", "alias": other}]
    trimtab.apply(spec)
    pair = trimtab.records("app.example.com")
    assert [one["Type"] for one in pair] == ["A", "AAAA"]
    pair[0]["AliasTarget"]["DNSName"] = "dualstack." + pair[0]["AliasTarget"]["DNSName"]
    trimtab.change_record("UPSERT", pair[0])

    other["name"] = "dualstack." + other["name"]
    trimtab.apply(spec)
    assert trimtab.records("app.example.com") == pair
    assert trimtab.records("other.example.com")[0]["AliasTarget"]["DNSName"] == other["name"] + "."
    trimtab.assert_in_sync(spec)


def test_a_change_of_type_or_routing_policy_is_one_batch(trimtab):
    def a(value, **routing):
        return {"values": [f"192.0.2.{value}"], **routing}

    cname = [{"type": "CNAME", "values": ["origin.example.net"]}]
    places = [{"continent": "NA"}, "NA", {"country": "US", "subdivision": "CA"}, "*"]
    stored = [
        {"ContinentCode": "NA"},
        {"CountryCode": "NA"},
        {"CountryCode": "US", "SubdivisionCode": "CA"},
        {"CountryCode": "*"},
    ]
    steps = [
        (cname, "Type", ["CNAME"]),
        ([{"alias": CLOUDFRONT}], "Type", ["A"]),
        ([a(1, weight=0), a(1, weight=9), {"alias": CLOUDFRONT, "weight": 5}], "Weight", [0, 9, 5]),
        (
            [a(1, latency_region="us-east-1"), a(2, latency_region="eu-west-1")],
            "Region",
            ["us-east-1", "eu-west-1"],
        ),
        ([a(1, geolocation=place) for place in places], "GeoLocation", stored),
        (
            [a(1, multivalue=True), a(2, multivalue=True, set_identifier="two")],
            "MultiValueAnswer",
            [True, True],
        ),
        (cname, "Type", ["CNAME"]),
    ]
    for records, field, expected in steps:
        trimtab.proxy.reset()
        spec = dns_spec(*({"name": "a.example.com", **record} for record in records))
        trimtab.apply(spec)
        assert trimtab.writes() == ["ChangeResourceRecordSets"]
        held = trimtab.records("a.example.com")
        assert sorted(str(one[field]) for one in held) == sorted(map(str, expected))
        assert len(trimtab.records()) == 2 * len(held)  # one marker each
        assert trimtab.plan(spec)["changes"] == []


@pytest.mark.slow
def test_deployments_and_installations_share_a_routed_name_unless_their_policies_clash(trimtab):
    def spec(name, **routing):
        return dns_spec({"name": "a.example.com", "values": ["192.0.2.1"], **routing}, name=name)

    trimtab.sandbox.install(Settings(installation="other", zones=("*",)))
    other = type(trimtab)(trimtab.sandbox, trimtab.proxy, "other")
    trimtab.apply(spec("blue", weight=1))
    trimtab.apply(spec("green", weight=2))
    other.apply(spec("blue", weight=3))
    assert sorted(one["Weight"] for one in trimtab.records("a.example.com")) == [1, 2, 3]

    trimtab.proxy.reset()
    cause = trimtab.run({"spec": spec("red", failover="primary")}).failed("Blocked")
    assert "is in the way, and belongs to deployment" in cause
    trimtab.destroy("red")
    assert trimtab.writes() == []
    trimtab.destroy("blue")
    assert sorted(one["Weight"] for one in trimtab.records("a.example.com")) == [2, 3]


@pytest.mark.slow
def test_a_record_follows_an_instance_that_is_replaced(trimtab):
    def launch():
        named = [{"ResourceType": "instance", "Tags": [{"Key": "Name", "Value": "bastion"}]}]
        image = trimtab.ec2.describe_instances()["Reservations"][0]["Instances"][0]["ImageId"]
        reply = trimtab.ec2.run_instances(ImageId=image, MinCount=1, MaxCount=1, TagSpecifications=named)
        return reply["Instances"][0]

    def assert_points_at(instance):
        held = [values(*trimtab.records(f"{label}.example.com")) for label in ("in", "out", "name")]
        assert held == [[instance[key]] for key in ("PrivateIpAddress", "PublicIpAddress", "PublicDnsName")]

    first = launch()
    spec = dns_spec(
        {"name": "in.example.com", "instance": "bastion"},
        {"name": "out.example.com", "instance": "bastion", "address": "public"},
        {"name": "name.example.com", "instance": "bastion", "address": "public", "type": "CNAME"},
    )
    trimtab.apply(spec)
    trimtab.ec2.terminate_instances(InstanceIds=[first["InstanceId"]])
    trimtab.reconcile("app")
    assert_points_at(first)  # an absence may pass
    second = launch()
    trimtab.reconcile("app")
    assert_points_at(second)


def test_mistakes_that_depend_on_the_zone_are_refused_together_before_any_write(trimtab):
    spec = dns_spec(
        {"name": "example.com", "type": "CNAME", "values": ["a.example.net"]},
        {"name": "a.example.com", "alias": "b.example.com"},
        {"name": "b.example.com", "alias": "a.example.com"},
        {"name": "c.example.com", "alias": "d111.cloudfront.net"},
        {"name": "d.example.org", "zone": trimtab.seed.zone, "values": ["192.0.2.1"]},
        {"name": "e.example.com", "values": ["192.0.2.1"]},
        {"name": "e.example.com", "values": ["192.0.2.2"], "zone": "example.com"},
        {"name": "f._trimtab.example.com", "values": ["192.0.2.1"]},
        {"name": "g.example.com", "instance": "app-1", "type": "AAAA"},
    )
    cause = trimtab.run({"spec": spec}).failed()
    for expected in (
        "records[0]: example.com is its zone's apex",
        "these aliases form a loop",
        "records[3].alias: d111.cloudfront.net is not in the zone example.com; give its zone_id",
        "records[4]: d.example.org is not in the zone example.com",
        "records[6]: cannot stand beside",
        "records[7]: names under _trimtab.example.com",
        "records[8].instance: the instance 'app-1' has no IPv6 address",
    ):
        assert expected in cause
    assert trimtab.writes() == []


def test_a_record_that_someone_takes_first_is_not_overwritten_and_holds_up_no_other(trimtab):
    theirs = plain_record("b.example.com.", "A", "198.51.100.1")

    def take(call):
        if call.operation == "ChangeResourceRecordSets" and not trimtab.records():
            trimtab.change_record("CREATE", theirs)

    trimtab.sandbox.hooks.append(take)
    spec = dns_spec(
        *({"name": f"{label}.example.com", "values": ["192.0.2.1"]} for label in "abc"),
        {"name": "d.example.com", "alias": "missing.example.com"},
    )
    cause = trimtab.run({"spec": spec}).failed()
    assert "b.example.com already exists and was not made by Trimtab" in cause
    assert "dns/d.example.com: ChangeResourceRecordSets failed" in cause
    assert trimtab.records("b.example.com") == [theirs]
    assert trimtab.records("a.example.com") and trimtab.records("c.example.com")


@pytest.mark.slow
def test_records_point_at_a_database_in_this_deployment_and_in_another(trimtab):
    zone = trimtab.apply(example("data"))["outputs"]["zones"]["internal.example.com"]["id"]
    trimtab.apply(dns_spec({"name": "db.example.com", "database": "orders", "deployment": "orders"}))

    [database] = trimtab.sandbox.client("rds").describe_db_instances()["DBInstances"]
    held = [*trimtab.records("db.internal.example.com", zone), *trimtab.records("db.example.com")]
    assert [values(one) for one in held] == [[database["Endpoint"]["Address"]]] * 2
