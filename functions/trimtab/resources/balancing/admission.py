"""Whether security groups are why targets fail their checks. AWS says only that a check timed out."""

from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import ip_network
from typing import Any

from botocore.exceptions import ClientError

from trimtab.aws import pages
from trimtab.model.group_rules import each_rule
from trimtab.resources.balancing.classic_load_balancer import describe_classic
from trimtab.resources.balancing.health import Health
from trimtab.resources.base import Scope
from trimtab.resources.network.compute import instances_by_id
from trimtab.resources.network.lookups import groups_by_id

# Any other reason shows that the check was answered. A classic load balancer gives none.
_UNANSWERED = ("Target.Timeout", "Target.FailedHealthChecks", "UnhealthyThreshold")


@dataclass(frozen=True)
class _End:
    groups: list[str]
    addresses: list[str]  # ranges that it is somewhere in


def shut_out(scope: Scope, holder: str, members: list[Health]) -> str:
    """To follow a summary of their health, for the first that never answered. Empty if it cannot tell."""
    member = next((one for one in members if any(word in one.reason for word in _UNANSWERED)), None)
    try:
        reason = member and _reason(scope, holder, member)
    except ClientError:  # the wait has its own reason, and must not end for want of a hint
        return ""
    return f"; {reason}" if reason else ""


def _reason(scope: Scope, holder: str, member: Health) -> str | None:
    name = member.target["Id"]
    checker = _modern(scope, holder, member) if holder.startswith("arn:") else _classic(scope, holder)
    if not checker:
        return None
    ours, subnets, vpc, port = checker
    if not (target := _target(scope, name, vpc)):
        return None
    groups = groups_by_id(scope.aws, [*ours, *target.groups])
    if groups.keys() != {*ours, *target.groups}:
        return None
    ranges = [one["CidrBlock"] for one in scope.aws.ec2.describe_subnets(SubnetIds=subnets)["Subnets"]]
    if not _allows((groups[one]["IpPermissions"] for one in target.groups), port, _End(ours, ranges)):
        names = ", ".join(f"{groups[one]['GroupName']} ({one})" for one in target.groups)
        return (
            f"the security groups of {name} do not admit the load balancer on port {port}: {names};"
            " list one in `open`"
        )
    if ours and not _allows((groups[one].get("IpPermissionsEgress", []) for one in ours), port, target):
        return f"the load balancer's security groups do not let it reach {name} on port {port}; see `egress`"
    return None


_Checker = tuple[list[str], list[str], str, int]  # its security groups, subnets and VPC; the check's port


def _modern(scope: Scope, arn: str, member: Health) -> _Checker | None:
    elbv2 = scope.aws.elbv2
    group = elbv2.describe_target_groups(TargetGroupArns=[arn])["TargetGroups"][0]
    if not (arns := group.get("LoadBalancerArns")) or "Port" not in group:
        return None
    balancer = elbv2.describe_load_balancers(LoadBalancerArns=arns)["LoadBalancers"][0]
    checked = group.get("HealthCheckPort", "")
    port = int(checked) if checked.isdigit() else member.target.get("Port", group["Port"])
    subnets = [zone["SubnetId"] for zone in balancer["AvailabilityZones"]]
    return balancer.get("SecurityGroups", []), subnets, balancer["VpcId"], port


def _classic(scope: Scope, name: str) -> _Checker | None:
    if not (balancer := describe_classic(scope, name)):
        return None
    port = int(balancer["HealthCheck"]["Target"].partition(":")[2].partition("/")[0])
    return balancer["SecurityGroups"], balancer["Subnets"], balancer["VPCId"], port


def _target(scope: Scope, name: str, vpc: str) -> _End | None:
    if name.startswith("arn:"):
        balancer = scope.aws.elbv2.describe_load_balancers(LoadBalancerArns=[name])["LoadBalancers"][0]
        return _End(balancer["SecurityGroups"], ["0.0.0.0/0"])  # its addresses change
    if name.startswith("i-"):
        instance = instances_by_id(scope.aws, [name]).get(name, {})
        groups, address = instance.get("SecurityGroups", []), instance.get("PrivateIpAddress", "")
    else:
        filters = [
            {"Name": "addresses.private-ip-address", "Values": [name]},
            {"Name": "vpc-id", "Values": [vpc]},
        ]
        interfaces = pages(scope.aws.ec2, "describe_network_interfaces", "NetworkInterfaces", Filters=filters)
        groups, address = [group for one in interfaces for group in one.get("Groups", [])], name
    return _End([one["GroupId"] for one in groups], [address]) if groups and address else None


def _allows(permissions: Iterable[list[Any]], port: int, other: _End) -> bool:
    """In doubt it does: a prefix list may hold any address."""
    return any(
        peer in other.groups
        or peer.startswith("pl-")
        or ("/" in peer and any(ip_network(peer).overlaps(ip_network(one)) for one in other.addresses))
        for held in permissions
        for peer, rule, _ in each_rule(held)
        if rule["IpProtocol"] == "-1"
        or (rule["IpProtocol"] == "tcp" and rule["FromPort"] <= port <= rule["ToPort"])
    )
