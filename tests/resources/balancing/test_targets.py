"""Targets from the spec, from Auto Scaling, and from requests."""

from datetime import UTC, datetime

import pytest

from tests.resources.balancing.helpers import (
    PRIVATE,
    classic_instances,
    converge,
    described_scaling_group,
    has,
    main_of,
    refusal,
    scaling_group,
    spec_of,
)
from tests.support.driver import small_spec
from tests.support.proxy import Fault
from tests.support.traffic import typed_spec


def ids(trimtab, arn):
    return {target for target, _ in trimtab.targets(arn)}


def test_only_the_target_that_we_registered_is_ever_deregistered(trimtab):
    spec = small_spec(dns=False)
    web = main_of(spec)["target_groups"]["web"]
    arn = converge(trimtab, spec)["target_groups"]["web"]
    scaled = scaling_group(trimtab, "fleet", 5, TargetGroupARNs=[arn])
    trimtab.assert_in_sync(spec)
    assert ids(trimtab, arn) == scaled | {trimtab.seed.instances["app-1"]}

    web["targets"] = []
    trimtab.apply(spec)
    assert ids(trimtab, arn) == scaled


@pytest.mark.slow
def test_a_scaling_groups_instance_outlives_its_entry_in_the_spec_and_a_destroy_detaches(trimtab):
    spec = small_spec(dns=False)
    arn = converge(trimtab, spec)["target_groups"]["web"]
    scaled = scaling_group(trimtab, "fleet", 2, TargetGroupARNs=[arn])
    for targets in ([min(scaled)], []):
        main_of(spec)["target_groups"]["web"]["targets"] = targets
        converge(trimtab, spec)
        assert ids(trimtab, arn) == scaled

    trimtab.destroy("app")
    assert described_scaling_group(trimtab, "fleet")["TargetGroupARNs"] == []


@pytest.mark.slow
def test_scaling_groups_are_attached_and_swapped_by_name(trimtab):
    blue, green = scaling_group(trimtab, "blue", 1), scaling_group(trimtab, "green", 1)

    def attached(name):
        spec = small_spec(dns=False, target_groups={"web": {"port": 80, "auto_scaling_groups": name}})
        spec["load_balancers"]["old"] = {"type": "classic", "subnets": PRIVATE, "auto_scaling_groups": name}
        spec["load_balancers"]["old"]["listeners"] = [{"port": 80, "protocol": "TCP"}]
        made = trimtab.apply(spec)["outputs"]["load_balancers"]
        trimtab.assert_in_sync(spec)
        return ids(trimtab, made["main"]["target_groups"]["web"]), classic_instances(
            trimtab, made["old"]["name"]
        )

    assert attached("blue") == (blue, blue)
    assert attached("green") == (green, green)
    has(described_scaling_group(trimtab, "blue"), TargetGroupARNs=[], LoadBalancerNames=[])
    trimtab.destroy("app")
    has(described_scaling_group(trimtab, "green"), TargetGroupARNs=[], LoadBalancerNames=[])


@pytest.mark.slow
def test_a_group_that_an_ecs_service_uses_is_not_deleted(trimtab):
    groups, listeners = {"web": {"port": 80, "target_type": "ip"}}, [{"port": 80, "forward": "web"}]
    spec = spec_of(subnets=PRIVATE, target_groups=groups, listeners=listeners)
    arn = trimtab.apply(spec)["outputs"]["load_balancers"]["main"]["target_groups"]["web"]
    ecs = trimtab.sandbox.client("ecs")
    ecs.create_cluster(clusterName="main")
    ecs.register_task_definition(
        family="web", containerDefinitions=[{"name": "web", "image": "web", "memory": 64}]
    )
    balancers = [{"targetGroupArn": arn, "containerName": "web", "containerPort": 80}]
    ecs.create_service(
        cluster="main", serviceName="web", taskDefinition="web", desiredCount=0, loadBalancers=balancers
    )
    assert "service/main/web uses it" in refusal(trimtab, {"action": "destroy", "name": "app"})


@pytest.fixture
def pools(trimtab):
    """A spec with two groups of instances and one of addresses, and a function that reads them back."""
    outside = {"id": "172.16.0.9", "availability_zone": "all"}
    groups = {
        "web": {"port": 80, "targets": ["app-1"]},
        "api": {"port": 81},
        "ips": {"port": 82, "targets": [outside]},
    }
    spec = spec_of(subnets=PRIVATE, target_groups=groups)
    arns = trimtab.apply(spec)["outputs"]["load_balancers"]["main"]["target_groups"]
    return spec, lambda: {name: trimtab.targets(arn) for name, arn in arns.items()}


def request(action, targets, **fields):
    return {"action": action, "name": "app", "targets": targets, **fields}


def test_registered_targets_go_to_named_groups_or_all_and_outlive_a_deploy(trimtab, pools):
    spec, held = pools
    one, two = trimtab.seed.instances.values()
    trimtab.run(request("register", [two, "10.0.10.7"])).ok()
    trimtab.run(request("register", {"id": one, "port": 9000}, groups="api")).ok()
    trimtab.assert_in_sync(spec)
    addresses = {("172.16.0.9", 82), ("10.0.10.7", 82)}
    assert held() == {"web": {(one, 80), (two, 80)}, "api": {(two, 81), (one, 9000)}, "ips": addresses}

    trimtab.run(request("deregister", [one, two], groups="main/api")).ok()
    assert held() == {"web": {(one, 80), (two, 80)}, "api": set(), "ips": addresses}

    for bad, reason in [
        (request("register", two, groups="wbe"), "has no group 'wbe'"),
        (request("register", "i-0123456789abcdef0"), "no running instance"),
        (request("register", "8.8.8.8"), "not a private address"),
        (request("register", "2001:db8::1"), "not an ipv4 address"),
        (request("register", " "), "is not an instance"),
        (request("deregister", one), "is in the spec"),
    ]:
        assert reason in refusal(trimtab, bad)


@pytest.mark.slow
def test_a_target_registered_by_name_stays_out_once_deregistered_by_id(trimtab, pools):
    spec, held = pools
    trimtab.run(request("register", "app-2", groups="api")).ok()
    trimtab.run(request("deregister", trimtab.seed.instances["app-2"])).ok()
    trimtab.apply(spec)
    assert held()["api"] == set()


@pytest.mark.slow
def test_late_and_repeated_events_undo_nothing(trimtab, pools):
    _, held = pools
    two, start = trimtab.seed.instances["app-2"], trimtab.sandbox.clock()

    def is_registered_after(action, second, **fields):
        detail = {"name": "app", "targets": two, "groups": "api", **fields}
        trimtab.send(f"{action} Requested", detail, at=datetime.fromtimestamp(start + second, UTC))
        trimtab.sandbox.wait_idle()
        return held()["api"] == {(two, 81)}

    assert is_registered_after("Register", 10)
    trimtab.proxy.reset()
    assert is_registered_after("Register", 10)
    assert is_registered_after("Deregister", 5)
    assert trimtab.writes() == []
    assert not is_registered_after("Deregister", 20, sequence=8)
    assert not is_registered_after("Register", 15)
    assert not is_registered_after("Register", 30, sequence=7)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["application", "classic"])
def test_an_instance_that_is_still_starting_is_waited_for(trimtab, kind):
    instance = trimtab.sandbox.account.backend("ec2").get_instance(trimtab.seed.instances["app-1"])
    instance._state.name = "pending"

    def boot(call):
        instance._state.name = "running"

    registers = Fault("pass", when=lambda call: call.action.startswith("Register"), nth=2, before=boot)
    trimtab.proxy.faults.append(registers)
    made = converge(trimtab, typed_spec(kind, dns=[]))
    if kind == "classic":
        assert classic_instances(trimtab, made["name"]) == {instance.id}
    else:
        assert ids(trimtab, made["target_groups"]["web"]) == {instance.id}
