"""Whether a network load balancer's security groups also judge what comes through PrivateLink."""

from trimtab.model.changes import Diff
from trimtab.model.graph import pick
from trimtab.resources.kind import Work

SWITCH = "EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic"
_DEFAULT = "on"


def switch_claims(work: Work) -> dict[str, list[str]]:
    return {"setting": list(pick(work.node.props, SWITCH))}


def wanted_switch(work: Work) -> dict[str, str]:
    """To go with every SetSecurityGroups, which may otherwise reset it. Unmentioned, it stays."""
    if work.node.props["Type"] != "network":
        return {}
    if SWITCH in work.node.props or SWITCH in work.claimed("setting"):
        return {SWITCH: work.node.props.get(SWITCH, _DEFAULT)}
    by_others = [old for old in work.predecessors if old.found and SWITCH not in old.claimed("setting")]
    return pick([work, *by_others][-1].held.props, SWITCH)


def diff_switch(diff: Diff, work: Work) -> None:
    held = work.held.props.get(SWITCH, _DEFAULT)
    diff.add(SWITCH, held, wanted_switch(work).get(SWITCH, held))
    if diff.under("").get(SWITCH) == "off":
        diff.opens.append("PrivateLink traffic bypasses its security groups")
