"""On an adopted resource, what the spec does not state takes AWS's value in place of our default."""

import re
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from trimtab.model.graph import Props, mentions, pick
from trimtab.model.names import digest
from trimtab.model.routes import plain_conditions

# Steps into a node's props. A number is a list's member, whose counterpart in AWS may stand elsewhere.
Path = tuple[str | int, ...]

_TELLS_APART = ("SubnetId", "LoadBalancerPort", "Type", "SetIdentifier")  # the members of a list
_SHARED = ("SecurityGroups",)  # lists in which what the node has joins what AWS holds
_OPTIONAL = ("ContentType",)  # AWS may hold none, where we have a default
_RANK = "Priority"  # AWS reads it back as text, and no two members may share one
_CHECK_TARGET = re.compile(r"(?P<protocol>[^:]*):(?P<port>[^/]*)(?P<path>.*)")  # of a classic load balancer


@dataclass(frozen=True)
class Unstated:
    props: Props  # the node's, with our defaults
    paths: Sequence[Path]
    remembered: Mapping[str, Any] = field(default_factory=dict)  # for what AWS no longer has
    outgoing: Collection[str] = ()  # handles of what the spec has dropped, which must not stay in use
    is_successor: bool = False  # it replaces what was adopted, and remembers for that

    @property
    def uncarried(self) -> list[str]:
        """What admits clients to the old one may admit others to a new one, so the spec has to say."""
        return [
            name
            for name in _SHARED
            if self.is_successor and name in self.remembered and (name,) in self.paths
        ]

    def filled(self, held: Props | None) -> tuple[Props, dict[str, Any]]:
        """The props to want, and the values in them to remember."""
        props, kept = deepcopy(self.props), {}
        for path in self.paths:
            *steps, name = path
            holder, counterpart, place = _walk(props, held, steps)
            if holder is None:
                continue
            place = f"{place}{name}"
            value = self.remembered.get(place) if counterpart is None else _read(counterpart, str(name))
            if counterpart and value is None and (name in _OPTIONAL or holder.get(name) is False):
                del holder[name]
            if name in _SHARED and value:
                value = [one for one in value if one not in self.outgoing and one not in holder[name]]
            if value in (None, []) or not mentions(value).isdisjoint(self.outgoing):
                continue
            if name == _RANK:
                siblings = _walk(props, None, steps[:-1])[0]
                if any(one.get(_RANK) == value for one in siblings):
                    continue
            kept[place] = value
            _write(holder, str(name), value)
        return props, kept


def out_of_order(props: Props) -> bool:
    """Whether the ranks in one of its lists differ from the order of its members."""
    lists = (value for value in props.values() if isinstance(value, list))
    ranks = ([one[_RANK] for one in each if isinstance(one, dict) and _RANK in one] for each in lists)
    return any(each != sorted(each) for each in ranks)


def _walk(wanted: Any, held: Any, steps: Sequence[str | int]) -> tuple[Any, Any, str]:
    """Where the steps lead in each, and a name for that place which outlasts a reordering."""
    place = ""
    for step in steps:
        if isinstance(step, int):
            wanted = wanted[step]
            label = _label(wanted)
            held = next((one for one in held or () if _label(one) == label), None)
            place += f"{digest(label)[:8]}."
        elif (wanted := wanted.get(step)) is None:
            break
        else:
            held, place = (held or {}).get(step), f"{place}{step}."
    return wanted, held, place


def _label(member: Props) -> object:
    return plain_conditions(member["Conditions"]) if "Conditions" in member else pick(member, *_TELLS_APART)


def _read(holder: Props, name: str) -> Any:
    if name.startswith("Target:"):
        return _target_parts(holder)[name.removeprefix("Target:")] or None
    return int(holder[name]) if name == _RANK else holder.get(name)


def _write(holder: Props, name: str, value: Any) -> None:
    if name.startswith("Target:"):
        parts = _target_parts(holder) | {name.removeprefix("Target:"): value}
        holder["Target"] = "{protocol}:{port}{path}".format(**parts)
    else:
        holder[name] = [*holder[name], *value] if name in _SHARED else value


def _target_parts(check: Props) -> dict[str, str]:
    parts = _CHECK_TARGET.fullmatch(check["Target"])
    assert parts, "AWS takes no other form"
    return parts.groupdict()
