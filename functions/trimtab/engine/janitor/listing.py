"""Where an installation's resources can be. The janitor's scan and a destroy both look there."""

from trimtab.engine.context import Context
from trimtab.model.caller_references import installation_prefix
from trimtab.model.markers import plain_name
from trimtab.resources.base import Scope
from trimtab.resources.dns.discovery import list_zones


def regions(context: Context) -> list[str]:
    return list(dict.fromkeys([context.aws.region, *context.settings.regions]))


def uses_dns(context: Context) -> bool:
    return bool(context.settings.zones or context.settings.manage_zones)


def zones(context: Context, scope: Scope) -> dict[str, str]:
    """The names of the zones that settings allow, and of those that we made, by id."""
    prefix = installation_prefix(scope.owner.installation)
    return {
        zone_id: plain_name(zone["Name"])
        for zone_id, zone in sorted(list_zones(scope).items())
        if zone["CallerReference"].startswith(prefix)
        or context.settings.allows_zone(zone_id, plain_name(zone["Name"]))
    }
