"""A record in one deployment that points at another deployment's load balancer."""

import pytest

from tests.support.driver import small_spec
from tests.support.traffic import Probe, typed_spec, write_times

FOLLOWER = {
    "version": 1,
    "name": "names",
    "records": [
        {"name": "www.example.com", "type": "CNAME", "ttl": 200, "load_balancer": "main", "deployment": "app"}
    ],
}


@pytest.mark.slow
def test_the_record_follows_a_replacement_and_the_old_target_outlasts_it(trimtab):
    assert "there is no deployment app" in trimtab.run({"spec": FOLLOWER}).failed("BadInput")
    trimtab.apply(typed_spec("application", dns=[]))
    trimtab.apply(FOLLOWER)

    probe, times = Probe(trimtab, "www.example.com"), write_times(trimtab)
    trimtab.apply(typed_spec("application", dns=[], scheme="internet-facing"))
    probe.assert_always_served()

    (balancer,) = trimtab.load_balancers()
    assert trimtab.records("www.example.com")[0]["ResourceRecords"][0]["Value"] == balancer["DNSName"]
    assert times["DeleteLoadBalancer"] - times["ChangeResourceRecordSets"] >= 200


@pytest.mark.slow
def test_what_another_deployment_points_at_cannot_be_destroyed(trimtab):
    trimtab.apply(small_spec())
    trimtab.apply(FOLLOWER)
    cause = trimtab.run({"action": "destroy", "name": "app"}).failed("Blocked")
    assert "www.example.com of the deployment names points at it" in cause
    trimtab.destroy("names")
    trimtab.destroy("app")
    trimtab.assert_nothing_left()
