"""What apply would look up in AWS becomes a parameter, unless the spec gives the id itself."""

from collections.abc import Callable
from dataclasses import dataclass, field

from trimtab.export.logical_ids import camel, fingerprint
from trimtab.export.tables import NoExport
from trimtab.model.graph import Props
from trimtab.model.lookups import Lookup, Pending, is_ec2_id
from trimtab.spec.dns import is_zone_id
from trimtab.spec.ingress import is_prefix_list_id


def _is_arn(query: str) -> bool:
    return query.startswith("arn:")


@dataclass(frozen=True)
class Question:
    name: str  # {} stands for the query here, and in the description
    description: str
    declaration: Props = field(default_factory=lambda: {"Type": "String", "MinLength": 1})
    answers_itself: Callable[[str], bool] = lambda query: False


_ARN = {"Type": "String", "AllowedPattern": "arn:.+"}
_YES_OR_NO = {"Type": "String", "AllowedValues": ["true", "false"]}
_SUBNET = {"Type": "AWS::EC2::Subnet::Id"}
_VPC = {"Type": "AWS::EC2::VPC::Id"}
_GROUP = {"Type": "AWS::EC2::SecurityGroup::Id"}
_ZONE = {"Type": "AWS::Route53::HostedZone::Id"}

# By the lookup's kind, and the field of its answer.
QUESTIONS = {
    ("subnet", "id"): Question("subnet {}", "The subnet {}", _SUBNET, is_ec2_id),
    ("subnet", "vpc"): Question("vpc of {}", "The VPC of the subnet {}", _VPC),
    ("default_subnet", "id"): Question("default subnet {}", "The default subnet in {}", _SUBNET),
    ("default_subnet", "vpc"): Question("default vpc", "The default VPC", _VPC),
    ("default_subnets", "vpc"): Question("default vpc", "The default VPC", _VPC),
    ("vpc", "id"): Question("vpc {}", "The VPC {}", _VPC, is_ec2_id),
    ("security_group", "id"): Question("security group {}", "The security group {}", _GROUP, is_ec2_id),
    ("prefix_list", "id"): Question(
        "prefix list {}",
        "The id of the prefix list {}",
        {"Type": "String", "AllowedPattern": "pl-[0-9a-f]+"},
        is_prefix_list_id,
    ),
    ("elastic_ip", "id"): Question(
        "elastic ip {}",
        "The allocation id of the Elastic IP {}",
        {"Type": "String", "AllowedPattern": "eipalloc-[0-9a-f]+"},
        is_ec2_id,
    ),
    ("instance", "id"): Question(
        "instance {}", "The instance {}", {"Type": "AWS::EC2::Instance::Id"}, is_ec2_id
    ),
    ("instance_address", "address"): Question("address of {}", "The address of {} for a {within} record"),
    ("function", "id"): Question("function {}", "The ARN of the function {}", _ARN, _is_arn),
    ("certificate", "id"): Question("certificate {}", "The ARN of the certificate {}", _ARN, _is_arn),
    ("load_balancer", "id"): Question("arn of {}", "The ARN of the load balancer {}", _ARN, _is_arn),
    ("load_balancer", "vpc"): Question("vpc of {}", "The VPC of the load balancer {}", _VPC),
    ("load_balancer", "dns_name"): Question("host of {}", "The DNS name of the load balancer {}"),
    # AWS's zone, not the account's, so the hosted zone type would refuse it.
    ("load_balancer", "zone_id"): Question("zone id of {}", "The canonical zone id of the load balancer {}"),
    ("load_balancer", "dual_stack"): Question(
        "dual stack {}", "Whether the load balancer {} is dual-stack", _YES_OR_NO
    ),
    ("load_balancer", "security_groups"): Question(
        "security group of {}", "A security group of the load balancer {}", _GROUP
    ),
    ("listener", "id"): Question("listener {}", "The ARN of the listener on port {}", _ARN),
    ("listener_secret", "id"): Question("secret {}", "The ARN of the secret {}", _ARN, _is_arn),
    ("trust_store", "id"): Question("trust store {}", "The ARN of the trust store {}", _ARN, _is_arn),
    ("web_acl", "id"): Question("web acl {}", "The ARN of the web ACL {}", _ARN, _is_arn),
    ("zone", "id"): Question("zone {}", "The hosted zone {}", _ZONE, is_zone_id),
    ("zone_of", "id"): Question("zone of {}", "The hosted zone that holds {}", _ZONE),
    ("deployment", "dns_name"): Question("host of {}", "The DNS name of {}"),
    ("deployment", "hosted_zone_id"): Question("zone id of {}", "The canonical zone id of {}"),
    ("deployment", "dual_stack"): Question("dual stack {}", "Whether {} is dual-stack", _YES_OR_NO),
    ("deployment", "endpoint"): Question("endpoint of {}", "The endpoint of {}"),
    ("deployment", "reader_endpoint"): Question("reader endpoint of {}", "The reader endpoint of {}"),
    ("kms_key", "id"): Question("key {}", "The ARN of the KMS key {}", _ARN, _is_arn),
    ("db_password", "id"): Question("secret {}", "The ARN of the secret {}", _ARN, _is_arn),
    ("db_password", "json_key"): Question(
        "field of secret {}",
        "The JSON field to read from the secret {}; empty if the secret is plain text",
        {"Type": "String", "Default": "password", "AllowedValues": ["password", ""]},
    ),
    ("db_family", "family"): Question("family of {}", "The parameter group family of the database {}"),
    ("db_replica_source", "id"): Question("source {}", "The ARN of the database {}", _ARN, _is_arn),
}

# Their queries are JSON, or empty, so the name in the spec says more.
_NAMED_BY_PATH = ("load_balancer", "db_family")


class Parameters:
    def __init__(self, region: str) -> None:
        self.declared: Props = {}
        self._region = region
        self._names: dict[str, str] = {}  # by placeholder

    def value(self, pending: Pending) -> str | Props:
        lookup = pending.lookup
        if not (question := QUESTIONS.get((lookup.kind, pending.field))):
            raise NoExport(f"{lookup.path}: the {pending.field} of a {lookup.kind} has no parameter")
        if question.answers_itself(lookup.query):
            return lookup.query
        if pending not in self._names:
            self._names[pending] = self._declare(question, lookup)
        return {"Ref": self._names[pending]}

    def _declare(self, question: Question, lookup: Lookup) -> str:
        subject = lookup.path.split(".")[1] if lookup.kind in _NAMED_BY_PATH else lookup.query
        name = camel(question.name.format(subject))
        if name in self.declared:
            name += fingerprint(lookup.key)
        declaration = question.declaration
        if lookup.kind == "vpc" and lookup.region != self._region:
            declaration = {"Type": "String"}  # CloudFormation checks a typed id in the stack's region
        description = f"{question.description.format(subject, within=lookup.within)} ({lookup.path})"
        self.declared[name] = {**declaration, "Description": description}
        return name
