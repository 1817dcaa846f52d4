"""The table is lost, restored from a backup, or was another installation's."""

import pytest

from tests.support.driver import Driver, example, small_spec
from trimtab.model.settings import Settings


def test_unknown_deployments_raise_the_alarm_and_go_only_by_a_setting(trimtab, janitor):
    janitor.populate(live=1)
    janitor.lose_table()

    report = trimtab.sweep(grace=0)
    assert report["counts"] == {"unknown": 4} and janitor.metrics()["UnknownResources"] == 4
    assert janitor.metrics()["SweepIncomplete"] == 1 and "was it lost?" in report["problems"][0]
    assert {one["command"] for one in report["findings"]} == {"trimtab destroy live-0"}
    assert trimtab.writes() == []

    janitor.configure(sweep_unknown=True)
    assert set(janitor.sweep().values()) == {"marked"}
    janitor.wait()
    assert set(janitor.sweep().values()) == {"deleted"}
    trimtab.assert_nothing_left()


@pytest.mark.slow
def test_destroy_removes_an_unknown_deployment_by_tag(trimtab, janitor):
    janitor.populate(live=1)
    without = trimtab.inventory()
    trimtab.apply(example("web"))
    before = trimtab.inventory()
    janitor.lose_table()

    assert trimtab.sweep(grace=0)["counts"] == {"unknown": 9}
    plan = trimtab.run({"action": "destroy", "name": "web", "dry_run": True}).ok()
    planned = {change["resource"] for change in plan["changes"] if change["action"] == "delete"}
    assert planned >= {"lb/front", "lb/front/group/api", "lb/front/listener/443/rules", "dns/web.example.com"}
    assert trimtab.inventory() == before

    trimtab.destroy("web")
    assert trimtab.inventory() == without


@pytest.mark.slow
def test_our_rules_are_found_on_a_load_balancer_that_is_not_ours(trimtab, janitor):
    trimtab.apply(small_spec("shared", dns=False))
    before, arn = trimtab.inventory(), trimtab.load_balancers()[0]["LoadBalancerArn"]
    rules = [
        {"hosts": ["a.example.com"], "forward": "web"},
        {"paths": ["/a"], "fixed_response": {"status": 204}},
    ]
    guest = {
        "existing": {"arn": arn},
        "listeners": [
            {"port": 80, "existing": True, "rules": rules},
            {"port": 81, "protocol": "HTTP", "forward": "web"},
        ],
        "target_groups": {"web": {"port": 8080}},
    }
    trimtab.apply({"version": 1, "name": "guest", "load_balancers": {"host": guest}})
    janitor.lose_table()
    janitor.tombstone("guest")

    deleted = {key for key, status in janitor.sweep(grace=0).items() if status == "deleted"}
    assert deleted == {"lb/host/listener/80/rules", "lb/host/listener/81", "lb/host/group/web"}
    listeners = trimtab.listeners(arn)
    assert list(listeners) == [80] and trimtab.rules(listeners[80]["ListenerArn"]) == {}
    assert trimtab.inventory() == before


def test_a_restored_table_deletes_nothing_newer(trimtab, janitor):
    trimtab.apply(small_spec() | {"expires_after": "1h"})
    janitor.tombstone("other")
    backup = janitor.backup()
    janitor.wait(60)
    groups = {"web": {"port": 8080}, "more": {"port": 8081}}
    trimtab.apply(small_spec(target_groups=groups))  # and it no longer expires
    trimtab.apply(small_spec("other"))
    janitor.restore(backup)
    trimtab.proxy.reset()

    for _ in ("before the forgotten expiry", "after it"):
        assert set(janitor.sweep(grace=0).values()) == {"held"}
        assert all("was the table restored?" in one["reason"] for one in janitor.report["findings"])
        janitor.wait()
    assert trimtab.writes() == []


@pytest.mark.slow
def test_a_former_installations_leftovers_go_only_when_allowed_and_asked_for(trimtab, janitor, cli):
    trimtab.sandbox.install(Settings(**trimtab.sandbox.settings.model_dump() | {"installation": "old"}))
    Driver(trimtab.sandbox, trimtab.proxy, "old").apply(small_spec())
    before = trimtab.inventory()
    command = ("destroy", "app", "--from-installation", "old")

    assert "former_installations" in cli(*command, "--yes", code=2).err
    janitor.configure(former_installations=["old"], sweep_unknown=True)
    assert janitor.sweep(grace=0) == {}
    assert cli(*command, "--dry-run", "--json").json["counts"] == {"due": 4}
    assert trimtab.inventory() == before
    cli(*command, stdin="y\n")
    trimtab.assert_nothing_left()
