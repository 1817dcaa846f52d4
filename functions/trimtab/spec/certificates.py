"""A listener's certificate: one that exists, or one for ACM to issue."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field, TypeAdapter, ValidationInfo, WrapValidator

from trimtab.model.certificates import LONGEST_COMMON_NAME
from trimtab.spec.base import Model
from trimtab.spec.values import DnsName, Word

_LABEL = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?"
_LONGEST_NAME = 253 - 34  # its validation record has a label of 33 characters before it
_WORD: TypeAdapter[str] = TypeAdapter(Word, config={"defer_build": True})


def _certifiable(name: str) -> str:
    if not re.fullmatch(rf"(\*\.)?({_LABEL}\.)+(?=[a-z].){_LABEL}", name):
        raise ValueError(
            f"ACM issues no certificate for {name!r}; give a full domain name like app.example.com,"
            " with no _ and no hyphen at either end of a label"
        )
    if len(name) > _LONGEST_NAME:
        raise ValueError(f"leaves no room for its validation record; keep to {_LONGEST_NAME} characters")
    return name


def _common_name_first(names: list[str]) -> list[str]:
    common = next((name for name in names if len(name) <= LONGEST_COMMON_NAME), None)
    if not common:
        raise ValueError(f"needs one name of at most {LONGEST_COMMON_NAME} characters; add a shorter one")
    return list(dict.fromkeys([common, *names]))


class CertificateRequest(Model):
    request: Annotated[
        list[Annotated[DnsName, AfterValidator(_certifiable)]],
        Field(min_length=1, max_length=100),
        AfterValidator(_common_name_first),
    ] = Field(description="The names that ACM is to issue a certificate for.")


def _by_shape(value: Any, _: Any, info: ValidationInfo) -> str | CertificateRequest:
    """A plain union would report each mistake twice, once for either form."""
    if isinstance(value, Mapping | CertificateRequest):
        return CertificateRequest.model_validate(value, context=info.context)
    return _WORD.validate_python(value)


Certificate = Annotated[Word | CertificateRequest, WrapValidator(_by_shape)]
