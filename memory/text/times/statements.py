"""The dates in a statement, read against the time of the message that holds it."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from memory.text.times.days import Days, days_at, days_in

_UNTIL = re.compile(r"\b(?:until|till|til|through|thru) |\bfor (?=the next )", re.IGNORECASE)
_THIS = re.compile(r"\b(?:this|all|rest of the) (?P<unit>week|month)(?:end)?\b", re.IGNORECASE)
_ONGOING = re.compile(r"\b(?:\w+ing|i'?m|am|are|we're|away|off|out)\b", re.IGNORECASE)
_CHANGED = re.compile(r"\b(?:\w+ed|got|bought|became|starting|moving|joining)\b", re.IGNORECASE)
_PAST = re.compile(r"\b(?:was|were|had|\w{3,}ed)\b")
_LONGEST_DATE_CHARS = 80


def expiry(sentence: str, said: datetime) -> datetime | None:
    """Return when a temporary fact stops holding, by the speaker's words."""
    with suppress(ValueError, OverflowError):
        end = _end(sentence, said.date())
        if end and end > said.date():
            return datetime.combine(end, time(), said.tzinfo)
    return None


def _end(sentence: str, today: date) -> date | None:
    for until in _UNTIL.finditer(sentence):
        words = sentence[until.end() : until.end() + _LONGEST_DATE_CHARS]
        whole = re.sub(r"(?i)^(?:the )?end of ", "", words)
        if named := days_at(words, today, ahead=True) or days_at(whole, today, ahead=True):
            days = named[0]
            # "Lived there until May" is over already.
            if not (days.relative or days.weekly) and _PAST.search(sentence) and not _ONGOING.search(sentence):
                return None
            return days.end + timedelta(weeks=days.weekly and not days.relative and days.first == today)
    if (this := _THIS.search(sentence)) and _ONGOING.search(sentence) and not _CHANGED.search(sentence):
        named = days_at(f"this {this['unit']}", today, ahead=True)
        return named[0].end if named else None
    return None


def with_absolute_dates(text: str, said: datetime) -> str:
    """Replace "tomorrow", "last week" and their like with the dates that they meant."""
    pieces, read = list(text), bytearray(len(text))
    for days, found in days_in(text, said.date(), ahead=True):
        start, end = found.span()
        if any(read[start:end]):
            continue
        read[start:end] = b"\1" * (end - start)
        if days.relative and days.unit and text[end : end + 1] not in ("'", "’"):
            preposition, spelt = _spell(days)
            since = found["lead"].lower().startswith("since")
            pieces[start:end] = [f"{found['lead'][:5] if since else preposition} {spelt}", *[""] * (end - start - 1)]
    return "".join(pieces)


def _spell(days: Days) -> tuple[str, str]:
    first = days.first
    day = f"{first.day} {first:%B %Y}"
    return {
        "day": ("on", day),
        "weekend": ("on", f"the weekend of {day}"),
        "week": ("in", f"the week of {day}"),
        "month": ("in", f"{first:%B %Y}"),
        "year": ("in", f"{first.year}"),
    }[days.unit]
