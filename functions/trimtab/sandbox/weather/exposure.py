"""Takes one call through the weather."""

from collections.abc import Callable

from trimtab.sandbox.corrections.registry import Call
from trimtab.sandbox.replies import Reply, xml_error
from trimtab.sandbox.weather import cloudtrail, denials, lag, rates

SHELTERED = "trimtab.sandbox.sheltered"  # in a user agent: this caller sees the truth, and is never refused


def expose(call: Call, user_agent: str, answer: Callable[[Call], Reply]) -> Reply:
    if call.service not in lag.SERVICES:
        return answer(call)
    exposed = SHELTERED not in user_agent
    if exposed and rates.is_throttled(call):
        return _throttled(call)
    if call.is_write:
        return _denied(call) if exposed and denials.is_denied(call) else _write(call, user_agent, answer)
    if not exposed:
        return answer(call)
    with lag.behind_the_times(call) as stale:
        return answer(stale)


def _write(call: Call, user_agent: str, answer: Callable[[Call], Reply]) -> Reply:
    lag.remember_the_state_before(call)
    record = cloudtrail.record_of(call, user_agent)
    status, _, body = reply = answer(call)
    if status < 300:
        denials.note_a_tagged_create(call, body.decode() if isinstance(body, bytes) else body)
        if record:
            cloudtrail.deliver_later(call, record)
    return reply


def _throttled(call: Call) -> Reply:
    if call.service == "ec2":
        return xml_error(503, "RequestLimitExceeded", "Request limit exceeded.", ec2=True)
    return xml_error(
        400, "Throttling" if call.service == "route53" else "ThrottlingException", "Rate exceeded"
    )


def _denied(call: Call) -> Reply:
    message = f"You are not authorized to perform {call.operation}: no identity-based policy allows it"
    ec2 = call.service == "ec2"
    return xml_error(403, "UnauthorizedOperation" if ec2 else "AccessDenied", message, ec2=ec2)
