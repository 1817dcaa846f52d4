"""On what was adopted, only what the spec states is ours to decide."""

import pytest

from tests.importers.live.holdings import holdings
from tests.resources.balancing import helpers
from tests.resources.rds.helpers import Databases, lose_the_table, one
from tests.support.driver import small_spec
from tests.upgrades.test_stored_formats import STORED, restore

STRICT = "ELBSecurityPolicy-TLS13-1-3-2021-06"


class Site:
    """An ALB that was made by hand, with nothing at our defaults."""

    def __init__(self, trimtab):
        elbv2, seed = trimtab.elbv2, trimtab.seed
        self.security_group = helpers.security_group(trimtab, "edge")
        (balancer,) = elbv2.create_load_balancer(
            Name="prod",
            Scheme="internal",
            Subnets=[seed.subnets[name] for name in helpers.PRIVATE],
            SecurityGroups=[self.security_group],
        )["LoadBalancers"]
        self.arn = balancer["LoadBalancerArn"]
        self.group = elbv2.create_target_group(
            Name="prod-web",
            Protocol="HTTP",
            Port=8080,
            VpcId=seed.vpc,
            HealthCheckPath="/ping",
            HealthCheckIntervalSeconds=10,
            Matcher={"HttpCode": "204"},
        )["TargetGroups"][0]["TargetGroupArn"]
        elbv2.register_targets(TargetGroupArn=self.group, Targets=[{"Id": seed.instances["app-1"]}])
        self.listener = elbv2.create_listener(
            LoadBalancerArn=self.arn,
            Port=443,
            Protocol="HTTPS",
            SslPolicy=STRICT,
            Certificates=[{"CertificateArn": seed.certificate}],
            DefaultActions=[{"Type": "forward", "TargetGroupArn": self.group}],
        )["Listeners"][0]["ListenerArn"]
        self.rules = [
            helpers.their_rule(trimtab, self.listener, priority, f"{host}.example.com")
            for priority, host in ((700, "a"), (3, "b"))
        ]
        alias = {"DNSName": balancer["DNSName"], "HostedZoneId": balancer["CanonicalHostedZoneId"]}
        trimtab.change_record(
            "CREATE",
            {"Name": "app.example.com", "Type": "A", "AliasTarget": alias | {"EvaluateTargetHealth": True}},
        )


def short(group=(), **balancer):
    rules = [{"hosts": f"{host}.example.com", "fixed_response": 404} for host in "ab"]
    listeners = [{"port": 443, "certificate": "*.example.com", "forward": "web", "rules": rules}]
    groups = {"web": {"name": "prod-web", "port": 8080, **dict(group)}}
    spec = small_spec(listeners=listeners, target_groups=groups, **balancer)
    helpers.main_of(spec)["name"] = "prod"
    return spec


def adopt(trimtab, spec):
    return trimtab.run({"spec": spec, "resources": ["all"]}).ok()


def groups_of(trimtab, arn):
    return set(helpers.balancer(trimtab, arn)["SecurityGroups"])


@pytest.fixture
def site(trimtab):
    return Site(trimtab)


def test_what_a_short_spec_leaves_unsaid_stays_through_adoption_and_repairs(trimtab, site):
    before = holdings(trimtab)
    result = adopt(trimtab, short())
    assert holdings(trimtab, marks=False) == before
    assert "in another order than the spec's" in str(result["warnings"])
    assert result["outputs"]["load_balancers"]["main"]["security_group"] is None

    trimtab.elbv2.modify_target_group(TargetGroupArn=site.group, HealthCheckPath="/v2")
    trimtab.elbv2.delete_listener(ListenerArn=site.listener)
    trimtab.change_record("DELETE", *trimtab.records("app.example.com"))
    trimtab.reconcile("app")
    listener = trimtab.listeners(site.arn)[443]
    rules = trimtab.rules(listener["ListenerArn"])
    assert listener["SslPolicy"] == STRICT
    assert {at: rule["Conditions"][0]["Values"][0][0] for at, rule in rules.items()} == {3: "b", 700: "a"}
    assert trimtab.records("app.example.com")[0]["AliasTarget"]["EvaluateTargetHealth"]
    assert helpers.group(trimtab, site.group)["HealthCheckPath"] == "/v2"
    assert groups_of(trimtab, site.arn) == {site.security_group}


@pytest.mark.slow
def test_what_is_stated_changes_alone_and_our_security_group_comes_only_while_needed(trimtab, site):
    adopt(trimtab, short())
    check = helpers.group(trimtab, site.group)
    spec = short({"health_check": {"path": "/ready"}}, allow_from=["10.0.0.0/8"])
    helpers.main_of(spec)["listeners"][0]["rules"].append({"priority": 3, "paths": "/x", "forward": "web"})
    ours = trimtab.apply(spec)["outputs"]["load_balancers"]["main"]["security_group"]
    assert helpers.group(trimtab, site.group) == check | {"HealthCheckPath": "/ready"}
    assert groups_of(trimtab, site.arn) == {site.security_group, ours}
    assert trimtab.rules(site.listener)[3]["Conditions"][0]["Field"] == "path-pattern"

    trimtab.apply(short())
    assert groups_of(trimtab, site.arn) == {site.security_group}
    assert trimtab.inventory()["security groups"] == ["edge"]


@pytest.mark.slow
def test_a_replacement_of_an_adopted_group_is_checked_as_that_was(trimtab, site):
    trimtab.send("Deploy Requested", {"spec": short(), "resources": "all"})
    trimtab.executions()[-1].ok()
    trimtab.apply(short({"name": "prod-web-2", "port": 9090}))
    (group,) = trimtab.target_groups()
    assert (group["Port"], group["HealthCheckPath"], group["Matcher"]) == (9090, "/ping", {"HttpCode": "204"})


@pytest.mark.slow
def test_security_groups_that_were_never_stated_do_not_follow_to_a_public_side(trimtab, site):
    adopt(trimtab, short())
    spec = short({"name": "prod-web-2"}, scheme="internet-facing", subnets=["public-a", "public-b"])
    helpers.main_of(spec)["name"] = "public"
    assert "whose SecurityGroups the spec must state" in helpers.refusal(trimtab, {"spec": spec})
    helpers.main_of(spec)["security_groups"] = ["edge"]
    made = trimtab.apply(spec)["outputs"]["load_balancers"]["main"]
    assert groups_of(trimtab, made["arn"]) == {site.security_group}
    assert trimtab.listeners(made["arn"])[443]["SslPolicy"] == STRICT


@pytest.mark.slow
def test_adopting_all_after_a_conflict_leaves_nothing_of_the_first_try(trimtab, site):
    before = holdings(trimtab)
    assert "was not made by Trimtab" in trimtab.run({"spec": short()}).failed("Blocked")
    trimtab.run({"action": "adopt", "name": "app", "resources": "all"}).ok()
    assert holdings(trimtab, marks=False) == before

    lose_the_table(trimtab.sandbox)
    adopt(trimtab, short())
    assert holdings(trimtab, marks=False) == before


@pytest.mark.slow
def test_all_leaves_our_defaults_to_what_we_make_or_already_own(trimtab):
    adopt(trimtab, small_spec())
    made = trimtab.main()
    assert groups_of(trimtab, made["arn"]) == {made["security_group"]}
    trimtab.elbv2.modify_target_group(TargetGroupArn=made["target_groups"]["web"], HealthyThresholdCount=9)
    adopt(trimtab, small_spec())
    assert helpers.group(trimtab, made["target_groups"]["web"])["HealthyThresholdCount"] == 3

    before = holdings(trimtab, marks=False)
    trimtab.run({"action": "release", "name": "app", "resources": "all"}).ok()
    assert holdings(trimtab) == before
    trimtab.run({"action": "adopt", "name": "app", "resources": "all"}).ok()
    assert holdings(trimtab, marks=False) == before
    trimtab.destroy("app")
    trimtab.assert_nothing_left()


@pytest.mark.slow
def test_a_key_that_comes_back_after_its_resource_has_gone_is_made_afresh(trimtab, site):
    adopt(trimtab, short())
    trimtab.destroy("app")
    made = trimtab.apply(short())["outputs"]["load_balancers"]["main"]
    assert groups_of(trimtab, made["arn"]) == {made["security_group"]}


@pytest.mark.slow
def test_targets_that_are_unhealthy_already_do_not_hold_up_an_adoption(trimtab, site):
    trimtab.ec2.stop_instances(InstanceIds=[trimtab.seed.instances["app-1"]])
    assert adopt(trimtab, short() | {"timeouts": {"healthy": 60}})["outcome"] == "converged"


def test_an_intent_of_an_earlier_release_inherits_nothing_and_keeps_its_digest(trimtab):
    restore(trimtab, STORED[0])
    wanted = trimtab.head("web").wanted
    intent = trimtab.store.history.intent("web", wanted.digest)
    assert (intent.inherited, intent.digest) == ([], wanted.digest)


def test_a_rule_of_a_cloudformation_stack_is_not_adopted_with_its_listener(trimtab, site):
    stack = helpers.tag_list({"aws:cloudformation:stack-name": "api"})  # no API call may set it
    trimtab.sandbox.account.backend("elbv2").tagging_service.tag_resource(site.rules[0], stack)
    (reason,) = trimtab.run({"spec": short(), "resources": "all", "dry_run": True}).ok()["blocked"]
    assert "belongs to the CloudFormation stack api" in reason


@pytest.mark.slow
def test_an_adopted_database_keeps_its_settings_and_admits_on_the_port_that_it_has(trimtab, sandbox):
    rds, subnets = Databases(sandbox), [sandbox.seed.subnets[name] for name in helpers.PRIVATE]
    rds.api.create_db_subnet_group(DBSubnetGroupName="old", DBSubnetGroupDescription="-", SubnetIds=subnets)
    rds.by_hand(DBSubnetGroupName="old", Port=6000, MultiAZ=True, BackupRetentionPeriod=30, StorageType="gp2")
    before = holdings(trimtab)
    adopt(trimtab, one(name="legacy"))
    assert holdings(trimtab, marks=False) == before
    trimtab.apply(one(name="legacy", allow_from=["10.0.0.0/8"]))
    assert rds.allowed(rds.instance()) == {("10.0.0.0/8", 6000)}


@pytest.mark.slow
def test_an_adopted_database_is_never_left_with_no_security_group(trimtab, sandbox):
    rds, subnets = Databases(sandbox), [sandbox.seed.subnets[name] for name in helpers.PRIVATE]
    rds.api.create_db_subnet_group(DBSubnetGroupName="old", DBSubnetGroupDescription="-", SubnetIds=subnets)
    rds.by_hand(DBSubnetGroupName="old", VpcSecurityGroupIds=[sandbox.seed.security_group])
    adopt(trimtab, one(name="legacy", security_groups=["app-servers"]))
    assert "no security group" in helpers.refusal(trimtab, {"spec": one(name="legacy")})


def test_open_egress_and_a_listeners_sources_each_need_our_security_group(trimtab, site):
    helpers.security_group(trimtab, "servers")
    per_port = short()
    helpers.main_of(per_port)["listeners"][0]["allow_from"] = ["10.0.0.0/8"]
    for spec in (short({"open": ["servers"]}), short(egress=["10.0.0.0/8"]), per_port):
        changes = trimtab.run({"spec": spec, "resources": "all", "dry_run": True}).ok()["changes"]
        assert ("create", "lb/main/security-group") in {(one["action"], one["resource"]) for one in changes}
