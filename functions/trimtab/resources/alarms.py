"""The CloudWatch alarms that a shift is judged by."""

from collections.abc import Sequence

from trimtab.aws import Aws


def alarm_states(aws: Aws, names: Sequence[str]) -> dict[str, str]:
    """Of those that exist. It takes up to 100 names."""
    if not names:  # which AWS would take for all of them
        return {}
    pages = aws.cloudwatch.get_paginator("describe_alarms").paginate(
        AlarmNames=names, AlarmTypes=["MetricAlarm", "CompositeAlarm"]
    )
    states: dict[str, str] = {}
    for page in pages:
        states |= {one["AlarmName"]: one["StateValue"] for one in page.get("MetricAlarms", [])}
        states |= {one["AlarmName"]: one["StateValue"] for one in page.get("CompositeAlarms", [])}
    return states
