"""A deployment whose load balancers are in different VPCs."""

import pytest

from tests.resources.balancing.helpers import PRIVATE, classic_instances, refusal
from tests.resources.rds.helpers import other_network


@pytest.mark.slow
def test_a_registered_instance_goes_to_the_groups_in_its_vpc(trimtab):
    def modern(subnets):
        listeners = [{"port": 80, "forward": "web"}]
        return {"subnets": subnets, "listeners": listeners, "target_groups": {"web": {"port": 80}}}

    old = {"type": "classic", "subnets": PRIVATE, "listeners": [{"port": 80, "protocol": "HTTP"}]}
    balancers = {"near": modern(PRIVATE), "far": modern(other_network(trimtab.sandbox)), "old": old}
    spec = {"version": 1, "name": "app", "load_balancers": balancers}
    outputs = trimtab.apply(spec)["outputs"]["load_balancers"]
    register = {"action": "register", "name": "app", "targets": "app-1"}

    trimtab.run(register).ok()
    instance = trimtab.seed.instances["app-1"]
    assert set(trimtab.targets(outputs["near"]["target_groups"]["web"])) == {(instance, 80)}
    assert set(classic_instances(trimtab, outputs["old"]["name"])) == {instance}
    assert not trimtab.targets(outputs["far"]["target_groups"]["web"])
    assert "no running instance" in refusal(trimtab, {**register, "groups": "far"})
