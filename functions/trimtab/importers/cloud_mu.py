"""The load balancers, DNS zones and databases of a cloud-mu Basket of Kittens."""

from trimtab.importers.draft import Imported, present
from trimtab.importers.finish import finish
from trimtab.importers.mu_basket import Basket, entries_of
from trimtab.importers.mu_databases import add_database, link_databases
from trimtab.importers.mu_dns import add_zone, domain_name
from trimtab.importers.mu_load_balancers import add_load_balancer
from trimtab.importers.source import Node
from trimtab.importers.templates import holds_logic

NO_BEARING = (
    "parameters",  # they only describe the variables
    *("project", "us_only", "loadbalancers.global", "loadbalancers.ip_stickiness_policy"),  # for Google
    *("loadbalancers.dependencies", "databases.dependencies", "dnszones.dependencies"),  # cloud-mu's order
    *("loadbalancers.optional_tags", "databases.optional_tags"),  # cloud-mu's own tags
    *("databases.groomer", "databases.vpc.nat_host_name", "databases.vpc.nat_ssh_user"),  # for Chef
    "*.vpc.vpc_id",  # its subnets imply it
    # Trimtab names policies and checks itself.
    *("*.lb_cookie_stickiness_policy.name", "*.app_cookie_stickiness_policy.name"),
    *("*.healthchecks.name", "*.healthcheck.name"),
)


def convert(data: bytes, source: str) -> Imported:
    top = Node.open(data, source, "a cloud-mu Basket of Kittens")
    sections = {"loadbalancers": add_load_balancer, "databases": add_database, "dnszones": add_zone}
    if not any(top[section].items() for section in sections):
        top.refuse("has no loadbalancers, dnszones or databases", "check that this is a Basket of Kittens")
    _describe_parameters(top["parameters"])
    basket = Basket(top)
    imported: list[Node] = []
    for section, add in sections.items():
        names: dict[str, Node] = {}
        for resource in top[section].items():
            is_zone = section == "dnszones"
            name = domain_name(resource["name"].required()) if is_zone else resource["name"].key()
            if name in names:
                resource.lose(f"an earlier entry is also called {name}; import it from a file of its own")
            elif basket.admits(resource, regional=not is_zone):
                names[name] = resource
                add(basket, resource)
        imported += names.values()
        if section == "databases":
            link_databases(basket, list(names.values()))
    for section in top.value:
        if section.lower() not in sections and any(map(_has_records, entries_of(top[section]))):
            top[section].lose("it has dns_records too; add records for them, such as with `instance`")
    name = top["appname"].text() or top.draft.variable("name", "the deployment's name")
    spec = present(
        version=1,
        name=name,
        region=basket.region,
        wait_for_dns=_waits_for_dns(imported),
        load_balancers=basket.load_balancers,
        zones=basket.zones,
        records=basket.records,
        databases=basket.databases,
    )
    return finish(top, spec, NO_BEARING)


def _waits_for_dns(resources: list[Node]) -> bool | None:
    """A spec has one setting, so it waits if any of its records was waited for."""
    hurried = [it for it in resources if it["dns_sync_wait"].setting() is False]
    if any(it.first("dns_records", "records").items() for it in resources if it not in hurried):
        for resource in hurried:
            resource["dns_sync_wait"].skip(
                "a spec waits for all its records or none, and others are waited for"
            )
        return None
    return False if hurried else None


def _has_records(entry: dict[str, object]) -> bool:
    return bool(entry.get("dns_records") or entry.get("dns-records"))


def _describe_parameters(parameters: Node) -> None:
    for parameter in entries_of(parameters):
        default = parameter.get("default")
        is_plain = isinstance(default, str) and not holds_logic(default)
        meaning = "a cloud-mu parameter" + (f", whose default was {default}" if is_plain else "")
        parameters.draft.meanings[str(parameter.get("name"))] = meaning
