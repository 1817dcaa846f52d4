"""What the names of a requested certificate determine. The key is a stored format."""

from collections.abc import Iterable, Mapping
from typing import Any

from trimtab.model.names import digest, parts_stem

LONGEST_COMMON_NAME = 64


def certificate_key(names: Iterable[str]) -> str:
    """It goes in a tag, and is all that ties a certificate to its names: ACM takes no name of ours."""
    ordered = sorted(set(names))
    return f"cert/{parts_stem(ordered[0])[:200]}-{digest(ordered)[:8]}"


def validated_domain(name: str) -> str:
    """A domain and its wildcard share one validation record."""
    return name.removeprefix("*.")


def validation_of(domain: str) -> str:
    """Stands for its validation record in a list of records, since only ACM can tell that one's name."""
    return f"the validation of {domain}"


def is_validation(record_set: Mapping[str, Any]) -> bool:
    values = (one["Value"].lower() for one in record_set.get("ResourceRecords", []))
    return record_set["Type"] == "CNAME" and any(".acm-validations." in value for value in values)
