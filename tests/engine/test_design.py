"""Rules of the design that import-linter cannot check."""

import ast
import tomllib
from pathlib import Path

import trimtab
from trimtab.resources.kind import Role
from trimtab.resources.registry import KINDS, SOURCES

SOURCE = Path(trimtab.__file__).parent


def syntax(folder=""):
    for path in sorted((SOURCE / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            yield path.relative_to(SOURCE).as_posix(), node


def test_no_kinds_name_appears_in_the_engine():
    texts = {(path, node.value) for path, node in syntax("engine") if isinstance(node, ast.Constant)}
    assert {one for one in texts if one[1] in KINDS} == set()


def test_only_one_module_changes_an_entrys_phase():
    stores = (
        one for one in syntax() if isinstance(one[1], ast.Attribute) and isinstance(one[1].ctx, ast.Store)
    )
    assert {path for path, node in stores if node.attr == "phase"} == {"model/entries.py"}


def test_the_janitor_can_find_every_kind_that_bears_our_mark():
    marked = {name for name, kind in KINDS.items() if kind.takes_tags or Role.PUBLISHES_NAME in kind.roles}
    assert marked == SOURCES.keys()


def test_a_wheel_holds_every_package():
    root = Path(__file__).parents[2]
    listed = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = (one.parent.relative_to(root / "functions") for one in root.glob("functions/**/__init__.py"))
    assert {".".join(folder.parts) for folder in folders} <= set(listed)
