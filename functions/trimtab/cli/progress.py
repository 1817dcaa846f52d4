"""An execution's steps, printed as they end."""

import json
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from trimtab.cli.terminal import Terminal, styled

_NAME_WIDTH = 20
_MARGIN = _NAME_WIDTH + 4
_NOTES_SHOWN = 8
_MARKS = {"done": ("✓", "green"), "wait": ("…", "yellow"), "blocked": ("✗", "red")}


@dataclass(frozen=True)
class StepEnd:
    state: str
    output: dict[str, Any]

    @classmethod
    def of(cls, event: Mapping[str, Any]) -> "StepEnd | None":
        if event["type"] != "TaskStateExited":
            return None
        details = event["stateExitedEventDetails"]
        output = json.loads(details.get("output") or "{}")
        return cls(details["name"], output if isinstance(output, dict) else {})


class Progress:
    """An `on_event` for a connection. While entered, a terminal also shows a spinner for the current step."""

    def __init__(self, terminal: Terminal, label: str = "Starting") -> None:
        self._terminal = terminal
        self._spinner = terminal.console.status(styled(label))
        self._waiting_for: tuple[str, set[str]] | None = None

    def __enter__(self) -> Self:
        if self._terminal.console.is_interactive:
            self._spinner.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._spinner.stop()

    def __call__(self, event: Mapping[str, Any]) -> None:
        if event["type"] == "TaskStateEntered":
            self._spinner.update(styled(event["stateEnteredEventDetails"]["name"]))
        elif event["type"] == "TaskFailed":
            self.remark(f"a step did not finish: {_reason(event['taskFailedEventDetails'])}")
        elif step := StepEnd.of(event):
            self._show(step)

    def remark(self, text: str) -> None:
        self._terminal.say(("  ! ", "yellow"), text)

    def _show(self, step: StepEnd) -> None:
        output = step.output
        status = "blocked" if "caught" in output else output.get("status", "done")
        notes = [] if "caught" in output else list(output.get("notes", []))
        if step.state == "Admit" and "run" in output and not output["run"].get("proposal"):
            notes.insert(0, f"{output['run']['deployment']} revision {output['run']['revision']}")
        if step.state == "Plan" and not notes and status == "done" and not output["run"]["outcome"]:
            notes = ["no changes"]
        if step.state == "Plan" and len(notes) > 3:
            notes = [_plan_summary(notes)]
        if len(notes) > _NOTES_SHOWN:
            notes[_NOTES_SHOWN - 1 :] = ["and more"]
        again = ""
        if status == "wait":
            repeated, self._waiting_for = self._waiting_for == (step.state, {*notes}), (step.state, {*notes})
            notes = ["still waiting"] if repeated or not notes else notes
            again = f" (next look in {output.get('seconds')}s)"
        mark, colour = _MARKS.get(status, _MARKS["done"])
        text = ("\n" + " " * _MARGIN).join(self._fitted(notes, len(again)))
        name = step.state.ljust(_NAME_WIDTH) if text else step.state
        self._terminal.say((f"  {mark} ", colour), (name, "bold"), text, (again, "dim"))

    def _fitted(self, notes: list[str], reserve: int) -> list[str]:
        """On a terminal, long notes wrap within their column. In a log, each stays one line."""
        console = self._terminal.console
        if not console.is_terminal:
            return notes
        width = max(console.width - _MARGIN, 30)
        lines = [
            line
            for note in notes
            for line in textwrap.wrap(
                note, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
            )
        ]
        return [*lines, " "] if reserve and len(lines[-1]) + reserve > width else lines


def _plan_summary(notes: list[str]) -> str:
    """The notes are one a change, and a long list ends in "and N more"."""
    first, *rest = notes[-1].split()
    return f"{len(notes) - 1 + int(rest[0]) if first == 'and' else len(notes)} changes"


def _reason(failure: Mapping[str, Any]) -> str:
    try:
        return str(json.loads(failure["cause"])["errorMessage"])
    except (ValueError, KeyError, TypeError):
        return str(failure.get("error", "no reason given"))
