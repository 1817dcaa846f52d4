"""Classic load balancers."""

import pytest

from tests.resources.balancing.helpers import (
    PRIVATE,
    classic,
    classic_instances,
    classic_listeners,
    converge,
    has,
    iam_certificate,
    main_of,
    refusal,
    spec_of,
)
from tests.support.driver import example
from tests.support.proxy import ALWAYS, Fault


def attributes(trimtab, name):
    return trimtab.elb.describe_load_balancer_attributes(LoadBalancerName=name)["LoadBalancerAttributes"]


def policies(trimtab, name, port=None):
    """The attributes of a listener's policies, or of all, merged."""
    described = trimtab.elb.describe_load_balancer_policies(LoadBalancerName=name)["PolicyDescriptions"]
    return {
        attribute["AttributeName"]: attribute["AttributeValue"]
        for policy in described
        if port is None or policy["PolicyName"] in classic_listeners(trimtab, name)[port]["PolicyNames"]
        for attribute in policy["PolicyAttributeDescriptions"]
    }


def tls_versions(trimtab, name, port):
    held = policies(trimtab, name, port).items()
    return [key.removeprefix("Protocol-") for key, on in held if key.startswith("Protocol-") and on == "true"]


def test_the_example_is_created_changed_and_stripped(trimtab):
    spec, instances = example("classic"), trimtab.seed.instances
    shop = spec["load_balancers"]["shop"]
    made = converge(trimtab, spec)
    name = made["name"]
    assert classic(trimtab, name)["HealthCheck"]["Target"] == "HTTP:8080/ping"
    assert classic_instances(trimtab, name) == set(instances.values())
    has(
        attributes(trimtab, name),
        CrossZoneLoadBalancing={"Enabled": True},
        ConnectionSettings={"IdleTimeout": 300},
        ConnectionDraining={"Enabled": True, "Timeout": 60},
    )
    assert tls_versions(trimtab, name, 443) == ["TLSv1.2"]
    assert [policies(trimtab, name, port)["CookieName"] for port in (80, 443)] == ["JSESSIONID"] * 2
    alias = trimtab.records("legacy.example.com")[0]["AliasTarget"]
    assert alias["DNSName"] == f"{made['dns_name']}."
    assert alias["HostedZoneId"] == classic(trimtab, name)["CanonicalHostedZoneNameID"]

    legacy = iam_certificate(trimtab, "legacy")
    shop |= {
        "drain": False,
        "targets": ["app-2"],
        "stickiness": {"type": "lb_cookie", "duration": "1h"},
        "health_check": {"protocol": "SSL", "port": 8443, "interval": 10},
        "access_logs": {"bucket": "logs", "prefix": "shop", "interval": "5m"},
        "attributes": {"elb.http.desyncmitigationmode": "strictest"},
    }
    shop["listeners"][0]["target_port"] = 8081
    shop["listeners"][1] |= {"certificate": "legacy", "tls_policy": "tls1.1"}
    shop["listeners"] += [
        {"port": 22, "protocol": "TCP"},
        {"port": 993, "protocol": "SSL", "certificate": legacy, "target_protocol": "SSL"},
    ]
    assert converge(trimtab, spec)["dns_name"] == made["dns_name"]
    held = classic_listeners(trimtab, name)
    assert {
        port: (one["Protocol"], one["InstanceProtocol"], one["InstancePort"]) for port, one in held.items()
    } == {
        80: ("HTTP", "HTTP", 8081),
        443: ("HTTPS", "HTTP", 8080),
        22: ("TCP", "TCP", 22),
        993: ("SSL", "SSL", 993),
    }
    assert held[443]["SSLCertificateId"] == legacy
    assert (tls_versions(trimtab, name, 443), tls_versions(trimtab, name, 993)) == (
        ["TLSv1.1", "TLSv1.2"],
        ["TLSv1.2"],
    )
    assert [policies(trimtab, name, port)["CookieExpirationPeriod"] for port in (80, 443)] == ["3600"] * 2
    assert "CookieName" not in policies(trimtab, name)
    has(classic(trimtab, name)["HealthCheck"], Target="SSL:8443", Interval=10)
    assert classic_instances(trimtab, name) == {instances["app-2"]}
    held = attributes(trimtab, name)
    assert not held["ConnectionDraining"]["Enabled"]
    has(held["AccessLog"], Enabled=True, S3BucketName="logs", S3BucketPrefix="shop", EmitInterval=5)
    assert held["AdditionalAttributes"][0]["Value"] == "strictest"

    spec["load_balancers"]["shop"] = {key: shop[key] for key in ("type", "scheme", "subnets")}
    spec["load_balancers"]["shop"]["listeners"] = shop["listeners"][:1]
    converge(trimtab, spec)
    assert {port: one["PolicyNames"] for port, one in classic_listeners(trimtab, name).items()} == {80: []}
    assert "CookieExpirationPeriod" not in policies(trimtab, name)
    held = attributes(trimtab, name)
    has(held, CrossZoneLoadBalancing={"Enabled": False}, ConnectionSettings={"IdleTimeout": 60})
    assert (held["AccessLog"]["Enabled"], held["AdditionalAttributes"][0]["Value"]) == (False, "defensive")
    assert (classic_instances(trimtab, name), trimtab.records()) == (set(), [])

    trimtab.destroy("legacy")
    trimtab.assert_nothing_left()


@pytest.mark.slow
def test_zones_stand_in_for_subnets_and_an_unusable_one_is_a_warning(trimtab):
    zones = ["us-east-1a", "us-east-1z", "us-east-1b"]
    spec = spec_of(type="classic", availability_zones=zones, listeners=[{"port": 80, "protocol": "TCP"}])
    made = converge(trimtab, spec)
    (default,) = [vpc["VpcId"] for vpc in trimtab.ec2.describe_vpcs()["Vpcs"] if vpc["IsDefault"]]
    has(classic(trimtab, made["name"]), VPCId=default, AvailabilityZones=["us-east-1a", "us-east-1b"])
    assert ["us-east-1z is left out" in warning for warning in made["warnings"]] == [True]

    main_of(spec)["availability_zones"] = ["us-east-1c"]
    converge(trimtab, spec)
    assert classic(trimtab, made["name"])["AvailabilityZones"] == ["us-east-1c"]

    main_of(spec)["availability_zones"] = ["us-east-1z"]
    assert "no subnet in us-east-1z" in refusal(trimtab, {"spec": spec})


@pytest.mark.slow
def test_a_listener_from_an_unfinished_create_is_still_ours(trimtab):
    spec = spec_of(type="classic", subnets=PRIVATE, listeners=[{"port": 80, "protocol": "TCP"}])
    trimtab.proxy.faults.append(Fault("deny", action="ConfigureHealthCheck", times=ALWAYS))
    trimtab.run({"spec": spec}).failed()
    trimtab.proxy.reset()
    main_of(spec)["listeners"][0]["port"] = 81
    assert list(classic_listeners(trimtab, converge(trimtab, spec)["name"])) == [81]


@pytest.mark.slow
def test_policies_survive_a_failed_run_and_a_load_balancer_deleted_by_hand(trimtab):
    spec = example("classic")
    shop = spec["load_balancers"]["shop"]
    name = trimtab.apply(spec)["outputs"]["load_balancers"]["shop"]["name"]
    shop["stickiness"]["cookie"] = "NEVER-USED"
    trimtab.proxy.faults.append(Fault("deny", action="SetLoadBalancerPoliciesOfListener", times=ALWAYS))
    trimtab.run({"spec": spec}).failed()
    trimtab.proxy.reset()
    shop["stickiness"]["cookie"] = "SID"

    def assert_converges():
        converge(trimtab, spec)
        cookies = classic(trimtab, name)["Policies"]["AppCookieStickinessPolicies"]
        assert (
            [one["CookieName"] for one in cookies] == [policies(trimtab, name, 443)["CookieName"]] == ["SID"]
        )
        assert tls_versions(trimtab, name, 443) == ["TLSv1.2"]

    assert_converges()
    trimtab.elb.delete_load_balancer(LoadBalancerName=name)
    assert_converges()
    assert classic_instances(trimtab, name) == set(trimtab.seed.instances.values())
