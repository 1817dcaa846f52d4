"""Load balancers that are used and never owned, and previews that share one."""

from urllib.parse import parse_qs

import pytest

from tests.resources.balancing.helpers import (
    balancer,
    classic,
    classic_instances,
    classic_listeners,
    converge,
    extra_certificates,
    iam_certificate,
    preview,
    refusal,
    shared_listener,
    spec_of,
    their_balancer,
    their_rule,
    weights,
)
from tests.support.proxy import Fault


def hosts(trimtab, listener):
    return {
        rule["Conditions"][0]["Values"][0]: priority for priority, rule in trimtab.rules(listener).items()
    }


def test_a_destroy_takes_only_our_parts_of_an_alb_even_if_it_bears_our_tags(trimtab):
    ours = {"trimtab:installation": "trimtab", "trimtab:deployment": "app", "trimtab:resource": "lb/main"}
    arn, listener = shared_listener(trimtab, **ours)
    their_rule(trimtab, listener, 10, "theirs.example.com")
    theirs, added = iam_certificate(trimtab, "theirs"), iam_certificate(trimtab, "added")
    trimtab.elbv2.add_listener_certificates(ListenerArn=listener, Certificates=[{"CertificateArn": theirs}])

    def state():
        return trimtab.inventory(), trimtab.listeners(arn), trimtab.rules(listener), trimtab.tags(arn)

    before = state()
    shared = {"port": 443, "existing": True, "extra_certificates": ["theirs", "added"]}
    shared["rules"] = [{"hosts": "app.example.com", "forward": "web"}]
    spec = spec_of(
        existing=arn,
        dns=["app.example.com"],
        listeners=[shared, {"port": 8080, "forward": "web"}],
        target_groups={"web": {"port": 80, "targets": ["app-1"]}},
    )
    made = converge(trimtab, spec)
    assert list(hosts(trimtab, listener)) == ["theirs.example.com", "app.example.com"]
    assert weights(trimtab.listeners(arn)[8080]["DefaultActions"]) == {made["target_groups"]["web"]: 1}
    assert extra_certificates(trimtab, listener) == {theirs, added}

    trimtab.destroy("app")
    assert state() == before
    assert extra_certificates(trimtab, listener) == {theirs}


def test_an_nlb_found_by_arn_takes_a_listener_and_a_group(trimtab):
    arn = their_balancer(trimtab, "api", "network")
    before = trimtab.inventory(), trimtab.tags(arn)
    spec = spec_of(
        existing=arn,
        listeners=[{"port": 443, "protocol": "TCP", "forward": "api"}],
        target_groups={"api": {"protocol": "TCP", "port": 6443, "targets": ["app-1"]}},
    )
    made = converge(trimtab, spec)
    assert made["writes"] == [
        "CreateTargetGroup",
        *sorted({"CreateListener", "RegisterTargets"}, key=made["writes"].index),
    ]
    for child in (made["listeners"]["443"], made["target_groups"]["api"]):
        assert trimtab.tags(child)["trimtab:deployment"] == "app"

    rival = spec | {"name": "rival"}
    (conflict,) = trimtab.plan(rival)["blocked"]
    assert "belongs to deployment app" in conflict

    trimtab.destroy("app")
    assert (trimtab.inventory(), trimtab.tags(arn), trimtab.listeners(arn)) == (*before, {})


def test_a_classic_one_found_by_name_keeps_its_owners_listeners_and_instances(trimtab):
    name, instances = their_balancer(trimtab, "legacy", "classic"), trimtab.seed.instances
    trimtab.elb.register_instances_with_load_balancer(
        LoadBalancerName=name, Instances=[{"InstanceId": instances["app-1"]}]
    )
    listener = {"port": 443, "protocol": "HTTPS", "certificate": "*.example.com", "target_port": 80}
    spec = spec_of(existing=name, type="classic", listeners=[listener], targets=["app-1", "app-2"])
    converge(trimtab, spec)
    assert list(classic_listeners(trimtab, name)) == [80, 443]
    assert classic_instances(trimtab, name) == set(instances.values())

    listener["port"] = 80
    assert "port 80 is not ours" in trimtab.plan(spec)["blocked"][0]

    trimtab.destroy("app")
    assert list(classic_listeners(trimtab, name)) == [80]
    assert classic_instances(trimtab, name) == {instances["app-1"]}
    assert classic(trimtab, name)["Policies"]["OtherPolicies"] == ["ELBSecurityPolicy-2016-08"]


@pytest.mark.slow
def test_an_existing_classic_one_takes_registered_instances_only_with_the_grant(trimtab):
    name, settings = their_balancer(trimtab, "legacy", "classic"), trimtab.sandbox.settings
    spec = spec_of(existing={"tags": {"owner": "terraform"}}, type="classic", targets=[])
    trimtab.sandbox.install(settings.model_copy(update={"allow_existing": False}))
    assert "allow_existing" in refusal(trimtab, {"spec": spec})

    trimtab.sandbox.install(settings)
    trimtab.apply(spec)
    trimtab.run({"action": "register", "name": "app", "targets": "app-1"}).ok()
    assert classic_instances(trimtab, name) == {trimtab.seed.instances["app-1"]}
    trimtab.destroy("app")
    assert classic_instances(trimtab, name) == set()


def test_dns_only_endpoints_of_every_type_are_found_by_arn_name_and_tag(trimtab):
    endpoints, expected = {}, {}
    for kind in ("application", "network", "classic"):
        made = their_balancer(trimtab, kind, kind, role=kind)
        described = classic(trimtab, made) if kind == "classic" else balancer(trimtab, made)
        arn = (
            made
            if kind != "classic"
            else f"arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/{made}"
        )
        for way, existing in {"arn": arn, "name": kind, "tag": {"tags": {"role": kind}}}.items():
            endpoints[f"{kind}-{way}"] = {"existing": existing, "dns": [f"{kind}-{way}.example.com"]}
            expected[f"{kind}-{way}.example.com."] = f"{described['DNSName']}."
    # Its owner's sick instance is not ours to wait for.
    instance = trimtab.seed.instances["app-1"]
    trimtab.elb.register_instances_with_load_balancer(
        LoadBalancerName="classic", Instances=[{"InstanceId": instance}]
    )
    trimtab.sandbox.faults.unhealthy.add(instance)

    made = converge(trimtab, {"version": 1, "name": "names", "load_balancers": endpoints})
    assert set(made["writes"]) == {"ChangeResourceRecordSets"}
    assert {
        one["Name"]: one["AliasTarget"]["DNSName"] for one in trimtab.records() if one["Type"] == "A"
    } == expected
    assert "fits no group" in refusal(trimtab, {"action": "register", "name": "names", "targets": "app-2"})


def test_what_does_not_match_is_refused_before_anything_changes(trimtab):
    arn, _ = shared_listener(trimtab)
    their_balancer(trimtab, "second", "network", role="previews")
    their_balancer(trimtab, "third", "network", role="previews")
    rules = [{"paths": "/", "fixed_response": 200}]
    endpoints = {
        "absent": {"existing": "nothing"},
        "several": {"existing": {"tags": {"role": "previews"}}, "type": "network"},
        "type": {"existing": "second", "listeners": [{"port": 80, "fixed_response": 200}]},
        "port": {"existing": arn, "listeners": [{"port": 80, "existing": True, "rules": rules}]},
        "plain": {"existing": arn, "listeners": [{"port": 443, "protocol": "HTTP", "existing": True}]},
    }
    cause = refusal(trimtab, {"spec": {"version": 1, "name": "app", "load_balancers": endpoints}})
    for reason in (
        "absent.existing: there is no load balancer 'nothing'",
        "several.existing: 2 load balancers in us-east-1 match",
        "type.existing: second is of type network",
        "port.listeners[0]: the load balancer has no listener on port 80",
        "plain.listeners[0]: the listener on port 443 is HTTPS, not HTTP",
    ):
        assert reason in cause


@pytest.mark.parametrize("count", [2, pytest.param(30, marks=pytest.mark.slow)])
def test_previews_arrive_and_leave_at_once_around_a_foreign_rule(trimtab, count):
    _, listener = shared_listener(trimtab)
    their_rule(trimtab, listener, 10, "theirs.example.com")
    before, specs = trimtab.inventory(), [preview(number) for number in range(count)]

    def all_at_once(requests):
        return [trimtab.wait(arn).ok() for arn in [trimtab.start(request) for request in requests]]

    all_at_once({"spec": spec} for spec in specs)
    priorities = hosts(trimtab, listener)
    assert priorities.keys() == {"theirs.example.com", *(f"pr-{n}.example.com" for n in range(count))}
    assert priorities["theirs.example.com"] == 10

    trimtab.proxy.reset()
    all_at_once({"spec": spec} for spec in specs)
    assert (trimtab.writes(), hosts(trimtab, listener)) == ([], priorities)

    twin = preview(1) | {"name": "twin"}
    (conflict,) = [one for one in trimtab.plan(twin)["blocked"] if "/rules" in one]
    assert "pr-1.example.com is already routed" in conflict
    assert "deployment preview-1" in conflict

    all_at_once({"action": "destroy", "name": spec["name"]} for spec in specs)
    assert (trimtab.inventory(), hosts(trimtab, listener)) == (before, {"theirs.example.com": 10})


@pytest.mark.slow
def test_a_priority_taken_and_a_rule_removed_mid_run_are_worked_around(trimtab):
    _, listener = shared_listener(trimtab)
    leaving = their_rule(trimtab, listener, 10, "leaving.example.com")

    def take_the_priority(call):
        priority = int(parse_qs(call.body.decode())["Priority"][0])
        their_rule(trimtab, listener, priority, "faster.example.com")

    trimtab.proxy.faults += [
        Fault("pass", action="DescribeRules", after=lambda call: trimtab.elbv2.delete_rule(RuleArn=leaving)),
        Fault("pass", action="CreateRule", before=take_the_priority),
    ]
    ended = trimtab.run({"spec": preview(1)})
    ended.ok()
    assert hosts(trimtab, listener).keys() == {"faster.example.com", "pr-1.example.com"}
    assert not [event for event in trimtab.history(ended.arn) if event["type"].endswith("Failed")]

    their_rule(trimtab, listener, 5, "pr-1.example.com")
    (warning,) = trimtab.plan(preview(1))["warnings"]
    assert "loses its traffic to the rule at priority 5" in warning


@pytest.mark.slow
def test_a_rule_that_differs_from_anothers_only_in_letter_case_is_a_conflict(trimtab):
    arn, _ = shared_listener(trimtab)

    def routing(name, key, value):
        rule = {"headers": {"X-Env": value}, "query": {key: value}, "fixed_response": 200}
        return spec_of(name, existing=arn, listeners=[{"port": 443, "existing": True, "rules": [rule]}])

    converge(trimtab, routing("first", "Env", "QA"))
    assert "is already routed" in str(trimtab.plan(routing("second", "env", "qa"))["blocked"])


@pytest.mark.slow
def test_of_two_rules_made_for_one_host_at_the_same_moment_ours_backs_off(trimtab):
    _, listener = shared_listener(trimtab)
    rival = Fault(
        "pass", action="CreateRule", before=lambda call: their_rule(trimtab, listener, 7, "pr-1.example.com")
    )
    trimtab.proxy.faults.append(rival)
    assert "pr-1.example.com is already routed" in trimtab.run({"spec": preview(1)}).failed()
    assert (list(trimtab.rules(listener)), trimtab.records()) == ([7], [])


def test_at_the_quota_a_removal_finishes_and_an_addition_waits_for_room(trimtab):
    _, listener = shared_listener(trimtab)
    trimtab.sandbox.quotas.target_groups_per_load_balancer = 1
    trimtab.apply(preview(1))
    cause = trimtab.run({"spec": preview(2)}).failed()
    assert "TooManyUniqueTargetGroupsPerLoadBalancer" in cause
    assert "quota" in cause
    trimtab.destroy("preview-1")
    trimtab.reconcile("preview-2")
    assert list(hosts(trimtab, listener)) == ["pr-2.example.com"]


@pytest.mark.slow
def test_at_the_quota_the_rule_that_goes_makes_room_for_the_one_that_comes(trimtab):
    _, listener = shared_listener(trimtab)
    trimtab.sandbox.quotas.target_groups_per_load_balancer = 1
    spec = preview(2)
    trimtab.apply(spec)
    shared = spec["load_balancers"]["shared"]
    shared["target_groups"] = {"next": shared["target_groups"]["app"]}
    shared["listeners"][0]["rules"] = [{"hosts": "next.example.com", "forward": "next"}]
    converge(trimtab, spec)
    assert (list(hosts(trimtab, listener)), len(trimtab.target_groups())) == (["next.example.com"], 1)
