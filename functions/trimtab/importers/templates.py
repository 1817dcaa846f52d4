"""ERB, Jinja and Go templates, which are never executed.

A plain value becomes a `${variable}`. Other logic is taken out, and the entries that it decides are
noted, so that it stops an import only if the importer needs one of them.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

from trimtab.importers.blocks import nesting
from trimtab.spec.document import Document, Map, Seq, decode, parse, refuse
from trimtab.spec.problems import SpecError

# A tag stops at the next opening of its kind, so that unclosed tags cannot make the search quadratic.
_TAG = re.compile(
    r"(<%(?:(?!<%).)*?%>|\{%(?:(?!\{%).)*?%\}|\{\{(?:(?!\{\{)[^\n])*?\}\}|\{# (?:(?!\{#).)*?#\})", re.DOTALL
)
_PLAIN = re.compile(r"""[$@.]?[A-Za-z_]\w*(\.[A-Za-z_]\w*|\[(:\w+|'[\w.-]+'|"[\w.-]+")\])*""")
_ASSIGNED = re.compile(r"\b(\w+) *[-+*|]{0,2}=(?![=~>])")
_COMMENT = re.compile(r"""(?<!\S)(?:"[^"\n]*"|'[^'\n]*')|(?<!\S)(#)""")
_KEY = re.compile(r"""( *)(["']?[A-Za-z_][\w-]*["']?:)(?!\S)""")
# Stands for an expression, which matters only if the importer needs the value that holds it.
_LOGIC = "${TEMPLATE__LOGIC}"


@dataclass(frozen=True)
class Template:
    document: Document
    decided: dict[int, int]  # the line of an entry that logic decides, and the line of that logic
    includes: list[int]  # lines where logic writes entries of its own


def read_template(data: bytes, source: str) -> Template:
    plain = _Stripped(decode(data, source), source)
    logic = {**plain.expressions, **plain.decided}
    try:
        document = parse("\n".join(plain.lines), source)
    except SpecError as error:
        if not logic:
            raise
        document = _without_templated_sections(plain, logic, error)
    return Template(document, _decided_entries(document.data, plain), plain.includes)


def holds_logic(text: str) -> bool:
    return _LOGIC in text


def refuse_logic(source: str, line: int | None) -> NoReturn:
    refuse(
        source,
        line,
        "holds template logic, which is never executed",
        "render the file first, and import the result",
    )


class _Stripped:
    """A text's lines without their tags. Every line keeps its number."""

    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self.lines = [""]
        self.decided: dict[int, int] = {}  # lines with text in a block, and where the block opens
        self.expressions: dict[int, int] = {}
        self._open: list[int] = []
        self._in_comment = False
        self._used: set[str] = set()
        self._reassigned: Counter[str] = Counter()
        pieces = _TAG.split(text)
        self._closings = sum(max(-(_nesting(tag) or 0), 0) for tag in pieces[1::2])
        for index, piece in enumerate(pieces):
            self._write(self._replaced(piece) + "\n" * piece.count("\n") if index % 2 else piece)
        self.includes = [number for number in self.expressions if self.lines[number - 1].strip() == _LOGIC]
        for number in self.includes:
            self.lines[number - 1] = ""

    def _write(self, text: str) -> None:
        for index, part in enumerate(text.split("\n")):
            if index:
                self.lines.append("")
                self._in_comment = False
            self.lines[-1] += part
            if self._in_comment:
                continue
            comment = next((found.start() for found in _COMMENT.finditer(part) if found[1]), None)
            self._in_comment = comment is not None
            if self._open and part[:comment].strip():
                self.decided.setdefault(len(self.lines), self._open[-1])

    def _replaced(self, tag: str) -> str:
        line, change = len(self.lines), _nesting(tag)
        if change is None:
            return self._value(_code(tag).lstrip("=").strip(), line)
        for name in self._used.intersection(_ASSIGNED.findall(tag)):
            self._used.remove(name)
            self._reassigned[name] += 1
        if change < 0:
            # An end with no beginning means that a block was missed, and with it what the block decides.
            if -change > len(self._open) and not (self._in_comment or tag.startswith("{{")):
                refuse_logic(self.source, line)
            self._closings += change
            del self._open[change:]
        elif self._closings > len(self._open) or not self._in_comment:  # a comment may only mention a tag
            self._open += [line] * change
        return ""

    def _value(self, expression: str, line: int) -> str:
        if not _PLAIN.fullmatch(expression):
            if not self._in_comment:
                self.expressions[line] = line
            return _LOGIC
        name = "_".join(re.findall(r"\w+", expression))
        self._used.add(name)
        return f"${{{name}_{self._reassigned[name] + 1}}}" if self._reassigned[name] else f"${{{name}}}"


def _code(tag: str) -> str:
    return tag[2:-2].strip("-+ \t\n")


def _nesting(tag: str) -> int | None:
    return 0 if tag.startswith(("<%#", "{#", "{{/*")) else nesting(tag[:2], _code(tag))


def _without_templated_sections(plain: _Stripped, logic: dict[int, int], error: SpecError) -> Document:
    """The branches of an `if` need not be YAML when side by side, so each section with logic is emptied."""
    keys = {number: key for number, line in enumerate(plain.lines, 1) if (key := _KEY.match(line))}
    indent = next((key[1] for key in keys.values()), "")
    starts = [number for number, key in keys.items() if key[1] == indent]
    for start, end in zip(starts, [*starts[1:], len(plain.lines) + 1], strict=False):
        if cause := next((logic[number] for number in range(start, end) if number in logic), None):
            plain.lines[start - 1 : end - 1] = [keys[start][0], *[""] * (end - start - 1)]
            plain.decided[start] = cause
    try:
        return parse("\n".join(plain.lines), plain.source)
    except SpecError as still:
        if starts and still.problems == error.problems and min(logic) >= starts[0]:
            raise  # a mistake of its own, in a section with no logic
        refuse_logic(plain.source, min(logic.values()))


def _decided_entries(data: Any, plain: _Stripped) -> dict[int, int]:
    """A line belongs to the entry above it. An include fills an empty entry, or else may add to any part
    of its section."""
    is_empty = dict(sorted(_entries(data), key=lambda entry: entry[0]))
    entries = list(is_empty)
    sections = sorted(filter(None, data.lines.values())) if isinstance(data, Map) else []
    decided: dict[int, int] = {}
    for line, cause in (*plain.decided.items(), *((line, line) for line in plain.includes)):
        if not sections or line < sections[0]:
            refuse_logic(plain.source, cause)
        entry = entries[bisect_right(entries, line) - 1]
        if line in plain.expressions and not plain.lines[line - 1] and not is_empty[entry]:
            entry = sections[bisect_right(sections, line) - 1]
        decided.setdefault(entry, cause)
    return decided


def _entries(value: Any) -> Iterator[tuple[int, bool]]:
    """The line of every key and list item, and whether it has no value."""
    if isinstance(value, Map | Seq):
        items = value.values() if isinstance(value, Map) else value
        for line, item in zip(value.lines.values(), items, strict=True):
            yield line or 0, item is None
            yield from _entries(item)
