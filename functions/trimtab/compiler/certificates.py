"""The certificates of listeners of every type."""

from collections.abc import Iterable

from trimtab.compiler.builder import Builder
from trimtab.model.lookups import Fact


def look_up_certificate(builder: Builder, query: str, path: str) -> Fact:
    """One that has expired is accepted only where the deployment has it already."""
    fact = builder.look("certificate", query, path)
    if fact.get("expired") and all(one.get("id") != fact["id"] for one in builder.intent.facts.values()):
        builder.refuse(path, f"the certificate {fact['id']} is EXPIRED, and must be ISSUED")
    return fact


def expiries(facts: Iterable[Fact]) -> dict[str, int]:
    return {fact["id"]: fact.get("expires", 0) for fact in facts if fact}
