"""The planner's three arguments, made from specs alone: no sandbox, and no call."""

import copy
from dataclasses import dataclass, field, replace

from trimtab.compiler.compile import compile_spec
from trimtab.engine.plan.board import Board
from trimtab.engine.plan.planning import plan
from trimtab.engine.plan.scheduling import due
from trimtab.engine.plan.values import Goal, Survey
from trimtab.model.graph import Graph
from trimtab.model.ledger import Ledger
from trimtab.model.lookups import MISSING, Facts
from trimtab.model.markers import set_key
from trimtab.model.ownership import Owner
from trimtab.model.revisions import Intent
from trimtab.resources.dns.records import _Name
from trimtab.resources.kind import Found
from trimtab.resources.registry import KINDS
from trimtab.spec.reader import read_data

OWNER = Owner("trimtab", "app")
NOW = 1_800_000_000


def _answer(lookup):
    if lookup.kind == "subnet":
        return {"id": f"subnet-{lookup.query}", "vpc": "vpc-1", "zone": f"us-east-1{lookup.query[-1]}"}
    if lookup.kind == "zone_of":
        return {"id": "Z1", "name": "example.com", "private": False}
    return MISSING if lookup.kind == "db_secret" else {"id": f"id-{lookup.query}"}


def goal(spec, **asked):
    """None is a destroy."""
    graph, facts = Graph(), Facts()
    intent = Intent(spec, **asked)
    while spec:
        graph, refusals = compile_spec(read_data(spec), OWNER, "us-east-1", facts, intent)
        if not (lookups := [one for one in facts.unanswered if one.answerable]):
            assert refusals == []
            break
        facts.asked.clear()
        facts.answers |= {lookup.key: _answer(lookup) for lookup in lookups}
    return Goal(**vars(graph), owner=OWNER, admitted_at=NOW, intent=intent, on_request=True)


def _as_built(node, tags):
    """What AWS would hold of a node that is as it should be."""
    arn, props = f"arn:{node.kind}/{node.name}/1", copy.deepcopy(node.props)
    found = Found(arn, props, handles=[arn], tags={arn: tags}, owned=[arn])
    if node.kind == "load_balancer":
        props |= {"VpcId": node.options.vpc, "State": "active"}
        found.outputs = {"DNSName": f"{node.name}.elb", "CanonicalHostedZoneId": "ZELB"}
        found.handles.append(found.outputs["DNSName"])
        found.raw = {"zones": node.options.zones, "listeners": {}, "foreign": {}}
    elif node.kind == "target_group":
        props["LoadBalancerArns"], found.outputs = [], {"attached": True}
    elif node.kind == "db_instance":
        props |= {"EngineVersion": "16.1", "AllocatedStorage": 20}
        found.raw = {"DBInstanceStatus": "available", "MasterUserSecret": {}}
    elif node.kind == "db_subnet_group":
        found.outputs, found.handles = {"name": node.name}, [node.name]
    elif node.kind == "records":
        sets = {set_key(one): one for one in props["RecordSets"]}
        return Found(props["Name"], props, marked=True, within="Z1", raw=_Name(sets, ours=set(sets)))
    elif node.kind == "web_acl":
        return None
    elif blank := KINDS[node.kind].blank(node):
        rules = [rule | {"Priority": str(10 * at + 10)} for at, rule in enumerate(props.get("Rules", []))]
        return replace(blank, props=props | ({"Rules": rules} if rules else {}))
    return found


@dataclass
class World:
    """A deployment that has converged on a spec. A test edits `found`, as a person edits AWS."""

    ledger: Ledger = field(default_factory=Ledger)
    found: dict = field(default_factory=dict)
    obstacles: dict = field(default_factory=dict)
    pointers: list = field(default_factory=list)

    @classmethod
    def of(cls, spec):
        world = cls()
        board = Board(goal(spec), world.ledger, KINDS)
        for node in [*board.nodes.values()] * 3:  # each pass fills in more references
            work = board.work(node)
            work.found = world.found[node.identity] = _as_built(work.node, work.tags)
            work.remember()
            work.found = work.found or board.kind(node).blank(node)
            work.entry.parent = node.parent and board.nodes[node.parent].identity
            work.entry.claims = board.kind(node).all_claims(work)
            work.entry.settle()
        world.found = {identity: found for identity, found in world.found.items() if found}
        return world

    def identity(self, key):
        (identity,) = [one for one, entry in self.ledger.entries.items() if entry.node.key == key]
        return identity

    def held(self, key):
        return self.found[self.identity(key)]

    def plan(self, wanted, now=NOW, **terms):
        """Every use also checks that the planner leaves its arguments as they were."""
        wanted = wanted if isinstance(wanted, Goal) else goal(wanted)
        wanted = replace(wanted, is_rollout=bool(self.found), **terms)
        survey = Survey(KINDS, self.found, self.obstacles, self.pointers)
        arguments = wanted, self.ledger, self.found, self.obstacles
        before = copy.deepcopy(arguments)
        planned = plan(wanted, self.ledger, survey, now)
        assert arguments == before
        return Planned(planned, Board(wanted, planned.ledger, KINDS))


@dataclass
class Planned:
    value: object
    board: Board

    @property
    def actions(self):
        return {change.resource: change.action for change in self.value.changes}

    @property
    def refusal(self):
        (reason,) = self.value.refusals
        return reason

    def entry(self, key):
        return self.board.entry(self.board.nodes[key])

    def stages(self, failing=None):
        """Each stage with its keys, in the order that a run takes if every write and wait succeeds."""
        taken = []
        while stages := due(self.board):
            stage = next(one for one in type(next(iter(stages))) if one in stages)
            taken.append((stage, {node.key for node in stages[stage]}))
            for node in stages[stage]:
                if stage == failing:
                    self.board.fail(node, "it never became ready")
                elif stage.only_waits:
                    self.board.entry(node).settle()
                else:
                    self.board.entry(node).finish_write(self.board.kind(node).wait_stage is not None)
        return taken

    def written(self, failing=None):
        """The keys, in the order of their writes."""
        return [key for stage, keys in self.stages(failing) if not stage.only_waits for key in sorted(keys)]
