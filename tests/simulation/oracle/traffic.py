"""Promise 1: a name or route that reached a healthy target still does, unless the spec dropped it."""

from dataclasses import dataclass
from itertools import product

from tests.simulation.oracle.wishes import is_external, weights_of
from tests.simulation.oracle.world import PATHS, PORTS, Rule, admitted, rule_for


@dataclass(frozen=True)
class _Reach:
    rule: Rule | None
    groups: list  # those that get a share of the requests
    healthy: set  # group keys with addresses
    clients: set


def outages(write):
    before, after = write.before, write.after
    ways = [(name, *way) for name in before.records for way in _ways(before, after, name)]
    ways += [(name, before.balancers.get(host), after.balancers.get(host)) for name, host in write.cached]
    for (name, old, new), port, path in product(ways, PORTS, PATHS):
        owner = name in before.records and before.records[name].owner
        if not owner or not old or {("damage", owner), ("damage", old.owner)} & write.unseen:
            continue
        if owner != old.owner and path != "/":  # the host's own rules may come before its guest's
            continue
        route = name, port, path
        # A change of health that no run could know of yet is not held against it, either way.
        was = _reach(before, old, route, write.now, write.sick | write.unseen)
        if not (was.healthy and was.clients and was.rule.owner == owner):
            continue
        now = _reach(after, new, route, write.now, write.sick - write.unseen)
        if not all(wish.rule_for(*route) for wish in write.live[owner]):
            continue
        if not now.healthy:
            if not any(_asked_for(write, owner, wish, route, was, now) for wish in write.live[owner]):
                yield _how(was, now), f"{name}:{port}{path} no longer reaches {sorted(was.healthy)}"
        elif shut_out := (was.clients - now.clients) & _welcome(write.live[old.owner], port):
            yield "client shut out", f"{name}:{port} no longer admits {sorted(shut_out)}"
        elif ports := _shut_off(write, owner, new, now.groups):
            yield "targets shut off", f"{name}:{port}{path} is no longer admitted to port {ports}"


def _ways(before, after, name):
    """Each load balancer that the name leads to now, with itself if it did before, or else the oldest."""
    olds = {one.host: one for one in before.balancers_at(name) if one}
    return [(olds.get(new and new.host, before.balancer_at(name)), new) for new in after.balancers_at(name)]


def _shut_off(write, owner, balancer, groups):
    gone = write.before.openings() - write.after.openings()
    return [
        group.port
        for group in groups
        if any((group.port, firewall) in gone for firewall in balancer.firewalls)
        and all(wish.groups.get(group.key, {}).get("open") for wish in write.live[owner])
    ]


def _reach(world, balancer, route, now, sick):
    rule = rule_for(balancer, *route)
    if not rule or now < balancer.ready_at:
        return _Reach(None, [], set(), set())
    groups = [world.groups[arn] for arn, weight in rule.weights.items() if weight]
    healthy = {(group.key, address) for group in groups for address in group.healthy(now, sick)}
    return _Reach(rule, groups, healthy, world.clients(balancer, route[1]))


def _how(was, now):
    if not now.rule:
        return "route gone"
    same = {group.arn for group in was.groups} == {group.arn for group in now.groups}
    return "last target removed" if same else "traffic moved to nothing healthy"


def _welcome(wishes, port):
    return set.intersection(
        *(
            admitted(wish.allow_from(port), wish.balancer["scheme"] == "internet-facing")
            if port in wish.listeners
            else set()
            for wish in wishes
        )
    )


def _asked_for(write, owner, wish, route, was, now):
    wanted = wish.rule_for(*route)
    if "fixed_response" in wanted or (was.rule.paths and "paths" not in wanted):
        return True
    if not now.rule:
        return False
    if all(_is_withdrawn(write.past[owner], wish, *target) for target in was.healthy):
        return True
    # A spec may send a route to a group that cannot serve it. Renaming or replacing a group is not that.
    keys = {key for key, weight in weights_of(wanted).items() if weight or is_external(wanted)}
    sources, destinations = ({group.key for group in reach.groups} for reach in (was, now))
    redirected = sources <= wish.groups.keys() or bool(was.rule.paths) != ("paths" in wanted)
    hopeless = not any(
        write.sick.isdisjoint((address, group.port))
        for group in now.groups
        for address in group.addresses | wish.targets(group.key)
    )
    return bool(destinations) and destinations != sources and destinations <= keys and redirected and hopeless


def _is_withdrawn(past, wish, key, address):
    """Deregistered, or dropped from its group's list with no successor to wait for."""
    if (key, address) in wish.deregistered:
        return True
    if key not in wish.groups or address in wish.targets(key):
        return False
    if (key, address) in wish.lapsed:
        return True
    listing = [one for one in past if one.revision < wish.revision and address in one.targets(key)]
    if not listing:
        return False
    dropping = [one for one in past if listing[-1].revision < one.revision <= wish.revision]
    return any(key in one.groups and one.targets(key) <= listing[-1].targets(key) for one in dropping)
