"""Promise 3: no write lets in a client that was kept out before, unless the spec asks for it."""

from itertools import product

from tests.simulation.oracle.world import PATHS, PORTS, admitted, rule_for

DATABASE_PORT = 5432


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
        if not (record.owner and was and now and now.weights) or now.signs_in:
            continue
        if was.signs_in:
            yield "sign-in removed", f"{name}:{port}{path} no longer asks for a sign-in"
        elif was.status and not was.owner and was.arn not in write.unseen:
            yield "their refusal passed", f"{name}:{port}{path} gets past someone else's {was.status}"
        elif was.status and was.owner == record.owner:
            wanted = [wish.rule_for(*route) for wish in write.live[record.owner]]
            if all(rule and "fixed_response" in rule for rule in wanted):
                yield "our refusal passed", f"{name}:{port}{path} gets past the spec's {was.status}"
