"""Zones and health checks are made untagged, and their ids cannot be derived."""

import pytest

from tests.resources.dns.helpers import assert_no_dns_left, checks, dns_spec, tags, zones
from tests.support.proxy import Fault
from trimtab.sandbox.functions import Crash

CREATES = ("CreateHostedZone", "CreateHealthCheck")
SPEC = dns_spec(
    {"name": "a.example.org", "values": ["8.8.8.8"], "weight": 1, "health_check": {"protocol": "HTTP"}},
    zones={"example.org": {}},
)


def one_of_each(trimtab):
    [zone], [check] = zones(trimtab), checks(trimtab)
    assert trimtab.records("a.example.org", zone)[0]["HealthCheckId"] == check
    for kind, resource in (("hostedzone", zone), ("healthcheck", check)):
        assert tags(trimtab, kind, resource)["trimtab:deployment"] == "app"
    return zone, check


def test_a_crash_between_create_and_tag_makes_no_second_copy_and_the_name_can_be_used_again(trimtab):
    crashed = []

    def crash(call):
        if call.phase == "after" and call.operation in CREATES:
            crashed.append(call.operation)
            raise Crash

    trimtab.sandbox.hooks.append(crash)
    for _ in range(2):
        trimtab.send("Deploy Requested", {"spec": SPEC})
    for execution in trimtab.executions():
        execution.ok()
    first = one_of_each(trimtab)
    assert sorted(crashed) == sorted(CREATES)

    trimtab.sandbox.hooks.clear()
    trimtab.destroy("app")
    assert_no_dns_left(trimtab)
    trimtab.apply(SPEC)
    assert set(one_of_each(trimtab)).isdisjoint(first)


@pytest.mark.slow
def test_a_lost_reply_makes_no_second_copy_and_a_deletion_by_hand_is_repaired(trimtab):
    faults = [Fault("drop", action=action) for action in (*CREATES, "ChangeResourceRecordSets")]
    trimtab.proxy.faults += faults
    trimtab.apply(SPEC)
    zone, check = one_of_each(trimtab)
    assert all(fault.fired for fault in faults)

    for record in trimtab.records(zone=zone):
        trimtab.change_record("DELETE", record, zone)
    trimtab.route53.delete_hosted_zone(Id=zone)
    trimtab.route53.delete_health_check(HealthCheckId=check)
    trimtab.reconcile("app")
    assert set(one_of_each(trimtab)).isdisjoint({zone, check})

    trimtab.assert_in_sync(SPEC)
    actions = [call.action for call in trimtab.calls()]
    assert "ListHealthChecks" not in actions
    assert actions.count("ListHostedZonesByName") == 1  # for what is above the zone, not for the zone


@pytest.mark.slow
def test_they_are_found_without_the_table_and_without_their_tags(trimtab):
    trimtab.apply(SPEC)
    zone, check = one_of_each(trimtab)
    dynamodb = trimtab.sandbox.client("dynamodb")
    for item in dynamodb.scan(TableName="trimtab")["Items"]:
        dynamodb.delete_item(TableName="trimtab", Key={"pk": item["pk"], "sk": item["sk"]})
    for kind, resource in (("hostedzone", zone), ("healthcheck", check)):
        keys = list(tags(trimtab, kind, resource))
        trimtab.route53.change_tags_for_resource(ResourceType=kind, ResourceId=resource, RemoveTagKeys=keys)

    trimtab.proxy.reset()
    trimtab.apply(SPEC)
    assert one_of_each(trimtab) == (zone, check)
    assert set(trimtab.writes()) == {"ChangeTagsForResource"}
