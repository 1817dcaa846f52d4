"""Certificates that have expired, or soon will.

The lookup's date is trusted until it draws near. Then it is read again, daily at most, since a renewal
keeps the ARN. What was read stays in the entry's outputs.
"""

from trimtab.model.clock import iso
from trimtab.model.graph import Props
from trimtab.model.lookups import Lookup
from trimtab.resources.balancing.certificates import certificates
from trimtab.resources.base import Scope
from trimtab.resources.kind import Work

_OUTPUT = "expiries"
_DAY = 86400
_NOTICE = 30 * _DAY


def expiry_outputs(scope: Scope, work: Work) -> Props:
    readings = {}
    for arn, looked_up in work.node.options.expiries.items():
        last = work.entry.outputs.get(_OUTPUT, {}).get(arn, {"expires": 0, "read_at": 0})
        if looked_up > scope.now + _NOTICE:
            continue
        is_stale = scope.now >= last["read_at"] + _DAY or last["read_at"] < last["expires"] <= scope.now
        if looked_up > last["expires"] or (is_stale and last["expires"] <= scope.now + _NOTICE):
            (fact,) = certificates(scope.aws, [Lookup("certificate", arn, scope.aws.region)])
            expires = max(looked_up, last["expires"]) if isinstance(fact, str) else fact.get("expires", 0)
            last = {"expires": expires, "read_at": int(scope.now)}
        readings[arn] = last
    return {_OUTPUT: readings} if readings else {}


def expired(work: Work) -> set[str]:
    readings = work.held.outputs.get(_OUTPUT, {})
    return {arn for arn, one in readings.items() if 0 < one["expires"] <= one["read_at"]}


def expiry_notes(work: Work) -> list[str]:
    return [
        f"the certificate {arn} {'expired' if arn in expired(work) else 'expires'} at {iso(one['expires'])}"
        for arn, one in work.held.outputs.get(_OUTPUT, {}).items()
        if 0 < one["expires"] <= one["read_at"] + _NOTICE
    ]
