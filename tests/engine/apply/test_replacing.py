"""A change to an immutable field never leaves a name without a healthy target behind it."""

import pytest

from tests.support.driver import small_spec
from tests.support.traffic import Probe, scaling_group, typed_spec, write_times
from trimtab.sandbox.controls import Delays

BRIEF = Delays(provisioning=4, health=4, dns_sync=4, interfaces=4, draining=True)


def with_port(spec, port):
    spec["load_balancers"]["main"]["target_groups"]["web"]["port"] = port
    return spec


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("application", "application"),
        ("classic", "classic"),
        pytest.param("network", "network", marks=pytest.mark.slow),
        pytest.param("classic", "application", marks=pytest.mark.slow),
    ],
)
def test_a_new_load_balancer_takes_over_before_the_old_one_goes(trimtab, old, new):
    first = trimtab.apply(typed_spec(old))["outputs"]["load_balancers"]["main"]
    trimtab.sandbox.delays = BRIEF
    spec = typed_spec(new, scheme="internet-facing")
    assert ("replace", "lb/main") in {
        (one["action"], one["resource"]) for one in trimtab.plan(spec)["changes"]
    }

    probe, times = Probe(trimtab), write_times(trimtab)
    second = trimtab.apply(spec)["outputs"]["load_balancers"]["main"]
    probe.assert_always_served()

    assert times["DeleteLoadBalancer"] - times["ChangeResourceRecordSets"] >= BRIEF.dns_sync + 60 + 30
    inventory = trimtab.inventory()
    assert inventory["load balancers"] + inventory["classic"] == [second["name"]] != [first["name"]]
    assert len(inventory["target groups"]) == (new != "classic")
    assert second["security_group"] == first["security_group"]
    trimtab.assert_in_sync(spec)


@pytest.mark.parametrize("kind", ["application", pytest.param("network", marks=pytest.mark.slow)])
def test_a_new_group_is_healthy_before_any_listener_or_rule_moves_to_it(trimtab, kind):
    spec = typed_spec(kind)
    main = spec["load_balancers"]["main"]
    if kind == "application":
        main["listeners"][0]["rules"].append({"paths": ["/b"], "forward": "web"})
        main["target_groups"]["web"]["stickiness"] = "lb_cookie"
    trimtab.apply(spec)
    listener = trimtab.main()["listeners"]["80"]
    rules = trimtab.rules(listener) if kind == "application" else {}
    trimtab.sandbox.delays = BRIEF

    probe = Probe(trimtab)
    trimtab.apply(with_port(spec, 9090))
    probe.assert_always_served()

    (group,) = trimtab.target_groups()
    assert group["Port"] == 9090
    assert list(trimtab.listeners(trimtab.main()["arn"])) == [80]
    if rules:
        assert {
            one["RuleArn"]: one["Actions"][0]["TargetGroupArn"] for one in trimtab.rules(listener).values()
        } == {one["RuleArn"]: group["TargetGroupArn"] for one in rules.values()}
    trimtab.assert_in_sync(spec)


@pytest.mark.parametrize(
    ("scheme", "targets"),
    [
        pytest.param("internet-facing", ["app-1"], id="unhealthy load balancer"),
        pytest.param("internal", [], id="empty group", marks=pytest.mark.slow),
        pytest.param("internet-facing", [], id="empty load balancer", marks=pytest.mark.slow),
        pytest.param("internal", ["app-1"], id="unhealthy group", marks=pytest.mark.slow),
    ],
)
def test_the_old_side_keeps_serving_until_a_rollback_clears_the_new_one_away(trimtab, scheme, targets):
    trimtab.apply(typed_spec("application"))
    before, probe = trimtab.inventory(), Probe(trimtab)
    trimtab.sandbox.faults.unhealthy.add(9090)
    spec = with_port(typed_spec("application", scheme=scheme, allow_from=[]), 9090) | {
        "timeouts": {"healthy": 5}
    }
    spec["load_balancers"]["main"]["target_groups"]["web"]["targets"] = targets
    if scheme == "internal":
        spec["load_balancers"]["main"]["allow_from"] = ["10.0.0.0/8"]

    cause = trimtab.run({"spec": spec}).failed("Failed")
    assert ("0 of 1 targets are healthy" if targets else "it has no targets") in cause

    trimtab.run({"action": "rollback", "name": "app"}).ok()
    probe.assert_always_served()
    assert trimtab.inventory() == before
    assert len(trimtab.rules(trimtab.main()["listeners"]["80"])) == 1


@pytest.mark.slow
def test_ingress_that_only_the_old_side_needs_is_revoked_once_it_has_gone(trimtab):
    trimtab.apply(typed_spec("network"))
    times = write_times(trimtab)
    trimtab.apply(typed_spec("network", scheme="internet-facing", allow_from=["192.0.2.0/24"]))
    assert times["RevokeSecurityGroupIngress"] > times["DeleteLoadBalancer"]
    (group,) = trimtab.ec2.describe_security_groups(GroupIds=[trimtab.main()["security_group"]])[
        "SecurityGroups"
    ]
    assert [one["IpRanges"] for one in group["IpPermissions"]] == [[{"CidrIp": "192.0.2.0/24"}]]


def test_a_dropped_group_drains_in_a_durable_wait_that_outlives_its_run(trimtab):
    groups = {"web": {"port": 8080, "targets": ["app-1"], "drain": 300}}
    trimtab.apply(small_spec(target_groups=groups))
    spec = small_spec(
        listeners=[{"port": 80, "forward": "next"}],
        target_groups={"next": {"port": 9090, "targets": ["app-2"]}},
    )
    times = write_times(trimtab)

    def stop_when_draining(function, event, proceed):
        result = proceed()
        if "draining until" in str(result.get("notes")):
            trimtab.sfn.stop_execution(executionArn=event["execution"])
        return result

    trimtab.sandbox.wrappers.append(stop_when_draining)
    assert trimtab.run({"spec": spec}).status == "ABORTED"
    trimtab.sandbox.wait_idle()
    trimtab.sandbox.wrappers.clear()
    trimtab.sweep(grace=0)
    assert len(trimtab.target_groups()) == 2

    trimtab.sandbox.clock.advance(200)
    trimtab.reconcile("app")
    assert 300 <= times["DeleteTargetGroup"] - times["ModifyListener"] < 450
    assert [group["Port"] for group in trimtab.target_groups()] == [9090]


@pytest.mark.slow
def test_targets_and_scaling_groups_that_others_attached_move_across(trimtab):
    trimtab.apply(small_spec())
    old, describe = trimtab.main()["target_groups"]["web"], scaling_group(trimtab, "fleet")
    autoscaling = trimtab.sandbox.client("autoscaling")
    autoscaling.attach_load_balancer_target_groups(AutoScalingGroupName="fleet", TargetGroupARNs=[old])
    trimtab.elbv2.register_targets(TargetGroupArn=old, Targets=[{"Id": trimtab.seed.instances["app-2"]}])

    trimtab.apply(with_port(small_spec(), 9090))
    new = trimtab.main()["target_groups"]["web"]
    instances = [*trimtab.seed.instances.values(), describe()["Instances"][0]["InstanceId"]]
    assert trimtab.targets(new) == {(instance, 9090) for instance in instances}
    assert describe()["TargetGroupARNs"] == [new]

    trimtab.destroy("app")
    assert describe()["TargetGroupARNs"] == []


def test_an_ecs_service_blocks_the_change_and_is_named(trimtab):
    trimtab.apply(small_spec())
    ecs = trimtab.sandbox.client("ecs")
    ecs.create_cluster(clusterName="shop")
    ecs.register_task_definition(
        family="cart", containerDefinitions=[{"name": "c", "image": "c", "memory": 64}]
    )
    balancer = {
        "targetGroupArn": trimtab.main()["target_groups"]["web"],
        "containerName": "c",
        "containerPort": 1,
    }
    ecs.create_service(
        cluster="shop", serviceName="cart", taskDefinition="cart", desiredCount=0, loadBalancers=[balancer]
    )
    trimtab.proxy.reset()
    for request in ({"spec": with_port(small_spec(), 9090)}, {"action": "destroy", "name": "app"}):
        assert "service/shop/cart" in trimtab.run(request).failed("Blocked")
    assert trimtab.writes() == []


def test_protection_switched_on_by_hand_stops_replacement_destroy_and_expiry(trimtab):
    spec = small_spec() | {"expires_after": "1h"}
    trimtab.apply(spec)
    arn, protection = trimtab.main()["arn"], "deletion_protection.enabled"
    trimtab.elbv2.modify_load_balancer_attributes(
        LoadBalancerArn=arn, Attributes=[{"Key": protection, "Value": "true"}]
    )
    trimtab.proxy.reset()

    for request in ({"spec": small_spec(scheme="internet-facing")}, {"action": "destroy", "name": "app"}):
        assert "deletion protection is on" in trimtab.run(request).failed("Blocked")
    trimtab.sandbox.clock.advance(7200)
    swept = trimtab.run({"grace": 0}, "janitor")
    trimtab.sandbox.wait_idle()
    assert "deletion protection is on" in f"{swept.output} {swept.cause}"
    assert trimtab.writes() == []

    # The refused destroy is not lying in wait for the protection to come off.
    trimtab.elbv2.modify_load_balancer_attributes(
        LoadBalancerArn=arn, Attributes=[{"Key": protection, "Value": "false"}]
    )
    assert trimtab.reconcile("app")["revision"] == 1
    assert trimtab.writes() == []


def test_a_foreign_record_holds_the_old_side_and_refuses_a_destroy(trimtab):
    trimtab.apply(small_spec())
    theirs = {"Name": "old.example.com.", "Type": "CNAME", "TTL": 60}
    trimtab.change_record("CREATE", theirs | {"ResourceRecords": [{"Value": trimtab.main()["dns_name"]}]})

    assert "old.example.com" in trimtab.run({"spec": small_spec(scheme="internet-facing")}).failed("Blocked")
    assert len(trimtab.load_balancers()) == len(trimtab.target_groups()) == 2

    before = trimtab.inventory()
    assert "old.example.com" in trimtab.run({"action": "destroy", "name": "app"}).failed("Blocked")
    trimtab.sandbox.wait_idle()
    assert trimtab.inventory() == before

    trimtab.change_record("DELETE", trimtab.records("old.example.com")[0])
    trimtab.destroy("app")
    trimtab.assert_nothing_left()


@pytest.mark.slow
def test_services_move_onto_a_shared_load_balancer_dns_first_and_leave_nothing(trimtab):
    services = ["one", "two", "three"]
    shared = small_spec("shared", False, listeners=[{"port": 80, "fixed_response": 404}], target_groups={})
    for arn in [trimtab.start({"spec": spec}) for spec in [shared, *map(small_spec, services)]]:
        trimtab.wait(arn).ok()
    times = write_times(trimtab)
    for name in services:
        spec = small_spec(name, existing=trimtab.main("shared")["arn"])
        main = spec["load_balancers"]["main"]
        del main["subnets"]
        main["listeners"] = [
            {"port": 80, "existing": True, "rules": [{"hosts": main["dns"], "forward": "web"}]}
        ]
        trimtab.apply(spec)
        assert times["DeleteLoadBalancer"] - times["ChangeResourceRecordSets"] >= 90

    inventory = trimtab.inventory()
    assert [len(inventory[kind]) for kind in ("load balancers", "target groups", "security groups")] == [
        1,
        3,
        1,
    ]
    assert {trimtab.records(f"{name}.example.com")[0]["AliasTarget"]["DNSName"] for name in services} == {
        trimtab.main("shared")["dns_name"].lower() + "."
    }
    assert trimtab.sweep(dry_run=True)["findings"] == []
