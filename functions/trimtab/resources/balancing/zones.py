"""A load balancer sends nothing to a target in a zone that it has left."""

from collections.abc import Callable, Collection, Mapping

from trimtab.resources.balancing.health import Health
from trimtab.resources.base import Scope
from trimtab.resources.kind import Work
from trimtab.resources.network.compute import instances_by_id


def stranding(
    scope: Scope, work: Work, zones: Collection[str], read: Callable[[], Mapping[str, list[Health] | None]]
) -> str | None:
    """Why it cannot leave those of its zones that the spec drops. `read` gives members by their holder."""
    wanted = set(work.node.options.zones.values())
    if not (wanted and (dropped := set(zones) - wanted)):
        return None
    healthy = {name: [one for one in all_ or [] if one.state == "healthy"] for name, all_ in read().items()}
    ids = [one.target["Id"] for members in healthy.values() for one in members]
    placed = {
        name: instance["Placement"]["AvailabilityZone"]
        for name, instance in instances_by_id(scope.aws, [one for one in ids if one.startswith("i-")]).items()
    }
    for name, members in healthy.items():
        used = {placed.get(one.target["Id"], one.zone) for one in members}
        if used and used <= dropped:
            return (
                f"every healthy target of {name} is in {', '.join(sorted(used))}, which it would leave;"
                " first give it a healthy target in a zone that stays, in an apply of its own"
            )
    return None
