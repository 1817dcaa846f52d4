"""Synthesises an installation, and reads its template."""

import os
import tempfile
from functools import cache
from pathlib import Path
from unittest import mock

from infra.options import read_options

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".venv" / "tools"
PSEUDO = {"AWS::Partition": "aws", "AWS::Region": "us-east-1", "AWS::AccountId": "123456789012"}

EVERYTHING = {
    "regions": "us-west-2,eu-west-1",
    "zones": "example.com,Z0123456789ABCDEFGHIJ",
    "spec_buckets": "specs",
    "allow_existing": "true",
    "allow_adopt": "true",
    "manage_certificates": "true",
    "manage_databases": "true",
    "manage_zones": "true",
    "password_secrets": "db/*,legacy",
    "ecs_clusters": "shop",
    "listener_secrets": "oidc/*",
    "former_installations": "old",
    "alarm_topic": "arn:aws:sns:us-east-1:123456789012:pager",
}


def tool(path):
    assert (TOOLS / path).exists(), "run `make test-deploy`, which installs the tools"
    return TOOLS / path


@cache
def synthesise(**context):
    """With an empty bundle, and without validation, which takes most of the time."""
    quiet = {"JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION": "1", "CDK_VALIDATION": "false"}
    with mock.patch.dict(os.environ, quiet), tempfile.TemporaryDirectory() as scratch:
        from aws_cdk import App

        from infra.stack import InstallationStack

        bundle = Path(scratch, "bundle")
        bundle.mkdir()
        app = App(outdir=f"{scratch}/out")
        stack = InstallationStack(app, read_options(context), bundle)
        return Template(app.synth().get_stack_by_name(stack.stack_name).template)


class Template:
    def __init__(self, body):
        self.body = body
        self.resources = _resolved(body["Resources"])

    def of_type(self, kind):
        """Properties by logical id."""
        return {
            key: one["Properties"] for key, one in self.resources.items() if one["Type"] == f"AWS::{kind}"
        }

    def named(self, kind, field):
        return {one[field]: one for one in self.of_type(kind).values()}

    def policies(self, function):
        """The documents that a function's role holds, or those of the policy for operators."""
        managed = self.of_type("IAM::ManagedPolicy")
        if function == "operator":
            return [managed[self.body["Outputs"]["OperatorPolicyArn"]["Value"]["Ref"]]["PolicyDocument"]]
        functions = self.named("Lambda::Function", "FunctionName")
        role_id = next(one["Role"] for name, one in functions.items() if name.endswith(f"-{function}"))
        role = self.of_type("IAM::Role")[role_id]
        held = [
            *role["Policies"],
            *(managed[key] for key in role["ManagedPolicyArns"]),
            *(one for one in self.of_type("IAM::Policy").values() if role_id in one["Roles"]),
        ]
        return [one["PolicyDocument"] for one in held]

    def actions(self, function):
        allowed = [s for one in self.policies(function) for s in one["Statement"] if s["Effect"] == "Allow"]
        return {a for s in allowed for a in ([s["Action"]] if isinstance(s["Action"], str) else s["Action"])}


def _resolved(value):
    """A reference to a resource becomes its logical id."""
    match value:
        case {"Ref": name} | {"Fn::GetAtt": [name, _]}:
            return PSEUDO.get(name, name)
        case {"Fn::Join": [separator, parts]}:
            return separator.join(_resolved(parts))
        case dict():
            return {key: _resolved(item) for key, item in value.items()}
        case list():
            return [_resolved(item) for item in value]
    return value
