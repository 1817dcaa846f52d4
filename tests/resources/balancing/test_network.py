"""Network load balancers."""

import pytest

from tests.resources.balancing.helpers import (
    after_each_write,
    balancer,
    converge,
    group,
    has,
    ingress,
    main_of,
    refusal,
    security_group,
    spec_of,
    subnet,
)
from tests.support.driver import example
from tests.support.proxy import Fault


def addresses(trimtab, arn):
    zones = balancer(trimtab, arn)["AvailabilityZones"]
    return {zone["SubnetId"]: next(iter(zone["LoadBalancerAddresses"]), {}) for zone in zones}


def test_one_apply_finishes_the_example_however_slowly_it_provisions(trimtab):
    trimtab.sandbox.delays.provisioning = 600
    made = converge(trimtab, example("network"))
    has(balancer(trimtab, made["arn"]), Type="network", State={"Code": "active"})
    controllers = made["target_groups"]["controllers"]
    has(group(trimtab, controllers), HealthCheckProtocol="TCP", HealthCheckPath=None, Matcher=None)
    assert trimtab.targets(controllers) == {(one, 6443) for one in trimtab.seed.instances.values()}
    assert ingress(trimtab, made["security_group"]) == {("tcp", 443, "10.0.0.0/8")}
    assert trimtab.records("k8s.example.com")[0]["ResourceRecords"] == [{"Value": made["dns_name"]}]


def test_every_protocol_and_setting_is_created_changed_and_removed(trimtab):
    audit = security_group(trimtab, "audit")
    groups = {
        "tcp": {"protocol": "TCP", "port": 80, "proxy_protocol": True, "stickiness": "source_ip"},
        "tls": {"protocol": "TLS", "port": 443, "targets": ["10.0.10.5"], "preserve_client_ip": True},
        "udp": {"protocol": "UDP", "port": 514},
        "both": {"protocol": "TCP_UDP", "port": 53, "health_check": {"protocol": "HTTP", "path": "/up"}},
    }
    secure = {"port": 443, "protocol": "TLS", "certificate": "*.example.com", "forward": "tls"}
    listeners = [
        {"port": 80, "protocol": "TCP", "forward": "tcp"},
        secure | {"alpn": "HTTP2Preferred"},
        {"port": 514, "protocol": "UDP", "forward": "udp"},
        {"port": 53, "protocol": "TCP_UDP", "forward": "both"},
    ]
    spec = spec_of(type="network", subnets=["private-a"], allow_from="10.0.0.0/8", cross_zone=True)
    main = main_of(spec)
    main |= {"listeners": listeners, "target_groups": groups, "security_groups": [audit]}
    made = converge(trimtab, spec)
    arn, own, arns = made["arn"], made["security_group"], made["target_groups"]
    held = trimtab.listeners(arn)
    assert {port: one["Protocol"] for port, one in held.items()} == {
        one["port"]: one["protocol"] for one in listeners
    }
    assert held[443]["AlpnPolicy"] == ["HTTP2Preferred"]
    opened = {("tcp", 80), ("tcp", 443), ("udp", 514), ("tcp", 53), ("udp", 53)}
    assert {rule[:2] for rule in ingress(trimtab, own)} == opened
    assert balancer(trimtab, arn)["SecurityGroups"] == [own, audit]
    assert trimtab.attributes(arn)["load_balancing.cross_zone.enabled"] == "true"
    assert (
        trimtab.attributes(arns["tcp"]).items()
        >= {
            "proxy_protocol_v2.enabled": "true",
            "stickiness.enabled": "true",
            "stickiness.type": "source_ip",
        }.items()
    )
    assert trimtab.attributes(arns["tls"])["preserve_client_ip.enabled"] == "true"
    has(group(trimtab, arns["both"]), HealthCheckPath="/up", Matcher={"HttpCode": "200-399"})

    check = {"protocol": "HTTPS", "matcher": 204}
    groups["tcp"] = {"protocol": "TCP", "port": 80, "preserve_client_ip": False, "health_check": check}
    del groups["tls"]["preserve_client_ip"], groups["both"]["health_check"], groups["udp"]
    del main["cross_zone"], main["security_groups"]
    main["listeners"] = [secure | {"port": 80, "forward": "tcp"}, secure, listeners[3]]
    converge(trimtab, spec)
    held = trimtab.listeners(arn)
    assert {port: one["Protocol"] for port, one in held.items()} == {80: "TLS", 443: "TLS", 53: "TCP_UDP"}
    assert held[443]["AlpnPolicy"] == ["None"]
    assert {rule[:2] for rule in ingress(trimtab, own)} == opened - {("udp", 514)}
    assert balancer(trimtab, arn)["SecurityGroups"] == [own]
    assert trimtab.attributes(arn)["load_balancing.cross_zone.enabled"] == "false"
    assert (
        trimtab.attributes(arns["tcp"]).items()
        >= {
            "proxy_protocol_v2.enabled": "false",
            "stickiness.enabled": "false",
            "preserve_client_ip.enabled": "false",
        }.items()
    )
    assert trimtab.attributes(arns["tls"])["preserve_client_ip.enabled"] == "false"
    has(group(trimtab, arns["tcp"]), HealthCheckProtocol="HTTPS", Matcher={"HttpCode": "204"})
    has(group(trimtab, arns["both"]), HealthCheckProtocol="TCP", HealthCheckPath=None)

    trimtab.destroy("app")
    trimtab.ec2.delete_security_group(GroupId=audit)
    trimtab.assert_nothing_left()


@pytest.mark.slow
def test_subnets_and_private_addresses_change_in_place_one_zone_at_a_time(trimtab):
    ids = trimtab.seed.subnets
    spec = spec_of(type="network", subnets=[{"subnet": "private-a", "private_address": "10.0.10.9"}])
    arn = converge(trimtab, spec)["arn"]
    assert addresses(trimtab, arn) == {ids["private-a"]: {"PrivateIPv4Address": "10.0.10.9"}}

    main_of(spec)["subnets"] = ["public-a"]
    assert "add a zone first" in refusal(trimtab, {"spec": spec})

    main_of(spec)["subnets"] = [{"subnet": "private-a", "private_address": "10.0.10.8"}, "private-b"]
    assert converge(trimtab, spec)["arn"] == arn
    assert addresses(trimtab, arn) == {
        ids["private-a"]: {"PrivateIPv4Address": "10.0.10.8"},
        ids["private-b"]: {},
    }

    main_of(spec)["subnets"] = ["public-a", "public-b"]
    still_leaving = Fault("error", action="SetSubnets", nth=2, code="InvalidConfigurationRequest")
    trimtab.proxy.faults.append(still_leaving)
    assert converge(trimtab, spec)["arn"] == arn
    assert (still_leaving.fired, addresses(trimtab, arn)) == (1, {ids["public-a"]: {}, ids["public-b"]: {}})


@pytest.mark.slow
def test_elastic_ips_are_attached_by_id_or_address_and_removed(trimtab):
    first, second = (trimtab.ec2.allocate_address(Domain="vpc") for _ in range(2))
    a, b = trimtab.seed.subnets["public-a"], trimtab.seed.subnets["public-b"]
    subnets = [
        {"subnet": a, "elastic_ip": first["AllocationId"]},
        {"subnet": b, "elastic_ip": second["PublicIp"]},
    ]
    spec = spec_of(type="network", scheme="internet-facing", subnets=subnets)
    arn = converge(trimtab, spec)["arn"]
    assert addresses(trimtab, arn) == {
        a: {"AllocationId": first["AllocationId"]},
        b: {"AllocationId": second["AllocationId"]},
    }
    main_of(spec)["subnets"] = [a]
    converge(trimtab, spec)
    assert addresses(trimtab, arn) == {a: {}}


@pytest.mark.slow
def test_an_elastic_ip_leaves_its_zone_before_it_joins_another(trimtab):
    address = trimtab.ec2.allocate_address(Domain="vpc")["AllocationId"]
    a, b = trimtab.seed.subnets["public-a"], trimtab.seed.subnets["public-b"]
    c = subnet(trimtab, "public-c", "10.0.20.0/24", "us-east-1c")
    spec = spec_of(
        type="network", scheme="internet-facing", subnets=[{"subnet": a, "elastic_ip": address}, b]
    )
    arn = converge(trimtab, spec)["arn"]
    main_of(spec)["subnets"][0]["subnet"] = c
    seen = after_each_write(trimtab, lambda: set(addresses(trimtab, arn)))
    converge(trimtab, spec)
    assert (seen, addresses(trimtab, arn)[c]) == ([{a, b}, {b}, {b, c}], {"AllocationId": address})
