"""Sends requests, and reads how executions ended straight from the sandbox's Step Functions."""

import json

from tests.simulation.oracle.outcomes import Ending
from tests.simulation.steps import EVENT_TYPES
from trimtab.sandbox.account import MOTO_LOCK
from trimtab.sandbox.executions import Running, engine, start_execution
from trimtab.sandbox.isolation import REGION


def start(sandbox, request, machine="reconcile"):
    return start_execution(sandbox.account, sandbox.machine_arn(machine), json.dumps(request))


def send_event(sandbox, do, request):
    """The event's id, and the execution that it started."""
    detail = json.dumps({key: value for key, value in request.items() if key != "action"})
    entry = {"EventBusName": "trimtab", "Source": "trimtab.client", "DetailType": EVENT_TYPES[do]}
    event = sandbox.client("events").put_events(Entries=[entry | {"Detail": detail}])["Entries"][0]["EventId"]
    return event, next(one.exec_arn for one in _executions(sandbox) if event in one.execution_input)


def running(sandbox):
    """When each began, by ARN."""
    with MOTO_LOCK:
        executions = sandbox.account.memory(Running).executions
        return {arn: execution.start_date.timestamp() for arn, execution in executions.items()}


def endings(sandbox):
    with MOTO_LOCK:
        unfinished = running(sandbox)
        return {
            one.exec_arn: Ending(one.start_date.timestamp(), one.output and json.loads(one.output), one.error)
            for one in _executions(sandbox)
            if one.exec_arn not in unfinished
        }


def _executions(sandbox):
    with MOTO_LOCK:
        return [
            one for machine in engine(sandbox.account, REGION).state_machines for one in machine.executions
        ]
