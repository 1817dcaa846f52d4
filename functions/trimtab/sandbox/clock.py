"""Virtual time: real time, plus what has been skipped.

Time is skipped only while no execution is at work, and never past the next wake-up. So concurrent
executions neither speed the clock up nor outlive one another's leases. The exception is a handler's
wait for a rate limit, which advances the clock at once.
"""

import math
import threading
import time
from collections.abc import Callable

SPEED = 60


class VirtualClock:
    def __init__(self, instant: bool) -> None:
        self._instant = instant
        self._changed = threading.Condition()
        self._working = 0
        self._wake_ups: list[float] = []
        self._base = time.time()
        self._anchor = time.monotonic()

    def __call__(self) -> float:
        with self._changed:
            return self._settle()

    def advance(self, seconds: float) -> None:
        if seconds < 0:
            raise ValueError("the clock cannot go back")
        with self._changed:
            self._base = self._settle() + seconds
            self._changed.notify_all()

    def rewind(self) -> None:
        """Back to real time, for a sandbox that starts afresh."""
        with self._changed:
            self._base, self._anchor = time.time(), time.monotonic()

    def hold(self) -> None:
        """No time is skipped until the matching `release`."""
        self._add_workers(1)

    def release(self) -> None:
        self._add_workers(-1)

    def sleep(self, seconds: float, interrupted: Callable[[], bool]) -> None:
        """Gives up the caller's hold until `seconds` have passed."""
        with self._changed:
            wake_up = self._settle() + seconds
            self._wake_ups.append(wake_up)
            self.release()
            while (left := wake_up - self._settle()) > 0 and not interrupted():
                self._changed.wait(left if self._working else left / SPEED)
            self.hold()
            self._wake_ups.remove(wake_up)

    def nudge(self) -> None:
        """Makes sleepers check whether they have been interrupted."""
        with self._changed:
            self._changed.notify_all()

    def _add_workers(self, count: int) -> None:
        with self._changed:
            self._settle()
            self._working += count
            self._changed.notify_all()

    def _settle(self) -> float:
        anchor = time.monotonic()
        elapsed = anchor - self._anchor
        now = self._base + elapsed
        if not self._working:
            next_wake_up = min(self._wake_ups, default=math.inf)
            if not self._instant:
                now = max(now, min(self._base + elapsed * SPEED, next_wake_up))
            elif self._wake_ups:
                now = max(now, next_wake_up)
        self._base, self._anchor = now, anchor
        return now
