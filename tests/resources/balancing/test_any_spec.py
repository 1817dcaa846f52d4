"""Any valid spec converges, plans empty, changes to another, and is destroyed leaving nothing."""

import pytest

from tests.resources.balancing.generated import CERTIFICATES, TYPES, Specs
from tests.resources.balancing.helpers import (
    classic_instances,
    classic_listeners,
    iam_certificate,
    ingress,
    main_of,
)
from trimtab.sandbox.controls import Delays

QUICK = 1


def assert_built(trimtab, spec, made):
    """Reads AWS without Trimtab's own comparison, which could be wrong in the same way twice."""
    main, inventory = main_of(spec), trimtab.inventory()
    assert inventory["load balancers"] + inventory["classic"] == [made["name"]]
    assert len(inventory["target groups"]) == len(main.get("target_groups", {}))
    names = {one["Name"] for one in trimtab.records() if one["Type"] != "TXT"}
    assert names == {f"{one['name']}." for one in main.get("dns", [])}
    opened = {port for _, port, _ in ingress(trimtab, made["security_group"])}
    assert opened == {one["port"] for one in main["listeners"] if main.get("allow_from")}

    def resolved(targets):
        return {trimtab.seed.instances.get(target, target) for target in targets}

    is_classic = main["type"] == "classic"
    held = classic_listeners(trimtab, made["name"]) if is_classic else trimtab.listeners(made["arn"])
    assert {port: one["Protocol"] for port, one in held.items()} == {
        one["port"]: one["protocol"] for one in main["listeners"]
    }
    if is_classic:
        assert classic_instances(trimtab, made["name"]) == resolved(main["targets"])
        return
    for name, wanted in main["target_groups"].items():
        arn = made["target_groups"][name]
        assert trimtab.targets(arn) == {(target, wanted["port"]) for target in resolved(wanted["targets"])}
        assert trimtab.attributes(arn)["stickiness.enabled"] == str("stickiness" in wanted).lower()
    for wanted in main["listeners"]:
        rules = trimtab.rules(held[wanted["port"]]["ListenerArn"]).values()
        paths = [
            one["Values"][0] for rule in rules for one in rule["Conditions"] if one["Field"] == "path-pattern"
        ]
        assert (paths, len(rules)) == ([rule["paths"] for rule in wanted.get("rules", [])], len(paths))


@pytest.mark.parametrize(
    "seed", [*range(QUICK), *(pytest.param(n, marks=pytest.mark.slow) for n in range(QUICK, 30))]
)
def test_a_generated_spec_converges_changes_and_is_destroyed(trimtab, seed):
    for name in CERTIFICATES[1:]:
        iam_certificate(trimtab, name)
    specs, kind = Specs(seed), TYPES[seed % len(TYPES)]
    first = specs.spec(kind)
    second = specs.spec(specs.choice((kind, kind, kind, specs.choice(TYPES))))
    if seed % 4 == 3:
        trimtab.sandbox.delays = Delays.realistic()
    for spec in (first, second):
        if spec is second and "while the scheme changes" in str(trimtab.plan(second)["blocked"]):
            for step in (first, second):  # narrowing first, as the refusal advises
                closed = step["load_balancers"]["main"] | {"allow_from": []}
                trimtab.apply(step | {"load_balancers": {"main": closed}})
        made = trimtab.apply(spec)["outputs"]["load_balancers"]["main"]
        assert trimtab.plan(spec)["changes"] == []
        assert_built(trimtab, spec, made)
    trimtab.destroy("app")
    trimtab.assert_nothing_left()
