"""What the janitor deletes, and when."""

import json
from collections import Counter

import pytest

from tests.support.driver import small_spec
from tests.support.proxy import Fault

APP = ("dns/app.example.com", "lb/main", "lb/main/group/web", "lb/main/security-group")


def test_a_failed_destroy_is_marked_and_finished_after_the_grace_period(trimtab, janitor):
    janitor.abandon()
    before, heard = trimtab.inventory(), trimtab.listen()

    assert janitor.sweep(dry_run=True, grace=0) == dict.fromkeys(APP, "due")
    assert heard() == []
    assert janitor.sweep() == dict.fromkeys(APP, "marked")
    assert [event for event, _ in heard()] == ["Orphan Marked"] * 4
    finding = janitor.findings["lb/main"]
    assert finding["deployment"] == "app" and "was destroyed" in finding["evidence"]
    assert finding["id"] == trimtab.load_balancers()[0]["LoadBalancerArn"]

    janitor.wait(23 * 3600)
    assert janitor.sweep() == dict.fromkeys(APP, "marked")
    assert janitor.findings["lb/main"]["delete_after"] == finding["delete_after"]
    assert trimtab.writes() == [] and trimtab.inventory() == before and heard() == []

    janitor.wait(3700)
    assert janitor.sweep() == dict.fromkeys(APP, "deleted")
    trimtab.assert_nothing_left()
    assert trimtab.writes() == [
        "ChangeResourceRecordSets",
        "DeleteLoadBalancer",
        "DeleteTargetGroup",
        "DeleteSecurityGroup",
    ]
    assert sorted(event for event, _ in heard()) == ["Deployment Destroyed", *["Orphan Deleted"] * 4]
    assert janitor.status("app") == "destroyed"
    assert janitor.sweep() == {}
    metrics = janitor.metrics()
    assert (metrics["OrphanMarked"], metrics["OrphanDeleted"], metrics["SweepCompleted"]) == (4, 4, 4)


def test_an_interrupted_retirement_is_finished_and_what_is_wanted_stays(trimtab, janitor):
    trimtab.apply(small_spec())
    replaced = small_spec(scheme="internet-facing")
    janitor.failing_to_delete({"spec": replaced})

    assert janitor.sweep(grace=0) == {"lb/main": "deleted", "lb/main/group/web": "deleted"}
    assert "has converged without it" in janitor.findings["lb/main"]["evidence"]
    assert [one["Scheme"] for one in trimtab.load_balancers()] == ["internet-facing"]
    trimtab.assert_in_sync(replaced)


@pytest.mark.slow
def test_children_are_found_without_their_load_balancer_or_a_ledger(trimtab, janitor):
    trimtab.apply(small_spec())
    trimtab.elbv2.delete_load_balancer(LoadBalancerArn=trimtab.load_balancers()[0]["LoadBalancerArn"])
    assert janitor.sweep(grace=0) == {"dns/app.example.com": "dangling"}
    assert janitor.findings["dns/app.example.com"]["command"] == "trimtab reconcile app"
    assert len(trimtab.records()) == 2

    janitor.lose_table()
    janitor.tombstone("app")
    trimtab.change_record("DELETE", trimtab.records("app.example.com")[0])  # its marker is all that is left
    assert janitor.sweep(grace=0) == dict.fromkeys(set(APP) - {"lb/main"}, "deleted")
    trimtab.assert_nothing_left()


def test_only_our_records_go_from_a_shared_zone(trimtab, janitor):
    for name, kind, value in (
        ("dead-0.example.com", "MX", "10 mail.example.net."),
        ("k8s.example.com", "A", "192.0.2.1"),
        ("k8s.example.com", "TXT", '"heritage=external-dns,external-dns/owner=default"'),
        ("0123456789abcdef01234567._trimtab.example.com", "TXT", '"trimtab=1&installation=trimtab"'),
    ):
        trimtab.change_record(
            "CREATE", {"Name": name, "Type": kind, "TTL": 60, "ResourceRecords": [{"Value": value}]}
        )
    foreign = trimtab.records()
    janitor.populate(destroyed=1)

    assert trimtab.sweep(grace=0)["counts"] == {"deleted": 4}
    assert trimtab.records() == foreign


def test_a_stored_marker_still_says_whose_a_record_is(trimtab, janitor):
    text = '"trimtab=1&installation=trimtab&deployment=app&name=app.example.com&type=CNAME&set=&created=9"'
    for name, kind, value in (
        ("app.example.com", "CNAME", "gone-1.us-east-1.elb.amazonaws.com"),
        ("3a9dda5f7c90350cf5c03382._trimtab.example.com", "TXT", text),
    ):
        trimtab.change_record(
            "CREATE", {"Name": name, "Type": kind, "TTL": 300, "ResourceRecords": [{"Value": value}]}
        )
    assert janitor.sweep(grace=0) == {"dns/app.example.com": "unknown"}
    trimtab.destroy("app")
    trimtab.assert_nothing_left()


def test_an_expired_deployment_ends_as_destroyed_unless_a_deploy_extends_it(trimtab, janitor):
    spec = small_spec() | {"expires_after": "2h"}
    trimtab.apply(spec)
    janitor.wait(3 * 3600)
    assert janitor.sweep() == dict.fromkeys(APP, "marked")

    trimtab.apply(spec)
    janitor.wait()  # past the first mark's grace, and past the new expiry too
    assert janitor.sweep() == dict.fromkeys(APP, "marked")

    trimtab.reconcile("app")
    janitor.wait()
    heard = trimtab.listen()
    assert janitor.sweep() == dict.fromkeys(APP, "deleted")
    assert "expired at" in janitor.findings["lb/main"]["evidence"]
    trimtab.assert_nothing_left()
    assert janitor.status("app") == "destroyed"
    assert "Deployment Destroyed" in dict(heard())


@pytest.mark.slow
def test_every_configured_region_is_swept(trimtab, janitor):
    ec2, elb = (trimtab.sandbox.client(service, "us-west-2") for service in ("ec2", "elb"))
    classic = {
        "type": "classic",
        "availability_zones": ["us-west-2a"],
        "listeners": [{"port": 80, "protocol": "HTTP", "target_port": 80}],
    }
    janitor.abandon(
        spec={"version": 1, "name": "app", "region": "us-west-2", "load_balancers": {"old": classic}}
    )

    assert janitor.sweep(grace=0) == {"lb/old": "deleted", "lb/old/security-group": "deleted"}
    assert elb.describe_load_balancers()["LoadBalancerDescriptions"] == []
    assert [one["GroupName"] for one in ec2.describe_security_groups()["SecurityGroups"]] == ["default"]


@pytest.mark.slow
def test_a_stuck_resource_does_not_stop_the_rest_of_a_sweep_that_takes_many_calls(trimtab, janitor):
    janitor.populate(live=1, destroyed=2)
    refusal = Fault("deny", action="DeleteTargetGroup")
    trimtab.proxy.faults += [refusal, Fault("throttle", action="GetResources", times=6)]
    trimtab.sandbox.function_timeout = 30  # every step is short of time from its start

    ended = trimtab.run({"grace": 0}, "janitor")
    assert ended.ok()["counts"] == {"deleted": 7, "failed": 1}
    states = Counter(trimtab.states(ended.arn))
    assert min(states[state] for state in ("Scan", "Judge", "Mark", "Sweep")) > 1
    assert len(trimtab.load_balancers()) == 1

    assert set(janitor.sweep(grace=0).values()) == {"deleted"}
    assert len(trimtab.target_groups()) == 1


@pytest.mark.slow
def test_a_sweep_that_crashes_after_a_delete_still_records_it(trimtab, janitor):
    janitor.populate(destroyed=1)
    janitor.crash_after("DeleteLoadBalancer")
    assert janitor.sweep(grace=0) and janitor.report["counts"] == {"deleted": 4}
    assert janitor.metrics()["OrphanDeleted"] == 4
    trimtab.assert_nothing_left()


def test_the_schedule_starts_a_sweep_and_bad_input_does_not(trimtab):
    assert trimtab.wait(trimtab.sandbox.tick("janitor")).ok()["outcome"] == "swept"
    for request, fault in (
        ({"grace": "soon"}, "grace: 'soon' is not a duration"),
        ({"dryrun": True}, "dryrun: unknown key"),
        ({"dry_run": "perhaps"}, "dry_run"),
        ({"approve": "0" * 16}, "no list has the code"),
        ({"name": "app"}, "give both or neither"),
        ([], "must be a JSON object"),
    ):
        assert fault in trimtab.run(request, "janitor").failed("BadInput")


def test_marks_and_deletions_keep_their_stored_format(trimtab, janitor):
    janitor.populate(destroyed=1)
    (group,) = trimtab.target_groups()
    identity, arn = f"target_group:us-east-1:{group['TargetGroupName']}", group["TargetGroupArn"]
    item = {
        "pk": {"S": "mark"},
        "sk": {"S": f"dead-0#{identity}"},
        "format": {"N": "1"},
        "deployment": {"S": "dead-0"},
        "identity": {"S": identity},
        "id": {"S": arn},
        "marked_at": {"N": "1700000000"},
        "revision": {"N": "2"},
    }
    trimtab.sandbox.client("dynamodb").put_item(TableName="trimtab", Item=item)
    assert janitor.sweep(grace=0)["lb/main/group/web"] == "deleted"

    items = {
        one["sk"]["S"].partition("#")[2]: one for one in janitor.backup() if one["pk"]["S"] == "deletion"
    }
    deletion = json.loads(items[f"dead-0#target_group#{arn}"]["deletion"]["S"])
    assert deletion["marked_at"] == "2023-11-14T22:13:20Z"
    assert " ".join(sorted(deletion)) == (
        "approval command delete_after deleted_at deployment evidence execution id includes kind"
        " marked_at name owner reason region resource status"
    )
    assert not any(one["pk"]["S"] == "mark" for one in janitor.backup())
