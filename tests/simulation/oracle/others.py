"""Promise 4: nobody else's things are touched. That we can remove our own is checked with promise 5."""

from dataclasses import dataclass
from itertools import product

from tests.simulation.oracle.wishes import is_external, weights_of
from tests.simulation.oracle.world import PATHS, rule_for

HAND_WEIGHT = 77  # no spec has it


@dataclass(frozen=True)
class Foreign:
    kind: str
    identity: object


GUARD = Foreign("guard", "a guard")  # promise 3 watches these, whoever added them


def trespasses(write):
    checks = {"target": _target, "rule": _rule, "ingress": _ingress, "record": _record, "firewall": _firewall}
    for thing in write.foreign - {GUARD}:
        if harm := checks[thing.kind](write, thing.identity):
            yield f"their {thing.kind} harmed", harm
    yield from _guests_rules(write)
    yield from _weights(write)


def _target(write, identity):
    owner, key, address = identity
    held, holds = (_holders(world, *identity) for world in (write.before, write.after))
    if not held or holds:
        return None
    if any(key not in wish.groups or (key, address) in wish.deregistered for wish in write.live[owner]):
        return None
    if held <= write.after.groups.keys():
        return f"{address} was deregistered from {owner}'s {key}"
    return None if address in write.unseen else f"{address} went with {owner}'s old {key}"


def _holders(world, owner, key, address):
    groups = (group for group in world.groups.values() if (group.owner, group.key) == (owner, key))
    return {group.arn for group in groups if address in group.addresses}


def _went_with_its_listener(write, arn):
    listener = arn.replace(":listener-rule/", ":listener/").rpartition("/")[0]
    return not any(
        one.arn == listener for lb in write.after.balancers.values() for one in lb.listeners.values()
    )


def _rule(write, arn):
    was, now = ([rule for rule in world.rules() if rule.arn == arn] for world in (write.before, write.after))
    if was == now or (arn in write.unseen and _went_with_its_listener(write, arn)):
        return None
    return f"the rule for {sorted(was[0].paths)} was {'changed' if now else 'deleted'}"


def _ingress(write, identity):
    firewall, port, cidr = identity
    was, now = write.before.firewalls.get(firewall), write.after.firewalls.get(firewall)
    return was and now and (port, cidr) in was.ingress - now.ingress and f"{cidr} was revoked on port {port}"


def _firewall(write, group):
    if group in write.unseen:
        return None
    holders = [one for one in write.before.balancers.values() if group in one.firewalls]
    for host, now in write.after.balancers.items():
        if group in now.firewalls:
            continue
        if any(was.host == host for was in holders):
            return f"{group} was detached"
        # Both sides of a replacement have our own group.
        if host not in write.before.balancers and any({*was.firewalls} & {*now.firewalls} for was in holders):
            return f"{group} did not follow to the new side"
    return None


def _record(write, name):
    if write.before.records.get(name) != write.after.records.get(name):
        return f"{name} was changed, claimed or deleted"
    dangles = write.before.balancer_at(name) and not write.after.balancer_at(name)
    return dangles and name not in write.unseen and f"the load balancer at {name} was deleted"


def _guests_rules(write):
    for balancer in write.before.balancers.values():
        for rule in (rule for listener in balancer.listeners.values() for rule in listener.rules):
            is_guests = rule.is_routing and rule.owner not in (None, balancer.owner)
            if is_guests and rule.arn not in write.unseen and _went_with_its_listener(write, rule.arn):
                moved = any(one.owner == rule.owner and one.is_routing for one in write.after.rules())
                if not moved and all(wish.spec for wish in write.live[rule.owner]):
                    yield (
                        "a guest's rule deleted",
                        f"{rule.owner}'s rule went with {balancer.owner}'s listener",
                    )


def _weights(write):
    for (name, record), path in product(write.before.records.items(), PATHS):
        if not record.owner or ("weights", record.owner) in write.unseen:
            continue
        was, now = (_shares(world, name, path) for world in (write.before, write.after))
        if HAND_WEIGHT in was.values() and now.keys() == was.keys() and now != was:
            wanted = [wish.rule_for(name, 80, path) or {} for wish in write.live[record.owner]]
            if all(is_external(rule) and weights_of(rule).keys() == was.keys() for rule in wanted):
                yield "their weights reset", f"{name}{path} went from {was} to {now}"


def _shares(world, name, path):
    rule, shares = rule_for(world.balancer_at(name), name, 80, path), {}
    for arn, weight in rule.weights.items() if rule else ():
        key = world.groups[arn].key
        shares[key] = shares.get(key, 0) + weight
    return shares
