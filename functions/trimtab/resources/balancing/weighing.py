"""Divides a listener's or a rule's traffic by the weights of a forward."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from trimtab.model.graph import Node, Props, pick
from trimtab.model.routes import STAGING_PORTS
from trimtab.resources.balancing.overlaps import covers, may_overlap
from trimtab.resources.balancing.routing import in_order, sign_ins, weights
from trimtab.resources.balancing.rule_pairs import Pair, mark, matched, pair_up, priority_of
from trimtab.resources.kind import Work
from trimtab.resources.splitting import Routing, Splitter, Terms, fractions, mixed

_MOST_GROUPS, _MOST_WEIGHT = 5, 999
_OWN = ""  # the label of a listener's own route
_STICKINESS = "TargetGroupStickinessConfig"


class _Forwards(Splitter):
    """A routing is a route's last action."""

    def shares(self, routing: Routing) -> dict[str, Fraction]:
        return fractions(weights([routing]))

    def terms(self, before: Routing, after: Routing, ends: Sequence[Props]) -> Terms:
        is_network = any(end.get("Protocol") not in (None, "HTTP", "HTTPS") for end in ends)
        is_sticky = any(end["Attributes"].get("stickiness.enabled") == "true" for end in ends)
        alike = ("Protocol", "IpAddressType" if is_network else "ProtocolVersion")
        if before["Type"] != "forward":
            return Terms(f"it has a {before['Type']} action now, which takes no weight")
        if len({*self.shares(before), *weights([after])}) > _MOST_GROUPS:
            return Terms(f"a forward holds at most {_MOST_GROUPS} groups")
        for name in alike:
            if len({end[name] for end in ends if name in end}) > 1:
                return Terms(f"AWS does not weigh groups that differ in {name}")
        if is_network and is_sticky:
            return Terms("a network load balancer's sticky groups are not weighed")
        return Terms(is_sticky=is_sticky or bool(_stickiness(before) or _stickiness(after)))

    def blend(self, before: Routing, after: Routing, percent: int, stickiness: int) -> Routing:
        shares = mixed(weights([before]), weights([after]), percent, _MOST_WEIGHT)
        ours = {"Enabled": True, "DurationSeconds": stickiness} if stickiness else {"Enabled": False}
        config = {
            "TargetGroups": [{"TargetGroupArn": arn, "Weight": weight} for arn, weight in shares.items()],
            _STICKINESS: _stickiness(after) or ours,
        }
        return {"Type": "forward", "ForwardConfig": config}

    def standby(self, staging: Node, destination: str, number: int, others: Collection[Node]) -> Node:
        forward = {"Type": "forward", "TargetGroupArn": destination}
        props, label = staging.props, f"old-{number}"
        if "Rules" in props:
            (rule,) = props["Rules"]
            host, *rest = rule["Conditions"]
            hosts = {"Values": [f"{label}.{one}" for one in host["HostHeaderConfig"]["Values"]]}
            conditions = [host | {"HostHeaderConfig": hosts}, *rest]
            props = props | {"Rules": [{"Conditions": conditions, "Actions": [forward]}]}
        else:
            actions = _ending_in(props["DefaultActions"], forward)
            taken = {one.props.get("Port") for one in others}
            props = props | {
                "Port": next(port for port in STAGING_PORTS if port not in taken),
                "DefaultActions": actions,
            }
        return replace(
            staging,
            key=f"{staging.key}/{label}",
            name=f"{staging.name}/{label}",
            props=props,
            options=replace(staging.options, first_priority=staging.options.first_priority + 100 * number),
            after=(),
        )


class ListenerWeights(_Forwards):
    def routes(self, props: Props, outside: Collection[int] = ()) -> dict[str, Routing]:
        return {} if outside else {_OWN: _last(props["DefaultActions"])}

    def rerouted(self, props: Props, routes: Mapping[str, Routing]) -> Props:
        return props | {"DefaultActions": _ending_in(props["DefaultActions"], routes[_OWN])}

    def origins(self, work: Work) -> dict[str, Routing]:
        held = work.held.props
        # Under any other new protocol, the old groups may not fit the listener.
        before, after = held["Protocol"], work.node.props["Protocol"]
        return self.routes(held) if before == after or (before, after) == ("HTTP", "HTTPS") else {}


class RuleWeights(_Forwards):
    def routes(self, props: Props, outside: Collection[int] = ()) -> dict[str, Routing]:
        return {
            mark(one): _last(one["Actions"]) for at, one in enumerate(props["Rules"]) if at not in outside
        }

    def rerouted(self, props: Props, routes: Mapping[str, Routing]) -> Props:
        rules = [
            one | {"Actions": _ending_in(one["Actions"], routes[mark(one)])} if mark(one) in routes else one
            for one in props["Rules"]
        ]
        return props | {"Rules": rules}

    def origins(self, work: Work) -> dict[str, Routing]:
        answers = ((pair, _answering(work, pair)) for pair in pair_up(work)[0])
        return {mark(pair.wanted): _last(actions) for pair, actions in answers if actions}

    def obstacles(self, work: Work) -> list[str]:
        stood = self.routes(work.entry.standing or {"Rules": []})
        return [
            f"the rule for {matched(pair.wanted)} widens and changes groups; apply one, then the other"
            for pair in pair_up(work)[0]
            if pair.held
            and may_overlap(pair.held, pair.wanted)
            and not (covers(pair.held, pair.wanted) or pair.outside_weights or mark(pair.wanted) in stood)
            and (wanted := self.shares(_last(pair.actions.wanted)))
            and (held := self.shares(_last(pair.actions.held)))
            and held != wanted
        ]


def _answering(work: Work, pair: Pair) -> Sequence[Any]:
    """The actions of the one route of ours that answers all of a wanted rule's requests now."""
    if pair.held and may_overlap(pair.held, pair.wanted):
        return pair.actions.held if covers(pair.held, pair.wanted) else []
    ours, others = work.held.props["Rules"], work.held.raw
    rules = sorted([*ours, *others.pruned, *(rule for rule, _ in others.staying)], key=priority_of)
    behind = (one for one in rules if priority_of(one) > pair.priority and may_overlap(one, pair.wanted))
    if first := next(behind, None):
        is_plain = first in ours and covers(first, pair.wanted) and not first.get("Transforms")
        actions = first["Actions"] if is_plain else []
    else:
        actions = others.default if work.node.parent else []
    # Its groups must not get requests that have not passed its sign-in.
    gets_around = sign_ins(actions) and not sign_ins(pair.actions.wanted)
    return actions if weights(actions) and not (gets_around or pair.transforms) else []


def _last(actions: Sequence[Any]) -> Routing:
    return {name: value for name, value in in_order(actions)[-1].items() if name != "Order"}


def _ending_in(actions: Sequence[Any], routing: Routing) -> list[Any]:
    return [*actions[:-1], routing | pick(actions[-1], "Order")]


def _stickiness(routing: Routing) -> Props | None:
    config = routing.get("ForwardConfig", {}).get(_STICKINESS, {})
    return config if config.get("Enabled") else None
