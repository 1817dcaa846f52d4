"""Others' changes match the drift rule, and name something that the watch index holds."""

import json

import pytest
from botocore.session import get_session

from tests.resources.balancing.helpers import described_scaling_group, function, scaling_group
from tests.resources.rds.helpers import Databases, cluster, database, spec_of
from tests.support.driver import small_spec
from trimtab.model.entries import Entry
from trimtab.model.graph import Node
from trimtab.model.installation import CLOUDTRAIL_EVENT, Installation
from trimtab.resources.registry import DRIFT, DRIFT_CALLS, KINDS
from trimtab.resources.watching import watched_names
from trimtab.sandbox.controls import Weather


def test_every_kind_declares_the_events_that_report_its_drift():
    assert {kind for kind, drift in DRIFT.items() if drift.calls} == KINDS.keys()


def test_every_declared_event_is_a_call_that_aws_has():
    session, apis = get_session(), {"elasticloadbalancing": ("elb", "elbv2")}
    for service in {service for service, _ in DRIFT_CALLS}:
        real = [
            name
            for api in apis.get(service, [service])
            for name in session.get_service_model(api).operation_names
        ]
        for call in (call for of, call in DRIFT_CALLS if of == service):
            assert call in real or (call[-1] == "*" and any(name.startswith(call[:-1]) for name in real)), (
                call
            )


def test_the_pattern_fits_eventbridges_limit_under_the_longest_name():
    assert len(json.dumps(Installation("x" * 24).drift_pattern(DRIFT_CALLS))) <= 2048


@pytest.mark.parametrize(
    ("kind", "field"),
    [
        ("classic_instances", "LoadBalancerName"),
        ("classic_listeners", "LoadBalancerName"),
        ("listener_certificates", "ListenerArn"),
    ],
)
def test_what_we_add_to_someone_elses_resource_is_watched_by_that_resources_name(kind, field):
    entry = Entry(Node("key", kind, "name", "us-east-1", {field: "Theirs"}), outputs={"id": ""})
    assert watched_names(entry) == {"theirs"}


def settle(trimtab):
    trimtab.sandbox.clock.advance(60)
    trimtab.sandbox.wait_idle()


@pytest.mark.slow
def test_a_change_to_a_database_or_its_group_is_repaired_by_its_event(trimtab):
    rds = Databases(trimtab.sandbox)
    protected = {"deletion_protection": True}
    trimtab.apply(
        spec_of(
            a=database(name="a", parameters={"work_mem": 64}, **protected), b=cluster(name="b", **protected)
        )
    )
    trimtab.sandbox.weather = Weather(cloudtrail=2)

    rds.api.modify_db_instance(DBInstanceIdentifier="a", DeletionProtection=False)
    settle(trimtab)
    assert rds.instances()["a"]["DeletionProtection"]

    rds.api.modify_db_cluster(DBClusterIdentifier="b", DeletionProtection=False)
    settle(trimtab)
    assert rds.cluster()["DeletionProtection"]

    group = rds.instances()["a"]["DBParameterGroups"][0]["DBParameterGroupName"]
    rds.api.reset_db_parameter_group(DBParameterGroupName=group, ResetAllParameters=True)
    settle(trimtab)
    assert rds.parameters(rds.instances()["a"]) == {"work_mem": "64"}


@pytest.mark.slow
def test_a_detached_auto_scaling_group_is_attached_again_by_its_event(trimtab):
    scaling_group(trimtab, "fleet", 1)
    trimtab.apply(small_spec(target_groups={"web": {"port": 8080, "auto_scaling_groups": ["fleet"]}}))
    groups = [trimtab.main()["target_groups"]["web"]]
    trimtab.sandbox.weather = Weather(cloudtrail=2)
    trimtab.sandbox.client("autoscaling").detach_load_balancer_target_groups(
        AutoScalingGroupName="fleet", TargetGroupARNs=groups
    )
    settle(trimtab)
    assert described_scaling_group(trimtab, "fleet")["TargetGroupARNs"] == groups


@pytest.mark.slow
def test_a_removed_lambda_permission_starts_a_repair_however_the_function_is_named(trimtab):
    arn = function(trimtab, "hello")
    trimtab.apply(small_spec(target_groups={"web": {"target_type": "lambda", "targets": [arn]}}))
    for name in ("hello", arn, arn.split(":", 4)[-1], "another"):
        detail = {
            "eventName": "RemovePermission20150331v2",
            "userAgent": "aws-cli",
            "requestParameters": {"functionName": name, "statementId": "any"},
        }
        entry = {"Source": "aws.lambda", "DetailType": CLOUDTRAIL_EVENT, "Detail": json.dumps(detail)}
        trimtab.sandbox.client("events").put_events(Entries=[entry])
        trimtab.sandbox.wait_idle()
    assert [one.ok()["outcome"] for one in trimtab.executions()[1:]] == [*["converged"] * 3, "ignored"]
