"""One revision being carried out, as one step sees it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from trimtab.engine.compiling import Compiled
from trimtab.engine.context import Context
from trimtab.engine.followers import Follower, followers
from trimtab.model.graph import Node, Ref, known, substitute, unknown
from trimtab.model.ledger import Entry, Ledger
from trimtab.model.ownership import Owner
from trimtab.model.revisions import Revision, covers
from trimtab.resources.base import Scope, Work
from trimtab.store.deployments import Head

if TYPE_CHECKING:
    from trimtab.spec.root import Timeouts


@dataclass
class Run:
    context: Context
    head: Head
    revision: Revision
    compiled: Compiled
    ledger: Ledger
    deployed_on_request: bool = False  # as opposed to a repair
    # What this step did and is waiting for.
    notes: list[str] = field(default_factory=list)
    waiting: dict[str, str] = field(default_factory=dict)  # by identity

    @property
    def owner(self) -> Owner:
        return Owner(self.context.installation.name, self.head.name)

    @cached_property
    def timeouts(self) -> "Timeouts":
        from trimtab.spec.root import Timeouts  # late, as in compile_intent

        return self.compiled.spec.timeouts if self.compiled.spec else Timeouts()

    @cached_property
    def followers(self) -> list[Follower]:
        return followers(self.context, self.head.name)

    @property
    def first_time(self) -> bool:
        """Whether the revision has yet to converge. Its one-off parts apply only until then."""
        return self.revision != self.head.converged

    @property
    def nodes(self) -> dict[str, Node]:
        graph = self.compiled.graph
        return graph.nodes | {key: graph.staging[key] for key in self.ledger.staging}

    def entry(self, node: Node) -> Entry:
        return self.ledger.entries.setdefault(node.identity, Entry(replace(node, props={})))

    def surplus(self) -> list[Entry]:
        wanted = {node.identity for node in self.compiled.graph.nodes.values()}
        return [entry for identity, entry in self.ledger.entries.items() if identity not in wanted]

    def is_released(self, node: Node) -> bool:
        return covers(self.compiled.intent.released, node.key)

    def scope(self) -> Scope:
        return Scope(self.context.aws, self.owner, self.context.clock(), self.ledger.zones)

    def resolve(self, value: Any) -> Any:
        """Fills in references from the ledger."""
        nodes = self.compiled.graph.nodes

        def output(ref: Ref) -> Any:
            return self.entry(nodes[ref.key]).outputs.get(ref.output, unknown(ref.key))

        return substitute(value, output)

    def work(self, node: Node) -> Work:
        options = node.options if self.first_time else {**node.options, "evict": []}
        work = Work(
            replace(node, props=self.resolve(node.props), options=options),
            self.entry(node),
            tags=node.tags | self.owner.tags(node.key, self.revision.admitted_at),
            adopt=self.first_time and covers(self.compiled.intent.adopt, node.key),
            outgoing=self.outgoing(node),
        )
        if not work.entry.settled:
            work.predecessors = [Work(old.node, old) for old in self.predecessors(node)]
        return work

    def predecessors(self, node: Node) -> list[Entry]:
        renamed_from = self.entry(node).renamed_from
        return [
            entry
            for entry in self.ledger.entries.values()
            if entry.node.key in (node.key, renamed_from) and entry.node.identity != node.identity
        ]

    def outgoing(self, node: Node) -> list[Node]:
        """The old side of what the node serves: a replaced load balancer, or its dropped listeners."""
        if "serves" not in node.options:
            return []
        holder = self.compiled.graph.nodes[node.options["serves"]]
        return [
            entry.node
            for entry in self.surplus()
            if entry.node.key == holder.key
            or (entry.parent == holder.identity and entry.node.kind == "listener")
        ]

    def note_zone(self, node: Node) -> None:
        zone = node.props.get("HostedZoneId")
        if node.kind == "records" and zone and known(zone) and zone not in self.ledger.zones:
            self.ledger.zones.append(zone)

    def fail(self, node: Node, reason: str, blocked: bool = False) -> None:
        self.ledger.problems[node.identity] = f"{label(node)}: {reason}"
        self.ledger.blocked |= blocked

    def save(self, **changes: Any) -> None:
        """Raises LeaseLost, so nothing that is saved first can be written by two runs."""
        deployments = self.context.store.deployments
        self.head = deployments.save(self.head.name, self.context.execution, ledger=self.ledger, **changes)


def label(node: Node) -> str:
    return node.key if node.kind in ("records", "rules") or node.parent else f"{node.key} ({node.name})"
