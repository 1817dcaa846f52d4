"""Settings that AWS would refuse halfway through an apply are refused offline."""

import pytest

from tests.resources.balancing.helpers import (
    PRIVATE,
    spec_of,
)
from trimtab.spec.problems import SpecError
from trimtab.spec.reader import read_data

TCP = {"protocol": "TCP", "port": 80}
ANSWERS = {"port": 80, "fixed_response": 404}
CASES = {
    "a path on a TCP check": (
        {"type": "network", "target_groups": {"a": TCP | {"health_check": {"protocol": "TCP", "path": "/"}}}},
        "target_groups.a.health_check.path",
    ),
    "a sticky group in a forward that is not": (
        {
            "listeners": [{"port": 80, "forward": {"a": 1, "b": 1}}],
            "target_groups": {"a": {"port": 80, "stickiness": "lb_cookie"}, "b": {"port": 80}},
        },
        "listeners[0].forward",
    ),
    "a sticky forward on a network load balancer": (
        {
            "type": "network",
            "listeners": [TCP | {"forward": {"groups": ["a", "b"], "stickiness": 60}}],
            "target_groups": {"a": TCP, "b": TCP},
        },
        "listeners[0].forward.stickiness",
    ),
    "UDP on dual-stack": (
        {
            "type": "network",
            "ip_address_type": "dualstack",
            "listeners": [{"port": 53, "protocol": "UDP", "forward": "a"}],
            "target_groups": {"a": {"port": 53, "protocol": "UDP"}},
        },
        "ip_address_type",
    ),
    "an IPv6 attribute without IPv6": (
        {"attributes": {"ipv6.deny_all_igw_traffic": True}},
        "attributes.ipv6.deny_all_igw_traffic",
    ),
    "another type's TLS policy on a classic load balancer": (
        {
            "type": "classic",
            "listeners": [
                {
                    "port": 443,
                    "protocol": "SSL",
                    "certificate": "c",
                    "tls_policy": "ELBSecurityPolicy-FS-1-2-2019-08",
                }
            ],
        },
        "listeners[0].tls_policy",
    ),
    "the host as a header condition": (
        {"listeners": [ANSWERS | {"rules": [{"headers": {"Host": "a.example.com"}, "fixed_response": 200}]}]},
        "listeners[0].rules[0].headers.Host",
    ),
    "a long path in a redirect": (
        {"listeners": [{"port": 80, "redirect": {"path": "/" + "a" * 128}}]},
        "listeners[0].redirect.path",
    ),
    "no room for our own security group": ({"security_groups": list("abcde")}, "security_groups"),
}


@pytest.mark.parametrize(("settings", "place"), CASES.values(), ids=CASES)
def test_a_setting_that_does_not_fit_is_refused_with_its_place_and_a_hint(settings, place):
    with pytest.raises(SpecError) as refused:
        read_data(spec_of(subnets=PRIVATE, **settings))
    (problem,) = refused.value.problems
    assert f"load_balancers.main.{place}:" in str(refused.value)
    assert problem.hint
