"""Changes made by hand: repaired, reported, or left alone."""

import json

import pytest

from tests.support.driver import small_spec
from tests.support.proxy import Fault
from trimtab.handlers.runtime import Runtime

MAINTENANCE = [
    {"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "503", "ContentType": "text/plain"}}
]


def cloudtrail(trimtab, name, parameters, agent="console.amazonaws.com", source="aws.elasticloadbalancing"):
    detail = {"eventName": name, "userAgent": agent, "requestParameters": parameters}
    entry = {"Source": source, "DetailType": "AWS API Call via CloudTrail", "Detail": json.dumps(detail)}
    trimtab.sandbox.client("events").put_events(Entries=[entry])
    trimtab.sandbox.wait_idle()


def delete_listener(trimtab, name="app"):
    arn = trimtab.main(name)["listeners"]["80"]
    trimtab.elbv2.delete_listener(ListenerArn=arn)
    return arn


def test_cloudtrail_events_about_what_we_own_repair_it_and_say_what_had_changed(trimtab):
    trimtab.apply(small_spec())
    heard, listener = trimtab.listen(), delete_listener(trimtab)

    cloudtrail(trimtab, "DeleteListener", {"listenerArn": listener}, agent="Boto3 trimtab.trimtab.reconciler")
    cloudtrail(trimtab, "DeregisterTargets", {"targetGroupArn": "any"}, agent="ecs.amazonaws.com")
    cloudtrail(trimtab, "DeleteListener", {"listenerArn": listener + "0"})
    assert trimtab.listeners(trimtab.main()["arn"]) == {}
    assert len(trimtab.executions()) == 2  # our own call did not even start one

    cloudtrail(trimtab, "DeleteListener", {"listenerArn": listener})
    assert list(trimtab.listeners(trimtab.main()["arn"])) == [80]

    (record,) = trimtab.records("app.example.com")
    trimtab.change_record("DELETE", record)
    changes = {
        "changeBatch": {"changes": [{"action": "DELETE", "resourceRecordSet": {"name": "App.example.com."}}]}
    }
    cloudtrail(trimtab, "ChangeResourceRecordSets", changes, source="aws.route53")
    assert trimtab.records("app.example.com") == [record]
    assert [(kind, [one["resource"] for one in detail["changes"]]) for kind, detail in heard()] == [
        ("Drift Repaired", ["lb/main/listener/80"]),
        ("Drift Repaired", ["dns/app.example.com"]),
    ]


def test_the_handlers_calls_carry_the_mark_that_the_drift_rule_ignores(trimtab):
    client = Runtime(trimtab.sandbox.settings, trimtab.sandbox.session, trimtab.sandbox.url).connect().elbv2
    sent = []
    client.meta.events.register(
        "before-send", lambda request, **_: sent.append(request.headers["User-Agent"])
    )
    client.describe_load_balancers()
    assert b"trimtab.trimtab.reconciler" in sent[0]


def test_a_deleted_load_balancer_is_built_again_and_its_record_moves(trimtab):
    trimtab.apply(small_spec())
    trimtab.elbv2.delete_load_balancer(LoadBalancerArn=trimtab.main()["arn"])
    trimtab.reconcile("app")
    (balancer,) = trimtab.load_balancers()
    assert (
        trimtab.records("app.example.com")[0]["AliasTarget"]["DNSName"] == balancer["DNSName"].lower() + "."
    )
    trimtab.assert_in_sync(small_spec())


@pytest.mark.slow
def test_the_scheduled_resync_repairs_every_deployment_a_few_at_a_time(trimtab):
    trimtab.sandbox.install(trimtab.sandbox.settings.model_copy(update={"resync_concurrency": 2}))
    names = ["a", "b", "c", "d", "gone"]
    for arn in [trimtab.start({"spec": small_spec(name, dns=False)}) for name in names]:
        trimtab.wait(arn).ok()
    trimtab.destroy(names.pop())
    for name in names:
        delete_listener(trimtab, name)
    active, peak = set(), []

    def count(function, event, proceed):
        if ":resync-" in event["execution"]:
            active.add(event["execution"])
            peak.append(len(active))
            if event["step"] == "Publish":
                active.remove(event["execution"])
        return proceed()

    trimtab.sandbox.wrappers.append(count)
    assert trimtab.wait(trimtab.sandbox.tick("reconcile")).ok()["started"] == 4
    trimtab.sandbox.wait_idle()
    assert max(peak) <= 2
    assert all(trimtab.listeners(trimtab.main(name)["arn"]) for name in names)


def test_report_mode_publishes_drift_and_writes_nothing_until_an_apply(trimtab):
    spec = small_spec() | {"drift": "report"}
    trimtab.apply(spec)
    heard = trimtab.listen()
    delete_listener(trimtab)
    trimtab.proxy.reset()
    for _ in range(2):
        assert trimtab.reconcile("app")["outcome"] == "drifted"
    assert trimtab.writes() == []
    assert [(kind, detail["changes"][0]["resource"]) for kind, detail in heard()] == [
        ("Drift Detected", "lb/main/listener/80")
    ] * 2
    trimtab.apply(spec)
    assert trimtab.writes() == ["CreateListener"]


def test_vanished_targets_and_a_false_not_found_never_cost_the_dns_record(trimtab):
    spec = small_spec() | {"timeouts": {"healthy": 5}}
    trimtab.apply(spec)
    before, records = trimtab.inventory(), trimtab.records()
    trimtab.ec2.stop_instances(InstanceIds=[trimtab.seed.instances["app-1"]])
    trimtab.proxy.reset()
    trimtab.proxy.faults.append(Fault("error", "DescribeLoadBalancers", code="LoadBalancerNotFound"))
    trimtab.run({"name": "app"})
    assert trimtab.proxy.faults[0].fired == 1
    assert (trimtab.inventory(), trimtab.records(), trimtab.writes()) == (before, records, [])
    trimtab.ec2.start_instances(InstanceIds=[trimtab.seed.instances["app-1"]])
    trimtab.assert_in_sync(spec)


def test_an_instance_named_in_the_spec_is_followed_when_it_is_replaced(trimtab):
    trimtab.apply(small_spec())
    old, new = trimtab.seed.instances.values()
    trimtab.ec2.terminate_instances(InstanceIds=[old])
    trimtab.ec2.create_tags(Resources=[new], Tags=[{"Key": "Name", "Value": "app-1"}])
    trimtab.reconcile("app")
    assert trimtab.targets(trimtab.main()["target_groups"]["web"]) == {(new, 8080)}


def test_hand_added_listeners_and_rules_survive_a_pause_and_go_only_when_the_spec_opts_in(trimtab):
    trimtab.apply(small_spec())
    main = trimtab.main()
    trimtab.run({"action": "pause", "name": "app"}).ok()
    trimtab.elbv2.create_listener(
        LoadBalancerArn=main["arn"], Port=81, Protocol="HTTP", DefaultActions=MAINTENANCE
    )
    conditions = [{"Field": "path-pattern", "Values": ["/*"]}]
    trimtab.elbv2.create_rule(
        ListenerArn=main["listeners"]["80"], Priority=1, Conditions=conditions, Actions=MAINTENANCE
    )
    group = main["target_groups"]["web"]
    trimtab.elbv2.modify_target_group(TargetGroupArn=group, HealthCheckPath="/other")
    trimtab.proxy.reset()

    cloudtrail(trimtab, "ModifyTargetGroup", {"targetGroupArn": group})
    trimtab.wait(trimtab.sandbox.tick("reconcile")).ok()
    assert "trimtab resume app" in trimtab.run({"spec": small_spec(idle_timeout=99)}).failed("Paused")
    assert trimtab.writes() == []

    warnings = " ".join(trimtab.run({"action": "resume", "name": "app"}).ok()["warnings"])
    assert "listener on port 81 is not ours" in warnings
    assert "rules at priority 1 are not ours" in warnings
    assert sorted(trimtab.writes()) == ["ModifyLoadBalancerAttributes", "ModifyTargetGroup"]

    trimtab.apply(small_spec() | {"prune": True})
    assert list(trimtab.listeners(main["arn"])) == [80]
    assert trimtab.rules(main["listeners"]["80"]) == {}


@pytest.mark.slow
def test_weights_left_to_a_blue_green_tool_survive_edits_resyncs_and_replacement(trimtab):
    forward = {"groups": {"blue": 100, "green": 0}, "weights": "external"}
    groups = {name: {"port": 8080, "targets": ["app-1"], "drain": 0} for name in ("blue", "green")}
    listener = {"port": 80, "fixed_response": 404, "rules": [{"paths": ["/*"], "forward": forward}]}
    spec = small_spec(listeners=[listener], target_groups=groups)
    trimtab.apply(spec)

    def weights():
        (rule,) = trimtab.rules(trimtab.main()["listeners"]["80"]).values()
        names = {arn: name for name, arn in trimtab.main()["target_groups"].items()}
        held = rule["Actions"][0]["ForwardConfig"]["TargetGroups"]
        return rule["RuleArn"], {names[one["TargetGroupArn"]]: one["Weight"] for one in held}

    arns = trimtab.main()["target_groups"]
    shifted = [
        {"TargetGroupArn": arns["blue"], "Weight": 0},
        {"TargetGroupArn": arns["green"], "Weight": 100},
    ]
    trimtab.elbv2.modify_rule(
        RuleArn=weights()[0], Actions=[{"Type": "forward", "ForwardConfig": {"TargetGroups": shifted}}]
    )

    trimtab.apply(spec | {"tags": {"team": "shop"}})
    trimtab.wait(trimtab.sandbox.tick("reconcile")).ok()
    trimtab.sandbox.wait_idle()
    trimtab.sweep(grace=0)
    assert weights()[1] == {"blue": 0, "green": 100}
    assert len(trimtab.target_groups()) == 2

    groups["green"]["port"] = 9090
    trimtab.apply(spec)
    assert weights()[1] == {"blue": 0, "green": 100}
    spec["load_balancers"]["main"]["scheme"] = "internet-facing"
    trimtab.apply(spec)
    assert weights()[1] == {"blue": 0, "green": 100}
