"""What is not ours is a conflict, and changes hands only when someone says so."""

import pytest

from tests.support.driver import Driver, small_spec


def naming(name, host, **record):
    """A deployment that only points a name at the load balancer of `app`."""
    balancer = {"existing": "shared", "dns": [{"name": host, **record}]}
    return {"version": 1, "name": name, "load_balancers": {"main": balancer}}


@pytest.fixture
def shared(trimtab):
    subnets = [trimtab.seed.subnets[name] for name in ("private-a", "private-b")]
    return trimtab.elbv2.create_load_balancer(Name="shared", Subnets=subnets, Scheme="internal")[
        "LoadBalancers"
    ][0]


@pytest.mark.parametrize("rounds", [2, pytest.param(10, marks=pytest.mark.slow)])
def test_of_two_that_claim_one_name_one_wins_for_good_and_the_loser_is_told_who(trimtab, shared, rounds):
    trimtab.sandbox.install(trimtab.sandbox.settings.model_copy(update={"installation": "second"}))
    rivals = [(trimtab, "one"), (trimtab, "two"), (Driver(trimtab.sandbox, trimtab.proxy, "second"), "one")]
    winners = set()
    for _ in range(rounds):
        started = [driver.start({"spec": naming(name, "api.example.com")}) for driver, name in rivals]
        ended = dict(zip(rivals, map(trimtab.wait, started), strict=True))
        ((driver, name),) = [rival for rival, end in ended.items() if end.status == "SUCCEEDED"]
        winners.add((driver.installation, name))
        told = f"belongs to deployment {name} of installation {driver.installation}"
        assert all(told in end.cause for end in ended.values() if end.cause)
    assert len(winners) == 1
    assert sum(call.write and call.status == 200 for call in trimtab.calls()) == 1

    for driver, name in rivals:
        driver.apply(naming(f"{name}-weighted", "split.example.com", weight=1))
    assert len(trimtab.records("split.example.com")) == 3


def test_a_record_changes_hands_by_its_marker_alone_and_the_plan_shows_it_first(trimtab, shared):
    trimtab.apply(naming("first", "api.example.com"))
    (record,) = trimtab.records("api.example.com")
    assert "trimtab adopt" in trimtab.run({"spec": naming("second", "api.example.com")}).failed("Blocked")

    adopt = {"action": "adopt", "name": "second", "resources": ["api.example.com"]}
    (change,) = trimtab.run(adopt | {"dry_run": True}).ok()["changes"]
    assert (change["action"], [field["path"] for field in change["fields"]]) == ("adopt", ["A owner"])
    trimtab.proxy.reset()
    trimtab.run(adopt).ok()
    (write,) = [call for call in trimtab.calls() if call.write]
    assert b"AliasTarget" not in write.body

    assert "belongs to deployment second" in trimtab.run({"name": "first"}).failed("Blocked")
    trimtab.destroy("first")
    renamed = naming("second", "api.example.com")
    renamed["load_balancers"]["edge"] = renamed["load_balancers"].pop("main")
    trimtab.assert_in_sync(renamed)

    release = {"action": "release", "name": "second", "resources": ["dns/api.example.com"]}
    assert [one["action"] for one in trimtab.run(release | {"dry_run": True}).ok()["changes"]] == ["release"]
    trimtab.run(release).ok()
    assert "dns/api.example.com: it is released" in trimtab.plan(renamed)["warnings"][0]
    trimtab.destroy("second")
    assert trimtab.records() == [record]
    assert "trimtab adopt" in trimtab.plan(renamed)["blocked"][0]

    trimtab.run({"spec": naming("third", "api.example.com"), "resources": ["api.example.com"]}).ok()
    trimtab.destroy("third")
    assert trimtab.records() == []


def test_a_load_balancer_in_the_way_is_untouched_until_adopted_and_stays_once_released(trimtab, shared):
    arn, spec = shared["LoadBalancerArn"], small_spec(dns=False, idle_timeout=99)
    spec["load_balancers"]["main"]["name"] = "shared"
    assert "shared already exists and was not made by Trimtab" in trimtab.run({"spec": spec}).failed(
        "Blocked"
    )
    trimtab.destroy("app")
    assert (trimtab.tags(arn), trimtab.listeners(arn)) == ({}, {})
    assert trimtab.inventory()["target groups"] == []

    trimtab.run({"spec": spec, "resources": ["main"]}).ok()
    assert trimtab.tags(arn)["trimtab:deployment"] == "app"
    assert trimtab.attributes(arn)["idle_timeout.timeout_seconds"] == "99"
    trimtab.assert_in_sync(spec)

    before = trimtab.inventory()
    trimtab.run({"action": "release", "name": "app", "resources": ["main"]}).ok()
    trimtab.assert_in_sync(spec)
    trimtab.destroy("app")
    trimtab.sweep(grace=0)
    assert trimtab.inventory() == before
    (listener,) = trimtab.listeners(arn).values()
    group = trimtab.target_groups()[0]["TargetGroupArn"]
    assert trimtab.tags(arn) == trimtab.tags(listener["ListenerArn"]) == trimtab.tags(group) == {}
    assert trimtab.targets(group)


def test_only_tags_that_we_added_are_removed(trimtab):
    trimtab.apply(small_spec(dns=False) | {"tags": {"team": "a", "tier": "gold"}})
    arn = trimtab.main()["arn"]
    trimtab.elbv2.add_tags(ResourceArns=[arn], Tags=[{"Key": "cost-centre", "Value": "7"}])
    trimtab.apply(small_spec(dns=False) | {"tags": {"team": "b"}})
    assert {key: value for key, value in trimtab.tags(arn).items() if not key.startswith("trimtab:")} == {
        "team": "b",
        "cost-centre": "7",
    }
