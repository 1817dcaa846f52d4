"""Warnings about a spec that is valid, and probably does not say what its author meant."""

import re
from collections.abc import Iterator

from trimtab.compiler.builder import Builder
from trimtab.compiler.coverage import uncovered_hosts
from trimtab.spec.ingress import listed
from trimtab.spec.root import Spec

# As a zone file or a help page shows it: perhaps in brackets, in several pieces, or with typographic quotes.
_QUOTED = re.compile(r"""[\s(]*["'\u201c\u2018].*["'\u201d\u2019][\s)]*""", re.DOTALL)
_EVERY_IPV4, _EVERY_IPV6 = "0.0.0.0/0", "::/0"


def add_advice(builder: Builder) -> None:
    builder.warnings += [*_quoted_texts(builder.spec), *_unadmitted_clients(builder.spec)]
    builder.warnings += uncovered_hosts(builder)


def _quoted_texts(spec: Spec) -> Iterator[str]:
    for index, record in enumerate(spec.records):
        if record.type == "TXT" and any(map(_QUOTED.fullmatch, record.values)):
            yield (
                f"records[{index}].values: the quotes around a value of {record.name} become part of its"
                " text; leave them out, as Trimtab quotes and splits it"
            )


def _unadmitted_clients(spec: Spec) -> Iterator[str]:
    """Open to everyone in one IP version, and to nobody in another that its name resolves to."""
    for name, balancer in spec.load_balancers.items():
        if listed(balancer.security_groups):  # these may admit the rest
            continue
        path = f"load_balancers.{name}.allow_from"
        ranges = {source.cidr for source in balancer.allow_from if source.cidr}
        ipv6 = {cidr for cidr in ranges if ":" in cidr}
        if balancer.ip_address_type != "ipv4" and _EVERY_IPV4 in ranges and not ipv6:
            yield (
                f"{path}: {_EVERY_IPV4} admits no IPv6 client, yet a {balancer.ip_address_type} load balancer"
                f" has AAAA records; add {_EVERY_IPV6}"
            )
        elif balancer.ip_address_type == "ipv4" and _EVERY_IPV6 in ranges and ranges == ipv6:
            yield (
                f"{path}: {_EVERY_IPV6} admits no IPv4 client, and the load balancer has only IPv4 addresses;"
                f" add {_EVERY_IPV4}, or set ip_address_type: dualstack"
            )
