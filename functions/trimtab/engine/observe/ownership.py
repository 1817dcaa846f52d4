"""From sightings to resources that are proven to be one deployment's. Tags alone prove nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from trimtab.engine.observe.looking import observe
from trimtab.engine.plan.departures import connected
from trimtab.model.entries import Deleting
from trimtab.model.ledger import Ledger
from trimtab.model.ownership import RETAINED_TAG
from trimtab.resources.base import Scope
from trimtab.resources.inventory import recorded
from trimtab.resources.kind import Work
from trimtab.resources.registry import SOURCES
from trimtab.resources.sources import Sighting

UNVERIFIED = "it has our tags, but nothing else shows that we made it"


@dataclass
class Proven:
    ours: dict[str, Work] = field(default_factory=dict)  # by identity; with the ledger's entry if it has one
    copies: list[Work] = field(default_factory=list)  # our tags, and nothing else to vouch for them
    entangled: dict[str, Work] = field(default_factory=dict)  # for a stray that works with a copy, that copy


def prove(scope: Scope, ledger: Ledger, nominated: Mapping[Sighting, Work], evidence_at: int) -> Proven:
    """Sorts out one deployment's sightings, once `confirm` has seen them."""
    proven, owner, order = Proven(), scope.owner, list(SOURCES)
    on_record = {
        one: entry for entry in ledger.entries.values() for one in recorded(owner.deployment, [entry])
    }
    ids, copies = {one.id for one in on_record}, set[str]()
    works = _standing(scope, nominated)
    for sighting in sorted(works, key=lambda one: (order.index(one.kind), one)):
        work, source = works[sighting], SOURCES[sighting.kind]
        entry = on_record.get(sighting) or source.entry_for(owner, work, ledger)
        # A crash between a create and the next save leaves an entry with no id, or with the last one's.
        being_made = (
            entry
            and entry.written_at
            and not isinstance(entry.phase, Deleting)
            and entry.node.key == work.node.key
        )
        # A database restored from our snapshot has our tags, and may well be given its old name.
        is_vouched = source.vouches(owner, work, ids, copies) and source.made_at(work) <= evidence_at
        if sighting in on_record or being_made or is_vouched:
            ids.add(sighting.id)
            _add(proven, Work(entry.node, entry, found=work.found) if entry else work)
        else:
            copies.add(sighting.id)
            proven.copies.append(work)
    strays = [work for identity, work in proven.ours.items() if identity not in ledger.entries]
    for group in connected([*strays, *proven.copies]):
        if copy := next((work for work in group if work.held.id in copies), None):
            proven.entangled |= {work.node.identity: copy for work in group if work.held.id not in copies}
    for work in strays:
        if work.entry.parent not in proven.ours and work.entry.parent not in ledger.entries:
            work.entry.parent = None
    return proven


def _standing(scope: Scope, nominated: Mapping[Sighting, Work]) -> dict[Sighting, Work]:
    """Those that exist under the nominated id and still bear the deployment's mark."""
    unseen = [work for work in nominated.values() if not work.found]
    observe(scope, unseen)
    for work in (work for work in unseen if work.is_ours):
        SOURCES[work.node.kind].complete(work)
    return {
        sighting: work
        for sighting, work in nominated.items()
        if work.is_ours
        and work.held.id == sighting.id
        and not any(RETAINED_TAG in tags for tags in work.held.tags.values())
    }


def _add(proven: Proven, work: Work) -> None:
    """The rules on one listener are sighted one by one, and are one resource."""
    first = proven.ours.setdefault(work.node.identity, work)
    if first is not work:
        one, other = first.held, work.held
        props = one.props | {other.id: other.props}
        first.found = replace(one, props=props, tags=one.tags | other.tags, owned=one.owned + other.owned)
