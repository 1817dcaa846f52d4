"""Makes a failing history as short and plain as it can, within a number of replays."""

REPLAYS = 40


def shrink(steps, fails, replays=REPLAYS):
    """`fails(steps)` gives how many of the steps it took to fail in the same way, or 0 if they did not."""
    tried = []
    while len(tried) < replays:
        before = steps
        for simplify in (_without_a_deployment, _without_a_step, _with_a_plainer_step):
            # From the end, so that a success leaves the places still to be tried as they were.
            position = len(steps) - 1
            while position >= 0:
                for candidate in simplify(steps, position):
                    if candidate and candidate not in tried and len(tried) < replays:
                        tried.append(candidate)
                        if played := fails(candidate):
                            steps = candidate[:played]
                            break
                position = min(position, len(steps)) - 1
        if steps == before:
            break
    return steps


def _without_a_deployment(steps, position):
    if name := steps[position].get("to"):
        yield [step for step in steps if step.get("to") != name]


def _without_a_step(steps, position):
    if position >= 3:
        yield steps[: position - 2] + steps[position + 1 :]
    yield steps[:position] + steps[position + 1 :]


def _with_a_plainer_step(steps, position):
    step = steps[position]
    plainer = [_less(step, key) for key in ("by", "at", "times") if key in step]
    if len(settings := step.get("set", {})) > 1:
        plainer += [step | {"set": _less(settings, key)} for key in settings]
    for one in plainer:
        yield [*steps[:position], one, *steps[position + 1 :]]


def _less(mapping, key):
    return {other: value for other, value in mapping.items() if other != key}
