"""Promise 3: no write lets in a client that was kept out before, unless the spec asks for it."""

from itertools import product

from tests.simulation.oracle.others import GUARD
from tests.simulation.oracle.world import PATHS, PORTS, admitted, rule_for

DATABASE_PORT = 5432
_GUARDS = {"authenticate": "sign-in", "mutual_tls": "mutual TLS", "waf": "web ACL"}


def openings(write):
    their_rules = [one.identity for one in write.foreign if one.kind == "ingress"]
    for owner, port, client in sorted(_doors(write.after) - _doors(write.before)):
        invited = admitted([cidr for _, opened, cidr in their_rules if opened == port], public=True)
        if not any(client in invited | _asked_for(wish, port) for wish in write.live[owner]):
            yield "client let in", f"{client} can now reach port {port} of {owner}"
    for port, source in sorted(write.after.openings() - write.before.openings()):
        owner = write.after.firewalls[source].owner
        if not any(
            one.get("open") and one["port"] == port for w in write.live[owner] for one in w.groups.values()
        ):
            yield "targets opened", f"{owner} can now reach port {port} of the targets"
    yield from _guards_passed(write)


def _doors(world):
    entrances = [(one, port) for one in world.balancers.values() for port in one.listeners]
    entrances += [(one, DATABASE_PORT) for one in world.databases.values()]
    return {(one.owner, port, client) for one, port in entrances for client in world.clients(one, port)}


def _asked_for(wish, port):
    if port == DATABASE_PORT:
        return admitted([cidr for one in wish.databases.values() for cidr in one["allow_from"]], public=False)
    if port not in wish.listeners:
        return set()
    return admitted(wish.allow_from(port), wish.balancer["scheme"] == "internet-facing")


def _guards_passed(write):
    for (name, record), port, path in product(write.before.records.items(), PORTS, PATHS):
        route = name, port, path
        was, now = (rule_for(world.balancer_at(name), *route) for world in (write.before, write.after))
        if not (record.owner and was and now and now.weights):
            continue
        old, new = (world.balancer_at(name) for world in (write.before, write.after))
        for field, guard in _GUARDS.items():
            is_lost = field in _guards(old, port, was) - _guards(new, port, now)
            said = (wish.listeners.get(port, {}) | wish.balancer for wish in write.live[old.owner])
            if (
                is_lost
                and GUARD.identity not in write.unseen
                and all(one.get(field) != "none" for one in said)
            ):
                yield f"{guard} removed", f"{name}:{port}{path} has lost its {guard}"
        if now.signs_in:
            continue
        if was.status and not was.owner and was.arn not in write.unseen:
            yield "their refusal passed", f"{name}:{port}{path} gets past someone else's {was.status}"
        elif was.status and was.owner == record.owner:
            wanted = [wish.rule_for(*route) for wish in write.live[record.owner]]
            if all(rule and "fixed_response" in rule for rule in wanted):
                yield "our refusal passed", f"{name}:{port}{path} gets past the spec's {was.status}"


def _guards(balancer, port, rule):
    held = (rule.signs_in, balancer.listeners[port].mutual_tls, balancer.waf)
    return {field for field, is_held in zip(_GUARDS, held, strict=True) if is_held}
