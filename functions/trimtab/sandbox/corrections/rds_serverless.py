"""Aurora Serverless v2: a cluster has a range of capacity, which its version must allow."""

from trimtab.model.database_engines import SERVERLESS
from trimtab.sandbox.corrections.checks import require
from trimtab.sandbox.corrections.rds_creation import COMBINATION, VALUE, full_version, serverless_support
from trimtab.sandbox.corrections.rds_states import NEW_CLUSTER, database_of
from trimtab.sandbox.corrections.registry import Call, before

_SCALING = "ServerlessV2ScalingConfiguration"


@before("rds", *NEW_CLUSTER, "ModifyDBCluster")
def a_range_is_in_halves_and_pauses_only_at_zero(call: Call) -> None:
    if not (scaling := call.params.get(_SCALING)):
        return
    least, most = float(scaling["MinCapacity"]), float(scaling["MaxCapacity"])
    is_valid = 0 <= least <= most <= 256 and most >= 1 and not least % 0.5 and not most % 0.5
    require(is_valid, "The Serverless v2 capacity range isn't valid", VALUE)
    pause = scaling.get("SecondsUntilAutoPause")
    require(not (least and pause), "SecondsUntilAutoPause needs a minimum capacity of 0", VALUE)
    require(300 <= (pause or 300) <= 86400, "SecondsUntilAutoPause is out of range", VALUE)
    call.params[_SCALING] = {"MinCapacity": least, "MaxCapacity": most}
    if not least:
        call.params[_SCALING]["SecondsUntilAutoPause"] = pause or 300


@before("rds", "CreateDBCluster", "ModifyDBCluster")
def a_range_must_suit_the_version(call: Call) -> None:
    if not (scaling := call.params.get(_SCALING)):
        return
    if call.operation == "ModifyDBCluster":
        engine, version = database_of(call).engine, database_of(call).engine_version
    else:
        engine = call.params["Engine"]
        version = full_version(engine, call.params.get("EngineVersion"))
    support = serverless_support(engine, version)
    fits = support and support["MinCapacity"] <= scaling["MinCapacity"]
    require(fits and scaling["MaxCapacity"] <= support["MaxCapacity"], f"{version} has no such range", VALUE)


@before("rds", "CreateDBInstance", "ModifyDBInstance")
def a_serverless_member_needs_its_cluster_to_have_a_range(call: Call) -> None:
    if call.params.get("DBInstanceClass") != SERVERLESS:
        return
    is_new = call.operation == "CreateDBInstance"
    name = call.params.get("DBClusterIdentifier") if is_new else database_of(call).db_cluster_identifier
    cluster = call.backend.clusters.get(name)
    has_range = cluster and cluster.serverless_v2_scaling_configuration
    require(has_range, "Set the Serverless v2 scaling configuration on the parent DB cluster", COMBINATION)
