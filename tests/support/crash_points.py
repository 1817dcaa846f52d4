"""Which writes a crash test dies at: all of them, or with `make test-crash EVERY=3` every third."""

import itertools
import os
import zlib

EVERY = int(os.environ.get("CRASH_EVERY", "1"))


def crash_points(scenario, phase):
    """Each scenario and phase starts at another offset."""
    return itertools.count(1 + zlib.crc32(f"{scenario} {phase}".encode()) % EVERY, EVERY)
