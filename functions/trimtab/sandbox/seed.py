"""What a new sandbox holds before Trimtab does anything."""

import copy
from dataclasses import dataclass
from functools import cache
from typing import Any

from moto.acm.models import CertBundle

from trimtab.sandbox.account import MOTO_LOCK, Account
from trimtab.sandbox.isolation import REGION

DOMAIN = "example.com"
SECRET = "admin-oidc"
ALARM = "checkout-orders"  # OK until someone sets its state
SECURITY_GROUP = "app-servers"  # empty, and on no instance
_SUBNETS = {
    "public-a": ("10.0.0.0/24", "a"),
    "public-b": ("10.0.1.0/24", "b"),
    "private-a": ("10.0.10.0/24", "a"),
    "private-b": ("10.0.11.0/24", "b"),
}
_INSTANCES = {"app-1": ("private-a", "10.0.10.11"), "app-2": ("private-b", "10.0.11.12")}


@dataclass(frozen=True)
class Seed:
    vpc: str
    subnets: dict[str, str]  # ids by Name tag
    instances: dict[str, str]
    certificate: str
    zone: str  # without "/hostedzone/"
    security_group: str


def plant(account: Account) -> Seed:
    """Straight into moto's backends: every test pays for this."""
    with MOTO_LOCK:
        ec2 = account.backend("ec2")
        vpc = _named(ec2.create_vpc("10.0.0.0/16"), "main")
        subnets = {
            name: _named(ec2.create_subnet(vpc, cidr, availability_zone=REGION + zone), name)
            for name, (cidr, zone) in _SUBNETS.items()
        }
        instances = {
            name: _named(_instance(ec2, subnets[subnet], address), name)
            for name, (subnet, address) in _INSTANCES.items()
        }
        certificate = copy.copy(sample_certificate(account.id))
        certificate.tags, certificate.in_use_by = type(certificate.tags)(), []
        account.backend("acm")._certificates[certificate.arn] = certificate
        zone = account.backend("route53").create_hosted_zone(f"{DOMAIN}.", private_zone=False)
        group = ec2.create_security_group(SECURITY_GROUP, "For the targets", vpc)
        account.backend("secretsmanager").create_secret(
            SECRET, "sample", None, None, None, None, None, [], False
        )
        _alarm(account.backend("cloudwatch"))
        return Seed(vpc, subnets, instances, certificate.arn, zone.resource_id, group.id)


def _alarm(cloudwatch: Any) -> None:
    cloudwatch.put_metric_alarm(
        name=ALARM,
        namespace="Shop",
        metric_name="Orders",
        comparison_operator="LessThanThreshold",
        evaluation_periods=1,
        period=60,
        threshold=1,
        statistic="Sum",
        description="A sample",
        dimensions=[],
        alarm_actions=[],
    )


def _named(resource: Any, name: str) -> str:
    resource.add_tag("Name", name)
    return str(resource.id)


def _instance(ec2: Any, subnet: str, address: str) -> Any:
    reservation = ec2.run_instances(
        "ami-12345678",
        1,
        None,
        [],
        instance_type="t3.micro",
        is_instance_type_default=False,
        region_name=REGION,
        subnet_id=subnet,
        private_ip=address,
    )
    return reservation.instances[0]


@cache
def sample_certificate(account_id: str) -> CertBundle:
    """Making its key takes longer than all the rest of a reset."""
    certificate = CertBundle.generate_cert(f"*.{DOMAIN}", account_id, REGION)
    certificate.status = "ISSUED"
    return certificate
