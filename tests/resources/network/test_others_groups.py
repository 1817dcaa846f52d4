"""Security groups that others attach to what is ours, and rules of theirs that name our group."""

import pytest

from tests.resources.balancing.helpers import main_of, refusal
from tests.resources.network.helpers import (
    admit,
    attach,
    attached,
    other_vpc,
    permission,
    their_group,
    typed_spec,
)
from tests.resources.rds.helpers import Databases, database, spec_of
from tests.support.driver import small_spec

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("kind", "next_kind"), [("application", "classic"), ("classic", "network")])
def test_their_group_stays_through_a_repair_and_a_replacement_until_the_spec_says_none(
    trimtab, kind, next_kind
):
    theirs, listed = their_group(trimtab, "theirs"), their_group(trimtab, "listed")
    trimtab.apply(typed_spec(kind, security_groups=["listed"]))
    ours = trimtab.main()["security_group"]
    attach(trimtab, theirs)
    assert (
        f"lb/main: security groups that others attached stay: {theirs}"
        in trimtab.reconcile("app")["warnings"]
    )
    assert attached(trimtab) == {ours, theirs, listed}

    trimtab.apply(typed_spec(next_kind))
    assert attached(trimtab) == {ours, theirs}

    trimtab.apply(typed_spec(next_kind, security_groups="none"))
    assert attached(trimtab) == {ours}


def test_an_adopted_load_balancer_keeps_its_group(trimtab):
    theirs = their_group(trimtab, "theirs")
    subnets = [trimtab.seed.subnets[name] for name in ("private-a", "private-b")]
    trimtab.elbv2.create_load_balancer(
        Name="old", Scheme="internal", Subnets=subnets, SecurityGroups=[theirs]
    )
    spec = typed_spec("application")
    main_of(spec)["name"] = "old"
    trimtab.run({"spec": spec}).failed()
    trimtab.run({"action": "adopt", "name": "app", "resources": ["lb/main"]}).ok()
    trimtab.reconcile("app")
    assert theirs in attached(trimtab)


def test_a_group_that_admits_the_public_is_not_carried_to_the_internet_unasked(trimtab):
    theirs = their_group(trimtab, "theirs")
    admit(trimtab, theirs, 80, "0.0.0.0/0")
    trimtab.apply(typed_spec("application"))
    attach(trimtab, theirs)
    cause = refusal(trimtab, {"spec": typed_spec("application", scheme="internet-facing")})
    assert f"would admit public addresses to the internet-facing side: {theirs}" in cause
    asked = typed_spec("application", scheme="internet-facing", security_groups=[theirs])
    assert trimtab.plan(asked)["blocked"] == []


def test_a_database_keeps_their_group_until_the_spec_says_none(trimtab):
    rds, theirs = Databases(trimtab.sandbox), their_group(trimtab, "theirs")

    def groups():
        return [one["VpcSecurityGroupId"] for one in rds.instances()["a"]["VpcSecurityGroups"]]

    trimtab.apply(spec_of(a=database(name="a")))
    (ours,) = groups()
    rds.api.modify_db_instance(DBInstanceIdentifier="a", VpcSecurityGroupIds=[ours, theirs])
    trimtab.apply(spec_of(a=database(name="a", backup_retention_days=3)))
    assert set(groups()) == {ours, theirs}
    trimtab.apply(spec_of(a=database(name="a", security_groups="none")))
    assert groups() == [ours]


@pytest.mark.parametrize("way", ["ingress", "egress"])
def test_a_destroy_names_at_once_a_group_whose_rule_names_ours(trimtab, way):
    trimtab.apply(typed_spec("application"))
    theirs = trimtab.seed.security_group
    rule = {"GroupId": theirs, "IpPermissions": [permission(8080, trimtab.main()["security_group"])]}
    getattr(trimtab.ec2, f"authorize_security_group_{way}")(**rule)
    assert f"app-servers ({theirs})" in refusal(trimtab, {"action": "destroy", "name": "app"})
    getattr(trimtab.ec2, f"revoke_security_group_{way}")(**rule)
    trimtab.destroy("app")
    trimtab.assert_nothing_left()


def test_two_deployments_that_admit_each_other_can_both_go(trimtab):
    def spec(name, **settings):
        return small_spec(
            name, dns=False, listeners=[{"port": 80, "fixed_response": 200}], target_groups={}, **settings
        ) | {"timeouts": {"retire": 30}}

    trimtab.apply(spec("a"))
    trimtab.apply(spec("b", allow_from=[trimtab.main("a")["security_group"]]))
    assert "of the deployment b" in refusal(trimtab, {"action": "destroy", "name": "a"})
    trimtab.apply(spec("a", allow_from=[trimtab.main("b")["security_group"]]))
    assert "of the deployment b" in trimtab.run({"action": "destroy", "name": "a"}).failed()
    trimtab.destroy("b")
    trimtab.destroy("a")
    trimtab.assert_nothing_left()


def test_what_is_in_another_vpc_is_refused_as_a_source_and_as_a_group_to_attach(trimtab):
    vpc, subnets = other_vpc(trimtab)
    far_group = their_group(trimtab, "far", vpc)
    settings = {"allow_from": [{"load_balancer": "far"}], "security_groups": [far_group]}
    spec = typed_spec("application", **settings) | {"databases": {"db": database(**settings)}}
    spec["load_balancers"]["far"] = {"subnets": subnets}
    cause = refusal(trimtab, {"spec": spec})
    for holder in ("load_balancers.main", "databases.db"):
        assert f"{holder}.allow_from[0]: far is in {vpc}" in cause
        assert f"{holder}.security_groups[0]: {far_group} is in {vpc}" in cause
