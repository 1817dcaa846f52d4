"""A plan's hash stands for what is asked and what would be done, and for nothing else."""

from tests.engine.plan.worlds import NOW, World, goal
from tests.support.driver import small_spec

CHANGED = small_spec(idle_timeout=5)


def test_it_changes_with_what_aws_holds_and_with_what_the_spec_says():
    world = World.of(small_spec())
    hashes = [world.plan(CHANGED).value.hash, world.plan(CHANGED | {"timeouts": {"dns": 60}}).value.hash]
    world.held("lb/main/group/web/targets").props["Targets"] = []
    assert len({*hashes, world.plan(CHANGED).value.hash}) == 3


def test_it_is_the_same_later_and_beside_others_targets():
    world = World.of(small_spec())
    held = world.held("lb/main")
    held.tags, held.conflict = {held.id: {}}, "it already exists"
    adopting = goal(CHANGED, adopt=["lb/main"])
    first = world.plan(adopting).value
    world.held("lb/main/group/web/targets").props["Targets"].append({"Id": "i-theirs", "Port": 8080})
    later = world.plan(adopting, now=NOW + 60, admitted_at=NOW + 60).value
    assert later.changes != first.changes and later.ledger.warnings != first.ledger.warnings
    assert later.hash == first.hash


def test_a_setting_that_belongs_to_no_resource_is_a_change_too():
    before = {"expires_after": None, "drift": "repair"}
    planned = World.of(CHANGED).plan(CHANGED, settings=before | {"drift": "report"}, settings_before=before)
    ((change,),) = [change.fields for change in planned.value.changes]
    assert (change.path, change.before, change.after) == ("drift", "repair", "report")
