"""The days that words name: the one grammar under periods, deadlines and statements.

Words that leave it open, such as "Friday" or "3 May", are the next such when read `ahead`, and otherwise the latest.
"""

import calendar
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from memory.text.times import words
from memory.text.times.words import MONTHS, SEASONS, WEEKDAYS, count_of, number_of, step


@dataclass(frozen=True)
class Days:
    """From `first` up to `end`."""

    first: date
    end: date
    # A day, weekend, week, month or year; empty for any other stretch.
    unit: str = ""
    # Named by its distance from today, and not by the calendar.
    relative: bool = False
    # Named by a weekday that may as well be next week's.
    weekly: bool = False
    # How many days to either side may be meant.
    margin: int = 0


class _Said(NamedTuple):
    parts: dict[str, str]
    today: date
    ahead: bool

    def __call__(self, part: str) -> str:
        return self.parts.get(part, "")


def days_at(text: str, today: date, *, ahead: bool) -> tuple[Days, str] | None:
    """Read the days with which a text starts, where days are expected. Return them with the rest of the text."""
    for form in _FORMS:
        if found := _compiled(rf"(?:the (?!{words.SHORT_WEEKDAY}\b))?(?:{form.pattern})").match(text):
            return (days, text[found.end() :]) if (days := _read(form, found, today, ahead)) else None
    return None


def days_in(text: str, today: date, *, ahead: bool) -> Iterator[tuple[Days, re.Match[str]]]:
    """Find days in running text, the most exact forms first. A match's group `lead` is the preposition before them."""
    for form in _FORMS if _CUE.search(text.lower()) else ():
        if form.lead is not None:
            for found in _compiled(rf"\b(?P<lead>{form.lead})(?:{form.pattern})").finditer(text):
                if days := _read(form, found, today, ahead):
                    yield days, found


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"{pattern}(?!\w)", re.IGNORECASE)


def _read(form: "_Form", found: re.Match[str], today: date, ahead: bool) -> Days | None:
    parts = {name: value.lower() for name, value in found.groupdict().items() if value}
    with suppress(ValueError, OverflowError, KeyError):  # 31 February, or a version number.
        return form.read(_Said(parts, today, ahead))
    return None


def _one(unit: str, first: date, *, relative: bool = False) -> Days:
    return Days(first, first + step(unit), unit, relative)


def _start_of(unit: str, day: date) -> date:
    starts = {"week": day - timedelta(day.weekday()), "month": day.replace(day=1), "year": date(day.year, 1, 1)}
    return starts.get(unit, day)


def _nearest(said: _Said, of_year: Callable[[int], Days]) -> Days:
    """Without a year, take the next that exists and is not over, or the latest that has begun."""
    if said("year"):
        return of_year(int(said("year")))
    today, which = said.today, said("which")
    ahead = which == "next" or (said.ahead and which != "last")
    for years in range(-1, 9):
        with suppress(ValueError):
            days = of_year(today.year + (years if ahead else -years))
            fits = {"last": days.end <= today, "next": days.first > today}
            if fits.get(which, days.end > today if ahead else days.first <= today):
                return days
    raise ValueError(said.parts)


def _month_number(name: str) -> int:
    return int(name) if name.isdigit() else number_of(name, MONTHS) + 1


def _date(said: _Said) -> Days:
    return _nearest(said, lambda year: _one("day", date(year, _month_number(said("month")), int(said("day")))))


def _numeric_date(said: _Said) -> Days:
    """Slashes put the month first and dots the day, unless the numbers or the calendar rule that out."""
    one, two = int(said("one")), int(said("two"))
    readings = [(one, two), (two, one)] if said("mark") == "/" else [(two, one), (one, two)]
    days = [date(int(said("year")), month, day) for month, day in readings if month <= len(MONTHS)]
    return _one("day", min(days, key=lambda day: day < said.today if said.ahead else day > said.today))


def _day_of_month(said: _Said) -> Days:
    for months in range(3):
        with suppress(ValueError):
            month = _start_of("month", said.today) + step("month", months if said.ahead else -months)
            day = month.replace(day=int(said("day")))
            if day == said.today or (day > said.today) == said.ahead:
                return _one("day", day)
    raise ValueError(said.parts)


def _month(said: _Said) -> Days:
    month = _nearest(said, lambda year: _one("month", date(year, _month_number(said("month")), 1)))
    if not said("part"):
        return month
    length = calendar.monthrange(month.first.year, month.first.month)[1]
    skipped, days = {
        **dict.fromkeys(("early", "beginning", "start", "first"), (0, 10)),
        **dict.fromkeys(("mid", "middle", "second", "third"), (7, 15)),
        **dict.fromkeys(("late", "end", "last"), (length - 10, 10)),
    }[said("part").split(" ")[0]]
    return Days(month.first + timedelta(skipped), month.first + timedelta(skipped + days))


def _season(said: _Said) -> Days:
    def of_year(year: int) -> Days:
        first = date(year, SEASONS[said("season")], 1)
        return Days(first, first + step("month", 3))

    return _nearest(said, of_year)


def _year(said: _Said) -> Days:
    return _one("year", date(int(said("year")), 1, 1))


def _near_day(said: _Said) -> Days:
    return _one("day", said.today + timedelta(_NEAR_DAYS[said("name")]), relative=True)


def _weekday(said: _Said) -> Days:
    """Read a weekday or a weekend. "This Friday" is this week's, unless that is over and the words are read ahead."""
    today, which, weekend = said.today, said("which"), said("name") == "weekend"
    week, length = timedelta(weeks=1), timedelta(1 + weekend)
    first = _start_of("week", today) + timedelta(number_of("saturday" if weekend else said("name"), WEEKDAYS))
    over = first + length <= today
    if said("week"):
        first += week * _WAYS[said("week")]
    elif which in ("last", "past", "this past"):
        first -= week * (not over)
    elif which in ("next", "this coming"):
        first += week * (first <= today)
    elif said.ahead:
        first += week * over
    elif not which:
        first -= week * (first > today)
    weekly = not (weekend or said("week")) and which in ("", "this")
    return Days(first, first + length, "weekend" if weekend else "day", bool(which or said("week")), weekly)


def _ago(said: _Said) -> Days:
    unit = said("unit")
    day = said.today - step(unit, count_of(said("count")))
    return replace(_one("day", day, relative=True), unit=unit, margin=_MARGIN_DAYS[unit])


def _recent(said: _Said) -> Days:
    return Days(said.today - step(said("unit"), count_of(said("count") or "a")), said.today + timedelta(1), "", True)


def _coming(said: _Said) -> Days:
    return Days(said.today, said.today + step(said("unit"), count_of(said("count") or "a")) + timedelta(1), "", True)


def _calendar_unit(said: _Said) -> Days:
    unit = said("unit")
    return _one(unit, _start_of(unit, said.today) + step(unit, _WAYS[said("which")]), relative=True)


def _end_of(said: _Said) -> Days:
    """The working week ends on Friday."""
    unit = said("unit") or {"d": "day", "w": "week"}[said("initial")]
    if unit == "week":
        return _weekday(_Said({"name": "friday", "which": "this"}, said.today, ahead=True))
    return _one("day", _start_of(unit, said.today) + step(unit) - timedelta(1), relative=True)


_WAYS = {"last": -1, "this": 0, "next": 1}
_MARGIN_DAYS = {"day": 0, "week": 3, "month": 15, "year": 180}
_NEAR_DAYS = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    **dict.fromkeys(("yesterday", "last night"), -1),
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
    **dict.fromkeys(("tomorrow", "tmrw"), 1),
}
_MONTH = rf"(?P<month>{words.MONTH})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|2\d)\d\d)"
_COUNT = rf"(?P<count>{words.COUNT})"
_UNIT = r"(?P<unit>day|week|month|year)s?"
_WAY = r"(?:last|this|next)"
_WHICH = r"(?P<which>this past|this coming|last|past|this|next)"
_ANY_WEEKDAY = rf"(?:{words.WEEKDAY}|{words.SHORT_WEEKDAY})"
_ON_WEEKDAY = rf"(?:{_ANY_WEEKDAY},? (?:the )?)?"
_SEASON = rf"(?P<season>{'|'.join(SEASONS)})"
_PART = r"(?P<part>early|mid|late|(?:beginning|start|middle|end|(?:first|second|third|last) week(?:end)?) of)[ -]"
_IN = r"(?:since|in|during) "


class _Form(NamedTuple):
    pattern: str
    read: Callable[[_Said], Days]
    # What stands before it in running text. None if it is too easily something else there.
    lead: str | None = r"(?:(?:since|on|in|during) )?(?:the )?"


_FORMS = [
    _Form(rf"{_ON_WEEKDAY}{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)", _date),
    _Form(rf"(?P<one>\d\d?)(?P<mark>[-/.])(?P<two>\d\d?)(?P=mark){_YEAR}", _numeric_date),
    _Form(rf"{_ON_WEEKDAY}{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _date),
    _Form(rf"{_ON_WEEKDAY}{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?", _date),
    _Form(rf"(?:{_PART})?{_MONTH},? (?:of )?{_YEAR}", _month),
    _Form(rf"(?:{_PART}|(?P<which>{_WAY}) ){_MONTH}", _month),
    _Form(_MONTH, _month, _IN),
    _Form(rf"{_SEASON} (?:of )?{_YEAR}", _season),
    _Form(rf"(?P<which>{_WAY}) {_SEASON}", _season),
    _Form(rf"(?P<name>{'|'.join(_NEAR_DAYS)})", _near_day),
    _Form(rf"(?P<name>{words.WEEKDAY}),? (?:of )?(?P<week>{_WAY}) week", _weekday),
    _Form(rf"(?P<week>{_WAY}) week,? (?:on )?(?P<name>{words.WEEKDAY})", _weekday),
    _Form(rf"{_WHICH} (?P<name>{words.WEEKDAY}|weekend)", _weekday),
    _Form(rf"{_ON_WEEKDAY}(?<=the )(?P<day>\d\d?)(?:st|nd|rd|th)", _day_of_month, None),
    _Form(rf"(?P<name>{words.WEEKDAY}|weekend)", _weekday, r"(?:since|on|over the|on the) "),
    _Form(rf"(?:{_WHICH} )?(?P<name>{words.SHORT_WEEKDAY})(?:,? (?P<week>{_WAY}) week)?", _weekday, None),
    _Form(rf"{_COUNT} {_UNIT} (?:ago|back)", _ago),
    _Form(rf"(?:(?<=the )last|past) (?:{_COUNT} )?{_UNIT}", _recent),
    _Form(rf"(?<=the )next (?:{_COUNT} )?{_UNIT}", _coming, r"for the "),
    _Form(rf"end of (?:the |this )?{_UNIT}|eo(?P<initial>[dw])", _end_of, None),
    _Form(rf"(?P<which>{_WAY}) (?P<unit>week|month|year)", _calendar_unit),
    _Form(r"(?P<year>(?:19|20)\d\d)", _year, _IN),
]
# Every form has one of these, and most questions have none.
_CUE = re.compile("|".join([r"\d|day|night|week|month|year|this|tomorrow|tmrw", *SEASONS, *(m[:3] for m in MONTHS)]))
