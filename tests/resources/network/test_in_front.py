"""An ALB behind an NLB, the PrivateLink switch, and the proxy protocol on classic."""

import pytest

from tests.resources.balancing.helpers import (
    NOT_FOUND,
    PRIVATE,
    after_each_write,
    balancer,
    classic,
    main_of,
    spec_of,
    their_balancer,
)
from tests.resources.network.helpers import attached, their_group, typed_spec
from trimtab.sandbox.controls import Weather

pytestmark = pytest.mark.slow
SWITCH = "EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic"


def edge(target):
    return {
        "type": "network",
        "subnets": PRIVATE,
        "listeners": [{"port": 80, "protocol": "TCP", "forward": "alb"}],
        "target_groups": {"alb": {"target_type": "alb", "port": 80, "targets": [target]}},
    }


def test_an_nlb_follows_its_alb_through_a_replacement_and_both_can_be_destroyed(trimtab):
    trimtab.sandbox.weather = Weather(security_groups=True)
    spec = typed_spec("application", allow_from=[{"load_balancer": "edge"}], dns=False)
    spec["load_balancers"] = {"edge": edge({"load_balancer": "main"}), **spec["load_balancers"]}
    front = trimtab.apply(spec)["outputs"]["load_balancers"]["edge"]["arn"]
    trimtab.assert_in_sync(spec)

    def behind():
        return trimtab.targets(trimtab.listeners(front)[80]["DefaultActions"][0]["TargetGroupArn"])

    old, seen = trimtab.main()["arn"], after_each_write(trimtab, behind)
    main_of(spec)["scheme"] = "internet-facing"
    trimtab.apply(spec)
    trimtab.proxy.on_call = None
    new = trimtab.main()["arn"]
    assert list(dict.fromkeys(map(tuple, seen))) == [((old, 80),), ((new, 80),)]
    assert {one["LoadBalancerArn"] for one in trimtab.load_balancers()} == {front, new}
    trimtab.destroy("app")
    trimtab.assert_nothing_left()


def test_someone_elses_alb_is_a_target_by_name_or_arn_and_stays(trimtab):
    arn = their_balancer(trimtab, "theirs")
    trimtab.elbv2.create_listener(LoadBalancerArn=arn, Port=80, Protocol="HTTP", DefaultActions=NOT_FOUND)
    trimtab.apply(spec_of(**edge("theirs")))
    assert trimtab.targets(trimtab.main()["target_groups"]["alb"]) == {(arn, 80)}
    trimtab.assert_in_sync(spec_of(**edge(arn)))
    trimtab.destroy("app")
    assert [one["LoadBalancerArn"] for one in trimtab.load_balancers()] == [arn]


def test_the_privatelink_switch_follows_the_spec_and_otherwise_stays(trimtab):
    def switch():
        return balancer(trimtab, trimtab.main()["arn"]).get(SWITCH, "on")

    trimtab.apply(typed_spec("network", privatelink_ingress="bypass"))
    assert switch() == "off"
    trimtab.apply(typed_spec("network"))
    assert switch() == "on"

    by_hand = {"SecurityGroups": sorted(attached(trimtab)), SWITCH: "off"}
    trimtab.elbv2.set_security_groups(LoadBalancerArn=trimtab.main()["arn"], **by_hand)
    trimtab.apply(typed_spec("network", security_groups=[their_group(trimtab, "extra")]))
    assert switch() == "off"
    trimtab.apply(typed_spec("network", scheme="internet-facing"))
    assert switch() == "off"


def proxied(**said):
    return typed_spec("classic", listeners=[{"port": 80, "protocol": "TCP", "target_port": 8080, **said}])


def backends(trimtab):
    described = classic(trimtab, trimtab.main()["name"])["BackendServerDescriptions"]
    return {one["InstancePort"]: one["PolicyNames"] for one in described}


def test_the_proxy_protocol_comes_and_goes_and_is_put_back_if_the_instances_reject_it(trimtab):
    trimtab.apply(proxied(proxy_protocol=True))
    assert list(backends(trimtab)) == [8080]
    trimtab.assert_in_sync(proxied(proxy_protocol=True))
    trimtab.apply(proxied())
    assert backends(trimtab) == {}
    assert classic(trimtab, trimtab.main()["name"])["Policies"]["OtherPolicies"] == []

    trimtab.sandbox.faults.unhealthy.add("proxy_protocol")
    assert "old settings are put back" in trimtab.run({"spec": proxied(proxy_protocol=True)}).failed()
    assert backends(trimtab) == {}


def test_dropping_the_proxy_protocol_is_put_back_if_the_instances_then_fail(trimtab):
    trimtab.apply(proxied(proxy_protocol=True))
    unhealthy = trimtab.sandbox.faults.unhealthy

    def need_the_header(call):
        if call.action.endswith("ForBackendServer"):
            unhealthy.symmetric_difference_update([8080])

    trimtab.proxy.on_call = need_the_header
    assert "old settings are put back" in trimtab.run({"spec": proxied()}).failed()
    assert "say `proxy_protocol: false`" in trimtab.run({"name": "app"}).failed()
    assert list(backends(trimtab)) == [8080]


def test_someone_elses_proxy_policy_serves_and_goes_only_for_an_explicit_false(trimtab):
    trimtab.apply(proxied())
    name = {"LoadBalancerName": trimtab.main()["name"]}
    types = {"proxy": "ProxyProtocolPolicyType", "keys": "BackendServerAuthenticationPolicyType"}
    for policy, kind in types.items():
        trimtab.elb.create_load_balancer_policy(**name, PolicyName=policy, PolicyTypeName=kind)
    trimtab.elb.set_load_balancer_policies_for_backend_server(
        **name, InstancePort=8080, PolicyNames=list(types)
    )
    trimtab.assert_in_sync(proxied())
    trimtab.assert_in_sync(proxied(proxy_protocol=True))
    trimtab.apply(proxied(proxy_protocol=False))
    assert backends(trimtab) == {8080: ["keys"]}
