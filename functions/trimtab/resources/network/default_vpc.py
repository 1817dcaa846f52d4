"""Where a classic load balancer goes when its spec does not say."""

import re
from collections.abc import Sequence

from trimtab.aws import Aws, pages
from trimtab.model.lookups import Answer, Lookup


def every_default_subnet(aws: Aws, lookups: Sequence[Lookup]) -> list[Answer]:
    filters = [{"Name": "default-for-az", "Values": ["true"]}]
    subnets = [
        {"id": one["SubnetId"], "vpc": one["VpcId"], "zone": one["AvailabilityZone"]}
        for one in pages(aws.ec2, "describe_subnets", "Subnets", Filters=filters)
        if re.fullmatch(f"{aws.region}[a-z]", one["AvailabilityZone"])  # a Local Zone cannot be mixed in
    ]
    answer: Answer = {"subnets": sorted(subnets, key=lambda subnet: subnet["zone"])}
    if not subnets:
        answer = f"{aws.region} has no default VPC, or it has no default subnet; give `subnets`"
    return [answer] * len(lookups)
