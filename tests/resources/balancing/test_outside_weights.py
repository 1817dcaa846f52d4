"""Weights that a blue/green tool has set outlive any other change to their route."""

import pytest

from tests.resources.balancing.helpers import converge, main_of, weights
from tests.support.driver import small_spec

pytestmark = pytest.mark.slow
FORWARD = {"groups": {"blue": 100, "green": 0}, "weights": "external"}


def ruled(port=80, **rule):
    rules = [{"paths": "/a", "forward": FORWARD} | rule]
    return {"port": port, "protocol": "HTTP", "fixed_response": 404, "rules": rules}


def default(port=80):
    return {"port": port, "protocol": "HTTP", "forward": FORWARD}


def forwards(trimtab):
    """Each weighted route, as its ARN and its actions."""
    listeners = trimtab.listeners(trimtab.main()["arn"]).values()
    routes = {one["ListenerArn"]: one["DefaultActions"] for one in listeners}
    routes |= {r["RuleArn"]: r["Actions"] for arn in list(routes) for r in trimtab.rules(arn).values()}
    return {arn: actions for arn, actions in routes.items() if actions[-1]["Type"] == "forward"}


def live(trimtab):
    names = {arn: name for name, arn in trimtab.main()["target_groups"].items()}
    return [names[arn] for one in forwards(trimtab).values() for arn, share in weights(one).items() if share]


def on_green(trimtab, listener):
    groups = {name: {"port": 80, "targets": ["app-1"]} for name in ("blue", "green")}
    spec = small_spec(dns=False, listeners=[listener], target_groups=groups)
    arns = trimtab.apply(spec)["outputs"]["load_balancers"]["main"]["target_groups"]
    shares = [{"TargetGroupArn": arn, "Weight": 100 * (name == "green")} for name, arn in arns.items()]
    actions = [{"Type": "forward", "ForwardConfig": {"TargetGroups": shares}}]
    (arn,) = forwards(trimtab)
    if "rules" in listener:
        trimtab.elbv2.modify_rule(RuleArn=arn, Actions=actions)
    else:
        trimtab.elbv2.modify_listener(ListenerArn=arn, DefaultActions=actions)
    return spec


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(ruled(), {"listeners": [ruled(paths=["/a", "/b"])]}, id="a new path"),
        pytest.param(ruled(priority=5), {"listeners": [ruled(priority=7, paths="/b")]}, id="a new priority"),
        pytest.param(ruled(), {"listeners": [ruled(81)]}, id="a rule's new port"),
        pytest.param(default(), {"listeners": [default(81)]}, id="a listener's new port"),
        pytest.param(default(), {"listeners": [ruled()]}, id="from default to rule"),
        pytest.param(ruled(), {"listeners": [default()]}, id="from rule to default"),
        pytest.param(ruled(), {"listeners": [ruled(paths="/b")], "name": "new"}, id="a path, replaced"),
        pytest.param(default(), {"listeners": [default(81)], "name": "new"}, id="a port, replaced"),
    ],
)
def test_traffic_stays_on_green(trimtab, before, after):
    spec = on_green(trimtab, before)
    main_of(spec).update(after)
    converge(trimtab, spec)
    assert live(trimtab) == ["green"]


def test_a_route_added_beside_one_that_stays_starts_with_the_specs_weights(trimtab):
    spec = on_green(trimtab, default())
    main_of(spec)["listeners"] = [default() | {"rules": ruled()["rules"]}]
    converge(trimtab, spec)
    assert live(trimtab) == ["green", "blue"]


def test_a_group_under_a_new_key_keeps_its_weight(trimtab):
    spec = on_green(trimtab, ruled())
    main = main_of(spec)
    main["target_groups"]["teal"] = main["target_groups"].pop("green")
    main["listeners"] = [ruled(forward=FORWARD | {"groups": {"blue": 100, "teal": 0}})]
    converge(trimtab, spec)
    assert live(trimtab) == ["teal"]


@pytest.mark.slow
def test_a_weighed_rule_can_be_added_beside_rules_that_serve(trimtab):
    groups = {"web": {"port": 80, "targets": ["app-1"]}}
    listener = {"port": 80, "forward": "web", "rules": [{"paths": "/a", "forward": "web"}]}
    spec = small_spec(dns=False, listeners=[listener], target_groups=groups)
    trimtab.apply(spec)
    groups |= {"blue": groups["web"], "green": groups["web"]}
    listener["rules"].append({"paths": "/b", "forward": FORWARD})
    assert len(trimtab.rules(converge(trimtab, spec)["listeners"]["80"])) == 2
