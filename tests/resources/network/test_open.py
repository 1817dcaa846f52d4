"""`open`, `egress` and the sources of a port."""

import pytest

from tests.resources.balancing.helpers import after_each_write, ingress, main_of, refusal
from tests.resources.network.helpers import admit, behind_app_servers, permission, their_group, typed_spec
from tests.resources.rds.helpers import database
from tests.support.driver import small_spec
from trimtab.sandbox.controls import Weather

OPEN = {"open": ["app-servers"]}
slow = pytest.mark.slow


@pytest.fixture
def servers(trimtab):
    """The targets' security group, in an account where it counts."""
    trimtab.sandbox.weather = Weather(security_groups=True)
    return behind_app_servers(trimtab)


def egress(trimtab, group):
    (described,) = trimtab.ec2.describe_security_groups(GroupIds=[group])["SecurityGroups"]
    peers = {"IpRanges": "CidrIp", "UserIdGroupPairs": "GroupId"}
    return {
        (rule.get("FromPort"), peer[field])
        for rule in described["IpPermissionsEgress"]
        for kind, field in peers.items()
        for peer in rule.get(kind, [])
    }


@pytest.mark.parametrize("kind", ["application", pytest.param("classic", marks=slow)])
def test_open_admits_the_traffic_and_the_check_and_a_destroy_takes_that_back(trimtab, servers, kind):
    admit(trimtab, servers, 22, "10.9.0.0/16")
    spec = typed_spec(kind, OPEN | {"health_check": {"port": 9000}})
    trimtab.apply(spec)
    ours, theirs = trimtab.main()["security_group"], {("tcp", 22, "10.9.0.0/16")}
    assert ingress(trimtab, servers) == theirs | {("tcp", 8080, ours), ("tcp", 9000, ours)}
    trimtab.assert_in_sync(spec)
    trimtab.destroy("app")
    assert ingress(trimtab, servers) == theirs
    trimtab.assert_nothing_left()


@slow
@pytest.mark.parametrize(
    ("kind", "target"), [("application", "app-1"), ("classic", "app-1"), ("network", "10.0.10.50")]
)
def test_a_target_that_does_not_admit_the_check_fails_the_run_with_that_reason(
    trimtab, servers, kind, target
):
    subnet = trimtab.seed.subnets["private-a"]
    trimtab.ec2.create_network_interface(SubnetId=subnet, PrivateIpAddress="10.0.10.50", Groups=[servers])
    spec = typed_spec(kind, {"targets": [target]}) | {"timeouts": {"healthy": 10}}
    cause = trimtab.run({"spec": spec}).failed()
    assert f"do not admit the load balancer on port 8080: app-servers ({servers})" in cause


@slow
def test_a_rule_stays_for_as_long_as_the_old_side_or_another_group_needs_it(trimtab, servers):
    spec = typed_spec("application", OPEN)
    groups = main_of(spec)["target_groups"]
    groups["spare"] = {"port": 9090, "health_check": {"port": 8080}, **OPEN}
    trimtab.apply(spec)
    ours = trimtab.main()["security_group"]
    del groups["spare"]
    trimtab.apply(spec)
    assert ingress(trimtab, servers) == {("tcp", 8080, ours)}

    def unadmitted():
        admitted = {port for _, port, _ in ingress(trimtab, servers)}
        return {group["Port"] for group in trimtab.target_groups()} - admitted

    seen = after_each_write(trimtab, unadmitted)
    groups["web"]["port"], main_of(spec)["scheme"] = 8081, "internet-facing"
    trimtab.apply(spec)
    assert not any(seen)
    assert ingress(trimtab, servers) == {("tcp", 8081, ours)}


@slow
def test_a_new_check_port_is_admitted_before_it_is_tried(trimtab, servers):
    trimtab.apply(typed_spec("application", OPEN | {"health_check": {"port": 9000}}))
    trimtab.apply(typed_spec("application", OPEN | {"health_check": {"port": 9001}}))
    assert {port for _, port, _ in ingress(trimtab, servers)} == {8080, 9001}


@slow
def test_a_rule_that_was_there_first_stays_and_one_of_ours_is_put_back(trimtab):
    servers, spec = trimtab.seed.security_group, typed_spec("application")
    trimtab.apply(spec)
    ours = trimtab.main()["security_group"]
    admit(trimtab, servers, 8080, ours)
    trimtab.apply(typed_spec("application", OPEN | {"health_check": {"port": 9000}}))

    trimtab.sandbox.weather = Weather(cloudtrail=2)
    trimtab.ec2.revoke_security_group_ingress(GroupId=servers, IpPermissions=[permission(9000, ours)])
    trimtab.sandbox.clock.advance(60)
    trimtab.sandbox.wait_idle()
    assert ingress(trimtab, servers) == {("tcp", 8080, ours), ("tcp", 9000, ours)}

    trimtab.apply(spec)
    assert ingress(trimtab, servers) == {("tcp", 8080, ours)}


@slow
def test_the_janitor_takes_the_rule_back_from_an_expired_deployment(trimtab, servers):
    trimtab.apply(typed_spec("application", OPEN, egress=[]) | {"expires_after": "1h"})
    trimtab.sandbox.clock.advance(7200)
    trimtab.sweep(grace=0)
    assert ingress(trimtab, servers) == set()
    trimtab.assert_nothing_left()


@slow
def test_a_destroy_takes_the_rule_back_after_the_table_is_lost(trimtab, servers):
    trimtab.apply(typed_spec("application", OPEN))
    table = trimtab.sandbox.client("dynamodb")
    (name,) = table.list_tables()["TableNames"]
    keys = [one["AttributeName"] for one in table.describe_table(TableName=name)["Table"]["KeySchema"]]
    for item in table.scan(TableName=name)["Items"]:
        table.delete_item(TableName=name, Key={key: item[key] for key in keys})
    trimtab.destroy("app")
    assert ingress(trimtab, servers) == set()
    trimtab.assert_nothing_left()


def test_open_needs_the_installations_consent(trimtab):
    trimtab.sandbox.reset(type(trimtab.sandbox.settings)(allow_existing=False))
    spec = typed_spec("application", OPEN, dns=False)
    assert "open: this installation was not granted that" in refusal(trimtab, {"spec": spec})


@slow
def test_egress_narrows_the_group_without_cutting_off_its_targets_and_dropping_it_widens(trimtab, servers):
    wide = typed_spec("application", OPEN)
    trimtab.apply(wide)
    ours = trimtab.main()["security_group"]
    seen = after_each_write(trimtab, lambda: egress(trimtab, ours))
    narrow = typed_spec("application", OPEN, egress=[{"cidr": "192.0.2.0/24", "ports": [443]}, "10.8.0.0/16"])
    trimtab.apply(narrow)
    assert egress(trimtab, ours) == {(8080, servers), (443, "192.0.2.0/24"), (None, "10.8.0.0/16")}
    trimtab.assert_in_sync(narrow)
    trimtab.apply(wide)
    assert egress(trimtab, ours) == {(None, "0.0.0.0/0")}
    assert all(rules & {(8080, servers), (None, "0.0.0.0/0")} for rules in seen)


@slow
def test_an_egress_that_misses_the_targets_fails_the_run_with_that_reason(trimtab, servers):
    admit(trimtab, servers, 8080, "10.0.0.0/16")
    spec = typed_spec("application", egress=["192.0.2.0/24"]) | {"timeouts": {"healthy": 10}}
    assert "do not let it reach" in trimtab.run({"spec": spec}).failed()


@slow
def test_each_port_and_a_database_admit_their_own_sources(trimtab):
    entries = [{"Cidr": "192.0.2.0/24"}]
    offices = trimtab.ec2.create_managed_prefix_list(
        PrefixListName="offices", Entries=entries, MaxEntries=1, AddressFamily="IPv4"
    )["PrefixList"]["PrefixListId"]
    workers = their_group(trimtab, "workers")
    listeners = [
        {"port": 80, "forward": "web"},
        {"port": 81, "forward": "web", "allow_from": [{"prefix_list": "offices"}]},
        {"port": 82, "forward": "web", "allow_from": [offices]},
        {"port": 83, "forward": "web", "allow_from": []},
    ]
    groups = {"web": {"port": 8080, "targets": ["app-1"], "open": ["app-servers", workers]}}
    spec = small_spec(allow_from=["10.1.0.0/16"], listeners=listeners, target_groups=groups)
    spec["databases"] = {"db": database(allow_from=[{"target_group": "web"}])}
    trimtab.apply(spec)
    trimtab.assert_in_sync(spec)

    held = {one["GroupId"]: one for one in trimtab.ec2.describe_security_groups()["SecurityGroups"]}
    ours = trimtab.main()["security_group"]
    assert ingress(trimtab, ours) == {("tcp", 80, "10.1.0.0/16")}
    lists = {
        (r["FromPort"], p["PrefixListId"]) for r in held[ours]["IpPermissions"] for p in r["PrefixListIds"]
    }
    assert lists == {(81, offices), (82, offices)}
    (its,) = [group for group, one in held.items() if one["Description"].endswith("db/db")]
    assert ingress(trimtab, its) == {("tcp", 5432, trimtab.seed.security_group), ("tcp", 5432, workers)}
