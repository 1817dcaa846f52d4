"""A load balancer's way to its targets: `open` on their security groups, and `egress` on its own.

Each rule is a node, named for what it allows. So groups that need the same rule share it, and one that is
no longer needed goes only once traffic has moved, with whatever was built after it.
"""

from dataclasses import replace
from typing import Any

from trimtab.compiler.builder import Builder
from trimtab.compiler.network import look_up_opened, peers
from trimtab.model.graph import Props, Ref, leaves
from trimtab.model.group_rules import ALL_EGRESS, IP_PROTOCOLS, rule_mark
from trimtab.model.options import Options
from trimtab.spec.ingress import SOURCE_FIELDS
from trimtab.spec.load_balancers import LoadBalancer, target_holders
from trimtab.spec.target_groups import TargetGroup

Span = tuple[str, int | None]  # a protocol and a port


def add_reach(builder: Builder, name: str, balancer: LoadBalancer) -> None:
    """The rules go ahead of whatever holds a health check, as a new check is tried at once."""
    endpoint = builder.endpoints[name]
    outward = _add_egress(builder, name, balancer)
    _put_after(builder, endpoint.key, outward)
    for label, holder in target_holders({name: balancer}).items():
        if holder.open and not endpoint.security_groups:
            builder.refuse(f"load_balancers.{name}", "it has no security group for `open` to admit")
        rules = []
        for word, theirs in look_up_opened(builder, label, holder.open).items():
            for ours in endpoint.security_groups:
                for span in _spans(holder):
                    inward = _permission(span, {"UserIdGroupPairs": [{"GroupId": ours}]})
                    rules.append(_add_rule(builder, f"{endpoint.key}/open/{word}", theirs, inward))
                    if outward:
                        out = _permission(span, {"UserIdGroupPairs": [{"GroupId": theirs}]})
                        rules.append(_add_rule(builder, f"{endpoint.key}/to/{word}", ours, out, True))
        _put_after(builder, f"lb/{label.replace('/', '/group/')}", [*rules, *outward])
        if outward:  # the default rule stays until these stand in for it
            _put_after(builder, outward[0], rules)


def _add_egress(builder: Builder, name: str, balancer: LoadBalancer) -> list[str]:
    """Returns the keys: first that of the node which withdraws EC2's own rules."""
    if balancer.egress is None:
        return []
    endpoint, path = builder.endpoints[name], f"load_balancers.{name}.egress"
    if not (group := builder.nodes.get(f"{endpoint.key}/security-group")):
        builder.refuse(path, "it has no security group of Trimtab's own to hold these rules")
        return []
    rules, kept = [], []
    for index, destination in enumerate(balancer.egress):
        word = next(filter(None, (getattr(destination, field) for field in SOURCE_FIELDS)))
        spans: list[Span] = [(destination.protocol.lower(), port) for port in destination.ports]
        for peer in peers(builder, destination, group.region, endpoint.vpc, f"{path}[{index}]"):
            for span in spans or [("-1", None)]:
                if (permission := _permission(span, peer)) in ALL_EGRESS:
                    kept.append(permission)
                else:
                    key = f"{endpoint.key}/to/{word}"
                    rules.append(_add_rule(builder, key, Ref(group.key), permission, True))
    key, props = f"{endpoint.key}/egress", {"GroupId": Ref(group.key), "IpPermissionsEgress": kept}
    options = Options(vpc=endpoint.vpc, behind=[endpoint.key])
    builder.add(key, "egress", group.name, props, options=options, parent=group.key)
    _put_after(builder, key, rules)
    return [key, *rules]


def _spans(holder: TargetGroup | LoadBalancer) -> list[Span]:
    """Those of its traffic and of its health check."""
    if isinstance(holder, LoadBalancer):
        ports, protocols = {one.effective_target_port for one in holder.listeners}, IP_PROTOCOLS["TCP"]
    else:
        ports = {port for port in (holder.port, *(one.port for one in holder.listed_targets)) if port}
        protocols = IP_PROTOCOLS[str(holder.protocol)]
    checked = {port} if (port := holder.effective_health_check.port) else ports
    return sorted({(one, port) for one in protocols for port in ports} | {("tcp", port) for port in checked})


def _permission(span: Span, peer: Props) -> Props:
    protocol, port = span
    return {"IpProtocol": protocol, **({"FromPort": port, "ToPort": port} if port else {}), **peer}


def _add_rule(builder: Builder, prefix: str, group: Any, permission: Props, outward: bool = False) -> str:
    def named(value: Any) -> str:
        return builder.nodes[value.key].name if isinstance(value, Ref) else str(value)

    span = f"{permission['IpProtocol']}-{permission['FromPort']}" if "FromPort" in permission else "all"
    peer = list(leaves(permission))[-1]
    name = f"{named(group)} {span} {'to' if outward else 'from'} {named(peer)}"
    if same := next((node for node in builder.nodes.values() if node.name == name), None):
        return same.key
    key = f"{prefix}/{span}"
    while key in builder.nodes:  # one word of the spec can stand for several groups
        key += "+"
    props = {"GroupId": group, "IpPermissionsEgress" if outward else "IpPermissions": [permission]}
    builder.add(key, "group_rule", name, props | {"Description": rule_mark(builder.owner)})
    return key


def _put_after(builder: Builder, key: str, earlier: list[str]) -> None:
    if earlier:
        node = builder.nodes[key]
        builder.nodes[key] = replace(node, after=tuple(dict.fromkeys([*node.after, *earlier])))
