"""What a destroy must remove beyond the ledger, which is everything once the table has been lost."""

from botocore.exceptions import ClientError

from trimtab.aws import concurrently
from trimtab.engine.janitor.listing import regions, uses_dns, zones
from trimtab.engine.observe.ownership import UNVERIFIED, all_recorded, prove, zones_of
from trimtab.engine.reconcile.run import Run
from trimtab.model.errors import TrimtabError
from trimtab.resources.base import Scope
from trimtab.resources.dns.discovery import marked_records, referenced
from trimtab.resources.failures import explain, is_passing
from trimtab.resources.inventory import confirm, tagged_page
from trimtab.resources.sources import Sighting


def add_leftovers(run: Run) -> None:
    """Adds to the ledger whatever bears the deployment's mark and is not in it."""
    ledger, scope = run.ledger, run.scope()
    try:
        sightings = _strays(run, scope)
        proven = prove(scope, ledger, confirm(scope, sightings), run.revision.admitted_at)
    except (ClientError, TrimtabError) as error:
        if is_passing(error) or not ledger.entries:
            raise
        ledger.warn(f"cannot look for leftovers, so only what is on record goes: {explain(error)}")
        return
    for work in proven.copies:
        ledger.warn(
            f"{work.node.name} stays, with what it uses: {UNVERIFIED}."
            " If it is ours, apply the spec again and then destroy"
        )
    for identity, work in proven.ours.items():
        if identity not in proven.entangled:
            ledger.entries.setdefault(identity, work.entry)
    ledger.zones = sorted({*ledger.zones, *zones_of(sightings)})


def _strays(run: Run, scope: Scope) -> set[Sighting]:
    context, name = run.context, run.head.name
    known = all_recorded(name, run.ledger.entries.values())
    found = set().union(*concurrently(lambda region: _tagged(scope.in_region(region)), regions(context)))
    if uses_dns(context):
        found |= referenced(scope, lambda: [name])
        # A ledger that has missed nothing so far is trusted to know the zones, too.
        is_trusted = known and found <= known
        for zone_id, zone in zones(context, scope).items():
            if not is_trusted or zone_id in {*run.ledger.zones, *zones_of(known)}:
                found |= marked_records(scope, zone_id, zone)
    return {one for one in found - known if one.deployment == name}


def _tagged(scope: Scope) -> set[Sighting]:
    found, token = tagged_page(scope)
    while token:
        more, token = tagged_page(scope, token)
        found |= more
    return found
