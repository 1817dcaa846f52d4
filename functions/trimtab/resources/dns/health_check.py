"""A Route 53 health check. Its props are its HealthCheckConfig; its name covers what cannot be updated."""

from ipaddress import ip_address
from typing import Any

from botocore.exceptions import ClientError

from trimtab.aws import error_code, ignoring, pages
from trimtab.model.changes import Diff
from trimtab.model.errors import Blocked, NotYet
from trimtab.model.graph import Props, known, present
from trimtab.model.markers import plain_name
from trimtab.model.record_sets import CHECKER_REGIONS
from trimtab.resources.base import Scope
from trimtab.resources.dns.referenced import (
    CHECK_TAGS,
    Referenced,
    as_created,
    made_for,
    single_use_reference,
)
from trimtab.resources.dns.zone_reads import read_zone
from trimtab.resources.kind import Found, Role, Work

# An update keeps what it leaves out, so these have to be cleared by name.
_RESETTABLE = ("FullyQualifiedDomainName", "Regions", "ResourcePath")


class HealthCheck(Referenced):
    name = "health_check"
    roles = Role.STEERS_NAME
    tagging = CHECK_TAGS

    def get(self, scope: Scope, resource: str) -> Found | None:
        with ignoring("NoSuchHealthCheck"):
            return _found(scope.aws.route53.get_health_check(HealthCheckId=resource)["HealthCheck"])
        return None

    def search(self, scope: Scope, work: Work) -> Found | None:
        check = made_for(scope, work, all_checks(scope))
        return _found(check) if check else None

    def diff(self, work: Work) -> Diff:
        diff = Diff()
        diff.compare(_plain(work.held.props), dict.fromkeys(_RESETTABLE) | _plain(work.node.props))
        if work.held.props.get("Disabled"):
            diff.notes.append("someone has disabled it, so it counts as healthy")
        return diff

    def create(self, scope: Scope, work: Work) -> Found:
        config: Any = work.node.props
        with single_use_reference(scope, work, "HealthCheckAlreadyExists") as reference:
            reply = scope.aws.route53.create_health_check(CallerReference=reference, HealthCheckConfig=config)
        return as_created(_found(reply["HealthCheck"]))

    def update(self, scope: Scope, work: Work) -> None:
        changed = {c.path: c.after for c in work.diff.fields if c.path in (*work.node.props, *_RESETTABLE)}
        reset = [name for name, value in changed.items() if value is None]
        try:
            scope.aws.route53.update_health_check(
                HealthCheckId=work.held.id,
                HealthCheckVersion=work.held.raw["HealthCheckVersion"],
                **present(**changed, ResetElements=reset or None),
            )
        except ClientError as error:
            if error_code(error) == "HealthCheckVersionMismatch":
                raise NotYet("it changed after it was read") from error
            raise

    def delete(self, scope: Scope, work: Work) -> None:
        """Route 53 lets a check go while records use it, and they then count as healthy for ever."""
        check = work.held.id
        users = {
            f"the record {plain_name(one['Name'])}"
            for zone_id in scope.zones
            for one in read_zone(scope, zone_id)
            if one.get("HealthCheckId") == check
        } | {
            f"the health check {other['Id']}"
            for other in all_checks(scope)
            if check in other["HealthCheckConfig"].get("ChildHealthChecks", [])
        }
        if users:
            raise Blocked(f"it is still used by {', '.join(sorted(users)[:10])}")
        with ignoring("NoSuchHealthCheck"):
            scope.aws.route53.delete_health_check(HealthCheckId=check)


def all_checks(scope: Scope) -> list[Any]:
    """They cannot be filtered. One page holds five times the default quota."""
    paging = {"PageSize": 1000}
    return scope.reads.once(
        "health checks",
        lambda: pages(scope.aws.route53, "list_health_checks", "HealthChecks", PaginationConfig=paging),
    )


def _found(check: Any) -> Found:
    return Found(
        check["Id"], check["HealthCheckConfig"], handles=[check["Id"]], untagged=[check["Id"]], raw=check
    )


def _plain(config: Props) -> Props:
    plain = {"Inverted": False, "EnableSNI": False, "MeasureLatency": False} if "Port" in config else {}
    result: Props = plain | {key: sorted(v) if isinstance(v, list) else v for key, v in config.items()}
    # A check that names no regions may read back with all of them.
    if not result.get("Regions") or set(CHECKER_REGIONS).issubset(result["Regions"]):
        result.pop("Regions", None)
    if host := result.get("FullyQualifiedDomainName"):
        result["FullyQualifiedDomainName"] = plain_name(host)
    if (address := result.get("IPAddress")) and known(address):
        result["IPAddress"] = str(ip_address(address))
    return result
