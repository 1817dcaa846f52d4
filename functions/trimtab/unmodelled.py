"""boto3 drops the fields that AWS has added since its release. Sending the rest back would erase them."""

from collections.abc import Iterator, Mapping
from typing import Any
from xml.etree import ElementTree

UNMODELLED = "Unmodelled"  # in a structure of a reply: the names of the fields that boto3 dropped from it
_SWITCHED_OFF = ("", "0", "false", "off", "none", "disabled")  # as AWS reads a new field back to everyone


def mark_unmodelled(http_response: Any, parsed: dict[str, Any], **_: Any) -> None:
    """A botocore `after-call` handler, for the services that answer in XML."""
    if http_response.status_code == 200:
        for result in ElementTree.fromstring(http_response.content):
            if result.tag.endswith("Result"):
                _mark(result, parsed)


def unmodelled(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from value.get(UNMODELLED, ())
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from unmodelled(item)


def _mark(element: ElementTree.Element, parsed: Any) -> None:
    if isinstance(parsed, list):
        for member, item in zip(element, parsed, strict=False):
            _mark(member, item)
    elif isinstance(parsed, dict):
        for child in element:
            name = child.tag.rpartition("}")[2]
            if name in parsed:
                _mark(child, parsed[name])
            elif name != "entry" and any(
                one.strip().lower() not in _SWITCHED_OFF for one in child.itertext()
            ):
                parsed.setdefault(UNMODELLED, []).append(name)
