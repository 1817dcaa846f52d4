"""Tags on one load balancer, target group, database or zone."""

import pytest

from tests.engine.plan.worlds import goal
from tests.export.helpers import of_type, template_of
from tests.resources.rds.helpers import Databases, cluster, database, tags
from tests.support.driver import small_spec
from trimtab.spec.check_size import state_bytes
from trimtab.spec.problems import SpecError
from trimtab.spec.reader import read_data


def tagged(balancer=None, group=None, data=None, zone=None, deployment=None):
    spec = small_spec(dns=False, tags=balancer or {})
    spec["load_balancers"]["main"]["target_groups"]["web"]["tags"] = group or {}
    return spec | {
        "tags": deployment or {"team": "shop", "tier": "any"},
        "databases": {"main": database(tags=data or {})},
        "zones": {"shop.example.com": {"tags": zone or {}}},
    }


def many(prefix, count):
    return {f"{prefix}{number}": "x" for number in range(count)}


TIERS = {name: {"tier": name} for name in ("balancer", "group", "data", "zone")}


def test_parts_inherit_and_the_nearest_tag_wins():
    spec = tagged(**TIERS)
    spec["databases"]["main-2"] = cluster(tags={"tier": "cluster"})
    nodes = goal(spec).nodes
    expected = {
        "lb/main": "balancer",
        "lb/main/security-group": "balancer",
        "lb/main/listener/80": "balancer",
        "lb/main/listener/80/rules": "balancer",
        "lb/main/group/web": "group",
        "db/main": "data",
        "db/main/subnet-group": "data",
        "db/main-2/member/1": "cluster",
        "zones/shop.example.com": "zone",
    }
    assert {key: nodes[key].tags["tier"] for key in expected} == expected
    assert {node.tags["team"] for node in nodes.values()} == {"shop"}


def test_they_are_exported():
    template = template_of(tagged(**TIERS))
    for type_, tier in (("::Listener", "balancer"), ("TargetGroup", "group"), ("DBInstance", "data")):
        assert {"Key": "tier", "Value": tier} in of_type(template, type_)[0]["Tags"]
    assert {"Key": "tier", "Value": "zone"} in of_type(template, "HostedZone")[0]["HostedZoneTags"]


@pytest.mark.parametrize(
    ("part", "room", "path"),
    [
        ("balancer", 15, "load_balancers.main.tags"),
        ("data", 11, "databases.main.tags"),
        ("zone", 15, "zones"),
        ("group", 15, "target_groups.web.tags"),
    ],
)
def test_the_limit_counts_what_is_inherited_and_an_override_once(part, room, path):
    shared = many("shared", 30)
    read_data(tagged(deployment=shared, **{part: shared | many("own", room)}))
    with pytest.raises(SpecError, match=f"makes {31 + room} tags") as refused:
        read_data(tagged(deployment=shared, **{part: many("own", room + 1)}))
    assert [path in problem.path for problem in refused.value.problems] == [True]


def test_a_group_also_counts_its_load_balancers_tags():
    with pytest.raises(SpecError, match="makes 46 tags"):
        read_data(tagged(balancer=many("a", 22), group=many("b", 22)))


def test_they_count_towards_the_size_of_the_state():
    plain = state_bytes(read_data(tagged()))["tags"]
    for part in TIERS:
        assert state_bytes(read_data(tagged(**{part: many("own", 20)})))["tags"] > plain


def test_someone_elses_load_balancer_takes_none():
    with pytest.raises(SpecError, match="its owner sets this"):
        read_data(
            {"version": 1, "name": "app", "load_balancers": {"a": {"existing": "b", "tags": {"c": "d"}}}}
        )


@pytest.mark.slow
def test_they_reach_aws_and_a_dropped_one_is_removed_or_falls_back(trimtab, sandbox):
    def held():
        main = trimtab.main()
        zone = trimtab.head("app").status["outputs"]["zones"]["shop.example.com"]["id"]
        of_zone = trimtab.route53.list_tags_for_resource(ResourceType="hostedzone", ResourceId=zone)
        arns = main["arn"], main["listeners"]["80"], main["target_groups"]["web"]
        everything = [
            *map(trimtab.tags, arns),
            tags(Databases(sandbox).instance()),
            tags({"TagList": of_zone["ResourceTagSet"]["Tags"]}),
        ]
        return [(one["tier"], one.get("extra")) for one in everything]

    trimtab.apply(tagged(**{part: own | {"extra": "1"} for part, own in TIERS.items()}))
    assert held() == [(tier, "1") for tier in ("balancer", "balancer", "group", "data", "zone")]
    trimtab.apply(tagged())
    assert held() == [("any", None)] * 5
    trimtab.assert_in_sync(tagged())
