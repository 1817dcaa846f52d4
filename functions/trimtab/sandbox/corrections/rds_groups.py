"""RDS's subnet and parameter groups, and what keeps a group from being deleted."""

from collections.abc import Iterator
from typing import Any

from moto.core.resource_tagging import TaggedResource
from moto.rds.models import RDSBackend

from trimtab.sandbox.corrections.checks import at_most, require
from trimtab.sandbox.corrections.registry import Call, Json, before, instead, replaces

# A few of each sort. Any other name is taken as a dynamic parameter with no default.
_CATALOGUE: dict[str, Json] = {
    "max_connections": {"ApplyType": "static"},
    "shared_buffers": {"ApplyType": "static"},
    "shared_preload_libraries": {"ApplyType": "static", "ParameterValue": "pg_stat_statements"},
    "performance_schema": {"ApplyType": "static", "AllowedValues": "0,1", "ParameterValue": "0"},
    "log_connections": {"ApplyType": "dynamic", "AllowedValues": "0,1"},
    "rds.force_ssl": {"ApplyType": "dynamic", "AllowedValues": "0,1", "ParameterValue": "1"},
}


def _group(call: Call) -> Any:
    if "Cluster" in call.operation:
        group = call.backend.db_cluster_parameter_groups.get(call.params["DBClusterParameterGroupName"])
    else:
        group = call.backend.db_parameter_groups.get(call.params["DBParameterGroupName"])
    require(group, "The parameter group was not found", "DBParameterGroupNotFound")
    return group


def _databases(call: Call) -> list[Any]:
    return [*call.backend.databases.values(), *call.backend.clusters.values()]


@before("rds", "CreateDBSubnetGroup")
def a_subnet_group_is_created_once(call: Call) -> None:
    taken = call.params["DBSubnetGroupName"] in call.backend.subnet_groups
    require(not taken, "The DB subnet group already exists", "DBSubnetGroupAlreadyExists")


@before("rds", "CreateDBSubnetGroup", "ModifyDBSubnetGroup")
def a_subnet_group_spans_two_zones(call: Call) -> None:
    zones = {call.backend_of("ec2").get_subnet(one).availability_zone for one in call.params["SubnetIds"]}
    require(len(zones) > 1, "Add subnets to cover at least 2 AZs", "DBSubnetGroupDoesNotCoverEnoughAZs")


@before("rds", "DeleteDBSubnetGroup")
def a_subnet_group_in_use_stays(call: Call) -> None:
    name = call.params["DBSubnetGroupName"]
    used = any(
        name in (vars(one).get("_db_subnet_group_name"), vars(one).get("db_subnet_group_name"))
        for one in _databases(call)
    )
    require(not used, f"A database still uses {name}", "InvalidDBSubnetGroupStateFault")


@before("rds", "DeleteDBParameterGroup", "DeleteDBClusterParameterGroup")
def a_parameter_group_in_use_stays(call: Call) -> None:
    name, field = (
        _group(call).name,
        "parameter_group" if "Cluster" in call.operation else "db_parameter_group_name",
    )
    used = any(vars(one).get(field) == name for one in _databases(call))
    require(not used, f"A database still uses {name}", "InvalidDBParameterGroupState")


@before("ec2", "DeleteSecurityGroup")
def a_database_keeps_its_security_groups(call: Call) -> None:
    backend, group = call.backend_of("rds"), call.params.get("GroupId")
    used = any(
        group in one.vpc_security_group_ids
        for one in (*backend.databases.values(), *backend.clusters.values())
    )
    require(not used, f"resource {group} has a dependent object", "DependencyViolation")


@before("rds", "DescribeDBParameterGroups")
def an_absent_parameter_group_is_an_error(call: Call) -> None:
    if "DBParameterGroupName" in call.params:
        _group(call)


@instead("rds", "DescribeDBParameters", "DescribeDBClusterParameters")
def a_parameter_at_its_default_is_not_the_users(call: Call) -> Json:
    listed = {name: {**entry, "Source": "engine-default"} for name, entry in _CATALOGUE.items()}
    for name, given in _group(call).parameters.items():
        entry = listed.setdefault(name, {"ApplyType": "dynamic"})
        if given["ParameterValue"] != entry.get("ParameterValue"):
            entry.update(given, Source="user")
    source = call.params.get("Source")
    chosen = [
        {"ParameterName": name, **one} for name, one in listed.items() if source in (None, one["Source"])
    ]
    return {"Parameters": chosen}


@before("rds", "ModifyDBParameterGroup", "ModifyDBClusterParameterGroup")
@before("rds", "ResetDBParameterGroup", "ResetDBClusterParameterGroup")
def parameters_change_twenty_at_a_time_and_static_ones_at_reboot(call: Call) -> None:
    changes = call.params.get("Parameters", [])
    at_most(changes, 20, "Parameters", "InvalidParameterValue")
    for change in changes:
        entry = _CATALOGUE.get(change["ParameterName"], {})
        may_apply = entry.get("ApplyType") != "static" or change.get("ApplyMethod") == "pending-reboot"
        require(may_apply, "A static parameter needs pending-reboot", "InvalidParameterCombination")


@instead("rds", "ResetDBParameterGroup", "ResetDBClusterParameterGroup")
def parameters_can_be_reset(call: Call) -> Json:
    group = _group(call)
    named = [change["ParameterName"] for change in call.params.get("Parameters", [])]
    for name in list(group.parameters) if call.params.get("ResetAllParameters") else named:
        group.parameters.pop(name, None)
    return {"DBParameterGroupName": group.name, "DBClusterParameterGroupName": group.name}


@replaces(RDSBackend, "iter_tagged_resources")
def groups_are_in_the_tag_index(original: Any, backend: Any) -> Iterator[TaggedResource]:
    yield from original(backend)
    for groups in (backend.subnet_groups, backend.db_parameter_groups, backend.db_cluster_parameter_groups):
        for group in groups.values():
            tags = {tag["Key"]: tag["Value"] for tag in group.tags}
            yield TaggedResource(group.arn, tags, f"rds:{group.resource_type}")
