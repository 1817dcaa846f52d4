"""What others depend on is not taken from under them, and what still serves is kept right."""

import pytest

from tests.resources.balancing.helpers import their_rule
from tests.support.driver import small_spec
from tests.support.traffic import TYPES, typed_spec

pytestmark = pytest.mark.slow

REPLACED = {"scheme": "internet-facing"}
BRIEFLY = {"timeouts": {"healthy": 5}}


def guest(trimtab, how):
    existing = {"existing": {"name": trimtab.main()["name"]}}
    rules = [
        {"port": 80, "existing": True, "rules": [{"hosts": ["guest.example.com"], "fixed_response": 200}]}
    ]
    balancer = {
        "rule": {"listeners": rules},
        "record": {"dns": ["guest.example.com"]},
        "classic listener": {"type": "classic", "listeners": [{"port": 81, "protocol": "HTTP"}]},
    }[how]
    return {"version": 1, "name": "guest", "load_balancers": {"shared": existing | balancer}}


@pytest.mark.parametrize("how", ["rule", "record", "classic listener"])
def test_a_load_balancer_with_a_guest_is_neither_destroyed_nor_replaced(trimtab, how):
    kind = "classic" if "classic" in how else "application"
    trimtab.apply(typed_spec(kind, dns=[]))
    trimtab.apply(guest(trimtab, how))
    trimtab.proxy.reset()
    for request in ({"action": "destroy", "name": "app"}, {"spec": typed_spec(kind, dns=[], **REPLACED)}):
        assert "change guest first" in trimtab.run(request).failed("Blocked")
    assert trimtab.writes() == []
    trimtab.destroy("guest")
    trimtab.destroy("app")
    trimtab.assert_nothing_left()


def test_a_rule_that_someone_adds_in_the_middle_of_a_replacement_keeps_the_traffic(trimtab):
    trimtab.apply(small_spec())
    record, spec = trimtab.records("app.example.com"), small_spec(**REPLACED) | BRIEFLY
    trimtab.sandbox.faults.unhealthy.add(8080)
    trimtab.run({"spec": spec}).failed("Failed")
    trimtab.sandbox.faults.unhealthy.clear()
    their_rule(trimtab, trimtab.main()["listeners"]["80"], 7, "theirs.example.com")
    assert "rules that are not ours, at priority 7" in trimtab.run({"name": "app"}).failed("Blocked")
    assert trimtab.records("app.example.com") == record


def fail_to_replace(trimtab, kind="application", **changes):
    """The old side's outputs stand, and its second target was registered by request."""
    trimtab.apply(typed_spec(kind))
    trimtab.run({"action": "register", "name": "app", "targets": ["app-2"]}).ok()
    spec = typed_spec(kind, **changes) | BRIEFLY
    main = spec["load_balancers"]["main"]
    if kind == "classic":
        main["listeners"][0]["target_port"] = 9090
    else:
        main["target_groups"]["web"]["port"] = 9090
    trimtab.sandbox.faults.unhealthy.add(9090)
    trimtab.run({"spec": spec}).failed("Failed")
    return trimtab.main()


@pytest.mark.parametrize("changes", [{}, REPLACED], ids=["group", "load balancer"])
def test_the_side_that_serves_is_mended_while_a_replacement_fails(trimtab, changes):
    old = fail_to_replace(trimtab, **changes)
    record, group = trimtab.records("app.example.com"), old["target_groups"]["web"]

    trimtab.run({"action": "deregister", "name": "app", "targets": ["app-2"]}).failed("Failed")
    assert trimtab.targets(group) == {(trimtab.seed.instances["app-1"], 8080)}

    trimtab.change_record("DELETE", record[0])
    trimtab.elbv2.delete_listener(ListenerArn=old["listeners"]["80"])
    trimtab.elbv2.deregister_targets(TargetGroupArn=group, Targets=[{"Id": trimtab.seed.instances["app-1"]}])
    trimtab.run({"name": "app"}).failed("Failed")
    listener = trimtab.listeners(old["arn"])[80]
    rules = [one for one in trimtab.rules(listener["ListenerArn"]).values() if "staging" not in str(one)]
    assert trimtab.records("app.example.com") == record
    assert [one[0]["TargetGroupArn"] for one in (listener["DefaultActions"], rules[0]["Actions"])] == [
        group
    ] * 2
    assert trimtab.targets(group) == {(trimtab.seed.instances["app-1"], 8080)}

    trimtab.sandbox.faults.unhealthy.clear()
    trimtab.reconcile("app")
    assert [one["Port"] for one in trimtab.target_groups()] == [9090]


@pytest.mark.parametrize("kind", TYPES[1:])
def test_a_record_is_put_back_on_the_old_side_of_any_type(trimtab, kind):
    fail_to_replace(trimtab, kind, **REPLACED)
    record = trimtab.records("app.example.com")
    trimtab.change_record("DELETE", record[0])
    trimtab.run({"name": "app"}).failed("Failed")
    assert trimtab.records("app.example.com") == record


def test_a_full_set_of_tags_can_be_swapped_for_another(trimtab):
    for prefix in ("old", "new"):
        trimtab.apply(small_spec(dns=False) | {"tags": {f"{prefix}{n}": "x" for n in range(40)}})
    assert {key[:3] for key in trimtab.tags(trimtab.main()["arn"])} == {"new", "tri"}
