"""Times gone by: the period that a question names, and the time since which someone was away."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from memory.text.times.days import Days, days_at, days_in
from memory.text.times.words import LENGTH, moved


@dataclass(frozen=True)
class Period:
    """From `start` up to `end`, in seconds since 1970."""

    start: float
    end: float


def period_in(text: str, now: datetime) -> tuple[Period | None, str]:
    """Return the most exact period that a text names, and the text without those words."""
    for days, found in days_in(text, now.date(), ahead=False):
        with suppress(ValueError, OverflowError):
            start, end = (each.timestamp() for each in _bounds(days, now))
            if found["lead"].lower().startswith("since"):
                end = max(end, now.timestamp())
            return Period(start, end), f"{text[: found.start()]}{text[found.end() :]}"
    return None, text


def time_past(words: str, now: datetime) -> datetime | None:
    """Read words that name a time and nothing else: "8h", "3 days ago", "Monday", "2025-03-01T08:00"."""
    text = " ".join(words.casefold().split()).removeprefix("since ")
    with suppress(ValueError, OverflowError):
        if found := re.fullmatch(rf"(?:(?:the )?(?:last|past) )?(?P<length>{LENGTH})(?: ago)?", text):
            return moved(now, found["length"], -1)
        if re.match(r"\d{4}-\d\d-\d\d[t ]\d", text):
            written = datetime.fromisoformat(text.upper())
            return written if written.tzinfo else written.replace(tzinfo=now.tzinfo)
        if (named := days_at(text, now.date(), ahead=False)) and not named[1]:
            return _bounds(named[0], now)[0]
    return None


def _bounds(days: Days, now: datetime) -> tuple[datetime, datetime]:
    margin = timedelta(days.margin)
    return datetime.combine(days.first - margin, time(), now.tzinfo), datetime.combine(
        days.end + margin, time(), now.tzinfo
    )
