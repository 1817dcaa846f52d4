"""`--expect`, and a yes at the prompt, hold for one plan only."""

import pytest

from tests.support.driver import small_spec


def idle_timeout(trimtab):
    return trimtab.attributes(trimtab.main()["arn"])["idle_timeout.timeout_seconds"]


def set_idle_timeout(trimtab, value):
    attributes = [{"Key": "idle_timeout.timeout_seconds", "Value": value}]
    trimtab.elbv2.modify_load_balancer_attributes(
        LoadBalancerArn=trimtab.main()["arn"], Attributes=attributes
    )


@pytest.fixture
def changed(trimtab, saved):
    trimtab.apply(small_spec(dns=False))
    return saved(small_spec(dns=False, idle_timeout=5))


def test_an_outdated_hash_changes_nothing_and_the_new_plan_is_shown(cli, trimtab, changed):
    reviewed = cli("plan", changed, "--json").json["hash"]
    set_idle_timeout(trimtab, "99")
    refused = cli("apply", changed, "--expect", reviewed, "--json", code=1)
    assert (refused.json["outcome"], idle_timeout(trimtab)) == ("outdated", "99")
    assert "99 → 5" in refused.err

    assert cli("apply", changed, "--expect", refused.json["hash"], "--json").json["revision"] == 2
    assert idle_timeout(trimtab) == "5"


def test_the_prompt_asks_again_if_the_plan_has_changed(cli, trimtab, changed):
    def change_after_the_first_preview(function, event, proceed):
        result = proceed()
        if idle_timeout(trimtab) == "60":
            set_idle_timeout(trimtab, "99")
        return result

    trimtab.sandbox.wrappers.append(change_after_the_first_preview)
    printed = cli("apply", changed, stdin="y\nn\n", code=1)
    assert printed.err.count("Go ahead") == 2
    assert printed.out.index("60 → 5") < printed.out.index("99 → 5")
    assert idle_timeout(trimtab) == "99"


@pytest.mark.parametrize("text", ["", "null", "ABCDEF0123456789"])
def test_what_is_no_hash_is_refused_and_never_taken_for_no_condition(offline, saved, text):
    assert (
        "16 hexadecimal digits" in offline("apply", saved(small_spec()), "--expect", text, "-y", code=2).err
    )
