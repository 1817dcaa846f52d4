"""Listeners of application and network load balancers, their rules, and staging for their groups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from trimtab.compiler.builder import Builder, Endpoint
from trimtab.compiler.certificates import expiries, known_arn, look_up_certificate
from trimtab.model.graph import Props, Ref, present
from trimtab.model.lookups import Fact
from trimtab.model.names import digest
from trimtab.model.options import Options
from trimtab.model.routes import STAGING_DOMAIN, STAGING_PORTS, route_mark
from trimtab.spec.listeners import Listener, Routed, Rule
from trimtab.spec.load_balancers import LoadBalancer

_TLS_POLICIES = {f"tls1.{minor}": f"ELBSecurityPolicy-TLS13-1-{minor}-2021-06" for minor in range(4)}
_NO_CLIENT = "192.0.2.0/32"  # reserved for documentation, so no request comes from it


def add_listeners(builder: Builder, name: str, balancer: LoadBalancer) -> dict[str, Any]:
    """Returns each listener's ARN by port."""
    endpoint, arns = builder.endpoints[name], {}
    for index, listener in enumerate(balancer.listeners):
        path = f"load_balancers.{name}.listeners[{index}]"
        key, aws_name = f"{endpoint.key}/listener/{listener.port}", f"{endpoint.name}:{listener.port}"
        parent = None if listener.existing else key
        if listener.existing:
            arn: Any = _existing_listener(builder, endpoint, listener, path)
        else:
            own = [listener.certificate] if listener.certificate else []
            found = [look_up_certificate(builder, one, f"{path}.certificate") for one in own]
            props = _listener(endpoint, listener, found)
            options = replace(
                _weighing(endpoint, balancer, [listener]),
                prune=_prunes(builder, endpoint),
                expiries=expiries(found),
            )
            arn = builder.add(key, "listener", aws_name, props, options=options, parent=_own(endpoint))
        arns[str(listener.port)] = arn
        if balancer.type == "application":
            props = {"ListenerArn": arn, "Rules": [_rule(endpoint, rule) for rule in listener.rules]}
            options = _rule_options(builder, endpoint, balancer, listener)
            builder.add(f"{key}/rules", "rules", aws_name, props, options=options, parent=parent)
        if extras := listener.extra_certificates:
            found = [
                look_up_certificate(builder, one, f"{path}.extra_certificates[{i}]")
                for i, one in enumerate(extras)
            ]
            props = {
                "ListenerArn": arn,
                "Certificates": [{"CertificateArn": one} for one in dict.fromkeys(f["id"] for f in found)],
            }
            options = Options(
                default=parent and known_arn(builder.nodes[key].props["Certificates"][0]["CertificateArn"]),
                expiries=expiries(found),
            )
            builder.add(
                f"{key}/certificates",
                "listener_certificates",
                aws_name,
                props,
                options=options,
                parent=parent,
            )
        _add_staging(builder, endpoint, balancer, listener, arn)
    return arns


def _existing_listener(builder: Builder, endpoint: Endpoint, listener: Listener, path: str) -> Any:
    fact = builder.look("listener", str(listener.port), path, endpoint.id)
    is_stated = listener.given("protocol") or listener.extra_certificates
    if fact and is_stated and fact["protocol"] != listener.protocol:
        builder.refuse(
            path, f"the listener on port {listener.port} is {fact['protocol']}, not {listener.protocol}"
        )
    return fact["id"]


def _own(endpoint: Endpoint) -> str | None:
    return endpoint.key if endpoint.owned else None


def _prunes(builder: Builder, endpoint: Endpoint) -> bool:
    return builder.spec.prune and endpoint.owned


def _weighing(endpoint: Endpoint, balancer: LoadBalancer, routes: Sequence[Routed]) -> Options:
    """Which routes a blue/green tool weighs, and what they need to find the weights of one that has moved."""
    weighed = {
        at: one.forward for at, one in enumerate(routes) if one.forward and one.forward.weights == "external"
    }
    if not weighed:
        return Options()
    groups = {name for forward in weighed.values() for name in forward.groups}
    kept = [
        route_mark(listener.port, _rule(endpoint, route)["Conditions"] if isinstance(route, Rule) else [])
        for listener in balancer.listeners
        for route in (listener, *listener.rules)
        if route.forward and groups.intersection(route.forward.groups)
    ]
    return Options(external_weights=list(weighed), kept_routes=kept, serves=_own(endpoint) or "")


def _spread(*parts: Any) -> int:
    return int(digest(*parts)[:8], 16)


def _listener(endpoint: Endpoint, listener: Listener, certificates: list[Fact]) -> Props:
    props = {
        "LoadBalancerArn": endpoint.id,
        "Port": listener.port,
        "Protocol": listener.protocol,
        "DefaultActions": _actions(endpoint, listener),
    }
    if listener.secure:
        props["Certificates"] = [{"CertificateArn": one["id"]} for one in certificates]
        props["SslPolicy"] = _TLS_POLICIES.get(listener.tls_policy, listener.tls_policy)
    if listener.protocol == "TLS":
        props["AlpnPolicy"] = [listener.alpn or "None"]
    return props


def _rule_options(
    builder: Builder, endpoint: Endpoint, balancer: LoadBalancer, listener: Listener
) -> Options:
    # Deployments that share a listener start far apart, so that they seldom race for a priority.
    first = 1000 + _spread(builder.owner.installation, builder.owner.deployment) % 40_000
    return replace(
        _weighing(endpoint, balancer, listener.rules),
        prune=_prunes(builder, endpoint),
        report_others=not listener.existing,
        first_priority=first if listener.existing else 0,
    )


def _rule(endpoint: Endpoint, rule: Rule) -> Props:
    pairs = [{"Key": key, "Value": value} for key, values in rule.query.items() for value in values]
    simple = [
        ("host-header", "HostHeaderConfig", rule.hosts),
        ("path-pattern", "PathPatternConfig", rule.paths),
        ("http-request-method", "HttpRequestMethodConfig", rule.methods),
        ("query-string", "QueryStringConfig", pairs),
        ("source-ip", "SourceIpConfig", rule.source_ips),
    ]
    conditions: list[Props] = [
        {"Field": field, config: {"Values": values}} for field, config, values in simple if values
    ]
    conditions += [
        {"Field": "http-header", "HttpHeaderConfig": {"HttpHeaderName": header, "Values": values}}
        for header, values in rule.headers.items()
    ]
    return present(Priority=rule.priority, Conditions=conditions, Actions=_actions(endpoint, rule))


def _actions(endpoint: Endpoint, route: Routed) -> list[Props]:
    if redirect := route.redirect:
        config = present(
            Protocol=redirect.protocol,
            Host=redirect.host,
            Port=redirect.port and str(redirect.port),
            Path=redirect.path,
            Query=redirect.query,
            StatusCode=f"HTTP_{redirect.status}",
        )
        return [{"Type": "redirect", "RedirectConfig": config}]
    if fixed := route.fixed_response:
        config = present(StatusCode=str(fixed.status), ContentType=fixed.content_type, MessageBody=fixed.body)
        return [{"Type": "fixed-response", "FixedResponseConfig": config}]
    assert route.forward, "the reader requires one action"
    groups = [
        {"TargetGroupArn": Ref(f"{endpoint.key}/group/{name}"), "Weight": weight}
        for name, weight in route.forward.groups.items()
    ]
    if len(groups) == 1 and not route.forward.stickiness:
        return [{"Type": "forward", "TargetGroupArn": groups[0]["TargetGroupArn"]}]
    stickiness = present(Enabled=bool(route.forward.stickiness), DurationSeconds=route.forward.stickiness)
    return [
        {
            "Type": "forward",
            "ForwardConfig": {"TargetGroups": groups, "TargetGroupStickinessConfig": stickiness},
        }
    ]


def _add_staging(
    builder: Builder, endpoint: Endpoint, balancer: LoadBalancer, listener: Listener, arn: Any
) -> None:
    """On an ALB, a rule that no request can match. On an NLB, a listener on a port that we do not open.

    A zero weight would be simpler, but AWS refuses it beside a sticky group or one of another protocol.
    """
    listener_key = f"{endpoint.key}/listener/{listener.port}"
    users = [(listener_key, listener), *((f"{listener_key}/rules", rule) for rule in listener.rules)]
    for user, route in users:
        for name in route.forward.groups if route.forward else ():
            group = builder.nodes[f"{endpoint.key}/group/{name}"]
            key = f"{group.key}/staging/{listener.port}"
            actions = [{"Type": "forward", "TargetGroupArn": Ref(group.key)}]
            options = Options(members=f"{group.key}/targets", staged_for=user)
            # An HTTP/2 group needs HTTPS, which a listener of ours may be about to get.
            needs_https = group.props.get("ProtocolVersion", "HTTP1") != "HTTP1" and not listener.existing
            if balancer.type == "application" and not needs_https:
                conditions = [
                    {
                        "Field": "host-header",
                        "HostHeaderConfig": {"Values": [group.name + STAGING_DOMAIN]},
                    },
                    {"Field": "source-ip", "SourceIpConfig": {"Values": [_NO_CLIENT]}},
                ]
                kind, aws_name = "rules", f"{endpoint.name}:{listener.port}:{key}"
                props = {"ListenerArn": arn, "Rules": [{"Conditions": conditions, "Actions": actions}]}
                options = replace(options, first_priority=45_000 + _spread(group.name) % 4000)
            else:
                port = _free_port(builder, balancer, group.name)
                kind, aws_name = "listener", f"{endpoint.name}:{port}"
                # As secure as the real one: a load balancer's other security groups may admit any port.
                props = builder.nodes[listener_key].props | {"Port": port, "DefaultActions": actions}
            builder.staging.setdefault(
                key, builder.node(key, kind, aws_name, props, options=options, after=(group.key,))
            )


def _free_port(builder: Builder, balancer: LoadBalancer, group_name: str) -> int:
    taken = {listener.port for listener in balancer.listeners}
    taken |= {node.props.get("Port", 0) for node in builder.staging.values()}
    start = _spread(group_name) % len(STAGING_PORTS)
    ports: list[int] = [*STAGING_PORTS[start:], *STAGING_PORTS[:start]]
    return next(port for port in ports if port not in taken)
