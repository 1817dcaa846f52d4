"""Makes a compiled intent the wanted revision."""

from trimtab.engine.compiling import Compiled
from trimtab.engine.context import Context
from trimtab.engine.followers import follow
from trimtab.model.requests import DEPLOYING_ACTIONS
from trimtab.model.revisions import Order, Revision
from trimtab.store.deployments import Head

ORDERED = (*DEPLOYING_ACTIONS, "destroy")


def propose(context: Context, head: Head, compiled: Compiled, cause: str, order: Order) -> Revision | None:
    """Makes an intent the wanted one, by one conditional write. None if another request won the race."""
    store, revision = context.store, next_revision(context, head, compiled, cause)
    store.history.put_intent(head.name, compiled.intent)
    follow(context, head.name, compiled.lookups)
    changes = {"wanted": revision, "fallback": head.wanted, "latest": revision.number, "order": order}
    if not store.deployments.admit(head, **changes):
        return None
    store.history.record(head.name, revision)
    return revision


def next_revision(context: Context, head: Head, compiled: Compiled, cause: str) -> Revision:
    now, spec = int(context.clock()), compiled.spec
    expires_at = None
    if spec and spec.expires_after:
        expires_at = (
            now + spec.expires_after if cause in ORDERED or not head.wanted else head.wanted.expires_at
        )
    # Only a spec or a destroy is news of what is wanted, and so evidence against newer resources.
    admitted_at = head.wanted.admitted_at if head.wanted and cause not in (*ORDERED, "expiry") else now
    return Revision(head.latest + 1, compiled.intent.digest, cause, admitted_at, spec is None, expires_at)
