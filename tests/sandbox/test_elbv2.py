from trimtab.sandbox.controls import Delays

INVALID, MISCONFIGURED = "ValidationError", "InvalidConfigurationRequest"


def pairs(mapping):
    return [{"Key": key, "Value": value} for key, value in mapping.items()]


def test_identical_creates_return_what_exists_and_others_fail(build, refused):
    balancer, group = build.balancer(), build.group()
    listener = build.listener(balancer, group)
    assert (build.balancer(), build.group(), build.listener(balancer, group)) == (balancer, group, listener)
    refused("DuplicateLoadBalancerName", build.balancer, Scheme="internal")
    refused("DuplicateTargetGroupName", build.group, Port=1)
    refused("DuplicateListener", build.listener, balancer, build.group("other"))


def test_names_and_placement_are_checked(build, refused):
    for name in ("internal-a", "a-", "a" * 33):
        refused(INVALID, build.balancer, name)
    refused(INVALID, build.balancer, Subnets=build.subnets[:1])
    refused(MISCONFIGURED, build.balancer, Subnets=[*build.subnets, build.seed.subnets["private-a"]])
    refused("SubnetNotFound", build.balancer, Subnets=["subnet-0"])
    refused("InvalidSecurityGroup", build.balancer, SecurityGroups=["sg-0"])
    balancer = build.balancer()
    assert len(build.described(balancer)["SecurityGroups"]) == 1
    build.api.set_ip_address_type(LoadBalancerArn=balancer, IpAddressType="dualstack-without-public-ipv4")
    assert build.described(balancer)["IpAddressType"] == "dualstack-without-public-ipv4"


def test_a_network_load_balancer_has_its_own_rules(sandbox, build, refused):
    allocation = sandbox.client("ec2").allocate_address()["AllocationId"]
    arn = build.balancer(
        Type="network", SubnetMappings=[{"SubnetId": build.subnets[0], "AllocationId": allocation}]
    )
    first = build.described(arn)
    assert ":loadbalancer/net/" in arn and first["CanonicalHostedZoneId"] == "Z26RNL4JYFTOTI"
    assert first["AvailabilityZones"][0]["LoadBalancerAddresses"] == [{"AllocationId": allocation}]
    refused(
        MISCONFIGURED,
        build.api.set_security_groups,
        LoadBalancerArn=arn,
        SecurityGroups=[build.security_group()],
    )
    refused(
        MISCONFIGURED, build.api.set_subnets, LoadBalancerArn=arn, Subnets=[build.seed.subnets["private-a"]]
    )
    assert (
        len(build.api.set_subnets(LoadBalancerArn=arn, Subnets=build.subnets[1:])["AvailabilityZones"]) == 1
    )
    refused("IncompatibleProtocols", build.listener, arn, build.group(), Protocol="TCP")
    build.api.delete_load_balancer(LoadBalancerArn=arn)
    assert build.described(build.balancer(Type="network"))["DNSName"] != first["DNSName"]


def test_provisioning_takes_time_and_can_fail(sandbox, build):
    sandbox.delays.provisioning = 9000
    sandbox.faults.next_load_balancer_state = "failed"
    arns = [build.balancer("one"), build.balancer("two")]
    assert [build.described(arn)["State"]["Code"] for arn in arns] == ["provisioning"] * 2
    sandbox.clock.advance(9000)
    assert [build.described(arn)["State"]["Code"] for arn in arns] == ["failed", "active"]


def test_batches_are_limited_and_fail_on_one_missing_item(build, refused):
    api, balancer, group = build.api, build.balancer(), build.group()
    listener = build.listener(balancer, group)
    refused("LoadBalancerNotFound", api.describe_load_balancers, Names=["front", "gone"])
    refused("TargetGroupNotFound", api.describe_tags, ResourceArns=[balancer, group + "0"])
    refused("ListenerNotFound", api.describe_listeners, ListenerArns=[listener, listener + "0"])
    refused(INVALID, api.describe_tags, ResourceArns=[balancer] * 21)
    refused(INVALID, api.add_tags, ResourceArns=[balancer, group], Tags=pairs({"a": "b"}))
    refused(INVALID, build.group, "tagged", Tags=pairs({"a": "b,c"}))
    api.add_tags(ResourceArns=[group], Tags=pairs({f"k{n}": "v" for n in range(50)}))
    refused("TooManyTags", api.add_tags, ResourceArns=[group], Tags=pairs({"a": "b"}))
    build.group("second")
    assert len(list(api.get_paginator("describe_target_groups").paginate(PageSize=1))) == 2


def test_a_group_serves_one_load_balancer_while_something_uses_it(build, refused):
    api, one, two, group = build.api, build.balancer("one"), build.balancer("two"), build.group()
    assert api.describe_target_groups(LoadBalancerArn=one)["TargetGroups"] == []
    listener = build.listener(one, build.group("default"))
    rule = build.rule(listener, group)
    refused("TargetGroupAssociationLimit", build.listener, two, group)
    refused("ResourceInUse", api.delete_target_group, TargetGroupArn=group)
    api.delete_rule(RuleArn=rule)
    moved = build.listener(two, group)
    assert api.describe_target_groups(Names=["app"])["TargetGroups"][0]["LoadBalancerArns"] == [two]
    api.delete_listener(ListenerArn=moved)
    rule = build.rule(listener, group)
    api.delete_load_balancer(LoadBalancerArn=one)
    refused("RuleNotFound", api.describe_rules, RuleArns=[rule])
    for _ in range(2):
        api.delete_target_group(TargetGroupArn=group)
    refused("TargetGroupNotFound", api.describe_target_groups, Names=["app"])


def test_attributes_fit_the_type_and_protection_protects(build, refused):
    api, balancer, group = build.api, build.balancer(), build.group(Protocol="TCP")
    defaults = api.describe_load_balancer_attributes(LoadBalancerArn=balancer)["Attributes"]
    assert {"Key": "idle_timeout.timeout_seconds", "Value": "60"} in defaults
    modify = api.modify_load_balancer_attributes
    for bad in (
        {"idle_timeout.timeout_seconds": "4001"},
        {"dns_record.client_routing_policy": "x"},
        {"ipv6.deny_all_igw_traffic": "true"},
    ):
        refused(INVALID, modify, LoadBalancerArn=balancer, Attributes=pairs(bad))
    modify(LoadBalancerArn=balancer, Attributes=pairs({"deletion_protection.enabled": "true"}))
    refused("OperationNotPermitted", api.delete_load_balancer, LoadBalancerArn=balancer)
    modify, drain = (
        api.modify_target_group_attributes,
        pairs({"deregistration_delay.timeout_seconds": "3600"}),
    )
    refused(INVALID, modify, TargetGroupArn=group, Attributes=pairs({"slow_start.duration_seconds": "30"}))
    modify(TargetGroupArn=group, Attributes=drain)
    assert drain[0] in api.describe_target_group_attributes(TargetGroupArn=group)["Attributes"]


def test_health_checks_fit_the_protocol(build, refused):
    refused(INVALID, build.group, HealthCheckProtocol="TCP")
    refused(INVALID, build.group, Matcher={"HttpCode": "500"})
    refused(INVALID, build.group, Protocol="TCP", HealthCheckPath="/")
    refused(INVALID, build.group, Protocol="TCP", ProtocolVersion="HTTP1")
    modify, group = build.api.modify_target_group, build.group(Protocol="TCP")
    refused(INVALID, modify, TargetGroupArn=group, HealthCheckIntervalSeconds=5)
    assert modify(TargetGroupArn=group, HealthCheckProtocol="HTTP")["TargetGroups"][0]["Matcher"] == {
        "HttpCode": "200-399"
    }
    assert "HealthCheckPath" not in modify(TargetGroupArn=group, HealthCheckProtocol="TCP")["TargetGroups"][0]


def test_reads_are_expanded(build):
    group = build.group()
    redirect = {"Type": "redirect", "RedirectConfig": {"Protocol": "HTTPS", "StatusCode": "HTTP_301"}}
    listener = build.listener(build.balancer(), group, DefaultActions=[redirect])
    build.rule(listener, group, Actions=[{"Type": "forward", "TargetGroupArn": group}])
    rule, default = build.api.describe_rules(ListenerArn=listener)["Rules"]
    assert default["Actions"][0]["RedirectConfig"]["Host"] == "#{host}"
    assert rule["Conditions"][0]["PathPatternConfig"]["Values"] == rule["Conditions"][0]["Values"]
    assert rule["Actions"][0]["Order"] == 1
    assert rule["Actions"][0]["ForwardConfig"] == {
        "TargetGroups": [{"TargetGroupArn": group, "Weight": 1}],
        "TargetGroupStickinessConfig": {"Enabled": False},
    }


def test_rules_are_limited_and_priorities_swap(sandbox, build, refused):
    api, group, other = build.api, build.group(), build.group("other")
    listener = build.listener(build.balancer(), group)
    one, two = build.rule(listener, group, 1), build.rule(listener, group, 2)
    refused("PriorityInUse", build.rule, listener, group, 2)
    refused("PriorityInUse", api.set_rule_priorities, RulePriorities=[{"RuleArn": one, "Priority": 2}])
    api.set_rule_priorities(RulePriorities=[{"RuleArn": one, "Priority": 2}, {"RuleArn": two, "Priority": 1}])
    assert [rule["RuleArn"] for rule in api.describe_rules(ListenerArn=listener)["Rules"]][:2] == [two, one]
    refused(
        INVALID, api.modify_rule, RuleArn=one, Conditions=[{"Field": "path-pattern", "Values": [*"abcdef"]}]
    )
    sandbox.quotas.target_groups_per_load_balancer = 1
    refused(
        "TooManyUniqueTargetGroupsPerLoadBalancer", api.modify_rule, RuleArn=one, Actions=build.forward(other)
    )
    sandbox.quotas.rules_per_load_balancer = 2
    refused("TooManyRules", build.rule, listener, group, 3)


def test_a_weighted_forward_to_a_sticky_group_needs_group_stickiness(build, refused):
    api, blue, green = build.api, build.group("blue"), build.group("green")
    listener = build.listener(build.balancer(), blue, DefaultActions=build.forward(blue, green))
    sticky = {"TargetGroupArn": blue, "Attributes": pairs({"stickiness.enabled": "true"})}
    refused(MISCONFIGURED, api.modify_target_group_attributes, **sticky)
    config = {"Enabled": True, "DurationSeconds": 60}
    api.modify_listener(
        ListenerArn=listener, DefaultActions=build.forward(blue, green, TargetGroupStickinessConfig=config)
    )
    api.modify_target_group_attributes(**sticky)
    refused(MISCONFIGURED, build.rule, listener, blue, Actions=build.forward(blue, green))


def test_listeners_and_their_certificates(sandbox, build, refused):
    api, balancer, group = build.api, build.balancer(), build.group()
    secure = {"Protocol": "HTTPS", "Port": 443}
    refused(INVALID, build.listener, balancer, group, **secure)
    refused(
        "CertificateNotFound",
        build.listener,
        balancer,
        group,
        **secure,
        Certificates=[{"CertificateArn": "x"}],
    )
    secure["Certificates"] = build.certificates
    refused("SSLPolicyNotFound", build.listener, balancer, group, **secure, SslPolicy="x")
    listener = build.listener(balancer, group, **secure)
    refused(
        "OperationNotPermitted",
        api.remove_listener_certificates,
        ListenerArn=listener,
        Certificates=build.certificates,
    )
    iam = sandbox.client("iam")
    uploaded = iam.upload_server_certificate(
        ServerCertificateName="extra", CertificateBody="b", PrivateKey="k"
    )
    extra = {"CertificateArn": uploaded["ServerCertificateMetadata"]["Arn"]}
    for _ in range(2):
        api.add_listener_certificates(ListenerArn=listener, Certificates=[extra])
    refused("DeleteConflict", iam.delete_server_certificate, ServerCertificateName="extra")
    refused("ResourceInUseException", sandbox.client("acm").delete_certificate, **build.certificates[0])
    changed = api.modify_listener(ListenerArn=listener, Certificates=build.certificates)["Listeners"][0]
    assert (changed["Port"], changed["Certificates"]) == (443, build.certificates)
    assert api.describe_listener_certificates(ListenerArn=listener)["Certificates"] == [
        {**build.certificates[0], "IsDefault": True},
        {**extra, "IsDefault": False},
    ]
    build.listener(balancer, group)
    refused("DuplicateListener", api.modify_listener, ListenerArn=listener, Port=80)
    plain = api.modify_listener(ListenerArn=listener, Protocol="HTTP")["Listeners"][0]
    assert not {"SslPolicy", "Certificates"} & set(plain)


def test_targets_are_keyed_by_port_and_their_health_follows_time(sandbox, build, refused):
    sandbox.delays = Delays(health=9000, draining=True)
    api, group, app = build.api, build.group(), build.seed.instances["app-1"]
    refused("InvalidTarget", api.register_targets, TargetGroupArn=group, Targets=[{"Id": "i-0"}])
    api.register_targets(TargetGroupArn=group, Targets=[{"Id": app}, {"Id": app, "Port": 9090}])
    assert build.health(group) == ["unused"] * 2
    weightless = [
        {"Type": "forward", "ForwardConfig": {"TargetGroups": [{"TargetGroupArn": group, "Weight": 0}]}}
    ]
    build.listener(build.balancer(), group, DefaultActions=weightless)
    assert build.health(group) == ["initial"] * 2
    sandbox.clock.advance(9000)
    sandbox.faults.unhealthy.add(9090)
    assert build.health(group) == ["healthy", "unhealthy"]
    api.deregister_targets(TargetGroupArn=group, Targets=[{"Id": app, "Port": 9090}, {"Id": "i-0"}])
    assert build.health(group) == ["healthy", "draining"]
    sandbox.clock.advance(300)
    sandbox.client("ec2").stop_instances(InstanceIds=[app])
    assert build.health(group) == ["unused"]
    sandbox.client("ec2").terminate_instances(InstanceIds=[app])
    assert build.health(group) == []


def test_address_and_function_targets(build, refused):
    api, group = build.api, build.group(TargetType="ip")
    refused("InvalidTarget", api.register_targets, TargetGroupArn=group, Targets=[{"Id": "203.0.113.1"}])
    refused(INVALID, api.register_targets, TargetGroupArn=group, Targets=[{"Id": "192.168.0.1"}])
    api.register_targets(TargetGroupArn=group, Targets=[{"Id": "10.0.10.5"}])
    function = api.create_target_group(Name="fn", TargetType="lambda")["TargetGroups"][0]["TargetGroupArn"]
    api.register_targets(TargetGroupArn=function, Targets=[{"Id": "arn:aws:lambda:us-east-1:1:function:f"}])
    build.rule(build.listener(build.balancer(), group), function)
    assert build.health(group) + build.health(function) == ["healthy", "unavailable"]
