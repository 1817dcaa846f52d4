"""The user's text stays text, whatever it looks like."""

import copy
import json

import pytest

from tests.engine.plan.worlds import OWNER
from tests.export.helpers import EXPORTABLE, spec_of
from tests.support.driver import small_spec
from trimtab.compiler.compile import compile_spec
from trimtab.export.template import render
from trimtab.model.graph import leaves, unknown
from trimtab.model.lookups import Facts
from trimtab.model.revisions import Intent
from trimtab.spec.problems import SpecError
from trimtab.spec.reader import read_data

TEXT = unknown("mine")
SPELT_BY_AWS = ("availability_zone", "engine_version", "parameter_family", "zone_id", "id")


def with_text_added(value):
    """A copy for each string inside, with TEXT at the end of that one."""
    if isinstance(value, str):
        yield value + TEXT
    elif isinstance(value, dict | list):
        for place in value if isinstance(value, dict) else range(len(value)):
            for changed in () if place in SPELT_BY_AWS else with_text_added(value[place]):
                whole = copy.copy(value)
                whole[place] = changed
                yield whole


@pytest.mark.parametrize("path", EXPORTABLE, ids=lambda path: path.stem)
def test_no_field_that_takes_any_text_is_read_as_a_placeholder(path):
    mistaken, accepted = [], 0
    for data in with_text_added(spec_of(path).model_dump(mode="json", by_alias=True, exclude_unset=True)):
        try:
            spec = read_data(data)
        except SpecError:
            continue
        accepted, facts = accepted + 1, Facts()
        graph, _ = compile_spec(spec, OWNER, "us-east-1", facts, Intent(data))
        if asked := [one for one in facts.unanswered if TEXT in one.query]:
            mistaken += [one.path for one in asked if not one.within and not one.answerable]
        else:
            strings = leaves([node.props for node in graph.nodes.values()])
            mistaken += [one for one in strings if TEXT in str(one)]
    assert accepted and mistaken == []


def answering(body, **more):
    listener = {"port": 80, "protocol": "HTTP", "fixed_response": {"status": 200, "body": body}}
    record = {"name": "note.example.com", "type": "TXT", "values": [body]}
    return small_spec(listeners=[listener], **more) | {"records": [record]}


def test_text_like_a_placeholder_is_exported_as_it_is():
    assert json.dumps(json.loads(render(read_data(answering(TEXT)), "json"))).count(TEXT) == 2


@pytest.mark.slow
def test_text_like_a_placeholder_is_written_and_an_id_in_it_keeps_nothing_alive(trimtab):
    trimtab.apply(answering(TEXT))
    (action,) = trimtab.listeners(trimtab.main()["arn"])[80]["DefaultActions"]
    assert action["FixedResponseConfig"]["MessageBody"] == TEXT
    assert trimtab.records("note.example.com")[0]["ResourceRecords"] == [{"Value": f'"{TEXT}"'}]

    trimtab.apply(answering(trimtab.main()["target_groups"]["web"], target_groups={}))
    assert trimtab.target_groups() == []
