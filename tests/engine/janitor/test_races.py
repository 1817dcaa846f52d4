"""What happens to a deployment while a sweep is at work on it, and what the audit then says."""

import pytest

from tests.support.driver import small_spec
from tests.support.proxy import ALWAYS, Fault


@pytest.mark.slow
def test_each_request_that_queues_behind_one_sweep_is_handed_on(trimtab, janitor):
    trimtab.apply(small_spec(dns=False))
    janitor.strand_group("app")
    requests = [{"name": "app"}, {"spec": small_spec()}]

    def queue(_):
        if requests:
            assert trimtab.run(requests.pop(0)).ok()["outcome"] == "queued"

    def let_the_handover_end(function, event, proceed):
        if event["step"] == "Sweep":
            for one in trimtab.sfn.list_executions(stateMachineArn=machine)["executions"]:
                trimtab.wait(one["executionArn"])
        return proceed()

    machine = trimtab.sandbox.machine_arn("reconcile")
    trimtab.sandbox.wrappers.append(let_the_handover_end)
    in_use = Fault("error", action="DeleteTargetGroup", code="ResourceInUse", times=ALWAYS, before=queue)
    trimtab.proxy.faults.append(in_use)

    assert set(janitor.sweep(grace=0).values()) == {"spared"}
    trimtab.sandbox.wait_idle()
    assert requests == [] and trimtab.records("app.example.com")


def test_a_redeploy_that_races_a_sweep_wins(trimtab, janitor):
    spec = small_spec()
    trimtab.apply(spec)
    janitor.tombstone("app")
    before = trimtab.load_balancers()
    trimtab.proxy.reset()
    janitor.before_step("Sweep", lambda: trimtab.apply(spec))
    assert set(janitor.sweep(grace=0).values()) == {"spared"}
    assert trimtab.writes() == []

    # This time it arrives while the janitor holds the lease, and has begun to delete.
    janitor.tombstone("app")
    queued = []
    race = Fault(
        "pass", action="ChangeResourceRecordSets", after=lambda _: queued.append(trimtab.apply(spec))
    )
    trimtab.proxy.faults.append(race)
    assert janitor.sweep(grace=0)["lb/main"] == "spared"
    trimtab.sandbox.wait_idle()
    assert queued[0]["outcome"] == "queued"
    assert trimtab.load_balancers() == before and trimtab.records("app.example.com")
    assert janitor.status("app") == "converged"
    assert janitor.sweep(grace=0) == {}
    assert janitor.audit() == ["dns/app.example.com"]


@pytest.mark.slow
def test_a_delete_that_outlasts_its_sweep_is_audited_though_the_resource_is_made_again(trimtab, janitor):
    trimtab.apply(small_spec())
    janitor.tombstone("app")
    halt = Fault("pass", action="ChangeResourceRecordSets", after=lambda _: janitor.store.set_halted(True))
    trimtab.proxy.faults.append(halt)
    assert janitor.sweep(grace=0)["dns/app.example.com"] == "waiting"

    janitor.store.set_halted(False)
    trimtab.apply(small_spec())
    assert janitor.sweep() == {"dns/app.example.com": "deleted"}
    assert janitor.sweep() == {} and janitor.audit() == ["dns/app.example.com"]


@pytest.mark.slow
def test_what_someone_else_deletes_after_a_failed_destroy_is_not_audited(trimtab, janitor):
    janitor.abandon(spec=small_spec(dns=False))
    arn = trimtab.load_balancers()[0]["LoadBalancerArn"]
    janitor.before_step("Sweep", lambda: trimtab.elbv2.delete_load_balancer(LoadBalancerArn=arn))
    assert janitor.sweep(grace=0)["lb/main"] == "gone"
    assert janitor.audit() == ["lb/main/group/web", "lb/main/security-group"]
