"""The weather's dice. A throw follows from the seed and its subject, whatever other threads are doing."""

import random
import re
from collections import Counter

from trimtab.sandbox.account import Account
from trimtab.sandbox.controls import Span

# Ids, nonces and the numbers in DNS names differ from run to run.
_RANDOM_PART = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{8,}|[0-9A-Z]{12,}")


class _Throws(Counter[str]):
    """How often each subject has come up."""


class Dice:
    def __init__(self, account: Account, *subject: object) -> None:
        stable = _RANDOM_PART.sub("", repr(subject))
        throws = account.memory(_Throws)
        throws[stable] += 1
        self._random = random.Random(f"{account.weather.seed} {throws[stable]} {stable}")

    def happens(self, share: float) -> bool:
        return self._random.random() < share

    def count(self, tries: int, share: float) -> int:
        return sum(self.happens(share) for _ in range(tries)) if share else 0

    def seconds(self, span: Span) -> float:
        return self._random.uniform(*span) if isinstance(span, tuple) else span
