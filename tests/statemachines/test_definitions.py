"""What AWS checks of a state machine, and moto does not."""

import json

import pytest
from trimtab.statemachines import definition

from trimtab.model.installation import MACHINES
from trimtab.model.stages import Stage


@pytest.mark.parametrize("machine", MACHINES)
def test_every_state_is_reached_and_every_transition_leads_to_one(machine):
    document = json.loads(definition(machine))
    targets = {document["StartAt"]}
    for state in document["States"].values():
        for holder in (state, *state.get("Choices", []), *state.get("Catch", [])):
            targets |= {holder[key] for key in ("Next", "Default") if key in holder}
    assert targets == document["States"].keys()


def test_each_stage_is_a_state_and_those_that_wait_run_without_the_right_to_write():
    states = json.loads(definition("reconcile"))["States"]
    assert {stage: states[stage]["Parameters"]["FunctionName"] for stage in Stage} == {
        stage: "${look}" if stage.startswith("WaitFor") else "${change}" for stage in Stage
    }
