"""Checks that a spec's settings fit together."""

from trimtab.spec.check_databases import check_databases
from trimtab.spec.check_dns import check_dns
from trimtab.spec.check_load_balancers import check_load_balancers
from trimtab.spec.check_shifting import check_shift
from trimtab.spec.check_tags import check_tags
from trimtab.spec.checking import Finding, Place
from trimtab.spec.root import Spec


def check_spec(spec: Spec) -> list[Finding]:
    top = Place()
    check_load_balancers(spec, top["load_balancers"])
    check_dns(spec, top)
    check_databases(spec, top["databases"])
    check_tags(spec, top)
    check_shift(spec, top["shift"])
    return top.findings
