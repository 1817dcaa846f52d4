"""Today's code carries on from what a release stored. Never record a release again: add the next one."""

import json
import os
from pathlib import Path

import pytest

from tests.support.driver import example
from tests.support.traffic import Probe, typed_spec
from tests.upgrades.recordings import Recorder, Replay
from trimtab.model.installation import FUNCTIONS
from trimtab.sandbox.controls import Delays

STORED = Path(__file__).parent / "stored"
AT_REST = ("web", "network", "data", "failover")


def regrouped():
    spec = typed_spec("application")
    spec["load_balancers"]["main"]["target_groups"]["web"]["port"] = 9090
    return spec


REPLACEMENTS = {"load-balancer": typed_spec("application", scheme="internet-facing"), "group": regrouped()}
QUICK = {("load-balancer", "WaitForHealthy"), ("group", "AttachTargetGroups")}


def moments():
    for path in sorted(STORED.glob("replacing-*.json")):
        what, _, release = path.stem.removeprefix("replacing-").rpartition("-")
        steps = [moment["after"] for moment in json.loads(path.read_text())["moments"]]
        for index, step in list(enumerate(steps))[1:]:
            is_quick = (what, step) in QUICK and steps.index(step) == index
            marks = [] if is_quick else [pytest.mark.slow]
            yield pytest.param(path, what, release, index, id=f"{path.stem}-{index}-{step}", marks=marks)


def released_machine(trimtab, release, state):
    """A running execution keeps its definition through an upgrade, and calls the new functions."""
    text = (STORED / f"reconcile-{release}.asl.json").read_text()
    for name in (function.name for function in FUNCTIONS):
        text = text.replace(f"${{{name}}}", f"arn:aws:lambda:us-east-1:123456789012:function:trimtab-{name}")
    definition = json.dumps(json.loads(text) | {"StartAt": state})
    role = "arn:aws:iam::123456789012:role/released"
    return trimtab.sfn.create_state_machine(name="released", definition=definition, roleArn=role)[
        "stateMachineArn"
    ]


@pytest.mark.parametrize(("path", "what", "release", "index"), list(moments()))
def test_an_execution_caught_in_a_replacement_finishes_after_an_upgrade(pinned, path, what, release, index):
    recording = json.loads(path.read_text())
    caught = recording["moments"][index]
    machine = released_machine(pinned, release, caught["state"]["next"])
    execution = f"{machine.replace(':stateMachine:', ':execution:')}:caught"
    moment = Replay(pinned, recording).up_to(index, {caught["execution"]: execution})

    probe = Probe(pinned)
    pinned.sfn.start_execution(stateMachineArn=machine, name="caught", input=json.dumps(moment["state"]))
    result = pinned.wait(execution).ok()
    probe.assert_always_served(checks=2)  # the last moments have no write left

    assert (result["outcome"], result["revision"]) == ("converged", 2)
    (balancer,), (group,) = pinned.load_balancers(), pinned.target_groups()
    expected = ("internal", 9090) if what == "group" else ("internet-facing", 8080)
    assert (balancer["Scheme"], group["Port"]) == expected
    assert len(pinned.rules(pinned.main()["listeners"]["80"])) == 1
    pinned.assert_in_sync(REPLACEMENTS[what])


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(STORED.glob("replacing-*.json")), ids=lambda path: path.stem)
def test_a_replacement_whose_execution_was_stopped_is_rolled_back_after_an_upgrade(pinned, path):
    recording = json.loads(path.read_text())
    steps = [moment["after"] for moment in recording["moments"]]
    Replay(pinned, recording).up_to(steps.index("Retire"))
    probe = Probe(pinned)
    pinned.run({"action": "rollback", "name": "app", "revision": 1}).ok()
    probe.assert_always_served()
    assert len(pinned.load_balancers()) == len(pinned.target_groups()) == 1
    pinned.assert_in_sync(typed_spec("application"))


@pytest.mark.parametrize("path", sorted(STORED.glob("at-rest-*.json")), ids=lambda path: path.stem)
def test_an_upgrade_writes_nothing_and_orphans_nothing(pinned, path):
    Replay(pinned, json.loads(path.read_text())).up_to(0)
    names = [example(name)["name"] for name in AT_REST]
    assert [pinned.reconcile(name)["change_count"] for name in names] == [0] * len(names)
    assert pinned.sweep(grace=0)["findings"] == []
    assert pinned.writes() == []
    for name in names:
        pinned.destroy(name)
    pinned.assert_nothing_left()


if RELEASE := os.environ.get("RECORD"):

    @pytest.mark.parametrize("what", ["at-rest", *REPLACEMENTS])
    def test_recording_this_release(pinned, what):
        recorder = Recorder(pinned)
        for spec in map(example, AT_REST) if what == "at-rest" else [typed_spec("application")]:
            pinned.apply(spec)
        recorder.note_moment("Publish")
        if what in REPLACEMENTS:
            pinned.sandbox.delays = Delays(provisioning=2, health=2, dns_sync=2, draining=True)
            recorder.follow_steps()
            pinned.apply(REPLACEMENTS[what])
        path = STORED / f"{'replacing-' * (what in REPLACEMENTS)}{what}-{RELEASE}.json"
        assert not path.exists()
        recorder.save(path)
