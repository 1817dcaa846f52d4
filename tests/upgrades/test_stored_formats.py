"""What a release has stored must open in every later one. Never regenerate these fixtures: add new ones."""

import base64
import json
from pathlib import Path

import pytest

from trimtab.compiler.compile import compile_spec
from trimtab.model.lookups import Facts
from trimtab.model.ownership import Owner
from trimtab.spec.root import Spec

STORED = sorted((Path(__file__).parent / "stored").glob("table-format-*.json"))


def restore(trimtab, path):
    for item in json.loads(path.read_text()):
        item = {name: {"B": base64.b64decode(v["B"])} if "B" in v else v for name, v in item.items()}
        trimtab.sandbox.client("dynamodb").put_item(TableName="trimtab", Item=item)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_stored_table_compiles_to_the_very_resources_that_it_records(trimtab, path):
    """A different name or key here would replace or orphan a user's resource on upgrade."""
    restore(trimtab, path)
    heads = list(trimtab.store.deployments.all())
    assert len(heads) >= 5
    for head in heads:
        intent = trimtab.store.history.intent(head.name, head.wanted.digest)
        facts = Facts(intent.facts)
        graph, refusals = compile_spec(
            Spec.model_validate(intent.spec), Owner("trimtab", head.name), "us-east-1", facts, intent
        )
        assert (refusals, facts.unanswered) == ([], [])
        assert {(node.identity, node.key) for node in graph.nodes.values()} == {
            (identity, entry.node.key) for identity, entry in head.ledger().entries.items()
        }
        assert [one["outcome"] for one in trimtab.store.history.revisions(head.name)] == ["converged"]
    assert trimtab.destroy("web")["revision"] == 2


def test_an_item_from_a_newer_release_is_neither_read_nor_written(trimtab):
    item = {"pk": {"S": "deployment"}, "sk": {"S": "app"}, "format": {"N": "2"}, "version": {"N": "1"}}
    table = trimtab.sandbox.client("dynamodb")
    table.put_item(TableName="trimtab", Item=item)
    assert "upgrade Trimtab" in trimtab.run({"action": "destroy", "name": "app"}).failed()
    trimtab.run({"action": "pause", "name": "app"}).failed()
    assert table.scan(TableName="trimtab")["Items"] == [item]
