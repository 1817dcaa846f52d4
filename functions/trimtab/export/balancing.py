"""Application and network load balancers, with their groups, listeners and rules."""

from collections.abc import Callable

from trimtab.export.logical_ids import fingerprint
from trimtab.export.stack import Export, Stack, get_att, join, ref
from trimtab.export.tables import NoExport, Table, elsewhere, pairs, same, translate
from trimtab.model.errors import Blocked
from trimtab.model.graph import Node, Props, Ref
from trimtab.model.priorities import assign_priorities
from trimtab.model.routes import NO_SIGN_IN

_TYPE = "AWS::ElasticLoadBalancingV2::"


def _subnets(mappings: list[Props]) -> Props:
    if any(len(mapping) > 1 for mapping in mappings):
        return {"SubnetMappings": mappings}
    return {"Subnets": [mapping["SubnetId"] for mapping in mappings]}


def _attributes(name: str) -> Callable[[dict[str, str]], Props]:
    return lambda attributes: {name: pairs(attributes)} if attributes else {}


def _secret(secret: Props) -> Props:
    """CloudFormation reads it as it deploys."""
    return join(
        "{{resolve:secretsmanager:", secret["SecretId"], f":SecretString:{secret.get('JsonKey', '')}::}}}}"
    )


def _action(action: Props, timeout: type) -> Props:
    """A listener's session timeout is text, and a rule's a number."""
    for name in action.keys() & {"AuthenticateOidcConfig", "AuthenticateCognitoConfig"}:
        config = action[name] | {"SessionTimeout": timeout(action[name]["SessionTimeout"])}
        if "Issuer" in config:
            if "ClientSecret" not in config:
                raise NoExport("a stack cannot take over a sign-in's secret; give `client_secret`")
            config["ClientSecret"] = _secret(config["ClientSecret"])
        return action | {name: config}
    return action


def _condition(condition: Props) -> Props:
    config = dict(condition.get("HttpHeaderConfig", {}))
    if secrets := config.pop("Secrets", None):
        config["Values"] = [*config.get("Values", []), *map(_secret, secrets)]
    return condition | {"HttpHeaderConfig": config} if config else condition


_LOAD_BALANCER: Table = {
    **same("Type", "Scheme", "IpAddressType", "SecurityGroups"),
    **same("EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic"),
    "SubnetMappings": _subnets,
    "Attributes": _attributes("LoadBalancerAttributes"),
}
_TARGET_GROUP: Table = {
    **same("TargetType", "Protocol", "ProtocolVersion", "Port", "VpcId", "IpAddressType", "Matcher"),
    **same("HealthCheckEnabled", "HealthCheckProtocol", "HealthCheckPort", "HealthCheckPath"),
    **same("HealthCheckIntervalSeconds", "HealthCheckTimeoutSeconds"),
    **same("HealthyThresholdCount", "UnhealthyThresholdCount"),
    "Attributes": _attributes("TargetGroupAttributes"),
}
# Auto Scaling groups are refused with the spec's field: see limits.py.
_TARGETS: Table = {"TargetGroupArn": elsewhere, "AutoScalingGroups": elsewhere, **same("Targets")}
_LISTENER: Table = {
    **same("LoadBalancerArn", "Port", "Protocol", "Certificates", "SslPolicy", "AlpnPolicy"),
    **same("MutualAuthentication"),
    "DefaultActions": lambda actions: {"DefaultActions": [_action(one, timeout=str) for one in actions]},
    "Attributes": _attributes("ListenerAttributes"),
    NO_SIGN_IN: elsewhere,  # a stack has no sign-in unless it says so
}
_RULES = same("ListenerArn", "Rules")
_RULE: Table = {
    "Priority": elsewhere,
    "Conditions": lambda conditions: {"Conditions": [_condition(one) for one in conditions]},
    "Actions": lambda actions: {"Actions": [_action(one, timeout=int) for one in actions]},
    "Transforms": "Transforms",
    NO_SIGN_IN: elsewhere,
}
_CERTIFICATES = same("ListenerArn", "Certificates")


def _named(type_: str, table: Table) -> Callable[[Stack, Node], None]:
    def write(stack: Stack, node: Node) -> None:
        name = {"Name": node.name} if node.options.exact else {}
        stack.add(node, _TYPE + type_, name | translate(node.props, table) | stack.tags(node))

    return write


def _targets(stack: Stack, node: Node) -> None:
    holder, targets = node.props["TargetGroupArn"], translate(node.props, _TARGETS)["Targets"]
    group = stack.extend(holder, {"Targets": list({repr(one): one for one in targets}.values())})
    if listeners := [stack.ids[key] for key in node.after if stack.nodes[key].kind == "listener"]:
        group["DependsOn"] = listeners  # an ALB is registered only once it listens
    if node.options.target_type == "lambda" and targets:
        # The permission has to come before the group, so it cannot name the group's whole ARN.
        name = node.name if stack.nodes[holder.key].options.exact else "*"
        scope = [ref("AWS::Partition"), ":elasticloadbalancing:", ref("AWS::Region")]
        permission = {
            "FunctionName": targets[0]["Id"],
            "Action": "lambda:InvokeFunction",
            "Principal": "elasticloadbalancing.amazonaws.com",
            "SourceArn": join("arn:", *scope, ":", ref("AWS::AccountId"), f":targetgroup/{name}/*"),
        }
        group["DependsOn"] = [stack.add(node, "AWS::Lambda::Permission", permission, "Permission")]
        if name == "*":
            path = f"{stack.path(node)}.target_groups.{holder.key.rpartition('/')[2]}"
            stack.notes.append(
                f"{path}: any target group of the account and region may invoke the function;"
                " give the group a `name` to narrow that"
            )


def _rules(stack: Stack, node: Node) -> None:
    props = translate(node.props, _RULES)
    given = [rule.get("Priority") for rule in props["Rules"]]
    try:
        priorities = assign_priorities(given, [None] * len(given), (), node.options.first_priority)
    except Blocked as error:
        stack.refuse(f"{stack.path(node)}.listeners", str(error))
        return
    for rule, priority in zip(props["Rules"], priorities, strict=True):
        properties = {"ListenerArn": props["ListenerArn"], "Priority": priority, **translate(rule, _RULE)}
        # Named by priority: a later export then changes rules in place, and no two ever want the same one.
        stack.add(node, f"{_TYPE}ListenerRule", properties | stack.tags(node), str(priority))


def _certificates(stack: Stack, node: Node) -> None:
    """CloudFormation takes one a resource."""
    props = translate(node.props, _CERTIFICATES)
    default = stack.nodes[node.parent].props["Certificates"] if node.parent else []
    for certificate in props["Certificates"]:
        if certificate not in default:
            arn = certificate["CertificateArn"]
            properties = props | {"Certificates": [certificate]}
            stack.add(
                node,
                f"{_TYPE}ListenerCertificate",
                properties,
                fingerprint(arn.key if isinstance(arn, Ref) else arn.lookup.query),
            )


def _web_acl(stack: Stack, node: Node) -> None:
    if node.props.get("WebACLArn"):
        stack.add(
            node, "AWS::WAFv2::WebACLAssociation", translate(node.props, same("ResourceArn", "WebACLArn"))
        )


EXPORTS = {
    "load_balancer": Export(
        _named("LoadBalancer", _LOAD_BALANCER),
        {
            "id": ref,
            "name": get_att("LoadBalancerName"),
            "DNSName": get_att("DNSName"),
            "CanonicalHostedZoneId": get_att("CanonicalHostedZoneID"),
        },
    ),
    "target_group": Export(_named("TargetGroup", _TARGET_GROUP), {"id": ref}),
    "targets": Export(_targets),
    "ecs_service": Export(lambda stack, node: None),  # refused by its field
    "listener": Export(_named("Listener", _LISTENER), {"id": ref}),
    "web_acl": Export(_web_acl),
    "rules": Export(_rules),
    "listener_certificates": Export(_certificates),
}
