"""A spec becomes a CloudFormation template: offline, and from the graph that apply uses."""

import json
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from trimtab.compiler.compile import compile_spec
from trimtab.export import balancing, certificates, classic, databases, dns, network
from trimtab.export.limits import check_spec
from trimtab.export.outputs import stack_outputs
from trimtab.export.stack import ANY_REGION, Stack, ref
from trimtab.export.writing import to_yaml
from trimtab.model.errors import BadInput
from trimtab.model.graph import Graph, Props
from trimtab.model.installation import DEFAULT_NAME
from trimtab.model.lookups import Facts
from trimtab.model.ownership import Owner
from trimtab.model.revisions import Intent
from trimtab.spec.problems import SpecError
from trimtab.spec.root import Spec

EXPORTS = network.EXPORTS | balancing.EXPORTS | classic.EXPORTS | dns.EXPORTS | databases.EXPORTS
EXPORTS |= certificates.EXPORTS

_MOST = {"Resources": 500, "Parameters": 200, "Outputs": 200}
_MOST_BYTES = 1_000_000


def render(spec: Spec, format: Literal["yaml", "json"] = "yaml") -> str:
    """Raises BadInput, which names every field that CloudFormation cannot express."""
    template = build(spec)
    text = json.dumps(template, indent=2) + "\n" if format == "json" else to_yaml(template)
    if len(text) > _MOST_BYTES:
        raise BadInput("the template is larger than CloudFormation's 1 MB; split the spec")
    return text


def build(spec: Spec) -> Props:
    region = _region(spec)
    graph, refusals = compile_spec(spec, Owner(DEFAULT_NAME, spec.name), region, Facts(), Intent())
    stack = Stack(spec, graph, region, EXPORTS)
    for refusal in refusals:
        path, _, reason = refusal.partition(": ")
        stack.refuse(path, reason)
    check_spec(stack)
    for node in graph.nodes.values():
        stack.write(node)
    if not stack.problems:
        _order(stack)
    if stack.problems:
        raise SpecError(stack.problems)
    template = _assemble(stack, graph)
    _check_size(template)
    return template


def _region(spec: Spec) -> str:
    """A spec that holds only databases may give its region on each of them."""
    regions = {database.region for database in spec.databases.values()}
    shared = regions.pop() if len(regions) == 1 and not spec.load_balancers else None
    return spec.region or shared or ANY_REGION


def _order(stack: Stack) -> None:
    """DependsOn, for the order that references do not already give."""
    for node in stack.nodes.values():
        earlier = {name for key in node.after for name in stack.made[key]}
        for name in stack.made[node.key]:
            resource = stack.resources[name]
            properties = resource.pop("Properties")
            if waits := earlier.union(resource.pop("DependsOn", ())) - _referred_to(properties):
                resource["DependsOn"] = sorted(waits)
            resource["Properties"] = properties
    try:
        TopologicalSorter({name: one.get("DependsOn", ()) for name, one in stack.resources.items()}).prepare()
    except CycleError as error:
        stack.refuse("records", f"these aliases form a loop: {' > '.join(error.args[1])}")


def _referred_to(value: object) -> set[str]:
    if isinstance(value, dict):
        if "Ref" in value:
            return {value["Ref"]}
        if "Fn::GetAtt" in value:
            return {value["Fn::GetAtt"][0]}
        value = list(value.values())
    return set().union(*map(_referred_to, value)) if isinstance(value, list) else set()


def _assemble(stack: Stack, graph: Graph) -> Props:
    outputs = stack_outputs(stack, graph.outputs)  # first, as it may add a parameter
    notes = [*stack.notes, *graph.warnings]
    for resource in stack.resources.values():
        if "${" in str(resource):
            # It is the user's text, and stays so. The linter would take it for a forgotten Fn::Sub.
            resource["Metadata"] = {"cfn-lint": {"config": {"ignore_checks": ["E1029"]}}}
    sections = {
        "AWSTemplateFormatVersion": "2010-09-09",
        "Description": f"{stack.spec.name}, exported from a Trimtab spec",
        "Metadata": notes and {"Notes": notes},
        "Parameters": stack.parameters.declared,
        "Rules": {} if stack.region == ANY_REGION else _only_in(stack.region),
        "Conditions": stack.conditions,
        "Resources": stack.resources,
        "Outputs": outputs,
    }
    return {name: section for name, section in sections.items() if section}


def _only_in(region: str) -> Props:
    assertion = {
        "Assert": {"Fn::Equals": [ref("AWS::Region"), region]},
        "AssertDescription": f"The spec is for {region}",
    }
    return {"Region": {"Assertions": [assertion]}}


def _check_size(template: Props) -> None:
    if "Resources" not in template:
        raise BadInput("the spec makes no resource, and a template needs one")
    for section, most in _MOST.items():
        if (count := len(template.get(section, ()))) > most:
            advice = "give records a `zone`, give ids for names, or " if section == "Parameters" else ""
            raise BadInput(
                f"the template needs {count} {section.lower()}, and CloudFormation allows {most};"
                f" {advice}split the spec"
            )
