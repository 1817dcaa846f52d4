"""From the names of live resources to a spec, and the proof that adopting it changes nothing."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from trimtab.aws import Aws
from trimtab.engine.context import Context
from trimtab.importers.draft import logical_name
from trimtab.importers.finish import as_yaml
from trimtab.importers.live.account import Account, lone
from trimtab.importers.live.balancers import import_balancer
from trimtab.importers.live.classic import import_classic
from trimtab.importers.live.databases import import_database
from trimtab.importers.live.dns import Destination, import_records, import_zones
from trimtab.importers.live.mending import mend
from trimtab.importers.live.proving import Proof, prove
from trimtab.model.errors import BadInput
from trimtab.model.graph import Props
from trimtab.model.names import bare_host
from trimtab.model.ownership import Owner
from trimtab.model.settings import Settings
from trimtab.resources.balancing.lookups import find_load_balancers
from trimtab.spec.reader import read_bytes
from trimtab.spec.variables import escape


@dataclass(frozen=True)
class LiveImport:
    text: str  # the spec, as YAML
    unexpressed: list[str]  # all of it stays as it is
    proof: Proof


def import_live(
    aws: Aws,
    installation: str,
    name: str | None,
    load_balancers: Sequence[str],
    zones: Sequence[str],
    databases: Sequence[str],
) -> LiveImport:
    """Raises BadInput for what is not there."""
    context = Context(Settings(installation=installation), aws, time.time, "", lambda: math.inf)
    account = Account(context.scope(Owner(installation, name or "")))
    hosts: dict[str, Destination] = {}
    balancers = _balancers(account, load_balancers, hosts)
    own_zones = import_zones(account, zones)
    parts: Props = {
        "load_balancers": balancers,
        "zones": {zone.name: settings for zone, settings in own_zones.items()},
        "records": [],
        "databases": _databases(account, databases, hosts),
    }
    for record in import_records(account, list(own_zones), hosts):
        if "load_balancer" in record:
            balancers[record.pop("load_balancer")].setdefault("dns", []).append(lone(record, "name"))
        else:
            parts["records"].append(record)
    name = name or logical_name(next(iter([*balancers, *parts["databases"], *parts["zones"]])))
    # With the region, an installation elsewhere cannot take its names for those of its own subnets.
    spec = {"version": 1, "name": name, "region": aws.region, **parts}
    lost = mend(account, spec)
    text = as_yaml(escape(spec))
    proof = prove(context, read_bytes(text.encode(), "the import", {}))
    proof = replace(proof, blocked=lost + proof.blocked, owners=account.owners + proof.owners)
    return LiveImport(text, account.unexpressed, proof)


def _balancers(account: Account, queries: Sequence[str], hosts: dict[str, Destination]) -> Props:
    found = {one["id"]: one for one in (_find(account.aws, query) for query in queries)}
    balancers: Props = {}
    for one in found.values():
        is_classic = one["type"] == "classic"
        account.hosts.add(Owner.of(one["tags"]))
        # A classic one may share its name with one of another type.
        key = f"{one['name']}_{one['type']}" if one["name"] in balancers else one["name"]
        balancers[key] = (import_classic if is_classic else import_balancer)(account, one["id"])
        types = ("A",) if one["ip_address_type"] == "ipv4" else ("A", "AAAA")
        hosts[bare_host(one["dns_name"])] = Destination({"load_balancer": key}, types)
    keys = dict(zip(found, balancers, strict=True))
    for group in (one for each in balancers.values() for one in each.get("target_groups", {}).values()):
        if group.get("target_type") == "alb":  # by its key, the target follows a replacement
            group["targets"] = [
                {"load_balancer": keys[one]} if str(one) in keys else one for one in group.get("targets", [])
            ]
    return balancers


def _find(aws: Aws, query: str) -> Props:
    found = find_load_balancers(aws, query, {}) if query else []
    if not found:
        raise BadInput(f"There is no load balancer {query!r} in {aws.region}; `trimtab find` lists them.")
    if len(found) > 1:
        raise BadInput(f"A classic load balancer and {found[0]['id']} are both named {query}; give an ARN.")
    if found[0]["type"] == "gateway":
        raise BadInput(f"{query} is a gateway load balancer, which Trimtab does not manage.")
    return found[0]


def _databases(account: Account, queries: Sequence[str], hosts: dict[str, Destination]) -> Props:
    databases = {}
    for query in queries:
        database, endpoints = import_database(account, query)
        key = logical_name(database["name"])
        databases[key] = database
        for endpoint, host in endpoints.items():
            which = {} if endpoint == "writer" else {"endpoint": endpoint}
            hosts[bare_host(host)] = Destination({"database": key, **which})
    return databases
