"""An imported file is applied in the sandbox, and AWS then holds what the source describes."""

import pytest

from tests.importers.helpers import FILES, spec_of
from trimtab.importers import cloud_mu, kube_aws
from trimtab.model.graph import pick
from trimtab.spec.reader import to_event


def apply(trimtab, importer, file, **values):
    imported = importer.convert((FILES / file).read_bytes(), file)
    assert set(imported.variables) == set(values)
    spec = to_event(spec_of(imported, **values))
    outputs = trimtab.apply(spec)["outputs"]
    trimtab.assert_in_sync(spec)
    return outputs


def admitted(trimtab, groups):
    described = trimtab.ec2.describe_security_groups(GroupIds=groups)["SecurityGroups"]
    permissions = [one for group in described for one in group["IpPermissions"]]
    return {(one["FromPort"], source["CidrIp"]) for one in permissions for source in one["IpRanges"]}


def classic(trimtab):
    (balancer,) = trimtab.elb.describe_load_balancers()["LoadBalancerDescriptions"]
    reply = trimtab.elb.describe_load_balancer_attributes(LoadBalancerName=balancer["LoadBalancerName"])
    fields = ("Protocol", "LoadBalancerPort", "InstanceProtocol", "InstancePort")
    listeners = [tuple(map(one["Listener"].get, fields)) for one in balancer["ListenerDescriptions"]]
    return balancer, reply["LoadBalancerAttributes"], listeners


def answers(trimtab, name, zone=None):
    (record,) = trimtab.records(name, zone)
    if alias := record.get("AliasTarget"):
        return record["Type"], "alias", alias["DNSName"].removeprefix("dualstack.").rstrip(".")
    return record["Type"], record["TTL"], *(one["Value"] for one in record["ResourceRecords"])


def subnets(trimtab, *names):
    return {trimtab.seed.subnets[name] for name in names}


@pytest.mark.slow
def test_a_basket_of_kittens(trimtab):
    outputs = apply(
        trimtab,
        cloud_mu,
        "basket.yaml",
        main_private_subnet_a="private-a",
        main_private_subnet_b="private-b",
        db_size="db.t3.medium",
    )

    (front,) = trimtab.load_balancers()
    arn, groups = front["LoadBalancerArn"], outputs["load_balancers"]["front"]["target_groups"]
    assert (front["Type"], front["Scheme"]) == ("application", "internet-facing")
    assert {zone["SubnetId"] for zone in front["AvailabilityZones"]} == subnets(
        trimtab, "public-a", "public-b"
    )
    assert admitted(trimtab, front["SecurityGroups"]) == {(80, "0.0.0.0/0"), (443, "0.0.0.0/0")}
    assert trimtab.attributes(arn)["idle_timeout.timeout_seconds"] == "120"
    assert trimtab.tags(arn)["team"] == "storefront"
    plain, secure = (trimtab.listeners(arn)[port] for port in (80, 443))
    redirect = plain["DefaultActions"][0]["RedirectConfig"]
    assert (redirect["Protocol"], redirect["Port"], redirect["StatusCode"]) == ("HTTPS", "443", "HTTP_301")
    assert secure["Certificates"][0]["CertificateArn"] == trimtab.seed.certificate
    assert secure["DefaultActions"][0]["TargetGroupArn"] == groups["app"]
    ((priority, rule),) = trimtab.rules(secure["ListenerArn"]).items()
    assert (priority, rule["Conditions"][0]["PathPatternConfig"]["Values"]) == (10, ["/api/*"])
    assert rule["Actions"][0]["TargetGroupArn"] == groups["api"]
    held = {group["TargetGroupArn"]: group for group in trimtab.target_groups()}
    for name, port, codes in (("app", 8080, "200,301,302"), ("api", 9090, "200")):
        group, attributes = held[groups[name]], trimtab.attributes(groups[name])
        assert (group["Port"], group["Matcher"]["HttpCode"]) == (port, codes)
        check = ("HealthCheckPort", "HealthCheckPath", "HealthCheckIntervalSeconds", "HealthyThresholdCount")
        assert tuple(map(group.get, check)) == ("8080", "/healthz", 15, 2)
        assert attributes["deregistration_delay.timeout_seconds"] == "30"
        assert attributes["stickiness.enabled"] == "true"
        assert attributes["stickiness.lb_cookie.duration_seconds"] == "600"
    assert answers(trimtab, "shop.example.com") == ("A", "alias", front["DNSName"])

    old, attributes, listeners = classic(trimtab)
    assert (old["Scheme"], set(old["Subnets"])) == ("internal", subnets(trimtab, "private-a", "private-b"))
    assert (listeners, old["HealthCheck"]["Target"]) == ([("TCP", 5000, "TCP", 5000)], "TCP:5000")
    assert admitted(trimtab, old["SecurityGroups"]) == {(5000, "10.0.0.0/16")}
    assert attributes["CrossZoneLoadBalancing"]["Enabled"] and not attributes["ConnectionDraining"]["Enabled"]

    (database,) = trimtab.sandbox.client("rds").describe_db_instances()["DBInstances"]
    described = {
        "Engine": "postgres",
        "EngineVersion": "16.10",
        "DBInstanceClass": "db.t3.medium",
        "AllocatedStorage": 50,
        "StorageType": "gp2",
        "StorageEncrypted": True,
        "PubliclyAccessible": False,
        "BackupRetentionPeriod": 1,
    }
    assert pick(database, *described) == described
    own = [group["VpcSecurityGroupId"] for group in database["VpcSecurityGroups"]]
    assert admitted(trimtab, own) == {(5432, "10.0.0.0/16")}

    zone = outputs["zones"]["internal.example.com"]["id"]
    assert [vpc["VPCId"] for vpc in trimtab.route53.get_hosted_zone(Id=zone)["VPCs"]] == [trimtab.seed.vpc]
    assert answers(trimtab, "queue.internal.example.com", zone) == ("A", "alias", old["DNSName"])
    assert answers(trimtab, "mail.internal.example.com", zone) == ("MX", 600, "10 mx.example.com")
    assert answers(trimtab, "db.internal.example.com", zone) == (
        "CNAME",
        7200,
        database["Endpoint"]["Address"],
    )


@pytest.mark.slow
def test_a_cluster_yaml(trimtab):
    apply(trimtab, kube_aws, "cluster.yaml", subnet_publicb="public-b", zone_id=trimtab.seed.zone)

    public, attributes, listeners = classic(trimtab)
    assert (public["Scheme"], listeners) == ("internet-facing", [("TCP", 443, "TCP", 443)])
    assert set(public["Subnets"]) == subnets(trimtab, "public-a", "public-b")
    assert admitted(trimtab, public["SecurityGroups"]) == {(443, "203.0.113.7/32"), (443, "198.51.100.0/24")}
    assert public["HealthCheck"] == {
        "Target": "SSL:443",
        "Interval": 10,
        "Timeout": 8,
        "HealthyThreshold": 3,
        "UnhealthyThreshold": 3,
    }
    assert attributes["CrossZoneLoadBalancing"]["Enabled"]
    assert attributes["ConnectionSettings"]["IdleTimeout"] == 3600
    assert answers(trimtab, "k8s.example.com") == ("CNAME", 60, public["DNSName"])

    (inside,), (group,) = trimtab.load_balancers(), trimtab.target_groups()
    assert (inside["Type"], inside["Scheme"]) == ("network", "internal")
    assert {zone["SubnetId"] for zone in inside["AvailabilityZones"]} == subnets(trimtab, "private-a")
    assert admitted(trimtab, inside["SecurityGroups"]) == {(443, "10.0.0.0/8")}
    assert trimtab.tags(inside["LoadBalancerArn"])["team"] == "platform"
    listener = trimtab.listeners(inside["LoadBalancerArn"])[443]
    assert (listener["Protocol"], group["Protocol"], group["Port"]) == ("TCP", "TCP", 443)
    assert listener["DefaultActions"][0]["TargetGroupArn"] == group["TargetGroupArn"]
    assert trimtab.records("k8s-inside.example.com") == []
