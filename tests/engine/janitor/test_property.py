"""Random histories. Nothing wanted or foreign is ever deleted, and every proven orphan goes."""

import random

import pytest

from tests.support.driver import small_spec
from trimtab.model.ownership import Owner
from trimtab.resources.tagging import tag_list
from trimtab.sandbox.functions import Crash

NAMES = ("red", "blue")


class History:
    """Keeps its own account of what is wanted and what is proven, from the requests and their outcomes."""

    def __init__(self, trimtab, janitor, seed):
        self.trimtab, self.janitor, self.random = trimtab, janitor, random.Random(seed)
        self.standing = {}  # by name: "live", "destroyed", or "unsure" where the table proves nothing
        self.specs, self.foreign = {}, set()

    def things(self):
        inventory = self.trimtab.inventory()
        records = {name for name, *_ in inventory.pop("records") if "._trimtab." not in name}
        return records | {name for names in inventory.values() for name in names}

    def of(self, name):
        return {one for one in self.things() - self.foreign if one.startswith(name)}

    def run(self, request):
        """Half the time every call dies from some write on. Returns whether the run got as far as Retire."""
        self.trimtab.sandbox.clock.advance(5)
        left = [self.random.randrange(1, 7) if self.random.random() < 0.5 else 10**6]

        def crash(call):
            left[0] -= call.phase == "after" and call.write and call.service not in ("dynamodb", "events")
            if left[0] <= 0:
                raise Crash

        self.trimtab.sandbox.hooks.append(crash)
        ended = self.trimtab.run(request, "janitor" if "grace" in request else "reconcile")
        self.trimtab.sandbox.hooks.clear()
        self.trimtab.sandbox.clock.advance(400)
        return ended.status == "SUCCEEDED" or "Retire" in self.trimtab.states(ended.arn)

    def deploy(self):
        name, choice = self.random.choice(NAMES), self.random.choice
        groups = {"web": {"port": choice([80, 81]), "targets": ["app-1"], "drain": 5}}
        spec = small_spec(
            name, choice([True, False]), scheme=choice(["internal", "internet-facing"]), target_groups=groups
        )
        self.specs[name] = spec
        self.standing[name] = "live" if self.run({"spec": spec}) else "unsure"

    def destroy(self):
        name = self.random.choice(NAMES)
        self.run({"action": "destroy", "name": name})
        self.standing[name] = "destroyed"

    def lose_table(self):
        self.janitor.lose_table()
        self.standing = dict.fromkeys(self.standing, "unsure")

    def imitate(self):
        name, key = self.random.choice(NAMES), "lb/main/group/web"
        owner = Owner(self.random.choice(["trimtab", "trimtab-2"]), name)
        alike = Owner("trimtab-2", name).name(key, "web", len(self.foreign))
        self.trimtab.elbv2.create_target_group(
            Name=alike, TargetType="lambda", Tags=tag_list(owner.tags(key, 0))
        )
        record = {"Name": f"{name}{len(self.foreign)}.example.com.", "Type": "A", "TTL": 60}
        self.trimtab.change_record("CREATE", record | {"ResourceRecords": [{"Value": "192.0.2.1"}]})
        self.foreign |= {alike, record["Name"]}

    def sweep(self):
        before = {name: self.of(name) for name in NAMES}
        self.run({"grace": self.random.choice([0, 600])})
        self.janitor.sweep(grace=0)
        for name, standing in self.standing.items():
            if standing == "live":
                # A plan lists both what is missing and what the ledger knows to be surplus.
                assert self.trimtab.plan(self.specs[name])["changes"] == []
                assert len(self.of(name)) == 3 + len(self.specs[name]["load_balancers"]["main"]["dns"])
            else:
                assert self.of(name) == (before[name] if standing == "unsure" else set())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 10))
def test_only_proven_orphans_go_and_all_of_them(trimtab, janitor, seed):
    history = History(trimtab, janitor, seed)
    actions = [history.deploy, history.destroy, history.lose_table, history.imitate, history.sweep]
    for action in [history.deploy, *history.random.choices(actions, [5, 2, 1, 1, 3], k=20), history.sweep]:
        action()
        print(action.__name__, history.standing)
        assert history.foreign <= history.things()
