"""Load balancers of any type, by name, ARN or tag, and their listeners."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from trimtab.aws import Aws, ignoring, pages
from trimtab.model.graph import present
from trimtab.model.lookups import Answer, Lookup
from trimtab.model.ownership import DEPLOYMENT_TAG
from trimtab.resources.network.lookups import only
from trimtab.resources.tag_reads import surviving_tags
from trimtab.resources.tagging import CLASSIC_TAGS, ELBV2_TAGS


def find_load_balancers(
    aws: Aws, name_or_arn: str | None, tags: Mapping[str, str | None]
) -> list[dict[str, Any]]:
    """Each match with its tags. A tag given as None matches any value."""
    tagged = []
    for found, tagging in zip(_describe(aws, name_or_arn), (ELBV2_TAGS, CLASSIC_TAGS), strict=True):
        read = surviving_tags(aws, tagging, [one["id"] for one in found])
        tagged += [one | {"tags": read[one["id"]]} for one in found if one["id"] in read]
    return [
        one
        for one in tagged
        if all(key in one["tags"] and value in (None, one["tags"][key]) for key, value in tags.items())
    ]


def load_balancers(aws: Aws, lookups: Sequence[Lookup]) -> list[Answer]:
    """The query is a name, an ARN, or tags as JSON. `within` is the type, if the spec gives one."""

    def find(lookup: Lookup) -> Answer:
        by_tags = lookup.query.startswith("{")
        found = find_load_balancers(
            aws, *((None, json.loads(lookup.query)) if by_tags else (lookup.query, {}))
        )
        facts = [
            {k: v for k, v in one.items() if k not in ("tags", "state")}
            | present(host=one["tags"].get(DEPLOYMENT_TAG))
            for one in found
        ]
        facts = [one for one in facts if one["type"] != "gateway"]  # it has no listeners to add, and no name
        return only(lookup, "load balancer", [one for one in facts if one["type"] == lookup.within] or facts)

    return [find(lookup) for lookup in lookups]


def listeners(aws: Aws, lookups: Sequence[Lookup]) -> list[Answer]:
    """The query is a port, within a load balancer's ARN."""

    def find(lookup: Lookup) -> Answer:
        with ignoring("LoadBalancerNotFound"):
            for one in pages(aws.elbv2, "describe_listeners", "Listeners", LoadBalancerArn=lookup.within):
                if str(one["Port"]) == lookup.query:
                    return {"id": one["ListenerArn"], "protocol": one["Protocol"]}
        return f"the load balancer has no listener on port {lookup.query}; leave out `existing` to add one"

    return [find(lookup) for lookup in lookups]


def _describe(aws: Aws, name_or_arn: str | None) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    modern_request: dict[str, Any] | None = {"PageSize": 400}
    classic_request: dict[str, Any] | None = {"PageSize": 400}
    if name_or_arn and name_or_arn.startswith("arn:"):
        if name_or_arn.split(":")[3:4] != [aws.region]:
            return [], []
        is_modern = re.search(r":loadbalancer/(app|net|gwy)/[^/]+/", name_or_arn)
        if not is_modern and name_or_arn != _classic_arn(aws, name_or_arn.rpartition("/")[2]):
            return [], []
        modern_request = {"LoadBalancerArns": [name_or_arn]} if is_modern else None
        classic_request = None if is_modern else {"LoadBalancerNames": [name_or_arn.rpartition("/")[2]]}
    elif name_or_arn:
        modern_request, classic_request = {"Names": [name_or_arn]}, {"LoadBalancerNames": [name_or_arn]}
    # AWS calls a name that none could have, or another account's ARN, invalid.
    no_match = ("LoadBalancerNotFound", "ValidationError") if name_or_arn else ()
    modern, classic = [], []
    if modern_request:
        with ignoring(*no_match):
            modern = pages(aws.elbv2, "describe_load_balancers", "LoadBalancers", **modern_request)
    if classic_request:
        with ignoring(*no_match):
            classic = pages(aws.elb, "describe_load_balancers", "LoadBalancerDescriptions", **classic_request)
    return [_fact(one) for one in modern], [_fact(one) for one in classic]


def _classic_arn(aws: Aws, name: str) -> str:
    """The classic API takes only names, so it cannot tell that an ARN is another account's."""
    account = aws.sts.get_caller_identity()["Account"]
    return f"arn:{aws.partition}:elasticloadbalancing:{aws.region}:{account}:loadbalancer/{name}"


def _fact(described: Any) -> dict[str, Any]:
    return {
        "id": described.get("LoadBalancerArn", described["LoadBalancerName"]),
        "name": described["LoadBalancerName"],
        "type": described.get("Type", "classic"),
        "scheme": described.get("Scheme"),
        "state": described.get("State", {}).get("Code"),
        "dns_name": described.get("DNSName"),
        "zone_id": described.get("CanonicalHostedZoneId") or described.get("CanonicalHostedZoneNameID"),
        "vpc": described.get("VpcId") or described.get("VPCId"),
        "ip_address_type": described.get("IpAddressType", "ipv4"),
        "security_groups": described.get("SecurityGroups", []),
    }
