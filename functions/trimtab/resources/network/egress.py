"""Withdraws the rules by which EC2 lets a new security group reach anything. Ours are `group_rule`s."""

from collections.abc import Collection, Mapping

from trimtab.aws import ignoring
from trimtab.model.changes import Diff
from trimtab.model.graph import Node
from trimtab.model.group_rules import ALL_EGRESS, each_rule, rule_mark, rules_by_key
from trimtab.model.stages import Stage
from trimtab.resources.base import Resource, Scope
from trimtab.resources.kind import Found, Teardown, Work
from trimtab.resources.network.group_rule import OUTWARD, revoke
from trimtab.resources.network.security_group import describe_group

_DEFAULTS = rules_by_key(ALL_EGRESS, "to")
_FOR_IPV4, _ = _DEFAULTS


class Egress(Resource):
    name = "egress"
    stage = Stage.PREREQUISITES
    teardown = Teardown.RULE  # they are back before the rules that stood in for them go
    located_by = ("GroupId",)

    def observe(self, scope: Scope, work: Work) -> Found | None:
        if not (group := describe_group(scope, work.node.name, work.node.options.vpc)):
            return None
        held = each_rule(group.get(OUTWARD, []))
        unmarked = [rule for _, rule, description in held if description != rule_mark(scope.owner)]
        return Found("", {}, raw=set(rules_by_key(unmarked, "to")))

    def blank(self, node: Node) -> Found:
        return Found("", {}, raw={_FOR_IPV4})

    def claims(self, work: Work) -> Mapping[str, Collection[str]]:
        return {"default": work.claimed("default") | {_FOR_IPV4} | (work.held.raw & _DEFAULTS.keys())}

    def diff(self, work: Work) -> Diff:
        diff, held = Diff(), work.held.raw
        diff.compare_sets("Allow", held & _DEFAULTS.keys(), rules_by_key(work.node.props[OUTWARD], "to"))
        if foreign := sorted(held - _DEFAULTS.keys()):
            diff.notes.append(f"rules that others added stay: {', '.join(foreign)}")
        return diff

    def update(self, scope: Scope, work: Work) -> None:
        for change in work.diff.fields:
            if change.after:
                _authorize(scope, work, change.after)
            else:
                revoke(scope, work.node.props["GroupId"], OUTWARD, _DEFAULTS[change.before])

    def delete(self, scope: Scope, work: Work) -> None:
        """Reached only when the group stays."""
        for key in sorted(work.claimed("default") - work.held.raw):
            _authorize(scope, work, key)


def _authorize(scope: Scope, work: Work, key: str) -> None:
    with ignoring("InvalidPermission.Duplicate"):
        scope.aws.ec2.authorize_security_group_egress(
            GroupId=work.node.props["GroupId"], IpPermissions=[_DEFAULTS[key]]
        )
