import pytest

from tests.engine.reconcile.test_adopting import Site
from tests.importers.live.holdings import holdings
from tests.importers.live.taking import imported, take_and_give_back
from tests.resources.balancing import helpers
from tests.resources.rds.helpers import Databases
from trimtab.importers.live import balancers
from trimtab.importers.live.account import Inexpressible
from trimtab.importers.live.conditions import import_conditions
from trimtab.importers.live.owners import other_owner
from trimtab.model.ownership import Owner

SHORT = """\
version: 1
name: prod
region: us-east-1

load_balancers:
  prod:
    name: prod
    subnets: [private-a, private-b]
    security_groups: [edge]
    listeners:
      - port: 443
        certificate: "*.example.com"
        tls_policy: tls1.3
        forward: prod-web
        rules:
          - {priority: 3, hosts: [b.example.com], fixed_response: 404}
          - {priority: 700, hosts: [a.example.com], fixed_response: 404}
    target_groups:
      prod-web:
        name: prod-web
        port: 8080
        targets: [app-1]
        health_check: {path: /ping, interval: 10s, healthy_threshold: 5, matcher: "204"}
    dns:
      - {name: app.example.com, evaluate_target_health: true}
"""


@pytest.fixture
def site(trimtab):
    return Site(trimtab)


@pytest.fixture
def run(cli, trimtab, monkeypatch):
    return lambda *arguments, code=0: imported(cli, trimtab, monkeypatch, *arguments, code=code)


def header(name, value):
    return {"Field": "http-header", "HttpHeaderConfig": {"HttpHeaderName": name, "Values": [value]}}


def values(name, kind, *texts, **more):
    return {
        "Name": name,
        "Type": kind,
        "TTL": 300,
        "ResourceRecords": [{"Value": one} for one in texts],
    } | more


def test_the_spec_has_names_and_no_defaults_and_is_all_that_goes_to_stdout(cli, site):
    printed = cli("import", "aws", "prod")
    assert printed.out == SHORT
    assert "would write only tags and markers" in printed.err


@pytest.mark.slow
def test_the_commands_of_the_walk_through_take_it_over_and_give_it_back(cli, trimtab, site, tmp_path):
    path = tmp_path / "shop.yaml"
    path.write_text(cli("import", "aws", site.arn, "--name", "shop").out)
    assert "`--adopt all`" in cli("plan", path, code=1).err
    assert {one["action"] for one in cli("plan", path, "--adopt", "all", "--json").json["changes"]} == {
        "adopt"
    }
    cli("apply", path, "--adopt", "all", "--yes")
    assert trimtab.tags(site.rules[0])["trimtab:deployment"] == "shop"
    assert cli("import", "aws", "prod", "--name", "shop").out == path.read_text()
    assert "lb/prod belongs to deployment shop" in cli("import", "aws", "prod").err
    cli("release", "shop", "all", "--yes")
    assert trimtab.tags(site.rules[0]) == {}


def test_a_spec_that_would_change_something_is_printed_and_fails(run, site, monkeypatch):
    monkeypatch.setattr(balancers, "_attributes", lambda *_: {"idle_timeout": 99})
    report = run("prod", code=1)
    assert (report["outcome"], report["data"]["name"]) == ("differs", "prod")
    assert [one["path"] for change in report["changes"] for one in change["fields"]] == [
        "Attributes.idle_timeout.timeout_seconds"
    ]


def test_cloudformations_is_named_and_cannot_be_adopted(run, trimtab, site):
    stack = helpers.tag_list({"aws:cloudformation:stack-name": "web"})
    trimtab.sandbox.account.backend("elbv2").tagging_service.tag_resource(site.arn, stack)
    report = run("prod", code=1)
    assert (report["outcome"], report["owners"]) == (
        "blocked",
        ["lb/prod belongs to the CloudFormation stack web"],
    )


@pytest.mark.parametrize(
    ("tags", "owner"),
    [
        ({"elbv2.k8s.aws/cluster": "blue"}, "the AWS Load Balancer Controller of the cluster blue"),
        ({"ManagedBy": "terraform"}, "terraform, by its tag ManagedBy"),
        ({"trimtab:installation": "a", "trimtab:deployment": "b"}, None),
        ({"team": "terraform"}, None),
    ],
)
def test_a_controller_is_known_by_its_tags(tags, owner):
    assert other_owner(tags, Owner("a", "b")) == owner


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("X-Origin-Verify", "hunter2", True),
        ("X-From", "9f8a7c6d5e4b3a2f1e0d", True),
        ("X-From-CloudFront", "correct-horse-battery-staple", True),
        ("X-Origin-Access", "Zx81kQp0Lm3v", True),
        ("X-Custom-Header", "k9$Tq!x7Lm#2", True),
        ("X-Canary", "true", False),
        ("X-Api-Version", "v2", False),
        ("Content-Type", "application/grpc*", False),
        ("Authorization", "Bearer *", False),
        ("User-Agent", "*Chrome*", False),
    ],
)
def test_a_header_that_looks_like_a_secret_is_told_from_one_that_does_not(name, value, is_secret):
    if is_secret:
        with pytest.raises(Inexpressible, match="looks like a secret"):
            import_conditions([header(name, value)])
    else:
        assert import_conditions([header(name, value)]) == {"headers": {name: [value]}}


@pytest.mark.slow
def test_what_is_secret_inexpressible_or_others_to_register_is_left_out_and_stays(run, trimtab, site):
    any_key = {"Field": "query-string", "QueryStringConfig": {"Values": [{"Value": "debug"}]}}
    odd_path = {"Field": "path-pattern", "Values": ["api/*"]}
    for priority, condition in enumerate([header("X-Origin-Verify", "hunter2"), any_key, odd_path], 10):
        trimtab.elbv2.create_rule(
            ListenerArn=site.listener, Priority=priority, Conditions=[condition], Actions=helpers.NOT_FOUND
        )
    helpers.scaling_group(trimtab, "fleet", 2, TargetGroupARNs=[site.group])
    helpers.subnet(trimtab, "private-a", "10.0.99.0/24", "us-east-1a")
    listener = {"port": 443, "existing": True, "rules": [{"hosts": "pr.example.com", "fixed_response": 200}]}
    trimtab.apply(helpers.spec_of("guest", existing="prod", listeners=[listener], dns="pr.example.com"))

    report = run("prod")
    balancer = report["data"]["load_balancers"]["prod"]
    assert "hunter2" not in str(report) and "pr.example.com" not in report["spec"]
    assert [rule["priority"] for rule in balancer["listeners"][0]["rules"]] == [3, 700]
    assert all(str(at) in line for at, line in zip((10, 11, 12), report["unexpressed"], strict=True))
    assert sum("deployment guest" in line for line in report["owners"]) == 2
    assert balancer["subnets"] == [trimtab.seed.subnets["private-a"], "private-b"]
    helpers.has(balancer["target_groups"]["prod-web"], targets=["app-1"], auto_scaling_groups=["fleet"])
    trimtab.run({"spec": report["data"], "resources": "all"}).ok()
    assert len(trimtab.rules(site.listener)) == 6
    assert trimtab.reconcile("guest")["change_count"] == 0

    trimtab.sandbox.client("secretsmanager").create_secret(Name="origin", SecretString="hunter2")
    rule = {"headers": {"X-Origin-Verify": {"secret": "origin"}}, "fixed_response": 404}
    balancer["listeners"][0]["rules"].append(rule)
    before = holdings(trimtab, marks=False)
    assert "hunter2" not in str(trimtab.run({"spec": report["data"], "resources": "all"}).ok())
    assert holdings(trimtab, marks=False) == before
    assert trimtab.tags(trimtab.rules(site.listener)[10]["RuleArn"])["trimtab:deployment"] == "prod"


@pytest.mark.slow
def test_on_dual_stack_only_a_pair_of_aliases_becomes_one_name(run, trimtab, site):
    trimtab.elbv2.set_ip_address_type(LoadBalancerArn=site.arn, IpAddressType="dualstack")
    (alias,) = trimtab.records("app.example.com")
    for extra in ({"Type": "AAAA"}, {"Name": "v4.example.com"}):
        trimtab.change_record("CREATE", alias | extra)
    spec = run("prod")["data"]
    assert [one["name"] for one in spec["load_balancers"]["prod"]["dns"]] == ["app.example.com"]
    assert [one["name"] for one in spec["records"] if "alias" in one] == ["v4.example.com"]


@pytest.mark.slow
def test_an_alb_behind_an_nlb_is_named_by_its_key_if_it_comes_along(run, trimtab, site):
    elbv2, front = trimtab.elbv2, helpers.their_balancer(trimtab, "front", "network")
    reply = elbv2.create_target_group(
        Name="inner",
        TargetType="alb",
        Protocol="TCP",
        Port=443,
        VpcId=trimtab.seed.vpc,
        HealthCheckProtocol="HTTPS",
    )
    group = reply["TargetGroups"][0]["TargetGroupArn"]
    elbv2.register_targets(TargetGroupArn=group, Targets=[{"Id": site.arn}])
    actions = [{"Type": "forward", "TargetGroupArn": group}]
    elbv2.create_listener(LoadBalancerArn=front, Port=443, Protocol="TCP", DefaultActions=actions)
    for names, target in ((["front"], site.arn), (["front", "prod"], {"load_balancer": "prod"})):
        assert run(*names)["data"]["load_balancers"]["front"]["target_groups"]["inner"]["targets"] == [target]


@pytest.mark.slow
def test_the_tasks_of_an_ecs_service_are_not_listed(run, trimtab, site):
    ecs = trimtab.sandbox.client("ecs")
    ecs.create_cluster(clusterName="c")
    ecs.register_task_definition(
        family="f", containerDefinitions=[{"name": "a", "image": "a", "memory": 128}]
    )
    uses = [{"targetGroupArn": site.group, "containerName": "a", "containerPort": 80}]
    ecs.create_service(cluster="c", serviceName="s", taskDefinition="f", desiredCount=0, loadBalancers=uses)
    assert "targets" not in run("prod")["data"]["load_balancers"]["prod"]["target_groups"]["prod-web"]


@pytest.mark.slow
def test_a_zone_comes_with_its_records_and_its_private_namesake_with_none(run, trimtab, site):
    route53 = trimtab.route53
    vpc = {"VPCRegion": "us-east-1", "VPCId": trimtab.seed.vpc}
    private = route53.create_hosted_zone(
        Name="example.com",
        CallerReference="p",
        VPC=vpc,
        HostedZoneConfig={"PrivateZone": True, "Comment": "inside"},
    )["HostedZone"]["Id"]
    trimtab.change_record("CREATE", trimtab.records("app.example.com")[0], zone=private)
    config = {"Type": "TCP", "IPAddress": "8.8.8.8", "Port": 53}
    check = route53.create_health_check(CallerReference="c", HealthCheckConfig=config)["HealthCheck"]["Id"]
    alias = {"DNSName": "ip.example.com.", "HostedZoneId": trimtab.seed.zone, "EvaluateTargetHealth": False}
    for record in (
        values("example.com", "MX", "10 mail.example.net.", "20 Mail2.example.net"),
        values("example.com", "TXT", '"v=spf1 \\"quoted\\" caf\\303\\251 ${x}"', f'"{"k" * 255}" "rest"'),
        values("example.com", "CAA", '0 issue "amazon.com"'),
        values("ip.example.com", "A", "192.0.2.1", TTL=86400),
        values("*.example.com", "AAAA", "2001:DB8::1"),
        values("sub.example.com", "NS", "ns.example.net."),
        values("_sip._tcp.example.com", "SRV", "1 2 5060 sip.example.com."),
        values("geo.example.com", "A", "192.0.2.2", SetIdentifier="x", GeoLocation={"CountryCode": "*"}),
        values("geo.example.com", "A", "192.0.2.3", SetIdentifier="y", GeoLocation={"ContinentCode": "EU"}),
        values(
            "up.example.com", "A", "192.0.2.4", SetIdentifier="p", Failover="PRIMARY", HealthCheckId=check
        ),
        {"Name": "same.example.com", "Type": "A", "AliasTarget": alias},
        values("split.example.com", "TXT", '"a" "b"'),
        values("old.example.com", "SPF", '"v=spf1 -all"'),
    ):
        trimtab.change_record("CREATE", record)
    assert "give one by id" in run("--zone", "example.com", code=2)["error"]

    report = run("prod", "--zone", trimtab.seed.zone)
    assert len(report["data"]["records"]) == 11
    assert ["split.example.com" in report["unexpressed"][0], "old." in report["unexpressed"][1]] == [
        True,
        True,
    ]
    assert len(report["data"]["load_balancers"]["prod"]["dns"]) == 2
    take_and_give_back(trimtab, report["data"])
    assert run("--zone", private)["data"]["zones"] == {"example.com": {"vpcs": ["main"], "comment": "inside"}}
    assert {one["private"] for one in run("prod")["data"]["load_balancers"]["prod"]["dns"]} == {True, False}


@pytest.mark.slow
def test_databases_come_with_the_names_that_point_at_them_and_no_password(run, trimtab, sandbox):
    rds, subnets = Databases(sandbox), [sandbox.seed.subnets[name] for name in helpers.PRIVATE]
    rds.api.create_db_subnet_group(DBSubnetGroupName="old", DBSubnetGroupDescription="-", SubnetIds=subnets)
    place = {"DBSubnetGroupName": "old", "VpcSecurityGroupIds": [helpers.security_group(trimtab, "data")]}
    rds.by_hand(Port=6000, MultiAZ=True, BackupRetentionPeriod=30, StorageType="gp2", DBName="shop", **place)
    rds.api.create_db_instance_read_replica(
        DBInstanceIdentifier="copy", SourceDBInstanceIdentifier="legacy", **place
    )
    aurora = {"Engine": "aurora-postgresql", "DBClusterIdentifier": "orders"}
    place["ServerlessV2ScalingConfiguration"] = {"MinCapacity": 2, "MaxCapacity": 8}
    rds.api.create_db_cluster(MasterUsername="boss", MasterUserPassword="set-by-hand", **aurora, **place)
    rds.api.create_db_instance(DBInstanceIdentifier="orders-a", DBInstanceClass="db.serverless", **aurora)
    trimtab.change_record("CREATE", values("read.example.com", "CNAME", rds.cluster()["ReaderEndpoint"]))
    assert "give that" in run("--database", "orders-a", code=2)["error"]

    report = run("--database", "legacy", "--database", "copy", "--database", rds.cluster()["DBClusterArn"])
    assert "set-by-hand" not in str(report)
    assert report["data"]["records"] == [
        {"name": "read.example.com", "database": "orders", "endpoint": "reader"}
    ]
    assert report["data"]["databases"]["orders"]["serverless"] == {"min": 2, "max": 8}
    helpers.has(report["data"]["databases"]["legacy"], port=6000, multi_az=True, security_groups=["data"])
    take_and_give_back(trimtab, report["data"])


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["aws"], "Give a load balancer's NAME"),
        (["aws", "prod", "--name", "a b"], "--name"),
        (["aws", "absent"], "no load balancer 'absent'"),
        (["aws", "--zone", "absent.org"], "no hosted zone absent.org"),
        (["aws", "--database", "absent"], "no database absent"),
        (["cloud-mu"], "Give one FILE"),
        (["cloud-mu", "a.yaml", "--zone", "example.com"], "are for `import aws`"),
    ],
)
def test_bad_arguments_are_named(cli, arguments, said):
    printed = cli("import", *arguments, code=2)
    assert (printed.out, said in printed.err) == ("", True)


@pytest.mark.slow
def test_the_second_of_two_rules_with_the_same_conditions_stays(run, trimtab, site):
    helpers.their_rule(trimtab, site.listener, 800, "a.example.com")
    trimtab.run({"spec": run("prod")["data"], "resources": "all"}).ok()
    assert set(trimtab.rules(site.listener)) == {3, 700, 800}
