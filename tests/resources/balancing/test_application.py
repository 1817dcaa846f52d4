"""Application load balancers: each setting is created, changed and removed."""

import pytest

from tests.resources.balancing.helpers import (
    PRIVATE,
    acm_certificate,
    balancer,
    converge,
    extra_certificates,
    function,
    group,
    has,
    iam_certificate,
    ingress,
    invokers,
    main_of,
    refusal,
    security_group,
    spec_of,
    weights,
)
from tests.support.driver import small_spec
from tests.support.proxy import Fault


def test_settings_are_set_changed_and_returned_to_defaults(trimtab):
    office, audit = security_group(trimtab, "office"), security_group(trimtab, "audit")
    spec = small_spec(
        ip_address_type="dualstack",
        allow_from=["10.1.2.3/16", "2001:db8::/32", "office"],
        security_groups=[audit, "audit"],
        idle_timeout="2m",
        deletion_protection=True,
        access_logs={"bucket": "logs", "prefix": "app"},
        attributes={"routing.http2.enabled": False, "ipv6.deny_all_igw_traffic": False},
    )
    main, web = main_of(spec), main_of(spec)["target_groups"]["web"]
    web |= {
        "stickiness": {"type": "lb_cookie", "duration": "1h"},
        "health_check": {"path": "/up", "matcher": "200-299", "interval": 10, "port": 9000},
        "attributes": {"slow_start.duration_seconds": 60},
    }
    made = converge(trimtab, spec)
    arn, own, web_arn = made["arn"], made["security_group"], made["target_groups"]["web"]
    has(balancer(trimtab, arn), Scheme="internal", IpAddressType="dualstack", SecurityGroups=[own, audit])
    assert ingress(trimtab, own) == {("tcp", 80, one) for one in ("10.1.0.0/16", "2001:db8::/32", office)}
    assert [one["Type"] for one in trimtab.records("app.example.com")] == ["A", "AAAA"]
    assert (
        trimtab.attributes(arn).items()
        >= {
            "idle_timeout.timeout_seconds": "120",
            "deletion_protection.enabled": "true",
            "access_logs.s3.enabled": "true",
            "access_logs.s3.bucket": "logs",
            "access_logs.s3.prefix": "app",
            "routing.http2.enabled": "false",
        }.items()
    )
    assert (
        trimtab.attributes(web_arn).items()
        >= {
            "stickiness.enabled": "true",
            "stickiness.lb_cookie.duration_seconds": "3600",
            "slow_start.duration_seconds": "60",
            "deregistration_delay.timeout_seconds": "30",
        }.items()
    )
    has(
        group(trimtab, web_arn),
        HealthCheckPath="/up",
        HealthCheckPort="9000",
        Matcher={"HttpCode": "200-299"},
    )
    assert "deletion protection" in refusal(trimtab, {"action": "destroy", "name": "app"})

    main |= {"subnets": ["public-a", "public-b"], "allow_from": ["10.2.0.0/16"], "access_logs": "other-logs"}
    web |= {"stickiness": {"type": "app_cookie", "cookie": "SID"}, "health_check": {"protocol": "HTTPS"}}
    trimtab.elbv2.modify_load_balancer_attributes(
        LoadBalancerArn=arn,
        Attributes=[
            {"Key": "idle_timeout.timeout_seconds", "Value": "5"},
            {"Key": "waf.fail_open.enabled", "Value": "true"},
        ],
    )
    assert converge(trimtab, spec)["arn"] == arn
    subnets = {zone["SubnetId"] for zone in balancer(trimtab, arn)["AvailabilityZones"]}
    assert subnets == {trimtab.seed.subnets["public-a"], trimtab.seed.subnets["public-b"]}
    assert ingress(trimtab, own) == {("tcp", 80, "10.2.0.0/16")}
    assert (
        trimtab.attributes(arn).items()
        >= {
            "idle_timeout.timeout_seconds": "120",
            "access_logs.s3.bucket": "other-logs",
            "access_logs.s3.prefix": "",
        }.items()
    )
    assert (
        trimtab.attributes(web_arn).items()
        >= {
            "stickiness.type": "app_cookie",
            "stickiness.app_cookie.cookie_name": "SID",
        }.items()
    )
    has(
        group(trimtab, web_arn),
        HealthCheckProtocol="HTTPS",
        HealthCheckPath="/",
        HealthCheckPort="traffic-port",
    )

    bare = small_spec()
    del main_of(bare)["target_groups"]["web"]["drain"]
    assert converge(trimtab, bare)["arn"] == arn
    has(balancer(trimtab, arn), IpAddressType="ipv4", SecurityGroups=[own])
    assert ingress(trimtab, own) == set()
    assert [one["Type"] for one in trimtab.records("app.example.com")] == ["A"]
    assert (
        trimtab.attributes(arn).items()
        >= {
            "idle_timeout.timeout_seconds": "60",
            "deletion_protection.enabled": "false",
            "access_logs.s3.enabled": "false",
            "routing.http2.enabled": "true",
            "ipv6.deny_all_igw_traffic": "true",
            "waf.fail_open.enabled": "true",  # set by hand, and never by the spec
        }.items()
    )
    assert (
        trimtab.attributes(web_arn).items()
        >= {
            "stickiness.enabled": "false",
            "slow_start.duration_seconds": "0",
            "deregistration_delay.timeout_seconds": "300",
        }.items()
    )


def test_every_condition_and_action_is_created_changed_and_removed(trimtab):
    rules = [
        {
            "hosts": ["A.example.com", "*.b.example.com"],
            "paths": "/a/*",
            "forward": {"blue": 90, "green": 10},
        },
        {"headers": {"X-Env": ["qa", "dev"], "X-Team": "x"}, "methods": "post", "forward": "green"},
        {"query": {"v": ["1", "2"]}, "redirect": {"host": "new.example.com", "path": "/v", "status": 302}},
        {"source_ips": "10.9.8.7/8", "fixed_response": {"status": 403, "body": "<no> & {never}"}},
    ]
    listener = {"port": 80, "forward": "blue", "rules": rules}
    groups = {"blue": {"port": 80}, "green": {"port": 80}}
    spec = spec_of(subnets=PRIVATE, listeners=[listener], target_groups=groups)
    made = converge(trimtab, spec)
    arn, blue, green = made["listeners"]["80"], *map(made["target_groups"].get, groups)
    hosts, headers, query, source = before = list(trimtab.rules(arn).values())
    assert [one["Values"] for one in hosts["Conditions"]] == [["a.example.com", "*.b.example.com"], ["/a/*"]]
    assert weights(hosts["Actions"]) == {blue: 90, green: 10}
    assert [
        one.get("HttpHeaderConfig") or one["HttpRequestMethodConfig"] for one in headers["Conditions"]
    ] == [
        {"Values": ["POST"]},
        {"HttpHeaderName": "X-Env", "Values": ["qa", "dev"]},
        {"HttpHeaderName": "X-Team", "Values": ["x"]},
    ]
    assert query["Conditions"][0]["QueryStringConfig"]["Values"] == [{"Key": "v", "Value": v} for v in "12"]
    has(query["Actions"][0]["RedirectConfig"], Host="new.example.com", Path="/v", StatusCode="HTTP_302")
    assert source["Conditions"][0]["SourceIpConfig"] == {"Values": ["10.0.0.0/8"]}
    has(source["Actions"][0]["FixedResponseConfig"], StatusCode="403", MessageBody="<no> & {never}")

    # AWS takes a sticky group only once the forward is sticky too.
    groups["blue"]["stickiness"] = "lb_cookie"
    rules[0]["forward"] = {"groups": {"blue": 50, "green": 50}, "stickiness": "1h"}
    rules[1]["methods"] = "PUT"
    rules[2]["redirect"] = {"protocol": "HTTPS", "port": 443}
    listener |= {"forward": None, "fixed_response": 404}
    del rules[3]
    converge(trimtab, spec)
    hosts, headers, query = after = list(trimtab.rules(arn).values())
    assert [(r["RuleArn"], r["Priority"]) for r in after] == [
        (r["RuleArn"], r["Priority"]) for r in before[:3]
    ]
    assert weights(hosts["Actions"]) == {blue: 50, green: 50}
    has(
        hosts["Actions"][0]["ForwardConfig"]["TargetGroupStickinessConfig"],
        Enabled=True,
        DurationSeconds=3600,
    )
    assert trimtab.attributes(blue)["stickiness.enabled"] == "true"
    assert headers["Conditions"][0]["HttpRequestMethodConfig"] == {"Values": ["PUT"]}
    has(query["Actions"][0]["RedirectConfig"], Protocol="HTTPS", Host="#{host}", StatusCode="HTTP_301")
    assert trimtab.listeners(made["arn"])[80]["DefaultActions"][0]["Type"] == "fixed-response"

    converge(trimtab, spec_of(subnets=PRIVATE, listeners=[{"port": 80, "fixed_response": 404}]))
    assert (trimtab.rules(arn), trimtab.target_groups()) == ({}, [])


def test_priorities_follow_the_spec_and_never_recreate_a_rule(trimtab):
    def routed(*rules):
        rules = [{"paths": f"/{path}", "priority": number, "fixed_response": 200} for path, number in rules]
        spec = spec_of(subnets=PRIVATE, listeners=[{"port": 80, "fixed_response": 404, "rules": rules}])
        made = converge(trimtab, spec)
        held = trimtab.rules(made["listeners"]["80"]).items()
        return {rule["Conditions"][0]["Values"][0][1:]: priority for priority, rule in held}, made["writes"]

    first, _ = routed(("a", None), ("b", None), ("c", None))
    assert list(first) == ["a", "b", "c"]
    second, writes = routed(("c", None), ("a", None), ("new", None), ("b", None))
    assert list(second) == ["c", "a", "new", "b"]
    assert (second["a"], second["b"]) == (first["a"], first["b"])
    assert writes == ["SetRulePriorities", "CreateRule"]
    swapped = {"c": second["b"], "a": second["new"], "new": second["a"], "b": second["c"]}
    assert routed(*swapped.items()) == (swapped, ["SetRulePriorities"])


def test_certificates_and_tls_policies_change_in_place(trimtab):
    wildcard, legacy = trimtab.seed.certificate, iam_certificate(trimtab, "legacy")
    shop = acm_certificate(trimtab, "shop.example.org")
    listener = {"port": 8443, "certificate": "www.example.com", "fixed_response": 200}
    listener["extra_certificates"] = ["shop.example.org", shop]
    spec = spec_of(subnets=PRIVATE, listeners=[listener])
    made = converge(trimtab, spec)
    arn = made["listeners"]["8443"]

    def held():
        one = trimtab.listeners(made["arn"])[8443]
        assert one["ListenerArn"] == arn
        default = [each["CertificateArn"] for each in one.get("Certificates", [])]
        return one["Protocol"], one.get("SslPolicy"), default, extra_certificates(trimtab, arn)

    assert held() == ("HTTPS", "ELBSecurityPolicy-TLS13-1-2-2021-06", [wildcard], {shop})

    listener |= {"certificate": shop, "extra_certificates": [wildcard], "tls_policy": "tls1.3"}
    converge(trimtab, spec)
    assert held() == ("HTTPS", "ELBSecurityPolicy-TLS13-1-3-2021-06", [shop], {wildcard, shop})

    trimtab.sandbox.quotas.certificates_per_load_balancer = 2
    listener |= {"certificate": wildcard, "extra_certificates": [wildcard, "legacy"]}
    listener["tls_policy"] = "ELBSecurityPolicy-FS-1-2-Res-2020-10"
    converge(trimtab, spec)
    assert held() == ("HTTPS", "ELBSecurityPolicy-FS-1-2-Res-2020-10", [wildcard], {wildcard, legacy})

    converge(trimtab, spec_of(subnets=PRIVATE, listeners=[{"port": 8443, "fixed_response": 200}]))
    assert held() == ("HTTP", None, [], set())


@pytest.mark.slow
def test_a_serving_listener_moves_to_https_with_grpc_http2_and_ipv6_groups(trimtab):
    spec = small_spec(dns=False, ip_address_type="dualstack")
    trimtab.apply(spec)
    main = main_of(spec)
    main["target_groups"] = {
        "web": {"port": 8080, "protocol_version": "GRPC", "targets": ["app-1"]},
        "h2": {"port": 8443, "protocol": "HTTPS", "protocol_version": "HTTP2", "targets": ["2001:DB8:0::01"]},
    }
    main["listeners"][0] |= {"protocol": "HTTPS", "certificate": "*.example.com"}
    main["listeners"][0]["rules"] = [{"paths": "/h2", "forward": "h2"}]
    made = converge(trimtab, spec)
    web, h2 = made["target_groups"]["web"], made["target_groups"]["h2"]
    has(group(trimtab, web), ProtocolVersion="GRPC", Matcher={"GrpcCode": "12"})
    has(group(trimtab, h2), ProtocolVersion="HTTP2", TargetType="ip", IpAddressType="ipv6")
    assert trimtab.targets(h2) == {("2001:db8::1", 8443)}
    assert list(trimtab.listeners(made["arn"])) == [80]
    assert len(trimtab.target_groups()) == 2


@pytest.mark.slow
def test_a_lambda_group_holds_one_function_and_its_permission(trimtab):
    first, second = function(trimtab, "first"), function(trimtab, "second")
    spec = small_spec(dns=False, target_groups={"web": {"targets": [first]}})
    lagging = "elasticloadbalancing principal does not have permission to invoke it"
    trimtab.proxy.faults.append(
        Fault("error", action="RegisterTargets", code="AccessDenied", message=lagging)
    )
    arn = converge(trimtab, spec)["target_groups"]["web"]
    has(group(trimtab, arn), TargetType="lambda", HealthCheckEnabled=False)
    assert (trimtab.targets(arn), invokers(trimtab, first)) == ({(first, None)}, {arn})
    assert "holds one function" in refusal(trimtab, {"action": "register", "name": "app", "targets": second})

    main_of(spec)["target_groups"]["web"] = {
        "targets": [second],
        "health_check": {"path": "/up"},
        "attributes": {"lambda.multi_value_headers.enabled": True},
    }
    converge(trimtab, spec)
    has(group(trimtab, arn), HealthCheckEnabled=True, HealthCheckPath="/up")
    assert trimtab.attributes(arn) == {"lambda.multi_value_headers.enabled": "true"}
    assert trimtab.targets(arn) == {(second, None)}
    assert (invokers(trimtab, first), invokers(trimtab, second)) == (set(), {arn})

    trimtab.destroy("app")
    assert invokers(trimtab, second) == set()
    trimtab.assert_nothing_left()


@pytest.mark.slow
def test_a_lambda_group_that_is_built_again_gets_its_own_permission(trimtab):
    target = function(trimtab, "first")
    spec = spec_of(subnets=PRIVATE, target_groups={"web": {"targets": [target]}})
    old = converge(trimtab, spec)["target_groups"]["web"]
    trimtab.elbv2.delete_target_group(TargetGroupArn=old)
    new = converge(trimtab, spec)["target_groups"]["web"]
    assert new != old
    assert new in invokers(trimtab, target)


@pytest.mark.slow
def test_two_load_balancers_admit_each_other_and_both_go(trimtab):
    def admitting(other, port):
        listeners = [{"port": port, "fixed_response": 200}]
        return {"subnets": PRIVATE, "allow_from": [{"load_balancer": other}], "listeners": listeners}

    spec = {
        "version": 1,
        "name": "pair",
        "load_balancers": {"a": admitting("b", 81), "b": admitting("a", 82)},
    }
    trimtab.sandbox.delays.interfaces = 45
    made = trimtab.apply(spec)["outputs"]["load_balancers"]
    a, b = made["a"]["security_group"], made["b"]["security_group"]
    assert (ingress(trimtab, a), ingress(trimtab, b)) == ({("tcp", 81, b)}, {("tcp", 82, a)})
    trimtab.assert_in_sync(spec)
    trimtab.destroy("pair")
    trimtab.assert_nothing_left()


@pytest.mark.slow
def test_ingress_changes_in_a_full_security_group(trimtab):
    spec = small_spec(dns=False, allow_from=["10.1.0.0/16"])
    own = converge(trimtab, spec)["security_group"]
    main_of(spec)["allow_from"] = ["10.2.0.0/16"]
    full = Fault(
        "error",
        action="AuthorizeSecurityGroupIngress",
        code="RulesPerSecurityGroupLimitExceeded",
        when=lambda call: bool(ingress(trimtab, own)),
    )
    trimtab.proxy.faults.append(full)
    converge(trimtab, spec)
    assert (full.fired, ingress(trimtab, own)) == (1, {("tcp", 80, "10.2.0.0/16")})


@pytest.mark.slow
def test_a_hundred_rules_are_reversed_in_one_call(trimtab):
    rules = [{"paths": f"/{number}", "fixed_response": 200} for number in range(100)]
    spec = spec_of(subnets=PRIVATE, listeners=[{"port": 80, "fixed_response": 404, "rules": rules}])
    listener = converge(trimtab, spec)["listeners"]["80"]
    before = [rule["RuleArn"] for rule in trimtab.rules(listener).values()]
    rules.reverse()
    assert converge(trimtab, spec)["writes"] == ["SetRulePriorities"]
    assert [rule["RuleArn"] for rule in trimtab.rules(listener).values()] == before[::-1]
