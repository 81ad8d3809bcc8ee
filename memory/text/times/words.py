"""The months, weekdays, counts and units, and lengths of time made of them."""

import re
from datetime import UTC, datetime, timedelta

from dateutil.relativedelta import relativedelta

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
# The month in which each begins, north of the equator.
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
COUNTS: dict[str, float] = {
    **{word: number for number, word in enumerate(_NUMBERS, 1)},
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
    "a": 1,
    "an": 1,
    "half a": 0.5,
    "half an": 0.5,
    "couple": 2,
    "couple of": 2,
    "a couple": 2,
    "a couple of": 2,
    "few": 3,
    "a few": 3,
    "several": 4,
}
_UNITS = {
    "second": "s sec secs",
    "minute": "m min mins",
    "hour": "h hr hrs",
    "day": "d",
    "week": "w",
    "month": "mo",
    "year": "yr yrs",
}
_UNIT_OF = {word: unit for unit, short in _UNITS.items() for word in (unit, f"{unit}s", *short.split())}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600}

MONTH = rf"(?:{'|'.join(MONTHS)}|(?:{'|'.join(month[:3] for month in MONTHS)}|sept)\b\.?)"
WEEKDAY = rf"(?:{'|'.join(WEEKDAYS)})"
SHORT_WEEKDAY = rf"(?:{'|'.join(day[:3] for day in WEEKDAYS)}|tues|thurs?)"
COUNT = rf"(?:\d{{1,6}}(?:\.\d{{1,6}})?|{'|'.join(sorted(COUNTS, key=len, reverse=True))})"
_PIECE = rf"({COUNT})(?:(?<=\d) ?| )({'|'.join(sorted(_UNIT_OF, key=len, reverse=True))})(?![a-z])"
# "20 minutes", "1h30m", "two weeks and a day".
LENGTH = rf"{_PIECE}(?:(?:,? and |,? ?){_PIECE}){{0,4}}"


def number_of(name: str, names: list[str]) -> int:
    """Return the place of a month or weekday, whole or shortened, from 0."""
    return [each[:3] for each in names].index(name[:3])


def count_of(words: str) -> float:
    """Read a `COUNT`."""
    return COUNTS.get(words) or float(words)


def step(unit: str, count: float = 1) -> relativedelta:
    """Return so many days, weeks, months or years."""
    if unit in ("day", "week"):
        return relativedelta() + timedelta(days=count * (7 if unit == "week" else 1))
    months = count * (12 if unit == "year" else 1)
    return relativedelta(months=int(months), days=round((months - int(months)) * 30))


def moved(time: datetime, length: str, sign: int = 1) -> datetime:
    """Add a `LENGTH`. Hours are elapsed time, while days keep the time on the clock across a change of summer time."""
    for number, word in re.findall(_PIECE, length):
        unit, count = _UNIT_OF[word], sign * count_of(number)
        if unit in _SECONDS:
            time = (time.astimezone(UTC) + timedelta(seconds=count * _SECONDS[unit])).astimezone(time.tzinfo)
        else:
            time += step(unit, count)
    return time
