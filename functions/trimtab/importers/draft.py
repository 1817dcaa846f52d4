"""What an importer collects while it converts: warnings, losses and variables."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

_VARIABLE = re.compile(r"(?<!\$)\$\{([A-Za-z_][\w.-]*)\}")


@dataclass(frozen=True)
class Imported:
    text: str  # the spec, as YAML
    warnings: list[str]
    variables: dict[str, str]  # what to give for each, by name
    lost: list[str] = field(default_factory=list)  # where each resource is that the spec lacks


class Draft:
    def __init__(self, source: str, decided: dict[int, int] | None = None) -> None:
        self.source = source
        self.decided = decided or {}  # as in Template
        self.lost: list[str] = []
        self.warnings: list[tuple[int | None, str]] = []
        self.meanings: dict[str, str] = {}

    def warn(self, line: int | None, path: str, message: str) -> None:
        place = f"{self.source}:{line}" if line else self.source
        self.warnings.append((line, ": ".join(filter(None, (place, path, message)))))

    def variable(self, name: str, meaning: str) -> str:
        """A variable for what the file cannot tell. The same name and meaning give the same one."""
        stem = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")
        stem = name = stem if stem[:1].isalpha() else f"v_{stem}"
        copies = 1
        while self.meanings.setdefault(name, meaning) != meaning:
            copies += 1
            name = f"{stem}_{copies}"
        return f"${{{name}}}"


def is_variable(value: object) -> bool:
    return isinstance(value, str) and bool(_VARIABLE.search(value))


def variables_in(text: str) -> list[str]:
    return list(dict.fromkeys(_VARIABLE.findall(text)))


def logical_name(name: str) -> str:
    """A name that a spec accepts as a key."""
    plain = unicodedata.normalize("NFKD", _VARIABLE.sub(r"\1", name)).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_-]+", "-", plain).strip("-_")[:63] or "unnamed"


def present(**fields: Any) -> dict[str, Any]:
    """The fields that say something, in the order given."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
