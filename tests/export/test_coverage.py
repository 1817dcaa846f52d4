"""Whatever is added to the spec, the compiler or the kinds fails here until it has an export."""

import ast
import re
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

import trimtab.compiler
from tests.export.helpers import EXPORTABLE, FILES, spec_of
from tests.support.driver import small_spec
from trimtab.compiler.compile import compile_spec
from trimtab.export import template
from trimtab.model.errors import BadInput
from trimtab.model.lookups import Facts
from trimtab.model.ownership import Owner
from trimtab.model.revisions import Intent
from trimtab.resources.registry import KINDS
from trimtab.spec.root import Spec

# Known only once AWS has been asked, so never in a graph that is compiled offline.
ONLINE_ONLY = {"PasswordSecretVersion", "VersionId"}


@pytest.fixture(scope="module")
def specs():
    """Other tests export each of them, and an export refuses a property that it does not know."""
    return [spec_of(path) for path in (*EXPORTABLE, FILES / "refused.yaml")]


@pytest.fixture(scope="module")
def nodes(specs):
    graphs = [compile_spec(spec, Owner("i", "d"), "us-east-1", Facts(), Intent())[0] for spec in specs]
    return [node for graph in graphs for node in graph.nodes.values()]


def test_every_kind_has_an_export_and_is_exercised(nodes):
    assert set(template.EXPORTS) == set(KINDS) == {node.kind for node in nodes}


def test_every_property_that_the_compiler_spells_is_exercised(nodes):
    def keys(value):
        if isinstance(value, dict):
            return set(value).union(*map(keys, value.values()))
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    def spelled(syntax):
        if isinstance(syntax, ast.keyword):
            return [syntax.arg]
        held = syntax.keys if isinstance(syntax, ast.Dict) else [getattr(syntax, "slice", None)]
        return [one.value for one in held if isinstance(one, ast.Constant)]

    names = {
        name
        for path in Path(trimtab.compiler.__file__).parent.glob("*.py")
        for syntax in ast.walk(ast.parse(path.read_text()))
        for name in spelled(syntax)
        if isinstance(name, str) and re.fullmatch(r"[A-Z]\w*[a-z]\w*", name)
    }
    assert len(names) > 150
    assert names - keys([node.props for node in nodes]) == ONLINE_ONLY


def test_every_field_of_the_spec_is_exercised(specs):
    def declared(annotation):
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            for name, field in annotation.model_fields.items():
                yield owner(annotation, name)
                yield from declared(field.annotation)
        for argument in get_args(annotation):
            yield from declared(argument)

    def given(value):
        if isinstance(value, BaseModel):
            yield from (owner(type(value), name) for name in value.model_fields_set)
            value = dict(value)
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                yield from given(item)

    def owner(model, name):
        bases = [base for base in model.__mro__[:-2] if name in getattr(base, "model_fields", ())]
        return f"{bases[-1].__name__}.{name}"

    assert set(declared(Spec)) - set(given(specs)) == set()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda node: replace(node, kind="novelty"), "a novelty has no CloudFormation form"),
        (lambda node: replace(node, props=node.props | {"Novelty": 1}), "the property Novelty has no"),
    ],
)
def test_what_has_no_export_is_an_error(monkeypatch, change, message):
    def compile_with_a_novelty(*arguments):
        graph, refusals = compile_spec(*arguments)
        graph.nodes["lb/main"] = change(graph.nodes["lb/main"])
        return graph, refusals

    monkeypatch.setattr(template, "compile_spec", compile_with_a_novelty)
    with pytest.raises(BadInput, match=f"load_balancers.main: {message}"):
        template.render(spec_of(small_spec()))
