"""The commands that work on files. Only `import aws` calls AWS."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from trimtab.cli.errors import FAILED
from trimtab.cli.options import AsJson, SpecFile, Variables, variables
from trimtab.cli.taking_over import import_aws
from trimtab.cli.terminal import Terminal, counted, write_document
from trimtab.model.errors import BadInput
from trimtab.model.installation import DEFAULT_NAME

if TYPE_CHECKING:
    from trimtab.spec.root import Spec

S3 = "s3://"


def load(path: str, given: list[str] | None) -> Spec:
    from trimtab.spec.reader import read_file

    if path.startswith(S3):
        raise BadInput(f"{path}: this command works offline; download the spec first")
    return read_file(path, variables(given), Terminal().warn)


def validate(spec: SpecFile, var: Variables = None, as_json: AsJson = False) -> None:
    """Check a spec offline, and list every mistake at once."""
    terminal, read = Terminal(as_json), load(spec, var)
    contents = {
        name: len(getattr(read, name)) for name in ("load_balancers", "zones", "records", "databases")
    }
    parts = [counted(count, name[:-1].replace("_", " ")) for name, count in contents.items() if count]
    terminal.say(
        (f"{spec} is valid", "bold green"), f": {read.name}, with {', '.join(parts) or 'nothing in it'}."
    )
    terminal.report({"outcome": "valid", "deployment": read.name, "problems": [], "contents": contents})


def schema(as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False) -> None:
    """Print the spec's JSON Schema, for an editor."""
    from trimtab.spec.schema import json_schema

    write_document(json.dumps(json_schema(), indent=2))


def import_(
    tool: Annotated[
        Literal["aws", "cloud-mu", "kube-aws"], typer.Argument(help="The account, or the tool of the file.")
    ],
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="NAME|ARN... or FILE", help="Load balancers; or a Basket of Kittens, or a cluster.yaml."
        ),
    ] = None,
    zone: Annotated[
        list[str] | None,
        typer.Option("--zone", metavar="NAME|ID", help="aws: a hosted zone, with its records. Repeatable."),
    ] = None,
    database: Annotated[
        list[str] | None,
        typer.Option("--database", metavar="NAME|ARN", help="aws: an RDS instance or cluster. Repeatable."),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="aws: the deployment's; by default the first's."),
    ] = None,
    as_json: AsJson = False,
    installation: Annotated[str, typer.Option("--installation", hidden=True)] = DEFAULT_NAME,
) -> None:
    """Turn live resources, or another tool's file, into a spec on stdout."""
    if tool == "aws":
        import_aws(Terminal(as_json), installation, name, sources or [], zone or [], database or [])
    elif zone or database or name is not None:
        raise BadInput("--zone, --database and --name are for `import aws`")
    elif not sources or len(sources) > 1:
        raise BadInput(f"Give one FILE to import from {tool}.")
    else:
        _import_file(tool, sources[0], as_json)


def _import_file(tool: str, file: str, as_json: bool) -> None:
    from trimtab.importers import cloud_mu, kube_aws
    from trimtab.spec.reader import file_bytes

    terminal = Terminal(as_json)
    imported = (cloud_mu.convert if tool == "cloud-mu" else kube_aws.convert)(file_bytes(file), file)
    if as_json:
        report = {"spec": imported.text, "warnings": imported.warnings, "variables": imported.variables}
        terminal.report({**report, "lost": imported.lost})
    else:
        write_document(imported.text)
        for warning in imported.warnings:
            terminal.warn(warning)
        for name, meaning in imported.variables.items():
            terminal.note(("needs: ", "bold cyan"), f"--var {name}=...  ", (meaning, "dim"))
    if imported.lost:
        terminal.note(("incomplete: ", "bold red"), f"the spec lacks {', '.join(imported.lost)}")
        raise typer.Exit(FAILED)


def export(
    spec: SpecFile,
    var: Variables = None,
    format_: Annotated[
        Literal["yaml", "json"], typer.Option("--format", help="The template's format.")
    ] = "yaml",
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
) -> None:
    """Print a spec as a CloudFormation template."""
    from trimtab.export.template import render

    write_document(render(load(spec, var), format="json" if as_json else format_))
