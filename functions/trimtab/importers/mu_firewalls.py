"""cloud-mu's firewall rules, as `allow_from`, `egress` and `open`."""

from contextlib import suppress
from typing import Any

from trimtab.importers.draft import is_variable, logical_name, present
from trimtab.importers.mu_basket import Basket, entries_of
from trimtab.importers.source import Node
from trimtab.spec.problems import SpecError

EVERYONE = "0.0.0.0/0"
_PROTOCOLS = ("tcp", "udp", "icmp", "all")
_GUARDED = {"servers": "ingress_rules", "server_pools": "ingress_rules", "firewall_rules": "rules"}
_MAX_LISTED_PORTS = 10

Source = str | dict[str, str]
Port = tuple[str, int | str | None]  # with its protocol


def sources(basket: Basket, resource: Node, ports: list[Port]) -> list[list[Source]]:
    """Who may reach each of `ports`."""
    allowed: list[list[Source]] = [[] for _ in ports]
    for rule in resource["ingress_rules"].items():
        if _is_egress(rule):
            continue
        covered = [found for found, port in zip(allowed, ports, strict=True) if _covers(rule, *port)]
        if not rule["ingress"].flag(True):
            rule.skip("it is not an ingress rule")
        elif not covered:
            rule.skip("nothing listens on its port and protocol, unless by a variable's value")
        else:
            peers = _peers(basket, rule)
            for found in covered:
                found += [peer for peer in peers if peer not in found]
    opened = [str(port) for (_, port), found in zip(ports, allowed, strict=True) if EVERYONE in found]
    if opened:
        resource["ingress_rules"].warn(f"port {', '.join(opened)} is open to {EVERYONE}")
    closed = [str(port) for (_, port), found in zip(ports, allowed, strict=True) if not found]
    if closed and not resource["add_firewall_rules"].items():
        resource.warn(f"nobody can connect to port {', '.join(closed)} until you add allow_from")
    return allowed


def destinations(basket: Basket, resource: Node) -> list[dict[str, Any]]:
    found = []
    for rule in filter(_is_egress, resource["ingress_rules"].items()):
        protocol, span = rule["proto"].choice(*_PROTOCOLS, default="tcp"), _span(rule)
        ports = [span] if isinstance(span, str) else span
        if protocol == "all" or len(ports) >= 65535:
            ports = []
        elif protocol == "icmp" or len(ports) > _MAX_LISTED_PORTS:
            rule.skip("egress takes single TCP or UDP ports; list those that are needed")
            continue
        reach = present(ports=list(ports), protocol="UDP" if ports and protocol == "udp" else None)
        for peer in _peers(basket, rule):
            found.append({**_spelt_out(rule, peer), **reach})
    if found:
        resource["ingress_rules"].warn("it may now connect only where its egress rules and `open` say")
    return found


def _spelt_out(rule: Node, peer: Source) -> dict[str, str]:
    if isinstance(peer, dict):
        return peer
    if all(peer != host.text() for host in rule["hosts"].items()):
        return {"security_group": peer}
    return {"prefix_list" if peer.startswith("pl-") else "cidr": peer}


def opened(basket: Basket, balancer: Node, ports: list[Port]) -> list[str]:
    """A variable for each security group in the file that admits the load balancer to one of `ports`."""
    groups = []
    for section, key in _GUARDED.items():
        for entry in entries_of(basket.top[section]):
            node = Node(basket.draft, entry, (section,), entry.line)
            with suppress(SpecError):  # these sections are not imported, so what is in them stops nothing
                if any(_admits(rule, balancer["name"].text(), ports) for rule in node[key].items()):
                    groups.append(_security_group(basket, node["name"].required()))
    return list(dict.fromkeys(groups))


def _admits(rule: Node, balancer: str, ports: list[Port]) -> bool:
    named = any(it.text() == balancer for it in rule["lbs"].items())
    return named and not _is_egress(rule) and any(_covers(rule, *port) for port in ports)


def _is_egress(rule: Node) -> bool:
    return rule["egress"].flag()


def _security_group(basket: Basket, name: str) -> str:
    return basket.draft.variable(f"security_group_{name}", f"the id of the security group {name}")


def _peers(basket: Basket, rule: Node) -> list[Source]:
    peers: list[Source] = [host.required() for host in rule["hosts"].items()]
    for group in rule["sgs"].items():
        name = basket.reference(group, "rule", "firewall_rules")
        is_mus_own = any(basket.defined(section, name) for section in _GUARDED)
        peers.append(_security_group(basket, name) if is_mus_own else name)
    for balancer in rule["lbs"].items():
        name = basket.reference(balancer, "lb")
        if basket.defined("loadbalancers", name):
            peers.append({"load_balancer": logical_name(name)})
        else:
            meaning = f"the security group of the load balancer {name}"
            peers.append(basket.draft.variable(f"{name}_security_group", meaning))
    if not peers:
        rule.skip("it names no hosts, sgs or lbs")
    return peers


def _span(rule: Node) -> range | str:
    """A rule's ports, or the variable that gives them."""
    span = rule["port_range"].text() or str(rule["port"].number() or "0-65535")
    if is_variable(span):
        return span
    ends = [end.strip() for end in span.split("-")]
    if len(ends) > 2 or not all(end.isdecimal() and len(end) <= 5 for end in ends):
        rule.first("port_range", "port").refuse(
            f"{span!r} is not a port or a range", "write it like 8000-8080"
        )
    return range(int(ends[0]), int(ends[-1]) + 1)


def _covers(rule: Node, protocol: str, port: int | str | None) -> bool:
    """A variable matches only itself, since a guess could open a port that was closed."""
    if rule["proto"].choice(*_PROTOCOLS, default="tcp") not in (protocol, "all"):
        return False
    span = _span(rule)
    if isinstance(span, str):
        return span == port
    return port in span if isinstance(port, int) else len(span) >= 65535
