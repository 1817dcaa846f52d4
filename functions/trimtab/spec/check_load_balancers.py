"""Checks of a load balancer's own settings."""

from trimtab.spec.check_attributes import check_attributes
from trimtab.spec.check_guards import check_guards
from trimtab.spec.check_ingress import check_doors
from trimtab.spec.check_listeners import check_listeners
from trimtab.spec.check_target_groups import (
    check_balancer_targets,
    check_classic_backend,
    check_target_groups,
)
from trimtab.spec.checking import Place, check, distinct, exactly_one, forbid
from trimtab.spec.ingress import listed
from trimtab.spec.load_balancers import LoadBalancer, Subnet
from trimtab.spec.root import Spec

MAX_SECURITY_GROUPS = 5

_OWNER_ONLY = (
    *("name", "scheme", "subnets", "availability_zones", "ip_address_type", "allow_from", "security_groups"),
    *("idle_timeout", "cross_zone", "deletion_protection", "access_logs", "attributes", "tags"),
    *("privatelink_ingress", "open", "drain", "stickiness", "health_check", "waf"),
)
_PER_GROUP = ("targets", "auto_scaling_groups", "open", "drain", "stickiness", "health_check")


@check
def check_load_balancers(spec: Spec, at: Place) -> None:
    balancers = [(balancer, at[name]) for name, balancer in spec.load_balancers.items()]
    for balancer, place in balancers:
        _settings(spec, balancer, place)
        _fits_type(balancer, place)
        check_doors(spec, balancer, place)
        _proxy_protocol(balancer, place["listeners"])
        check_listeners(balancer, place["listeners"])
        check_guards(balancer, place)
        check_target_groups(balancer, place["target_groups"])
        check_balancer_targets(spec, balancer, place["target_groups"])
        check_classic_backend(balancer, place)
    distinct(balancers, lambda it: it.name and (it.name.lower(), it.type == "classic"), "name", "rename one")
    groups = (
        (group, place["target_groups"][name])
        for balancer, place in balancers
        for name, group in balancer.target_groups.items()
    )
    distinct(groups, lambda group: group.name and group.name.lower(), "name", "rename one")


@check
def _settings(spec: Spec, balancer: LoadBalancer, at: Place) -> None:
    if balancer.existing:
        _existing(spec, balancer, at)
        return
    for each in (_name, _placement, _address_type, _limits, _access_logs, _attributes):
        each(balancer, at)


@check
def _existing(spec: Spec, balancer: LoadBalancer, at: Place) -> None:
    forbid(balancer, at, _OWNER_ONLY, "an existing load balancer", "its owner sets this; remove it")
    if not (existing := balancer.existing):
        return
    exactly_one(existing, at["existing"], ("arn", "name", "tags"))
    if existing.type not in (None, balancer.type):
        at["type"].refuse(f"the ARN's type is {existing.type}", "remove type, or correct the ARN")
    if existing.arn and spec.region not in (None, region := existing.arn.split(":")[3]):
        at["existing"].refuse(f"is in {region}, and the deployment in {spec.region}", f"set region: {region}")


@check
def _fits_type(balancer: LoadBalancer, at: Place) -> None:
    kind = balancer.described
    if balancer.type != "network":
        forbid(balancer, at, ["privatelink_ingress"], kind, "only type: network has this")
    if balancer.type == "classic":
        forbid(balancer, at, ["target_groups"], kind, "put targets on the load balancer itself")
        forbid(balancer, at, ["deletion_protection"], kind, "AWS has none for this type; remove it")
        return
    forbid(balancer, at, _PER_GROUP, kind, "move it to a target group, or set type: classic")
    forbid(balancer, at, ["availability_zones"], kind, "give subnets")
    if balancer.type == "network":
        forbid(balancer, at, ["idle_timeout"], kind)
    elif balancer.cross_zone is False:
        at["cross_zone"].refuse(
            f"is always on for {kind}",
            "remove it, or set the attribute load_balancing.cross_zone.enabled on a target group",
        )


@check
def _name(balancer: LoadBalancer, at: Place) -> None:
    if balancer.name and balancer.name.lower().startswith("internal-"):
        at["name"].refuse("AWS keeps names that start with internal- for itself", "choose another")


@check
def _placement(balancer: LoadBalancer, at: Place) -> None:
    subnets = list(at["subnets"].each(balancer.subnets))
    for subnet, place in subnets:
        _addresses(balancer, subnet, place)
    distinct(subnets, lambda it: it.subnet, "subnet", "give one subnet for each availability zone")
    distinct(subnets, lambda it: it.elastic_ip, "Elastic IP", "give each subnet its own")
    if balancer.type == "classic":
        if subnets or balancer.availability_zones:
            exactly_one(balancer, at, ("subnets", "availability_zones"))
    elif len(subnets) < (least := 2 if balancer.type == "application" else 1):
        need = "subnets in two availability zones" if least == 2 else "a subnet"
        at["subnets"].refuse(f"{balancer.described} needs {need}", "list them like [private-a, private-b]")


@check
def _addresses(balancer: LoadBalancer, subnet: Subnet, at: Place) -> None:
    if balancer.type != "network":
        forbid(subnet, at, ("elastic_ip", "private_address"), balancer.described, "set type: network")
    elif balancer.scheme == "internal":
        forbid(subnet, at, ["elastic_ip"], "an internal load balancer", "set scheme: internet-facing")
        if ":" in (subnet.private_address or ""):
            at["private_address"].refuse("must be an IPv4 address", "choose one in the subnet's range")
    else:
        forbid(subnet, at, ["private_address"], "an internet-facing load balancer", "use elastic_ip")


@check
def _address_type(balancer: LoadBalancer, at: Place) -> None:
    if balancer.ip_address_type != "ipv4" and balancer.type == "classic":
        at["ip_address_type"].refuse("a classic load balancer has only IPv4", "remove it")
    elif balancer.ip_address_type == "dualstack-without-public-ipv4" and (
        balancer.type != "application" or balancer.scheme == "internal"
    ):
        at["ip_address_type"].refuse("needs an internet-facing application load balancer", "use dualstack")
    elif balancer.ip_address_type != "ipv4" and any("UDP" in one.protocol for one in balancer.listeners):
        at["ip_address_type"].refuse(
            "UDP on dual-stack needs IPv6 source NAT prefixes, which Trimtab does not set",
            "use ipv4, or put the UDP listeners on a load balancer of their own",
        )


@check
def _limits(balancer: LoadBalancer, at: Place) -> None:
    if len(listed(balancer.security_groups)) >= MAX_SECURITY_GROUPS:
        at["security_groups"].refuse(
            f"AWS attaches at most {MAX_SECURITY_GROUPS} groups, and one is Trimtab's own", "list fewer"
        )
    if balancer.type == "classic" and (balancer.idle_timeout or 0) > 3600:
        at["idle_timeout"].refuse("is too long for a classic load balancer", "use 1 to 3600 seconds")


@check
def _access_logs(balancer: LoadBalancer, at: Place) -> None:
    if not (logs := balancer.access_logs):
        return
    at = at["access_logs"]
    if balancer.type != "classic":
        forbid(logs, at, ["interval"], balancer.described, "it writes every 5 minutes; remove it")
    elif logs.interval not in (300, 3600):
        at["interval"].refuse(f"{logs.interval} seconds is not an interval that AWS offers", "use 5m or 60m")
    if logs.prefix != logs.prefix.strip("/") or "AWSLogs" in logs.prefix:
        at["prefix"].refuse("AWS adds /AWSLogs/ itself", "leave out AWSLogs, and slashes at either end")


@check
def _attributes(balancer: LoadBalancer, at: Place) -> None:
    check_attributes(balancer.attributes, "load balancer", balancer.type, at["attributes"])
    for key in balancer.attributes:
        if key.startswith("ipv6.") and balancer.type != "classic" and balancer.ip_address_type == "ipv4":
            at["attributes"][key].refuse("needs IPv6", "remove it, or set ip_address_type: dualstack")


@check
def _proxy_protocol(balancer: LoadBalancer, at: Place) -> None:
    by_port: dict[int, bool] = {}
    for listener, place in at.each(balancer.listeners):
        field, port, is_on = ["proxy_protocol"], listener.effective_target_port, bool(listener.proxy_protocol)
        if balancer.type != "classic":
            hint = "set it on the target group" if balancer.type == "network" else "read X-Forwarded-For"
            forbid(listener, place, field, balancer.described, hint)
        elif balancer.existing:
            forbid(listener, place, field, "an existing load balancer", "its owner sets this; remove it")
        elif is_on and listener.protocol not in ("TCP", "SSL"):
            forbid(listener, place, field, f"{listener.protocol} listeners", "read X-Forwarded-For")
        elif by_port.setdefault(port, is_on) != is_on:
            place["proxy_protocol"].refuse(
                f"differs from another listener's, and AWS sets it for target port {port} as a whole",
                "give both the same, or use another target_port",
            )
