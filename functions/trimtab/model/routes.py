"""What tells one route of a load balancer from another, in a spec and in AWS."""

from collections.abc import Sequence
from typing import Any

from trimtab.model.names import digest

STAGING_DOMAIN = ".staging.invalid"
NO_SIGN_IN = "NoSignIn"  # in the props of a listener or rule whose spec says `authenticate: none`
STAGING_PORTS = range(60_000, 65_000)

CONDITION_CONFIGS = {
    "host-header": "HostHeaderConfig",
    "path-pattern": "PathPatternConfig",
    "http-header": "HttpHeaderConfig",
    "http-request-method": "HttpRequestMethodConfig",
    "query-string": "QueryStringConfig",
    "source-ip": "SourceIpConfig",
}
_IN_ANY_CASE = ("host-header", "http-header", "query-string")  # as AWS matches them


def plain_conditions(conditions: Sequence[Any]) -> dict[str, list[str]]:
    plain = {}
    for condition in conditions:
        field = condition["Field"]
        config = condition.get(CONDITION_CONFIGS.get(field, "")) or condition
        values = config.get("Values") or condition.get("Values") or []
        if field == "query-string":
            values = [f"{pair.get('Key', '')}={pair['Value']}" for pair in values]
        elif field == "http-header":
            field += f" {config['HttpHeaderName'].lower()}"
        if condition["Field"] in _IN_ANY_CASE:
            values = [value.lower() for value in values]
        regexes = [
            f"regex {value}" for value in config.get("RegexValues") or condition.get("RegexValues") or []
        ]
        secrets = [
            f"secret {one['SecretId']} {one.get('JsonKey', '')}".strip() for one in config.get("Secrets", [])
        ]
        plain[field] = sorted([*values, *regexes, *secrets])
    return plain


def route_mark(port: int, conditions: Sequence[Any]) -> str:
    """A listener's own action has no conditions."""
    return digest(port, plain_conditions(conditions))[:8]
