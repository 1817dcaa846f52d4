"""`engine_version` is a floor. RDS withdraws versions, and upgrades each to only some of the others."""

from collections.abc import Iterable
from typing import Any

from trimtab.aws import Aws, pages
from trimtab.model.database_engines import major_version, version_numbers
from trimtab.model.graph import present


def version_to_create(aws: Aws, engine: str, floor: str) -> str:
    offered = _reaching(engine, floor, _described(aws, Engine=engine))
    if not offered or _spelling_out(floor, offered):
        return floor  # RDS fills in its default minor version, or says what is wrong
    return offered[0]


def capacity_range(aws: Aws, engine: str, version: str | None) -> tuple[str, float, float] | None:
    """The full version and what its serverless members can have, if RDS says."""
    described = _described(aws, Engine=engine, EngineVersion=version, IncludeAll=True) if version else []
    if [one["EngineVersion"] for one in described] != [version]:  # RDS will fill in its default
        described = _described(aws, **present(Engine=engine, EngineVersion=version, DefaultOnly=True))
    for one in described[:1]:
        if {"MinCapacity", "MaxCapacity"} <= (support := one.get("ServerlessV2FeaturesSupport", {})).keys():
            return one["EngineVersion"], support["MinCapacity"], support["MaxCapacity"]
    return None


def version_to_upgrade_to(aws: Aws, engine: str, held: str, floor: str) -> str:
    described = _described(aws, Engine=engine, EngineVersion=held, IncludeAll=True)
    targets = _reaching(engine, floor, (to for one in described for to in one.get("ValidUpgradeTarget", [])))
    if not targets or floor in targets:
        return floor
    # Not left to RDS: the default minor version of a major one need not be among the targets.
    return (_spelling_out(floor, targets) or targets[:1])[-1]


def _described(aws: Aws, **request: Any) -> list[Any]:
    return pages(aws.rds, "describe_db_engine_versions", "DBEngineVersions", **request)


def _reaching(engine: str, floor: str, described: Iterable[Any]) -> list[str]:
    """Those of the floor's major version that are not below it, lowest first."""
    major = major_version(engine, floor)
    versions = (
        version
        for version in (one["EngineVersion"] for one in described)
        if version_numbers(version) >= version_numbers(floor)
        and version_numbers(version)[: len(major)] == major
        and ("limitless" in version) == ("limitless" in floor)  # another product, under the same engine
    )
    return sorted(versions, key=version_numbers)


def _spelling_out(floor: str, versions: list[str]) -> list[str]:
    return [version for version in versions if f"{version}.".startswith(f"{floor}.")]
