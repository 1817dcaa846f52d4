"""Durations as people write them: seconds, or 90s, 15m, 24h, 7d."""

import re
from typing import Annotated

from pydantic import BeforeValidator

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
DURATION_PATTERN = r"^\s*([0-9]{1,10})(?:\.0*)?\s*([smhdSMHD]?)\s*$"


def parse_duration(value: object) -> int:
    match = re.match(DURATION_PATTERN, str(value)) if isinstance(value, int | float | str) else None
    if not match:
        raise ValueError(f"{value!r} is not a duration; write seconds, or 90s, 15m, 24h, 7d")
    return int(match[1]) * UNITS[match[2].lower() or "s"]


def format_duration(seconds: int) -> str:
    unit = next(unit for unit, size in UNITS.items() if seconds % size == 0) if seconds else "s"
    return f"{seconds // UNITS[unit]}{unit}"


def time_left(until: float, now: float) -> str:
    minutes, seconds = divmod(max(0, round(until - now)), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes:02}m" if hours else f"{minutes}m{seconds:02}s"


Duration = Annotated[int, BeforeValidator(parse_duration)]
