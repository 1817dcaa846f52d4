"""Another tool's file, read through nodes that know their line.

Every key is accounted for: its value is taken, or it is warned of, or the importer lists it as having no
bearing. Merely looking at a key does not count, and what is left at the end gets a warning.
"""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NoReturn

from trimtab.importers.draft import Draft, is_variable, logical_name
from trimtab.importers.templates import holds_logic, read_template, refuse_logic
from trimtab.spec.base import fold
from trimtab.spec.document import Map, Seq, refuse
from trimtab.spec.problems import Path, Problem, SpecError, format_path

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def has_no_bearing(path: Path, patterns: Sequence[str]) -> bool:
    """A pattern is keys with dots between, and covers all below it. `*.` stands for any parents."""
    keys = "".join(f".{fold(step)}" for step in path if isinstance(step, str))
    return any(fnmatchcase(f"{keys}.", f".{fold(pattern)}.*") for pattern in patterns)


class Node:
    """A value in the file. A key that is not there gives a node that is false, and empty in every way."""

    def __init__(self, draft: Draft, value: Any, path: Path, line: int | None) -> None:
        self.draft, self.value, self.path, self.line = draft, value, path, line
        self._children: dict[str | int, Node] = {}
        self._taken = self._skipped = False
        self.written = value is not None  # true also of a key with no value

    @classmethod
    def open(cls, data: bytes, source: str, expected: str) -> "Node":
        template = read_template(data, source)
        document = template.document
        if not isinstance(document.data, Map):
            refuse(source, None, f"is not {expected}", "it should be a YAML or JSON mapping")
        draft = Draft(source, template.decided)
        for duplicate in document.duplicates:
            if duplicate.line not in template.decided:
                draft.warn(duplicate.line, "", f"{duplicate.message}; the last one is used")
        for line in template.includes:
            draft.warn(line, "", "what the template writes here is not imported")
        return cls(draft, document.data, (), document.data.line)

    def absent(self) -> "Node":
        return Node(self.draft, None, self.path, self.line)

    def __bool__(self) -> bool:
        self._refuse_if_decided()
        return self.value is not None

    def __getitem__(self, name: str) -> "Node":
        mapping = self._mapping()
        return self._child(next((key for key in reversed(mapping) if fold(key) == fold(name)), name))

    def _child(self, key: str) -> "Node":
        mapping = self._mapping()
        if key not in self._children:
            line = mapping.lines.get(key) or self.line
            self._children[key] = Node(self.draft, mapping.get(key), (*self.path, key), line)
            self._children[key].written = key in mapping
        return self._children[key]

    def first(self, *names: str) -> "Node":
        """The first of a field's spellings that is there."""
        return next((self[name] for name in names if self[name]), self[names[0]])

    def entries(self) -> dict[str, "Node"]:
        """A mapping whose keys are the user's own, so that `Env` and `env` are two."""
        return {key: self._child(key) for key in self._mapping()}

    def items(self) -> list["Node"]:
        """A list's items. One value stands for a list of one."""
        self._refuse_if_decided()
        if not isinstance(self.value, Seq):
            return [self] if self else []
        for index, item in enumerate(self.value):
            child = Node(self.draft, item, (*self.path, index), self.value.lines[index])
            self._children.setdefault(index, child).written = True
        return [child for child in self._children.values() if child]

    def text(self, default: str = "") -> str:
        self._refuse_if_decided()
        self._taken = True
        if isinstance(self.value, Map | Seq):
            self.refuse("should be a single value", "write one value here")
        if self.value and holds_logic(self.value):
            refuse_logic(self.draft.source, self.line)
        return (self.value or "").strip() or default

    def required(self) -> str:
        return self.text() or self.refuse("is required", "add it")

    def key(self, default: str = "") -> str:
        """This name, as a spec can have it for a key."""
        written = self.text(default) or self.required()
        if (key := logical_name(written)) != written:
            self.warn(f"is called {key} in the spec")
        return key

    def choice(self, *choices: str, default: str = "") -> str:
        """One of `choices`, for a value that decides what is built."""
        text = self._known(self.text(default) if default else self.required())
        match = next((choice for choice in choices if fold(choice) == fold(text)), None)
        return match or self.refuse(f"{text!r} is not allowed here", f"use one of {', '.join(choices)}")

    def number(self, default: int | None = None) -> int | str | None:
        """A whole number, or a variable."""
        text = self.text()
        if not text or is_variable(text):
            return text or default
        if not re.fullmatch(r"[-+]?[0-9]{1,10}(\.0*)?", text):
            self.refuse(f"should be a whole number, not {text!r}", "write digits only")
        return int(float(text))

    def flag(self, default: bool = False) -> bool:
        """True or false, for a value that decides what is built."""
        text = self._known(self.text(str(default))).lower()
        if text not in _BOOLEANS:
            self.refuse(f"should be true or false, not {text!r}", "write true or false")
        return _BOOLEANS[text]

    def setting(self) -> bool | str | None:
        """True, false or a variable, for a value that is only passed on."""
        text = self.text()
        return (text if is_variable(text) else self.flag()) if text else None

    def warn(self, message: str) -> None:
        self._taken = True
        self.draft.warn(self.line, format_path(self.path), message)

    def skip(self, reason: str) -> None:
        """Says why this value is left out, if it is there."""
        if self.value is not None and not self._skipped:
            self.warn(f"skipped: {reason}")
        self._skipped = True

    def lose(self, reason: str) -> None:
        """Skips a load balancer, record, zone or database, which makes the import incomplete."""
        self.skip(reason)
        self.draft.lost.append(format_path(self.path))

    def problem(self, message: str, hint: str) -> Problem:
        return Problem(self.draft.source, self.line, format_path(self.path), message, hint)

    def refuse(self, message: str, hint: str) -> NoReturn:
        raise SpecError([self.problem(message, hint)])

    def warn_of_the_rest(self, no_bearing: Sequence[str]) -> None:
        """One warning for each mapping that has keys which are not accounted for."""
        for node in self._walk(no_bearing):
            if isinstance(node.value, Map):
                rest = [key for key in node.value if node._child_is_left(key, no_bearing)]
                if rest:
                    message = (
                        f"skipped, as Trimtab has no use for them or does not know them: {', '.join(rest)}"
                    )
                    self.draft.warn(node.value.lines[rest[0]], format_path(node.path), message)

    def _child_is_left(self, key: str, no_bearing: Sequence[str]) -> bool:
        if has_no_bearing((*self.path, key), no_bearing):
            return False
        child = self._children.get(key)
        return child is None or (bool(child.value) and not child._is_used())

    def _is_used(self) -> bool:
        return self._taken or self._skipped or any(child._is_used() for child in self._children.values())

    def _walk(self, no_bearing: Sequence[str]) -> Iterator["Node"]:
        if self._is_used() and not self._skipped and not has_no_bearing(self.path, no_bearing):
            yield self
            for child in self._children.values():
                if isinstance(self.value, Seq) and child.value and not child._is_used():
                    child.skip("Trimtab has no use for it")
                yield from child._walk(no_bearing)

    def _refuse_if_decided(self) -> None:
        if self.path and self.written and self.line in self.draft.decided:
            refuse_logic(self.draft.source, self.draft.decided[self.line])

    def _mapping(self) -> Map:
        self._refuse_if_decided()
        if self.value is None:
            return Map()
        if not isinstance(self.value, Map):
            if isinstance(self.value, str):
                self._known(self.text())
            self.refuse("should be a mapping", "write `key: value` lines here")
        for key, line in self.value.lines.items():
            if holds_logic(key):
                refuse_logic(self.draft.source, line)
        return self.value

    def _known(self, text: str) -> str:
        if is_variable(text):
            self.refuse(
                "is a template value, and decides what is built",
                "write the value in, or render the file first",
            )
        return text
