"""`apply` follows its revision, whichever execution carries it."""

import threading

import pytest

from tests.support.driver import small_spec
from tests.support.proxy import Fault
from trimtab.cli.progress import Progress


class Gate:
    """Holds up the first handler that is about to make this AWS call, until opened."""

    def __init__(self, sandbox, operation):
        self._operation, self.reached, self.opened = operation, threading.Event(), threading.Event()
        sandbox.hooks.append(self)

    def __call__(self, call):
        if call.operation == self._operation and not self.reached.is_set():
            self.reached.set()
            assert self.opened.wait(120)


@pytest.fixture
def once_shown(monkeypatch):
    """`once_shown(step, action)` calls `action` as the command shows that step's end."""
    pending, show = {}, Progress._show

    def show_then_act(progress, step):
        show(progress, step)
        pending.pop(step.state, lambda: None)()

    monkeypatch.setattr(Progress, "_show", show_then_act)
    yield pending.__setitem__
    assert not pending


def running(trimtab):
    machine = trimtab.sandbox.machine_arn("reconcile")
    listed = trimtab.sfn.list_executions(stateMachineArn=machine, statusFilter="RUNNING")["executions"]
    return [one["executionArn"] for one in listed]


def idle_timeout(trimtab):
    [balancer] = trimtab.load_balancers()
    return trimtab.attributes(balancer["LoadBalancerArn"])["idle_timeout.timeout_seconds"]


@pytest.mark.parametrize("holder_fails", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_behind_a_run_of_an_older_revision(cli, trimtab, sandbox, saved, once_shown, holder_fails):
    older = small_spec(dns=False, idle_timeout=61)
    if holder_fails:
        sandbox.faults.unhealthy.add(8080)
        older["timeouts"] = {"healthy": 1}
    # By the time that it announces its failure, a run no longer looks for a newer revision.
    gate = Gate(sandbox, "PutEvents" if holder_fails else "CreateLoadBalancer")
    first = trimtab.start({"spec": older})
    assert gate.reached.wait(120)
    sandbox.faults.unhealthy.clear()
    once_shown("Admit", gate.opened.set)
    printed = cli("apply", saved(small_spec(dns=False, idle_timeout=62)), "--yes", "--json")
    assert (printed.json["outcome"], printed.json["revision"]) == ("converged", 2)
    assert "another run is working on app" in printed.err
    assert trimtab.wait(first).status == ("FAILED" if holder_fails else "SUCCEEDED")
    assert idle_timeout(trimtab) == "62"


@pytest.mark.parametrize(
    ("newer", "outcome", "code"),
    [
        ({"spec": small_spec(dns=False, idle_timeout=63)}, "superseded", 1),
        pytest.param(
            {"action": "register", "name": "app", "targets": ["app-2"]},
            "converged",
            0,
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_newer_spec_supersedes_and_a_registration_does_not(
    cli, trimtab, sandbox, saved, once_shown, newer, outcome, code
):
    gate = Gate(sandbox, "CreateLoadBalancer")
    once_shown("Prerequisites", lambda: (trimtab.run(newer).ok(), gate.opened.set()))
    report = cli("apply", saved(small_spec(dns=False, idle_timeout=62)), "--yes", "--json", code=code).json
    assert report["outcome"] == outcome
    sandbox.wait_idle()
    assert idle_timeout(trimtab) == ("63" if code else "62")


@pytest.mark.slow
def test_a_stopped_run_is_started_again(cli, trimtab, sandbox, saved, once_shown):
    sandbox.delays.provisioning = 600
    sandbox.clock.hold()  # the wait takes real time, so the run is still in it when it is stopped

    def stop():
        trimtab.sfn.stop_execution(executionArn=running(trimtab)[0])
        sandbox.clock.advance(600)
        sandbox.clock.release()

    once_shown("WaitForActive", stop)
    said = cli("apply", saved(small_spec()), "--yes").out
    assert "starting one" in said
    assert "app revision 1 converged" in said
    assert trimtab.records("app.example.com")


@pytest.mark.slow
def test_ctrl_c_leaves_the_run_going_and_status_says_where_it_is(cli, trimtab, sandbox, saved, once_shown):
    def interrupt():
        raise KeyboardInterrupt

    sandbox.delays.provisioning = 600
    sandbox.clock.hold()
    try:
        once_shown("WaitForActive", interrupt)
        printed = cli("apply", saved(small_spec()), "--yes", "--json", code=130)
        assert "goes on" in printed.err
        assert "trimtab status app" in printed.err
        assert running(trimtab) == [printed.json["execution"]]
        status = cli("status", "app", "--json").json
        assert (status["state"], status["stage"]) == ("running", "WaitForActive")
        assert "provisioning" in status["waiting"][0]
        trimtab.sfn.stop_execution(executionArn=printed.json["execution"])
        said = cli("status", "app").out
        assert "interrupted" in said
        assert "trimtab reconcile app" in said
    finally:
        sandbox.clock.release()


def test_a_failure_gives_the_reason(cli, sandbox, saved):
    sandbox.faults.unhealthy.add(8080)
    printed = cli("apply", saved(small_spec() | {"timeouts": {"healthy": 5}}), "--yes", "--json", code=1)
    assert "… WaitForHealthy" in printed.err
    assert (printed.json["outcome"], printed.json["deployment"]) == ("failed", "app")
    assert "0 of 1 targets are healthy" in printed.json["error"]
    assert "0 of 1 targets are healthy" in cli("status").out


@pytest.mark.slow
def test_losing_the_right_to_watch_says_that_the_run_goes_on(
    cli, trimtab, sandbox, proxy, saved, monkeypatch
):
    monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
    proxy.faults.append(Fault("deny", action="GetExecutionHistory"))
    printed = cli("apply", saved(small_spec(dns=False)), "--yes", "--json", code=1)
    assert "The run goes on" in printed.err
    assert trimtab.wait(printed.json["execution"]).ok()["outcome"] == "converged"


@pytest.mark.slow
def test_behind_the_janitor(cli, trimtab, sandbox, saved, once_shown):
    trimtab.apply(small_spec(dns=False) | {"expires_after": "1h"})
    sandbox.clock.advance(7200)
    gate = Gate(sandbox, "DeleteLoadBalancer")
    trimtab.start({"grace": 0}, "janitor")
    assert gate.reached.wait(120)
    once_shown("Admit", gate.opened.set)
    said = cli("apply", saved(small_spec(dns=False, idle_timeout=62)), "--yes").out
    assert "another run is working on app" in said
    assert idle_timeout(trimtab) == "62"


@pytest.mark.slow
def test_a_run_that_is_stopped_every_time_is_given_up(cli, trimtab, sandbox, saved, once_shown):
    stopped = []

    def stop():
        stopped.extend(running(trimtab))
        trimtab.sfn.stop_execution(executionArn=stopped[-1])
        if len(stopped) < 4:
            once_shown("WaitForActive", stop)

    sandbox.delays.provisioning = 600
    sandbox.clock.hold()
    try:
        once_shown("WaitForActive", stop)
        assert cli("apply", saved(small_spec()), "--yes", "--json", code=1).json["outcome"] == "interrupted"
    finally:
        sandbox.clock.release()
    assert (len(set(stopped)), running(trimtab)) == (4, [])
