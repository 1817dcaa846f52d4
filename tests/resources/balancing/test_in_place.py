"""A change in place leaves no moment without service, and opens nothing that was not asked for."""

import pytest

from tests.resources.balancing.helpers import (
    PRIVATE,
    after_each_write,
    balancer,
    classic,
    converge,
    main_of,
    spec_of,
)
from tests.support.driver import small_spec


def answer_to(trimtab, arn, path):
    """The type of the action that a request to port 80 gets."""
    listener = trimtab.listeners(arn)[80]
    rules = trimtab.rules(listener["ListenerArn"]).values()
    matching = (rule["Actions"] for rule in rules if path in rule["Conditions"][0]["Values"])
    return next(matching, listener["DefaultActions"])[0]["Type"]


@pytest.mark.slow
def test_a_rule_that_is_split_keeps_every_path_served(trimtab):
    listener = {"port": 80, "fixed_response": 404, "rules": [{"paths": ["/a", "/b"], "forward": "web"}]}
    spec = small_spec(dns=False, listeners=[listener])
    arn = converge(trimtab, spec)["arn"]
    listener["rules"] = [{"paths": path, "forward": "web"} for path in ("/a", "/b")]
    answers = after_each_write(trimtab, lambda: answer_to(trimtab, arn, "/b"))
    assert converge(trimtab, spec)["writes"] == ["CreateRule", "ModifyRule"]
    assert set(answers) == {"forward"}


@pytest.mark.slow
def test_a_changed_rule_makes_room_for_a_new_one_at_the_quota_of_groups(trimtab):
    listener = {"port": 80, "fixed_response": 404, "rules": [{"paths": "/a", "forward": "a"}]}
    spec = spec_of(subnets=PRIVATE, listeners=[listener], target_groups={"a": {"port": 80}})
    trimtab.sandbox.quotas.target_groups_per_load_balancer = 1
    trimtab.apply(spec)
    listener["rules"] = [{"paths": "/a", "fixed_response": 410}, {"paths": "/b", "forward": "b"}]
    main_of(spec)["target_groups"] = {"b": {"port": 80}}
    arn = converge(trimtab, spec)["arn"]
    assert [answer_to(trimtab, arn, path) for path in ("/a", "/b")] == ["fixed-response", "forward"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["network", "classic"])
def test_no_subnet_is_left_until_the_last_one_joined_has_had_time_to_serve(trimtab, kind):
    spec = spec_of(type=kind, subnets=["private-a"])
    if kind == "classic":
        main_of(spec)["listeners"] = [{"port": 80, "protocol": "TCP"}]
    made = converge(trimtab, spec)

    def subnets():
        if kind == "classic":
            return set(classic(trimtab, made["name"])["Subnets"])
        return {zone["SubnetId"] for zone in balancer(trimtab, made["arn"])["AvailabilityZones"]}

    for wanted in (["private-b"], PRIVATE, ["public-a", "public-b"]):
        main_of(spec)["subnets"] = wanted
        seen = after_each_write(trimtab, lambda: (trimtab.sandbox.clock(), subnets()))
        converge(trimtab, spec)
        assert subnets() == {trimtab.seed.subnets[name] for name in wanted}
        joined = dict.fromkeys(seen[0][1], 0)
        for now, held in seen:
            joined = {subnet: joined.get(subnet, now) for subnet in held}
            assert now - min(joined.values()) >= 120, f"only new subnets serve on the way to {wanted}"


@pytest.mark.slow
def test_a_group_on_trial_behind_a_tls_listener_is_never_offered_in_plain_text(trimtab):
    web = {"protocol": "TCP", "port": 8080, "targets": ["app-1"]}
    listener = {"port": 443, "protocol": "TLS", "certificate": "*.example.com", "forward": "web"}
    spec = spec_of(type="network", subnets=PRIVATE, listeners=[listener], target_groups={"web": web})
    arn = converge(trimtab, spec)["arn"]
    web["port"] = 9090
    seen = after_each_write(trimtab, lambda: [one["Protocol"] for one in trimtab.listeners(arn).values()])
    converge(trimtab, spec)
    assert set(map(tuple, seen)) == {("TLS",), ("TLS", "TLS")}


@pytest.mark.slow
def test_targets_change_their_availability_zone_one_at_a_time(trimtab):
    targets = [{"id": f"172.16.0.{number}", "availability_zone": "all"} for number in (1, 2)]
    spec = small_spec(dns=False, target_groups={"web": {"port": 80, "targets": targets}})
    group = converge(trimtab, spec)["target_groups"]["web"]

    def held():
        described = trimtab.elbv2.describe_target_health(TargetGroupArn=group)["TargetHealthDescriptions"]
        return [(one["Target"]["AvailabilityZone"], one["TargetHealth"]["State"]) for one in described]

    for target in targets:
        target["availability_zone"] = "us-east-1a"
    trimtab.sandbox.delays.health, trimtab.sandbox.weather.lag = 60, 3
    assert [change["action"] for change in trimtab.plan(spec)["changes"]] == ["update"]
    seen = after_each_write(trimtab, held)
    assert converge(trimtab, spec)["writes"] == ["DeregisterTargets", "RegisterTargets"] * 2
    assert [zone for zone, _ in held()] == ["us-east-1a"] * 2
    assert all("healthy" in [state for _, state in members] for members in seen)

    del targets[1]
    targets[0]["availability_zone"] = "all"
    assert "takes no traffic until" in str(converge(trimtab, spec)["warnings"])
    assert [zone for zone, state in held() if state != "draining"] == ["all"]


@pytest.mark.slow
def test_dual_stack_and_its_attribute_come_and_go_in_one_apply(trimtab):
    plain, key = spec_of(subnets=PRIVATE), "ipv6.deny_all_igw_traffic"
    arn = converge(trimtab, plain)["arn"]
    converge(trimtab, spec_of(subnets=PRIVATE, ip_address_type="dualstack", attributes={key: False}))
    assert trimtab.attributes(arn)[key] == "false"
    converge(trimtab, plain)
    assert (balancer(trimtab, arn)["IpAddressType"], trimtab.attributes(arn)[key]) == ("ipv4", "true")


@pytest.mark.slow
def test_the_default_action_gives_way_only_once_the_rule_that_takes_over_serves(trimtab):
    spec = small_spec(dns=False) | {"timeouts": {"healthy": 5}}
    main, plain = main_of(spec), small_spec(dns=False)
    arn = converge(trimtab, spec)["arn"]
    answers = after_each_write(trimtab, lambda: answer_to(trimtab, arn, "/a"))
    main["listeners"] = [{"port": 80, "fixed_response": 404, "rules": [{"paths": "/a", "forward": "web"}]}]
    trimtab.apply(spec)
    trimtab.apply(plain)
    assert set(answers) == {"forward"}

    main["target_groups"]["web"]["port"] = 9090
    trimtab.sandbox.faults.unhealthy.add(9090)
    trimtab.run({"spec": spec}).failed()
    assert set(answers) == {"forward"}
    trimtab.sandbox.faults.unhealthy.clear()
    converge(trimtab, spec)
    assert (set(answers), answer_to(trimtab, arn, "/other")) == ({"forward"}, "fixed-response")


@pytest.mark.slow
def test_a_listener_starts_to_forward_only_once_the_rules_that_shield_it_are_in_place(trimtab):
    spec = small_spec(dns=False, listeners=[{"port": 80, "fixed_response": 503}])
    arn = converge(trimtab, spec)["arn"]
    answers = after_each_write(trimtab, lambda: answer_to(trimtab, arn, "/admin"))
    shield = {"paths": "/admin", "fixed_response": 403}
    main_of(spec)["listeners"] = [{"port": 80, "forward": "web", "rules": [shield]}]
    converge(trimtab, spec)
    assert (set(answers), answer_to(trimtab, arn, "/other")) == ({"fixed-response"}, "forward")


@pytest.mark.slow
def test_a_classic_listeners_new_port_is_not_tried_at_the_cost_of_the_other_listeners(trimtab):
    listeners = [{"port": port, "protocol": "TCP", "target_port": 8000 + port} for port in (80, 81)]
    spec = spec_of(type="classic", subnets=PRIVATE, targets=["app-1"], listeners=listeners)
    name = converge(trimtab, spec)["name"]
    listeners[1]["target_port"] = 9090
    trimtab.sandbox.faults.unhealthy.add(9090)
    checks = after_each_write(trimtab, lambda: classic(trimtab, name)["HealthCheck"]["Target"])
    assert "9090 is not tried first" in str(trimtab.apply(spec)["warnings"])
    assert set(checks) == {"TCP:8080"}


@pytest.mark.slow
def test_a_trial_and_a_move_to_other_subnets_both_end(trimtab):
    listener = {"port": 80, "protocol": "TCP", "target_port": 8080}
    check = {"protocol": "TCP", "port": 8080}
    spec = spec_of(
        type="classic", subnets=["private-a"], targets=["app-1"], health_check=check, listeners=[listener]
    )
    converge(trimtab, spec)
    main_of(spec)["subnets"], listener["target_port"] = ["public-a", "public-b"], 9090
    assert converge(trimtab, spec)["writes"].count("ConfigureHealthCheck") == 2  # the probe, and back


@pytest.mark.slow
def test_a_check_that_was_put_back_is_tried_again_only_with_a_way_back(trimtab):
    check = {"protocol": "HTTP", "port": 8080, "path": "/old"}
    listener = {"port": 80, "protocol": "TCP", "target_port": 8080}
    spec = spec_of(
        type="classic", subnets=PRIVATE, targets=["app-1"], health_check=check, listeners=[listener]
    )
    name = converge(trimtab, spec)["name"]
    check["path"], unhealthy, seen = "/new", trimtab.sandbox.faults.unhealthy, []
    unhealthy.add("/new")

    def recover_slowly(function, event, proceed):
        seen.append(classic(trimtab, name)["HealthCheck"]["Target"][-4:])
        (unhealthy.add if "/new" in seen[-3:] else unhealthy.discard)("/old")
        return proceed()

    trimtab.sandbox.wrappers.append(recover_slowly)
    for _ in range(2):
        assert "put back" in trimtab.run({"spec": spec}).failed("Blocked")
        assert classic(trimtab, name)["HealthCheck"]["Target"] == "HTTP:8080/old"
