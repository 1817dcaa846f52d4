"""The inbound rules that we add to one of our security groups."""

from collections.abc import Callable, Collection, Mapping

from trimtab.model.changes import Diff
from trimtab.model.graph import Node, known
from trimtab.model.group_rules import PRIVATE_RANGES, is_within, rules_by_key, span_of
from trimtab.model.stages import Stage
from trimtab.resources.base import Resource, Scope
from trimtab.resources.batching import send_in_batches
from trimtab.resources.kind import Found, Teardown, Work
from trimtab.resources.network.security_group import describe_group
from trimtab.resources.quotas import add_then_remove

_REFUSALS = (
    "InvalidGroup.NotFound",
    "InvalidGroupId.Malformed",
    "InvalidParameterValue",
    "InvalidPermission.Duplicate",
    "InvalidPermission.Malformed",
    "InvalidPermission.NotFound",
    "InvalidPrefixListID.NotFound",
    "InvalidPrefixListId.NotFound",
)


class Ingress(Resource):
    name = "ingress"
    stage = Stage.PREREQUISITES
    teardown = Teardown.FOUNDATION
    located_by = ("GroupId",)

    def observe(self, scope: Scope, work: Work) -> Found | None:
        group = describe_group(scope, work.node.name, work.node.options.vpc)
        return Found("", {"IpPermissions": group["IpPermissions"]}) if group else None

    def blank(self, node: Node) -> Found:
        return Found("", {"IpPermissions": []})

    def claims(self, work: Work) -> Mapping[str, Collection[str]]:
        wanted = rules_by_key(work.node.props["IpPermissions"]).keys()
        return {"rule": wanted | _still_needed(work), "shut": _shut(work)}

    def diff(self, work: Work) -> Diff:
        held, wanted = (
            rules_by_key(work.held.props["IpPermissions"]),
            rules_by_key(work.node.props["IpPermissions"]),
        )
        ours = held.keys() & (wanted.keys() | (work.claimed("rule") - _still_needed(work)))
        diff = Diff(refusal=_exposure(work, held.keys() & work.claimed("rule"), set(wanted)))
        diff.compare_sets("Allow", ours, wanted)
        if foreign := sorted(held.keys() - wanted.keys() - work.claimed("rule")):
            diff.notes.append(f"rules that others added stay: {', '.join(foreign)}")
        return diff

    def update(self, scope: Scope, work: Work) -> None:
        group = work.node.props["GroupId"]
        rules = rules_by_key(work.held.props["IpPermissions"]) | rules_by_key(
            work.node.props["IpPermissions"]
        )
        missing = [change.after for change in work.diff.fields if change.after]
        unwanted = [change.before for change in work.diff.fields if change.before]

        def send(call: Callable[..., object], keys: list[str]) -> None:
            send_in_batches(
                lambda some: call(GroupId=group, IpPermissions=[rules[key] for key in some]), keys, _REFUSALS
            ).raise_refusals()

        add_then_remove(
            lambda: send(scope.aws.ec2.authorize_security_group_ingress, missing),
            lambda: send(scope.aws.ec2.revoke_security_group_ingress, unwanted),
            frees_room=bool(unwanted),
        )


def _still_needed(work: Work) -> set[str]:
    """Our rules that an outgoing load balancer, or an outgoing listener's port, is served through."""
    ports = [node.props.get("Port") for node in work.outgoing]
    return {rule for rule in work.claimed("rule") if any(not port or f"/{port} " in rule for port in ports)}


def _shut(work: Work) -> set[str]:
    """The ports that admit nobody while others admit some, on either side of a replacement."""
    spans = {span_of(one) for one in work.node.props["IpPermissions"] if not rules_by_key([one])}
    return spans | (work.claimed("shut") if work.outgoing else set())


def _exposure(work: Work, old: set[str], new: set[str]) -> str | None:
    """Both sides of a replacement share the group, so a public one would admit the other's sources too."""
    schemes = {node.props["Scheme"] for node in work.outgoing if "Scheme" in node.props}
    if not schemes - {work.node.options.scheme}:
        return None
    public, private = (new, old) if work.node.options.scheme == "internet-facing" else (old, new)
    allowed: dict[str, list[str]] = {span: [] for span in _shut(work)}
    for span, _, source in (rule.partition(" from ") for rule in public if known(rule)):
        allowed.setdefault(span, []).append(source)
    on_any_port = [source for sources in allowed.values() for source in sources]
    for span, _, source in (rule.partition(" from ") for rule in sorted(private) if known(rule)):
        if not is_within(source, [*allowed.get(span, on_any_port), *PRIVATE_RANGES]):
            return (
                f"the internet-facing side would admit {source} while the scheme changes;"
                " change `allow_from` and `scheme` in two deploys, narrowing first"
            )
    return None
