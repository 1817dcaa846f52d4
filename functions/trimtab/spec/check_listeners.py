"""Checks of listeners, rules and actions."""

import re
import warnings
from collections.abc import Hashable

from trimtab.spec.check_attributes import check_attributes
from trimtab.spec.checking import Place, check, distinct, either, exactly_one, forbid, refer
from trimtab.spec.listeners import ACTIONS, CONDITIONS, Listener, Routed, Rule
from trimtab.spec.load_balancers import LoadBalancer
from trimtab.spec.target_groups import GROUP_PROTOCOLS, HTTP_PROTOCOLS, TargetGroup

MAX_RULES = 100
MAX_LISTENERS = 50
MAX_VALUES_IN_RULE = 5
MAX_WILDCARDS = 6
MAX_REDIRECT_PATH = 128

_PROTOCOLS = {**GROUP_PROTOCOLS, "classic": ("HTTP", "HTTPS", "TCP", "SSL")}
_SERVES = {
    "HTTP": HTTP_PROTOCOLS,
    "HTTPS": HTTP_PROTOCOLS,
    "TCP": ("TCP", "TCP_UDP"),
    "TLS": ("TCP", "TLS"),
    "UDP": ("UDP", "TCP_UDP"),
    "TCP_UDP": ("TCP_UDP",),
}
_CLASSIC_POLICY = r"tls1\.[0-2]|ELBSecurityPolicy-(201[1-6]-[0-9]{2}|TLS-1-[12]-2017-01)"
_CLASSIC_ONLY = ("target_port", "target_protocol")


@check
def check_listeners(balancer: LoadBalancer, at: Place) -> None:
    listeners = list(at.each(balancer.listeners))
    for listener, place in listeners:
        for each in (_protocol, _tls, _fits_type, _default_action, _rules):
            each(balancer, listener, place)
    distinct(listeners, lambda it: it.port, "port", "keep one listener for each port; TCP_UDP serves both")
    if balancer.type == "classic":
        _classic_listeners(balancer, at)
    elif len(listeners) > MAX_LISTENERS:
        at.refuse(f"AWS allows {MAX_LISTENERS} listeners", "use a second load balancer")
    if sum(len(listener.rules) for listener in balancer.listeners) > MAX_RULES:
        at.refuse(f"AWS allows {MAX_RULES} rules on a load balancer", "merge rules, or use a second one")


@check
def _protocol(balancer: LoadBalancer, listener: Listener, at: Place) -> None:
    protocols = _PROTOCOLS[balancer.type]
    if balancer.type != "application" and not listener.given("protocol"):
        at["protocol"].refuse(
            f"is required on {balancer.described}", f"add `protocol:` with {either(protocols)}"
        )
    elif listener.protocol not in protocols:
        other = next(name for name, offered in _PROTOCOLS.items() if listener.protocol in offered)
        at["protocol"].refuse(
            f"{balancer.described} has no {listener.protocol} listeners",
            f"use {either(protocols)}, or set type: {other}",
        )


@check
def _tls(balancer: LoadBalancer, listener: Listener, at: Place) -> None:
    if balancer.type != "application" and not listener.given("protocol"):
        return  # the default is an ALB's, and says nothing of this listener
    if not listener.secure:
        secure = "TLS" if balancer.type == "network" else "HTTPS"
        fields = ("certificate", "extra_certificates", "tls_policy", "alpn")
        forbid(
            listener, at, fields, f"{listener.protocol} listeners", f"remove it, or set protocol: {secure}"
        )
        return
    if listener.protocol != "TLS":
        forbid(listener, at, ["alpn"], f"{listener.protocol} listeners")
    if not listener.certificate and not listener.existing:
        at["certificate"].refuse(
            f"is required for {listener.protocol}", "give its ARN, name or domain, or {request: [names]}"
        )
    if balancer.type == "classic" and (listener.tls_policy == "tls1.3" or "TLS13" in listener.tls_policy):
        at["tls_policy"].refuse("a classic load balancer has no TLS 1.3", "use tls1.2, or another type")
    elif balancer.type == "classic" and not re.fullmatch(_CLASSIC_POLICY, listener.tls_policy):
        at["tls_policy"].refuse("is not a policy of classic load balancers", "use tls1.2, or another type")


@check
def _fits_type(balancer: LoadBalancer, listener: Listener, at: Place) -> None:
    kind = balancer.described
    if balancer.type != "application":
        forbid(listener, at, ("rules", "redirect", "fixed_response"), kind, "only type: application has this")
    if balancer.type == "classic":
        forbid(listener, at, ["forward"], kind, "it sends to its own targets; set target_port")
        forbid(listener, at, ["extra_certificates"], kind, "it has one certificate for each listener")
        forbid(listener, at, ["attributes"], kind)
    else:
        check_attributes(listener.attributes, "listener", balancer.type, at["attributes"])
        forbid(listener, at, _CLASSIC_ONLY, kind, "set port and protocol on the target group")
    if listener.existing and not (balancer.existing and balancer.type == "application"):
        at["existing"].refuse(
            "applies only on an existing application load balancer",
            "remove it, or set existing on the load balancer",
        )


@check
def _default_action(balancer: LoadBalancer, listener: Listener, at: Place) -> None:
    if listener.existing:
        fields = (*ACTIONS, "certificate", "tls_policy", "mutual_tls", "attributes")
        forbid(
            listener,
            at,
            fields,
            "an existing listener",
            "its owner sets this; use rules or extra_certificates",
        )
    elif balancer.type == "application":
        _action(balancer, listener, listener, at)
    elif balancer.type == "network":
        if not any(getattr(listener, action) for action in ACTIONS):
            at["forward"].refuse("is required", "name one of the target_groups")
        _forward(balancer, listener, listener, at)


def _action(balancer: LoadBalancer, listener: Listener, routed: Routed, at: Place) -> None:
    exactly_one(routed, at, ACTIONS)
    _forward(balancer, listener, routed, at)
    _redirect(listener, routed, at["redirect"])
    _fixed_response(routed, at["fixed_response"])


@check
def _forward(balancer: LoadBalancer, listener: Listener, routed: Routed, at: Place) -> None:
    for name in routed.forward.groups if routed.forward else ():
        place = at["forward"]["groups"][name]
        refer(name, balancer.target_groups, place, "target group", "target_groups")
        if name in balancer.target_groups:
            _group_fits(balancer, listener, balancer.target_groups[name], place)
    _forward_stickiness(balancer, routed, at["forward"])


@check
def _forward_stickiness(balancer: LoadBalancer, routed: Routed, at: Place) -> None:
    if not (forward := routed.forward):
        return
    groups = balancer.target_groups
    sticky = [name for name in forward.groups if name in groups and groups[name].stickiness]
    hint = "write {groups: {...}, stickiness: 1h}, or remove the group's stickiness"
    if balancer.type == "network":
        forbid(forward, at, ["stickiness"], balancer.described)
        hint = "forward to that group alone, or remove its stickiness"
    if sticky and len(forward.groups) > 1 and not forward.stickiness:
        at.refuse(f"{sticky[0]} is sticky, so its clients cannot be spread over several groups", hint)


@check
def _group_fits(balancer: LoadBalancer, listener: Listener, group: TargetGroup, at: Place) -> None:
    protocols = GROUP_PROTOCOLS[balancer.type]
    if listener.protocol not in protocols or group.protocol not in protocols:
        return  # a Lambda group, or reported where the protocol is
    if group.protocol not in _SERVES[listener.protocol]:
        at.refuse(
            f"a {listener.protocol} listener cannot forward to a {group.protocol} group",
            f"give the group protocol {either(_SERVES[listener.protocol])}",
        )
    elif listener.protocol == "HTTP" and group.protocol_version != "HTTP1":
        at.refuse(
            f"{group.protocol_version} groups need an HTTPS listener", "set protocol: HTTPS on the listener"
        )
    elif listener.protocol == "TLS" and group.stickiness:
        at.refuse("a TLS listener cannot forward to a sticky group", "remove the group's stickiness")


@check
def _redirect(listener: Listener, routed: Routed, at: Place) -> None:
    if not (to := routed.redirect):
        return
    if listener.protocol == "HTTPS" and to.protocol == "HTTP":
        at["protocol"].refuse("AWS does not redirect from HTTPS to HTTP", "use HTTPS")
    if (
        to.protocol in (None, listener.protocol)
        and to.port in (None, listener.port)
        and to.host in (None, "#{host}")
        and to.path in (None, "/#{path}")
    ):
        at.refuse("redirects to itself", "change the protocol, host, port or path")
    if len(to.path or "") > MAX_REDIRECT_PATH:
        at["path"].refuse(f"AWS allows {MAX_REDIRECT_PATH} characters", "shorten it")
    if (to.query or "").startswith("?"):
        at["query"].refuse("AWS adds the ? itself", "leave it out")


@check
def _fixed_response(routed: Routed, at: Place) -> None:
    if routed.fixed_response and routed.fixed_response.status // 100 == 3:
        at["status"].refuse("a fixed response cannot be a 3xx", "use redirect")


@check
def _rules(balancer: LoadBalancer, listener: Listener, at: Place) -> None:
    if balancer.type != "application":
        return
    rules = list(at["rules"].each(listener.rules))
    for rule, place in rules:
        _action(balancer, listener, rule, place)
        _conditions(rule, place)
        _regexes(rule, place)
    distinct(rules, lambda rule: rule.priority, "priority", "change one, or leave priorities out")
    distinct(rules, _what_it_matches, "conditions", "only one of them can ever match; merge them")


def _what_it_matches(rule: Rule) -> Hashable:
    headers = frozenset(
        (field, name.lower(), frozenset(map(str, values)))
        for field in ("headers", "header_regexes")
        for name, values in getattr(rule, field).items()
    )
    query = frozenset((key, value) for key, values in rule.query.items() for value in values)
    lists = map(
        frozenset,
        (rule.hosts, rule.paths, rule.methods, rule.source_ips, rule.host_regexes, rule.path_regexes),
    )
    conditions = (*lists, headers, query)
    return conditions if any(conditions) else None


@check
def _conditions(rule: Rule, at: Place) -> None:
    query = [f"{key}={value}" for key, values in rule.query.items() for value in values]
    for field in ("headers", "header_regexes"):
        for name in (name for name in getattr(rule, field) if name.lower() == "host"):
            at[field][name].refuse("AWS does not match the host as a header", "use hosts")
    headers = [value for values in rule.headers.values() for value in values]
    patterns = [*rule.hosts, *rule.paths, *query, *(one for one in headers if isinstance(one, str))]
    regexes = [
        *rule.host_regexes,
        *rule.path_regexes,
        *(r for one in rule.header_regexes.values() for r in one),
    ]
    every = [*rule.hosts, *rule.paths, *rule.methods, *rule.source_ips, *headers, *query, *regexes]
    if not every:
        at.refuse("needs a condition", f"add {either(CONDITIONS)}")
    if len(every) > MAX_VALUES_IN_RULE:
        at.refuse(f"has {len(every)} values, and AWS allows {MAX_VALUES_IN_RULE} in a rule", "split the rule")
    if sum(value.count("*") + value.count("?") for value in patterns) > MAX_WILDCARDS:
        at.refuse(f"AWS allows {MAX_WILDCARDS} wildcards in a rule", "split the rule")


@check
def _regexes(rule: Rule, at: Place) -> None:
    mixed = "AWS takes patterns or regular expressions in a condition; write them all as one kind"
    for plain, field in ((rule.hosts, "host_regexes"), (rule.paths, "path_regexes")):
        if plain and getattr(rule, field):
            at[field].refuse("cannot go with patterns for the same thing", mixed)
        for regex, place in at[field].each(getattr(rule, field)):
            _regex(regex, place)
    for name, regexes in rule.header_regexes.items():
        if name.lower() in map(str.lower, rule.headers):
            at["header_regexes"][name].refuse("is in headers too", mixed)
        for regex, place in at["header_regexes"][name].each(regexes):
            _regex(regex, place)
    if rewrites := rule.rewrite:
        if not (rewrites.host or rewrites.path):
            at["rewrite"].refuse("needs host or path", "add one, or remove it")
        for part, rewrite in rewrites:
            if rewrite:
                _regex(rewrite.regex, at["rewrite"][part]["regex"])


def _regex(text: str, at: Place) -> None:
    if re.search(r"(?<!\\)(\(\?(<?[=!]|>)|\\[1-9])", text):
        at.refuse("AWS has no lookaround, atomic groups or backreferences", "write it without")
        return
    try:
        with warnings.catch_warnings(action="ignore"):  # such as for [[:alpha:]], which AWS may know
            re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", text))
    except (re.error, OverflowError, RecursionError) as error:
        at.refuse(f"is not a regular expression: {error}", "correct it; any text is .* and not *")


@check
def _classic_listeners(balancer: LoadBalancer, at: Place) -> None:
    if not balancer.listeners and not balancer.existing:
        at.refuse("a classic load balancer needs a listener", "add one, like {port: 80, protocol: HTTP}")
    encrypted: dict[int, bool] = {}
    for listener, place in at.each(balancer.listeners):
        _classic_target(listener, encrypted, place["target_protocol"])


@check
def _classic_target(listener: Listener, encrypted: dict[int, bool], at: Place) -> None:
    protocol, port = listener.effective_target_protocol, listener.effective_target_port
    fitting = HTTP_PROTOCOLS if listener.protocol in HTTP_PROTOCOLS else ("TCP", "SSL")
    if protocol not in fitting:
        at.refuse(
            f"{listener.protocol} listeners cannot speak {protocol} to targets", f"use {either(fitting)}"
        )
    secure = protocol in ("HTTPS", "SSL")
    if encrypted.setdefault(port, secure) != secure:
        at.refuse(f"listeners disagree on whether target port {port} is encrypted", "make them agree")
