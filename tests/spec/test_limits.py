"""What AWS takes is accepted, and what would not fit is refused before it costs anything."""

import json
import sys
from hashlib import sha256

import pytest

from benchmarks.workloads import wide
from tests.spec.helpers import HEAD, problems, read
from tests.support.driver import example, small_spec
from trimtab.spec import document
from trimtab.spec.check_size import MAX_STATE_BYTES, check_size, state_bytes
from trimtab.spec.problems import SpecError
from trimtab.spec.reader import read_data
from trimtab.spec.root import Spec
from trimtab.store.table import pack


@pytest.mark.slow
def test_a_rule_takes_five_hosts_or_five_paths_and_six_wildcards(trimtab):
    hosts, paths = [f"{one}.example.com" for one in "abcde"], ["/a/*", "/b/*", "/c/*", "/d/*", "/*/e/*"]
    rules = [{"hosts": hosts, "forward": "web"}, {"paths": paths, "forward": "web"}]
    trimtab.apply(small_spec(dns=False, listeners=[{"port": 80, "forward": "web", "rules": rules}]))

    held = trimtab.rules(trimtab.main()["listeners"]["80"]).values()
    assert [rule["Conditions"][0]["Values"] for rule in held] == [hosts, paths]


def calls_to_read(text):
    count = 0

    def note(frame, *_):
        nonlocal count
        count += frame.f_code.co_filename == document.__file__

    sys.setprofile(note)
    try:
        read(text)
    finally:
        sys.setprofile(None)
    return count


def repeated_merges(length):
    return HEAD + "x-a: &a {}\ntags:\n" + "  <<: *a\n" * length


def chained_merges(length, added="k: v"):
    links = (f"x-{n + 1}: &a{n + 1} {{<<: *a{n}, {added.format(n)}}}\n" for n in range(length))
    return HEAD + "x-0: &a0 {}\n" + "".join(links)


@pytest.mark.parametrize("merges", [repeated_merges, chained_merges])
def test_merges_are_read_in_linear_time(merges):
    assert calls_to_read(merges(100)) <= 4.1 * calls_to_read(merges(25))


def test_a_chain_of_merges_that_keeps_growing_is_refused_near_its_start():
    (problem,) = problems(chained_merges(10_000, "k{}: v"))
    assert "once its aliases are expanded" in problem.message
    assert problem.line < 200


def noise(seed, length=64):
    return "".join(sha256(f"{seed} {n}".encode()).hexdigest() for n in range(length // 64 + 1))[:length]


def with_groups(balancers, groups, **group):
    each = {"subnets": ["private-a", "private-b"]}
    each["target_groups"] = {f"g{n}": {"port": 8000 + n, **group} for n in range(groups)}
    return small_spec() | {"load_balancers": {f"lb{n}": each for n in range(balancers)}}


def with_records(count, values=lambda n: ["192.0.2.1"], **fields):
    records = [{"name": f"r{n}.example.com", "values": values(n), **fields} for n in range(count)]
    return {"version": 1, "name": "app", "records": records}


def with_texts(count):
    return with_records(count, lambda n: [noise(n, 2000)], type="TXT")


def with_tags(spec, letter="a"):
    return spec | {"tags": {noise(n, 100): noise(-n, 100) + letter * 150 for n in range(45)}}


def test_a_spec_that_would_outgrow_its_ledger_is_refused_before_any_write(trimtab):
    cause = trimtab.run({"spec": with_groups(16, 100)}).failed("BadInput")

    assert "the limit is 350,000" in cause and "its target groups take the most" in cause
    assert trimtab.calls() == []


@pytest.mark.parametrize(
    ("spec", "cause"),
    [(with_texts(400), "names and values"), (with_tags(with_groups(1, 100), "\u00e9"), "tags")],
    ids=["texts", "tags"],
)
def test_few_resources_with_much_text_are_too_large_too(spec, cause):
    with pytest.raises(SpecError, match=f"its {cause} take the most"):
        read_data(spec)


def test_a_stored_spec_loads_whatever_its_size():
    assert len(Spec.model_validate(with_groups(16, 100)).load_balancers) == 16


def test_a_full_load_balancer_and_2000_records_are_accepted(sandbox):
    (front,) = read_data(wide(sandbox.seed, 100)).load_balancers.values()
    assert len(front.target_groups) == len(front.listeners[1].rules) == 100
    assert len(read_data(with_records(2000)).records) == 2000


def test_the_table_takes_a_ledger_at_the_limit():
    assert len(pack(noise(0, 600_000))) == pytest.approx(MAX_STATE_BYTES, rel=0.03)


MEASURED = {
    **{name: example(name) for name in ("web", "network", "classic", "data", "failover")},
    "groups": with_groups(2, 20, targets=["app-1", "app-2"]),
    "load balancers": with_groups(10, 0),
    "listeners": small_spec(listeners=[{"port": 80 + n, "forward": "web"} for n in range(20)]),
    "targets": with_groups(1, 1, targets=[f"10.0.{n % 4}.{n + 5}" for n in range(200)]),
    "records": with_records(200),
    "texts": with_texts(20),
    "health checks": with_records(20, weight=1, health_check={"protocol": "HTTP", "host": "example.org"}),
    "tags": with_tags(with_groups(1, 20)),
}


@pytest.mark.slow
@pytest.mark.parametrize("spec", MEASURED.values(), ids=MEASURED)
def test_the_estimate_covers_what_is_stored(trimtab, spec):
    trimtab.apply(spec)
    head = trimtab.head(spec["name"])

    stored = len(head.packed_ledger) + len(json.dumps(head.status["outputs"]))
    assert stored <= state_bytes(read_data(spec)).total()


def test_the_most_records_that_a_spec_may_list_fit_with_long_names():
    records = [
        {"name": f"customer-{n:04}.tenants.prod.example.com", "values": [f"10.0.{n // 250}.{n % 250}"]}
        for n in range(2000)
    ]
    assert check_size(Spec.model_validate({"version": 1, "name": "a", "records": records})) == []
