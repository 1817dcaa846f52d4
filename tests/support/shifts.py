"""Specs that shift, and a record of where traffic went."""

import copy
import threading
from pathlib import Path

from ruamel.yaml import YAML

from tests.support.proxy import PLUMBING
from tests.support.traffic import typed_spec
from trimtab.sandbox.clients import Clients

BAD_PORT = 9090


def shifting(kind="application", port=8080, shift=(), **fields):
    spec = typed_spec(kind, **fields) | {"shift": {"steps": [5, 50], "bake": 60, **dict(shift)}}
    main = spec["load_balancers"]["main"]
    if kind == "classic":
        main["listeners"][0]["target_port"] = port
    else:
        main["target_groups"]["web"]["port"] = port
    return copy.deepcopy(spec)


def canary(port=8080):
    spec = YAML(typ="safe").load(Path(__file__).parents[1] / "resources" / "files" / "canary.yaml")
    spec["load_balancers"]["front"]["target_groups"]["app"]["port"] = port
    return spec


def failure_shown_at(sandbox):
    """When CloudWatch first had the example's `min_requests` of a new side, with errors over its limit."""
    clients, requests, errors = sandbox.account.memory(Clients), 0, 0
    read = [
        (clients.published_at(sandbox.account, start), one) for (_, start), one in clients.minutes.items()
    ]
    for published, minute in sorted(read, key=lambda pair: pair[0]):
        requests, errors = requests + minute.requests, errors + minute.errors
        if requests >= 50 and errors > 0.01 * requests:
            return published
    raise AssertionError("the figures never showed a failure")


def at_bake(trimtab, action, nth=1):
    """Calls `action()` once, just after the nth look at the new side."""
    looks = []

    def wrapper(function, event, proceed):
        result = proceed()
        if event["step"] == "Bake" and result.get("status") == "wait":
            looks.append(result)
            if len(looks) == nth:
                action()
        return result

    trimtab.sandbox.wrappers.append(wrapper)


def by_port(trimtab, actions):
    """Percent of a route's requests, by the port of the group that gets them."""
    ports = {one["TargetGroupArn"]: one["Port"] for one in trimtab.target_groups()}
    groups = actions[-1].get("ForwardConfig", {}).get("TargetGroups", [])
    total = sum(one["Weight"] for one in groups)
    return {
        ports[one["TargetGroupArn"]]: round(100 * one["Weight"] / total) for one in groups if one["Weight"]
    }


def forwarded(trimtab, path=None):
    (balancer,) = trimtab.load_balancers()
    listener = next(
        one for port, one in trimtab.listeners(balancer["LoadBalancerArn"]).items() if port < 1000
    )
    if not path:
        return by_port(trimtab, listener["DefaultActions"])
    rules = trimtab.rules(listener["ListenerArn"]).values()
    return next((by_port(trimtab, one["Actions"]) for one in rules if path in str(one["Conditions"])), {})


def resolved(trimtab):
    """Percent of the name's answers, by the scheme of the load balancer."""
    schemes = {one["DNSName"].lower(): one["Scheme"] for one in trimtab.load_balancers()}
    classic = trimtab.elb.describe_load_balancers()["LoadBalancerDescriptions"]
    schemes |= {one["DNSName"].lower(): one["Scheme"] for one in classic}
    return {
        schemes[one["AliasTarget"]["DNSName"].rstrip(".").lower()]: one.get("Weight", 100)
        for one in trimtab.records("app.example.com")
    }


class Trace:
    """Each different value that `read` gives after a write, and when it first gave it."""

    def __init__(self, trimtab, read=forwarded):
        self.values, self.times, lock = [read(trimtab)], [trimtab.sandbox.clock()], threading.Lock()

        def note(call):
            if call.write and call.phase == "after" and call.service not in PLUMBING:
                with lock:
                    if (value := read(trimtab)) != self.values[-1]:
                        self.values.append(value)
                        self.times.append(trimtab.sandbox.clock())

        trimtab.sandbox.hooks.append(note)
