"""The commands that change a deployment, checked against what AWS holds afterwards."""

import json

import pytest

from tests.support.driver import small_spec
from trimtab.cli.connection import connect

IDLE = "idle_timeout.timeout_seconds"


def idle_timeout(trimtab):
    return trimtab.attributes(trimtab.load_balancers()[0]["LoadBalancerArn"])[IDLE]


def test_plan_apply_change_roll_back_and_destroy(cli, trimtab, saved):
    assert "no deployments" in cli("status").out
    path = saved(small_spec(idle_timeout=61))
    changes = cli("plan", path, "--json").json["changes"]
    assert {change["action"] for change in changes} == {"create"}
    trimtab.assert_nothing_left()

    said = cli("apply", path, stdin="y\n").out
    [balancer] = trimtab.load_balancers()
    landmarks = ["+ create lb/main ", f"{len(changes)} to create", "✓ CreateLoadBalancer", "✓ AliasDns"]
    landmarks += ["app revision 1 converged", balancer["DNSName"]]
    assert sorted(landmarks, key=said.index) == landmarks
    assert cli("plan", path, "--json").json["changes"] == []
    status = cli("status", "app", "--json").json
    assert (status["state"], status["revision"]) == ("converged", 1)
    assert status["outputs"]["load_balancers"]["main"]["arn"] == balancer["LoadBalancerArn"]

    path = saved(small_spec(idle_timeout=62) | {"expires_after": "7d"})
    shown = cli("plan", path).out
    assert f"~ Attributes.{IDLE}: 61 → 62" in shown and "+ expires_after: 7d" in shown
    assert cli("apply", path, "--yes", "--json").json["change_count"] == 2
    assert idle_timeout(trimtab) == "62"
    assert "(expires 20" in cli("status").out

    cli("rollback", "app", "--yes")
    assert idle_timeout(trimtab) == "61"
    assert "no revision 9" in cli("rollback", "app", "--to", 9, "--yes", code=2).err
    revisions = cli("history", "app", "--json").json["revisions"]
    assert [(one["cause"], one["outcome"], one["wanted"]) for one in revisions] == [
        ("deploy", "converged", False),
        ("deploy", "converged", False),
        ("rollback", "converged", True),
    ]

    assert "- delete lb/main " in cli("destroy", "app", "--dry-run", "--yes").out
    assert trimtab.load_balancers()
    assert cli("destroy", "app", "--json", stdin="yes\n").json["outcome"] == "destroyed"
    trimtab.assert_nothing_left()
    assert "destroy  " in cli("history", "app").out


def test_without_a_yes_nothing_changes(cli, trimtab, saved):
    path = saved(small_spec())
    assert "--yes" in cli("apply", path, code=1).err
    assert cli("apply", path, "--json", stdin="\n", code=1).json["outcome"] == "cancelled"
    trimtab.assert_nothing_left()
    assert "no deployment app" in cli("status", "app", code=2).err
    assert "knows no deployment app" in cli("destroy", "app", stdin="n\n", code=1).err
    assert cli("status", "--json").json["deployments"] == []


def test_a_name_that_only_the_janitor_has_leased_is_not_a_deployment(cli):
    deployments = connect("trimtab").store.deployments
    deployments.acquire("ghost", "a sweep", 0)
    deployments.release("ghost", "a sweep")
    assert cli("status", "--json").json["deployments"] == []
    assert "no deployment ghost" in cli("status", "ghost", code=2).err


def test_what_only_the_installation_can_check_is_bad_input_too(cli, saved):
    path = saved(small_spec(subnets=["private-a", "absent"]))
    report = cli("apply", path, "--yes", "--json", code=2).json
    assert report["outcome"] == "invalid"
    assert "subnets[1]" in report["error"]


@pytest.mark.slow
def test_a_conflict_blocks_until_it_is_adopted_and_a_released_record_stays(cli, trimtab, saved):
    theirs = {"Name": "app.example.com", "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "192.0.2.1"}]}
    trimtab.change_record("CREATE", theirs)
    path, record = saved(small_spec()), "dns/app.example.com"
    plan = cli("plan", path, "--json", code=1).json
    assert plan["outcome"] == "blocked"
    assert f"--adopt {record}" in plan["error"]
    assert [one["resource"] for one in plan["changes"] if one["action"] == "conflict"] == [record]
    assert f"< adopt {record}" in cli("plan", path, "--adopt", record).out

    assert cli("apply", path, "--yes", "--json", code=1).json["outcome"] == "blocked"
    assert f"Blocked by  {record}" in cli("status", "app").out
    assert f"< adopt {record}" in cli("adopt", "app", record, stdin="y\n").out
    assert "AliasTarget" in trimtab.records("app.example.com")[0]

    assert f"> release {record}" in cli("release", "app", record, stdin="y\n").out
    assert [one["Type"] for one in trimtab.records()] == ["A"]  # its marker has gone


@pytest.mark.slow
def test_targets_late_requests_and_finding(cli, trimtab, saved):
    path = saved(small_spec(dns=False) | {"tags": {"team": "a=b"}})
    cli("apply", path, "--yes", "--sequence", 5)
    [group], instances = trimtab.target_groups(), trimtab.seed.instances
    cli("register", "app", "app-2", "--group", "web", "--port", 9000, "--yes")
    assert trimtab.targets(group["TargetGroupArn"]) == {
        (instances["app-1"], 8080),
        (instances["app-2"], 9000),
    }
    cli("deregister", "app", "app-2", "--port", 9000, "--yes")
    assert trimtab.targets(group["TargetGroupArn"]) == {(instances["app-1"], 8080)}

    assert cli("destroy", "app", "--sequence", 4, "--yes", "--json", code=1).json["outcome"] == "ignored"
    [balancer] = trimtab.load_balancers()
    for query in (["--tag", "team"], ["--tag", "team=a=b"], [balancer["LoadBalancerArn"]]):
        assert balancer["DNSName"] in cli("find", *query).out
    assert cli("find", balancer["LoadBalancerName"], "--tag", "team=", "--json").json == {
        "load_balancers": []
    }


@pytest.mark.slow
def test_pause_and_halt_hold_repairs_until_they_are_lifted(cli, trimtab, sandbox):
    trimtab.apply(small_spec(dns=False))
    arn = trimtab.load_balancers()[0]["LoadBalancerArn"]
    for hold, lift, flag in (
        (["pause", "app"], ["resume", "app"], "paused"),
        (["halt"], ["unhalt"], "halted"),
    ):
        trimtab.elbv2.delete_listener(ListenerArn=trimtab.listeners(arn)[80]["ListenerArn"])
        cli(*hold)
        report = cli("reconcile", "app", "--yes", "--json", code=1).json
        assert report["outcome"] == "paused"
        assert not trimtab.listeners(arn)
        assert cli("status", "app", "--json").json[flag] is True
        assert f"trimtab {' '.join(lift)}" in cli("status", "app").out
        cli(*lift)
        sandbox.wait_idle()
        assert 80 in trimtab.listeners(arn)


@pytest.mark.slow
def test_report_only_drift_is_shown_and_left(cli, trimtab):
    trimtab.apply(small_spec(dns=False, idle_timeout=61) | {"drift": "report"})
    arn = trimtab.load_balancers()[0]["LoadBalancerArn"]
    trimtab.elbv2.modify_load_balancer_attributes(
        LoadBalancerArn=arn, Attributes=[{"Key": IDLE, "Value": "5"}]
    )
    assert "has drifted" in cli("reconcile", "app", "--yes").out
    assert "5 → 61" in cli("status", "app").out
    assert idle_timeout(trimtab) == "5"


@pytest.mark.slow
def test_a_spec_too_large_to_send_goes_through_s3(cli, trimtab, sandbox, saved):
    records = [{"name": f"r{n}.example.com", "type": "TXT", "values": ["x" * 2000]} for n in range(130)]
    spec = {"version": 1, "name": "large", "records": records}
    assert "s3://bucket/key" in cli("plan", saved(spec), code=2).err
    s3 = sandbox.client("s3")
    s3.create_bucket(Bucket="specs")
    s3.put_object(Bucket="specs", Key="large.json", Body=json.dumps(spec))
    # The plan is too large for an execution's output as well.
    assert len(cli("plan", "s3://specs/large.json", "--json").json["changes"]) == len(records)
    s3.put_object(Bucket="specs", Key="small.json", Body=json.dumps(spec | {"records": records[:1]}))
    cli("apply", "s3://specs/small.json", "--yes")
    assert trimtab.records("r0.example.com")
