"""AWS holds some things that a spec refuses. Each is found by the spec's own checks, and left out."""

from typing import Any

from trimtab.importers.live.account import Account
from trimtab.model.errors import TrimtabError
from trimtab.model.graph import Props
from trimtab.spec.document import Document
from trimtab.spec.problems import Path, format_path
from trimtab.spec.reader import review
from trimtab.spec.variables import escape

_BY_NAME = ("load_balancers", "target_groups", "zones", "databases")
_LISTED = ("listeners", "rules", "targets", "dns", "records")
_ALL_OR_NOTHING = ("rules", "targets", "dns", "records")
_PIECEMEAL = ("attributes", "health_check")
# Without one of these, what holds it would be something else. Any other field stays as AWS holds it.
_DEFINING = (
    *("name", "type", "scheme", "subnets", "listeners", "port", "protocol", "target_type", "certificate"),
    *(
        "protocol_version",
        "authenticate",
        "forward",
        "redirect",
        "fixed_response",
        "engine",
        "instance_class",
    ),
)


def mend(account: Account, spec: Props) -> list[str]:
    """Returns the load balancers, zones and databases that had to go altogether."""
    lost = []
    while findings := review(Document("the import", escape(spec)), {}).findings:
        going: dict[Path, str] = {}
        for path, message, _ in findings:
            if not (gone := _to_leave_out(spec, path)):
                raise TrimtabError(f"this does not fit in one spec: {format_path(path)}: {message}")
            going.setdefault(gone, f"{format_path(path[len(gone) :])} {message}".strip())
        for gone, reason in going.items():
            if len(gone) == 2 and gone[0] != "records":
                lost.append(f"{_describe(spec, gone)}: {reason}")
            else:
                account.cannot_express(_describe(spec, gone), f"left out: {reason}")
        for gone in sorted(going, reverse=True):  # the inner and the later first, so that the rest stay true
            del _at(spec, gone[:-1])[gone[-1]]
    return lost


def _to_leave_out(spec: Props, path: Path) -> Path:
    end = 0
    while end + 1 < len(path) and path[end] in (*_BY_NAME, *_LISTED):
        end += 2
    whole, field = path[:end], path[end] if end < len(path) else None
    if not whole or whole[-2] in _ALL_OR_NOTHING or field in _DEFINING or field not in _at(spec, whole):
        return whole
    is_piece = field in _PIECEMEAL and len(path) > end + 1 and path[end + 1] in _at(spec, path[: end + 1])
    return path[: end + 1 + is_piece]


def _at(data: Any, path: Path) -> Any:
    for step in path:
        data = data[step]
    return data


def _describe(spec: Props, path: Path) -> str:
    """With what AWS calls each member of a list, in place of its position."""
    words: list[str] = []
    for end, step in enumerate(path, 1):
        if isinstance(step, int):
            item = _at(spec, path[:end])
            known_by = (item[key] for key in ("id", "priority", "port", "name") if key in item)
            words[-1] += f"[{next(known_by) if isinstance(item, dict) else item}]"
        else:
            words.append(step)
    return ".".join(words)
