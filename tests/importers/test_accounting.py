"""Nothing in a file goes missing in silence."""

import json
import re

import pytest
from ruamel.yaml import YAML

from tests.importers.helpers import FILES, warned
from trimtab.cli.main import main
from trimtab.importers import cloud_mu, kube_aws
from trimtab.importers.source import Node, has_no_bearing
from trimtab.model.errors import BadInput
from trimtab.spec.problems import format_path

LISTENER = "listeners: {lb_port: 80, lb_protocol: HTTP}"
KEPT = f"{{name: a, region: us-east-1, {LISTENER}}}"


def leaves(value, path=()):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, dict | list):
            yield from leaves(item, (*path, key))
        else:
            yield (*path, key), value


def outcome(importer, data):
    try:
        return importer.convert(json.dumps(data).encode(), "f")
    except BadInput as error:
        return str(error)


def is_named_as_skipped(imported, path):
    for end in range(1, len(path) + 1):
        parent = re.escape(f"{format_path(path[: end - 1])}: ".removeprefix(": "))
        listed = rf"f:1: {parent}skipped, .*: (.*, )?{path[end - 1]}(, .*)?"
        itself = f"f:1: {format_path(path[:end])}: skipped:"
        if any(re.fullmatch(listed, it) or it.startswith(itself) for it in imported.warnings):
            return True
    return False


@pytest.mark.slow
@pytest.mark.parametrize(("importer", "file"), [(cloud_mu, "every_key.yaml"), (kube_aws, "cluster.yaml")])
def test_every_value_changes_the_result_or_is_warned_of_or_has_no_bearing(importer, file):
    data = YAML(typ="base").load((FILES / file).read_text())
    before, silent = outcome(importer, data), []
    assert not before.lost
    for path, holder in leaves(data):
        if has_no_bearing(path, importer.NO_BEARING) or is_named_as_skipped(before, path):
            continue
        was = holder[path[-1]]
        holder[path[-1]] = {"true": "false", "false": "true"}.get(was, f"{was}1")
        if outcome(importer, data) == before:
            silent.append(format_path(path))
        holder[path[-1]] = was
    assert not silent, " ".join(silent)


def test_a_key_that_is_only_looked_at_is_warned_of():
    top = Node.open(b"taken: 1\nseen: 2\nidle: {a: 3}\nlisted: [4, 5]\nnotes: {by: me}", "f", "a file")
    assert top["taken"].text() and top["seen"] and top["idle"]["a"] and top["listed"].items()[0].text()
    top.warn_of_the_rest(["notes"])
    (_, keys), (_, item) = top.draft.warnings
    assert keys.endswith(": seen, idle") and item.startswith("f:4: listed[1]: skipped")


@pytest.mark.parametrize(
    ("text", "lost"),
    [
        (f"loadbalancers: [{KEPT}, {{name: b, region: eu-west-1, {LISTENER}}}]", "loadbalancers[1]"),
        (f"loadbalancers: [{KEPT}, {{name: b, cloud: Google, {LISTENER}}}]", "loadbalancers[1]"),
        (f"loadbalancers: [{KEPT}, {KEPT}]", "loadbalancers[1]"),
        (f"loadbalancers: {KEPT}\ndatabases: [{{name: d, creation_style: existing}}]", "databases[0]"),
        (f"loadbalancers: {KEPT}\ndatabases: [{{name: d, engine: db2}}]", "databases.d of the result"),
        (f"loadbalancers: {KEPT}\nservers: [{{name: s, dns_records: [{{name: s}}]}}]", "servers"),
        (
            "loadbalancers: {name: a, listeners: [{lb_port: 80, lb_protocol: HTTP}, "
            "{lb_port: 53, lb_protocol: UDP}]}",
            "load_balancers.a.listeners[1] of the result",
        ),
        (
            "dnszones: {name: a.com, records: [{name: w, type: CNAME, target: b.com}, "
            "{name: w, type: CNAME, target: c.com}]}",
            "records[1] of the result",
        ),
    ],
)
def test_what_the_spec_lacks_is_named(text, lost):
    imported = cloud_mu.convert(f"appname: a\n{text}".encode(), "f")
    assert imported.lost[0] == lost
    assert warned(imported, "skipped")


def test_an_empty_result_is_no_success():
    imported = kube_aws.convert(b"apiEndpoints: [{name: a, dnsName: k.example.com}]", "f")
    assert imported.lost and warned(imported, "builds nothing for k.example.com")


@pytest.mark.parametrize(("others", "status"), [("", 0), (f", {KEPT}", 1)])
def test_a_loss_is_in_the_exit_status_and_the_rest_is_still_printed(tmp_path, capsys, others, status):
    (file := tmp_path / "basket.yaml").write_text(f"appname: a\nloadbalancers: [{KEPT}{others}]")
    assert main(["import", "cloud-mu", str(file)]) == status
    printed = capsys.readouterr()
    assert "load_balancers:" in printed.out
    assert ("the spec lacks loadbalancers[1]" in printed.err) == bool(status)
    assert main(["import", "cloud-mu", str(file), "--json"]) == status
    assert len(json.loads(capsys.readouterr().out)["lost"]) == status
