"""What CloudWatch says of the requests to a target group or a load balancer."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from trimtab.aws import pages
from trimtab.model.errors import NotYet
from trimtab.model.shifts import Reading, Window
from trimtab.resources.base import Scope

_MINUTE = 60
_REQUESTS = "RequestCount"
_UNREAD = ("InternalError", "Forbidden")  # `PartialData` only means that another page follows


def of_group(scope: Scope, arn: str, load_balancer: str, window: Window) -> Reading:
    """A load balancer's own 5xx name no group, so only the connections that failed count besides."""
    dimensions = {"TargetGroup": arn.rpartition(":")[2], "LoadBalancer": _dimension(load_balancer)}
    errors = ("HTTPCode_Target_5XX_Count", "TargetConnectionErrorCount")
    return _read(scope, "AWS/ApplicationELB", dimensions, window, errors, "TargetResponseTime")


def of_load_balancer(scope: Scope, arn: str, window: Window) -> Reading:
    """Only the errors that it gave itself: its groups count the rest."""
    dimensions = {"LoadBalancer": _dimension(arn)}
    return _read(scope, "AWS/ApplicationELB", dimensions, window, ["HTTPCode_ELB_5XX_Count"])


def of_classic(scope: Scope, name: str, window: Window) -> Reading:
    errors = ("HTTPCode_Backend_5XX", "HTTPCode_ELB_5XX")
    return _read(scope, "AWS/ELB", {"LoadBalancerName": name}, window, errors, "Latency")


def _dimension(load_balancer: str) -> str:
    return load_balancer.partition(":loadbalancer/")[2]


def _read(
    scope: Scope,
    namespace: str,
    dimensions: Mapping[str, str],
    window: Window,
    errors: Sequence[str],
    latency: str | None = None,
) -> Reading:
    minutes = max(1, math.ceil((window.until - window.since) / _MINUTE))

    def query(name: str, statistic: str = "Sum", period: int = _MINUTE) -> Any:
        named = [{"Name": key, "Value": value} for key, value in dimensions.items()]
        metric = {"Namespace": namespace, "MetricName": name, "Dimensions": named}
        return {"Id": name.lower(), "MetricStat": {"Metric": metric, "Period": period, "Stat": statistic}}

    queries = [query(name) for name in errors]
    if latency:  # percentiles of single minutes do not add up to the window's
        queries += [query(_REQUESTS), query(latency, "p99", minutes * _MINUTE)]
    series: dict[str, dict[float, float]] = defaultdict(dict)
    for result in pages(
        scope.aws.cloudwatch,
        "get_metric_data",
        "MetricDataResults",
        MetricDataQueries=queries,
        StartTime=datetime.fromtimestamp(window.since, UTC),
        EndTime=datetime.fromtimestamp(window.since + minutes * _MINUTE, UTC),
    ):
        if result.get("StatusCode") in _UNREAD:
            raise NotYet(f"CloudWatch says {result['StatusCode']} of {result.get('Label', result['Id'])}")
        times = (time.timestamp() for time in result.get("Timestamps", []))
        series[result["Id"]].update(zip(times, result.get("Values", []), strict=True))
    requests = series[_REQUESTS.lower()]
    return Reading(
        requests=round(sum(requests.values())),
        errors=round(sum(sum(series[name.lower()].values()) for name in errors)),
        latency=max(series[(latency or "").lower()].values(), default=None),
        latest=max(requests, default=0),
    )
