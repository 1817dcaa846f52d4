"""Security groups that other people have made."""

from tests.resources.balancing.helpers import balancer, classic
from tests.support.driver import small_spec


def their_group(trimtab, name, vpc=None):
    request = {"GroupName": name, "Description": name, "VpcId": vpc or trimtab.seed.vpc}
    return trimtab.ec2.create_security_group(**request)["GroupId"]


def permission(port, source):
    peer = (
        {"IpRanges": [{"CidrIp": source}]} if "/" in source else {"UserIdGroupPairs": [{"GroupId": source}]}
    )
    return {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, **peer}


def admit(trimtab, group, port, source):
    trimtab.ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[permission(port, source)])


def behind_app_servers(trimtab):
    for instance in trimtab.seed.instances.values():
        trimtab.ec2.modify_instance_attribute(InstanceId=instance, Groups=[trimtab.seed.security_group])
    return trimtab.seed.security_group


def other_vpc(trimtab):
    """Its id, and a subnet in each of two zones."""
    vpc = trimtab.ec2.create_vpc(CidrBlock="10.7.0.0/16")["Vpc"]["VpcId"]
    made = [
        trimtab.ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.7.{n}.0/24", AvailabilityZone=f"us-east-1{zone}")
        for n, zone in enumerate("ab")
    ]
    return vpc, [one["Subnet"]["SubnetId"] for one in made]


def typed_spec(kind, holder=None, **settings):
    """`main` of any type, which sends port 80 to app-1:8080. `holder` goes on whatever holds the targets."""
    holder = {"targets": ["app-1"], "drain": 1, **(holder or {})}
    if kind == "classic":
        parts = {"listeners": [{"port": 80, "protocol": "TCP", "target_port": 8080}], "target_groups": {}}
        return small_spec(type=kind, **parts | holder | settings)
    protocol = "TCP" if kind == "network" else "HTTP"
    parts = {
        "listeners": [{"port": 80, "protocol": protocol, "forward": "web"}],
        "target_groups": {"web": {"protocol": protocol, "port": 8080, **holder}},
    }
    return small_spec(type=kind, **parts | settings)


def attached(trimtab):
    main = trimtab.main()
    described = balancer(trimtab, main["arn"]) if "arn" in main else classic(trimtab, main["name"])
    return set(described["SecurityGroups"])


def attach(trimtab, *groups):
    main, groups = trimtab.main(), sorted({*attached(trimtab), *groups})
    if "arn" in main:
        trimtab.elbv2.set_security_groups(LoadBalancerArn=main["arn"], SecurityGroups=groups)
    else:
        trimtab.elb.apply_security_groups_to_load_balancer(
            LoadBalancerName=main["name"], SecurityGroups=groups
        )
