"""The main job: a spec becomes a load balancer with DNS, stays that way, and goes without a trace."""

import json

import pytest

from tests.support.driver import example, small_spec
from trimtab.sandbox.controls import Delays


def web_by_id(seed):
    spec = example("web")
    front = spec["load_balancers"]["front"]
    front["subnets"] = [seed.subnets[name] for name in front["subnets"]]
    front["listeners"][1]["certificate"] = seed.certificate
    for group in front["target_groups"].values():
        group["targets"] = [seed.instances[name] for name in group["targets"]]
    return spec


def assert_web_is_built(trimtab):
    seed = trimtab.seed
    (balancer,) = trimtab.load_balancers()
    arn = balancer["LoadBalancerArn"]
    assert (balancer["Type"], balancer["Scheme"]) == ("application", "internet-facing")
    assert {zone["SubnetId"] for zone in balancer["AvailabilityZones"]} == {
        seed.subnets["public-a"],
        seed.subnets["public-b"],
    }
    assert trimtab.attributes(arn)["idle_timeout.timeout_seconds"] == "120"
    assert trimtab.tags(arn).items() >= {
        ("team", "storefront"),
        ("trimtab:installation", "trimtab"),
        ("trimtab:deployment", "web"),
        ("trimtab:resource", "lb/front"),
    }
    (security_group,) = trimtab.ec2.describe_security_groups(GroupIds=balancer["SecurityGroups"])[
        "SecurityGroups"
    ]
    assert {(one["FromPort"], one["IpRanges"][0]["CidrIp"]) for one in security_group["IpPermissions"]} == {
        (80, "0.0.0.0/0"),
        (443, "0.0.0.0/0"),
    }

    groups = {group["TargetGroupName"].split("-")[1]: group for group in trimtab.target_groups()}
    app, api = groups["app"]["TargetGroupArn"], groups["api"]["TargetGroupArn"]
    for group in groups.values():
        assert (group["Port"], group["HealthCheckPath"], group["HealthCheckIntervalSeconds"]) == (
            8080,
            "/healthz",
            15,
        )
        assert trimtab.targets(group["TargetGroupArn"]) == {(one, 8080) for one in seed.instances.values()}
        assert trimtab.attributes(group["TargetGroupArn"])["deregistration_delay.timeout_seconds"] == "30"
    assert trimtab.attributes(app)["stickiness.lb_cookie.duration_seconds"] == "3600"
    assert [trimtab.attributes(group)["stickiness.enabled"] for group in (app, api)] == ["true", "false"]

    listeners = trimtab.listeners(arn)
    redirect = listeners[80]["DefaultActions"][0]["RedirectConfig"]
    assert (redirect["Protocol"], redirect["Port"]) == ("HTTPS", "443")
    assert listeners[443]["Certificates"][0]["CertificateArn"] == seed.certificate
    assert listeners[443]["SslPolicy"] == "ELBSecurityPolicy-TLS13-1-2-2021-06"
    assert listeners[443]["DefaultActions"][0]["TargetGroupArn"] == app
    assert {
        priority: (rule["Conditions"][0]["Values"], rule["Actions"][0]["TargetGroupArn"])
        for priority, rule in trimtab.rules(listeners[443]["ListenerArn"]).items()
    } == {10: (["/api/*"], api), 20: (["/cart/*"], app), 30: (["/search/*"], api)}

    (alias,) = trimtab.records("web.example.com")
    assert alias["AliasTarget"]["DNSName"] == balancer["DNSName"].lower() + "."
    assert alias["AliasTarget"]["HostedZoneId"] == balancer["CanonicalHostedZoneId"]


def test_an_event_builds_the_spec_and_another_destroys_only_that(trimtab):
    trimtab.ec2.create_security_group(GroupName="theirs", Description="theirs", VpcId=trimtab.seed.vpc)
    mail = {
        "Name": "web.example.com.",
        "Type": "MX",
        "TTL": 60,
        "ResourceRecords": [{"Value": "1 mx.example.net"}],
    }
    trimtab.change_record("CREATE", {**mail, "Name": "example.com."})
    before, heard = trimtab.inventory(), trimtab.listen()

    trimtab.send("Deploy Requested", {"spec": example("web")})
    trimtab.sandbox.wait_idle()
    assert_web_is_built(trimtab)
    ((kind, detail),) = heard()
    assert (kind, detail["deployment"], detail["revision"]) == ("Deployment Converged", "web", 1)
    assert detail["outputs"]["dns_names"] == ["web.example.com"]

    trimtab.change_record("CREATE", mail)
    trimtab.send("Destroy Requested", {"name": "web"})
    trimtab.sandbox.wait_idle()
    trimtab.change_record("DELETE", mail)
    assert trimtab.inventory() == before
    assert [kind for kind, _ in heard()] == ["Deployment Destroyed"]


def test_the_reference_stack_stays_within_its_call_budget(trimtab):
    spec = web_by_id(trimtab.seed)
    output = trimtab.apply(spec)
    assert len(trimtab.writes()) == 16
    assert len(trimtab.calls()) <= 55
    assert_web_is_built(trimtab)
    assert (
        output["outputs"]["load_balancers"]["front"]["arn"] == trimtab.load_balancers()[0]["LoadBalancerArn"]
    )

    for request in ({"spec": spec}, {"name": "web"}):
        trimtab.proxy.reset()
        trimtab.sandbox.invocations.clear()
        ended = trimtab.run(request)
        assert (ended.ok()["revision"], trimtab.writes()) == (1, [])
        assert len(trimtab.calls()) <= 15
        assert len(trimtab.sandbox.invocations) == 2
        assert len(trimtab.states(ended.arn)) == 5


def test_each_wait_loop_turns_and_every_log_line_names_its_revision(trimtab):
    trimtab.sandbox.delays = Delays.realistic()
    ended = trimtab.run({"spec": small_spec()})
    ended.ok()
    states = trimtab.states(ended.arn)
    loops = ["WaitForActive", "WaitForHealthy", "WaitForDnsSync"]
    assert all(states.count(f"{loop} pause") >= 2 for loop in loops)
    order = ["CreateLoadBalancer", loops[0], "AttachTargetGroups", loops[1], "AliasDns", loops[2], "Publish"]
    assert [state for state in dict.fromkeys(states) if state in order] == order

    lines = [json.loads(line) for line in trimtab.sandbox.log.getvalue().splitlines()]
    assert {(line["deployment"], line["revision"]) for line in lines if "message" in line} == {("app", 1)}
    assert [line["DeploymentConverged"] for line in lines if "_aws" in line] == [[1.0]]


def test_a_first_deployment_with_no_targets_completes_and_then_changes_in_place(trimtab):
    spec = small_spec(target_groups={"web": {"port": 8080}})
    arn = trimtab.apply(spec)["outputs"]["load_balancers"]["main"]["arn"]
    assert trimtab.records("app.example.com")

    spec["load_balancers"]["main"]["idle_timeout"] = 200
    (change,) = trimtab.plan(spec)["changes"]
    assert change["fields"] == [
        {"path": "Attributes.idle_timeout.timeout_seconds", "before": "60", "after": "200"}
    ]
    trimtab.proxy.reset()
    ended = trimtab.run({"spec": spec})
    assert trimtab.writes() == ["ModifyLoadBalancerAttributes"]
    assert not {"Prerequisites", "WaitForActive", "AliasDns", "Retire"} & set(trimtab.states(ended.arn))
    assert trimtab.attributes(arn)["idle_timeout.timeout_seconds"] == "200"


def test_a_spec_may_come_from_s3(trimtab):
    s3 = trimtab.sandbox.client("s3")
    s3.create_bucket(Bucket="specs")
    s3.put_object(Bucket="specs", Key="app.yaml", Body=json.dumps(small_spec()).encode("utf-16"))
    assert "cannot read s3://specs/gone" in trimtab.run({"spec_uri": "s3://specs/gone"}).failed("BadInput")
    trimtab.run({"spec_uri": "s3://specs/app.yaml"}).ok()
    assert len(trimtab.load_balancers()) == 1


def test_a_load_balancer_that_fails_to_provision_gets_no_dns_and_is_built_again(trimtab):
    trimtab.sandbox.faults.next_load_balancer_state = "failed"
    assert "AWS failed to provision it" in trimtab.run({"spec": small_spec()}).failed()
    assert trimtab.records() == []
    trimtab.apply(small_spec())
    assert [one["State"]["Code"] for one in trimtab.load_balancers()] == ["active"]


def test_an_impaired_load_balancer_serves_with_a_warning_but_replaces_nothing(trimtab):
    trimtab.sandbox.faults.next_load_balancer_state = "active_impaired"
    assert "active_impaired" in trimtab.apply(small_spec())["warnings"][0]
    serving = trimtab.records("app.example.com")
    trimtab.sandbox.faults.next_load_balancer_state = "active_impaired"
    spec = small_spec(scheme="internet-facing") | {"timeouts": {"active": 5}}
    assert "active_impaired" in trimtab.run({"spec": spec}).failed()
    assert trimtab.records("app.example.com") == serving


@pytest.mark.parametrize(
    ("delays", "timeout", "stage"),
    [
        (Delays(provisioning=10**6), "active", "WaitForActive"),
        (Delays(health=10**6), "healthy", "WaitForHealthy"),
        (Delays(dns_sync=10**6), "dns", "WaitForDnsSync"),
    ],
)
def test_every_wait_has_a_deadline(trimtab, delays, timeout, stage):
    trimtab.sandbox.delays = delays
    cause = trimtab.run({"spec": small_spec() | {"timeouts": {timeout: "5s"}}}).failed("Failed")
    assert f"{stage} gave up after 5s" in cause
    assert trimtab.head("app").holder is None
