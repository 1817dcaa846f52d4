"""Subnet groups, and parameter groups for instances and clusters."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from trimtab.aws import batches, pages
from trimtab.model.changes import Diff
from trimtab.model.graph import Props
from trimtab.model.stages import Stage
from trimtab.resources.base import Resource, Scope
from trimtab.resources.kind import Found, Teardown, Work
from trimtab.resources.rds import calls
from trimtab.resources.rds.calls import RDS_TAGS, Noun, patiently, send
from trimtab.resources.tagging import tag_list

_PARAMETER = "Parameters."
_PARAMETERS_PER_CALL = 20
_SWITCHES = {"true": "1", "on": "1", "false": "0", "off": "0"}


class _Group(Resource):
    stage = Stage.PREREQUISITES
    teardown = Teardown.FOUNDATION
    tagging = RDS_TAGS
    noun: ClassVar[Noun]

    def contents(self, scope: Scope, work: Work, described: Any) -> Props:
        raise NotImplementedError

    def observe(self, scope: Scope, work: Work) -> Found | None:
        if not (described := self.noun.describe(scope.aws, work.node.name)):
            return None
        found = self._found(scope, work, described)
        found.untagged = [found.id]
        return found

    def create(self, scope: Scope, work: Work) -> Found:
        request = work.node.props | self.noun.named(work.node.name) | {"Tags": tag_list(work.tags)}
        reply = send(scope.aws, f"create_{self.noun.method}", request)
        return self._found(scope, work, reply[self.noun.field])

    def delete(self, scope: Scope, work: Work) -> None:
        self.noun.delete(scope.aws, work.node.name)

    def _found(self, scope: Scope, work: Work, described: Any) -> Found:
        name, arn = work.node.name, described[f"{self.noun.field}Arn"]
        return Found(arn, self.contents(scope, work, described), {"name": name}, handles=[name, arn])


class SubnetGroup(_Group):
    name = "db_subnet_group"
    noun = calls.SUBNET_GROUP

    def contents(self, scope: Scope, work: Work, described: Any) -> Props:
        return {"SubnetIds": [subnet["SubnetIdentifier"] for subnet in described["Subnets"]]}

    def diff(self, work: Work) -> Diff:
        diff = Diff()
        diff.compare_sets("SubnetIds", work.held.props["SubnetIds"], work.node.props["SubnetIds"])
        return diff

    def update(self, scope: Scope, work: Work) -> None:
        send(scope.aws, "modify_db_subnet_group", work.node.props | self.noun.named(work.node.name))


class ParameterGroup(_Group):
    name = "db_parameter_group"
    noun = calls.PARAMETER_GROUP
    listing: ClassVar[str] = "describe_db_parameters"

    def contents(self, scope: Scope, work: Work, described: Any) -> Props:
        held = self._parameters(scope, work, Source="user")
        # One that is set to its default value is not listed as the user's.
        if unlisted := work.node.props.get("Parameters", {}).keys() - held.keys():
            held |= {name: one for name, one in self._parameters(scope, work).items() if name in unlisted}
        return {"Parameters": {name: one.get("ParameterValue") for name, one in held.items()}}

    def claims(self, work: Work) -> Mapping[str, Collection[str]]:
        return {"parameter": work.node.props["Parameters"]}

    def diff(self, work: Work) -> Diff:
        diff, held, wanted = Diff(), work.held.props["Parameters"], work.node.props["Parameters"]
        for name in sorted(wanted.keys() | (held.keys() & work.claimed("parameter"))):
            if _plain(held.get(name)) != _plain(wanted.get(name)):
                diff.add(_PARAMETER + name, held.get(name), wanted.get(name))
        if foreign := sorted(held.keys() - wanted.keys() - work.claimed("parameter")):
            diff.notes.append(f"parameters that others set stay: {', '.join(foreign)}")
        return diff

    def update(self, scope: Scope, work: Work) -> None:
        catalogue = self._parameters(scope, work)
        changes = [
            _change(name, value, catalogue.get(name, {}))
            for name, value in work.diff.under(_PARAMETER).items()
        ]
        for verb, sets_value in (("modify", True), ("reset", False)):
            chosen = [change for change in changes if ("ParameterValue" in change) == sets_value]
            for batch in batches(chosen, _PARAMETERS_PER_CALL):
                request = self.noun.named(work.node.name) | {"Parameters": batch}
                send(scope.aws, f"{verb}_{self.noun.method}", request)
        static = [change["ParameterName"] for change in changes if change["ApplyMethod"] != "immediate"]
        if static and work.held.owned:  # a group that was only just created has no database yet
            work.warnings.append(f"these take effect at the next reboot: {', '.join(static)}")

    def _parameters(self, scope: Scope, work: Work, **more: str) -> dict[str, Any]:
        with patiently():
            listed = pages(
                scope.aws.rds, self.listing, "Parameters", **self.noun.named(work.node.name), **more
            )
        return {one["ParameterName"]: one for one in listed}


class ClusterParameterGroup(ParameterGroup):
    name = "db_cluster_parameter_group"
    noun = calls.CLUSTER_PARAMETER_GROUP
    listing = "describe_db_cluster_parameters"


def _plain(value: str | None) -> str | None:
    return value and _SWITCHES.get(value.lower(), value)


def _change(name: str, value: str | None, described: Any) -> Props:
    method = "pending-reboot" if described.get("ApplyType") == "static" else "immediate"
    change: Props = {"ParameterName": name, "ApplyMethod": method}
    if value is not None:
        change["ParameterValue"] = _plain(value) if described.get("AllowedValues") == "0,1" else value
    return change
