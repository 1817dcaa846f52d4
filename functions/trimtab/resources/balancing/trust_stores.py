"""Finds the trust stores that listeners verify clients against."""

from collections.abc import Sequence

from trimtab.aws import Aws, ignoring
from trimtab.model.lookups import Answer, Lookup


def trust_stores(aws: Aws, lookups: Sequence[Lookup]) -> list[Answer]:
    return [_trust_store(aws, lookup) for lookup in lookups]


def _trust_store(aws: Aws, lookup: Lookup) -> Answer:
    by = {"TrustStoreArns" if lookup.query.startswith("arn:") else "Names": [lookup.query]}
    with ignoring("TrustStoreNotFound", "ValidationError"):
        for store in aws.client("elbv2").describe_trust_stores(**by)["TrustStores"]:
            return {"id": store["TrustStoreArn"]}
    return f"{lookup.region} has no trust store {lookup.query!r}"
