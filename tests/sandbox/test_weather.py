import json
from functools import cache

import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from trimtab.model.installation import CLOUDTRAIL_EVENT, Installation
from trimtab.sandbox.controls import Weather
from trimtab.sandbox.server import Sandbox

TAGS = [{"Key": "team", "Value": "shop"}]
OPEN = {"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
RECORD = {"Name": "a.example.com.", "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "10.0.0.1"}]}


@cache
def _client(sandbox, service, user_agent=""):
    config = Config(retries={"total_max_attempts": 1}, user_agent_extra=user_agent)
    return sandbox.session.client(service, config=config)


@pytest.fixture
def outside(sandbox):
    """Clients that feel the weather, and do not retry."""
    return lambda *args: _client(sandbox, *args)


@pytest.fixture
def still(sandbox, monkeypatch):
    """Time passes by `sandbox.clock.advance` alone."""
    now = [sandbox.clock()]
    monkeypatch.setattr(type(sandbox.clock), "__call__", lambda _: now[0])
    monkeypatch.setattr(type(sandbox.clock), "advance", lambda _, seconds: now.append(now.pop() + seconds))


pytestmark = pytest.mark.usefixtures("still")


def add_record(sandbox):
    changes = {"Changes": [{"Action": "CREATE", "ResourceRecordSet": RECORD}]}
    sandbox.client("route53").change_resource_record_sets(HostedZoneId=sandbox.seed.zone, ChangeBatch=changes)


def scaling_group(sandbox):
    api = sandbox.client("autoscaling")
    api.create_launch_configuration(LaunchConfigurationName="app", ImageId="ami-1", InstanceType="t3.micro")
    api.create_auto_scaling_group(
        AutoScalingGroupName="app",
        LaunchConfigurationName="app",
        MinSize=1,
        MaxSize=1,
        VPCZoneIdentifier=sandbox.seed.subnets["public-a"],
    )
    return api


def test_each_service_shows_a_write_only_after_the_lag(sandbox, build, outside):
    sandbox.weather = Weather(lag=3)
    build.balancer(Tags=TAGS)
    build.classic()
    build.security_group()
    add_record(sandbox)
    scaling_group(sandbox)
    sandbox.client("rds").create_db_instance(
        DBInstanceIdentifier="db", DBInstanceClass="db.t3.micro", Engine="postgres", AllocatedStorage=20,
        MasterUsername="app", ManageMasterUserPassword=True,
    )  # fmt: skip
    web, tagged = [{"Name": "group-name", "Values": ["web"]}], [{"Key": "team"}]

    def counts(client):
        records = client("route53").list_resource_record_sets(HostedZoneId=sandbox.seed.zone)
        return [
            len(client("elbv2").describe_load_balancers()["LoadBalancers"]),
            len(client("elb").describe_load_balancers()["LoadBalancerDescriptions"]),
            len(client("ec2").describe_security_groups(Filters=web)["SecurityGroups"]),
            records["ResourceRecordSets"].count(RECORD),
            len(client("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]),
            len(client("rds").describe_db_instances()["DBInstances"]),
            len(
                client("resourcegroupstaggingapi").get_resources(TagFilters=tagged)["ResourceTagMappingList"]
            ),
        ]

    sandbox.clock.advance(2.9)
    assert counts(outside) == [0] * 7
    assert counts(sandbox.client) == [1] * 7
    sandbox.clock.advance(0.2)
    assert counts(outside) == [1] * 7

    # A later write leaves the earlier ones readable, from a copy.
    build.group()
    build.classic("other")
    build.security_group("other")
    sandbox.client("rds").delete_db_instance(DBInstanceIdentifier="db", SkipFinalSnapshot=True)
    sandbox.client("autoscaling").delete_auto_scaling_group(AutoScalingGroupName="app", ForceDelete=True)
    assert counts(outside) == [1] * 7


def test_lists_inside_a_resource_lag_and_writes_meet_the_true_state(sandbox, build, outside, refused):
    group, door = build.group(), build.security_group()
    listener = build.listener(build.balancer(), group)
    elbv2, ec2 = outside("elbv2"), outside("ec2")
    sandbox.weather = Weather(lag=3)
    elbv2.register_targets(TargetGroupArn=group, Targets=[{"Id": sandbox.seed.instances["app-1"]}])
    elbv2.add_tags(ResourceArns=[group], Tags=TAGS)
    rule = build.rule(listener, group)
    ec2.authorize_security_group_ingress(GroupId=door, IpPermissions=[OPEN])

    def counts():
        return [
            len(elbv2.describe_target_health(TargetGroupArn=group)["TargetHealthDescriptions"]),
            len(elbv2.describe_tags(ResourceArns=[group])["TagDescriptions"][0]["Tags"]),
            len(elbv2.describe_rules(ListenerArn=listener)["Rules"]) - 1,
            len(ec2.describe_security_groups(GroupIds=[door])["SecurityGroups"][0]["IpPermissions"]),
        ]

    assert counts() == [0, 0, 0, 0]
    refused("RuleNotFound", elbv2.describe_rules, RuleArns=[rule])
    refused(
        "InvalidPermission.Duplicate",
        ec2.authorize_security_group_ingress,
        GroupId=door,
        IpPermissions=[OPEN],
    )
    sandbox.clock.advance(2)
    elbv2.delete_rule(RuleArn=rule)
    ec2.revoke_security_group_ingress(GroupId=door, IpPermissions=[OPEN])
    sandbox.clock.advance(2)
    assert counts() == [1, 1, 1, 1]
    sandbox.clock.advance(2)
    assert counts() == [1, 1, 0, 0]


def test_reads_go_back_in_time_and_a_seed_repeats_its_weather(sandbox, build, outside):
    def sightings(seed):
        sandbox.reset()
        sandbox.roughen(seed)
        build.seed = sandbox.seed
        group, seen = build.group(), ""
        for _ in range(12):
            try:
                outside("elbv2").describe_target_groups(TargetGroupArns=[group])
                seen += "y"
            except ClientError:
                seen += "n"
        return seen

    first = sightings(1)
    assert "yn" in first
    assert sightings(1) == first != sightings(2)
    sandbox.reset()
    assert sandbox.weather == Weather()


@pytest.mark.parametrize(
    ("service", "operation", "capacity", "per_second", "code"),
    [
        ("elbv2", "describe_target_groups", 40, 10, "ThrottlingException"),
        ("elb", "describe_load_balancers", 40, 10, "ThrottlingException"),
        ("ec2", "describe_network_interfaces", 50, 10, "RequestLimitExceeded"),
        ("route53", "list_health_checks", 5, 5, "Throttling"),
    ],
)
def test_a_bucket_empties_and_refills(
    sandbox, outside, refused, service, operation, capacity, per_second, code
):
    sandbox.weather = Weather(rate_limits=True)
    read = getattr(outside(service), operation)
    for allowed in (capacity, per_second):
        for _ in range(allowed):
            read()
        refused(code, read)
        getattr(sandbox.client(service), operation)()
        sandbox.clock.advance(1)
    assert sandbox.traffic.throttled_share == 2 / (capacity + per_second + 2)


def test_writes_have_a_smaller_bucket_and_share_the_accounts(sandbox, build, outside, refused):
    group, elbv2 = build.group(), outside("elbv2")
    sandbox.weather = Weather(rate_limits=True)
    for _ in range(20):
        elbv2.add_tags(ResourceArns=[group], Tags=TAGS)
    refused("ThrottlingException", elbv2.add_tags, ResourceArns=[group], Tags=TAGS)
    for _ in range(20):
        elbv2.describe_load_balancers()
    refused("ThrottlingException", elbv2.describe_load_balancers)
    assert outside("elb").describe_load_balancers()["LoadBalancerDescriptions"] == []


def test_a_write_just_after_a_tagged_create_is_denied(sandbox, build, outside, refused):
    sandbox.weather = Weather(denial=2)
    elbv2, ec2 = outside("elbv2"), outside("ec2")
    tagged, plain = build.group(Tags=TAGS), build.group("plain")
    door = ec2.create_security_group(
        GroupName="web",
        Description="web",
        TagSpecifications=[{"ResourceType": "security-group", "Tags": TAGS}],
    )["GroupId"]
    refused("AccessDenied", elbv2.delete_target_group, TargetGroupArn=tagged)
    refused("UnauthorizedOperation", ec2.delete_security_group, GroupId=door)
    elbv2.delete_target_group(TargetGroupArn=plain)
    sandbox.clock.advance(2)
    elbv2.delete_target_group(TargetGroupArn=tagged)
    assert elbv2.describe_target_groups()["TargetGroups"] == []


def test_an_attachment_registers_later_unless_it_is_detached_first(sandbox, build):
    sandbox.delays.attachment, sandbox.weather = 10, Weather(attachment=5)
    api, kept, dropped = scaling_group(sandbox), build.group(), build.group("dropped")
    api.attach_load_balancer_target_groups(AutoScalingGroupName="app", TargetGroupARNs=[kept, dropped])
    api.detach_load_balancer_target_groups(AutoScalingGroupName="app", TargetGroupARNs=[dropped])
    sandbox.clock.advance(14)
    assert build.health(kept) == []
    sandbox.clock.advance(1)
    assert (build.health(kept), build.health(dropped)) == (["unused"], [])


@pytest.fixture
def trail(sandbox):
    """A function that gives the CloudTrail records which have reached the default bus since its last call."""
    sqs, events = sandbox.client("sqs"), sandbox.client("events")
    url = sqs.create_queue(QueueName="trail")["QueueUrl"]
    events.put_rule(Name="trail", EventPattern=json.dumps({"detail-type": [CLOUDTRAIL_EVENT]}))
    queue = f"arn:aws:sqs:us-east-1:{sandbox.account.id}:trail"
    events.put_targets(Rule="trail", Targets=[{"Id": "queue", "Arn": queue}])

    def arrived():
        messages = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10).get("Messages", [])
        return [json.loads(message["Body"]) for message in messages]

    return arrived


def test_others_writes_reach_the_default_bus_late(sandbox, build, outside, trail):
    door = build.security_group()
    sandbox.weather = Weather(cloudtrail=30)
    outside("ec2", Installation().user_agent).create_tags(Resources=[door], Tags=TAGS)
    outside("ec2").authorize_security_group_ingress(GroupId=door, IpPermissions=[OPEN])
    sandbox.clock.advance(29)
    assert trail() == []
    sandbox.clock.advance(1)
    (event,) = trail()
    assert (event["source"], event["detail"]["eventName"]) == ("aws.ec2", "AuthorizeSecurityGroupIngress")
    parameters = event["detail"]["requestParameters"]
    assert parameters["groupId"] == door
    assert parameters["ipPermissions"]["items"][0]["ipRanges"] == {"items": [{"cidrIp": "0.0.0.0/0"}]}


@pytest.mark.parametrize(("chance", "count"), [({"lost_share": 1}, 0), ({"repeated_share": 1}, 2)])
def test_an_event_can_be_lost_or_repeated(sandbox, build, trail, chance, count):
    sandbox.weather = Weather(cloudtrail=0, **chance)
    build.group()
    assert [event["detail"]["requestParameters"]["name"] for event in trail()] == ["app"] * count


def test_a_sandbox_that_starts_rough_stays_so_after_a_reset(rough):
    with Sandbox(instant=True, rough=1) as other:
        other.weather = Weather()
        other.reset()
        assert other.weather == rough.weather == Weather.rough(1)
