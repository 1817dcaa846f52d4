"""How long an unchanged run takes when each call takes 100 ms longer, and what holds it up."""

import statistics
import time

from benchmarks.report import Report
from benchmarks.rig import Rig
from benchmarks.workloads import wide
from tests.support.proxy import ALWAYS, Fault

_DELAY = 0.1
_RUNS = 5
_ELB_BURST, _ELB_PER_SECOND = 40, 10


def measure(rig: Rig, report: Report) -> None:
    rig.reset()
    request = {"spec": wide(rig.sandbox.seed)}
    rig.measure(request)
    rig.proxy.faults.append(Fault("pass", times=ALWAYS, before=lambda _: time.sleep(_DELAY)))
    costs = [rig.measure(request) for _ in range(_RUNS)]
    calls = len(rig.proxy.calls)
    least = (sum(call.service == "elbv2" for call in rig.proxy.calls) - _ELB_BURST) / _ELB_PER_SECOND
    total = statistics.median(cost.wall + cost.paced for cost in costs)
    paced = statistics.median(cost.paced for cost in costs)
    report.at_most("100 ms a call: times the least that ELB's rate limit allows", total / least, 2)
    report.table(
        ("Calls", "In sequence, s", "Least that ELB allows, s", "Run, s", "Of which paced, s"),
        [(calls, calls * _DELAY, least, total, paced)],
    )
