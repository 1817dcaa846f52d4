"""Derived and exact names, other regions and other partitions."""

import pytest

from tests.resources.balancing.helpers import (
    acm_certificate,
    converge,
    has,
    main_of,
    refusal,
    tag_list,
)
from tests.support.driver import example, small_spec
from tests.support.traffic import TYPES, typed_spec
from trimtab.compiler.compile import compile_spec
from trimtab.model.lookups import Facts
from trimtab.model.ownership import Owner
from trimtab.model.revisions import Intent
from trimtab.spec.reader import read_data


class FixedFacts(Facts):
    def __call__(self, lookup):
        return {"id": lookup.query, "vpc": "vpc-00000001", "zone": lookup.query, "name": "example.com"}


def graph_of(name):
    spec = example(name)
    for one in spec["load_balancers"].values():
        del one["dns"]
    graph, refusals = compile_spec(
        read_data(spec), Owner("trimtab", spec["name"]), "us-east-1", FixedFacts(), Intent()
    )
    assert refusals == []
    return graph


# A change to any of these replaces users' resources.
GOLDEN = {
    "web": {
        "lb/front/security-group": "web-front-2c4e580944",
        "lb/front": "web-front-9dd518ff09",
        "lb/front/web-acl": "web-front-9dd518ff09",
        "lb/front/ingress": "web-front-2c4e580944",
        "lb/front/group/app": "web-app-59a7af9646",
        "lb/front/group/app/targets": "web-app-59a7af9646",
        "lb/front/group/api": "web-api-28a6f1d8d8",
        "lb/front/group/api/targets": "web-api-28a6f1d8d8",
        "lb/front/listener/80": "web-front-9dd518ff09:80",
        "lb/front/listener/80/rules": "web-front-9dd518ff09:80",
        "lb/front/listener/443": "web-front-9dd518ff09:443",
        "lb/front/listener/443/rules": "web-front-9dd518ff09:443",
    },
    "network": {
        "lb/api/security-group": "cluster-api-api-d153a4454e",
        "lb/api": "cluster-api-api-c44df84de1",
        "lb/api/ingress": "cluster-api-api-d153a4454e",
        "lb/api/group/controllers": "cluster-api-controlle-63faf50165",
        "lb/api/group/controllers/targets": "cluster-api-controlle-63faf50165",
        "lb/api/listener/443": "cluster-api-api-c44df84de1:443",
    },
    "classic": {
        "lb/shop/security-group": "legacy-shop-5a326f1e0d",
        "lb/shop": "legacy-shop-07de865ee5",
        "lb/shop/ingress": "legacy-shop-5a326f1e0d",
        "lb/shop/listeners": "legacy-shop-07de865ee5",
        "lb/shop/instances": "legacy-shop-07de865ee5",
    },
}
POLICIES = ["legacy-cookie-fc8cd5efa7", "legacy-tls-0656855b72"]


@pytest.mark.parametrize("name", GOLDEN)
def test_keys_and_derived_names_never_change(name):
    assert {key: node.name for key, node in graph_of(name).nodes.items()} == GOLDEN[name]


def test_classic_policy_names_never_change():
    assert list(graph_of("classic").nodes["lb/shop/listeners"].props["Policies"]) == POLICIES


def test_exact_names_are_used_and_rule_out_replacement(trimtab):
    spec = small_spec(dns=False)
    main = main_of(spec)
    main["name"], main["target_groups"]["web"]["name"] = "Front-Door", "Front-Web"
    notes = {change["name"]: change["note"] for change in trimtab.plan(spec)["changes"] if change["note"]}
    assert notes == dict.fromkeys(
        ["Front-Door", "Front-Web"], "it has an exact name, so replacement is impossible"
    )
    converge(trimtab, spec)
    has(trimtab.inventory(), **{"load balancers": ["Front-Door"], "target groups": ["Front-Web"]})

    main |= {"scheme": "internet-facing", "idle_timeout": 5}
    main["target_groups"]["web"]["port"] = 81
    cause = refusal(trimtab, {"spec": spec})
    for field in ("Scheme", "Port"):
        assert f"{field} cannot be changed, and it has an exact name, so replacement is impossible" in cause


@pytest.mark.slow
def test_dropping_exact_names_lets_the_replacement_go_ahead(trimtab):
    spec = small_spec(dns=False)
    main = main_of(spec)
    main["name"], main["target_groups"]["web"]["name"] = "Front-Door", "Front-Web"
    trimtab.apply(spec)
    main["scheme"], main["target_groups"]["web"]["port"] = "internet-facing", 81
    del main["name"], main["target_groups"]["web"]["name"]
    made = converge(trimtab, spec)
    assert [one["LoadBalancerArn"] for one in trimtab.load_balancers()] == [made["arn"]]


def test_a_region_that_is_not_configured_is_refused(trimtab):
    cause = refusal(trimtab, {"spec": small_spec() | {"region": "ap-south-1"}})
    assert "not ap-south-1; add it to the `regions` setting" in cause


@pytest.mark.slow
@pytest.mark.parametrize(
    ("region", "partition"), [("eu-west-1", "aws"), ("us-gov-west-1", "aws-us-gov"), ("cn-north-1", "aws-cn")]
)
def test_a_deployment_stays_in_its_region_and_partition(trimtab, region, partition):
    """A real installation lives in the partition that it manages; the sandbox's reaches them all."""
    sandbox = trimtab.sandbox
    sandbox.install(sandbox.settings.model_copy(update={"regions": (region,)}))
    ec2, elbv2, elb = (sandbox.client(service, region) for service in ("ec2", "elbv2", "elb"))
    subnets = [one["SubnetId"] for one in ec2.describe_subnets()["Subnets"][:2]]
    theirs = elbv2.create_load_balancer(Name="theirs", Subnets=subnets)["LoadBalancers"][0]["LoadBalancerArn"]
    secure = {
        "port": 443,
        "protocol": "HTTPS",
        "certificate": acm_certificate(trimtab, "shop.example.org", region),
    }
    web = {"listeners": [secure | {"forward": "web"}], "target_groups": {"web": {"port": 80}}}
    balancers = {
        "own": {"subnets": subnets, **web},
        "shared": {"existing": theirs, **web},
        "old": {"type": "classic", "subnets": subnets, "listeners": [secure]},
    }
    made = converge(trimtab, {"version": 1, "name": "far", "region": region, "load_balancers": balancers})
    assert made["arn"].startswith(f"arn:{partition}:elasticloadbalancing:{region}:")
    assert len(elbv2.describe_listeners(LoadBalancerArn=theirs)["Listeners"]) == 1
    assert {call.region for call in trimtab.calls()} == {region}

    trimtab.destroy("far")
    assert [one["LoadBalancerArn"] for one in elbv2.describe_load_balancers()["LoadBalancers"]] == [theirs]
    assert elbv2.describe_target_groups()["TargetGroups"] == []
    assert elb.describe_load_balancers()["LoadBalancerDescriptions"] == []


@pytest.mark.slow
@pytest.mark.parametrize("kind", TYPES)
def test_a_move_to_another_vpc_is_a_replacement(trimtab, kind):
    spec = typed_spec(kind, dns=[])
    main = main_of(spec)
    del main.get("target_groups", {"web": main})["web"]["targets"]
    old = converge(trimtab, spec)
    main["subnets"] = [
        one["SubnetId"] for one in trimtab.ec2.describe_subnets()["Subnets"] if one["DefaultForAz"]
    ][:2]
    new = converge(trimtab, spec)
    held = trimtab.inventory()
    assert held["load balancers"] + held["classic"] == [new["name"]] != [old["name"]]


@pytest.mark.slow
def test_one_with_our_derived_name_in_another_vpc_is_not_said_to_have_an_exact_name(trimtab):
    spec = small_spec(dns=False, listeners=[], target_groups={})
    made = converge(trimtab, spec)
    tags = tag_list(trimtab.tags(made["arn"]))
    trimtab.elbv2.delete_load_balancer(LoadBalancerArn=made["arn"])
    subnets = [one["SubnetId"] for one in trimtab.ec2.describe_subnets()["Subnets"] if one["DefaultForAz"]]
    trimtab.elbv2.create_load_balancer(Name=made["name"], Scheme="internal", Subnets=subnets[:2], Tags=tags)
    (reason,) = trimtab.plan(spec)["blocked"]
    assert "VpcId cannot be changed" in reason
    assert "exact name" not in reason
