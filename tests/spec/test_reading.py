"""Files as people save them, variables, limits, and where errors point."""

import json
import pickle

import pytest

from tests.spec.helpers import EXAMPLES, HEAD, balancer, problems, read, stored
from trimtab.cli.main import main
from trimtab.spec.document import MAX_BYTES
from trimtab.spec.problems import SpecError
from trimtab.spec.reader import read_bytes, read_data, read_file, to_event
from trimtab.spec.root import Spec

CLEAN = EXAMPLES[1].read_text()
DATABASE = (
    "databases: {d: {engine: mysql, instance_class: db.t3.small, subnets: [a, b], engine_version: 8.10}}"
)


def as_json(text):
    return json.dumps(stored(read(text)), indent="\t")


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: text.encode("utf-8-sig"), id="bom"),
        pytest.param(lambda text: text.encode("utf-16"), id="utf-16"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode(), id="crlf"),
        pytest.param(lambda text: text.replace("_", "-").encode(), id="hyphens"),
        pytest.param(lambda text: text.replace("TCP", "tcp").replace("type:", "Type:").encode(), id="case"),
        pytest.param(
            lambda text: text.replace(": 443", ': "443"').replace(": 1\n", ": '1'\n").encode(), id="quoted"
        ),
        pytest.param(lambda text: text.replace("[10.0.0.0/8]", "10.0.0.0/8").encode(), id="lone-value"),
        pytest.param(lambda text: f"---\n{text}tags:\n---\n".encode(), id="empty-parts"),
        pytest.param(lambda text: as_json(text).encode(), id="json-with-tabs"),
    ],
)
def test_a_saved_variant_reads_the_same(save):
    assert read_bytes(save(CLEAN), "spec.json") == read(CLEAN)


def test_an_event_may_hold_data_or_text():
    assert read_data(CLEAN) == read_data(json.loads(as_json(CLEAN))) == read(CLEAN)


def test_anchors_and_merge_keys():
    groups = "target_groups: {a: *group, b: {port: 81, <<: *group}}"
    lb = read(
        "x-group: &group {port: 80, drain: 5}\n" + balancer(f"subnets: [a, b], {groups}")
    ).load_balancers["lb"]
    assert [(it.port, it.drain) for it in lb.target_groups.values()] == [(80, 5), (81, 5)]


def test_scalars_stay_as_written():
    record = "records: {name: a.example.com, values: 192.0.2.1, geolocation: {country: NO}}"
    spec = read(f"{HEAD}tags: {{Cost-Centre: 010, on: 1.10}}\n{DATABASE}\n{record}")
    assert spec.databases["d"].engine_version == "8.10"
    assert spec.records[0].geolocation.country == "NO"
    assert spec.tags == {"Cost-Centre": "010", "on": "1.10"}


def test_a_version_that_arrives_as_a_float_is_refused():
    data = stored(read(HEAD + DATABASE))
    data["databases"]["d"]["engine_version"] = 8.10
    with pytest.raises(SpecError, match=r"(?s)databases\.d\.engine_version.*quote it"):
        read_data(data)


def test_variables_work_in_flow_lists_and_keys_and_stay_text():
    text = balancer("subnets: [${a}, x-${b}], idle_timeout: ${t}") + "\ntags: {${b}: v}  # ${unused}"
    spec = read(text, {"a": "p, q: [${b}", "b": "null", "t": "2m"})
    lb = spec.load_balancers["lb"]
    assert [it.subnet for it in lb.subnets] == ["p, q: [${b}", "x-null"]
    assert (lb.idle_timeout, spec.tags) == (120, {"null": "v"})


def test_every_missing_variable_is_listed_once_and_causes_no_other_error():
    found = problems(balancer("subnets: [${a}, ${b}], type: ${c}, idle_timeout: ${a}") + "\nzones: {${d}: }")
    assert [it.message for it in found] == [f"${{{name}}} has no value" for name in "abcd"]


def test_an_escaped_variable_survives_storing_and_sending():
    spec = read(HEAD + "records: {name: a.example.com, type: TXT, values: $${x}}", {"x": "no"})
    assert spec.records[0].values == ["${x}"]
    assert Spec.model_validate(stored(spec)) == read_data(to_event(spec)) == spec


def test_an_event_has_no_variables():
    with pytest.raises(SpecError, match="events carry no variables"):
        read_data({"version": 1, "name": "web-${pr}"})


def test_type_errors_and_misfits_come_together_each_on_its_line():
    found = problems(
        HEAD
        + """load-balancers:
  front:
    subnets: [a, b]
    idle_timeout: soon
    listeners:
      - port: eighty
        forward: ap
    target_groups:
      app:
        prot: 80
        health_check:
          protocol: TCP
"""
    )
    assert [(it.line, it.path.removeprefix("load-balancers.front.")) for it in found] == [
        (6, "idle_timeout"),
        (8, "listeners[0].port"),
        (9, "listeners[0].forward"),
        (12, "target_groups.app.prot"),
        (14, "target_groups.app.health_check.protocol"),
    ]
    assert [found[2].hint, found[3].hint] == ["did you mean app?", "did you mean port?"]


def test_an_error_can_be_printed_sent_and_pickled():
    with pytest.raises(SpecError) as refused:
        read(HEAD + "prnue: true")
    assert str(refused.value) == "spec.yaml:3: prnue: is not a known key\n  hint: did you mean prune?"
    assert json.loads(json.dumps(refused.value.problems[0].as_json()))["line"] == 3
    assert pickle.loads(pickle.dumps(refused.value)).problems == refused.value.problems


@pytest.mark.parametrize(
    ("tail", "line", "words"),
    [
        ("name: other", 3, "already on line 2"),
        ("expires_after: 1\nexpires-after: 2", 4, "another spelling"),
        ("zones: {a.com: , A.com.: }", 3, "two spellings"),
        ("tags:\n\tteam: a", 4, "use spaces"),
        ("listeners: []", 3, "belongs under load_balancers"),
        ("timeouts:\n  prune: true", 4, "belongs at the top level"),
        ("tags: {team:a}", 3, "space after the colon"),
        ("timeouts:\n  active:5m\n  dns: 5m", 4, "no space after the colon"),
        ("timeouts: {active: 1,200}", 3, "quote a value that holds a comma"),
        ("region: *.example.com", 3, "quote a value that starts with *"),
        ("region: \u201cus-east-1\u201d", 3, "typographic"),
        ("region:\u00a0us-east-1\nprune: true", 3, "no-break"),
        ("region: 'us-east-1\nprune: true", 3, "close the quote"),
        ("region: !Ref Region", 3, "not supported"),
        ("region: ${", 3, "malformed variable"),
        ("tags: &loop {a: *loop}", 3, "no finished anchor"),
        ("---\nname: two", 3, "second YAML document"),
        ("region: \x01", 3, "control character"),
        ("tags: " + "[" * 50, 3, "levels deep"),
        (
            "a0: &a0 [x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)),
            8,
            "aliases are expanded",
        ),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_a_slip_gets_its_line_and_likely_fix(tail, line, words):
    (problem,) = problems(HEAD + tail)
    assert problem.line == line
    assert words in str(problem)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is empty"),
        (b"- a", "not a mapping"),
        (b"name: caf\xe9", "UTF-8"),
        (b"#" * (MAX_BYTES + 1), "1 MiB"),
    ],
    ids=["empty", "list", "latin-1", "huge"],
)
def test_a_file_that_is_no_spec_is_refused(tmp_path, data, words):
    (tmp_path / "spec.yaml").write_bytes(data)
    with pytest.raises(SpecError, match=words):
        read_file(tmp_path / "spec.yaml")


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(SpecError, match="cannot be read"):
        read_file(tmp_path / "absent.yaml")


def test_an_event_meets_the_same_limits():
    deep = []
    for _ in range(2000):
        deep = [deep]
    with pytest.raises(SpecError, match="levels deep"):
        read_data({"records": deep})
    with pytest.raises(SpecError, match="more than 100 entries"):
        read_data({"version": 1, "name": "a", "zones": {f"z{n}.com": {} for n in range(101)}})


@pytest.mark.parametrize("comment", ["// first", "/* first */", "/*first*/"])
def test_a_comment_in_json_is_not_taken_for_part_of_the_next_value(comment):
    text = (
        '{"version": 1, "name": "a", "records": {"name": "a.example.com", "type": "TXT", "values": [\n%s]}}'
    )
    (problem,) = problems(text % f'"x", {comment}\n"y"')
    assert (problem.line, problem.message) == (2, "has a comment, which JSON does not allow")
    assert [it.line for it in problems(f"{comment}\n{text % 1}") if it.message == problem.message] == [1]


def test_slashes_in_json_values_are_not_comments():
    values = r""" "a \" // b", '/* c */', /*, /*.png, http://d # e // f"""
    spec = read(f"{{version: 1, name: a, records: {{name: a.example.com, type: TXT, values: [{values}\n]}}}}")
    assert spec.records[0].values == ['a " // b', "/* c */", "/*", "/*.png", "http://d"]


def test_whole_numbers_that_json_wrote_with_a_point_are_whole_numbers():
    listener = {"port": 80.0, "redirect": {"port": 81.0, "status": 302.0}}
    lb = {"subnets": ["a", "b"], "idle_timeout": 300.0, "listeners": [listener]}
    data = {"version": 1.0, "name": "web", "load_balancers": {"lb": lb}}
    for spec in (read_data(data), read(json.dumps(data))):
        (found,) = spec.load_balancers.values()
        assert (found.idle_timeout, found.listeners[0].redirect.status) == (300, 302)
    assert "not a duration" in problems(HEAD + "expires_after: 300.5")[0].message


@pytest.mark.parametrize("port", [80, 443])
def test_a_network_listener_with_no_protocol_is_told_only_to_add_one(port):
    groups = "target_groups: {g: {port: 80, protocol: TCP}}"
    (problem,) = problems(
        balancer(f"type: network, subnets: a, listeners: {{port: {port}, forward: g}}, {groups}")
    )
    assert problem.hint == "add `protocol:` with TCP, TLS, UDP or TCP_UDP"


def test_a_variable_that_fills_nothing_is_warned_of(tmp_path, capsys):
    (file := tmp_path / "web.yaml").write_text("version: 1\nname: web-${branch}")
    assert main(["validate", str(file), "--var", "branch=a", "--var", "brunch=b"]) == 0
    assert (
        capsys.readouterr().err == f"warning: --var brunch: {file} has no ${{brunch}}; did you mean branch?\n"
    )
