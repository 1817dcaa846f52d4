"""The `demo` command: one deployment's life in a sandbox, through the real state machines.

What it says of AWS is read back from the sandbox, and it fails if that is not what it should be.
"""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from trimtab.cli.connection import connect
from trimtab.cli.errors import INTERRUPTED, Unsuccessful
from trimtab.cli.progress import Progress, StepEnd
from trimtab.cli.requesting import carry_out
from trimtab.cli.sweep import show_sweep
from trimtab.cli.terminal import Terminal, counted
from trimtab.model.durations import format_duration
from trimtab.model.installation import CLIENT_SOURCE, CLOUDTRAIL_EVENT

if TYPE_CHECKING:
    from trimtab.sandbox.functions import HandlerCall
    from trimtab.sandbox.server import Sandbox

_BAD_PORT = 9090


def demo() -> None:
    """Watch a deploy, a repair, a bad release and a sweep in a sandbox. Needs no account."""
    terminal, started = Terminal(), time.monotonic()
    terminal.say(("Trimtab, on a local stand-in for AWS.", "bold"))
    terminal.say("The state machines and handlers are the real ones. Waits pass 60 times as fast.")
    try:
        with Progress(terminal, "Starting the sandbox"):
            from trimtab.sandbox.server import Sandbox
        with Sandbox() as sandbox:
            tour = _Tour(terminal, sandbox)
            balancer = tour.deploy()
            tour.repair(balancer)
            tour.release_badly(balancer)
            tour.interrupt_destroy()
            tour.sweep()
    except (KeyboardInterrupt, Unsuccessful) as error:
        if isinstance(error, Unsuccessful) and error.exit_code != INTERRUPTED:
            raise
        # Here, unlike in an installation, an interrupted run does not go on.
        raise Unsuccessful(
            "interrupted", "Stopped. The sandbox has gone, with all it held.", INTERRUPTED
        ) from None
    terminal.say(
        (f"\nDone in {time.monotonic() - started:.0f} s.", "bold green"),
        " To try it yourself: trimtab sandbox",
    )


class _Tour:
    def __init__(self, terminal: Terminal, sandbox: Sandbox) -> None:
        from trimtab.spec.reader import read_bytes

        self._terminal, self._sandbox = terminal, sandbox
        self._connection = connect(sandbox.settings.installation, sandbox.session)
        self._aws = self._connection.aws
        self._text = files("trimtab.cli").joinpath("demo.yaml").read_text(encoding="utf-8")
        self._spec = read_bytes(self._text.encode(), "demo.yaml")

    def deploy(self) -> str:
        """Returns the load balancer's ARN."""
        from trimtab.spec.reader import to_event

        bus = self._connection.installation.bus
        self._chapter("1. Deploy", f'A "Deploy Requested" event with this spec goes on the bus {bus}:')
        for line in filter(None, self._text.splitlines()):
            self._terminal.say((f"  {line}", "dim"))
        self._terminal.say()
        execution = self._send(bus, CLIENT_SOURCE, "Deploy Requested", {"spec": to_event(self._spec)})
        outputs = carry_out(self._terminal, self._connection, execution)["outputs"]
        [name], [balancer] = outputs["dns_names"], outputs["load_balancers"].values()
        alias = self._aliases().get(name, "nothing")
        self._read_back(f"Route 53 points {name} at {alias}", balancer["dns_name"] in alias)
        return str(balancer["arn"])

    def repair(self, balancer: str) -> None:
        self._chapter("2. Repair", "Someone deletes the HTTPS listener by hand.")
        listener = self._listeners(balancer)[443]
        self._aws.elbv2.delete_listener(ListenerArn=listener)
        self._read_back(
            f"listeners on {list(self._listeners(balancer))}", 443 not in self._listeners(balancer)
        )
        self._terminal.say("On AWS, CloudTrail reports the call. Here the demo sends that event itself.\n")
        call = {
            "eventName": "DeleteListener",
            "userAgent": "console",
            "requestParameters": {"listenerArn": listener},
        }
        execution = self._send("default", "aws.elasticloadbalancing", CLOUDTRAIL_EVENT, call)
        with Progress(self._terminal) as progress:
            self._connection.wait(execution, progress).result()
        self._read_back(f"listeners on {list(self._listeners(balancer))}", 443 in self._listeners(balancer))

    def release_badly(self, balancer: str) -> None:
        from trimtab.spec.reader import read_bytes, to_event

        opening = (
            f"A release on port {_BAD_PORT} passes its health check, and fails a fifth of its requests.\n"
        )
        self._chapter("3. Bad release", opening)
        self._sandbox.faults.errors[_BAD_PORT], shares = 0.2, [self._new_share(balancer)]
        spec = read_bytes(self._text.replace("port: 8080", f"port: {_BAD_PORT}").encode(), "demo.yaml")

        def note_share(call: HandlerCall) -> None:
            if (call.phase, call.operation) == ("after", "ModifyListener"):
                shares.append(self._new_share(balancer))

        self._sandbox.hooks.append(note_share)
        execution = self._connection.start("reconcile", {"spec": to_event(spec)})
        with Progress(self._terminal) as progress:
            self._connection.wait(execution, progress)
        self._sandbox.wait_idle()
        self._sandbox.hooks.remove(note_share)
        self._read_back(f"its share went {', '.join(f'{one}%' for one in shares)}", shares == [0, 5, 0])
        ports = [one["Port"] for one in self._aws.elbv2.describe_target_groups()["TargetGroups"]]
        self._read_back(f"after the rollback, groups on {ports}", _BAD_PORT not in ports)

    def _new_share(self, balancer: str) -> int:
        elbv2 = self._aws.elbv2
        ports = {one["TargetGroupArn"]: one["Port"] for one in elbv2.describe_target_groups()["TargetGroups"]}
        (listener,) = elbv2.describe_listeners(ListenerArns=[self._listeners(balancer)[443]])["Listeners"]
        groups = listener["DefaultActions"][0]["ForwardConfig"]["TargetGroups"]
        weights = {ports[one["TargetGroupArn"]]: one["Weight"] for one in groups}
        return round(100 * weights.get(_BAD_PORT, 0) / sum(weights.values()))

    def interrupt_destroy(self) -> None:
        self._chapter("4. Interrupt", "A destroy starts, and someone stops it halfway.\n")
        # At real speed, or the run would be over before it could be stopped.
        self._sandbox.clock.hold()
        execution = self._connection.start("reconcile", {"action": "destroy", "name": self._spec.name})
        with Progress(self._terminal) as progress:

            def stop_at_first_wait(event: Mapping[str, Any]) -> None:
                progress(event)
                if (step := StepEnd.of(event)) and step.output.get("status") == "wait":
                    self._aws.stepfunctions.stop_execution(executionArn=execution)

            ending = self._connection.wait(execution, stop_at_first_wait)
            progress.remark(f"the execution is {ending.status}")
        self._sandbox.clock.release()
        left = self._leftovers()
        self._read_back(f"left behind: {', '.join(left)}", bool(left))

    def sweep(self) -> None:
        grace = self._sandbox.settings.grace
        self._chapter(
            "5. Sweep", "The janitor's schedule fires. It marks the orphans, and deletes nothing yet.\n"
        )
        before = self._leftovers()
        show_sweep(self._terminal, self._run_janitor())
        self._read_back(
            f"{counted(len(self._leftovers()), 'orphan')} still there", self._leftovers() == before
        )
        self._terminal.say(
            f"\nThe clock skips the grace period of {format_duration(grace)}, and the schedule fires again.\n"
        )
        self._sandbox.clock.advance(grace)
        show_sweep(self._terminal, self._run_janitor())
        left = self._leftovers()
        self._read_back(f"left behind: {', '.join(left) or 'nothing'}", not left)

    def _run_janitor(self) -> dict[str, Any]:
        with Progress(self._terminal) as progress:
            return self._connection.wait(self._sandbox.tick("janitor"), progress).result()

    def _chapter(self, title: str, opening: str) -> None:
        self._terminal.say((f"\n── {title} ".ljust(61, "─"), "bold cyan"))
        self._terminal.say(opening)

    def _read_back(self, found: str, is_expected: bool) -> None:
        if not is_expected:
            raise Unsuccessful("failed", f"The demo did not expect this: {found}")
        self._terminal.say(("Read back: ", "bold magenta"), found)

    def _send(self, bus: str, source: str, detail_type: str, detail: Mapping[str, Any]) -> str:
        """Puts an event on a bus, and returns the execution that it starts."""
        before = self._executions()
        self._aws.events.put_events(
            Entries=[
                {
                    "EventBusName": bus,
                    "Source": source,
                    "DetailType": detail_type,
                    "Detail": json.dumps(detail),
                }
            ]
        )
        started = self._executions() - before
        if not started:
            raise Unsuccessful("failed", f"The event {detail_type} started no execution")
        return started.pop()

    def _executions(self) -> set[str]:
        listed = self._aws.stepfunctions.list_executions(
            stateMachineArn=self._connection.machine_arn("reconcile")
        )
        return {one["executionArn"] for one in listed["executions"]}

    def _listeners(self, balancer: str) -> dict[int, str]:
        described = self._aws.elbv2.describe_listeners(LoadBalancerArn=balancer)["Listeners"]
        return dict(sorted((one["Port"], one["ListenerArn"]) for one in described))

    def _aliases(self) -> dict[str, str]:
        listed = self._aws.route53.list_resource_record_sets(HostedZoneId=self._sandbox.seed.zone)
        return {
            one["Name"].rstrip("."): one["AliasTarget"]["DNSName"].rstrip(".")
            for one in listed["ResourceRecordSets"]
            if "AliasTarget" in one
        }

    def _leftovers(self) -> list[str]:
        elbv2, groups = self._aws.elbv2, self._aws.ec2.describe_security_groups()["SecurityGroups"]
        return [
            *(f"record {name}" for name in self._aliases()),
            *("a load balancer" for _ in elbv2.describe_load_balancers()["LoadBalancers"]),
            *("a target group" for _ in elbv2.describe_target_groups()["TargetGroups"]),
            *("a security group" for one in groups if one["GroupName"] not in ("default", "app-servers")),
        ]
