"""`on_failure: rollback`: after a failed deploy, the last spec that converged is wanted again."""

from trimtab.engine.context import Context
from trimtab.engine.reconcile.proposing import Proposal, next_revision, prepare
from trimtab.model.errors import BadInput
from trimtab.model.requests import DEPLOYING_ACTIONS
from trimtab.store.deployments import Head

REVERT = "revert"
_DATA = ("databases", "zones")  # these stay as the failed spec has them


def revert(context: Context, head: Head) -> str | None:
    """For a head whose run has just ended. Says what it did, or why it could not. Safe to repeat."""
    failed, good, history = head.wanted, head.converged, context.store.history
    if not (failed and good) or head.status["state"] not in ("failed", "blocked"):
        return None
    if failed.number != head.status["revision"] or failed == good or good.tombstone or failed.cause == REVERT:
        return None
    tried, earlier = history.intent(head.name, failed.digest), history.intent(head.name, good.digest)
    if not (tried.spec and earlier.spec and tried.spec.get("on_failure") == "rollback"):
        return None
    if tried.spec == earlier.spec and failed.cause not in DEPLOYING_ACTIONS:
        return None
    if tried.adopt or set(tried.inherited) - set(earlier.inherited):
        return f"it is not rolled back, as revision {good.number} could delete what this one adopts"
    # Late: few runs need these, and the janitor publishes too.
    from trimtab.engine.reconcile.intents import restored
    from trimtab.spec.reader import read_data

    data = {part: earlier.spec.get(part, {}) | tried.spec[part] for part in _DATA if part in tried.spec}
    try:
        read_data(earlier.spec | data)
        compiled = restored(context, head, earlier.spec | data, earlier.facts)
    except BadInput as error:
        return f"it is not rolled back, as revision {good.number} no longer fits: {error}"
    if compiled.intent.digest == failed.digest:
        return "it is not rolled back, as only its databases or zones have changed"
    prepare(context, head.name, compiled)
    revision = next_revision(context, head, compiled, REVERT)
    if not Proposal(revision, head.order, head.version, f"{REVERT}-{failed.number}").commit(context, head):
        return None  # a newer request has come, and is wanted instead
    return f"it is rolled back: revision {revision.number} has the spec of revision {good.number} again"
