"""A classic load balancer whose spec names neither subnets nor zones."""

import pytest

from tests.export.helpers import of_type, template_of
from tests.resources.balancing.helpers import classic, converge, refusal, spec_of

SPEC = spec_of(type="classic", listeners=[{"port": 80, "protocol": "TCP"}])


def default_subnets(trimtab):
    return [one for one in trimtab.ec2.describe_subnets()["Subnets"] if one["DefaultForAz"]]


@pytest.mark.slow
def test_it_goes_in_every_zone_of_the_default_vpc(trimtab):
    held = classic(trimtab, converge(trimtab, SPEC)["name"])
    assert len(held["Subnets"]) > 2
    assert sorted(held["Subnets"]) == sorted(one["SubnetId"] for one in default_subnets(trimtab))


@pytest.mark.slow
def test_it_is_refused_where_there_is_no_default_vpc(trimtab):
    for subnet in default_subnets(trimtab):
        trimtab.ec2.delete_subnet(SubnetId=subnet["SubnetId"])
    assert "load_balancers.main: us-east-1 has no default VPC" in refusal(trimtab, {"spec": SPEC})


def test_a_template_asks_for_the_zones_of_its_region():
    template = template_of(SPEC)
    (balancer,) = of_type(template, "::LoadBalancer")
    assert (balancer["AvailabilityZones"], "Subnets" in balancer) == ({"Fn::GetAZs": ""}, False)
    assert list(template["Parameters"]) == ["DefaultVpc"]
