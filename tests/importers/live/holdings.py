"""All that the account holds of load balancers, DNS and databases, read straight through boto3."""

import json


def holdings(trimtab, marks=True):
    """Without `marks`, less Trimtab's tags and markers."""
    held = {**_modern(trimtab), **_classic(trimtab), **_dns(trimtab), **_databases(trimtab)}
    held["security groups"] = trimtab.ec2.describe_security_groups()["SecurityGroups"]
    held = json.loads(json.dumps(held, default=str))
    return held if marks else _unmarked(held)


def _unmarked(value):
    if isinstance(value, dict):
        return {key: _unmarked(item) for key, item in value.items()}
    return [_unmarked(item) for item in value if not _is_mark(item)] if isinstance(value, list) else value


def _is_mark(item):
    return isinstance(item, dict) and (
        item.get("Key", "").startswith("trimtab:") or "._trimtab." in item.get("Name", "")
    )


def _modern(trimtab):
    elbv2, wafv2, held = trimtab.elbv2, trimtab.sandbox.client("wafv2"), {}

    def hold(arn, described, **more):
        tags = elbv2.describe_tags(ResourceArns=[arn])["TagDescriptions"][0]["Tags"]
        held[arn] = described | more | {"Tags": tags}

    for balancer in trimtab.load_balancers():
        arn = balancer["LoadBalancerArn"]
        is_application = balancer["Type"] == "application"
        acl = is_application and wafv2.get_web_acl_for_resource(ResourceArn=arn).get("WebACL")
        hold(arn, balancer, Attributes=trimtab.attributes(arn), WebACL=acl)
        for listener in trimtab.listeners(arn).values():
            own = listener["ListenerArn"]
            extras = (
                "SslPolicy" in listener
                and elbv2.describe_listener_certificates(ListenerArn=own)["Certificates"]
            )
            hold(
                own,
                listener,
                Extras=extras,
                Attributes=elbv2.describe_listener_attributes(ListenerArn=own)["Attributes"],
            )
            for rule in trimtab.rules(own).values() if is_application else ():
                hold(rule["RuleArn"], rule)
    for group in trimtab.target_groups():
        arn = group["TargetGroupArn"]
        hold(arn, group, Attributes=trimtab.attributes(arn), Targets=sorted(trimtab.targets(arn)))
    return held


def _classic(trimtab):
    elb = trimtab.elb
    return {
        name: one
        | elb.describe_load_balancer_attributes(LoadBalancerName=name)["LoadBalancerAttributes"]
        | elb.describe_tags(LoadBalancerNames=[name])["TagDescriptions"][0]
        | {"Policies": elb.describe_load_balancer_policies(LoadBalancerName=name)["PolicyDescriptions"]}
        for one in elb.describe_load_balancers()["LoadBalancerDescriptions"]
        for name in [one["LoadBalancerName"]]
    }


def _dns(trimtab):
    route53 = trimtab.route53
    return {
        zone_id: {
            "Config": zone["Config"],
            "VPCs": route53.get_hosted_zone(Id=zone_id).get("VPCs"),
            "Tags": route53.list_tags_for_resource(ResourceType="hostedzone", ResourceId=zone_id)[
                "ResourceTagSet"
            ].get("Tags", []),
            "Records": trimtab.records(zone=zone_id),
        }
        for zone in route53.list_hosted_zones()["HostedZones"]
        for zone_id in [zone["Id"].rpartition("/")[2]]
    }


def _databases(trimtab):
    rds = trimtab.sandbox.client("rds")
    described = [*rds.describe_db_instances()["DBInstances"], *rds.describe_db_clusters()["DBClusters"]]
    return {
        "databases": [{key: value for key, value in one.items() if "Time" not in key} for one in described],
        "subnet groups": rds.describe_db_subnet_groups()["DBSubnetGroups"],
    }
