"""What a target group's members and a classic load balancer's have in common."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from trimtab.aws import batches, pages
from trimtab.model.changes import Diff
from trimtab.model.errors import NotYet
from trimtab.model.graph import Node, Props
from trimtab.model.stages import Stage
from trimtab.resources.balancing import consumers
from trimtab.resources.base import Resource, Scope
from trimtab.resources.kind import Found, Role, Teardown, Work

_PER_CALL = 200


@dataclass(frozen=True)
class Health:
    target: Props  # Id, and Port or AvailabilityZone where they apply
    state: str  # "healthy", "initial", or AWS's word for anything else
    reason: str = ""


class Members(Resource):
    """Only what we registered is ever deregistered: Auto Scaling and ECS register targets too."""

    roles = Role.HOLDS_TARGETS
    stage = Stage.ATTACH_TARGET_GROUPS
    wait_stage = Stage.WAIT_FOR_HEALTHY
    teardown = Teardown.GROUP
    attachment: ClassVar[str]  # see `consumers`

    def health(self, scope: Scope, holder: str) -> list[Health] | None:
        """Of every member that is not on its way out. None if the holder does not exist."""
        raise NotImplementedError

    def register(self, scope: Scope, work: Work, targets: list[Props]) -> None:
        raise NotImplementedError

    def deregister(self, scope: Scope, work: Work, targets: list[Props]) -> None:
        raise NotImplementedError

    def holder(self, node: Node) -> str:
        return str(node.props[self.located_by[0]])

    def observe(self, scope: Scope, work: Work) -> Found | None:
        holder = self.holder(work.node)
        members = self.health(scope, holder)
        if members is None:
            return None
        names = {*work.node.props["AutoScalingGroups"], *work.claimed("scaling group")}
        attached = consumers.scaling_groups(scope, self.attachment, holder, names)
        props = {
            self.located_by[0]: holder,
            "Targets": [member.target for member in members],
            "AutoScalingGroups": [group["AutoScalingGroupName"] for group in attached],
        }
        return Found("", props)

    def blank(self, node: Node) -> Found:
        return Found("", {"Targets": [], "AutoScalingGroups": []})

    def serving(self, found: Found) -> bool:
        return bool(found.props["Targets"])

    def while_replaced(self, node: Node, successor: Node | None) -> Node:
        evict = successor.options.evict if successor else []
        targets = [t for t in node.props["Targets"] if not any(one.items() <= t.items() for one in evict)]
        return replace(
            node, props=node.props | {"Targets": targets}, options=replace(node.options, evict=evict)
        )

    def expects_targets(self, node: Node) -> bool:
        return bool(node.props["Targets"] or node.props["AutoScalingGroups"])

    def unlisted(self, work: Work) -> int:
        return len(_by_key(work.held.props["Targets"]).keys() - work.claimed("target"))

    def claims(self, work: Work) -> Mapping[str, Collection[str]]:
        wanted = _collections(work.node.props)
        if work.node.parent or work.adopt:
            return {**wanted, "zone": _zones(work)}
        # On someone else's load balancer, what was there before us is not ours to remove.
        held = _collections(work.held.props)
        return {name: items - (held[name] - work.claimed(name)) for name, items in wanted.items()}

    def diff(self, work: Work) -> Diff:
        held, wanted = _by_key(work.held.props["Targets"]), _by_key(work.node.props["Targets"])
        ours = {key for key, target in held.items() if key in wanted or _may_remove(work, target)}
        diff = Diff()
        diff.compare_sets("Targets", ours, wanted)
        groups = work.node.props["AutoScalingGroups"]
        diff.compare_sets("AutoScalingGroups", work.held.props["AutoScalingGroups"], groups)
        for key, zone in _rezoned(work).items():
            diff.add(f"Targets.{key}.AvailabilityZone", zone or None, wanted[key].get("AvailabilityZone"))
            if len(wanted) == 1 and held.keys() == ours:
                diff.notes.append(
                    f"{key} is registered anew for its zone, and takes no traffic until healthy"
                )
        if work.predecessors:
            diff.add("Others' targets and Auto Scaling groups", None, "carried across")
        elif (foreign := sorted(held.keys() - ours)) and not groups:
            diff.notes.append(f"{len(foreign)} targets that others registered stay: {', '.join(foreign[:5])}")
        return diff

    def update(self, scope: Scope, work: Work) -> None:
        holder = self.holder(work.node)
        held, wanted = _by_key(work.held.props["Targets"]), _by_key(work.node.props["Targets"])
        groups = set(work.node.props["AutoScalingGroups"])
        attached = set(work.held.props["AutoScalingGroups"])
        unwanted_groups = attached - groups
        for old in work.predecessors:
            old_targets, old_groups = self._left_by_others(scope, work, old)
            wanted, groups = _by_key(old_targets) | wanted, groups | old_groups
        unwanted = [target for key, target in held.items() if key not in wanted and _may_remove(work, target)]
        if work.node.options.target_type == "lambda" and unwanted:  # such a group holds one at most
            self.deregister(scope, work, unwanted)
            work.held.props["Targets"], unwanted = [], []
        for some in batches([target for key, target in wanted.items() if key not in held], _PER_CALL):
            self.register(scope, work, some)
        for group in sorted(groups - attached):
            consumers.attach(scope, self.attachment, holder, group)
        unwanted = self._less_scaled(scope, work, unwanted)
        if wanted or groups:
            self._await_relief(scope, work, unwanted, unwanted_groups - groups)
        for some in batches(unwanted, _PER_CALL):
            self.deregister(scope, work, some)
        for group in sorted(unwanted_groups - groups):
            consumers.detach(scope, self.attachment, holder, group)
        for key in _rezoned(work):
            self._register_anew(scope, work, held[key], wanted[key])

    def _register_anew(self, scope: Scope, work: Work, old: Props, new: Props) -> None:
        """A target's zone is set only when it is registered. One at a time, so that the rest serve."""
        members = self.health(scope, self.holder(work.node)) or []
        if starting := [m for m in members if m.state == "initial" and _key(m.target) != _key(old)]:
            raise NotYet(f"targets change zone one at a time: {_describe(starting)}")
        if len(members) > 1:
            self._await_relief(scope, work, [old], set())
        self.deregister(scope, work, [old])
        self.register(scope, work, [new])
        others = [claim for claim in work.entry.claims if not claim.startswith(f"zone:{_key(new)} ")]
        work.entry.claims = sorted([*others, f"zone:{_zone_claim(new)}"])

    def _await_relief(self, scope: Scope, work: Work, targets: list[Props], groups: set[str]) -> None:
        """The last healthy members stay until one of their successors is healthy."""
        leaving = {_key(target) for target in targets if not _is_evicted(work, target)}
        if not (leaving or groups):
            return
        holder = self.holder(work.node)
        scaled = _instances(consumers.scaling_groups(scope, self.attachment, holder, groups))
        members = self.health(scope, holder) or []
        staying = [m for m in members if _key(m.target) not in leaving and m.target["Id"] not in scaled]
        if any(m.state == "healthy" for m in members) and not any(m.state == "healthy" for m in staying):
            raise NotYet(
                f"the old targets stay until a new one is healthy: {_describe(staying) or 'none yet'}"
            )

    def _less_scaled(self, scope: Scope, work: Work, targets: list[Props]) -> list[Props]:
        """An instance that the spec has dropped stays if an attached Auto Scaling group registers it too."""
        if not targets or work.node.options.target_type != "instance":
            return targets
        theirs = _instances(consumers.scaling_groups(scope, self.attachment, self.holder(work.node)))
        port = work.node.options.port
        return [t for t in targets if _is_evicted(work, t) or t["Id"] not in theirs or t.get("Port") != port]

    def _left_by_others(self, scope: Scope, work: Work, old: Work) -> tuple[list[Props], set[str]]:
        """What others attached to the outgoing side. A scaling group brings its own instances along."""
        before, after = old.node.options, work.node.options
        if (before.target_type, before.vpc) != (after.target_type, after.vpc):
            return [], set()
        scaling = consumers.scaling_groups(scope, self.attachment, self.holder(old.node))
        theirs = _instances(scaling)
        old_port, port = before.port, after.port
        alive = self.health(scope, self.holder(old.node)) or []
        targets = [
            member.target | ({"Port": port} if port and member.target.get("Port") == old_port else {})
            for member in alive
            if _key(member.target) not in old.claimed("target")
            and member.target["Id"] not in theirs
            and member.state != "stopped"  # AWS refuses to register those
        ]
        names = {group["AutoScalingGroupName"] for group in scaling} - old.claimed("scaling group")
        return [target for target in targets if not _is_evicted(work, target)], names

    def ready(self, scope: Scope, work: Work) -> str | None:
        if not work.node.options.routed:
            return None
        members = self.health(scope, self.holder(work.node)) or []
        if not members:
            expected = work.entry.takeover.must_serve or work.node.props["Targets"]
            return "it has no targets, so it cannot take traffic" if expected else None
        healthy = sum(member.state == "healthy" for member in members)
        others = [member for member in members if member.state != "healthy"]
        summary = f"{healthy} of {len(members)} targets are healthy: {_describe(others)}"
        if not healthy or any(member.state == "initial" for member in members):
            return summary
        if others:
            work.warnings.append(summary)
        return None

    def delete(self, scope: Scope, work: Work) -> None:
        """Reached only when the holder stays, as an existing load balancer does."""
        claimed = [target for target in work.held.props["Targets"] if _key(target) in work.claimed("target")]
        if ours := self._less_scaled(scope, work, claimed):
            self.deregister(scope, work, ours)
        for group in work.claimed("scaling group").intersection(work.held.props["AutoScalingGroups"]):
            consumers.detach(scope, self.attachment, self.holder(work.node), group)


def any_starting(scope: Scope, targets: list[Props]) -> bool:
    """AWS refuses to register an instance until it is running."""
    filters = [
        {"Name": "instance-id", "Values": sorted({target["Id"] for target in targets})},
        {"Name": "instance-state-name", "Values": ["pending"]},
    ]
    return bool(pages(scope.aws.ec2, "describe_instances", "Reservations", Filters=filters))


def _key(target: Mapping[str, Any]) -> str:
    return f"{target['Id']}:{target['Port']}" if "Port" in target else str(target["Id"])


def _describe(members: list[Health]) -> str:
    return "; ".join(f"{_key(one.target)} is {one.state} {one.reason}".strip() for one in members[:3])


def _by_key(targets: list[Props]) -> dict[str, Props]:
    return {_key(target): target for target in targets}


def _collections(props: Props) -> dict[str, set[str]]:
    return {"target": set(_by_key(props["Targets"])), "scaling group": set(props["AutoScalingGroups"])}


def _zone_claim(target: Props) -> str:
    return f"{_key(target)} {target.get('AvailabilityZone', '')}"


def _zones(work: Work) -> set[str]:
    """The zone that each address is registered with. What AWS reads back may be one that it chose."""
    is_ip = work.node.options.target_type == "ip"
    return {_zone_claim(target) for target in work.node.props["Targets"] if is_ip}


def _rezoned(work: Work) -> dict[str, str]:
    """The old zone of each target that we registered with another than it is to have."""
    staying = _by_key(work.held.props["Targets"]).keys() & _by_key(work.node.props["Targets"]).keys()
    outdated = (claim.partition(" ") for claim in sorted(work.claimed("zone") - _zones(work)))
    return {key: zone for key, _, zone in outdated if key in staying}


def _instances(scaling_groups: list[Any]) -> set[str]:
    return {instance["InstanceId"] for group in scaling_groups for instance in group.get("Instances", [])}


def _is_evicted(work: Work, target: Props) -> bool:
    return any(one.items() <= target.items() for one in work.node.options.evict)


def _may_remove(work: Work, target: Props) -> bool:
    return _key(target) in work.claimed("target") or _is_evicted(work, target)
