"""The commands that read: where deployments stand, what they were, and which load balancers exist."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from trimtab.cli.connection import Connection, Report, connect, reach_aws
from trimtab.cli.options import AsJson, InstallationName, Name
from trimtab.cli.plans import show_changes, show_outputs
from trimtab.cli.terminal import Part, Terminal, counted
from trimtab.model.clock import iso
from trimtab.model.errors import BadInput
from trimtab.model.installation import DEFAULT_NAME
from trimtab.model.shifts import describe_figures

if TYPE_CHECKING:
    from trimtab.store.deployments import Head

_COLOURS = {
    "converged": "green",
    "destroyed": "dim",
    "superseded": "dim",
    **dict.fromkeys(("running", "pending"), "cyan"),
    **dict.fromkeys(("failed", "blocked", "refused", "interrupted"), "red"),
}


def status(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="One deployment, in full.")] = None,
    as_json: AsJson = False,
    installation: InstallationName = DEFAULT_NAME,
) -> None:
    """Show where deployments stand, and what holds them up."""
    terminal, connection = Terminal(as_json), connect(installation)
    halted = connection.store.halted()
    common = {"installation": installation, "halted": halted}
    if name is not None:
        standing = _standing(connection, connection.head(name))
        report = standing | common
    else:
        # A head with no version is only what the janitor's lease left behind.
        standings = [_standing(connection, it) for it in connection.store.deployments.all() if it.version]
        report = common | {"deployments": standings}
    if as_json:
        terminal.report(report)
        return
    if halted:
        terminal.say(
            (f"{installation} is halted, and changes nothing.", "bold yellow"),
            " `trimtab unhalt` carries on.",
        )
    if name is not None:
        _show_one(terminal, standing)
    elif standings:
        terminal.table(map(_row, standings), ("NAME", "STATE", "REVISION", "UPDATED", "DETAIL"))
    else:
        terminal.say(f"{installation} has no deployments. Start with `trimtab apply SPEC`.")


def history(name: Name, as_json: AsJson = False, installation: InstallationName = DEFAULT_NAME) -> None:
    """List a deployment's revisions, and how each ended."""
    terminal, connection = Terminal(as_json), connect(installation)
    wanted, failures = connection.head(name).wanted, connection.store.history.failures(name)
    revisions = [
        {
            "revision": one["number"],
            "cause": one["cause"],
            "admitted_at": iso(one["admitted_at"]),
            "wanted": wanted is not None and one["number"] == wanted.number,
            "outcome": one["outcome"]
            or ("superseded" if wanted and one["number"] < wanted.number else "pending"),
            "reason": one["reason"],
            "request_id": one["request_id"],
            "attempts": _attempts(one, failures),
        }
        for one in connection.store.history.revisions(name)
    ]
    terminal.report({"deployment": name, "revisions": revisions})
    if not as_json:
        rows = [row for one in revisions for row in _history_rows(one)]
        terminal.table(rows, ("REVISION", "ADMITTED", "CAUSE", "OUTCOME", "REQUEST", "REASON"))


def _attempts(revision: Report, failures: list[Report]) -> list[Report]:
    """Each run that failed, and the last one, however it ended."""
    runs = [one for one in failures if one["number"] == revision["number"]]
    runs += [revision] if revision["ended_at"] and revision["outcome"] not in ("failed", "blocked") else []
    return [
        {
            "ended_at": one["ended_at"],
            "cause": one["run_cause"],
            "outcome": one["outcome"],
            "reason": one["reason"],
        }
        for one in runs
    ]


def _history_rows(revision: Report) -> list[list[Part]]:
    def row(label: str, time: str, request: str, one: Report) -> list[Part]:
        reason = _first((one["reason"] or "").splitlines())
        return [label, time, one["cause"], _coloured(one["outcome"]), request, reason]

    label = f"{revision['revision']}{' (wanted)' * revision['wanted']}"
    request = (revision["request_id"] or "-").rpartition(":")[2]  # of an execution's ARN, its name
    attempts = revision["attempts"] if len(revision["attempts"]) > 1 else []
    return [
        row(label, revision["admitted_at"], request, revision),
        *(row("  attempt", one["ended_at"], "", one) for one in attempts),
    ]


def find(
    name: Annotated[str | None, typer.Argument(metavar="NAME|ARN", help="Without it, any name.")] = None,
    tag: Annotated[
        list[str] | None,
        typer.Option("--tag", metavar="KEY[=VALUE]", help="A tag that it must have. Repeatable."),
    ] = None,
    as_json: AsJson = False,
    installation: Annotated[str, typer.Option("--installation", hidden=True)] = DEFAULT_NAME,
) -> None:
    """Look up load balancers of any type, whoever owns them."""
    from trimtab.resources.balancing.lookups import find_load_balancers

    tags: dict[str, str | None] = {}
    for item in tag or []:
        key, equals, value = item.partition("=")
        if not key or key in tags:
            raise BadInput(f"--tag {item}: write it as KEY or KEY=VALUE, each key once")
        tags[key] = value if equals else None
    terminal, (aws, _) = Terminal(as_json), reach_aws()
    found = sorted(find_load_balancers(aws, name, tags), key=lambda one: one["name"])
    if as_json:
        terminal.report({"load_balancers": found})
    elif found:
        columns = ("name", "type", "scheme", "state", "dns_name")
        rows = [
            [*(one[key] or "-" for key in columns), "-" if one["type"] == "classic" else one["id"]]
            for one in found
        ]
        terminal.table(rows, ("NAME", "TYPE", "SCHEME", "STATE", "DNS NAME", "ARN"))
    else:
        terminal.say(f"No load balancer in {aws.region} matches.")


def _standing(connection: Connection, head: Head) -> Report:
    stored, wanted = head.status, head.wanted
    state = stored.get("state", "pending")
    if state == "running" and not any(map(connection.is_running, {stored["execution"], head.holder})):
        latest = connection.head(head.name)
        if latest.status != stored:  # it ended properly between the two reads
            return _standing(connection, latest)
        state = "interrupted"
    elif state != "running" and wanted and wanted.number > stored.get("revision", 0):
        state = "interrupted" if head.holder and not connection.is_running(head.holder) else "pending"
        stored = {"revision": wanted.number, "execution": head.holder, "outputs": stored.get("outputs", {})}
    is_underway = state in ("running", "interrupted")
    return {
        "deployment": head.name,
        "state": state,
        "revision": stored.get("revision"),
        "wanted_revision": wanted and wanted.number,
        "converged_revision": head.converged and head.converged.number,
        "destroying": bool(wanted and wanted.tombstone) and state != "destroyed",
        "paused": head.paused,
        "expires_at": iso(wanted.expires_at) if wanted and wanted.expires_at else None,
        "stage": stored.get("stage") if is_underway else None,
        "waiting": stored.get("waiting", []) if is_underway else [],
        "shift": _shift(head),
        "problems": stored.get("problems", []),
        "warnings": stored.get("warnings", []),
        "drift": stored.get("drift", []) if state == "drifted" else [],
        "outputs": stored.get("outputs", {}),
        "execution": stored.get("execution"),
        "updated_at": stored.get("updated_at"),
    }


def _shift(head: Head) -> Report | None:
    # A list of many deployments would unpack every ledger, and one that has converged has no shift.
    if head.is_converged or not (shift := head.ledger().shift):
        return None
    return shift.report


def _shift_line(shift: Report) -> str:
    state = shift["state"] + (f" until {shift['until']}" if shift["until"] else "")
    figures = describe_figures(shift["figures"])
    return f"{shift['share']}% on the new side, {state}" + f"; last seen: {figures}" * bool(figures)


def _row(standing: Report) -> list[Part]:
    state, colour = _coloured(standing["state"])
    detail = (
        _first(standing["problems"])
        or ": ".join(filter(None, (standing["stage"], _first(standing["waiting"]))))
        or (counted(len(standing["drift"]), "change") + " needed" if standing["drift"] else "")
        or _first(standing["outputs"].get("dns_names", []))
    )
    return [
        standing["deployment"],
        (state + " (paused)" * (standing["paused"] and state != "paused"), colour),
        str(standing["revision"] or "-"),
        standing["updated_at"] or "-",
        detail + (f" (expires {standing['expires_at']})" if standing["expires_at"] else ""),
    ]


def _show_one(terminal: Terminal, standing: Report) -> None:
    name, state, wanted = standing["deployment"], standing["state"], standing["wanted_revision"]
    terminal.say((f"{name} revision {standing['revision']}: ", "bold"), _coloured(state))
    facts: list[tuple[str, Any]] = [
        ("Paused", standing["paused"] and f"yes; `trimtab resume {name}` carries on"),
        (
            "Wanted",
            "to be destroyed"
            if standing["destroying"]
            else wanted not in (None, standing["revision"]) and f"revision {wanted}",
        ),
        ("Step", standing["stage"]),
        ("Shift", standing["shift"] and _shift_line(standing["shift"])),
        *(("Waiting for", one) for one in standing["waiting"]),
        *(
            ("Blocked by" if state in ("blocked", "refused") else "Problem", one)
            for one in standing["problems"]
            if state != "paused"
        ),
        *(("Warning", one) for one in standing["warnings"]),
        (
            "Next",
            state == "interrupted" and f"the next resync carries on; so does `trimtab reconcile {name}`",
        ),
        ("Expires", standing["expires_at"]),
        ("Updated", standing["updated_at"]),
        ("Execution", standing["execution"]),
    ]
    terminal.table(([(label, "dim"), value] for label, value in facts if value), indent=2)
    if standing["drift"]:
        terminal.say(("\nDrift, reported and not repaired", "bold"))
        show_changes(terminal, standing["drift"])
    if standing["outputs"]:
        terminal.say(("\nOutputs", "bold"))
        show_outputs(terminal, standing["outputs"])


def _coloured(state: str) -> tuple[str, str]:
    return state, _COLOURS.get(state, "yellow")


def _first(lines: list[str]) -> str:
    return "".join(lines[:1]) + (f" (and {len(lines) - 1} more)" if len(lines) > 1 else "")
