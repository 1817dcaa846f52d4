"""Reading `shift` and `ecs_services`."""

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from tests.spec.helpers import HEAD, balancer, problems, read, stored
from trimtab.spec.root import Spec
from trimtab.spec.schema import json_schema


def test_steps_and_limits_as_people_type_them():
    text = HEAD + "shift: {steps: [5%, '25', Approve, 50.0], max_error_rate: .5 %, max-latency: 250ms}"
    spec = read(text)
    assert Draft202012Validator(json_schema()).is_valid(YAML(typ="safe").load(text))
    for shift in (spec.shift, Spec.model_validate(stored(spec)).shift):
        assert shift.steps == [5, 25, "approve", 50]
        assert (shift.error_fraction, shift.latency_seconds, shift.least_requests) == (0.005, 0.25, 50)
    assert read(HEAD + "shift: [10]").shift.least_requests == 0


@pytest.mark.parametrize(
    ("shift", "path", "said"),
    [
        ("{steps: [25, 5]}", "steps[1]", "5 does not rise from 25"),
        ("{steps: [5, approve, 5]}", "steps[2]", "does not rise"),
        ("{steps: [0]}", "steps[0]", "out of range"),
        ("{steps: [5, 100]}", "steps[1]", "out of range"),
        ("{steps: [0.05]}", "steps[0]", "is not a step"),
        ("{steps: [true]}", "steps[0]", "is not a step"),
        ("{steps: [approve, 5]}", "steps[0]", "no share to wait at"),
        ("{steps: [5, approve, approve]}", "steps[2]", "no share to wait at"),
        ("{steps: []}", "steps", "too short"),
        ("{steps: 5, max_error_rate: 0.01}", "max_error_rate", "is not a rate"),
        ("{steps: 5, max_latency: 500}", "max_latency", "is not a latency"),
        ("{steps: 5, bake: 10s}", "bake", "out of range"),
    ],
)
def test_mistakes_are_refused_offline(shift, path, said):
    (problem,) = problems(f"{HEAD}shift: {shift}")
    assert (problem.path, said in problem.message) == (f"shift.{path}", True)


@pytest.mark.parametrize(
    ("forward", "services", "said"),
    [("g", "cart", "not an ECS service"), ("g", "[a/b, a/b]", "same service"), ("h", "a/b", "does not use")],
)
def test_mistakes_in_services(forward, services, said):
    groups = f"g: {{port: 80, ecs_services: {services}}}, h: {{port: 80, targets: External}}"
    listeners = f"listeners: {{port: 80, forward: {forward}}}"
    (problem,) = problems(balancer(f"subnets: [a, b], {listeners}, target_groups: {{{groups}}}"))
    assert said in problem.message
