"""Reads English dates and times. Every function takes the speaker's present time, and reads in its zone."""

from memory.text.times.deadlines import MOST_WORDS, split_time, time_named, time_written
from memory.text.times.periods import Period, period_in, time_past
from memory.text.times.statements import expiry, with_absolute_dates
from memory.text.times.zones import zone_named

__all__ = [
    "MOST_WORDS",
    "Period",
    "expiry",
    "period_in",
    "split_time",
    "time_named",
    "time_past",
    "time_written",
    "with_absolute_dates",
    "zone_named",
]
