"""The graph of a deployment that has adopted resources: they get no default of ours, and no needless part."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from trimtab.model.graph import Graph, Node, Ref, references
from trimtab.model.unstated import Path
from trimtab.spec.base import Model
from trimtab.spec.databases import Database
from trimtab.spec.dns import RecordBase
from trimtab.spec.listeners import Listener, Routed
from trimtab.spec.load_balancers import LoadBalancer
from trimtab.spec.root import Spec
from trimtab.spec.target_groups import TargetGroup

# Each field of the spec that the compiler has a default for, and where in the props that goes.
# Those that AWS cannot change are not here: the plan refuses a difference, and names the field.
_BALANCER = {"ip_address_type": "IpAddressType", "security_groups": "SecurityGroups"}
_SUBNET = {"elastic_ip": "AllocationId"}
_GROUP_CHECK = {
    "protocol": "HealthCheckProtocol",
    "port": "HealthCheckPort",
    "interval": "HealthCheckIntervalSeconds",
    "timeout": "HealthCheckTimeoutSeconds",
    "healthy_threshold": "HealthyThresholdCount",
    "unhealthy_threshold": "UnhealthyThresholdCount",
}
_GROUP_REQUEST = {"path": "HealthCheckPath", "matcher": "Matcher"}
_ACTIONS = {
    "forward": ("ForwardConfig", {"stickiness": "TargetGroupStickinessConfig"}),
    "redirect": ("RedirectConfig", {"status": "StatusCode"}),
    "fixed_response": ("FixedResponseConfig", {"content_type": "ContentType", "body": "MessageBody"}),
}
_SESSION = {
    "scope": "Scope",
    "session_cookie": "SessionCookieName",
    "session_timeout": "SessionTimeout",
    "on_unauthenticated": "OnUnauthenticatedRequest",
    "extra_params": "AuthenticationRequestExtraParams",
}
_SIGN_INS = {
    "oidc": ("AuthenticateOidcConfig", _SESSION),
    "cognito": ("AuthenticateCognitoConfig", _SESSION),
    "jwt": ("JwtValidationConfig", {"claims": "AdditionalClaims"}),
}
_VERIFYING = {
    "ignore_expiry": "IgnoreClientCertificateExpiry",
    "advertise_ca_names": "AdvertiseTrustStoreCaNames",
}
_CLASSIC_CHECK = {
    "protocol": "Target:protocol",
    "port": "Target:port",
    "interval": "Interval",
    "timeout": "Timeout",
    "healthy_threshold": "HealthyThreshold",
    "unhealthy_threshold": "UnhealthyThreshold",
}
_CLASSIC_LOGS = {"prefix": "S3BucketPrefix", "interval": "EmitInterval"}
_CLASSIC_LISTENER = {
    "target_port": "InstancePort",
    "target_protocol": "InstanceProtocol",
    "tls_policy": "PolicyNames:tls",  # no value of its own: its kind looks for this path
}
_DATABASE = {"port": "Port", "backup_retention_days": "BackupRetentionPeriod", "storage_type": "StorageType"}
_DB_SERVER = {
    "publicly_accessible": "PubliclyAccessible",
    "auto_minor_version_upgrade": "AutoMinorVersionUpgrade",
}
_DB_GUEST = {"publicly_accessible": "PubliclyAccessible", "promotion_tier": "PromotionTier"}
_SCALING = {"min": "MinCapacity", "pause_after": "SecondsUntilAutoPause"}

_Places = Iterator[tuple[str, list[Path]]]  # by a node's key


def inherit(spec: Spec, graph: Graph, keys: Collection[str]) -> tuple[Graph, dict[str, list[Path]]]:
    """The graph for these adopted nodes, and the paths in each that the spec does not state."""
    if not (adopted := graph.nodes.keys() & set(keys)):
        return graph, {}
    unstated: dict[str, list[Path]] = {key: [] for key in adopted}
    for key, paths in _places(spec, graph.nodes):
        if key in adopted:
            unstated[key] += paths
    nodes = dict(graph.nodes)
    needless = {part for key in adopted - _with_no_other_group(spec) for part in _needless_group(nodes, key)}
    for name, database in spec.databases.items():
        if (key := f"db/{name}") in adopted and f"{key}/ingress" in nodes:
            needless |= _needless_database_parts(nodes, key, database)
            if not database.given("port"):
                _admit_on_its_port(nodes, key)
    needless -= adopted  # as when a released deployment is adopted again, with all that we had made for it
    needless |= {key for key, node in nodes.items() if node.parent in needless}
    kept = {
        key: replace(
            node,
            props=_without(node.props, needless),
            after=tuple(one for one in node.after if one not in needless),
        )
        for key, node in nodes.items()
        if key not in needless
    }
    warnings = [
        f"{nodes[key].parent}: its instances stay as they are, since `members` is not stated"
        for key in sorted(needless)
        if "/member/" in key
    ]
    outputs = _without(graph.outputs, needless)
    return replace(graph, nodes=kept, outputs=outputs, warnings=(*graph.warnings, *warnings)), unstated


def _with_no_other_group(spec: Spec) -> set[str]:
    """With no group at all, AWS gives one the VPC's default or, if it is an NLB, admits everybody."""
    holders: dict[str, LoadBalancer | Database] = {
        **{f"lb/{name}": one for name, one in spec.load_balancers.items()},
        **{f"db/{name}": one for name, one in spec.databases.items()},
    }
    return {
        key
        for key, one in holders.items()
        if one.given("security_groups") and (one.security_groups == "none" or not one.security_groups)
    }


def _needless_group(nodes: Mapping[str, Node], holder: str) -> set[str]:
    """Our security group, unless it is to hold a rule or another group's rule names it."""
    group, ingress = f"{holder}/security-group", f"{holder}/ingress"
    if group not in nodes or nodes[ingress].props["IpPermissions"]:
        return set()
    others = (node for key, node in nodes.items() if key not in (holder, ingress))
    return set() if any(Ref(group) in references(node.props) for node in others) else {group}


def _needless_database_parts(nodes: Mapping[str, Node], key: str, database: Database) -> set[str]:
    """RDS does not move a database to another subnet group of its VPC."""
    members = {one for one in nodes if one.startswith(f"{key}/member/")}
    return {f"{key}/subnet-group", *(() if database.given("members") else members)}


def _admit_on_its_port(nodes: dict[str, Node], key: str) -> None:
    ingress, port = nodes[f"{key}/ingress"], Ref(key, "port")
    rules = [one | {"FromPort": port, "ToPort": port} for one in ingress.props["IpPermissions"]]
    nodes[ingress.key] = replace(ingress, props=ingress.props | {"IpPermissions": rules})


def _without(value: Any, keys: Collection[str]) -> Any:
    """A reference to one of these leaves its list, and elsewhere becomes None."""
    if isinstance(value, dict):
        return {name: _without(item, keys) for name, item in value.items()}
    if isinstance(value, list):
        return [_without(item, keys) for item in value if not (isinstance(item, Ref) and item.key in keys)]
    return None if isinstance(value, Ref) and value.key in keys else value


def _unstated(model: Model, fields: Mapping[str, str], *within: str | int) -> list[Path]:
    return [(*within, prop) for field, prop in fields.items() if not model.given(field)]


def _places(spec: Spec, nodes: Mapping[str, Node]) -> _Places:
    for name, balancer in spec.load_balancers.items():
        key = f"lb/{name}"
        yield key, _unstated(balancer, _BALANCER)
        yield from _classic(key, balancer) if balancer.type == "classic" else _modern(key, balancer, nodes)
    for name, database in spec.databases.items():
        key = f"db/{name}"
        if database.member_of:
            yield key, _unstated(database, _DB_GUEST)
            continue
        if scaling := database.serverless:
            fields = {} if scaling.given("min") and scaling.min else _SCALING
            yield key, _unstated(scaling, fields, "ServerlessV2ScalingConfiguration")
        server = {} if database.is_cluster else _DB_SERVER | {"multi_az": "MultiAZ"}
        yield key, [*_unstated(database, _DATABASE | server), ("DBSubnetGroupName",)]
        for label, member in database.members.items():
            tier = _unstated(member, {"promotion_tier": "PromotionTier"})
            yield f"{key}/member/{label}", [*_unstated(database, _DB_SERVER), *tier]
    for name, zone in spec.zones.items():
        yield f"zones/{name}", _unstated(zone, {"comment": "Comment"}, "HostedZoneConfig")
    yield from _records(spec, nodes)


def _modern(key: str, balancer: LoadBalancer, nodes: Mapping[str, Node]) -> _Places:
    for at, subnet in enumerate(balancer.subnets):
        yield key, _unstated(subnet, _SUBNET, "SubnetMappings", at)
    if logs := balancer.access_logs:
        yield key, _unstated(logs, {"prefix": "access_logs.s3.prefix"}, "Attributes")
    for name, group in balancer.target_groups.items():
        yield f"{key}/group/{name}", _group(group)
    for listener in balancer.listeners:
        own, rules = f"{key}/listener/{listener.port}", f"{key}/listener/{listener.port}/rules"
        if own in nodes:
            actions = nodes[own].props["DefaultActions"]
            yield own, [*_listener(listener), *_actions(listener, listener, actions, "DefaultActions")]
        for at, rule in enumerate(listener.rules):
            actions = nodes[rules].props["Rules"][at]["Actions"]
            yield rules, _unstated(rule, {"priority": "Priority"}, "Rules", at)
            yield rules, _actions(listener, rule, actions, "Rules", at, "Actions")


def _group(group: TargetGroup) -> list[Path]:
    check = group.health_check
    paths = _unstated(group, {"health_check": "HealthCheckEnabled"}) + _unstated(check, _GROUP_CHECK)
    paths += [] if check.protocol == "TCP" else _unstated(check, _GROUP_REQUEST)
    if sticky := group.stickiness:
        paths += _unstated(sticky, {"duration": f"stickiness.{sticky.type}.duration_seconds"}, "Attributes")
    return paths


def _listener(listener: Listener) -> list[Path]:
    if listener.secure:
        alpn = {"alpn": "AlpnPolicy"} if listener.protocol == "TLS" else {}
        mutual = listener.mutual_tls
        verifying = (
            _unstated(mutual, _VERIFYING, "MutualAuthentication")
            if mutual and mutual.mode == "verify"
            else []
        )
        return _unstated(listener, {"tls_policy": "SslPolicy"} | alpn) + verifying
    # Plain HTTP is only a default too, and would strip the encryption from a listener that has it.
    return [] if listener.given("protocol") else [("Protocol",), ("Certificates",), ("SslPolicy",)]


def _actions(listener: Listener, route: Routed, actions: list[Any], *within: str | int) -> list[Path]:
    """A sign-in comes first, and the one that routes last."""
    sign_in = route.authenticate or listener.authenticate
    return [
        path
        for holder, choices, at in ((sign_in, _SIGN_INS, 0), (route, _ACTIONS, len(actions) - 1))
        for field, (config, fields) in choices.items()
        if (action := holder and getattr(holder, field))
        for path in _unstated(action, fields, *within, at, config)
    ]


def _classic(key: str, balancer: LoadBalancer) -> _Places:
    check = balancer.health_check
    request = {} if check.protocol in ("TCP", "SSL") else {"path": "Target:path"}
    yield key, _unstated(check, _CLASSIC_CHECK | request, "HealthCheck")
    if logs := balancer.access_logs:
        yield key, _unstated(logs, _CLASSIC_LOGS, "LoadBalancerAttributes", "AccessLog")
    for at, listener in enumerate(balancer.listeners):
        for holder in (key, f"{key}/listeners"):
            yield holder, _unstated(listener, _CLASSIC_LISTENER, "Listeners", at)


def _records(spec: Spec, nodes: Mapping[str, Node]) -> _Places:
    named: dict[str, list[RecordBase]] = {}
    for record in [*spec.records, *(one for each in spec.load_balancers.values() for one in each.dns)]:
        named.setdefault(record.full_name(spec.environment), []).append(record)
    for key, node in nodes.items():
        for at, one in enumerate(node.props.get("RecordSets", [])):
            for_it = [record for record in named.get(one["Name"], []) if _describes(record, one)]
            each = [set(_record(record, one, "RecordSets", at)) for record in for_it]
            yield key, sorted(set.intersection(*each)) if each else []


def _describes(record: RecordBase, record_set: Mapping[str, Any]) -> bool:
    kind = "alias" if "AliasTarget" in record_set else record_set["Type"]
    return dict(record)["type"] == kind and record.set_identifier in (None, record_set.get("SetIdentifier"))


def _record(record: RecordBase, record_set: Mapping[str, Any], *within: str | int) -> list[Path]:
    check = _unstated(record, {"health_check": "HealthCheckId"}, *within)
    if "AliasTarget" not in record_set:
        return check + _unstated(record, {"ttl": "TTL"}, *within)
    evaluation = {"evaluate_target_health": "EvaluateTargetHealth"}
    return check + _unstated(record, evaluation, *within, "AliasTarget")
