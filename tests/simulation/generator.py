"""Seeded random histories, built from episodes in which trouble tends to hide."""

import copy
import random

from tests.simulation.specs import DEFAULTS, WEB_ACL, uses_green
from tests.simulation.steps import EVENT_TYPES, count_requests

LEAST_REQUESTS = 10
# Each kind of target has addresses of its own, so that it is plain who added one.
_LISTED = ["10.0.10.1", "10.0.10.2", "10.0.10.3"]
_REGISTERED = ["10.0.10.11", "10.0.10.12"]
_SOURCES = ["10.1.0.0/16", "10.2.0.0/16", "0.0.0.0/0"]
_OF_A_GROUP = {"group": 3, "port": 3, "targets": 4}
_OF_443 = {"allow_443", "authenticate", "mutual_tls", "rewrite"}
_SETTINGS = {
    "site": _OF_A_GROUP
    | {"allow_from": 4, "rules": 4, "scheme": 1, "names": 1, "listeners": 1, "weights": 1}
    | {"protected": 0.5, "key": 0.3, "allow_443": 1.5, "open": 1}
    | {"authenticate": 1.2, "mutual_tls": 0.5, "waf": 0.7, "rewrite": 0.7},
    "guest": _OF_A_GROUP | {"names": 1},
    "data": {"on_delete": 6, "protected": 2, "allow_from": 2, "names": 1, "key": 1},
}


def generate(seed, shifts=False):
    return _Author(random.Random(seed), shifts).history()


class _Author:
    """Keeps a rough idea of what is deployed, so that most requests make sense."""

    def __init__(self, chance, shifts):
        self.chance, self.shifts = chance, shifts
        self.steps = []
        self.settings = copy.deepcopy(DEFAULTS)
        self.deployed, self.changed = set(), set()
        self.registered = {"site": [], "guest": []}
        self.undoings = {}  # by deployment: the settings before its last apply
        self.names = {"site": 3}

    def history(self):
        # Some histories dwell on one deployment, as rare sequences need many requests to the same one.
        self.names |= {name: self.chance.choice([2, 6]) for name in ("guest", "data") if self.maybe(0.45)}
        for name in self.names:
            self.create(name)
        episodes = {
            self.act: 2,
            self.second_thoughts: 5,
            self.paused_burst: 2.5,
            self.overlap: 3,
            self.change_amid_trouble: 4,
            self.crash: 1,
            self.sweep: 0.5,
        } | ({self.release: 18} if self.shifts else {})
        while count_requests(self.steps) < LEAST_REQUESTS:
            if self.maybe(0.6):
                self.add("wait", seconds=self.chance.choice([2, 10, 10, 120]))
            name = self.pick(self.names)
            self.pick(episodes)(name if "site" in self.deployed or name == "data" else "site")
        return self.steps

    def maybe(self, probability):
        return self.chance.random() < probability

    def pick(self, weights):
        return self.chance.choices(list(weights), list(weights.values()))[0]

    def add(self, do, to=None, **more):
        by_event = {"by": "event"} if do in EVENT_TYPES and self.maybe(0.25) else {}
        self.steps.append({"do": do, **({"to": to} if to else {}), **more, **by_event})

    def interrupt(self, first):
        """Moves the steps from `first` on into the middle of the run before."""
        for step in self.steps[first:]:
            step["at"] = [self.chance.choice(["write", "step"]), self.pick({1: 4, 2: 3, 3: 2, 4: 1, 6: 1})]

    # Episodes

    def act(self, name):
        if name not in self.deployed:
            return self.create(name) if name == "data" else self.apply(name, {})
        actions = {self.change: 6, self.destroy: 1.5, self.reconcile: 0.5}
        actions |= {self.rollback: 1} if name in self.changed else {}
        if name != "data":
            actions |= {self.register: 1.5, self.deregister: 0.7}
        elif self.steps[-1].get("to") == name and "set" in self.steps[-1]:
            actions[self.destroy] = 12  # people change a database's policy with its end in mind
        return self.pick(actions)(name)

    def second_thoughts(self, name):
        if name in self.deployed and self.maybe(0.5):
            # These take a write or two, so the undoing comes while reads still lag.
            self.change(name, favoured=("targets", "allow_from", "rules"))
        else:
            self.act(name)
        first = len(self.steps)
        self.undo(name)
        if self.maybe(0.3):
            self.interrupt(first)

    def paused_burst(self, name):
        if name not in self.deployed:
            self.act(name)
        self.add("pause", name)
        if self.maybe(0.15):
            self.interrupt(len(self.steps) - 1)
        for _ in range(self.pick({2: 2, 3: 1})):
            self.act(name)
        self.add("resume", name)

    def overlap(self, name):
        self.act(name)
        first = len(self.steps)
        for _ in range(self.chance.randint(1, 2)):
            self.act(name if self.maybe(0.75) else self.pick(self.names))
        self.interrupt(first)

    def change_amid_trouble(self, name):
        if name not in self.deployed:
            self.act(name)
        during = self.maybe(0.2)
        if during:
            self.change(name)
        self.trouble(name)
        trouble = self.steps[-1]
        if during:
            self.interrupt(len(self.steps) - 1)
        if self.maybe(0.85):
            self.add("wait", seconds=20)
        if self.maybe(0.25):
            self.reconcile(name)
        else:
            self.change(name, favoured=("port", "group", "scheme"))
            if self.maybe(0.4):
                self.undo(name)
        if trouble["do"] == "sicken" and self.maybe(0.8):
            self.add("heal", what=trouble["what"])

    def crash(self, name):
        self.act(name)
        moment = self.chance.choice(["write", "write", "save"])
        lasting = {"times": 3} if moment == "write" and self.maybe(0.5) else {}
        self.add("crash", at=[moment, self.chance.randint(1, 3 if moment == "write" else 12)], **lasting)
        if lasting:
            self.pick({self.undo: 2, self.reconcile: 1, self.sweep: 1})(name)

    def release(self, name):
        """A change that shifts, perhaps to a side that fails requests, and something in the middle of it."""
        if name == "data" or name not in self.deployed:
            return self.act(name)
        moving = {"port": 4, "group": 1} | ({"scheme": 2, "weights": 1, "rules": 1} if name == "site" else {})
        changes = {setting: self.another(name, setting) for setting in (self.pick(moving), self.pick(moving))}
        if "port" in changes and self.maybe(0.3):
            self.add("spoil", what=changes["port"])
        self.changed.add(name)
        self.apply(name, changes)
        first = len(self.steps)
        meanwhile = {self.steer: 3, self.act: 3, self.undo: 1, self.trouble: 3, self.rest: 2, self.sweep: 1}
        self.pick(meanwhile)(name)
        self.steps[first]["at"] = ["step", self.chance.randint(3, 12)]
        return self.reconcile(name) if self.maybe(0.3) else None

    def steer(self, name):
        self.add(self.chance.choice(["promote", "abort"]), name)

    def rest(self, name):
        self.add("pause", name)
        self.pick({self.act: 2, self.trouble: 1, self.sweep: 1})(name)
        self.add("resume", name)

    def sweep(self, _):
        self.add("sweep")

    # Requests

    def create(self, name):
        if name == "data":
            policy = self.pick({"delete": 4, "snapshot": 2, "retain": 1})
            unprotected = {"protected": False} if self.settings[name]["protected"] else {}
            return self.apply(name, {"on_delete": policy, **unprotected})
        source = self.pick({"spec": 4, "register": 3, "hand": 2})
        opened = {"open": True} if name == "site" and self.maybe(0.3) else {}
        opened |= {"listeners": [80, 443]} if name == "site" and self.maybe(0.3) else {}
        opened |= {"on_failure": self.chance.choice(["retry", "rollback"])} if self.shifts else {}
        self.apply(name, opened | ({"targets": _LISTED[:1]} if source == "spec" else {}))
        if source == "register":
            self.register(name)
        elif source == "hand":
            self.add_target(name)
            self.add("wait", seconds=20)
        return None

    def apply(self, name, changes):
        self.undoings[name] = {setting: self.settings[name].get(setting) for setting in changes}
        self.settings[name] |= changes
        self.deployed.add(name)
        self.add("apply", name, **({"set": changes} if changes else {}))

    def change(self, name, favoured=()):
        weights = {key: weight * (3 if key in favoured else 1) for key, weight in _SETTINGS[name].items()}
        chosen = [self.pick(weights) for _ in range(self.pick({1: 4, 2: 1}))]
        self.changed.add(name)
        changes = {setting: self.another(name, setting) for setting in chosen}
        self.apply(name, changes | ({"listeners": [80, 443]} if _OF_443 & changes.keys() else {}))

    def another(self, name, setting):
        now = self.settings[name][setting]
        if setting == "allow_from":
            return self.toggled(now, _SOURCES)
        if setting == "targets" and self.maybe(0.4):
            return self.toggled(now, _LISTED)
        if setting == "rules":
            return self.other_rules(now)
        choices = {
            "key": ["orders", "sales"] if name == "data" else ["main", "front"],
            "scheme": ["internal", "internet-facing"],
            "protected": [False, True],
            "open": [False, True],
            "authenticate": [None, "jwt", "jwt", "none"],
            "mutual_tls": [None, "passthrough", "none"],
            "waf": [None, WEB_ACL, "none"],
            "rewrite": [False, True],
            "allow_443": [None, [], *([source] for source in _SOURCES)],
            "names": [[name], [name, f"www-{name}"], [f"www-{name}"]],
            "listeners": [[80], [80, 443]],
            "group": ["app", "web"],
            "port": [8080, 8081, 8082],
            "targets": [[target] for target in _LISTED],
            "weights": [None, [90, 10], [0, 100]],
            "on_delete": ["retain", "snapshot", "delete"],
        }[setting]
        return self.chance.choice([choice for choice in choices if choice != now])

    def toggled(self, members, pool):
        member = self.chance.choice(pool)
        return [one for one in members if one != member] if member in members else [*members, member]

    def other_rules(self, rules):
        if rules and self.maybe(0.5):
            paths = self.chance.choice(list(rules))
            rest = {other: action for other, action in rules.items() if other != paths}
            return rest | {"/api,/v2": rules[paths]} if paths == "/api" and self.maybe(0.6) else rest
        paths = self.chance.choice(["/admin", "/api,/v2" if "/api,/v2" in rules else "/api"])
        actions = [503, 503, "first"] if paths == "/admin" else [503, "green", "external", "external"]
        return rules | {paths: self.chance.choice([one for one in actions if one != rules.get(paths)])}

    def undo(self, name):
        last = next(step for step in reversed(self.steps) if step.get("to") == name)
        if last["do"] == "destroy":
            self.apply(name, {})
        elif last["do"] == "register":
            self.deregister(name)
        elif last["do"] != "apply":
            self.act(name)
        elif "set" not in last or name not in self.changed:
            self.destroy(name)
        elif self.maybe(0.5):
            self.rollback(name)
        else:
            self.apply(name, self.undoings[name])

    def rollback(self, name):
        self.add("rollback", name)
        if undoing := self.undoings.pop(name, None):
            self.settings[name] |= undoing
            self.steps[-1]["set"] = undoing

    def reconcile(self, name):
        self.add("reconcile", name)

    def destroy(self, name):
        self.deployed.discard(name)
        self.add("destroy", name)

    def register(self, name):
        targets = self.chance.sample(_REGISTERED, self.chance.randint(1, 2))
        self.registered[name] = sorted({*self.registered[name], *targets})
        self.add("register", name, group=self.settings[name]["group"], targets=targets)

    def deregister(self, name):
        if not self.registered[name]:
            return self.register(name)
        target = self.registered[name].pop(self.chance.randrange(len(self.registered[name])))
        return self.add("deregister", name, group=self.settings[name]["group"], targets=[target])

    # Other people

    def add_target(self, name):
        self.add(
            "add_target", name, group=self.settings[name]["group"], target=f"10.0.11.{len(self.steps) + 4}"
        )

    def trouble(self, name):
        settings = self.settings[name]
        kinds = {"add_ingress": 1, "delete_ingress": 1, "add_record": 0.5, "delete_record": 1}
        if name != "data":
            kinds |= {"add_target": 3, "sicken": 4, "delete_target": 1, "delete_rule": 0.7}
        if name == "site":
            kinds |= {"add_rule": 0.7, "add_alias": 0.3, "delete_listener": 0.7, "delete_balancer": 0.3}
            kinds |= {"attach_firewall": 2, "attach_web_acl": 1.5}
            kinds |= (
                {"add_jwt": 3, "add_oidc": 2, "add_mutual_tls": 2} if 443 in settings["listeners"] else {}
            )
            kinds |= {"shift_weights": 8} if "external" in settings["rules"].values() else {}
        if name == "guest":
            del kinds["add_ingress"], kinds["delete_ingress"]
        kind = self.pick(kinds)
        if kind == "add_target":
            self.add_target(name)
        elif kind == "sicken":
            green = settings["green_targets"] if uses_green(settings) else []
            ports = [port for port in (8081, 8082) if port != settings["port"]]
            self.add(kind, what=self.chance.choice([*_LISTED, *self.registered[name], *green, *ports * 2]))
        else:
            self.add(kind, name)
