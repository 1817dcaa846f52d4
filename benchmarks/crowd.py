"""One deployment's calls, in accounts that hold more and more others."""

from collections import Counter
from collections.abc import Iterator

from benchmarks.report import Report
from benchmarks.rig import Rig
from benchmarks.workloads import web
from tests.engine.janitor.population import populate
from tests.support.driver import Driver

# No load balancer is deleted before its zones have been read whole, for records that point at it.
ZONE_PAGE = "route53:ListResourceRecordSets"

_FEW, _MANY = 10, 1000


def measure(rig: Rig, report: Report) -> None:
    rig.reset()
    add_others(rig.driver, 0, _FEW)
    few = dict(life(rig.driver, "one"))
    add_others(rig.driver, _FEW, _MANY)
    many = dict(life(rig.driver, "two"))
    report.table(
        ("Work", f"Calls with {_FEW} others", f"With {_MANY:,}", "The extra calls"),
        [(work, few[work].total(), many[work].total(), _listed(many[work] - few[work])) for work in few],
    )
    extra = sum((many[work] - few[work] for work in few), Counter[str]())
    extra[ZONE_PAGE] -= (many["Destroy"] - few["Destroy"])[ZONE_PAGE]
    report.at_most(f"Extra calls with {_MANY:,} others, but for a destroy's zone pages", extra.total(), 0)


def _listed(calls: Counter[str]) -> str:
    return ", ".join(f"{count} {call}" for call, count in calls.items())


def life(driver: Driver, name: str) -> Iterator[tuple[str, Counter[str]]]:
    """Every call, the store's too, for each piece of work on a web.yaml."""
    requests = {
        "Create": {"spec": web(driver.seed, name)},
        "No change": {"spec": web(driver.seed, name)},
        "Resync": {"name": name, "cause": "resync"},
        "Change the idle timeout": {"spec": web(driver.seed, name, 300)},
        "Destroy": {"action": "destroy", "name": name},
    }
    for work, request in requests.items():
        driver.proxy.reset()
        driver.run(request).ok()
        yield work, Counter(driver.proxy.summary())


def add_others(driver: Driver, have: int, want: int) -> None:
    populate(driver, driver.store, [f"other{n:04}" for n in range(have, want)])
