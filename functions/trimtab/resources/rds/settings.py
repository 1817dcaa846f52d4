"""Compares a database's settings with the spec's, and turns the difference into one modify request."""

from collections.abc import Collection, Mapping
from typing import Any

from trimtab.model.changes import Diff
from trimtab.model.database_engines import gp3_of, major_version, parameter_family, version_numbers
from trimtab.model.graph import Props, pick
from trimtab.resources.kind import Work

FIXED: tuple[str, ...] = (
    "Engine",
    "MasterUsername",
    "DBName",
    "DatabaseName",
    "StorageEncrypted",
    "KmsKeyId",
    "VpcId",
)
SCALING = "ServerlessV2ScalingConfiguration"  # left in place when dropped: a member may still need it
_STORAGE = ("AllocatedStorage", "StorageType", "Iops", "StorageThroughput")
# These may wait for the maintenance window.
DEFERRABLE = (
    *_STORAGE,
    "DBInstanceClass",
    "EngineVersion",
    "MultiAZ",
    "BackupRetentionPeriod",
    "LicenseModel",
)
MODIFIABLE = (
    *DEFERRABLE,
    "Port",
    "MaxAllocatedStorage",
    "PubliclyAccessible",
    "AutoMinorVersionUpgrade",
    "PreferredBackupWindow",
    "PreferredMaintenanceWindow",
    "DeletionProtection",
    "PromotionTier",
    SCALING,
)
_GROUPS = ("DBParameterGroupName", "DBClusterParameterGroupName")
_SECURITY_GROUPS = "VpcSecurityGroupIds"


def claims(props: Props) -> Mapping[str, Collection[str]]:
    return {
        "security-group": props.get(_SECURITY_GROUPS, []),
        "setting": list(pick(props, "MaxAllocatedStorage", *_GROUPS)),
        "asked": [f"{name}={value}" for name, value in pick(props, *DEFERRABLE).items()],
    }


def diff_settings(work: Work) -> Diff:
    diff, held = Diff(), work.held.props
    creation_only = work.node.options.creation_only
    wanted = {name: value for name, value in work.node.props.items() if name not in creation_only}
    floor = wanted.get("EngineVersion")
    if floor and _is_empty_cluster(work) and not _satisfies("EngineVersion", held["EngineVersion"], floor):
        # Its members wait for it, so it must not wait for them.
        del wanted["EngineVersion"]
        diff.notes.append(
            f"RDS upgrades no cluster without a member, so {floor} is asked for once it has one"
        )
    for name, value in pick(wanted, *FIXED).items():
        is_upper_cased = held["Engine"].startswith("oracle") and held.get(name) == str(value).upper()
        if not is_upper_cased:
            diff.add(name, held.get(name), value)
    if diff.touches("Engine"):
        return diff
    for name, value in pick(wanted, *MODIFIABLE).items():
        _diff_setting(diff, work, name, value)
    if "MaxAllocatedStorage" in work.claimed("setting") - wanted.keys():
        diff.add("MaxAllocatedStorage", held.get("MaxAllocatedStorage"), None)
    if wanted.get("EngineVersion") == floor:  # its parameters are those of the version to come
        _diff_parameter_group(diff, work)
    _diff_network(diff, work)
    _check_upgrade(diff, work)
    return diff


def modify_request(work: Work) -> Props:
    """Empty if no setting differs."""
    held, wanted, diff = work.held.props, work.node.props, work.diff
    request = pick(diff.under(""), *MODIFIABLE, *_GROUPS)
    size: Any = _pending(work).get("AllocatedStorage", held.get("AllocatedStorage"))
    if diff.touches(*_STORAGE) and "DBInstanceClass" in wanted:  # RDS checks these against one another
        if diff.touches("AllocatedStorage"):  # and grows by a tenth at least
            size = max(wanted["AllocatedStorage"], -(-held["AllocatedStorage"] * 11 // 10))
        request |= _gp3_performance(work, size) | pick(wanted, *_STORAGE) | {"AllocatedStorage": size}
    if request.get("MaxAllocatedStorage", 0) is None:
        request["MaxAllocatedStorage"] = size  # this is how growth is switched off
    if diff.touches(_SECURITY_GROUPS):
        foreign = set(held[_SECURITY_GROUPS]) - work.claimed("security-group")
        staying = () if work.node.options.sole_groups else foreign
        request[_SECURITY_GROUPS] = sorted({*staying, *wanted[_SECURITY_GROUPS]})
    if _is_major_upgrade(diff, work):
        request |= {"AllowMajorVersionUpgrade": True} | pick(wanted, "DBInstanceParameterGroupName")
    if "Port" in request:
        request["DBPortNumber"] = request["Port"]  # an instance's name for it
    return request


def _gp3_performance(work: Work, size: int) -> Props:
    """What it has now, as far as gp3 allows. Large storage must be sent these, and small must not."""
    held = work.held.props | _pending(work)
    gp3 = gp3_of(held["Engine"])
    if work.node.props.get("StorageType") != "gp3" or size < gp3.size:
        return {}
    iops = max(held.get("Iops") or 0, gp3.least_iops)
    return {
        "Iops": iops if held.get("StorageType") == "gp3" else min(iops, gp3.most_iops),
        "StorageThroughput": max(held.get("StorageThroughput") or 0, gp3.least_throughput),
    }


def _is_empty_cluster(work: Work) -> bool:
    return "DBClusterArn" in work.held.raw and not work.held.raw.get("DBClusterMembers")


def _pending(work: Work) -> Props:
    return pick(work.held.raw.get("PendingModifiedValues", {}), *MODIFIABLE)


def _satisfies(name: str, held: Any, wanted: Any) -> bool:
    """AWS upgrades versions and grows storage by itself, and neither can go back."""
    if held is None:
        return False
    if name == "EngineVersion":
        return version_numbers(held) >= version_numbers(wanted)
    return bool(held >= wanted if name == "AllocatedStorage" else held == wanted)


def _diff_setting(diff: Diff, work: Work, name: str, value: Any) -> None:
    now, pending = work.held.props.get(name), _pending(work)
    if name == "MaxAllocatedStorage" and value <= work.held.props["AllocatedStorage"]:
        return  # it has grown that far already
    if name not in pending:
        if not _satisfies(name, now, value):
            diff.add(name, now, value)
    elif _satisfies(name, pending[name], value):
        if work.node.options.apply_immediately and not _satisfies(name, now, value):
            diff.add(name, now, value)
        else:
            diff.notes.append(f"{name} {pending[name]} is pending until the maintenance window")
    elif _satisfies(name, now, value) and f"{name}={pending[name]}" not in work.claimed("asked"):
        diff.notes.append(f"{name} {pending[name]} is pending, and the spec did not ask for it")
    else:
        diff.add(name, pending[name], value)


def _diff_parameter_group(diff: Diff, work: Work) -> None:
    held, wanted = work.held.props, work.node.props
    engine, version = held["Engine"], held["EngineVersion"]
    asked = major_version(engine, wanted.get("EngineVersion") or version)
    for name in pick(held, *_GROUPS):
        if name in wanted and major_version(engine, version)[: len(asked)] > asked:
            diff.notes.append(f"it runs {version}, which its parameters do not fit; raise engine_version")
        elif name in wanted:
            diff.add(name, held[name], wanted[name])
        elif name in work.claimed("setting") and not held[name].startswith("default."):
            target = diff.under("").get("EngineVersion") or version
            family = parameter_family(engine, target) or parameter_family(engine, version)
            diff.add(name, held[name], f"default.{family}")
    if diff.touches(*_GROUPS) and not _is_major_upgrade(diff, work):
        diff.notes.append("its new parameter group takes effect at the next reboot")


def _diff_network(diff: Diff, work: Work) -> None:
    held, wanted = work.held.props, work.node.props
    if _SECURITY_GROUPS not in wanted:
        return
    attached = set(held[_SECURITY_GROUPS])
    ours = attached & {*wanted[_SECURITY_GROUPS], *work.claimed("security-group")}
    if work.node.options.sole_groups and attached - ours:
        diff.opens.append(f"security groups that others attached go: {', '.join(sorted(attached - ours))}")
        ours = attached
    diff.compare_sets(_SECURITY_GROUPS, ours, wanted[_SECURITY_GROUPS])
    if attached and attached == ours and not wanted[_SECURITY_GROUPS]:  # only an adopted one has none of ours
        diff.refusal = (
            "it would have no security group; list one in `security_groups`, or say `none` to get ours"
        )
    if foreign := sorted(attached - ours):
        diff.notes.append(f"security groups that others attached stay: {', '.join(foreign)}")
    if held.get("DBSubnetGroupName") != wanted["DBSubnetGroupName"] and not diff.touches("VpcId"):
        diff.notes.append(f"it stays in the subnet group {held.get('DBSubnetGroupName')}")


def _is_major_upgrade(diff: Diff, work: Work) -> bool:
    if not diff.touches("EngineVersion"):
        return False
    held = work.held.props
    wanted = major_version(held["Engine"], work.node.props["EngineVersion"])
    return wanted > major_version(held["Engine"], held["EngineVersion"])


def _check_upgrade(diff: Diff, work: Work) -> None:
    options = work.node.options
    if not _is_major_upgrade(diff, work):
        return
    has_groups = diff.touches(*_GROUPS) or "DBInstanceParameterGroupName" in work.node.props
    if not options.allow_major_version_upgrade:
        diff.immutable.append("without allow_major_version_upgrade, the major version")
    elif has_groups and not options.apply_immediately:
        # The old parameter group would be in use, and unwanted, until the maintenance window.
        diff.immutable.append("with parameters and without apply_immediately, the major version")
