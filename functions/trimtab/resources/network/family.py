"""The kinds, sources and lookups of a network."""

from trimtab.resources.family import Drift, Family
from trimtab.resources.network import compute, default_vpc, discovery, lookups
from trimtab.resources.network.ingress import Ingress
from trimtab.resources.network.security_group import SecurityGroup

NETWORK = Family(
    kinds=(SecurityGroup, Ingress),
    sources=(discovery.SecurityGroups,),
    finders={
        "subnet": lookups.subnets,
        "default_subnet": lookups.default_subnets,
        "default_subnets": default_vpc.every_default_subnet,
        "vpc": lookups.vpcs,
        "security_group": lookups.security_groups,
        "elastic_ip": lookups.elastic_ips,
        "instance": compute.instances,
        "scaling_group": compute.scaling_groups,
        "function": compute.functions,
    },
    drift={
        SecurityGroup: Drift({"ec2": "DeleteSecurityGroup"}),
        Ingress: Drift({"ec2": "ModifySecurityGroupRules RevokeSecurityGroupIngress"}),
    },
)
