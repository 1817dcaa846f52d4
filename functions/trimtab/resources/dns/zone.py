"""A hosted zone of our own, and the VPCs that we associate with it."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from botocore.exceptions import ClientError

from trimtab.aws import error_code, ignoring
from trimtab.model.changes import Diff
from trimtab.model.errors import Blocked
from trimtab.model.graph import Props, present
from trimtab.model.markers import plain_name
from trimtab.model.record_sets import name_and_type
from trimtab.resources.base import Scope
from trimtab.resources.dns.reach import undelegating_parent
from trimtab.resources.dns.referenced import ZONE_TAGS, Referenced, as_created, made_for, single_use_reference
from trimtab.resources.dns.zone_contents import contents, staying, still_holds
from trimtab.resources.dns.zone_reads import read_start
from trimtab.resources.kind import Found, Obstacle, Severity, Work


class Zone(Referenced):
    name = "zone"
    tagging = ZONE_TAGS

    def observe(self, scope: Scope, work: Work) -> Found | None:
        found = super().observe(scope, work)
        if found and _is_left_to_others_to_delegate(work):
            servers = list(found.outputs.values())
            found.raw["UndelegatedBy"] = undelegating_parent(scope, found.props["Name"], servers)
        return found

    def get(self, scope: Scope, resource: str) -> Found | None:
        with ignoring("NoSuchHostedZone"):
            reply = scope.aws.route53.get_hosted_zone(Id=resource)
            return _found(reply, reply.get("VPCs", []))
        return None

    def search(self, scope: Scope, work: Work) -> Found | None:
        """Ours; or else one that is in the way: a public namesake, or a private one in one of our VPCs."""
        props = work.node.props
        if "Name" not in props:
            return None
        private = props["HostedZoneConfig"]["PrivateZone"]
        namesakes = [zone for zone in _named(scope, props["Name"]) if _is_private(zone) == private]
        if ours := made_for(scope, work, namesakes):
            return self.get(scope, _bare_id(ours))
        ids = {_bare_id(zone) for zone in namesakes}
        if ids and private:
            ids &= {one for vpc in props["VPCs"] for one in _zones_in(scope, vpc)}
        if len(ids) > 1 and work.adopt:
            raise Blocked(f"cannot tell which {props['Name']} to adopt: {', '.join(sorted(ids))}")
        return self.get(scope, min(ids)) if ids else None

    def claims(self, work: Work) -> Mapping[str, Collection[str]]:
        return {"vpc": _vpcs(work.node.props)}

    def diff(self, work: Work) -> Diff:
        diff, held, wanted = Diff(), _vpcs(work.held.props), _vpcs(work.node.props)
        diff.add("Comment", _comment(work.held.props), _comment(work.node.props))
        ours = held & (wanted | work.claimed("vpc"))
        diff.compare_sets("VPCs", ours, wanted)
        diff.notes = [f"{vpc} was associated by someone else, and stays" for vpc in sorted(held - ours)]
        if parent := work.held.raw.get("UndelegatedBy"):
            diff.notes.append(
                f"no resolver can reach it: {parent} does not delegate to it; set delegate_from"
            )
        return diff

    def create(self, scope: Scope, work: Work) -> Found:
        props = work.node.props
        first = props["VPCs"][:1]  # it takes one; the update adds the rest
        with single_use_reference(scope, work, "HostedZoneAlreadyExists") as reference:
            reply = scope.aws.route53.create_hosted_zone(
                Name=props["Name"],
                CallerReference=reference,
                HostedZoneConfig=props["HostedZoneConfig"],
                **present(VPC=first[0] if first else None),
            )
        if _is_left_to_others_to_delegate(work):
            work.warnings.append(
                "no resolver can reach it until its registrar or parent zone has its name_servers;"
                " give them to it, or set delegate_from"
            )
        return as_created(_found(reply, first))

    def update(self, scope: Scope, work: Work) -> None:
        route53, zone = scope.aws.route53, work.held.id
        if work.diff.touches("Comment"):
            route53.update_hosted_zone_comment(Id=zone, Comment=_comment(work.node.props))
        changes = [change for change in work.diff.fields if change.path == "VPCs"]
        for vpc in [change.after for change in changes if change.after]:
            self._associate(scope, zone, vpc)
        for vpc in [change.before for change in changes if change.before]:  # last: it must keep one
            with ignoring("VPCAssociationNotFound"):
                route53.disassociate_vpc_from_hosted_zone(HostedZoneId=zone, VPC=_vpc(vpc))

    def _associate(self, scope: Scope, zone: str, vpc: str) -> None:
        try:
            scope.aws.route53.associate_vpc_with_hosted_zone(HostedZoneId=zone, VPC=_vpc(vpc))
        except ClientError as error:
            # A retry after a lost reply conflicts with the first try.
            now = self.get(scope, zone) if error_code(error) == "ConflictingDomainExists" else None
            if not (now and vpc in _vpcs(now.props)):
                raise

    def guard(self, scope: Scope, work: Work) -> list[Obstacle]:
        labels = list(staying(scope, work.held.id, work.held.props["Name"]))
        return [Obstacle(still_holds(labels), Severity.DEPENDED_ON)] if labels else []

    def delete(self, scope: Scope, work: Work) -> None:
        if others := contents(read_start(scope, work.held.id), work.held.props["Name"]):
            raise Blocked(still_holds([name_and_type(one) for one in others]))
        with ignoring("NoSuchHostedZone"):
            scope.aws.route53.delete_hosted_zone(Id=work.held.id)


def _is_left_to_others_to_delegate(work: Work) -> bool:
    """Only a zone that the spec delegates to lingers, for the TTL of its NS record."""
    config = work.node.props.get("HostedZoneConfig")
    return bool(config and not config["PrivateZone"] and not work.node.options.linger)


def _found(reply: Any, vpcs: list[Any]) -> Found:
    zone = reply["HostedZone"]
    zone_id = _bare_id(zone)
    props = {"Name": plain_name(zone["Name"]), "HostedZoneConfig": zone.get("Config", {}), "VPCs": vpcs}
    servers = reply.get("DelegationSet", {}).get("NameServers", [])
    outputs = {f"name_server_{index}": server for index, server in enumerate(servers)}
    return Found(zone_id, props, outputs, handles=[zone_id], untagged=[zone_id], raw=zone)


def _named(scope: Scope, name: str) -> Iterator[Any]:
    position: Props = {"DNSName": name}
    while True:
        page = scope.aws.route53.list_hosted_zones_by_name(**position)
        yield from (zone for zone in page["HostedZones"] if plain_name(zone["Name"]) == name)
        if not page["IsTruncated"] or plain_name(page["NextDNSName"]) != name:
            return
        position["HostedZoneId"] = page["NextHostedZoneId"]


def _zones_in(scope: Scope, vpc: Props) -> Iterator[str]:
    position: Props = {}
    while True:
        page = scope.aws.route53.list_hosted_zones_by_vpc(**vpc, **position)
        yield from (zone["HostedZoneId"] for zone in page["HostedZoneSummaries"])
        if not page.get("NextToken"):
            return
        position = {"NextToken": page["NextToken"]}


def _bare_id(zone: Any) -> str:
    return str(zone["Id"]).removeprefix("/hostedzone/")


def _is_private(zone: Any) -> bool:
    return bool(zone.get("Config", {}).get("PrivateZone"))


def _comment(props: Props) -> str:
    return str(props["HostedZoneConfig"].get("Comment", ""))


def _vpcs(props: Props) -> set[str]:
    return {f"{vpc['VPCRegion']}/{vpc['VPCId']}" for vpc in props["VPCs"]}


def _vpc(text: str) -> Any:
    region, _, vpc = text.partition("/")
    return {"VPCRegion": region, "VPCId": vpc}
