"""The base of every part of a spec: forgiving about spelling, strict about meaning."""

from collections.abc import Mapping
from functools import cache
from types import UnionType
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationInfo, ValidatorFunctionWrapHandler, model_validator

from trimtab.spec.salvage import SALVAGE, Unreadable, salvage


def fold(key: object) -> str:
    """The spelling under which field names and enum values are compared."""
    return str(key).strip().lower().replace("-", "_")


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    # The field that a lone value stands for, as in `dns: [web.example.com]`.
    shorthand: ClassVar[str | None] = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        """Turns a shorthand into the mapping that it stands for."""
        return {cls.shorthand: value} if cls.shorthand and not isinstance(value, Mapping) else value

    def given(self, *fields: str) -> list[str]:
        """Those of `fields` that the spec itself sets."""
        return [field for field in fields if field in self.model_fields_set]

    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Self:
        if not isinstance(value, cls):
            value = {} if value is None else cls.expand(value)
        if isinstance(value, Mapping):
            value = cls._tidy(value)
        model: Self = salvage(cls, value, handler) if info.context == SALVAGE else handler(value)
        return model

    if not TYPE_CHECKING:  # or every misspelt attribute would pass the type checker

        def __getattr__(self, name):
            if name in type(self).model_fields:
                raise Unreadable(name)
            return super().__getattr__(name)

    @classmethod
    def _tidy(cls, mapping: Mapping[Any, Any]) -> dict[str, Any]:
        tidy: dict[str, Any] = {}
        for key, value in mapping.items():
            name = fold(key)
            # A second spelling of one field keeps its own key, and so is refused.
            if name not in cls.model_fields or (name != key and (name in mapping or name in tidy)):
                tidy[str(key)] = value
            elif value is not None:
                tidy[name] = _tidy_value(cls, name, value)
        return tidy


def _tidy_value(model: type[Model], field: str, value: Any) -> Any:
    is_list, choices = _shape(model, field)
    if is_list and not isinstance(value, list | tuple) and not (choices and fold(value) in choices):
        return [value]
    return choices.get(fold(value), value) if choices and isinstance(value, str | int) else value


@cache
def _shape(model: type[Model], field: str) -> tuple[bool, dict[str, Any]]:
    """Whether a field is a list, and its enum values by folded spelling."""
    annotation = model.model_fields[field].annotation
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    choices = [choice for option in options if get_origin(option) is Literal for choice in get_args(option)]
    spellings = {fold(choice): choice for choice in choices}
    spellings |= {
        f"{choice}.0": choice for choice in choices if isinstance(choice, int)
    }  # as JSON may have it
    return any(get_origin(option) is list for option in options), spellings
