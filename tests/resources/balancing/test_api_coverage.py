"""Whatever ELB lets a caller write, a spec can say, or a line here says why not."""

from botocore.session import get_session

from tests.engine.plan.worlds import OWNER
from tests.export.helpers import EXPORTABLE, FILES, spec_of
from trimtab.compiler.compile import compile_spec
from trimtab.model.lookups import Facts
from trimtab.model.revisions import Intent

# Fields go by name, or by their holder's and theirs. One of these covers all that is inside it.
SENT_BY_THE_KINDS = {
    "which resource": "LoadBalancerNames Name ResourceArns RuleArn",
    "from `tags`": "Tags TagKeys",
    "from `attributes`, a mapping in the props": "Attributes.Key Attributes.Value",
    "from a classic listener's stickiness and TLS policy": "PolicyName",
    "from `targets`": "Instances",
    "to move or remove what the spec gave": "LoadBalancerPorts ResetTransforms RulePriorities",
    "when `client_secret` is left out": "AuthenticateOidcConfig.UseExistingClientSecret",
}
LEFT_OUT = {
    "another spelling": "AvailabilityZones Conditions.RegexValues Conditions.Values",
    "only ever read back": "Certificates.IsDefault MutualAuthentication.TrustStoreAssociationStatus",
    "a trust store is named, and never owned": """TrustStoreArn RevocationContents RevocationIds
        CaCertificatesBundleS3Bucket CaCertificatesBundleS3Key CaCertificatesBundleS3ObjectVersion""",
    "reserved for an event, and billed; it stays as set": "MinimumLoadBalancerCapacity ResetCapacityReservation",
    "addresses from a pool or an Outpost; they stay as set": "CustomerOwnedIpv4Pool IpamPools RemoveIpamPools",
    "fixed IPv6 addresses, and UDP over IPv6": """SubnetMappings.IPv6Address
        SubnetMappings.SourceNatIpv6Prefix EnablePrefixForIpv6SourceNat""",
    "a network load balancer's rules": "SourceIpConfig.IpAddressType",
    "QUIC, and the target optimizer: both need an agent on the targets": """QuicCidEncryptionEnabled
        Targets.QuicServerId TargetControlPort""",
}
KINDS = ("load_balancer", "listener", "rules", "target", "classic", "web_acl")


def writable(shape, holder="", within=()):
    """Each field, as the names of it and of all that hold it."""
    while shape.type_name == "list":
        shape = shape.member
    for name, member in getattr(shape, "members", {}).items():
        names = (*within, f"{holder}.{name}".lstrip("."))
        yield names
        yield from writable(member, name, names)


def spelt(value, holder=""):
    if isinstance(value, list):
        return {name for item in value for name in spelt(item, holder)}
    items = value.items() if isinstance(value, dict) else ()
    return {one for name, item in items for one in (name, f"{holder}.{name}", *spelt(item, name))}


def test_every_field_that_can_be_written_is_expressible_or_has_its_reason():
    specs = [spec_of(path) for path in (*EXPORTABLE, FILES / "refused.yaml")]
    graphs = [compile_spec(spec, OWNER, "us-east-1", Facts(), Intent())[0] for spec in specs]
    nodes = [node for graph in graphs for node in graph.nodes.values() if node.kind.startswith(KINDS)]
    expressible = spelt([node.props for node in nodes])
    expressible |= {one.replace("DefaultActions.", "Actions.") for one in expressible}
    excused = {name for names in (*SENT_BY_THE_KINDS.values(), *LEFT_OUT.values()) for name in names.split()}
    fields = {
        names
        for model in map(get_session().get_service_model, ("elb", "elbv2"))
        for operation in model.operation_names
        if not operation.startswith(("Describe", "Get"))
        for names in writable(model.operation_model(operation).input_shape)
    }

    assert {
        names[-1] for names in fields if names[-1] not in expressible and excused.isdisjoint(names)
    } == set()
    assert excused <= {names[-1] for names in fields}
