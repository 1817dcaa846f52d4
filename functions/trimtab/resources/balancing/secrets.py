"""Client secrets and header values. Props say where they are; they are read for the call that needs them."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from botocore.exceptions import ClientError

from trimtab.aws import Aws, concurrently, error_code, error_text
from trimtab.model.entries import Entry
from trimtab.model.errors import Blocked
from trimtab.model.graph import Props, present
from trimtab.model.lookups import Answer, Lookup
from trimtab.resources.base import Scope
from trimtab.resources.failures import is_denial, is_passing, redacting

_ANOTHER: Props = {"SecretId": "(another value)"}
_MATCHES_ONLY_ITSELF = r"[ -)+->@-~]{1,128}"  # printable ASCII but for the wildcards


def listener_secrets(aws: Aws, lookups: Sequence[Lookup]) -> list[Answer]:
    """Checks each value now, so that a bad one changes nothing. The answer only says where it is."""

    def answer(lookup: Lookup) -> Answer:
        use, _, key = lookup.within.partition(" ")
        try:
            reply, value = _read(aws, lookup.query, key)
        except Blocked as problem:
            return str(problem)
        if use == "header" and not re.fullmatch(_MATCHES_ONLY_ITSELF, value):
            return "the secret will not do: a header's value is up to 128 ASCII characters, with no * or ?"
        return {"id": reply["ARN"], "version": reply["VersionId"]}

    return concurrently(answer, lookups)


def _read(aws: Aws, name: str, key: str) -> tuple[Any, str]:
    """Errors leave the name out: it may be the value itself, pasted by mistake."""
    try:
        reply = aws.secretsmanager.get_secret_value(SecretId=name)
    except ClientError as error:
        if is_passing(error):
            raise
        if is_denial(error):
            raise Blocked("this installation may not read that secret; see `listener_secrets`") from None
        if error_code(error) == "ResourceNotFoundException":
            raise Blocked(f"{aws.region} has no such secret; give its name or ARN, never its value") from None
        raise Blocked(f"cannot read the secret: {error_text(error)}") from None
    text = reply.get("SecretString", "").strip()
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        fields = None
    if isinstance(fields, dict) and not key:
        raise Blocked("the secret is JSON; say which field to read, with `key`")
    value = (fields.get(key) if isinstance(fields, dict) else None) if key else text
    if not (isinstance(value, str) and value):
        raise Blocked(f"the secret has no text field {key!r}" if key else "the secret holds no text")
    return reply, value


def _value(scope: Scope, secret: Props) -> str:
    where = secret["SecretId"], secret.get("JsonKey", "")
    return scope.once(("secret", *where), lambda: _read(scope.aws, *where)[1])


def send(scope: Scope, call: Callable[..., Any], request: Props) -> Any:
    """Makes the call with the values in place. Its error cannot repeat one."""
    values: list[str] = []

    def reveal(secret: Props) -> str:
        values.append(_value(scope, secret))
        return _value(scope, secret)

    def filled(value: Any) -> Any:
        if not isinstance(value, dict):
            return [filled(item) for item in value] if isinstance(value, list) else value
        if "HttpHeaderName" in value and isinstance(value.get("Secrets"), list):
            matched = [*value.get("Values", []), *map(reveal, value["Secrets"])]
            return {"HttpHeaderName": value["HttpHeaderName"], "Values": matched}
        if isinstance(value.get("ClientSecret"), dict):
            return value | {"ClientSecret": reveal(value["ClientSecret"])}
        return {name: filled(item) for name, item in value.items()}

    request = filled(request)
    with redacting(values):
        return call(**request)


def _header_configs(rules: Sequence[Any]) -> Iterator[Any]:
    return (
        one["HttpHeaderConfig"] for rule in rules for one in rule["Conditions"] if "HttpHeaderConfig" in one
    )


def secret_headers(rules: Sequence[Any]) -> set[str]:
    return {one["HttpHeaderName"].lower() for one in _header_configs(rules) if "Secrets" in one}


def masked(scope: Scope, held: list[Any], wanted: Sequence[Any], headers: Collection[str]) -> list[Any]:
    """The rules, with each value of those headers that the spec does not spell out put as a reference."""
    if not headers:
        return held
    known: dict[str, Props] = {}
    for secret in (secret for one in _header_configs(wanted) for secret in one.get("Secrets", [])):
        try:
            known[_value(scope, secret)] = secret
        except Blocked:
            continue  # it then differs, and the write says why; a delete needs no secret
    public = {value for one in _header_configs(wanted) for value in one.get("Values", [])}

    def mask(condition: Mapping[str, Any]) -> Any:
        config = condition.get("HttpHeaderConfig", {})
        if config.get("HttpHeaderName", "").lower() not in headers:
            return condition
        values = config.get("Values", [])
        hidden = [known.get(value, _ANOTHER) for value in values if value not in public]
        config = config | {"Values": [value for value in values if value in public]}
        return {"Field": condition["Field"], "HttpHeaderConfig": config | present(Secrets=hidden or None)}

    return [rule | {"Conditions": [mask(one) for one in rule["Conditions"]]} for rule in held]


def secret_names(entry: Entry) -> list[str]:
    """A call may name a secret by its ARN, or by its name."""
    arns = [one for one in _strings(entry.node.props) if re.fullmatch(r"arn:[\w-]+:secretsmanager:.+", one)]
    return [name for arn in arns for name in (arn, arn[:-7], arn[:-7].partition(":secret:")[2])]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
    elif isinstance(value, str):
        yield value
