"""Every kind that can be found without the table, and the tag index that nominates most of them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from trimtab.model.errors import TrimtabError
from trimtab.model.ownership import DEPLOYMENT_TAG, INSTALLATION_TAG, RETAINED_TAG, Owner
from trimtab.resources.balancing import discovery as balancing
from trimtab.resources.base import Scope, Work
from trimtab.resources.dns import discovery as dns
from trimtab.resources.rds import discovery as databases
from trimtab.resources.sources import Sighting, Source
from trimtab.resources.tagging import tag_map

# What vouches for a listener or a rule comes before it.
SOURCES: dict[str, Source] = {
    source.kind: source()
    for source in (
        balancing.SecurityGroups,
        balancing.TargetGroups,
        balancing.LoadBalancers,
        balancing.ClassicLoadBalancers,
        balancing.Listeners,
        balancing.Rules,
        databases.SubnetGroups,
        databases.ParameterGroups,
        databases.ClusterParameterGroups,
        databases.Secrets,
        databases.Clusters,
        databases.Instances,
        dns.Zones,
        dns.HealthChecks,
        dns.Records,
    )
}


def tagged_page(scope: Scope, token: str = "") -> tuple[set[Sighting], str]:
    """One page of the region's tag index, and the next one's token. An owner with no deployment means all."""
    owner = scope.owner
    filters: list[Any] = [{"Key": INSTALLATION_TAG, "Values": [owner.installation]}]
    if owner.deployment:
        filters.append({"Key": DEPLOYMENT_TAG, "Values": [owner.deployment]})
    page = scope.aws.tagging.get_resources(TagFilters=filters, ResourcesPerPage=100, PaginationToken=token)
    sightings = set()
    for item in page["ResourceTagMappingList"]:
        arn, tags = item["ResourceARN"], tag_map(item.get("Tags", []))
        if tags.get(INSTALLATION_TAG) != owner.installation:
            raise TrimtabError(f"the tag index lists {arn} without the tag that it was asked for")
        if tags.get(DEPLOYMENT_TAG) and RETAINED_TAG not in tags:
            sightings |= {
                Sighting(tags[DEPLOYMENT_TAG], kind, scope.aws.region, one) for kind, one in _ids(arn)
            }
    return sightings, page.get("PaginationToken", "")


def confirm(scope: Scope, sightings: Iterable[Sighting]) -> dict[Sighting, Work]:
    """Less those that are gone. One that has changed hands has nothing `owned`. A failed read raises."""
    groups = defaultdict(list)
    for sighting in sorted(set(sightings)):
        groups[sighting.kind, sighting.region].append(sighting)
    works: dict[Sighting, Work] = {}
    for (kind, region), group in groups.items():
        works |= SOURCES[kind].confirm(scope.in_region(region), group)
    for sighting, work in works.items():
        owner, found = Owner(scope.owner.installation, sighting.deployment), work.found
        if found:
            found.owned = [one for one in found.owned if Owner.of(found.tags[one]) == owner]
    return works


def _ids(arn: str) -> list[tuple[str, str]]:
    """Nothing for a type that is not ours to delete, such as a snapshot that inherited our tags."""
    parts = arn.split(":")
    arn_type = f"{parts[2]}:{parts[5].partition('/')[0]}"
    sources = [source for source in SOURCES.values() if source.arn_type == arn_type]
    return [(source.kind, one) for source in sources if (one := source.id_of(arn))]
