"""A policy that is conditioned on a resource's tags does not see them in the moments after its create."""

import re

from trimtab.sandbox.controls import longest
from trimtab.sandbox.corrections.registry import Call
from trimtab.sandbox.weather.chance import Dice

# The field, in the answer or else in the request, by which later writes name the new resource.
_NAMED_BY = {
    ("ec2", "CreateSecurityGroup"): "groupId",
    ("elb", "CreateLoadBalancer"): "LoadBalancerName",
    ("elbv2", "CreateListener"): "ListenerArn",
    ("elbv2", "CreateLoadBalancer"): "LoadBalancerArn",
    ("elbv2", "CreateRule"): "RuleArn",
    ("elbv2", "CreateTargetGroup"): "TargetGroupArn",
    ("rds", "CreateDBCluster"): "DBClusterIdentifier",
    ("rds", "CreateDBClusterParameterGroup"): "DBClusterParameterGroupName",
    ("rds", "CreateDBInstance"): "DBInstanceIdentifier",
    ("rds", "CreateDBParameterGroup"): "DBParameterGroupName",
    ("rds", "CreateDBSubnetGroup"): "DBSubnetGroupName",
}


class _UnseenTags(dict[tuple[str, str, str], tuple[str, float]]):
    """By service, region and id: the operation that made it, and when policies see its tags."""


def note_a_tagged_create(write: Call, answer: str) -> None:
    weather, field = write.account.weather, _NAMED_BY.get((write.service, write.operation))
    tagged = write.params.get("Tags") or write.params.get("TagSpecifications")
    if not (field and tagged and longest(weather.denial)):
        return
    dice = Dice(write.account, "denial", write.service, write.operation, write.params)
    if dice.happens(weather.denied_share):
        answered = re.search(f"<{field}>([^<]+)<", answer)
        key = write.service, write.region, answered[1] if answered else write.params[field]
        write.account.memory(_UnseenTags)[key] = write.operation, write.now + dice.seconds(weather.denial)


def is_denied(write: Call) -> bool:
    unseen = write.account.memory(_UnseenTags)
    for value in write.params.values():
        for name in value if isinstance(value, list) else [value]:
            if isinstance(name, str) and (found := unseen.get((write.service, write.region, name))):
                created_by, seen_at = found
                if write.now < seen_at and write.operation != created_by:
                    return True
    return False
