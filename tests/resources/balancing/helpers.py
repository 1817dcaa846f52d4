"""Specs for these tests, and the things that other people have made in the account."""

import io
import json
import threading
import zipfile
from functools import cache

from moto.acm.models import CertBundle

from tests.support.driver import EXAMPLES
from tests.support.proxy import PLUMBING
from trimtab.spec.reader import read_file, to_event

PRIVATE = ["private-a", "private-b"]
NOT_FOUND = [{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "404"}}]


def spec_of(deployment="app", **balancer):
    return {"version": 1, "name": deployment, "load_balancers": {"main": balancer}}


def main_of(spec):
    return spec["load_balancers"]["main"]


def preview(number):
    variables = {"pr": str(number), "target": f"10.0.10.{100 + number}"}
    return to_event(read_file(EXAMPLES / "preview.yaml", variables))


def converge(trimtab, spec):
    """Applies, and checks that doing so again writes nothing. Returns the first load balancer's outputs."""
    result = trimtab.apply(spec)
    writes = trimtab.writes()
    trimtab.assert_in_sync(spec)
    outputs = next(iter(result["outputs"]["load_balancers"].values()))
    return outputs | {"writes": writes, "warnings": result["warnings"]}


def refusal(trimtab, request):
    """Why a request is refused. It must have changed nothing."""
    trimtab.proxy.reset()
    cause = trimtab.run(request).failed()
    assert trimtab.writes() == []
    assert "Traceback" not in cause
    return cause


def after_each_write(trimtab, look):
    """A list that gains what `look` sees, now and after each write of the handlers."""
    seen, lock = [look()], threading.Lock()

    def note(call):
        if call.write and call.service not in PLUMBING:
            with lock:
                seen.append(look())

    trimtab.proxy.on_call = note
    return seen


def balancer(trimtab, arn):
    return trimtab.elbv2.describe_load_balancers(LoadBalancerArns=[arn])["LoadBalancers"][0]


def group(trimtab, arn):
    return trimtab.elbv2.describe_target_groups(TargetGroupArns=[arn])["TargetGroups"][0]


def classic(trimtab, name):
    return trimtab.elb.describe_load_balancers(LoadBalancerNames=[name])["LoadBalancerDescriptions"][0]


def classic_listeners(trimtab, name):
    return {
        one["Listener"]["LoadBalancerPort"]: one["Listener"] | {"PolicyNames": one["PolicyNames"]}
        for one in classic(trimtab, name)["ListenerDescriptions"]
    }


def classic_instances(trimtab, name):
    return {one["InstanceId"] for one in classic(trimtab, name)["Instances"]}


def weights(actions):
    return {one["TargetGroupArn"]: one["Weight"] for one in actions[-1]["ForwardConfig"]["TargetGroups"]}


def extra_certificates(trimtab, listener):
    listed = trimtab.elbv2.describe_listener_certificates(ListenerArn=listener)["Certificates"]
    return {one["CertificateArn"] for one in listed if not one["IsDefault"]}


def ingress(trimtab, group_id):
    """As (protocol, port, source)."""
    (described,) = trimtab.ec2.describe_security_groups(GroupIds=[group_id])["SecurityGroups"]
    sources = {"IpRanges": "CidrIp", "Ipv6Ranges": "CidrIpv6", "UserIdGroupPairs": "GroupId"}
    return {
        (rule["IpProtocol"], rule["FromPort"], source[field])
        for rule in described["IpPermissions"]
        for kind, field in sources.items()
        for source in rule.get(kind, [])
    }


def has(actual, **expected):
    assert {key: actual.get(key) for key in expected} == expected


# Other people's


def tag_list(tags):
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def their_balancer(trimtab, name, kind="application", **tags):
    """Its ARN; or its name if it is classic, which has a listener on port 80."""
    request = {"Subnets": [trimtab.seed.subnets[one] for one in PRIVATE], "Scheme": "internal"}
    request["Tags"] = tag_list(tags or {"owner": "terraform"})
    if kind == "classic":
        listeners = [{"Protocol": "HTTP", "LoadBalancerPort": 80, "InstancePort": 80}]
        trimtab.elb.create_load_balancer(LoadBalancerName=name, Listeners=listeners, **request)
        return name
    reply = trimtab.elbv2.create_load_balancer(Name=name, Type=kind, **request)
    return reply["LoadBalancers"][0]["LoadBalancerArn"]


def shared_listener(trimtab, **tags):
    """The ARNs of the ALB that examples/preview.yaml looks for, and of its HTTPS listener."""
    arn = their_balancer(trimtab, "shared", role="previews", **tags)
    reply = trimtab.elbv2.create_listener(
        LoadBalancerArn=arn,
        Port=443,
        Protocol="HTTPS",
        Certificates=[{"CertificateArn": trimtab.seed.certificate}],
        DefaultActions=NOT_FOUND,
    )
    return arn, reply["Listeners"][0]["ListenerArn"]


def their_rule(trimtab, listener, priority, host):
    conditions = [{"Field": "host-header", "Values": [host]}]
    reply = trimtab.elbv2.create_rule(
        ListenerArn=listener, Priority=priority, Conditions=conditions, Actions=NOT_FOUND
    )
    return reply["Rules"][0]["RuleArn"]


def security_group(trimtab, name):
    return trimtab.ec2.create_security_group(GroupName=name, Description=name, VpcId=trimtab.seed.vpc)[
        "GroupId"
    ]


def subnet(trimtab, name, cidr, zone):
    tags = [{"ResourceType": "subnet", "Tags": tag_list({"Name": name})}]
    reply = trimtab.ec2.create_subnet(
        VpcId=trimtab.seed.vpc, CidrBlock=cidr, AvailabilityZone=zone, TagSpecifications=tags
    )
    return reply["Subnet"]["SubnetId"]


@cache
def _pem(domain):
    bundle = CertBundle.generate_cert(domain, "123456789012", "us-east-1")
    return bundle.cert, bundle.key


def acm_certificate(trimtab, domain, region="us-east-1", **tags):
    body, key = _pem(domain)
    request = {"Tags": tag_list(tags)} if tags else {}
    acm = trimtab.sandbox.client("acm", region)
    return acm.import_certificate(Certificate=body, PrivateKey=key, **request)["CertificateArn"]


def iam_certificate(trimtab, name, region="us-east-1"):
    reply = trimtab.sandbox.client("iam", region).upload_server_certificate(
        ServerCertificateName=name, CertificateBody="body", PrivateKey="key"
    )
    return reply["ServerCertificateMetadata"]["Arn"]


def scaling_group(trimtab, name, size, **attachments):
    """The ids of its instances."""
    client = trimtab.sandbox.client("autoscaling")
    client.create_launch_configuration(
        LaunchConfigurationName=name, ImageId="ami-12345678", InstanceType="t3.micro"
    )
    client.create_auto_scaling_group(
        AutoScalingGroupName=name,
        LaunchConfigurationName=name,
        MinSize=size,
        MaxSize=size,
        VPCZoneIdentifier=trimtab.seed.subnets["private-a"],
        **attachments,
    )
    return {one["InstanceId"] for one in described_scaling_group(trimtab, name)["Instances"]}


def described_scaling_group(trimtab, name):
    reply = trimtab.sandbox.client("autoscaling").describe_auto_scaling_groups(AutoScalingGroupNames=[name])
    return reply["AutoScalingGroups"][0]


def function(trimtab, name):
    trust = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
    role = trimtab.sandbox.client("iam").create_role(
        RoleName=name, AssumeRolePolicyDocument=json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    )
    code = io.BytesIO()
    with zipfile.ZipFile(code, "w") as archive:
        archive.writestr("main.py", "")
    return trimtab.sandbox.client("lambda").create_function(
        FunctionName=name,
        Runtime="python3.12",
        Role=role["Role"]["Arn"],
        Handler="main.handler",
        Code={"ZipFile": code.getvalue()},
    )["FunctionArn"]


def invokers(trimtab, function_arn):
    """The ARNs that the function's policy lets invoke it."""
    client = trimtab.sandbox.client("lambda")
    try:
        statements = json.loads(client.get_policy(FunctionName=function_arn)["Policy"])["Statement"]
    except client.exceptions.ResourceNotFoundException:
        return set()
    return {one["Condition"]["ArnLike"]["AWS:SourceArn"] for one in statements}
