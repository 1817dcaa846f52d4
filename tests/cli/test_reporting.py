"""What the command line says of failures and of order."""

import pytest

from tests.support.driver import small_spec

pytestmark = pytest.mark.slow


def test_a_deadline_gets_a_cross_and_history_keeps_the_failure_beside_the_later_success(cli, trimtab, saved):
    trimtab.apply(small_spec(dns=False))
    trimtab.sandbox.faults.unhealthy.add(9090)
    spec = small_spec(dns=False, target_groups={"web": {"port": 9090, "targets": ["app-1"]}})
    said = cli("apply", saved(spec | {"timeouts": {"healthy": 5}}), "--yes", code=1).out
    assert "✗ WaitForHealthy" in said and "✓ WaitForHealthy" not in said

    trimtab.sandbox.faults.unhealthy.clear()
    trimtab.run({"action": "resync"}).ok()
    trimtab.sandbox.wait_idle()
    revision = cli("history", "app", "--json").json["revisions"][-1]
    attempts = [(one["cause"], one["outcome"]) for one in revision["attempts"]]
    assert (revision["outcome"], attempts) == ("converged", [("deploy", "failed"), ("resync", "converged")])
    assert "0 of 1 targets are healthy" in cli("history", "app").out


def test_a_sequence_that_was_far_too_high_can_be_forgotten(cli, trimtab, saved):
    path = saved(small_spec(dns=False))
    cli("apply", path, "--yes", "--sequence", 10**15)
    assert "`trimtab reset-order app`" in cli("apply", path, "--yes", "--sequence", 2, code=1).err
    cli("reset-order", "app")
    cli("apply", path, "--yes", "--sequence", 2)
    assert cli("apply", path, "--yes", "--json", "--sequence", 1, code=1).json["outcome"] == "ignored"
    assert "no deployment other" in cli("reset-order", "other", code=2).err
