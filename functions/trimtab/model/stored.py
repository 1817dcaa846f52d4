"""Stored documents. A reader passes over the keys that it does not know, and writes them back."""

from collections.abc import Mapping
from dataclasses import asdict, field, fields
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")

_UNKNOWN = "unknown"


def unknown_keys() -> Any:
    """The field, named `unknown`, that holds them. A document that is never written back needs none."""
    return field(default_factory=dict, compare=False, repr=False, kw_only=True)


def load(cls: type[T], data: Mapping[str, Any], **parts: Any) -> T:
    """`parts` are the fields that the caller has read itself."""
    names = {one.name for one in fields(cls)}
    values = {key: value for key, value in data.items() if key in names}
    if _UNKNOWN in names:
        values[_UNKNOWN] = unread(cls, data)
    return cls(**values | parts)


def unread(cls: type[T], data: Mapping[str, Any]) -> dict[str, Any]:
    names = {one.name for one in fields(cls)} - {_UNKNOWN}
    return {key: value for key, value in data.items() if key not in names}


def dump(document: "DataclassInstance") -> dict[str, Any]:
    data = asdict(document)
    return {**data.pop(_UNKNOWN, {}), **data}
