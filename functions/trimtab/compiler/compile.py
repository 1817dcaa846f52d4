"""A spec becomes a graph. Pure: what only AWS knows comes from `facts`."""

from collections import Counter

from trimtab.compiler.advice import add_advice
from trimtab.compiler.builder import Builder
from trimtab.compiler.certificates import link_certificates
from trimtab.compiler.databases import add_databases
from trimtab.compiler.dns import add_dns
from trimtab.compiler.load_balancers import add_load_balancers
from trimtab.compiler.shifting import policy_of
from trimtab.model.graph import Graph, known
from trimtab.model.lookups import Facts
from trimtab.model.ownership import Owner
from trimtab.model.revisions import Intent
from trimtab.spec.root import Spec


def compile_spec(
    spec: Spec, owner: Owner, region: str, facts: Facts, intent: Intent
) -> tuple[Graph, list[str]]:
    """The graph, and any reasons to refuse it. It is complete once `facts` has nothing unanswered."""
    builder = Builder(spec, owner, spec.region or region, facts, intent)
    add_load_balancers(builder)
    link_certificates(builder)
    add_databases(builder)
    add_dns(builder)
    add_advice(builder)
    uses = Counter(node.identity for node in builder.nodes.values())
    for node in builder.nodes.values():
        if uses[node.identity] > 1 and known(node.name):
            builder.refuse(node.key, f"another part of the spec also describes the {node.kind} {node.name}")
    policy = policy_of(spec.shift, builder.region) if spec.shift else None
    graph = Graph(
        builder.nodes, builder.outputs, tuple(builder.warnings), builder.staging, builder.undone, policy
    )
    return graph, list(dict.fromkeys(builder.refusals))
