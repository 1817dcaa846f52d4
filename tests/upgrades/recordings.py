"""What a release wrote to AWS and to its table, and how to put that into a new sandbox.

A recording holds each write with its reply, and the table and the execution's state after each step.
To record a release, run `RECORD=<its number> pytest -m "" tests/upgrades/test_carrying_on.py` on its commit.
"""

import base64
import json
import re
import zlib

from tests.support.proxy import PLUMBING


class Recorder:
    def __init__(self, trimtab):
        self.trimtab, self.writes, self.moments = trimtab, [], []
        self._table, self._seen = trimtab.sandbox.client("dynamodb"), []
        events = trimtab.sandbox._functions._session.events
        events.register("after-call", self._note_write)
        trimtab.sandbox._functions._handlers.clear()  # their clients were made without that hook

    def _note_write(self, model, parsed, context, **_):
        service = model.service_model.service_name
        is_write = not model.name.startswith(("Describe", "Get", "List"))
        if is_write and service not in PLUMBING and "Error" not in parsed:
            reply = {key: value for key, value in parsed.items() if key != "ResponseMetadata"}
            call = [service, model.name, context["sandbox_params"], reply]
            self.writes.append(json.loads(json.dumps(call, default=str)))

    def follow_steps(self):
        def wrapper(function, event, proceed):
            state = proceed()
            if "run" in state and event["step"] != "Publish":
                self.note_moment(event["step"], execution=event["execution"], state=state)
            return state

        self.trimtab.sandbox.wrappers.append(wrapper)

    def note_moment(self, after, **run):
        items = [_as_text(item) for item in self._table.scan(TableName="trimtab")["Items"]]
        fresh, self._seen = [item for item in items if item not in self._seen], items
        time = self.trimtab.sandbox.clock()
        self.moments.append({"after": after, "time": time, "writes": len(self.writes), "items": fresh, **run})

    def save(self, path):
        def lines(items):
            return "[\n" + ",\n".join(map(json.dumps, items)) + "\n]"

        seed = json.dumps(vars(self.trimtab.seed))
        path.write_text(
            f'{{"seed": {seed},\n"writes": {lines(self.writes)},\n"moments": {lines(self.moments)}}}\n'
        )


def _as_text(item):
    return {name: {"B": base64.b64encode(v["B"]).decode()} if "B" in v else v for name, v in item.items()}


class Replay:
    """AWS chooses new ids for what is made again, so each old id is swapped for its new one."""

    def __init__(self, trimtab, recording):
        self.trimtab, self.recording, self.ids = trimtab, recording, {}
        assert recording["seed"]["vpc"] == trimtab.seed.vpc, "derived names depend on the VPC's id"
        self._pair(recording["seed"], vars(trimtab.seed))

    def up_to(self, index, swaps=()):
        """Returns that moment."""
        sandbox, moments = self.trimtab.sandbox, self.recording["moments"][: index + 1]
        self.ids.update(swaps)
        for service, operation, params, reply in self.recording["writes"][: moments[-1]["writes"]]:
            self._pair(reply, sandbox.client(service)._make_api_call(operation, self._swapped(params)))
        for item in (item for moment in moments for item in moment["items"]):
            stored = {name: self._attribute(value) for name, value in item.items()}
            sandbox.client("dynamodb").put_item(TableName="trimtab", Item=stored)
        sandbox.clock.advance(max(0, moments[-1]["time"] - sandbox.clock()))
        return self._swapped(moments[-1])

    def _pair(self, old, new):
        if isinstance(old, dict):
            for key in old.keys() & new.keys():
                self._pair(old[key], new[key])
        elif isinstance(old, list):
            for pair in zip(old, new, strict=False):
                self._pair(*pair)
        elif isinstance(new, str) and old != new:
            old, new = (one.removeprefix("/hostedzone/") for one in (old, new))
            self.ids |= {old.lower(): new.lower(), old: new}

    def _attribute(self, value):
        if "B" not in value:
            return self._swapped(value)
        document = json.loads(zlib.decompress(base64.b64decode(value["B"])))
        return {"B": zlib.compress(json.dumps(self._swapped(document)).encode())}

    def _swapped(self, value):
        pattern = "|".join(map(re.escape, sorted(self.ids, key=len, reverse=True)))
        return json.loads(re.sub(pattern, lambda old: self.ids[old[0]], json.dumps(value)))
