"""Edits, rollbacks and replacements of what was adopted lose nothing that it came with."""

import pytest

from tests.engine.reconcile.test_adopting import STRICT, Site, adopt, groups_of, short
from tests.resources.balancing import helpers
from tests.resources.rds.helpers import Databases, one
from tests.support.driver import small_spec

pytestmark = pytest.mark.slow

IDLE, DESYNC = "idle_timeout.timeout_seconds", "routing.http.desync_mitigation_mode"
DENY = [{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "403", "ContentType": "text/plain"}}]


@pytest.fixture
def site(trimtab):
    site = Site(trimtab)
    trimtab.elbv2.modify_load_balancer_attributes(
        LoadBalancerArn=site.arn, Attributes=helpers.tag_list({IDLE: "600", DESYNC: "strictest"})
    )
    sticky = {"stickiness.enabled": "true", "stickiness.type": "lb_cookie"}
    trimtab.elbv2.modify_target_group_attributes(
        TargetGroupArn=site.group, Attributes=helpers.tag_list(sticky)
    )
    return site


def dry_run(trimtab, spec, **request):
    return trimtab.run({"spec": spec, "dry_run": True, **request}).ok()


def on_path(pattern):
    return [{"Field": "path-pattern", "PathPatternConfig": {"Values": [pattern]}}]


def test_a_rollback_brings_back_what_the_spec_had_left_unsaid(trimtab, site):
    extra = helpers.security_group(trimtab, "extra")
    adopt(trimtab, short())
    edited = short({"health_check": {"interval": 20}}, idle_timeout=900, security_groups=["extra"])
    helpers.main_of(edited)["listeners"][0]["tls_policy"] = "tls1.0"
    trimtab.apply(edited)
    assert trimtab.attributes(site.arn)[IDLE] == "900"
    assert groups_of(trimtab, site.arn) == {site.security_group, extra}

    trimtab.run({"action": "rollback", "name": "app"}).ok()
    assert trimtab.listeners(site.arn)[443]["SslPolicy"] == STRICT
    assert helpers.group(trimtab, site.group)["HealthCheckIntervalSeconds"] == 10
    assert trimtab.attributes(site.arn)[IDLE] == "600"
    assert groups_of(trimtab, site.arn) == {site.security_group}

    trimtab.elbv2.modify_target_group(TargetGroupArn=site.group, HealthCheckIntervalSeconds=15)
    assert dry_run(trimtab, short())["changes"] == []


def test_a_database_is_private_again_once_the_spec_stops_making_it_public(trimtab, sandbox):
    rds, subnets = Databases(sandbox), [sandbox.seed.subnets[name] for name in helpers.PRIVATE]
    rds.api.create_db_subnet_group(DBSubnetGroupName="old", DBSubnetGroupDescription="-", SubnetIds=subnets)
    rds.by_hand(DBSubnetGroupName="old", PubliclyAccessible=False)
    adopt(trimtab, one(name="legacy"))
    trimtab.apply(one(name="legacy", publicly_accessible=True))
    assert rds.instance()["PubliclyAccessible"]
    trimtab.apply(one(name="legacy"))
    assert not rds.instance()["PubliclyAccessible"]


def test_a_classic_listener_gets_its_tls_policy_and_attributes_back(trimtab, sandbox):
    elb, seed = sandbox.client("elb"), trimtab.seed
    listener = {"Protocol": "HTTPS", "LoadBalancerPort": 443, "InstanceProtocol": "HTTP", "InstancePort": 80}
    elb.create_load_balancer(
        LoadBalancerName="old",
        Scheme="internal",
        Subnets=[seed.subnets[name] for name in helpers.PRIVATE],
        SecurityGroups=[helpers.security_group(trimtab, "edge")],
        Listeners=[listener | {"SSLCertificateId": seed.certificate}],
    )
    reference = {"AttributeName": "Reference-Security-Policy", "AttributeValue": "ELBSecurityPolicy-2016-08"}
    elb.create_load_balancer_policy(
        LoadBalancerName="old",
        PolicyName="theirs",
        PolicyTypeName="SSLNegotiationPolicyType",
        PolicyAttributes=[reference],
    )
    elb.set_load_balancer_policies_of_listener(
        LoadBalancerName="old", LoadBalancerPort=443, PolicyNames=["theirs"]
    )
    idle = {"ConnectionSettings": {"IdleTimeout": 600}}
    elb.modify_load_balancer_attributes(LoadBalancerName="old", LoadBalancerAttributes=idle)

    def spec(tls=(), **stated):
        listeners = [{"port": 443, "protocol": "HTTPS", "certificate": "*.example.com", **dict(tls)}]
        balancer = {"type": "classic", "name": "old", "subnets": helpers.PRIVATE, "listeners": listeners}
        return {"version": 1, "name": "app", "load_balancers": {"main": balancer | stated}}

    def policies():
        return helpers.classic(trimtab, "old")["ListenerDescriptions"][0]["PolicyNames"]

    adopt(trimtab, spec())
    trimtab.apply(spec({"tls_policy": "ELBSecurityPolicy-TLS-1-2-2017-01"}, idle_timeout=900))
    assert policies() != ["theirs"]
    trimtab.apply(spec())
    attributes = elb.describe_load_balancer_attributes(LoadBalancerName="old")["LoadBalancerAttributes"]
    assert (policies(), attributes["ConnectionSettings"]) == (["theirs"], idle["ConnectionSettings"])


def test_none_leaves_our_group_and_opens_access_and_a_revert_brings_theirs_back(trimtab, site):
    adopt(trimtab, short())
    assert "opens access: security groups" in str(dry_run(trimtab, short(security_groups="none"))["changes"])
    made = trimtab.apply(short(security_groups="none"))["outputs"]["load_balancers"]["main"]
    assert groups_of(trimtab, site.arn) == {made["security_group"]}
    trimtab.apply(short())
    assert groups_of(trimtab, site.arn) == {site.security_group}


def test_a_replacement_has_our_group_and_the_attributes_of_the_old_one(trimtab, site):
    adopt(trimtab, short())
    spec = short({"name": "prod-web-2"}, security_groups="none")
    helpers.main_of(spec)["name"] = "prod2"
    made = trimtab.apply(spec)["outputs"]["load_balancers"]["main"]
    assert groups_of(trimtab, made["arn"]) == {made["security_group"]}
    helpers.has(trimtab.attributes(made["arn"]), **{IDLE: "600", DESYNC: "strictest"})
    assert trimtab.attributes(made["target_groups"]["web"])["stickiness.enabled"] == "true"

    del helpers.main_of(spec)["security_groups"]
    assert "would have no security group" in str(dry_run(trimtab, spec)["blocked"])


def test_one_that_is_deleted_comes_back_with_its_groups_and_attributes(trimtab, site):
    adopt(trimtab, short())
    trimtab.elbv2.delete_load_balancer(LoadBalancerArn=site.arn)
    arn = trimtab.reconcile("app")["outputs"]["load_balancers"]["main"]["arn"]
    assert groups_of(trimtab, arn) == {site.security_group}
    assert trimtab.attributes(arn)[DESYNC] == "strictest"


def test_an_nlb_that_was_made_without_a_group_is_refused_one_at_the_plan(trimtab):
    subnets = [trimtab.seed.subnets[name] for name in helpers.PRIVATE]
    trimtab.elbv2.create_load_balancer(Name="bare", Type="network", Scheme="internal", Subnets=subnets)
    tcp = {"port": 80, "protocol": "TCP"}
    spec = small_spec(type="network", listeners=[tcp | {"forward": "web"}], target_groups={"web": tcp})
    helpers.main_of(spec)["name"] = "bare"
    assert dry_run(trimtab, spec, resources="all")["blocked"] == []
    helpers.main_of(spec)["allow_from"] = ["10.0.0.0/8"]
    assert "NLB that was made without one" in str(dry_run(trimtab, spec, resources="all")["blocked"])


def test_a_rule_keeps_its_claims_when_its_conditions_change(trimtab, site):
    claims = [{"Name": "role", "Format": "single-string", "Values": ["admin"]}]
    issuer, keys = "https://id.example.com", "https://id.example.com/keys"
    config = {"Issuer": issuer, "JwksEndpoint": keys, "AdditionalClaims": claims}
    actions = [
        {"Type": "jwt-validation", "Order": 1, "JwtValidationConfig": config},
        {"Type": "forward", "Order": 2, "TargetGroupArn": site.group},
    ]
    trimtab.elbv2.create_rule(
        ListenerArn=site.listener, Priority=900, Conditions=on_path("/admin/*"), Actions=actions
    )
    spec, jwt = short(), {"issuer": issuer, "jwks_endpoint": keys}
    rule = {"paths": ["/admin/*"], "forward": "web", "authenticate": {"jwt": jwt}}
    helpers.main_of(spec)["listeners"][0]["rules"].append(rule)
    adopt(trimtab, spec)
    for paths in (["/admin/*", "/ops/*"], ["/staff/*"]):
        rule["paths"] = paths
        trimtab.apply(spec)
        (held,) = [each for each in trimtab.rules(site.listener).values() if each["Actions"][1:]]
        assert paths[-1] in str(held["Conditions"])
        assert held["Actions"][0]["JwtValidationConfig"]["AdditionalClaims"] == claims


@pytest.mark.parametrize("rules", [[], [{"paths": "/api/*", "forward": "web"}]])
def test_a_listener_that_had_anothers_guard_comes_back_only_when_a_person_applies(trimtab, rules):
    spec = small_spec(listeners=[{"port": 80, "forward": "web", "rules": rules}])
    arn = trimtab.apply(spec)["outputs"]["load_balancers"]["main"]["arn"]
    listener = trimtab.listeners(arn)[80]["ListenerArn"]
    trimtab.elbv2.create_rule(ListenerArn=listener, Priority=1, Conditions=on_path("/admin/*"), Actions=DENY)
    trimtab.reconcile("app")
    trimtab.elbv2.delete_listener(ListenerArn=listener)
    for _ in range(2):
        assert "kept requests out" in trimtab.run({"name": "app"}).failed("Blocked")
        assert "forward" not in str([each["DefaultActions"] for each in trimtab.listeners(arn).values()])
    assert "serves again without that rule" in str(trimtab.apply(spec)["warnings"])
    assert trimtab.listeners(arn)[80]["DefaultActions"][0]["Type"] == "forward"
    assert "without that rule" not in str(trimtab.reconcile("app")["warnings"])


def test_a_new_key_for_an_adopted_group_has_to_adopt_it_again(trimtab, site):
    adopt(trimtab, short())
    check, spec = helpers.group(trimtab, site.group), short()
    balancer = helpers.main_of(spec)
    balancer["target_groups"] = {"app": balancer["target_groups"]["web"]}
    balancer["listeners"][0]["forward"] = "app"
    assert "it was adopted as lb/main/group/web" in helpers.refusal(trimtab, {"spec": spec})
    adopt(trimtab, spec)
    assert helpers.group(trimtab, site.group) == check
