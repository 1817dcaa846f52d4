"""Promise 5, without the planner: what a spec lists is there, and what it dropped is gone."""

from tests.simulation.oracle.doors import DATABASE_PORT
from tests.simulation.oracle.wishes import is_external, weights_of


def differences(world, name, wish, foreign):
    for kind, (held, wanted) in _comparisons(world, name, wish, foreign).items():
        if missing := _less(wanted, held):
            yield f"{kind} missing", f"{name} lacks {missing}"
        if surplus := _less(held, wanted):
            yield f"{kind} left", f"{name} still has {surplus}"


def _less(these, those):
    """As lists, so that a duplicate counts."""
    rest = list(these)
    for one in those:
        if one in rest:
            rest.remove(one)
    return rest


def _comparisons(world, name, wish, foreign):
    def ours(things):
        return [thing for thing in things.values() if thing.owner == name]

    balancers, groups = ours(world.balancers), ours(world.groups)
    owned = wish.balancer if "scheme" in wish.balancer else None
    databases = [one for one in ours(world.databases) if one.key in wish.databases or not one.retained]
    kept = {firewall for one in ours(world.databases) if one not in databases for firewall in one.firewalls}
    firewalls = [one for one in ours(world.firewalls) if one.id not in kept]
    return {
        "load balancer": (
            [(one.scheme, one.protected) for one in balancers],
            [(owned["scheme"], owned["deletion_protection"])] if owned else [],
        ),
        "database": (
            [(one.key, one.protected) for one in databases],
            [(key, one["deletion_protection"]) for key, one in wish.databases.items()],
        ),
        "group": (
            [(one.key, one.port) for one in groups],
            [(key, one["port"]) for key, one in wish.groups.items()],
        ),
        "security group": (["one"] * len(firewalls), ["one"] * (bool(owned) + len(wish.databases))),
        "ingress": _ingress(firewalls, wish, owned, foreign),
        "opening": (
            [
                port
                for port, source in world.openings()
                if source in {one.id for one in ours(world.firewalls)}
            ],
            sorted({one["port"] for one in wish.groups.values() if one.get("open")}),
        ),
        "target": _targets(groups, name, wish, foreign),
        "rule": _rules(world, name, wish),
        "record": _records(world, name, wish, databases),
    }


def _ingress(firewalls, wish, owned, foreign):
    theirs = {one.identity for one in foreign if one.kind == "ingress"}
    held = [rule for one in firewalls for rule in one.ingress if (one.id, *rule) not in theirs]
    wanted = [(port, cidr) for port in wish.listeners for cidr in wish.allow_from(port)] if owned else []
    return held, wanted + [
        (DATABASE_PORT, cidr) for one in wish.databases.values() for cidr in one["allow_from"]
    ]


def _targets(groups, name, wish, foreign):
    theirs = {one.identity[1:] for one in foreign if one.kind == "target" and one.identity[0] == name}
    wanted = [(key, address) for key in wish.groups for address in wish.targets(key)]
    optional = ((theirs - wish.deregistered) | wish.lapsed) - set(wanted)
    held = [(group.key, address) for group in groups for address, _ in group.targets]
    return [target for target in held if target not in optional], wanted


def _rules(world, name, wish):
    wanted, external = [], []
    for port, listener in wish.listeners.items():
        for rule in [*listener.get("rules", []), *([] if listener.get("existing") else [listener])]:
            match = (port, sorted(rule.get("hosts", [])), sorted(rule.get("paths", [])))
            external += [match] * is_external(rule)
            weights = dict.fromkeys(weights_of(rule)) if is_external(rule) else weights_of(rule)
            wanted.append((*match, rule.get("fixed_response"), weights))
    held = []
    for port, listener in (item for one in world.balancers.values() for item in one.listeners.items()):
        for rule in (rule for rule in listener.rules if rule.owner == name):
            match = (port, sorted(rule.hosts), sorted(rule.paths))
            weights = {world.groups[arn].key: weight for arn, weight in rule.weights.items()}
            if tools := next((one[-1] for one in wanted if one[:3] == match and match in external), None):
                # An idle group may be left out of a route whose weights are someone else's.
                weights = tools if weights and weights.keys() <= tools.keys() else weights
            held.append((*match, rule.status, weights))
    return held, wanted


def _records(world, name, wish, databases):
    """A name counts as right if it leads to a load balancer with our rules, or to our database."""
    hosts = {one.host: one.key for one in databases}
    for host, balancer in world.balancers.items():
        if any(rule.owner == name for listener in balancer.listeners.values() for rule in listener.rules):
            hosts[host] = "its load balancer"
    held = [(at, hosts.get(one.answer, one.answer)) for at, one in world.records.items() if one.owner == name]
    wanted = [(at, "its load balancer") for at in wish.balancer.get("dns", [])]
    return held, wanted + [(one["name"], one["database"]) for one in (wish.spec or {}).get("records", [])]
