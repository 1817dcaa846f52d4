"""The `apiEndpoints` of a kube-aws cluster.yaml."""

from collections.abc import Iterator
from typing import Any

from trimtab.importers.draft import Imported, is_variable, present
from trimtab.importers.finish import finish
from trimtab.importers.source import Node
from trimtab.spec.document import Map
from trimtab.spec.problems import Problem, SpecError

_DEFAULT_TTL = 300
_EVERYONE = "0.0.0.0/0"
_REFUSED = "kube-aws refuses this too"
# A subnet matters only by its id, and only if an endpoint is in it.
NO_BEARING = ("subnets", "adminAPIEndpointName")


def convert(data: bytes, source: str) -> Imported:
    top = Node.open(data, source, "a kube-aws cluster.yaml")
    endpoints = top["apiEndpoints"].items()
    if endpoints and top["externalDNSName"]:
        top["externalDNSName"].refuse("cannot go with apiEndpoints", f"{_REFUSED}; keep one")
    if not endpoints and not top["externalDNSName"]:
        top.refuse("has no apiEndpoints or externalDNSName", "check that this is a kube-aws cluster.yaml")
    if problems := list(_refusals(endpoints)):
        raise SpecError(problems)

    balancers = {_name(endpoint): _endpoint(top, endpoint) for endpoint in endpoints}
    if not endpoints:
        balancers = {"default": _legacy_endpoint(top)}
    name = top["clusterName"].text() or top.draft.variable("name", "the deployment's name")
    spec = present(
        version=1,
        name=name,
        region=top["region"].text(),
        tags={key: value.text() for key, value in top["stackTags"].entries().items()},
        load_balancers={name: balancer for name, balancer in balancers.items() if balancer},
    )
    return finish(top, spec, NO_BEARING)


def _name(endpoint: Node) -> str:
    return endpoint["name"].key("default")


def _id(node: Node) -> Node:
    """Whatever identifies an existing thing. As in kube-aws, `idFromFn` alone does not."""
    return next((node[key] for key in ("id", "idFromStackOutput") if node[key].text()), node.absent())


def _existing(node: Node, name: str, what: str) -> str:
    if node["id"].text():
        return node["id"].text()
    if output := node["idFromStackOutput"].text():
        what = f"{what} in the stack output {output}"
    return node.draft.variable(name, what)


def _is_managed(balancer: Node) -> bool:
    """An endpoint with no settings is only another name in the API's certificate."""
    return balancer["managed"].flag(bool(balancer.value))


def _wants_record(balancer: Node) -> Node:
    return balancer.first("recordSetManaged", "createRecordSet")


def _refusals(endpoints: list[Node]) -> Iterator[Problem]:
    names: set[str] = set()
    for endpoint in endpoints:
        if _name(endpoint) in names:
            yield endpoint["name"].problem("is the name of an earlier endpoint", "give each its own name")
        names.add(_name(endpoint))
        if not endpoint["dnsName"].text():
            yield endpoint["dnsName"].problem("is required", f"{_REFUSED}; add it")
        try:
            for node, message, fix in _conflicts(endpoint["loadBalancer"]):
                yield node.problem(message, f"{_REFUSED}; {fix}")
        except SpecError as error:
            yield from error.problems


def _conflicts(balancer: Node) -> Iterator[tuple[Node, str, str]]:
    kind = balancer["type"].choice("classic", "network", default="classic")
    zone, ttl = balancer["hostedZone"], balancer["recordSetTTL"]
    seconds = ttl.number(_DEFAULT_TTL)
    clashes: dict[str, object]
    if _id(balancer):
        clashes = {
            "private": balancer["private"],
            "type": kind == "network",
            "subnets": balancer["subnets"].items(),
            "hostedZone": _id(zone),
        }
        for key in filter(clashes.get, clashes):
            yield balancer[key], "cannot go with the id of an existing load balancer", "remove one"
        return
    if not _is_managed(balancer):
        clashes = {"recordSetTTL": seconds != _DEFAULT_TTL, "hostedZone": _id(zone), "type": balancer["type"]}
        for key in filter(clashes.get, clashes):
            yield balancer[key], "cannot go with managed: false", "remove one"
        return
    wants_record = _wants_record(balancer).flag(True)
    if _id(zone) and not wants_record:
        yield zone, "cannot go with recordSetManaged: false", "remove one"
    if _id(zone) and isinstance(seconds, int) and seconds < 1:
        yield ttl, "must be at least 1", "raise it"
    if not _id(zone) and wants_record:
        yield zone, "needs an id, unless recordSetManaged is false", "add hostedZone.id"
    if not _id(zone) and seconds != _DEFAULT_TTL:
        yield ttl, "cannot be changed without a hostedZone", "remove it"
    groups = balancer["securityGroupIds"]
    if kind == "network" and groups.items():
        yield groups, "cannot go with type: network", "remove it here, and add security_groups to the result"
    ranges = balancer["apiAccessAllowedSourceCIDRs"]
    if kind == "classic" and ranges.written and not ranges.items() and not groups.items():
        yield ranges, "is empty and there are no securityGroupIds, so nobody could connect", "add either"


def _endpoint(top: Node, endpoint: Node) -> dict[str, Any]:
    name, balancer, dns_name = _name(endpoint), endpoint["loadBalancer"], endpoint["dnsName"].text()
    if _id(balancer):
        balancer.warn(
            f"is used and never owned. As in kube-aws, {dns_name} gets no record: add dns for one, "
            "and auto_scaling_groups to attach the controllers"
        )
        return {"type": "classic", "existing": _existing(balancer, f"{name}_elb", "the classic ELB's name")}
    if not _is_managed(balancer):
        why = "with managed: false" if balancer.value else "with no loadBalancer"
        endpoint.skip(f"{why}, kube-aws builds nothing for {dns_name}")
        return {}
    balancer["idFromFn"].skip("kube-aws does not take this alone for an id, and builds a load balancer")
    dns = None
    if _id(balancer["hostedZone"]):
        zone = _existing(balancer["hostedZone"], f"{name}_zone", "the hosted zone's id")
        dns = {
            "name": dns_name,
            "zone": zone,
            "type": "CNAME",
            "ttl": balancer["recordSetTTL"].number(_DEFAULT_TTL),
        }
    return _managed(top, balancer, endpoint["dnsName"], dns)


def _legacy_endpoint(top: Node) -> dict[str, Any]:
    dns = None
    zone = top["hostedZoneId"] if top["hostedZoneId"].text() else top["hostedZone"]
    # Later versions have no createRecordSet, and go by the zone alone.
    if not top["createRecordSet"].flag(bool(zone.text())):
        zone.skip("createRecordSet is false")
    else:
        ttl = top["recordSetTTL"].number(_DEFAULT_TTL)
        dns = present(name=top["externalDNSName"].text(), zone=zone.text(), type="CNAME", ttl=ttl)
    return _managed(top, top["controller"]["loadBalancer"], top["externalDNSName"], dns)


def _managed(top: Node, balancer: Node, dns_name: Node, dns: dict[str, Any] | None) -> dict[str, Any]:
    private = balancer["private"].flag()
    if not dns:
        dns_name.warn(f"{dns_name.text()} gets no record, as in kube-aws")
    balancer.warn(
        "has no targets yet: add the controllers' group to auto_scaling_groups, or register them, "
        "and list their security group in `open`"
    )
    common = present(
        type=balancer["type"].choice("classic", "network", default="classic"),
        scheme="internal" if private else "internet-facing",
        subnets=_subnets(top, balancer["subnets"], private),
        allow_from=_sources(balancer),
        security_groups=[group.text() for group in balancer["securityGroupIds"].items()],
        dns=dns and [dns],
    )
    timing = {"interval": 10, "healthy_threshold": 3, "unhealthy_threshold": 3}
    if common["type"] == "network":
        group = {"protocol": "TCP", "port": 443, "health_check": {"protocol": "TCP", **timing}}
        listener = {"port": 443, "protocol": "TCP", "forward": "controllers"}
        return {**common, "listeners": [listener], "target_groups": {"controllers": group}}
    return {
        **common,
        "cross_zone": True,
        "idle_timeout": 3600,
        "health_check": {"protocol": "SSL", "port": 443, "timeout": 8, **timing},
        "listeners": [{"port": 443, "protocol": "TCP", "target_port": 443}],
    }


def _sources(balancer: Node) -> list[str]:
    ranges = balancer["apiAccessAllowedSourceCIDRs"]
    if not ranges.written:  # a key with no value replaces the default, as an empty list does
        groups = ", even with securityGroupIds" if balancer["securityGroupIds"].items() else ""
        ranges.warn(
            f"is not set, so kube-aws opens the API to {_EVERYONE}{groups}; narrow allow_from if you can"
        )
        return [_EVERYONE]
    sources = [item.text() for item in ranges.items()]
    if _EVERYONE in sources:
        ranges.warn(f"opens the API to {_EVERYONE}")
    if not sources and not balancer["securityGroupIds"].items():
        ranges.warn("is empty, so nobody can connect until you add allow_from")
    return sources


def _subnets(top: Node, chosen: Node, private: bool) -> list[str]:
    defined = top["subnets"].items()
    by_name = {subnet["name"].text(f"Subnet{index}"): subnet for index, subnet in enumerate(defined)}
    names = []
    for item in chosen.items():
        name = item["name"] if isinstance(item.value, Map) else item
        if name.required() not in by_name and not is_variable(name.text()):
            name.refuse(f"there is no subnet {name.text()!r}", "name one of the top-level subnets")
        names.append(name.text())
    names = names or [name for name, subnet in by_name.items() if subnet["private"].flag() == private]
    kind = "private" if private else "public"
    if not names:
        return [top.draft.variable(f"{kind}_subnet", f"a {kind} subnet of the cluster, by id or name")]
    return [
        _existing(by_name.get(name, top.absent()), f"subnet_{name}", f"the id or name of the subnet {name}")
        for name in names
    ]
