"""Two sites that use most of what a spec can say, from their files, in rough weather."""

from pathlib import Path

import pytest

from tests.resources.balancing.helpers import ingress
from tests.resources.certificates.helpers import assert_nothing_left
from tests.resources.rds.helpers import Databases
from trimtab.sandbox.controls import Delays
from trimtab.spec.reader import read_file, to_event


def site(name):
    return to_event(read_file(Path(__file__).parent / "files" / f"{name}.yaml", {}))


def test_a_site_behind_sign_in_and_client_certificates(rough, trimtab):
    servers = trimtab.seed.security_group
    for instance in trimtab.seed.instances.values():
        trimtab.ec2.modify_instance_attribute(InstanceId=instance, Groups=[servers])
    front = trimtab.apply(site("sign-in"))["outputs"]["load_balancers"]["front"]
    trimtab.assert_in_sync(site("sign-in"))

    listeners = trimtab.listeners(front["arn"])
    routes = [listeners[443]["DefaultActions"]]
    routes += [rule["Actions"] for rule in trimtab.rules(listeners[443]["ListenerArn"]).values()]
    assert [actions[0]["Type"] for actions in routes] == ["authenticate-oidc", "authenticate-oidc", "forward"]
    assert listeners[8443]["MutualAuthentication"] == {"Mode": "passthrough"}
    ours = front["security_group"]
    assert ingress(trimtab, ours) == {("tcp", 443, "0.0.0.0/0"), ("tcp", 8443, "198.51.100.0/24")}
    assert ingress(trimtab, servers) == {("tcp", 8080, ours)}
    trimtab.destroy("admin")
    trimtab.assert_nothing_left()
    assert ingress(trimtab, servers) == set()


@pytest.mark.slow
def test_a_site_from_only_a_vpc_and_a_zone(rough, trimtab):
    rough.delays, rds = Delays.realistic(), Databases(rough).api
    front = trimtab.apply(site("from-nothing"))["outputs"]["load_balancers"]["front"]
    trimtab.assert_in_sync(site("from-nothing"))

    (served,) = trimtab.listeners(front["arn"])[443]["Certificates"]
    certificate = rough.client("acm").describe_certificate(**served)["Certificate"]
    assert (certificate["DomainName"], certificate["Status"]) == ("notes.apps.example.com", "ISSUED")
    assert trimtab.tags(front["arn"])["tier"] == "edge"
    (cluster,) = rds.describe_db_clusters()["DBClusters"]
    scaling = {"MinCapacity": 0, "MaxCapacity": 4, "SecondsUntilAutoPause": 600}
    assert cluster["ServerlessV2ScalingConfiguration"] == scaling
    trimtab.destroy("notes")
    assert_nothing_left(trimtab)
    assert rds.describe_db_clusters()["DBClusters"] == rds.describe_db_instances()["DBInstances"] == []
