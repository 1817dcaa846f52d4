"""Every kind of lookup."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from trimtab.aws import Aws, concurrently
from trimtab.model.lookups import Answer, Lookup
from trimtab.resources.balancing import certificates
from trimtab.resources.balancing import lookups as load_balancers
from trimtab.resources.dns import addresses
from trimtab.resources.dns import lookups as zones
from trimtab.resources.network import compute
from trimtab.resources.network import lookups as network
from trimtab.resources.rds.registry import DATABASE_FINDERS

_FINDERS: dict[str, Callable[[Aws, Sequence[Lookup]], list[Answer]]] = {
    "subnet": network.subnets,
    "default_subnet": network.default_subnets,
    "vpc": network.vpcs,
    "security_group": network.security_groups,
    "elastic_ip": network.elastic_ips,
    "instance": compute.instances,
    "scaling_group": compute.scaling_groups,
    "function": compute.functions,
    "certificate": certificates.certificates,
    "load_balancer": load_balancers.load_balancers,
    "listener": load_balancers.listeners,
    "instance_address": addresses.instance_addresses,
    "all_vpcs": addresses.all_vpcs,
    "zone": zones.zones,
    "zone_of": zones.zones_of,
    **DATABASE_FINDERS,
}


def look_up(aws: Aws, lookups: Sequence[Lookup]) -> list[Answer]:
    groups = defaultdict(list)
    for lookup in lookups:
        groups[lookup.kind, lookup.region].append(lookup)

    def find(group: list[Lookup]) -> dict[str, Answer]:
        answers = _FINDERS[group[0].kind](aws.in_region(group[0].region), group)
        return {lookup.key: answer for lookup, answer in zip(group, answers, strict=True)}

    answers = {key: answer for found in concurrently(find, groups.values()) for key, answer in found.items()}
    return [answers[lookup.key] for lookup in lookups]
