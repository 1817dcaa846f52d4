"""One rule in a security group that may be someone else's. Its description says whether we added it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from trimtab.aws import ignoring
from trimtab.model.changes import Diff
from trimtab.model.errors import Blocked
from trimtab.model.graph import Node, Props
from trimtab.model.group_rules import described, each_rule, rules_by_key
from trimtab.model.stages import Stage
from trimtab.resources.base import Resource, Scope
from trimtab.resources.kind import Found, Teardown, Work
from trimtab.resources.network.lookups import groups_by_id

INWARD, OUTWARD = "IpPermissions", "IpPermissionsEgress"


def revoke(scope: Scope, group: str, way: str, rule: Any) -> None:
    ec2 = scope.aws.ec2
    call = ec2.revoke_security_group_egress if way == OUTWARD else ec2.revoke_security_group_ingress
    with ignoring("InvalidPermission.NotFound", "InvalidGroup.NotFound"):
        call(GroupId=group, IpPermissions=[rule])


class GroupRule(Resource):
    """An equal rule of someone else's serves as well, and stays theirs."""

    name = "group_rule"
    stage = Stage.PREREQUISITES
    teardown = Teardown.FOUNDATION
    located_by = ("GroupId",)

    def observe_all(self, scope: Scope, works: Sequence[Work]) -> list[Found | None]:
        groups = groups_by_id(scope.aws, (work.node.props["GroupId"] for work in works))

        def find(props: Props) -> Found | None:
            if not (group := groups.get(props["GroupId"])):
                return None
            held = each_rule(group.get(_way(props), []))
            descriptions = [text for _, rule, text in held if rule == _rule(props)]
            return Found(
                "", props if descriptions else {}, raw={"ours": props["Description"] in descriptions}
            )

        return [find(work.node.props) for work in works]

    def blank(self, node: Node) -> Found:
        return Found("", {})

    def claims(self, work: Work) -> Mapping[str, Collection[str]]:
        is_theirs = work.held.props and not work.held.raw["ours"]
        return {"rule": [] if is_theirs else ["added"]}

    def diff(self, work: Work) -> Diff:
        diff, props = Diff(), work.node.props
        if not work.held.props:
            wanted = rules_by_key([_rule(props)], "to" if OUTWARD in props else "from")
            diff.compare_sets("Allow", [], wanted)
        return diff

    def update(self, scope: Scope, work: Work) -> None:
        ec2, props = scope.aws.ec2, work.node.props
        if not work.held.raw and OUTWARD not in props:  # one of our own may only be late to show
            raise Blocked(f"the security group {props['GroupId']} no longer exists; correct `open`")
        call = (
            ec2.authorize_security_group_egress if OUTWARD in props else ec2.authorize_security_group_ingress
        )
        rule: Any = described(_rule(props), props["Description"])
        call(GroupId=props["GroupId"], IpPermissions=[rule])

    def delete(self, scope: Scope, work: Work) -> None:
        props = work.node.props
        if work.held.raw["ours"]:
            revoke(scope, props["GroupId"], _way(props), _rule(props))


def _way(props: Props) -> str:
    return OUTWARD if OUTWARD in props else INWARD


def _rule(props: Props) -> Any:
    return props[_way(props)][0]
