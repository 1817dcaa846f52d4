"""Turns a converted file into tidy YAML that is sure to validate.

Other tools accept things that AWS refuses. Each is found by the spec's own checks, and then dropped if it
does not apply, made a variable if another value would do, or else skipped with what holds it.
"""

import io
import json
import re
from collections.abc import Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from trimtab.importers.draft import Draft, Imported, is_variable, variables_in
from trimtab.importers.source import Node
from trimtab.spec.checking import NOT_APPLICABLE, Finding
from trimtab.spec.document import Document, refuse
from trimtab.spec.problems import Path, format_path
from trimtab.spec.reader import review

_MAX_ROUNDS = 10
_FLOW_WIDTH = 90
_SECTIONS = ("load_balancers", "zones", "records", "databases")
# To skip an entry of one of these is to lose something that took traffic or held data.
_RESOURCES = (*_SECTIONS, "dns", "values", "listeners", "rules", "target_groups")
# No other value in these fields would mean what the file means.
_DEFINING = (
    "type",
    "protocol",
    "target_protocol",
    "engine",
    "load_balancer",
    "database",
    "replica_of",
    "forward",
)
# Text that YAML 1.1 tools would take for something else, or that reads better in quotes.
_NEEDS_QUOTES = re.compile(r"(?i)y|n|yes|no|on|off|[0-9:.]+|[0-9,]+|\*.*|.*\$\{.*")


def finish(top: Node, spec: dict[str, Any], no_bearing: Sequence[str] = ()) -> Imported:
    draft = top.draft
    top.warn_of_the_rest(no_bearing)
    spec = json.loads(json.dumps(spec))  # parts that were shared are repaired one by one
    _repair(draft, spec)
    if not draft.lost and not any(map(spec.get, _SECTIONS)):
        draft.warn(None, "", "the result is empty")
        draft.lost.append(draft.source)
    text = as_yaml(spec)
    variables = {
        name: draft.meanings.get(name, "a template value in the source") for name in variables_in(text)
    }
    header = "".join(f"#   {name}: {' '.join(meaning.split())}\n" for name, meaning in variables.items())
    warnings = sorted(dict.fromkeys(draft.warnings), key=lambda warning: (warning[0] is None, warning[0]))
    return Imported(
        text=f"# Give each of these with --var NAME=VALUE:\n{header}{text}" if header else text,
        warnings=[message for _, message in warnings],
        variables=variables,
        lost=list(dict.fromkeys(draft.lost)),
    )


def _repair(draft: Draft, spec: dict[str, Any]) -> None:
    for _ in range(_MAX_ROUNDS):
        found = review(Document(draft.source, spec), {})
        for problem in found.filler.malformed:
            refuse(draft.source, None, f"{problem.path} {problem.message}", "render the file first")
        if not found.findings:
            return
        gone = {path for finding in found.findings if (path := _mend(draft, spec, finding))}
        # Deepest and last first, so that the paths still to go stay true.
        for path in sorted(
            gone, key=lambda it: (len(it), it[-1] if isinstance(it[-1], int) else 0), reverse=True
        ):
            del _at(spec, path[:-1])[path[-1]]
    path, message, hint = found.findings[0]
    refuse(draft.source, None, f"cannot become a valid spec: {format_path(path)}: {message}", hint)


def _mend(draft: Draft, spec: dict[str, Any], finding: Finding) -> Path | None:
    """Changes the value, or returns the path of what has to go."""
    path, message, hint = finding
    value, holder = _at(spec, path), _at(spec, path[:-1])
    place, reason = f"in the result, {format_path(path)}", f"{message} ({hint})"
    if value is not None and (message.startswith(NOT_APPLICABLE) or path[-2:-1] == ("tags",)):
        draft.warn(None, place, f"left out: {reason}")
        return path
    is_missing = value is None and isinstance(holder, dict) and message.startswith("is required")
    if (is_missing or isinstance(value, str | int)) and not is_variable(value) and path[-1] not in _DEFINING:
        name = "_".join(map(str, path[1:] or path))
        holder[path[-1]] = draft.variable(name, f"{format_path(path)}: {hint}")
        draft.warn(None, place, f"is now {holder[path[-1]]}: {reason}")
        return None
    items = [end for end, step in enumerate(path, 1) if isinstance(step, int)]
    if path[2:3] == ("target_groups",):
        items.insert(0, 4)
    whole = path[: items[-1] if items else 2]
    if len(whole) < 2 or _at(spec, whole) is None:
        return None
    draft.warn(None, place, f"{format_path(whole)} is skipped: {reason}")
    if whole[-2] in _RESOURCES:
        draft.lost.append(f"{format_path(whole)} of the result")
    return whole


def _at(data: Any, path: Path) -> Any:
    for step in path:
        try:
            data = data[step]
        except (LookupError, TypeError):
            return None
    return data


def as_yaml(spec: dict[str, Any]) -> str:
    document = CommentedMap((key, _styled(value, 1)) for key, value in spec.items() if value not in ({}, []))
    for key in _SECTIONS:
        if key in document:
            document.yaml_set_comment_before_after_key(key, before="\n")
    yaml, out = YAML(), io.StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 4096
    yaml.dump(document, out)
    return out.getvalue()


def _styled(value: Any, depth: int) -> Any:
    """Short inner collections go on one line, as in the examples."""
    styled: CommentedMap | CommentedSeq
    if isinstance(value, dict):
        styled = CommentedMap((key, _styled(item, depth + 1)) for key, item in value.items())
        may_flow = depth > 2 and not any(isinstance(item, dict) for item in value.values())
    elif isinstance(value, list):
        styled = CommentedSeq(_styled(item, max(depth, 2) + 1) for item in value)
        may_flow = not any(isinstance(item, dict) for item in value)
    else:
        quoted = isinstance(value, str) and _NEEDS_QUOTES.fullmatch(value)
        return DoubleQuotedScalarString(value) if quoted else value
    if may_flow and len(json.dumps(value)) <= _FLOW_WIDTH:
        styled.fa.set_flow_style()
    return styled
