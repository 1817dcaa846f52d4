"""The template under construction, which every kind's export adds to."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from trimtab.export.logical_ids import distinct, fingerprint
from trimtab.export.parameters import Parameters
from trimtab.export.tables import NoExport, pairs
from trimtab.model.graph import Graph, Node, Props, Ref, is_free_text, known
from trimtab.model.lookups import Pending
from trimtab.spec.problems import Problem
from trimtab.spec.root import Spec

ANY_REGION = "(the stack's region)"  # compiled in when the spec names none
_SECTIONS = {"lb": "load_balancers", "db": "databases", "zones": "zones"}

Attribute = Callable[[str], Props]  # from a logical id to the expression that reads it


def ref(logical_id: str) -> Props:
    return {"Ref": logical_id}


def get_att(name: str) -> Attribute:
    return lambda logical_id: {"Fn::GetAtt": [logical_id, name]}


def join(*parts: Any) -> Props:
    """Not Fn::Sub, which would read a `${` in a part as its own."""
    return {"Fn::Join": ["", list(parts)]}


@dataclass(frozen=True)
class Export:
    """How one kind of node is written, and what a reference to each of its outputs becomes."""

    write: Callable[["Stack", Node], None]
    outputs: Mapping[str, Attribute] = field(default_factory=dict)


class Stack:
    def __init__(self, spec: Spec, graph: Graph, region: str, exports: Mapping[str, Export]) -> None:
        self.spec, self.nodes, self.region, self._exports = spec, graph.nodes, region, exports
        # After "@" comes the label of a record's zone, which may be a placeholder.
        self.ids = distinct({key: key.partition("@")[0] for key in graph.nodes})
        self.parameters = Parameters(region)
        self.resources: dict[str, Props] = {}
        self.conditions: Props = {}
        self.made: dict[str, list[str]] = defaultdict(list)  # logical ids, by node key
        self.notes: list[str] = []
        self.problems: list[Problem] = []

    def write(self, node: Node) -> None:
        try:
            if node.kind not in self._exports:
                raise NoExport(f"a {node.kind} has no CloudFormation form")
            self._exports[node.kind].write(self, node)
        except NoExport as error:
            self.refuse(self.path(node), str(error))

    def add(self, node: Node, type_: str, properties: Props, part: str = "", **attributes: Any) -> str:
        """`part` tells apart the resources of a node that becomes several."""
        name = self.ids[node.key] + part
        if part and (name in self.resources or name in self.ids.values()):
            name += fingerprint(node.key, part)
        self.resources[name] = {"Type": type_, **attributes, "Properties": self.resolve(properties)}
        self.made[node.key].append(name)
        return name

    def extend(self, holder: Ref, properties: Props) -> Props:
        """For a node that CloudFormation has as properties of another. Returns that resource."""
        resource = self.resources.get(self.ids[holder.key], {"Properties": {}})  # absent if it was refused
        resource["Properties"] |= self.resolve({name: value for name, value in properties.items() if value})
        return resource

    def tags(self, node: Node, name: str = "Tags") -> Props:
        users = {key: value for key, value in node.tags.items() if not key.startswith("trimtab:")}
        return {name: pairs(users)} if users else {}

    def condition(self, question: Pending) -> str:
        """The name of a condition that holds when the answer is yes."""
        parameter = self.resolve(question)
        name = f"Is{parameter['Ref']}"
        self.conditions[name] = {"Fn::Equals": [parameter, "true"]}
        return name

    def resolve(self, value: Any, is_text: bool = False) -> Any:
        """Turns references into Ref and GetAtt, and placeholders into parameters."""
        if isinstance(value, Mapping):
            return {
                name: self.resolve(item, is_text or is_free_text(value, name)) for name, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.resolve(item, is_text) for item in value]
        if isinstance(value, Ref):
            kind = self.nodes[value.key].kind
            if kind not in self._exports or value.output not in self._exports[kind].outputs:
                raise NoExport(f"the {value.output} of a {kind} has no CloudFormation form")
            return self._exports[kind].outputs[value.output](self.ids[value.key])
        if isinstance(value, Pending):
            return self.parameters.value(value)
        if not (is_text or known(value)):
            raise NoExport(f"{value} cannot be known offline")
        return ref("AWS::Region") if value == ANY_REGION else value

    def path(self, node: Node) -> str:
        """The load balancer, database or zone of the spec that a node is part of."""
        section, name, *_ = node.key.split("/")
        return f"{_SECTIONS[section]}.{name}" if section in _SECTIONS else "records"

    def refuse(self, path: str, message: str, hint: str = "") -> None:
        if (problem := Problem("", None, path, message, hint)) not in self.problems:
            self.problems.append(problem)
