"""What a deployment has made or is about to make, and how far the current run has got.

AWS stays the truth: the ledger only says where to look, and what we added. It is a stored format.
"""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

from trimtab.model.entries import Entry
from trimtab.model.graph import Props
from trimtab.model.shifts import Shift
from trimtab.model.stored import dump, load, unknown_keys


@dataclass
class Ledger:
    entries: dict[str, Entry] = field(default_factory=dict)  # by identity
    zones: list[str] = field(default_factory=list)  # every zone that it has had a record in
    watched: list[str] = field(default_factory=list)  # the handles in the drift index
    shift: Shift | None = None  # until its revision converges

    # The current run.
    staging: list[str] = field(default_factory=list)  # keys of Graph.staging in use
    problems: dict[str, str] = field(default_factory=dict)  # by identity
    blocked: bool = False  # a problem needs a person, not another try
    warnings: list[str] = field(default_factory=list)
    changes: list[Props] = field(default_factory=list)  # the start of the plan, for the outcome event
    change_count: int = 0
    unknown: Props = unknown_keys()

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def copy(self) -> "Ledger":
        """One level deep is enough: an entry's values are replaced, and never edited."""
        values = {name: copy(value) for name, value in vars(self).items()}
        values["entries"] = {identity: copy(entry) for identity, entry in self.entries.items()}
        return Ledger(**values)

    def to_json(self) -> dict[str, Any]:
        entries = {identity: entry.to_json() for identity, entry in self.entries.items()}
        data = dump(replace(self, entries={}, shift=None)) | {"entries": entries}
        del data["shift"]
        return data | ({"shift": self.shift.to_json()} if self.shift else {})

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Ledger":
        entries = {one: Entry.from_json(raw) for one, raw in data["entries"].items()}
        return load(cls, data, entries=entries, shift=data.get("shift") and Shift.from_json(data["shift"]))
