"""What serves goes on serving: through a replacement, a bad member of a batch, and Auto Scaling's delays."""

import pytest

from tests.resources.balancing.helpers import (
    PRIVATE,
    after_each_write,
    classic_instances,
    converge,
    described_scaling_group,
    function,
    ingress,
    invokers,
    main_of,
    refusal,
    scaling_group,
    security_group,
    subnet,
)
from tests.support.driver import small_spec
from tests.support.proxy import ALWAYS, Fault
from tests.support.traffic import TYPES, typed_spec

pytestmark = pytest.mark.slow
MOVED = {"port": 80, "protocol": "HTTP", "target_port": 9090}
BOTH_APIS = pytest.mark.parametrize("kind", ["application", "classic"])


def holder_of(spec):
    return main_of(spec).get("target_groups", {}).get("web") or main_of(spec)


def spec_with(kind, **fields):
    spec = typed_spec(kind) | {"timeouts": {"healthy": 120}}
    holder_of(spec).update({"targets": []} | fields)
    return spec


def members(trimtab):
    made = trimtab.main()
    if "target_groups" not in made:
        return classic_instances(trimtab, made["name"])
    return {target for target, _ in trimtab.targets(made["target_groups"]["web"])}


def by_hand(trimtab, verb, *ids):
    made = trimtab.main()
    if "target_groups" in made:
        call = getattr(trimtab.elbv2, f"{verb}_targets")
        call(TargetGroupArn=made["target_groups"]["web"], Targets=[{"Id": one} for one in ids])
    else:
        preposition = "with" if verb == "register" else "from"
        call = getattr(trimtab.elb, f"{verb}_instances_{preposition}_load_balancer")
        call(LoadBalancerName=made["name"], Instances=[{"InstanceId": one} for one in ids])


def fed_by_hand(trimtab, kind):
    spec, instance = spec_with(kind), trimtab.seed.instances["app-1"]
    trimtab.apply(spec)
    by_hand(trimtab, "register", instance)
    return spec, instance


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("application", {"port": 9090}),
        ("application", {"protocol": "HTTPS"}),
        ("network", {"port": 9090}),
        ("classic", {"scheme": "internet-facing", "subnets": ["public-a", "public-b"]}),
    ],
)
def test_a_target_registered_by_hand_with_an_empty_group_is_carried_across(trimtab, kind, change):
    spec, instance = fed_by_hand(trimtab, kind)
    before = trimtab.main()
    holder_of(spec).update(change)
    trimtab.apply(spec)
    assert trimtab.main() != before
    assert members(trimtab) == {instance}


def test_a_target_that_cannot_be_carried_across_is_named_and_needs_a_successor(trimtab):
    spec, instance = fed_by_hand(trimtab, "application")
    holder_of(spec)["target_type"] = "ip"
    assert instance in refusal(trimtab, {"spec": spec})
    holder_of(spec)["targets"] = ["10.0.10.7"]
    assert instance in str(trimtab.plan(spec)["warnings"])
    trimtab.apply(spec)
    assert members(trimtab) == {"10.0.10.7"}


def test_a_name_does_not_move_to_an_empty_load_balancer_of_another_type(trimtab):
    fed_by_hand(trimtab, "application")
    before = trimtab.records("app.example.com")
    assert "no targets" in trimtab.run({"spec": spec_with("classic")}).failed()
    assert trimtab.records("app.example.com") == before


@BOTH_APIS
def test_a_terminated_target_is_named_and_keeps_nothing_else_from_repair(trimtab, kind):
    running, terminated = trimtab.seed.instances.values()
    trimtab.apply(spec_with(kind, targets=[running, terminated]))
    (record,) = trimtab.records("app.example.com")
    by_hand(trimtab, "deregister", running, terminated)
    trimtab.ec2.terminate_instances(InstanceIds=[terminated])
    trimtab.change_record("DELETE", record)
    assert terminated in str(trimtab.reconcile("app")["warnings"])
    assert (members(trimtab), trimtab.records("app.example.com")) == ({running}, [record])

    trimtab.ec2.terminate_instances(InstanceIds=[running])
    assert running in trimtab.run({"name": "app"}).failed()


@BOTH_APIS
def test_a_target_that_aws_refuses_is_named_and_the_rest_are_registered(trimtab, kind):
    good, bad = trimtab.seed.instances.values()
    trimtab.apply(spec_with(kind))
    code = "InvalidInstance" if kind == "classic" else "InvalidTarget"

    def names_it(call):
        return call.action.startswith("Register") and bad.encode() in call.body

    trimtab.proxy.faults.append(Fault("error", code=code, when=names_it, times=ALWAYS))
    cause = trimtab.run({"spec": spec_with(kind, targets=[bad, good])}).failed()
    assert (bad in cause, good in cause, members(trimtab)) == (True, False, {good})


def test_a_source_that_has_gone_keeps_no_other_from_being_admitted_again(trimtab):
    gone = security_group(trimtab, "gone")
    group = converge(trimtab, small_spec(dns=False, allow_from=[gone, "10.0.0.0/8"]))["security_group"]
    (held,) = trimtab.ec2.describe_security_groups(GroupIds=[group])["SecurityGroups"]
    trimtab.ec2.revoke_security_group_ingress(GroupId=group, IpPermissions=held["IpPermissions"])
    trimtab.ec2.delete_security_group(GroupId=gone)

    def names_it(call):
        return call.write and call.service == "ec2" and gone.encode() in call.body

    trimtab.proxy.faults.append(Fault("error", code="InvalidGroup.NotFound", when=names_it, times=ALWAYS))
    assert gone in trimtab.run({"name": "app"}).failed()
    assert ingress(trimtab, group) == {("tcp", 80, "10.0.0.0/8")}


@BOTH_APIS
def test_a_name_is_published_only_once_a_scaling_groups_instances_have_registered(trimtab, kind):
    instances = scaling_group(trimtab, "fleet", 2)
    trimtab.sandbox.delays.attachment = 60
    trimtab.apply(spec_with(kind, auto_scaling_groups="fleet"))
    assert members(trimtab) == instances


def test_a_scaling_group_of_size_zero_does_not_hold_up_a_first_deploy(trimtab):
    scaling_group(trimtab, "fleet", 0)
    trimtab.apply(spec_with("application", auto_scaling_groups="fleet"))
    assert trimtab.records("app.example.com")


@BOTH_APIS
def test_an_instance_refresh_is_waited_out(trimtab, kind):
    scaling_group(trimtab, "blue", 1)
    green = scaling_group(trimtab, "green", 1)
    trimtab.apply(spec_with(kind, auto_scaling_groups="blue"))
    refusals = [
        Fault("error", code="InstanceRefreshInProgress", times=2, when=lambda c, v=verb: v in c.action)
        for verb in ("AttachLoad", "DetachLoad")
    ]
    trimtab.proxy.faults += refusals
    trimtab.apply(spec_with(kind, auto_scaling_groups="green"))
    assert ([one.fired for one in refusals], members(trimtab)) == ([2, 2], green)


@BOTH_APIS
def test_a_scaling_group_gives_way_to_its_own_instances_only_while_another_target_serves(trimtab, kind):
    own, other = sorted(scaling_group(trimtab, "fleet", 2)), trimtab.seed.instances["app-1"]
    trimtab.apply(spec_with(kind, auto_scaling_groups="fleet"))
    assert "detaching fleet deregisters" in refusal(trimtab, {"spec": spec_with(kind, targets=own)})

    seen = after_each_write(trimtab, lambda: members(trimtab))
    converge(trimtab, spec_with(kind, targets=[*own, other]))
    assert all(seen)
    assert members(trimtab) == {*own, other}
    fleet = described_scaling_group(trimtab, "fleet")
    assert fleet["TargetGroupARNs"] + fleet["LoadBalancerNames"] == []


def test_a_functions_invoke_permission_is_put_back(trimtab):
    arn = function(trimtab, "hello")
    spec = small_spec(dns=False, target_groups={"web": {"targets": [arn]}})
    group = converge(trimtab, spec)["target_groups"]["web"]
    statement = "-".join(["trimtab", *group.split("/")[1:]])
    trimtab.sandbox.client("lambda").remove_permission(FunctionName=arn, StatementId=statement)
    trimtab.proxy.reset()
    trimtab.reconcile("app")
    assert (invokers(trimtab, arn), len(trimtab.writes())) == ({group}, 1)
    trimtab.assert_in_sync(spec)


def test_an_unhealthy_target_whose_connections_drain_is_still_registered(trimtab):
    prefix = "target_health_state.unhealthy."
    attributes = {f"{prefix}connection_termination.enabled": False, f"{prefix}draining_interval_seconds": 600}
    spec = spec_with("network", targets=["app-1", "app-2"], attributes=attributes)
    group = converge(trimtab, spec)["target_groups"]["web"]
    trimtab.sandbox.faults.unhealthy.add(trimtab.seed.instances["app-2"])
    described = trimtab.elbv2.describe_target_health(TargetGroupArn=group)["TargetHealthDescriptions"]
    assert {one["TargetHealth"]["State"] for one in described} == {"healthy", "unhealthy.draining"}
    trimtab.assert_in_sync(spec)
    holder_of(spec)["targets"] = ["app-1"]
    trimtab.apply(spec)
    assert members(trimtab) == {trimtab.seed.instances["app-1"]}


def states(trimtab):
    made = trimtab.main()
    if "target_groups" not in made:
        described = trimtab.elb.describe_instance_health(LoadBalancerName=made["name"])["InstanceStates"]
        return {"healthy" if one["State"] == "InService" else "unhealthy" for one in described}
    reply = trimtab.elbv2.describe_target_health(TargetGroupArn=made["target_groups"]["web"])
    return {one["TargetHealth"]["State"] for one in reply["TargetHealthDescriptions"]}


@pytest.mark.parametrize(
    ("kind", "change", "failing"),
    [
        ("application", {"health_check": {"path": "/nope"}}, "/nope"),
        ("application", {"health_check": {"path": "/nope", "interval": 300}}, "/nope"),
        ("network", {"health_check": {"port": 9090}}, 9090),
        ("network", {"proxy_protocol": True}, "proxy_protocol"),
        ("classic", {"health_check": {"protocol": "HTTP", "path": "/nope"}}, "/nope"),
        ("classic", {"listeners": [MOVED]}, 9090),
        ("classic", {"listeners": [MOVED], "health_check": {"port": 8080}}, 9090),
    ],
)
def test_a_setting_that_the_last_healthy_targets_fail_is_put_back(trimtab, kind, change, failing):
    sandbox = trimtab.sandbox
    trimtab.apply(spec_with(kind, targets=["app-1"]))
    sandbox.delays.health = 20
    sandbox.faults.unhealthy.add(failing)
    spec = spec_with(kind, targets=["app-1"], **change)
    trimtab.proxy.reset()
    assert "put back" in trimtab.run({"spec": spec}).failed()
    assert len(trimtab.writes()) == 2
    sandbox.clock.advance(60)
    assert states(trimtab) == {"healthy"}

    trimtab.proxy.reset()
    assert "apply again" in trimtab.run({"name": "app"}).failed()
    assert trimtab.writes() == []

    sandbox.faults.unhealthy.clear()
    assert converge(trimtab, spec)["writes"]


def test_a_health_check_changes_at_once_where_no_target_passes_the_old_one(trimtab):
    trimtab.apply(spec_with("application", targets=["app-1"], health_check={"path": "/old"}))
    trimtab.sandbox.faults.unhealthy |= {"/old", "/new"}
    trimtab.proxy.reset()
    trimtab.apply(spec_with("application", targets=["app-1"], health_check={"path": "/new"}))
    assert trimtab.writes() == ["ModifyTargetGroup"]


@pytest.mark.parametrize("kind", TYPES)
def test_a_load_balancer_does_not_leave_the_zone_of_its_last_healthy_targets(trimtab, kind):
    subnet(trimtab, "private-c", "10.0.12.0/24", "us-east-1c")
    spec = spec_with(kind, targets=["app-1"])
    main_of(spec)["subnets"] = [*PRIVATE, "private-c"]
    trimtab.apply(spec)
    main_of(spec)["subnets"] = ["private-b", "private-c"]
    assert "us-east-1a" in refusal(trimtab, {"spec": spec})
    trimtab.run({"action": "register", "name": "app", "targets": "app-2"}).ok()
    converge(trimtab, spec)
    assert "healthy" in states(trimtab)


def test_the_last_healthy_target_stays_when_its_successor_is_terminated(trimtab):
    old, new = trimtab.seed.instances.values()
    trimtab.apply(spec_with("application", targets=[old]))
    trimtab.sandbox.faults.unhealthy.add(new)
    trimtab.run({"spec": spec_with("application", targets=[new])}).failed()
    trimtab.ec2.terminate_instances(InstanceIds=[new])
    by_hand(trimtab, "deregister", new)
    trimtab.run({"name": "app"}).failed()
    assert members(trimtab) == {old}
