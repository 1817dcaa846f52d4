"""Traffic moves only to a side that is healthy."""

import pytest

from tests.engine.plan.worlds import World
from tests.support.driver import small_spec

LISTENER, RULES, RECORD = "lb/main/listener/80", "lb/main/listener/80/rules", "dns/app.example.com"
TARGETS, STAGING = "lb/main/group/web/targets", "lb/main/group/web/staging/80"


def group(**fields):
    return {"port": 8080, "targets": ["app-1"], "drain": 30} | fields


def test_what_is_as_it_should_be_has_an_empty_plan_and_no_stage():
    planned = World.of(small_spec()).plan(small_spec())
    assert (planned.actions, planned.stages()) == ({}, [])


def test_a_first_deploy_holds_nothing_back_and_publishes_its_name_last():
    planned = World().plan(small_spec())
    assert set(planned.actions.values()) == {"create"}
    assert not any(entry.gates for entry in planned.value.ledger.entries.values())
    assert [stage for stage, _ in planned.stages()][-3:] == ["WaitForHealthy", "AliasDns", "WaitForDnsSync"]


def test_a_replaced_group_is_staged_and_checked_before_the_listener_moves():
    planned = World.of(small_spec()).plan(small_spec(target_groups={"web": group(port=9090)}))
    assert planned.entry(LISTENER).gates == (TARGETS,)
    assert planned.entry(TARGETS).takeover.must_serve
    assert planned.stages() == [
        ("Prerequisites", {"lb/main/group/web"}),
        ("AttachTargetGroups", {TARGETS, STAGING}),
        ("WaitForHealthy", {TARGETS}),
        ("ShiftTraffic", {LISTENER}),
    ]


@pytest.mark.parametrize(
    ("change", "held_back"),
    [({"target_groups": {"web": group(port=9090)}}, LISTENER), ({"scheme": "internet-facing"}, RECORD)],
)
def test_a_gate_that_fails_leaves_the_traffic_where_it_is(change, held_back):
    world = World.of(small_spec())
    assert held_back in world.plan(small_spec(**change)).written()
    assert held_back not in world.plan(small_spec(**change)).written(failing="WaitForHealthy")


def test_a_record_remembers_the_load_balancer_that_it_leaves():
    world = World.of(small_spec())
    planned = world.plan(small_spec(scheme="internet-facing"))
    assert planned.actions["lb/main"] == "replace"
    assert planned.entry(RECORD).takeover.leaving == (world.held("lb/main").outputs["DNSName"],)


def test_traffic_that_leaves_targets_must_find_targets_on_the_new_side():
    listeners = [{"port": 80, "forward": "next"}]
    spec = small_spec(listeners=listeners, target_groups={"next": {"port": 8080}})
    assert World.of(small_spec()).plan(spec).entry("lb/main/group/next/targets").takeover.must_serve


def test_the_empty_group_of_an_overtaken_rollout_does_not_excuse_its_successor():
    listeners = [{"port": 80, "forward": "next"}]
    world = World.of(small_spec())
    overtaken = World.of(small_spec(listeners=listeners, target_groups={"next": {"port": 8080}}))
    for identity in map(overtaken.identity, ("lb/main/group/next", "lb/main/group/next/targets")):
        world.ledger.entries[identity] = overtaken.ledger.entries[identity]
        world.found[identity] = overtaken.found[identity]
    planned = world.plan(small_spec(listeners=listeners, target_groups={"next": {"port": 9090}}))
    assert planned.entry("lb/main/group/next/targets").takeover.must_serve


def test_an_empty_group_may_replace_an_empty_one():
    world = World.of(small_spec(target_groups={"web": {"port": 8080}}))
    assert (
        not world.plan(small_spec(target_groups={"web": {"port": 9090}})).entry(TARGETS).takeover.must_serve
    )


def test_a_new_rule_takes_no_traffic_until_its_group_is_healthy():
    listeners = [{"port": 80, "forward": "web", "rules": [{"paths": ["/api/*"], "forward": "api"}]}]
    spec = small_spec(listeners=listeners, target_groups={"web": group(), "api": group(port=9090)})
    world = World.of(small_spec())
    assert world.plan(spec).stages()[-1] == ("ShiftTraffic", {RULES})
    assert RULES not in world.plan(spec).written(failing="WaitForHealthy")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"forward": "web"}, {"fixed_response": 404, "rules": [{"paths": ["/*"], "forward": "web"}]}),
        (
            {"fixed_response": 404},
            {"forward": "web", "rules": [{"paths": ["/admin"], "fixed_response": 403}]},
        ),
    ],
    ids=["takes its traffic over", "turns requests away"],
)
def test_a_rule_is_in_place_before_its_listeners_own_action_changes(before, after):
    world = World.of(small_spec(listeners=[{"port": 80, **before}]))
    written = world.plan(small_spec(listeners=[{"port": 80, **after}])).written()
    assert written.index(RULES) < written.index(LISTENER)


def test_a_load_balancer_with_a_new_key_takes_over_the_targets_of_the_old_one():
    renamed = small_spec()
    renamed["load_balancers"]["front"] = renamed["load_balancers"].pop("main")
    planned = World.of(small_spec()).plan(renamed)
    assert planned.entry("lb/front/group/web/targets").takeover.renamed_from == TARGETS
    assert planned.entry(RECORD).gates == ("lb/front/group/web/targets",)


def test_others_targets_that_go_with_a_dropped_group_are_warned_of():
    world = World.of(small_spec())
    world.held(TARGETS).props["Targets"].append({"Id": "i-theirs", "Port": 8080})
    spec = small_spec(listeners=[{"port": 80, "forward": "next"}], target_groups={"next": group()})
    assert world.plan(spec).value.ledger.warnings == [
        f"{TARGETS}: 1 targets that the spec does not list go with it"
    ]


def test_a_rule_whose_hosts_and_group_both_change_still_waits_for_health():
    def routing(hosts, group):
        listener = {"port": 80, "fixed_response": 404, "rules": [{"hosts": hosts, "forward": group}]}
        return small_spec(listeners=[listener], target_groups={group: {"port": 80, "targets": ["app-1"]}})

    planned = World.of(routing(["a.example.com"], "old")).plan(
        routing(["a.example.com", "b.example.com"], "new")
    )
    (field,) = next(one.fields for one in planned.value.changes if one.kind == "rules")
    assert field.before and planned.entry("lb/main/listener/80/rules").gates == ("lb/main/group/new/targets",)
