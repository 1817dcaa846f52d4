"""What a listener or a rule matches, and what it does with a request."""

from collections.abc import Sequence

from trimtab.compiler.builder import Builder, Endpoint
from trimtab.compiler.guards import secret, signed_in
from trimtab.model.graph import Props, Ref, present
from trimtab.spec.listeners import Listener, Rewrites, Routed, Rule


def rule_props(builder: Builder, endpoint: Endpoint, listener: Listener, index: int, path: str) -> Props:
    rule, own = listener.rules[index], f"{path}.rules[{index}]"
    sign_in, holder = (rule.authenticate, own) if rule.authenticate else (listener.authenticate, path)
    return present(
        Priority=rule.priority,
        Conditions=conditions(builder, rule, own),
        **signed_in(builder, sign_in, "Actions", routing(endpoint, rule), f"{holder}.authenticate"),
        Transforms=rule.rewrite and _transforms(rule.rewrite),
    )


def conditions(builder: Builder, rule: Rule, path: str) -> list[Props]:
    pairs = [{"Key": key, "Value": value} for key, values in rule.query.items() for value in values]
    simple = [
        ("host-header", "HostHeaderConfig", _matching(rule.hosts, rule.host_regexes)),
        ("path-pattern", "PathPatternConfig", _matching(rule.paths, rule.path_regexes)),
        ("http-request-method", "HttpRequestMethodConfig", _matching(rule.methods)),
        ("query-string", "QueryStringConfig", _matching(pairs)),
        ("source-ip", "SourceIpConfig", _matching(rule.source_ips)),
    ]
    headers = {name: _matching([], regexes) for name, regexes in rule.header_regexes.items()}
    for name, values in rule.headers.items():
        secrets = [
            secret(builder, one.secret, one.key, f"{path}.headers.{name}", "header")
            for one in values
            if not isinstance(one, str)
        ]
        patterns = [one for one in values if isinstance(one, str)]
        headers[name] = _matching(patterns) | present(Secrets=secrets or None)
    return [{"Field": field, name: config} for field, name, config in simple if config] + [
        {"Field": "http-header", "HttpHeaderConfig": {"HttpHeaderName": name, **config}}
        for name, config in headers.items()
    ]


def _matching(values: Sequence[object], regexes: Sequence[str] = ()) -> Props:
    return present(Values=values or None, RegexValues=regexes or None)


def _transforms(rewrites: Rewrites) -> list[Props]:
    both = [
        ("host-header-rewrite", "HostHeaderRewriteConfig", rewrites.host),
        ("url-rewrite", "UrlRewriteConfig", rewrites.path),
    ]
    return [
        {"Type": type_, name: {"Rewrites": [{"Regex": one.regex, "Replace": one.replace}]}}
        for type_, name, one in both
        if one
    ]


def routing(endpoint: Endpoint, route: Routed) -> Props:
    if redirect := route.redirect:
        config = present(
            Protocol=redirect.protocol,
            Host=redirect.host,
            Port=redirect.port and str(redirect.port),
            Path=redirect.path,
            Query=redirect.query,
            StatusCode=f"HTTP_{redirect.status}",
        )
        return {"Type": "redirect", "RedirectConfig": config}
    if fixed := route.fixed_response:
        config = present(StatusCode=str(fixed.status), ContentType=fixed.content_type, MessageBody=fixed.body)
        return {"Type": "fixed-response", "FixedResponseConfig": config}
    assert route.forward, "the reader requires one action"
    groups = [
        {"TargetGroupArn": Ref(f"{endpoint.key}/group/{name}"), "Weight": weight}
        for name, weight in route.forward.groups.items()
    ]
    if len(groups) == 1 and not route.forward.stickiness:
        return {"Type": "forward", "TargetGroupArn": groups[0]["TargetGroupArn"]}
    stickiness = present(Enabled=bool(route.forward.stickiness), DurationSeconds=route.forward.stickiness)
    return {
        "Type": "forward",
        "ForwardConfig": {"TargetGroups": groups, "TargetGroupStickinessConfig": stickiness},
    }
