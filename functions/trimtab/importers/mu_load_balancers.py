"""cloud-mu's `loadbalancers`."""

import re
from typing import Any

from trimtab.importers.draft import is_variable, logical_name, present
from trimtab.importers.mu_basket import Basket, tags_of
from trimtab.importers.mu_dns import domain_name, embedded_record
from trimtab.importers.mu_firewalls import EVERYONE, Port, destinations, opened, sources
from trimtab.importers.source import Node
from trimtab.spec.check_listeners import MAX_VALUES_IN_RULE
from trimtab.spec.listeners import SECURE_PROTOCOLS

_HTTP = ("HTTP", "HTTPS")
_PROTOCOLS = (*_HTTP, "TCP", "SSL", "UDP")
_CODES = "200,301,302"
_CONDITIONS = {"path-pattern": "paths", "host-header": "hosts"}


def add_load_balancer(basket: Basket, node: Node) -> None:
    name, listeners = logical_name(node["name"].text()), node["listeners"].items()
    if not listeners:
        node["listeners"].refuse("is required", "add a listener")
    kind = _type(node, listeners)
    private = node["private"].setting()
    scheme = "internal" if private else "internet-facing"
    if isinstance(private, str):
        scheme = basket.draft.variable(
            f"{name}_scheme", f"internal if {private} was true, else internet-facing"
        )
    elif private and not node["vpc"]:
        node["private"].warn("cloud-mu ignored this without a vpc; the load balancer is now really internal")
    node["override_name"].skip("cloud-mu never used it on AWS; set name to choose an exact one")
    node.warn("has no targets yet: add targets or auto_scaling_groups, or register them")
    allowed = _sources(basket, node, listeners, open_by_nature=kind == "classic" and not private)
    is_uniform = all(one in others for some in allowed for one in some for others in allowed)
    basket.load_balancers[name] = balancer = present(
        type=kind,
        name=basket.exact_name(node),
        scheme=scheme,
        **_placement(basket, node, kind, public=private is not True),
        tags=tags_of(node),
        allow_from=allowed[0] if is_uniform else None,
        egress=destinations(basket, node),
        security_groups=basket.security_groups(node),
        idle_timeout=node["idle_timeout"].number(),
        access_logs=_access_logs(node["access_log"], kind),
        dns=[_dns(node, record, kind) for record in node["dns_records"].items()],
        **(_classic(node, listeners) if kind == "classic" else _Groups(node, kind).convert(listeners)),
    )
    if not is_uniform:
        for listener, own in zip(balancer["listeners"], allowed, strict=True):
            listener |= present(allow_from=own)
    _open_targets(basket, node, balancer)
    _request_certificates(basket, node, balancer)


def _open_targets(basket: Basket, node: Node, balancer: dict[str, Any]) -> None:
    """The targets admitted the old load balancer's security group, and the new one has another."""
    if balancer["type"] == "classic":
        balancer |= present(
            open=opened(basket, node, [("tcp", it["target_port"]) for it in balancer["listeners"]])
        )
    for group in balancer.get("target_groups", {}).values():
        group |= present(open=opened(basket, node, [_port(group["protocol"], group.get("port"))]))


def _request_certificates(basket: Basket, node: Node, balancer: dict[str, Any]) -> None:
    """For listeners that name none. ACM cannot see into a private zone."""
    zones = basket.top["dnszones"].items()
    private = {domain_name(zone["name"].text()) for zone in zones if zone["private"].flag(True)}
    names = list(dict.fromkeys(it["name"] for it in balancer.get("dns", []) if it.get("zone") not in private))
    for listener in balancer["listeners"]:
        if names and listener["protocol"] in SECURE_PROTOCOLS and "certificate" not in listener:
            listener["certificate"] = {"request": names}
            node.warn(
                f"port {listener['port']} names no certificate, so one is requested for {', '.join(names)}"
            )


def _port(protocol: str, number: int | str | None) -> Port:
    return "udp" if protocol == "UDP" else "tcp", number


def _type(node: Node, listeners: list[Node]) -> str:
    if node["classic"].flag():
        return "classic"
    if any(listener["lb_protocol"].choice(*_PROTOCOLS) in _HTTP for listener in listeners):
        return "application"
    node.warn("becomes a network load balancer, as an ALB has only HTTP and HTTPS listeners")
    return "network"


def _placement(basket: Basket, node: Node, kind: str, *, public: bool) -> dict[str, list[str]]:
    if kind == "classic" and not node["vpc"]:  # with no zones either, it is in all the default VPC's
        return {"availability_zones": [zone.text() for zone in node["zones"].items()]}
    return {"subnets": basket.subnets(node, public=public, least=2 if kind == "application" else 1)}


def _sources(basket: Basket, node: Node, listeners: list[Node], *, open_by_nature: bool) -> list[list[Any]]:
    if open_by_nature and not (node["vpc"] or node["ingress_rules"] or node["add_firewall_rules"]):
        node.warn(f"outside a VPC it had no firewall, so it is open to {EVERYONE}")
        return [[EVERYONE] for _ in listeners]
    ports = [_port(it["lb_protocol"].choice(*_PROTOCOLS), it["lb_port"].number()) for it in listeners]
    return sources(basket, node, ports)


def _access_logs(log: Node, kind: str) -> dict[str, Any] | None:
    if not log["enabled"].flag():
        log.skip("it is not enabled" + ("" if kind == "classic" else ", although cloud-mu logged regardless"))
        return None
    minutes = log["emit_interval"].number() if kind == "classic" else None
    prefix = log["s3_bucket_prefix"].text().strip("/")
    return present(bucket=log["s3_bucket_name"].required(), prefix=prefix, interval=minutes and f"{minutes}m")


def _dns(node: Node, record: Node, kind: str) -> dict[str, Any]:
    wanted = record["type"].text("R53ALIAS").upper()
    if wanted not in ("CNAME", "R53ALIAS"):
        record["type"].warn("becomes an alias, as a load balancer has no fixed address")
    elif wanted == "R53ALIAS" and kind != "classic":
        record.warn("is now an alias, as written; cloud-mu made a CNAME")
    return embedded_record(node, record, "CNAME" if wanted == "CNAME" else "alias")


def _drain(node: Node) -> int | str | None:
    seconds = node["connection_draining_timeout"].number(-1)
    return max(seconds, 0) if isinstance(seconds, int) else seconds


def _stickiness(node: Node, kind: str) -> dict[str, Any] | None:
    own, app = node["lb_cookie_stickiness_policy"], node["app_cookie_stickiness_policy"]
    if kind == "network":
        for policy in (own, app):
            policy.skip("cookies need HTTP")
        return None
    if own:
        app.skip("there can be one kind of stickiness, and lb_cookie_stickiness_policy is used")
        if kind != "classic" and not own["timeout"].number():
            own.warn("has no timeout, so the cookie lasts a day; an ALB has no session cookie")
        return present(type="lb_cookie", duration=own["timeout"].number() or None)
    if app and kind != "classic":
        app.warn("now takes effect; cloud-mu ignored it on an ALB")
    return {"type": "app_cookie", "cookie": app["cookie"].required()} if app else None


def _health_check(check: Node) -> dict[str, Any]:
    if not check:
        return {}
    target = check["target"].required()
    found = re.fullmatch(r"(?i)(TCP|SSL|HTTPS?): *([0-9]{1,5}|\$\{[\w.-]+\})(/.*|\$\{.*)?", target)
    if not found:
        hint = "render the file first" if is_variable(target) else "write it like HTTP:80/health or TCP:80"
        check["target"].refuse(f"{target!r} is not a health check target", hint)
    interval, timeout = check["interval"].number(30), check["timeout"].number(5)
    if isinstance(interval, int) and isinstance(timeout, int) and timeout >= interval:
        check["timeout"].warn("is shortened, as AWS wants it below the interval")
        timeout = None
    return present(
        protocol=found[1].upper(),
        port=int(found[2]) if found[2].isdigit() else found[2],
        path=found[3],
        interval=interval,
        timeout=timeout,
        healthy_threshold=check["healthy_threshold"].number(10),
        unhealthy_threshold=check["unhealthy_threshold"].number(2),
    )


def _front(listener: Node, kind: str) -> dict[str, Any]:
    protocol = _front_protocol(listener, kind)
    listener["lb_port"].required()
    front = {"port": listener["lb_port"].number(), "protocol": _on(kind, protocol)}
    if protocol in ("HTTPS", "SSL"):
        policy = listener["tls_policy"].text("tls1.2").lower()
        if kind == "classic" and policy != "tls1.0":
            listener["tls_policy"].warn(f"{policy} is now enforced; cloud-mu let TLS 1.0 clients in")
        certificate = listener.first("ssl_certificate_id", "ssl_certificate_name").text()
        front |= present(certificate=certificate, tls_policy=policy if policy != "tls1.2" else None)
    return front


def _front_protocol(listener: Node, kind: str) -> str:
    """An ALB has no TCP listener, but can do the work of one whose instances speak HTTP."""
    written = listener["lb_protocol"].choice(*_PROTOCOLS)
    back = listener.first("instance_protocol", "lb_protocol").choice(*_PROTOCOLS)
    if kind != "application" or written not in ("TCP", "SSL") or back not in _HTTP:
        return written
    protocol = "HTTPS" if written == "SSL" else back
    listener["lb_protocol"].warn(f"becomes {protocol}, as an ALB has no {written} listeners")
    return protocol


def _back(listener: Node, kind: str) -> tuple[str, int | str | None]:
    """The later dialect lets the instances' side default to the listener's own."""
    protocol = _behind(
        _front_protocol(listener, kind), listener.first("instance_protocol", "lb_protocol"), kind
    )
    return protocol, listener.first("instance_port", "lb_port").number()


def _behind(front: str, back: Node, kind: str) -> str:
    """The nearest protocol to `back` that such a listener can speak to its targets."""
    written = back.choice(*_PROTOCOLS)
    secure = written in ("HTTPS", "SSL")
    if front in _HTTP:
        protocol = "HTTPS" if secure else "HTTP"
    elif front == "TCP":  # it passes a client's own TLS through, and only classic can add TLS
        protocol = "SSL" if (kind, written) == ("classic", "SSL") else "TCP"
    else:
        protocol = "UDP" if front == "UDP" else "SSL" if secure else "TCP"
    if protocol != written:
        back.warn(f"becomes {protocol}, as a {front} listener cannot speak {written} to its targets")
    return protocol


def _on(kind: str, protocol: str) -> str:
    return "TLS" if (kind, protocol) == ("network", "SSL") else protocol


def _classic(node: Node, listeners: list[Node]) -> dict[str, Any]:
    unsticky = node["cross_zone_unstickiness"]
    on = not unsticky.flag()
    unsticky.warn(f"cross-zone is now {'on' if on else 'off'}, as cloud-mu documents; it did the opposite")
    node["targetgroups"].skip("a classic load balancer has none")
    converted = []
    for listener in listeners:
        protocol, port = _back(listener, "classic")
        converted.append({**_front(listener, "classic"), "target_port": port, "target_protocol": protocol})
    return {
        "cross_zone": on,
        "drain": _drain(node),
        "stickiness": _stickiness(node, "classic"),
        "health_check": _health_check(node["healthcheck"]),
        "listeners": converted,
    }


class _Groups:
    """The listeners and target groups of an application or network load balancer."""

    def __init__(self, node: Node, kind: str) -> None:
        self.node, self.kind = node, kind
        self.groups: dict[str, dict[str, Any]] = {}

    def convert(self, listeners: list[Node]) -> dict[str, Any]:
        if self.node["cross_zone_unstickiness"].flag():
            self.node["cross_zone_unstickiness"].skip("cloud-mu turned on stickiness for this, by mistake")
        for group in self.node["targetgroups"].items():
            name = group["name"].key()
            if name in self.groups:
                group["name"].refuse("is the name of an earlier group", "give each its own name")
            protocol = _behind(self._front_of(group, listeners), group["proto"], self.kind)
            self.groups[name] = self._group(group, protocol, group["port"].number()) | present(
                tags=tags_of(group)
            )
        return {
            "listeners": [self._listener(listener) for listener in listeners],
            "target_groups": self.groups,
        }

    def _front_of(self, group: Node, listeners: list[Node]) -> str:
        """The protocol of the listener that sends to a declared group."""
        if self.kind == "application":
            return "HTTP"
        naming = [it for it in listeners if it["targetgroup"].text() == group["name"].text()]
        if naming:
            return _front_protocol(naming[0], self.kind)
        written = group["proto"].choice(*_PROTOCOLS)
        return "TCP" if written in _HTTP else written

    def _group(self, owner: Node, protocol: str, port: int | str | None) -> dict[str, Any]:
        source = owner["healthcheck"] or self.node["healthcheck"]
        check = _health_check(source)
        if check.get("protocol") in ("TCP", "SSL"):
            if self.kind == "application":
                source["target"].warn("becomes a request for /, as an ALB has only HTTP and HTTPS checks")
                check["protocol"] = "HTTPS" if check["protocol"] == "SSL" or protocol == "HTTPS" else "HTTP"
            elif check["protocol"] == "SSL":
                source["target"].warn("becomes a TCP check, as a network load balancer has no SSL check")
                check["protocol"] = "TCP"
        if check.get("protocol", protocol) in _HTTP:
            codes = _CODES if owner["httpcode"] else source["httpcode"].text(_CODES)
            if codes != _CODES:
                source["httpcode"].warn(f"now takes effect; cloud-mu used {_CODES}")
            check["matcher"] = owner["httpcode"].text(codes)
        return present(
            protocol=_on(self.kind, protocol),
            port=port,
            drain=_drain(self.node),
            stickiness=_stickiness(self.node, self.kind),
            health_check=check,
        )

    def _named(self, name: Node) -> str:
        if (group := logical_name(name.text())) not in self.groups:
            name.refuse(f"there is no target group {name.text()!r}", "name one of the targetgroups")
        return group

    def _own_group(self, listener: Node) -> str:
        protocol, port = _back(listener, self.kind)
        if listener["targetgroup"].text() and self.node["targetgroups"].items():
            name = self._named(listener["targetgroup"])
            group = self.groups[name]
            for key, value, wanted in (
                ("instance_port", port, group.get("port")),
                ("instance_protocol", _on(self.kind, protocol), group["protocol"]),
            ):
                if value != wanted:
                    listener[key].skip(f"the target group {name} has {wanted}")
            return name
        listener["targetgroup"].skip("there are no targetgroups")
        for name, group in self.groups.items():
            if (group["protocol"], group.get("port")) == (_on(self.kind, protocol), port):
                return name
        name = logical_name(f"{self.node['name'].text()[:40]}{protocol.lower()}{port}")
        self.groups[name] = self._group(listener, protocol, port)
        return name

    def _listener(self, listener: Node) -> dict[str, Any]:
        if listener["redirect"]:
            for key in ("targetgroup", "instance_port", "instance_protocol"):
                listener[key].skip("the listener redirects")
            action = _redirect(listener["redirect"])
        else:
            action = {"forward": self._own_group(listener)}
        return present(**_front(listener, self.kind), **action, rules=self._rules(listener["rules"], action))

    def _rules(self, rules: Node, default: dict[str, Any]) -> list[dict[str, Any]]:
        converted: list[dict[str, Any]] = []
        for rule in rules.items():
            action = self._action(rule["actions"].items(), default)
            for conditions in _conditions(rule):
                converted.append({"priority": rule["order"].number(1), **conditions, **action})
        priorities = [rule["priority"] for rule in converted]
        if len(set(priorities)) < len(priorities):
            rules.warn(
                "some rules share an order, which AWS refuses; priorities will be assigned in this sequence"
            )
            if all(isinstance(priority, int) for priority in priorities):
                converted.sort(key=lambda rule: rule["priority"])
            for each in converted:
                del each["priority"]
        return converted

    def _action(self, actions: list[Node], default: dict[str, Any]) -> dict[str, Any]:
        if not actions:
            return default
        for other in actions[1:]:
            other.skip("a rule has one action")
        action = actions[0]
        if (
            action["action"].choice("forward", "redirect", default="forward") == "redirect"
            or action["redirect"]
        ):
            return _redirect(action["redirect"])
        return {"forward": self._named(action["targetgroup"])} if action["targetgroup"].text() else default


def _conditions(rule: Node) -> list[dict[str, list[str]]]:
    """The conditions of the rules that this one becomes: several, when it has more paths than AWS allows."""
    found: dict[str, list[str]] = {}
    for condition in rule["conditions"].items():
        field = _CONDITIONS[condition["field"].choice(*_CONDITIONS, default="path-pattern")]
        if field in found:
            condition.warn("is merged with an earlier one, so either may match; AWS allows one of each kind")
        found.setdefault(field, []).extend(value.text() for value in condition["values"].items())
    paths, size = found.get("paths", []), MAX_VALUES_IN_RULE - len(found.get("hosts", []))
    if len(paths) <= size or size < 1:  # with no room for a path, no split of the paths would help
        return [found]
    rule.warn(f"is split, as AWS allows {MAX_VALUES_IN_RULE} values in a rule")
    return [{**found, "paths": paths[start : start + size]} for start in range(0, len(paths), size)]


def _redirect(redirect: Node) -> dict[str, Any]:
    return {
        "redirect": present(
            protocol=redirect["protocol"].text("HTTPS").upper(),
            port=redirect["port"].number(443),
            host=redirect["host"].text(),
            path=redirect["path"].text(),
            query=redirect["query"].text(),
            status=redirect["status_code"].number(),
        )
    }
