"""Whatever was built by hand is imported, adopted and released without a change."""

import pytest

from tests.importers.live.hand_made import CLIENT_SECRET, Maker
from tests.importers.live.taking import imported, take_and_give_back

KINDS = ("application", "network", "classic")
SEEDS = range(4)
# All else that is made here has a field.
INEXPRESSIBLE = ("AWS attaches at most 5 groups", "differ in stickiness", "a TLS policy of its own")


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.slow] if seed != 2 else []) for seed in SEEDS]
)
def test_random_load_balancers_change_hands_and_nothing_else(cli, trimtab, monkeypatch, seed):
    maker = Maker(trimtab, seed)
    names = [maker.make(kind) for kind in KINDS]
    report = imported(cli, trimtab, monkeypatch, *names)
    assert [one for one in report["unexpressed"] if not any(why in one for why in INEXPRESSIBLE)] == []

    assert CLIENT_SECRET not in str(report)
    marked = take_and_give_back(trimtab, report["data"])
    for name, held in marked.items():
        if name.startswith("arn:") or name in names:
            assert {"Key": "trimtab:deployment", "Value": names[0]} in held["Tags"], name
    records = [one["Name"] for one in marked[trimtab.seed.zone]["Records"]]
    assert 2 * sum("._trimtab." in name for name in records) == len(records)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS[:2])
def test_a_spec_that_states_only_what_it_must_changes_nothing_either(cli, trimtab, monkeypatch, seed):
    maker = Maker(trimtab, 100 + seed)
    spec = imported(cli, trimtab, monkeypatch, *(maker.make(kind) for kind in KINDS))["data"]
    take_and_give_back(trimtab, bare(spec))


OPTIONAL = {
    *("security_groups", "elastic_ip", "idle_timeout", "cross_zone", "deletion_protection", "attributes"),
    *("prefix", "interval", "tls_policy", "alpn", "extra_certificates", "priority", "content_type", "body"),
    *(
        "health_check",
        "stickiness",
        "drain",
        "targets",
        "auto_scaling_groups",
        "target_port",
        "target_protocol",
    ),
    *("ttl", "evaluate_target_health", "proxy_protocol", "preserve_client_ip"),
    *("waf", "privatelink_ingress", "rewrite", "ignore_expiry", "advertise_ca_names", "claims"),
    *("scope", "session_cookie", "session_timeout", "on_unauthenticated", "extra_params"),
}


def bare(value, holder=None):
    if isinstance(value, list):
        return [bare(item) for item in value]
    if not isinstance(value, dict):
        return value
    unstated = OPTIONAL | ({"status"} if holder == "redirect" else set())
    return {key: bare(item, key) for key, item in value.items() if key not in unstated}
