"""`trimtab sweep`."""

import pytest


def test_it_shows_what_will_go_asks_and_keeps_an_audit(trimtab, janitor, cli):
    janitor.populate(destroyed=1)
    assert "--grace" in cli("sweep", "--grace", "soon", code=2).err
    assert "goes after" in cli("sweep", "--dry-run").out

    refused = cli("sweep", "--grace", "0", stdin="n\n", code=1)
    assert "dead-0 was destroyed" in refused.out and "Delete 4 resources now?" in refused.err
    assert trimtab.writes() == []

    arn = trimtab.load_balancers()[0]["LoadBalancerArn"]
    assert cli("sweep", "--grace", "0", "--json", stdin="y\n").json["counts"] == {"deleted": 4}
    trimtab.assert_nothing_left()
    deletions = cli("sweep", "--audit", "--json").json["deletions"]
    assert len(deletions) == 4
    assert any(one["id"] == arn and "was destroyed" in one["evidence"] for one in deletions)


@pytest.mark.slow
def test_yes_does_not_pass_a_cap_and_an_approval_does(trimtab, janitor, cli):
    janitor.populate(destroyed=1)
    janitor.configure(sweep_max_count=1)
    capped = cli("sweep", "--grace", "0", "--yes", "--json", code=1).json
    assert capped["outcome"] == "capped" and trimtab.writes() == []
    cli("sweep", "--approve", capped["approval"])
    trimtab.assert_nothing_left()
