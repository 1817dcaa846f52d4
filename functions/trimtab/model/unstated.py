"""On an adopted resource, what the spec does not state takes AWS's value in place of our default."""

import re
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from trimtab.model.graph import Props, mentions, pick
from trimtab.model.names import digest
from trimtab.model.routes import plain_conditions

# Steps into a node's props. A number is a list's member, whose counterpart in AWS may stand elsewhere.
Path = tuple[str | int, ...]

OWN = "own:"  # starts the key of what a kind remembers for itself
_BEFORE = "before:"  # starts the key of a value that comes back once the spec is silent again
_TELLS_APART = ("SubnetId", "LoadBalancerPort", "Type", "SetIdentifier")  # the members of a list
_LEFT_TO_ITS_KIND = ("SecurityGroups",)  # others add to it, so the node holds only what is ours
_OPTIONAL = ("ContentType",)  # AWS may hold none, where we have a default
_RANK = "Priority"  # AWS reads it back as text, and no two members may share one
_CHECK_TARGET = re.compile(r"(?P<protocol>[^:]*):(?P<port>[^/]*)(?P<path>.*)")  # of a classic load balancer


@dataclass(frozen=True)
class Unstated:
    props: Props  # the node's, with our defaults
    paths: Sequence[Path]
    remembered: Mapping[str, Any] = field(default_factory=dict)  # for what AWS no longer has
    outgoing: Collection[str] = ()  # handles of what the spec has dropped, which must not stay in use

    def filled(self, held: Props | None) -> tuple[Props, dict[str, Any]]:
        """The props to want, and the values to remember."""
        props, kept, silent = deepcopy(self.props), {}, set()
        for *steps, name in self.paths:
            holder, counterpart, place = _walk(props, held, steps)
            if holder is None or name in _LEFT_TO_ITS_KIND:
                continue
            silent.add(place := f"{place}{name}")
            value = self.remembered.get(place) if counterpart is None else _read(counterpart, str(name))
            is_returning = _BEFORE + place in self.remembered and (
                counterpart is None or value != self.remembered[_BEFORE + place]
            )
            if is_returning:
                value = self.remembered[_BEFORE + place]
            if not mentions(value).isdisjoint(self.outgoing):
                continue
            if name == _RANK and value:
                siblings = _walk(props, None, steps[:-1])[0]
                if any(one.get(_RANK) == value for one in siblings):
                    continue
            if counterpart is not None or is_returning or place in self.remembered:
                kept[_BEFORE * is_returning + place] = value
            if value not in (None, []):
                _write(holder, str(name), value)
            elif counterpart and value is None and (name in _OPTIONAL or holder.get(name) is False):
                holder.pop(name, None)
        return props, kept | self._overridden(held, silent)

    def following(self, before: Props, after: Props) -> "Unstated":
        """For a list's member that an edit has given another label."""
        old, new = _step(before), _step(after)
        moved = {place.replace(old, new): value for place, value in self.remembered.items() if old in place}
        return replace(self, remembered={**moved, **self.remembered})

    def _overridden(self, held: Props | None, silent: Collection[str]) -> dict[str, Any]:
        """What AWS held where the spec has since spoken. It is read before the first write, and only then."""
        kept = {}
        for key, value in self.remembered.items():
            place = key.removeprefix(_BEFORE)
            if key.startswith(OWN) or place in silent or not _is_listed(self.props, place):
                continue
            holder, name = _holder(held, place)
            kept[_BEFORE + place] = _read(holder, name) if holder and key == place else value
        return kept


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
            place += _step(wanted)
        elif (wanted := wanted.get(step)) is None:
            break
        else:
            held, place = (held or {}).get(step), f"{place}{step}."
    return wanted, held, place


def _holder(props: Any, place: str) -> tuple[Any, str]:
    """What holds the value at a place, and its name there. An attribute's name has dots of its own."""
    while props and "." in place and not (isinstance(props, dict) and place in props):
        step, _, place = place.partition(".")
        props = props.get(step) if isinstance(props, dict) else _member(props, step)
    return props, place


def _is_listed(props: Props, place: str) -> bool:
    """False within a rule, listener or record that the spec has dropped."""
    name, step, *_ = [*place.split("."), ""]
    return not (step and isinstance(props.get(name), list)) or _member(props[name], step) is not None


def _member(members: Sequence[Props], step: str) -> Props | None:
    return next((one for one in members if _step(one) == f"{step}."), None)


def _step(member: Props) -> str:
    return f"{digest(_label(member))[:8]}."


def _label(member: Props) -> object:
    return plain_conditions(member["Conditions"]) if "Conditions" in member else pick(member, *_TELLS_APART)


def _read(holder: Props, name: str) -> Any:
    if name.startswith("Target:"):
        return _target_parts(holder)[name.removeprefix("Target:")] or None
    return int(holder[name]) if name == _RANK and name in holder else holder.get(name)


def _write(holder: Props, name: str, value: Any) -> None:
    if name.startswith("Target:"):
        parts = _target_parts(holder) | {name.removeprefix("Target:"): value}
        holder["Target"] = "{protocol}:{port}{path}".format(**parts)
    else:
        holder[name] = value


def _target_parts(check: Props) -> dict[str, str]:
    parts = _CHECK_TARGET.fullmatch(check["Target"])
    assert parts, "AWS takes no other form"
    return parts.groupdict()
