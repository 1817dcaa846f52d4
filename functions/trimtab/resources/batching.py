"""AWS refuses a whole batch for one bad member. This finds that member, and gets the rest through."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from botocore.exceptions import ClientError

from trimtab.aws import batches, error_code, error_text
from trimtab.model.errors import NotYet, TrimtabError
from trimtab.resources.failures import is_passing

T = TypeVar("T")
R = TypeVar("R")

_NAMED = 10


@dataclass
class Sent(Generic[T, R]):
    replies: list[R] = field(default_factory=list)
    refused: list[tuple[T, ClientError]] = field(default_factory=list)

    def raise_refusals(self, name: Callable[[T], str] = str) -> None:
        """Names the refused members. It is a wait if any of the refusals may pass."""
        if not self.refused:
            return
        reasons = [f"{name(member)}: {error_text(error)}" for member, error in self.refused[:_NAMED]]
        if more := len(self.refused[_NAMED:]):
            reasons.append(f"and {more} more")
        may_pass = any(is_passing(error) for _, error in self.refused)
        raise (NotYet if may_pass else TrimtabError)("; ".join(reasons))


def send_in_batches(
    send: Callable[[list[T]], R], members: Sequence[T], refusals: Collection[str], size: int | None = None
) -> Sent[T, R]:
    """Halves a batch that gets one of those error codes, until each bad member stands alone.

    Any other error is the whole call's, and is raised.
    """
    sent: Sent[T, R] = Sent()

    def attempt(batch: list[T]) -> None:
        try:
            sent.replies.append(send(batch))
        except ClientError as error:
            if error_code(error) not in refusals:
                raise
            if half := len(batch) // 2:
                attempt(batch[:half])
                attempt(batch[half:])
            else:
                sent.refused.append((batch[0], error))

    for batch in batches(members, size or len(members) or 1):
        attempt(batch)
    return sent
