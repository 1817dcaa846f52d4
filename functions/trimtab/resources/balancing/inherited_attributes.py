"""The attributes that an adopted resource has of its own, where they are not AWS's defaults.

One comes back when the spec stops setting it, and all go to a resource that is made in its stead.
"""

from collections.abc import Collection, Mapping
from typing import Any

from trimtab.model.graph import Props, pick
from trimtab.model.unstated import OWN
from trimtab.resources.kind import Work

_MEMORY = f"{OWN}attributes"  # a key of `Entry.kept`
_OWED = "owed"  # a claim: it is new, and has yet to be given them


def remember_attributes(work: Work, sort: str, held: Props | None, defaults: Mapping[str, Any]) -> None:
    """They suit only a resource of the same `sort`. What we have written ourselves is not read back."""
    if not work.unstated:
        return
    memory = work.unstated.remembered.get(_MEMORY, {})
    own = memory["values"] if memory.get("sort") == sort else {}
    if held is not None and not work.claimed(_OWED):
        claimed = work.claimed("attribute")
        values = {key: value for key, value in held.items() if key not in claimed} | pick(own, *claimed)
        stated = {*claimed, *work.node.props.get("Attributes", ())}
        own = {key: value for key, value in values.items() if _matters(key, values, defaults, stated)}
    if own:
        work.entry.kept[_MEMORY] = {"sort": sort, "values": own}


def own_attributes(work: Work) -> Props:
    return dict(work.entry.kept.get(_MEMORY, {}).get("values", {}))


def owed_attributes(work: Work) -> Props:
    return own_attributes(work) if work.claimed(_OWED) else {}


def owed_claims(work: Work) -> dict[str, Collection[str]]:
    return {_OWED: ["attributes"]} if not work.found and own_attributes(work) else {}


def _matters(key: str, values: Props, defaults: Mapping[str, Any], stated: Collection[str]) -> bool:
    value = values[key]
    if key in defaults:
        is_off = isinstance(value, dict) and value.get("Enabled") is False  # whatever its details say
        return value != defaults[key] and not is_off
    if key.startswith("stickiness."):
        is_in_use = key == "stickiness.type" or key.startswith(f"stickiness.{values.get('stickiness.type')}.")
        return is_in_use and values.get("stickiness.enabled") == "true"
    if ".s3." in key:
        return values.get(f"{key.rpartition('.')[0]}.enabled") == "true"
    return key in stated  # AWS may refuse one that we do not know, and we cannot tell it from its default
