"""Sign-in, mutual TLS, web ACLs and secrets, as AWS holds them after each run."""

import json

import pytest

from tests.resources.balancing.guards import (
    JWT,
    OIDC,
    THEIR_JWT,
    THEIR_OIDC,
    behind,
    listener_of,
    secure_spec,
    trust_store,
    web_acl,
)
from tests.resources.balancing.helpers import PRIVATE, after_each_write, converge, main_of, refusal, spec_of
from tests.support.proxy import Fault
from trimtab.sandbox import dispatch
from trimtab.sandbox.controls import Weather

pytestmark = pytest.mark.slow
ADMIN = {"paths": "/admin/*", "forward": "web"}


def live(trimtab):
    """The listener on port 443, and its rules."""
    listener = trimtab.listeners(trimtab.main()["arn"])[443]
    return listener, list(trimtab.rules(listener["ListenerArn"]).values())


def types(actions):
    return [action["Type"] for action in actions]


def client_secrets(trimtab):
    """No call reads them back."""
    (balancer,) = trimtab.sandbox.account.backend("elbv2").load_balancers.values()
    routes = [
        rule
        for one in balancer.listeners.values()
        for rule in (*one._default_rule.values(), *one.rules.values())
    ]
    return {action.secret for route in routes for action in route.actions} - {None}


def acl_of(trimtab, arn):
    return (
        trimtab.sandbox.client("wafv2").get_web_acl_for_resource(ResourceArn=arn).get("WebACL", {}).get("ARN")
    )


def everything_recorded(trimtab):
    items = trimtab.sandbox.client("dynamodb").scan(TableName="trimtab")["Items"]
    histories = [trimtab.history(one.arn) for one in trimtab.executions()]
    return str([items, histories, trimtab.head("app"), trimtab.sandbox.log.getvalue()])


def test_a_repair_and_a_change_keep_the_sign_in_that_someone_added(trimtab):
    spec = secure_spec(ADMIN)
    main_of(spec)["target_groups"]["next"] = main_of(spec)["target_groups"]["web"]
    trimtab.apply(spec)
    listener, (rule,) = live(trimtab)
    actions = behind(THEIR_OIDC, listener["DefaultActions"])
    trimtab.elbv2.modify_listener(
        ListenerArn=listener["ListenerArn"],
        DefaultActions=actions,
        MutualAuthentication={"Mode": "passthrough"},
        SslPolicy="ELBSecurityPolicy-2016-08",
    )
    trimtab.elbv2.modify_rule(RuleArn=rule["RuleArn"], Actions=actions)
    assert "a sign-in that is not in the spec" in str(trimtab.reconcile("app")["warnings"])
    listener_of(spec).update(forward="next", rules=[ADMIN | {"forward": "next"}])
    group = converge(trimtab, spec)["target_groups"]["next"]

    listener, (rule,) = live(trimtab)
    for actions in (listener["DefaultActions"], rule["Actions"]):
        assert (types(actions), actions[1]["TargetGroupArn"]) == (["authenticate-oidc", "forward"], group)
    assert (listener["MutualAuthentication"]["Mode"], client_secrets(trimtab)) == ("passthrough", {"theirs"})

    listener_of(spec).update(authenticate="none", mutual_tls="none")
    converge(trimtab, spec)
    listener, (rule,) = live(trimtab)
    assert types(listener["DefaultActions"] + rule["Actions"]) == ["forward"] * 2
    assert listener["MutualAuthentication"] == {"Mode": "off"}


def test_a_replacement_has_every_guard_of_the_old_side_from_its_first_request(trimtab):
    spec, acl, waf = secure_spec(ADMIN), web_acl(trimtab.sandbox, "shield"), trimtab.sandbox.client("wafv2")
    old = converge(trimtab, spec)["arn"]
    listener, (rule,) = live(trimtab)
    mutual = {"Mode": "verify", "TrustStoreArn": trust_store(trimtab, "partners")}
    trimtab.elbv2.modify_listener(ListenerArn=listener["ListenerArn"], MutualAuthentication=mutual)
    trimtab.elbv2.modify_rule(RuleArn=rule["RuleArn"], Actions=behind(THEIR_JWT, rule["Actions"]))
    waf.associate_web_acl(WebACLArn=acl, ResourceArn=old)

    def ways_to_admin():
        ways = set()
        for arn in (one["LoadBalancerArn"] for one in trimtab.load_balancers()):
            for one in trimtab.listeners(arn).values():
                rules = [r for r in trimtab.rules(one["ListenerArn"]).values() if "/admin" in str(r)]
                first = (rules[0]["Actions"] if rules else one["DefaultActions"])[0]["Type"]
                ways.add((acl_of(trimtab, arn), one["MutualAuthentication"]["Mode"], first))
        return ways

    seen = after_each_write(trimtab, ways_to_admin)
    renamed = spec | {"load_balancers": {"other": main_of(spec)}}
    assert "`waf: none`" in refusal(trimtab, {"spec": renamed})
    main_of(spec)["scheme"] = "internet-facing"
    assert converge(trimtab, spec)["arn"] != old
    assert set().union(*seen) - {(acl, "verify", "fixed-response")} == {(acl, "verify", "jwt-validation")}
    assert types(live(trimtab)[0]["DefaultActions"]) == ["forward"]


def test_a_named_web_acl_is_put_back_stays_when_dropped_and_goes_with_none(trimtab):
    spec, acl = secure_spec(), web_acl(trimtab.sandbox, "shield")
    main_of(spec)["waf"] = "sheild"
    assert "no regional web ACL 'sheild'" in refusal(trimtab, {"spec": spec})
    main_of(spec)["waf"] = "shield"
    arn = converge(trimtab, spec)["arn"]
    trimtab.sandbox.client("wafv2").disassociate_web_acl(ResourceArn=arn)
    trimtab.reconcile("app")
    converge(trimtab, secure_spec())
    assert acl_of(trimtab, arn) == acl
    main_of(spec)["waf"] = "none"
    assert trimtab.plan(spec)["changes"][0]["note"] == "opens access: its web ACL goes"
    converge(trimtab, spec)
    assert acl_of(trimtab, arn) is None
    trimtab.destroy("app")
    trimtab.assert_nothing_left()


def test_a_rotation_reaches_the_listener_by_its_event_and_no_value_is_recorded(trimtab):
    manager = trimtab.sandbox.client("secretsmanager")
    manager.create_secret(Name="admin-oidc", SecretString="client-value-1\n")
    manager.create_secret(Name="origin", SecretString=json.dumps({"token": "Header-Value-1"}))
    origin = {"headers": {"X-Origin": ["public", {"secret": "origin", "key": "token"}]}, "forward": "web"}
    spec = secure_spec(origin, authenticate=OIDC)

    def header():
        return live(trimtab)[1][0]["Conditions"][0]["HttpHeaderConfig"]["Values"]

    converge(trimtab, spec)
    assert (client_secrets(trimtab), header()) == ({"client-value-1"}, ["public", "Header-Value-1"])

    manager.put_secret_value(SecretId="admin-oidc", SecretString="client-value-2")
    manager.put_secret_value(SecretId="origin", SecretString=json.dumps({"token": "Header-Value-2"}))
    assert len(trimtab.plan(spec)["changes"]) == 2
    trimtab.proxy.faults.append(
        Fault("error", action="ModifyRule", code="ValidationError", message="Header-Value-2")
    )
    assert "****" in trimtab.run({"name": "app"}).failed()
    detail = {"eventSource": "secretsmanager.amazonaws.com", "eventName": "PutSecretValue"}
    detail |= {"requestParameters": {"secretId": "origin"}, "awsRegion": "us-east-1"}
    trimtab.run(
        {
            "id": "1",
            "time": "2030-01-01T00:00:00Z",
            "detail-type": "AWS API Call via CloudTrail",
            "source": "aws.secretsmanager",
            "detail": detail,
        }
    ).ok()
    trimtab.sandbox.wait_idle()
    assert (client_secrets(trimtab), header()) == ({"client-value-2"}, ["public", "Header-Value-2"])
    trimtab.assert_in_sync(spec)

    origin["headers"]["X-Origin"].pop()
    trimtab.apply(spec)
    manager.delete_secret(SecretId="admin-oidc", ForceDeleteWithoutRecovery=True)
    trimtab.destroy("app")
    assert "value-" not in everything_recorded(trimtab).lower()


@pytest.mark.parametrize(
    ("value", "key", "reason"),
    [
        (None, None, "no such secret"),
        ('{"a": "b"}', None, "say which field"),
        ("b", "a", "no text field"),
        ("a*", None, "no * or ?"),
    ],
)
def test_a_secret_that_will_not_do_changes_nothing(trimtab, value, key, reason):
    if value:
        trimtab.sandbox.client("secretsmanager").create_secret(Name="origin", SecretString=value)
    rule = {"headers": {"X-Origin": {"secret": "origin", "key": key}}, "forward": "web"}
    assert reason in refusal(trimtab, {"spec": secure_spec(rule)})


def test_regexes_rewrites_and_attributes_come_are_repaired_and_go(trimtab):
    rewrite = {"path": {"regex": "^/v1/(.*)", "replace": "/$1"}}
    rule = {"path_regexes": "^/v1/", "header_regexes": {"X-A": "b+"}, "rewrite": rewrite, "forward": "web"}
    key = "routing.http.response.server.enabled"
    spec = secure_spec(rule, attributes={key: False}, authenticate=JWT)
    trimtab.sandbox.weather = Weather(lag=3)
    arn = converge(trimtab, spec)["listeners"]["443"]

    def held():
        trimtab.sandbox.clock.advance(10)
        (attribute,) = trimtab.elbv2.describe_listener_attributes(ListenerArn=arn)["Attributes"]
        return attribute["Value"], types(live(trimtab)[1][0]["Transforms"])

    trimtab.elbv2.modify_rule(RuleArn=live(trimtab)[1][0]["RuleArn"], ResetTransforms=True)
    trimtab.elbv2.modify_listener_attributes(ListenerArn=arn, Attributes=[{"Key": key, "Value": "true"}])
    assert held() == ("true", [])
    trimtab.reconcile("app")
    assert held() == ("false", ["url-rewrite"])
    del rule["rewrite"], listener_of(spec)["attributes"]
    converge(trimtab, spec)
    assert held() == ("true", [])


def test_a_network_listeners_identities_stay_until_the_spec_lists_none(trimtab):
    trust_store(trimtab, "partners")
    mutual = {"mode": "verify", "trust_store": "partners", "identities": [{"field": "san-dns", "value": "a"}]}
    listener = {"port": 443, "protocol": "TLS", "certificate": "*.example.com", "forward": "web"}
    groups = {"web": {"protocol": "TCP", "port": 80}}
    spec = spec_of(
        type="network", subnets=PRIVATE, listeners=[listener | {"mutual_tls": mutual}], target_groups=groups
    )
    counts = []
    for change in ({}, {"identities": None, "ignore_expiry": True}, {"identities": []}):
        mutual |= change
        converge(trimtab, spec)
        counts.append(
            len(live(trimtab)[0]["MutualAuthentication"].get("ClientCertificateIdentityFilters", []))
        )
    assert counts == [1, 1, 0]


def test_a_listener_that_stages_a_group_is_guarded_as_the_real_one_is(trimtab):
    spec = secure_spec()
    web = main_of(spec)["target_groups"]["web"]
    web["protocol_version"] = "HTTP2"
    arn = converge(trimtab, spec)["arn"]
    listener, _ = live(trimtab)
    actions = behind(THEIR_JWT, listener["DefaultActions"])
    trimtab.elbv2.modify_listener(ListenerArn=listener["ListenerArn"], DefaultActions=actions)
    web["port"] = 9090
    seen = after_each_write(
        trimtab, lambda: [one["DefaultActions"][0]["Type"] for one in trimtab.listeners(arn).values()]
    )
    converge(trimtab, spec)
    assert set(map(tuple, seen)) == {("jwt-validation",), ("jwt-validation",) * 2}


def test_a_field_that_boto3_does_not_know_is_never_written_over(trimtab, monkeypatch):
    spec, answer = secure_spec(), dispatch._through_the_weather
    trimtab.apply(spec)
    added = {"value": "false"}

    def with_a_new_field(*arguments):
        status, headers, body = answer(*arguments)
        field = f"<ForwardConfig><Vetting><Enabled>{added['value']}</Enabled></Vetting>"
        return status, headers, body.replace("<ForwardConfig>", field) if isinstance(body, str) else body

    monkeypatch.setattr(dispatch, "_through_the_weather", with_a_new_field)
    listener_of(spec)["authenticate"] = JWT
    assert trimtab.plan(spec)["blocked"] == []
    added["value"] = "true"
    assert "it has Vetting, which this release does not know" in refusal(trimtab, {"spec": spec})
    trimtab.assert_in_sync(secure_spec())
