"""Work that AWS finishes later. It happens once the clock has passed it, and never makes the clock skip."""

import heapq
import itertools
from collections.abc import Callable

from trimtab.model.clock import Clock


class Timeline:
    """Use it under the moto lock."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._order = itertools.count()
        self._pending: list[tuple[float, int, Callable[[], None]]] = []

    def later(self, seconds: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._pending, (self._clock() + seconds, next(self._order), action))

    def catch_up(self) -> None:
        while self._pending and self._pending[0][0] <= self._clock():
            heapq.heappop(self._pending)[2]()

    def clear(self) -> None:
        self._pending.clear()
