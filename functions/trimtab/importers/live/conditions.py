"""What a rule matches, and how it rewrites a request."""

import re
from typing import Any

from trimtab.importers.live.account import Inexpressible, require_read
from trimtab.model.graph import Props

# By AWS's name for a condition: where its values are, and the spec's fields for patterns and for regexes.
_CONDITIONS = {
    "host-header": ("HostHeaderConfig", "hosts", "host_regexes"),
    "path-pattern": ("PathPatternConfig", "paths", "path_regexes"),
    "http-header": ("HttpHeaderConfig", "headers", "header_regexes"),
    "http-request-method": ("HttpRequestMethodConfig", "methods", ""),
    "query-string": ("QueryStringConfig", "query", ""),
    "source-ip": ("SourceIpConfig", "source_ips", ""),
}
_REWRITES = {
    "host-header-rewrite": ("HostHeaderRewriteConfig", "host"),
    "url-rewrite": ("UrlRewriteConfig", "path"),
}
_SECRET_NAME = re.compile(r"secret|token|key|auth|verif|pass|signature|credential", re.IGNORECASE)
_RANDOM = re.compile(r"(?=[\w+/=-]*[0-9])(?=[\w+/=-]*[A-Za-z])[\w+/=-]{16}|[A-Za-z]{24}")
_WELL_KNOWN = re.compile(
    r"accept(-\w+)?|content-type|host|origin|upgrade|user-agent|x-forwarded-(for|host|port|proto)"
    r"|x-requested-with|cloudfront-(forwarded-proto|is-[\w-]+|viewer-[\w-]+)",
    re.IGNORECASE,
)
_REGEX_SYNTAX = re.compile(r"\[(.-.)+\][+*]?|\\[.dw][+*]?")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{0,9}(-[0-9]{1,3})?|[A-Z]{2,5}|v?[0-9]{1,3}(\.[0-9]{1,2}){0,2}")


def import_conditions(conditions: list[Any]) -> Props:
    rule: Props = {}
    for condition in conditions:
        if condition["Field"] not in _CONDITIONS:
            raise Inexpressible(f"it has a condition on {condition['Field']}")
        holder, patterns, regexes = _CONDITIONS[condition["Field"]]
        config = condition.get(holder) or condition
        require_read("a condition", config, ("Field", "Values", "RegexValues", "HttpHeaderName"))
        for field, key in ((patterns, "Values"), (regexes, "RegexValues")):
            if values := config.get(key) or condition.get(key):
                _add(rule, field, config.get("HttpHeaderName"), values)
    return rule


def _add(rule: Props, field: str, header: str | None, values: list[Any]) -> None:
    if header:
        _refuse_secret(f"the header {header}", header, values, "; state it with the value {secret: NAME}")
        if header.lower() in map(str.lower, rule.setdefault(field, {})):
            raise Inexpressible(f"it has two conditions on the header {header}")
        rule[field][header] = values
    elif field in rule:
        raise Inexpressible(f"it has two conditions on its {field}, which must both match")
    elif field == "query":
        for pair in values:
            if not pair.get("Key"):
                raise Inexpressible("it matches a query value under any key")
            _refuse_secret(f"the query key {pair['Key']}", pair["Key"], [pair["Value"]])
            rule.setdefault(field, {}).setdefault(pair["Key"], []).append(pair["Value"])
    else:
        rule[field] = values


def _refuse_secret(what: str, name: str, values: list[str], advice: str = "") -> None:
    """Such as the header by which a load balancer knows its CDN. A spec is committed, stored and shown."""
    bare = (_REGEX_SYNTAX.sub("", value).strip("*?.^$ ") for value in values)
    literals = [value for value in bare if value.lower() not in ("", "bearer", "basic")]
    if _WELL_KNOWN.fullmatch(name):
        is_harmless = not any(map(_RANDOM.search, literals))
    else:
        is_harmless = not _SECRET_NAME.search(name) and all(map(_PLAIN_WORD.fullmatch, literals))
    if literals and not is_harmless:
        raise Inexpressible(f"the value of {what} looks like a secret{advice}")


def import_rewrites(transforms: list[Any]) -> Props:
    rewrite = {}
    for transform in transforms:
        holder, field = _REWRITES.get(transform["Type"], ("", ""))
        rewrites = transform.get(holder, {}).get("Rewrites", [])
        if len(rewrites) != 1:
            raise Inexpressible(f"it has a transform of type {transform['Type']} that is not one rewrite")
        rewrite[field] = {"regex": rewrites[0]["Regex"], "replace": rewrites[0]["Replace"]}
    return {"rewrite": rewrite} if rewrite else {}
