"""The commands that work on files alone, and never call AWS."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from trimtab.cli.errors import FAILED
from trimtab.cli.options import AsJson, SpecFile, Variables, variables
from trimtab.cli.terminal import Terminal, counted, write_document
from trimtab.model.errors import BadInput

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
    tool: Annotated[Literal["cloud-mu", "kube-aws"], typer.Argument(help="The tool that the file is for.")],
    file: Annotated[str, typer.Argument(metavar="FILE", help="A Basket of Kittens, or a cluster.yaml.")],
    as_json: AsJson = False,
) -> None:
    """Turn another tool's file into a spec, on stdout."""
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
