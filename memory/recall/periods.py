"""The period that a question names, read in the asker's time zone."""

import calendar
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_COUNTS = {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 4} | {
    word: number
    for number, word in enumerate("one two three four five six seven eight nine ten".split(), 1)  # noqa: SIM905
}
# The month in which each begins, north of the equator.
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}

_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b\.?)"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_COUNT = rf"(?:a )?(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})(?: of)?"
_UNIT = r"(?P<unit>day|week|month|year)s?"

_Days = tuple[date, date]
_Parts = dict[str, str]


@dataclass(frozen=True)
class Period:
    """From `start` up to `end`, in seconds since 1970."""

    start: float
    end: float


def period_in(text: str, now: datetime) -> tuple[Period | None, str]:
    """Return the first period that a text names, and the text without those words."""
    for pattern, read in _FORMS if _CUE.search(text.lower()) else ():
        for found in pattern.finditer(text):
            parts = {name: value.lower() for name, value in found.groupdict().items() if value}
            with suppress(ValueError, OverflowError):  # 31 February, or a version number.
                start, end = (datetime.combine(day, time(), now.tzinfo).timestamp() for day in read(parts, now.date()))
                if "since" in parts:
                    end = max(end, now.timestamp())
                return Period(start, end), f"{text[: found.start()]}{text[found.end() :]}"
    return None, text


def _span(start: date, unit: str, count: int = 1) -> _Days:
    return start, _shift(start, unit, count)


def _shift(day: date, unit: str, count: int) -> date:
    steps = {"day": relativedelta(days=1), "week": relativedelta(weeks=1), "month": relativedelta(months=1)}
    return day + steps.get(unit, relativedelta(years=1)) * count


def _start_of(unit: str, day: date) -> date:
    starts = {"week": day - timedelta(day.weekday()), "month": day.replace(day=1), "year": date(day.year, 1, 1)}
    return starts.get(unit, day)


def _latest(parts: _Parts, today: date, month: int, day: int = 1) -> date:
    """Without a year, a date is the latest such one that has begun."""
    if "year" in parts:
        return date(int(parts["year"]), month, day)
    return date(today.year - ((month, day) > (today.month, today.day)), month, day)


def _month_number(name: str) -> int:
    return int(name) if name.isdigit() else [month[:3] for month in _MONTHS].index(name[:3]) + 1


def _day(parts: _Parts, today: date) -> _Days:
    return _span(_latest(parts, today, _month_number(parts["month"]), int(parts["day"])), "day")


def _numeric_day(parts: _Parts, today: date) -> _Days:
    """Slashes put the month first and dots the day, unless the numbers or the calendar rule that out."""
    one, two = int(parts["one"]), int(parts["two"])
    readings = [(one, two), (two, one)] if parts["mark"] == "/" else [(two, one), (one, two)]
    days = [date(int(parts["year"]), month, day) for month, day in readings if month <= len(_MONTHS)]
    return _span(min(days, key=lambda day: day > today), "day")


def _month(parts: _Parts, today: date) -> _Days:
    start = _latest(parts, today, _month_number(parts["month"]))
    if parts.get("which") == "last" and start == today.replace(day=1):
        start = _shift(start, "year", -1)
    length = calendar.monthrange(start.year, start.month)[1]
    part = parts.get("part", "").split(" ")[0]
    first, days = {
        **dict.fromkeys(("early", "beginning", "start", "first"), (0, 10)),
        **dict.fromkeys(("mid", "middle", "second", "third"), (7, 15)),
        **dict.fromkeys(("late", "end", "last"), (length - 10, 10)),
    }.get(part, (0, length))
    return _span(start + timedelta(first), "day", days)


def _season(parts: _Parts, today: date) -> _Days:
    start = _latest(parts, today, _SEASONS[parts["season"]])
    if parts.get("which") == "last" and today < _shift(start, "month", 3):
        start = _shift(start, "year", -1)
    return _span(start, "month", 3)


def _year(parts: _Parts, _today: date) -> _Days:
    return _span(date(int(parts["year"]), 1, 1), "year")


def _near_day(parts: _Parts, today: date) -> _Days:
    back = 2 if "before" in parts["name"] else int(parts["name"] in ("yesterday", "last night"))
    return _span(today - timedelta(back), "day")


def _weekday(parts: _Parts, today: date) -> _Days:
    weekend = parts["name"] == "weekend"
    back = (today.weekday() - _WEEKDAYS.index("saturday" if weekend else parts["name"])) % 7
    if parts.get("which") in ("last", "past") and back <= weekend:
        back += 7
    return _span(today - timedelta(back), "day", 1 + weekend)


def _count(parts: _Parts) -> int:
    count = parts.get("count", "1")
    return _COUNTS.get(count) or int(count)


def _ago(parts: _Parts, today: date) -> _Days:
    middle = _shift(today, parts["unit"], -_count(parts))
    slack = {"day": 0, "week": 3, "month": 15, "year": 180}[parts["unit"]]
    return middle - timedelta(slack), middle + timedelta(slack + 1)


def _recent(parts: _Parts, today: date) -> _Days:
    return _shift(today, parts["unit"], -_count(parts)), today + timedelta(1)


def _calendar_unit(parts: _Parts, today: date) -> _Days:
    unit = parts["unit"]
    return _span(_shift(_start_of(unit, today), unit, -(parts["which"] == "last")), unit)


_PART = r"(?P<part>early|mid|late|(?:beginning|start|middle|end|(?:first|second|third|last) week(?:end)?) of)[ -]"
_PATTERNS: list[tuple[str, Callable[[_Parts, date], _Days]]] = [
    (rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)", _day),
    (rf"(?P<one>\d\d?)(?P<mark>[-/.])(?P<two>\d\d?)(?P=mark){_YEAR}", _numeric_day),
    (rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _day),
    (rf"{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?", _day),
    (rf"(?:{_PART})?{_MONTH},? (?:of )?{_YEAR}", _month),
    (rf"(?:{_PART}|(?P<which>in|during|last|this|(?<=since)) ?){_MONTH}", _month),
    (rf"(?P<season>{'|'.join(_SEASONS)}) (?:of )?{_YEAR}", _season),
    (rf"(?P<which>last|this) (?P<season>{'|'.join(_SEASONS)})", _season),
    (
        r"(?P<name>day before yesterday|yesterday|last night|today|tonight|this (?:morning|afternoon|evening))",
        _near_day,
    ),
    (rf"(?P<which>last|past|on|this|over the|(?<=since)) ?(?P<name>{'|'.join(_WEEKDAYS)}|weekend)", _weekday),
    (rf"{_COUNT} {_UNIT} (?:ago|back)", _ago),
    (rf"(?:the last|past) (?:{_COUNT} )?{_UNIT}", _recent),
    (rf"(?P<which>last|this) {_UNIT}", _calendar_unit),
    (rf"(?:in|during|(?<=since)) ?{_YEAR}", _year),
]
# Every form has one of these, and most questions have none.
_CUE = re.compile("|".join([r"\d|day|night|week|month|year|this", *_SEASONS, *(month[:3] for month in _MONTHS)]))
_FORMS = [
    (re.compile(rf"\b(?:(?P<since>since) ?|(?:on|in|during) )?(?:the )?(?:{pattern})(?!\w)", re.IGNORECASE), read)
    for pattern, read in _PATTERNS
]
