"""What is decided about serverless clusters and members of others' clusters before AWS is asked."""

import pytest
from jsonschema import Draft202012Validator

from tests.engine.plan.worlds import goal
from tests.export.helpers import of_type, template_of
from tests.resources.rds.helpers import cluster, database, guest, serverless, spec_of
from trimtab.engine.compiling import stored_spec
from trimtab.spec.problems import SpecError
from trimtab.spec.reader import read_data
from trimtab.spec.schema import json_schema

LONE_CLASS = cluster(members={"a": {"instance_class": "db.serverless"}})


@pytest.mark.parametrize(
    ("fields", "path", "words"),
    [
        (cluster(instance_class="db.serverless"), "instance_class", "add `serverless:"),
        (LONE_CLASS, "members.a.instance_class", "add `serverless:"),
        (database(instance_class="db.serverless"), "instance_class", "only Aurora"),
        (cluster(instance_class=None), "instance_class", "is required"),
        (database(subnets=None), "subnets", "is required"),
        (serverless(engine="postgres"), "serverless", "only Aurora"),
        (serverless(True), "serverless", "{min: 0.5, max: 4}"),
        (serverless({"min": 1}), "serverless.max", "is required"),
        (serverless({"min": 0.25, "max": 4}), "serverless.min", "steps of 0.5"),
        (serverless({"min": True, "max": 4}), "serverless.min", "steps of 0.5"),
        (serverless({"max": "nan"}), "serverless.max", "steps of 0.5"),
        (serverless({"max": 256.5}), "serverless.max", "0 to 256"),
        (serverless({"min": 0, "max": 0.5}), "serverless.max", "at least 1"),
        (serverless({"min": 8, "max": 4}), "serverless.max", "at least 8"),
        (serverless({"max": 4, "pause_after": "10m"}), "serverless.pause_after", "set min: 0"),
        (serverless({"min": 0, "max": 4, "pause_after": "1m"}), "serverless.pause_after", "300 to 86400"),
        (cluster(promotion_tier=3), "promotion_tier", "under members"),
        (guest(engine="postgres"), "engine", "replica_of"),
        (guest(instance_class=None), "instance_class", "is required"),
        (guest(on_delete="snapshot"), "on_delete", "use delete"),
        (guest(allow_from=["10.0.0.0/8"]), "allow_from", "its owner sets this"),
        (guest(serverless={"max": 4}), "serverless", "its owner sets this"),
        (guest(members=2), "members", "its owner sets this"),
    ],
)
def test_a_mistake_is_refused_at_its_field(fields, path, words):
    with pytest.raises(SpecError) as refused:
        read_data(spec_of(main=fields))
    (problem,) = refused.value.problems
    assert problem.path == f"databases.main.{path}"
    assert words in f"{problem.message} {problem.hint}"


def test_a_cluster_of_the_same_spec_cannot_be_joined():
    with pytest.raises(SpecError, match="members of main"):
        read_data(spec_of(main=cluster(name="theirs"), extra=guest()))


def test_a_stored_spec_with_the_serverless_class_alone_keeps_its_meaning():
    stored = stored_spec(spec_of(main=LONE_CLASS)).databases["main"]
    assert stored.class_of(stored.members["a"]) == "db.serverless"


def test_the_schema_knows_capacities_and_guests():
    accepts = Draft202012Validator(json_schema()).is_valid
    assert accepts(spec_of(a=serverless(), b=serverless({"min": "0.5", "max": "${most}"}), c=guest()))
    assert not accepts(spec_of(a=serverless({"max": 1.25})))


def test_a_range_that_no_member_uses_is_a_warning():
    (warning,) = goal(spec_of(main=serverless(instance_class="db.r7g.large"))).warnings
    assert "every member has a fixed class" in warning


def test_members_of_both_sorts_are_exported_with_the_range():
    template = template_of(
        spec_of(main=serverless(members={"a": {}, "b": {"instance_class": "db.r7g.large"}}))
    )
    (made,) = of_type(template, "DBCluster")
    scaling = {"MinCapacity": 0, "MaxCapacity": 4, "SecondsUntilAutoPause": 600}
    assert made["ServerlessV2ScalingConfiguration"] == scaling
    assert [it["DBInstanceClass"] for it in of_type(template, "DBInstance")] == [
        "db.serverless",
        "db.r7g.large",
    ]


def test_a_guest_is_exported_without_its_cluster():
    (resource,) = template_of(spec_of(main=guest()))["Resources"].values()
    assert resource["Properties"]["DBClusterIdentifier"] == "theirs"
