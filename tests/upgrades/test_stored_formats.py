"""What a release has stored must open in every later one. Never regenerate these fixtures: add new ones."""

import base64
import json
from pathlib import Path

import pytest

from tests.support.driver import small_spec
from trimtab.compiler.compile import compile_spec
from trimtab.model.entries import Entry
from trimtab.model.lookups import Facts
from trimtab.model.ownership import Owner
from trimtab.spec.root import Spec
from trimtab.store.table import pack, unpack

STORED = sorted((Path(__file__).parent / "stored").glob("table-format-*.json"))


def restore(trimtab, path):
    for item in json.loads(path.read_text()):
        item = {name: {"B": base64.b64decode(v["B"])} if "B" in v else v for name, v in item.items()}
        trimtab.sandbox.client("dynamodb").put_item(TableName="trimtab", Item=item)


SINCE = "web_acl"  # a kind that every ALB has gained, and that holds nothing unless the spec asks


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
        assert {(node.identity, node.key) for node in graph.nodes.values() if node.kind != SINCE} == {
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


def edit_documents(trimtab, edit):
    """Calls `edit(name, document)` on each stored document, and stores the result."""
    table = trimtab.sandbox.client("dynamodb")
    for item in table.scan(TableName="trimtab")["Items"]:
        for name in item.keys() & {"wanted", "begun", "converged", "order", "status"}:
            edit(name, document := json.loads(item[name]["S"]))
            item[name] = {"S": json.dumps(document)}
        for name in item.keys() & {"ledger", "intent"}:
            edit(name, document := unpack(item[name]["B"]))
            for identity, entry in document.get("entries", {}).items():
                for depth, part in enumerate((entry, entry["node"], entry["node"]["options"])):
                    edit((identity, depth), part)
            item[name] = {"B": pack(document)}
        table.put_item(TableName="trimtab", Item=item)


def test_keys_from_a_later_release_are_passed_over_and_kept(trimtab):
    trimtab.apply(small_spec())
    edit_documents(trimtab, lambda _, document: document.update(later={"a": [1]}))
    trimtab.elbv2.delete_listener(ListenerArn=trimtab.main()["listeners"]["80"])
    assert trimtab.reconcile("app")["change_count"] == 1

    kept = {}
    edit_documents(trimtab, lambda name, document: kept.update({name: document.get("later")}))
    assert len(kept) > 20 and all(value == {"a": [1]} for value in kept.values())
    assert trimtab.sweep()["problems"] == []


def test_a_stored_spec_with_a_field_from_a_later_release_is_not_half_obeyed(trimtab):
    trimtab.apply(small_spec(dns=False))
    edit_documents(trimtab, lambda name, document: name == "intent" and document["spec"].update(later=1))
    assert "upgrade Trimtab" in trimtab.run({"name": "app"}).failed()


def test_every_entry_that_a_release_stored_is_written_back_with_the_same_meaning():
    recordings = [json.loads(path.read_text()) for path in STORED[0].parent.glob("replacing-*.json")]
    items = [item for one in recordings for moment in one["moments"] for item in moment["items"]]
    ledgers = [unpack(base64.b64decode(item["ledger"]["B"])) for item in items if "ledger" in item]
    stored = [raw for ledger in ledgers for raw in ledger["entries"].values()]
    entries = list(map(Entry.from_json, stored))
    assert {type(entry.phase).__name__ for entry in entries} >= {"Planned", "Written", "Settled", "Leaving"}
    for raw, entry in zip(stored, entries, strict=True):
        written = json.loads(json.dumps(entry.to_json()))
        assert written.keys() == raw.keys() and Entry.from_json(written) == entry
