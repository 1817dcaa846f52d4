"""Changes that replace nothing by themselves, or several things at once, and must still keep serving."""

import pytest

from tests.support.driver import small_spec
from tests.support.traffic import Probe, scaling_group, typed_spec
from trimtab.sandbox.controls import Delays

BRIEFLY = {"timeouts": {"healthy": 5}}


def open_ports(trimtab):
    (group,) = trimtab.ec2.describe_security_groups(GroupIds=[trimtab.main()["security_group"]])[
        "SecurityGroups"
    ]
    return sorted(one["FromPort"] for one in group["IpPermissions"])


@pytest.mark.slow
def test_an_old_port_stays_open_for_as_long_as_its_listener_serves(trimtab):
    spec = typed_spec("network") | BRIEFLY
    trimtab.apply(spec)
    main = spec["load_balancers"]["main"]
    main["listeners"][0]["port"], main["target_groups"]["web"]["port"] = 81, 9090
    trimtab.sandbox.faults.unhealthy.add(9090)
    trimtab.run({"spec": spec}).failed("Failed")
    assert open_ports(trimtab) == sorted(trimtab.listeners(trimtab.main()["arn"])) == [80, 81]
    trimtab.sandbox.faults.unhealthy.clear()
    trimtab.reconcile("app")
    assert open_ports(trimtab) == list(trimtab.listeners(trimtab.main()["arn"])) == [81]


@pytest.mark.slow
def test_a_load_balancer_with_a_new_key_keeps_every_target(trimtab):
    trimtab.apply(small_spec())
    describe = scaling_group(trimtab, "fleet")
    trimtab.sandbox.client("autoscaling").attach_load_balancer_target_groups(
        AutoScalingGroupName="fleet", TargetGroupARNs=[trimtab.main()["target_groups"]["web"]]
    )
    trimtab.run({"action": "register", "name": "app", "targets": ["app-2"]}).ok()
    before = trimtab.targets(trimtab.main()["target_groups"]["web"])

    renamed = small_spec()
    renamed["load_balancers"]["front"] = renamed["load_balancers"].pop("main")
    group = trimtab.apply(renamed)["outputs"]["load_balancers"]["front"]["target_groups"]["web"]
    assert (trimtab.targets(group), len(before)) == (before, 3)
    assert describe()["TargetGroupARNs"] == [group]


@pytest.mark.slow
def test_a_new_rule_takes_no_traffic_until_its_group_is_healthy(trimtab):
    spec = typed_spec("application") | BRIEFLY
    trimtab.apply(spec)
    main, probe = spec["load_balancers"]["main"], Probe(trimtab)
    main["target_groups"]["api"] = {"port": 9090, "targets": ["app-2"]}
    main["listeners"][0]["rules"].append({"paths": ["/api/*"], "forward": "api"})
    trimtab.sandbox.faults.unhealthy.add(9090)
    trimtab.run({"spec": spec}).failed("Failed")
    trimtab.sandbox.faults.unhealthy.clear()
    trimtab.reconcile("app")
    probe.assert_always_served()
    rules = trimtab.rules(trimtab.main()["listeners"]["80"]).values()
    assert [rule["Conditions"][0]["Values"] for rule in rules] == [["/a"], ["/api/*"]]


def test_the_last_healthy_target_stays_until_its_successor_is_healthy(trimtab):
    spec = typed_spec("network")
    trimtab.apply(spec)
    trimtab.sandbox.delays = Delays(health=5)
    spec["load_balancers"]["main"]["target_groups"]["web"]["targets"] = ["app-2"]
    probe = Probe(trimtab)
    trimtab.apply(spec)
    probe.assert_always_served()
    assert trimtab.targets(trimtab.main()["target_groups"]["web"]) == {
        (trimtab.seed.instances["app-2"], 8080)
    }
