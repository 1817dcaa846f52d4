"""What becomes of what is no longer wanted."""

from tests.engine.plan.worlds import NOW, OWNER, World, goal
from tests.resources.rds.helpers import one
from tests.support.driver import small_spec
from trimtab.engine.plan.scheduling import retirable
from trimtab.model.ownership import KEEP_TAG

NEXT = small_spec(listeners=[{"port": 80, "forward": "next"}], target_groups={"next": {"port": 9090}})


def test_a_destroy_lists_what_is_ours_and_not_the_parts_that_go_with_it():
    keys = [
        "lb/main",
        "lb/main/security-group",
        "lb/main/group/web",
        "lb/main/listener/80",
        "dns/app.example.com",
    ]
    assert World.of(small_spec()).plan(None).actions == dict.fromkeys(keys, "delete")


def test_what_has_changed_hands_is_not_deleted():
    world = World.of(small_spec())
    world.held("lb/main").owned, world.held("lb/main").conflict = [], "it is someone else's"
    assert "lb/main" not in world.plan(None).actions


def test_a_retained_database_keeps_what_it_stands_on():
    assert set(World.of(one(on_delete="retain")).plan(None).actions.values()) == {"retain"}
    assert set(World.of(one(on_delete="delete")).plan(None).actions.values()) == {"delete"}


def test_a_released_resource_takes_its_parts_along():
    actions = World.of(small_spec()).plan(goal(None, released=["lb/main"])).actions
    assert actions.pop("dns/app.example.com") == "delete"
    assert set(actions.values()) == {"release"}


def test_a_keep_tag_and_a_date_after_the_evidence_each_hold_a_resource():
    world = World.of(small_spec())
    balancer, group = world.held("lb/main"), world.held("lb/main/group/web")
    balancer.tags[balancer.id][KEEP_TAG] = "yes"
    group.tags[group.id] = OWNER.tags("lb/main/group/web", NOW + 1)
    notes = {change.resource: change.note for change in world.plan(None).value.changes}
    assert notes["lb/main"] == f"it has the tag {KEEP_TAG}"
    assert "was the table restored?" in notes["lb/main/group/web"]


def test_what_has_gone_is_forgotten_unless_a_write_to_it_is_outstanding():
    world = World.of(small_spec())
    world.ledger.entries[world.identity("lb/main")].begin_write(NOW)
    world.found.clear()
    assert list(world.plan(None).value.ledger.entries) == [world.identity("lb/main")]


def test_after_a_failure_only_dropped_groups_are_retired():
    spec = NEXT | {"load_balancers": {"main": NEXT["load_balancers"]["main"] | {"scheme": "internet-facing"}}}
    planned = World.of(small_spec()).plan(spec)
    assert "lb/main" in {entry.node.key for entry in retirable(planned.board)}
    planned.stages(failing="WaitForHealthy")
    assert {entry.node.key for entry in retirable(planned.board)} == {
        "lb/main/group/web",
        "lb/main/group/web/targets",
    }


def test_a_plan_says_how_long_a_drain_has_left():
    world = World.of(small_spec())
    world.ledger.entries[world.identity("lb/main/group/web")].leave(NOW)
    (warning,) = world.plan(NEXT, now=NOW + 29).value.ledger.warnings
    assert warning.endswith("draining until 2027-01-15T08:00:30Z")
    assert world.plan(NEXT, now=NOW + 30).value.ledger.warnings == []


def test_ingress_is_not_kept_for_a_listener_that_was_never_made():
    listeners = [{"port": port, "forward": "web"} for port in (80, 81)]
    world = World.of(small_spec(allow_from=["10.0.0.0/8"], listeners=listeners))
    for key in ("lb/main/listener/81", "lb/main/listener/81/rules"):
        del world.found[world.identity(key)]
    assert world.plan(small_spec(allow_from=["10.0.0.0/8"])).actions == {"lb/main/ingress": "update"}
