import pytest

from tests.resources.dns.helpers import assert_no_dns_left, dns_spec, plain_record, tags, values, zones
from tests.support.proxy import Fault

WWW = {"name": "www.shop.example.com", "values": ["192.0.2.1"]}


def vpcs_of(trimtab, zone):
    return {(one["VPCRegion"], one["VPCId"]) for one in trimtab.route53.get_hosted_zone(Id=zone)["VPCs"]}


def new_vpc(trimtab, name, region="us-east-1"):
    named = [{"ResourceType": "vpc", "Tags": [{"Key": "Name", "Value": name}]}]
    ec2 = trimtab.sandbox.client("ec2", region)
    return region, ec2.create_vpc(CidrBlock="10.9.0.0/16", TagSpecifications=named)["Vpc"]["VpcId"]


def test_a_private_zone_follows_its_vpcs_and_leaves_other_peoples_associations(trimtab):
    main, west, theirs = (
        ("us-east-1", trimtab.seed.vpc),
        new_vpc(trimtab, "west", "us-west-2"),
        new_vpc(trimtab, "x"),
    )
    settings = {"vpcs": ["main", {"vpc": "west", "region": "us-west-2"}], "comment": "first"}
    many = {f"key{n}": "v" for n in range(12)}
    spec = dns_spec(
        {"name": "a.example.com", "instance": "app-1"},
        {"name": "a.example.com", "values": ["192.0.2.1"], "private": False},
        zones={"example.com": settings},
        tags=many,
    )
    trimtab.proxy.faults.append(Fault("drop", action="AssociateVPCWithHostedZone"))
    outputs = trimtab.apply(spec)["outputs"]
    [zone] = zones(trimtab)
    assert outputs["zones"] == {"example.com": {"id": zone}}
    assert vpcs_of(trimtab, zone) == {main, west}
    assert many.items() < tags(trimtab, "hostedzone", zone).items()
    assert values(*trimtab.records("a.example.com", zone)) == ["10.0.10.11"]
    assert values(*trimtab.records("a.example.com")) == ["192.0.2.1"]

    trimtab.route53.associate_vpc_with_hosted_zone(
        HostedZoneId=zone, VPC={"VPCRegion": theirs[0], "VPCId": theirs[1]}
    )
    settings.update(vpcs=settings["vpcs"][1:], comment="second")
    spec["tags"] = {}
    assert theirs[1] in "".join(trimtab.apply(spec)["warnings"])
    assert vpcs_of(trimtab, zone) == {west, theirs}
    assert zones(trimtab)[zone]["Config"]["Comment"] == "second"
    assert not many.keys() & tags(trimtab, "hostedzone", zone).keys()
    trimtab.assert_in_sync(spec)


@pytest.mark.slow
def test_a_zone_for_all_vpcs_takes_in_a_new_one(trimtab):
    west = new_vpc(trimtab, "west", "us-west-2")
    trimtab.apply(dns_spec(zones={"corp.internal": {"all_vpcs": True}}))
    [zone] = zones(trimtab)
    before = vpcs_of(trimtab, zone)
    assert {west, ("us-east-1", trimtab.seed.vpc)} < before

    later = new_vpc(trimtab, "later")
    trimtab.reconcile("app")
    assert vpcs_of(trimtab, zone) == before | {later}


@pytest.mark.slow
def test_a_namesake_is_a_conflict_only_if_it_is_public_or_shares_a_vpc(trimtab):
    new_vpc(trimtab, "other")
    trimtab.apply(dns_spec(zones={"corp.internal": {"vpcs": ["main"]}}, name="first"))
    trimtab.apply(dns_spec(zones={"corp.internal": {"vpcs": ["other"]}}, name="second"))
    third = dns_spec(zones={"corp.internal": {"vpcs": ["main"]}, "example.com": {}}, name="third")
    cause = trimtab.run({"spec": third}).failed("Blocked")
    assert "belongs to deployment first" in cause
    assert f"{trimtab.seed.zone} and was not made by Trimtab" in cause

    new_vpc(trimtab, "free")
    third["zones"] = {"corp.internal": {"vpcs": ["free"]}}
    trimtab.apply(third)
    assert len(zones(trimtab)) == 3
    assert tags(trimtab, "hostedzone", trimtab.seed.zone) == {}


def test_a_foreign_record_keeps_the_zone_and_its_delegation(trimtab):
    trimtab.apply(dns_spec(WWW, zones={"shop.example.com": {"delegate_from": "example.com"}}))
    [zone] = zones(trimtab)
    validation = plain_record("_abc.shop.example.com.", "CNAME", "_def.acm-validations.aws")
    trimtab.change_record("CREATE", validation, zone)

    cause = trimtab.run({"action": "destroy", "name": "app"}).failed("Blocked")
    assert "_abc.shop.example.com (CNAME)" in cause
    assert validation in trimtab.records(zone=zone)
    assert [one["Type"] for one in trimtab.records("shop.example.com")] == ["NS"]

    trimtab.change_record("DELETE", validation, zone)
    trimtab.destroy("app")
    assert_no_dns_left(trimtab)


@pytest.mark.slow
def test_a_name_resolves_throughout_its_move_into_a_delegated_zone(trimtab):
    trimtab.apply(dns_spec(WWW))
    answered_by = []

    def resolve(call):
        if call.write and call.service == "route53":
            is_delegated = trimtab.records("shop.example.com")
            zone = next(iter(zones(trimtab))) if is_delegated else trimtab.seed.zone
            answered_by.append(zone if trimtab.records(WWW["name"], zone) else None)

    trimtab.proxy.on_call = resolve
    trimtab.apply(dns_spec(WWW, zones={"shop.example.com": {"delegate_from": trimtab.seed.zone}}))
    assert list(dict.fromkeys(answered_by)) == [trimtab.seed.zone, *zones(trimtab)]
    assert trimtab.records(WWW["name"]) == []

    trimtab.proxy.reset()
    at_deletion = []
    trimtab.proxy.faults.append(
        Fault("pass", action="DeleteHostedZone", before=lambda _: at_deletion.append(trimtab.records()))
    )
    trimtab.destroy("app")
    assert at_deletion == [[]]


@pytest.mark.slow
def test_a_zone_can_be_delegated_from_another_of_the_spec_and_can_turn_private(trimtab):
    spec = dns_spec(
        {"name": "www.eu.example.org", "values": ["192.0.2.1"]},
        zones={"eu.example.org": {"delegate_from": "example.org"}, "example.org": {}},
    )
    made = trimtab.apply(spec)["outputs"]["zones"]
    parent, child = made["example.org"]["id"], made["eu.example.org"]
    assert values(*trimtab.records("eu.example.org", parent)) == sorted(child["name_servers"])
    assert trimtab.records("www.eu.example.org", child["id"])

    spec["zones"]["eu.example.org"] = {"vpcs": ["main"]}
    private = trimtab.apply(spec)["outputs"]["zones"]["eu.example.org"]["id"]
    assert zones(trimtab).keys() == {parent, private} and private != child["id"]
    assert trimtab.records("www.eu.example.org", private)
    assert trimtab.records(zone=parent) == []


@pytest.mark.slow
def test_an_adopted_zone_keeps_its_records_and_so_does_a_released_one(trimtab):
    trimtab.apply(dns_spec(WWW))
    before = trimtab.records()

    owning = dns_spec(WWW, zones={"example.com": {}})
    trimtab.run({"spec": owning, "resources": ["zones/example.com"]}).ok()
    assert tags(trimtab, "hostedzone", trimtab.seed.zone)["trimtab:deployment"] == "app"
    assert (zones(trimtab), trimtab.records()) == ({}, before)

    trimtab.run({"action": "release", "name": "app", "resources": ["zones/example.com"]}).ok()
    trimtab.apply(dns_spec(WWW))
    assert trimtab.records() == before
    trimtab.destroy("app")
    assert trimtab.records() == []


@pytest.mark.slow
def test_a_released_zone_is_not_taken_back_until_it_is_adopted(trimtab):
    spec = dns_spec(zones={"shop.example.com": {"delegate_from": "example.com"}})
    trimtab.apply(spec)
    [zone] = zones(trimtab)
    trimtab.run({"action": "release", "name": "app", "resources": ["zones/shop.example.com"]}).ok()
    trimtab.destroy("app")
    assert tags(trimtab, "hostedzone", zone).keys() == {"trimtab:released"}
    assert [one["Type"] for one in trimtab.records()] == ["NS"]

    trimtab.apply(dns_spec(WWW))  # a release holds for as long as the spec has the zone

    assert "was released" in trimtab.run({"spec": spec}).failed("Blocked")
    trimtab.run({"action": "adopt", "name": "app", "resources": ["zones/shop.example.com"]}).ok()
    assert list(zones(trimtab)) == [zone]
    held = tags(trimtab, "hostedzone", zone)
    assert held["trimtab:deployment"] == "app" and "trimtab:released" not in held


@pytest.mark.slow
def test_a_zone_that_leaves_the_spec_keeps_serving_until_its_records_have_moved(trimtab):
    trimtab.apply(dns_spec(WWW, zones={"shop.example.com": {"delegate_from": "example.com"}}))
    [zone] = zones(trimtab)
    assert "dns/www.shop.example.com still uses it" in trimtab.run({"spec": dns_spec(WWW)}).failed("Blocked")
    assert trimtab.records(WWW["name"], zone) and trimtab.records("shop.example.com")

    trimtab.apply(dns_spec(WWW | {"zone": "example.com"}))
    assert zones(trimtab) == {} and trimtab.records("shop.example.com") == []
    assert trimtab.records(WWW["name"])
