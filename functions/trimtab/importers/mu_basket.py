"""What cloud-mu's resources share: region, tags and references to the network."""

from typing import Any

from trimtab.importers.draft import is_variable, logical_name
from trimtab.importers.source import Node
from trimtab.spec.document import Map


def entries_of(section: Node) -> list[Map]:
    """A section's entries as they stand, whatever logic decides them. Looking does not import them."""
    entries = section.value if isinstance(section.value, list) else [section.value]
    return [entry for entry in entries if isinstance(entry, Map)]


def tags_of(resource: Node) -> dict[str, str]:
    return {tag["key"].required(): tag["value"].text() for tag in resource["tags"].items()}


class Basket:
    """The spec's sections, as they fill."""

    def __init__(self, top: Node) -> None:
        self.top, self.draft = top, top.draft
        self.region = top["region"].text()
        self.load_balancers: dict[str, Any] = {}
        self.zones: dict[str, Any] = {}
        self.records: list[dict[str, Any]] = []
        self.databases: dict[str, Any] = {}

    def admits(self, resource: Node, *, regional: bool) -> bool:
        """Whether the resource belongs in this spec. If so, its region becomes the spec's."""
        cloud = resource["cloud"].text() or self.top["cloud"].text("AWS")
        if cloud.lower() not in ("aws", "cloudformation") and not is_variable(cloud):
            resource.lose(f"it is for {cloud}, not AWS")
            return False
        if regional and (region := resource["region"].text()):
            if not (self.load_balancers or self.databases) and not self.region:
                self.region = region
            if self.region and region != self.region:
                resource.lose(
                    f"it is in {region}, and a spec has one region; import it from a file of its own"
                )
                return False
            if not self.region:
                resource["region"].warn("is now the whole deployment's region")
                self.region = region
        return True

    def defined(self, section: str, name: str) -> Node | None:
        """The entry of that name in the file. Looking does not count as importing it."""
        entry = next((it for it in entries_of(self.top[section]) if it.get("name") == name), None)
        return None if entry is None else Node(self.draft, entry, (), entry.line)

    def exact_name(self, resource: Node) -> str | None:
        """With scrub_mu_isms, cloud-mu gives AWS a resource's name as it is written."""
        inherited = self.top["scrub_mu_isms"].flag()
        return resource["name"].text() if resource["scrub_mu_isms"].flag(inherited) else None

    def reference(self, node: Node, kind: str, section: str = "") -> str:
        """A VPC, subnet or firewall rule set by id or name, or a variable where only cloud-mu would know."""
        if not isinstance(node.value, Map):
            return node.required()
        if known := node.first(f"{kind}_id", "id").text():
            return known
        tag = node["tag"]
        key, _, value = (
            f"{tag['key'].text()}={tag['value'].text()}" if isinstance(tag.value, Map) else tag.text()
        ).partition("=")
        name = node.first(f"{kind}_name", "name").text() or (value if key == "Name" else "")
        is_mus_own = node["deploy_id"].text() or (section and self.defined(section, name))
        if name and not is_mus_own:
            return name
        what = "security group" if kind == "rule" else kind
        known_as = name or f"{key}={value}".strip("=") or "in the source"
        return self.draft.variable(f"{what}_{name or value}", f"the id of the {what} {known_as}")

    def subnets(self, resource: Node, *, public: bool, least: int = 2) -> list[str]:
        vpc = resource["vpc"]
        network = vpc.first("vpc_name", "name", "vpc_id", "id").text()
        made_by_mu = vpc["deploy_id"].text() or self.defined("vpcs", network)
        subnets = []
        for subnet in vpc["subnets"].items() or vpc.first("subnet_id", "subnet_name").items():
            found = self.reference(subnet, "subnet")
            if made_by_mu and not found.startswith("subnet-") and not is_variable(found):
                found = self.draft.variable(f"subnet_{found}", f"the id of the subnet {found} in {network}")
            subnets.append(found)
        if subnets:
            vpc["subnet_pref"].skip("the subnets are listed")
            subnets = list(dict.fromkeys(subnets))
            if len(subnets) < least:
                name = logical_name(resource["name"].text())
                meaning = f"a subnet for {name} in another zone than {subnets[0]}"
                subnets.append(self.draft.variable(f"{name}_second_subnet", meaning))
                vpc.warn(f"has one subnet, and AWS wants two zones; the other is {subnets[-1]}")
            return subnets
        preference = vpc["subnet_pref"].text("all_public" if public else "all_private").lower()
        kind = preference.removeprefix("all_")
        if kind not in ("public", "private"):
            kind = "public" if public else "private"
            vpc["subnet_pref"].warn(f"{preference} is taken as {kind} subnets")
        return self.subnet_variables(network, kind)

    def subnet_variables(self, network: str, kind: str) -> list[str]:
        inside = f" of {network}" if network else ""
        return [
            self.draft.variable(
                f"{network}_{kind}_subnet_{zone}", f"a {kind} subnet{inside} in the {nth} zone"
            )
            for zone, nth in (("a", "first"), ("b", "second"))
        ]

    def security_groups(self, resource: Node) -> list[str]:
        return [
            self.reference(rule, "rule", "firewall_rules") for rule in resource["add_firewall_rules"].items()
        ]
