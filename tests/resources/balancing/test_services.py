"""ECS services in target groups."""

import pytest

from tests.support.driver import small_spec
from tests.support.shifts import BAD_PORT, Trace
from tests.support.traffic import Probe
from trimtab.sandbox.controls import Delays


def make_service(sandbox, name="cart", **settings):
    ecs = sandbox.client("ecs")
    if not ecs.list_clusters()["clusterArns"]:
        ecs.create_cluster(clusterName="shop")
    container = {"name": "web", "image": "web", "memory": 64, "portMappings": [{"containerPort": 3000}]}
    ecs.register_task_definition(family=name, networkMode="awsvpc", containerDefinitions=[container])
    network = {
        "subnets": [sandbox.seed.subnets["private-a"]],
        "securityGroups": [sandbox.seed.security_group],
    }
    ecs.create_service(
        cluster="shop",
        serviceName=name,
        taskDefinition=name,
        desiredCount=2,
        networkConfiguration={"awsvpcConfiguration": network},
        **settings,
    )

    def groups():
        (service,) = ecs.describe_services(cluster="shop", services=[name])["services"]
        return [one["targetGroupArn"] for one in service["loadBalancers"]]

    return groups


def served(port=8080, services=("shop/cart",), **fields):
    groups = {"web": {"port": port, "ecs_services": list(services), "drain": 30}}
    return small_spec(allow_from=["10.0.0.0/8"], target_groups=groups, **fields)


def arns(trimtab):
    return [group["TargetGroupArn"] for group in trimtab.target_groups()]


def test_a_service_is_attached_moved_with_its_group_and_detached(trimtab, sandbox):
    groups = make_service(sandbox)
    trimtab.apply(served())
    assert groups() == arns(trimtab)
    trimtab.apply(served(9090))
    assert groups() == arns(trimtab)
    assert [port for _, port in trimtab.targets(*arns(trimtab))] == [3000, 3000]
    trimtab.destroy("app")
    assert groups() == []
    trimtab.assert_nothing_left()


@pytest.mark.slow
@pytest.mark.parametrize(
    "change", [{"port": 9090}, {"scheme": "internet-facing"}, {"services": ["shop/till"]}], ids=str
)
def test_a_service_serves_all_through_a_move(rough, trimtab, change):
    rough.delays = Delays(tasks=30, health=30)
    rough.weather.security_groups = False
    services = {name: make_service(rough, name) for name in ("cart", "till")}
    trimtab.apply(served())
    probe = Probe(trimtab)
    trimtab.apply(served(**change))
    probe.assert_always_served(2)
    held = {name: groups() for name, groups in services.items() if groups()}
    assert held == {"till" if "services" in change else "cart": arns(trimtab)}
    assert trimtab.plan(served(**change))["changes"] == trimtab.plan(served(**change))["warnings"] == []


@pytest.mark.slow
def test_a_failed_shift_takes_its_group_off_the_service(trimtab, sandbox):
    groups = make_service(sandbox)
    trimtab.apply(served())
    before, trace, sandbox.faults.errors[BAD_PORT] = groups(), Trace(trimtab), 0.2
    trimtab.run({"spec": served(BAD_PORT) | {"shift": {"steps": [5], "max_error_rate": "1%"}}}).failed(
        "Failed"
    )
    assert [one.get(BAD_PORT, 0) for one in trace.values] == [0, 5, 0]
    assert groups() == arns(trimtab) == before


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"deploymentController": {"type": "CODE_DEPLOY"}}, "CODE_DEPLOY"),
        ({"deploymentConfiguration": {"strategy": "BLUE_GREEN"}}, "BLUE_GREEN"),
    ],
)
def test_a_service_that_moves_its_own_traffic_is_refused_by_name(trimtab, sandbox, settings, named):
    make_service(sandbox, **settings)
    cause = trimtab.run({"spec": served()}).failed("BadInput")
    assert f"cart is deployed by {named}" in cause
    assert "weights: external" in cause


def test_a_service_needs_the_setting_and_has_to_fit(trimtab, sandbox):
    make_service(sandbox)
    for service, said in [
        ("shop/none", "no ECS service"),
        ({"service": "shop/cart", "port": 1}, "web on 3000"),
    ]:
        assert said in trimtab.run({"spec": served(services=[service])}).failed("BadInput")
    sandbox.install(sandbox.settings.model_copy(update={"ecs_clusters": ("other",)}))
    assert "`ecs_clusters` setting" in trimtab.run({"spec": served()}).failed("BadInput")
    assert trimtab.writes() == []
