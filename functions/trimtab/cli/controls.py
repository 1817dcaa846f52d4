"""The switches that hold one deployment, or the whole installation, still.

None asks first: they are for emergencies, and each has an opposite.
"""

from trimtab.cli.connection import connect
from trimtab.cli.options import AsJson, InstallationName, Name, Unasked
from trimtab.cli.requesting import carry_out, make_request
from trimtab.cli.terminal import Terminal
from trimtab.model.installation import DEFAULT_NAME


def pause(
    name: Name, yes: Unasked = False, as_json: AsJson = False, installation: InstallationName = DEFAULT_NAME
) -> None:
    """Stop changing and repairing a deployment."""
    terminal, request = Terminal(as_json), make_request("pause", name=name)
    result = connect(installation).run("reconcile", request)
    terminal.say((f"{name} is paused.", "bold yellow"), f" `trimtab resume {name}` carries on.")
    terminal.report(result)


def resume(
    name: Name, yes: Unasked = False, as_json: AsJson = False, installation: InstallationName = DEFAULT_NAME
) -> None:
    """Carry on with a paused deployment, and follow the run."""
    terminal, request = Terminal(as_json), make_request("resume", name=name)
    connection = connect(installation)
    terminal.report(carry_out(terminal, connection, connection.start("reconcile", request)))


def reset_order(
    name: Name, yes: Unasked = False, as_json: AsJson = False, installation: InstallationName = DEFAULT_NAME
) -> None:
    """Forget a deployment's highest sequence, so that a lower one counts again."""
    terminal, request = Terminal(as_json), make_request("reset-order", name=name)
    result = connect(installation).run("reconcile", request)
    terminal.say((f"The next request for {name} may have any sequence.", "bold green"))
    terminal.report(result)


def halt(
    yes: Unasked = False, as_json: AsJson = False, installation: InstallationName = DEFAULT_NAME
) -> None:
    """Stop every write by the installation."""
    terminal = Terminal(as_json)
    connect(installation).store.set_halted(True)
    terminal.say(
        (f"{installation} is halted.", "bold yellow"),
        " Runs end after their current step; `trimtab unhalt` carries on.",
    )
    terminal.report({"installation": installation, "halted": True})


def unhalt(
    yes: Unasked = False, as_json: AsJson = False, installation: InstallationName = DEFAULT_NAME
) -> None:
    """Allow writes again, and start a resync to catch up."""
    terminal, connection = Terminal(as_json), connect(installation)
    connection.store.set_halted(False)
    execution = connection.start("reconcile", make_request("resync"))
    terminal.say(
        (f"{installation} is running again.", "bold green"), " A resync has started; see `trimtab status`."
    )
    terminal.report({"installation": installation, "halted": False, "execution": execution})
