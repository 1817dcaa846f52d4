"""What every part of the compiler works with."""

from dataclasses import dataclass, field
from typing import Any

from trimtab.compiler.tags import tags_of
from trimtab.model.graph import Node, Props, Ref
from trimtab.model.lookups import Fact, Facts, Freshness, Lookup, is_ec2_id
from trimtab.model.ownership import Owner
from trimtab.model.revisions import Intent
from trimtab.spec.root import Spec


@dataclass(frozen=True)
class Endpoint:
    """A load balancer as the rest of the spec sees it. Values are Refs, or facts if it is not ours."""

    key: str
    id: Any
    name: str
    vpc: str
    dns_name: Any
    zone_id: Any
    dual_stack: bool
    owned: bool
    security_groups: list[Any]  # those that its traffic comes from


@dataclass
class Builder:
    spec: Spec
    owner: Owner
    region: str
    facts: Facts
    intent: Intent
    nodes: dict[str, Node] = field(default_factory=dict)
    staging: dict[str, Node] = field(default_factory=dict)
    endpoints: dict[str, Endpoint] = field(default_factory=dict)  # by the load balancer's name in the spec
    databases: dict[str, Props] = field(default_factory=dict)  # by name: "endpoint", "reader_endpoint" Refs
    undone: dict[str, list[Props]] = field(default_factory=dict)
    outputs: Props = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    def node(self, key: str, kind: str, name: str, props: Props, **fields: Any) -> Node:
        return Node(
            key, kind, name, fields.pop("region", self.region), props, tags=tags_of(self.spec, key), **fields
        )

    def add(self, key: str, kind: str, name: str, props: Props, **fields: Any) -> Ref:
        node = self.node(key, kind, name, props, **fields)
        self.nodes[key] = node
        return Ref(key)

    def look(
        self,
        kind: str,
        query: str,
        path: str,
        within: str = "",
        freshness: Freshness = Freshness.PER_DEPLOY,
        optional: bool = False,
        region: str | None = None,
    ) -> Fact:
        """Until there is an answer the result is empty, and each `[field]` of it is a placeholder."""
        if freshness is Freshness.PER_DEPLOY and (is_ec2_id(query) or query.startswith("arn:")):
            freshness = Freshness.PINNED
        region = region or self.region
        return self.facts(Lookup(kind, query, region, within, freshness, optional, path, self.owner))

    def refuse(self, path: str, reason: str) -> None:
        """For a mistake that only shows once AWS has been asked."""
        self.refusals.append(f"{path}: {reason}")
