"""CloudTrail's events on the default bus: late, and sometimes twice or never."""

import json
import uuid
from typing import Any

from moto.core.parse import XFormedDict

from trimtab.model.clock import iso
from trimtab.model.installation import CLOUDTRAIL_EVENT
from trimtab.sandbox.corrections.registry import Call, Json
from trimtab.sandbox.isolation import REGION
from trimtab.sandbox.weather.chance import Dice

_SOURCES = {
    "elb": "elasticloadbalancing",
    "elbv2": "elasticloadbalancing",
    "resourcegroupstaggingapi": "tagging",
}


def record_of(write: Call, user_agent: str) -> Json | None:
    """Take it before the call is answered: corrections change its parameters."""
    account = write.account
    # The only installation's rule would drop the events of its own calls.
    if account.weather.cloudtrail is None or all(agent in user_agent for agent in account.user_agents):
        return None
    return {
        "eventVersion": "1.09",
        "userIdentity": {"type": "IAMUser", "accountId": account.id, "userName": "sandbox"},
        "eventTime": iso(write.now),
        "eventSource": f"{_SOURCES.get(write.service, write.service)}.amazonaws.com",
        "eventName": write.operation,
        "awsRegion": REGION if write.service == "route53" else write.region,
        "userAgent": user_agent,
        "requestParameters": _shaped(write.params, wrap_lists=write.service == "ec2"),
        "responseElements": None,
        "readOnly": False,
        "eventType": "AwsApiCall",
        "managementEvent": True,
        "recipientAccountId": account.id,
    }


def deliver_later(write: Call, record: Json) -> None:
    account, weather = write.account, write.account.weather
    dice = Dice(account, "cloudtrail", write.service, write.operation, record["requestParameters"])
    if dice.happens(weather.lost_share):
        return
    entry = {
        "Source": f"aws.{record['eventSource'].partition('.')[0]}",
        "DetailType": CLOUDTRAIL_EVENT,
        "Time": write.timestamp,
        "Detail": json.dumps({**record, "eventID": str(uuid.uuid4())}, default=str),
    }
    events = account.backend("events", record["awsRegion"])
    for _ in range(1 + dice.happens(weather.repeated_share)):
        account.timeline.later(dice.seconds(weather.cloudtrail or 0), lambda: events.put_events([entry]))


def _shaped(value: Any, wrap_lists: bool) -> Any:
    """Only a key's first letter is lowered, as in `dBInstanceIdentifier`. EC2 has its lists under `items`."""
    if isinstance(value, XFormedDict):  # how moto holds RDS's parameters
        value = value.original_dict()
    if isinstance(value, dict):
        return {key[:1].lower() + key[1:]: _shaped(item, wrap_lists) for key, item in value.items()}
    if isinstance(value, list):
        items = [_shaped(item, wrap_lists) for item in value]
        return {"items": items} if wrap_lists else items
    return value
