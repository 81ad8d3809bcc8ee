"""Times to come, as people write them: "on Friday at 3", "in 20 minutes", "tomorrow morning"."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from memory.text.times.days import Days, days_at
from memory.text.times.words import LENGTH, moved
from memory.text.times.zones import zone_named

MOST_WORDS = 12
_HOURS = {"morning": 9, "noon": 12, "midday": 12, "afternoon": 15, "evening": 19, "night": 20, "midnight": 24}
_END_OF_WORK = 17
# "At 3" on a named day is in the afternoon, and "at 7" in the morning.
_FIRST_MORNING_HOUR = 7
_LEAD = r"(?:(?:on|at|by|before|around|later) )?"
_GAP = r"(?:,? |$)"
_PARTS = [
    rf"{_LEAD}(?:{pattern}){_GAP}"
    for pattern in (
        rf"(?:in|within|after) (?:about )?(?P<length>{LENGTH})(?:'? time)?",
        rf"(?P<length>{LENGTH}) from now",
        rf"(?:in the )?(?P<part>{'|'.join(_HOURS)})",
        r"(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d))? ?(?P<half>[ap])\.?m\.?",
        r"(?P<hour>\d\d?):(?P<minute>\d\d)",
        r"(?<=\b(?:at|by) )(?P<hour>\d\d?)(?: o'clock)?",
    )
]
_Parts = dict[str, str]


def time_named(words: str, now: datetime) -> datetime | None:
    """Read words that name a time and nothing else, in the zone of `now` unless they end with another."""
    rest = " ".join(words.lower().replace("’", "'").split()).strip(",.!?:")
    parts: _Parts = {}
    while found := _day_part(rest, now.date()) or _other_part(rest):
        if parts.keys() & found[0].keys():
            return None
        parts, rest = parts | found[0], found[1]
    # "At 5 in Lisbon" may be where, not when, so a place counts as a zone only with "time" after it.
    zoned = "hour" in parts and (rest.endswith("time") or " " not in rest)
    zone = (zone_named(rest) if zoned else None) if rest else now.tzinfo
    if parts and zone and not parts.keys() >= {"length", "day"}:
        with suppress(ValueError, OverflowError):
            return _moment(parts, now.astimezone(zone))
    return None


def split_time(text: str, now: datetime) -> tuple[datetime, str] | None:
    """Find the time at the start of a text or, failing that, at its end. Return it with the rest of the text."""
    words = text.split()
    lengths = range(min(MOST_WORDS, len(words)), 0, -1)
    cuts = [*((words[:n], words[n:]) for n in lengths), *((words[-n:], words[:-n]) for n in lengths)]
    for when, rest in cuts:
        if due := time_named(" ".join(when), now):
            return due, " ".join(rest)
    return None


def _day_part(text: str, today: date) -> tuple[_Parts, str] | None:
    """Keep the words, which are read again once the zone is known."""
    text = re.sub(rf"^{_LEAD}", "", text)
    named = days_at(text, today, ahead=True)
    if named and _is_deadline(named[0], today) and (gap := re.match(_GAP, named[1])):
        return {"day": text.removesuffix(named[1])}, named[1][gap.end() :]
    return None


def _is_deadline(days: Days, today: date) -> bool:
    """In "review last week" and "call May" the words belong to the task."""
    if days.unit in ("day", "weekend"):
        return days.end > today or not days.relative
    return days.relative and days.first > today


def _other_part(text: str) -> tuple[_Parts, str] | None:
    found = next(filter(None, (re.match(pattern, text) for pattern in _PARTS)), None)
    return found and ({name: value for name, value in found.groupdict().items() if value}, text[found.end() :])


def _moment(parts: _Parts, now: datetime) -> datetime:
    today = now.date()
    if "length" in parts:
        later = moved(now, parts["length"])
        return _on(later.date(), parts, now) if "hour" in parts or "part" in parts else later
    named = days_at(parts.get("day", "today"), today, ahead=True)
    if named is None:
        raise ValueError(parts)
    days = named[0]
    day = max(days.first, today) if days.end > today else days.first
    moment = _on(day, parts, now)
    if moment > now:
        return moment
    if "day" not in parts or (days.weekly and not days.relative):
        return _on(day + timedelta(7 if days.weekly else 1), parts, now)
    # "Tonight", said late, is still to come.
    return now + timedelta(hours=1) if day == today and "hour" not in parts else moment


def _on(day: date, parts: _Parts, now: datetime) -> datetime:
    named = parts.get("day", "").removeprefix("the ")
    part = parts.get("part") or next((each for each in _HOURS if named in (f"this {each}", f"to{each}")), "")
    midnight = datetime.combine(day, time(), now.tzinfo)
    if "hour" not in parts:
        ends_a_day = named == "today" or named.startswith(("end", "eo"))
        return midnight + timedelta(hours=_HOURS.get(part) or (_END_OF_WORK if ends_a_day else _HOURS["morning"]))
    hour = int(parts["hour"])
    written = midnight.replace(hour=hour, minute=int(parts.get("minute", 0)))
    if hour > 12 or (parts["hour"].startswith("0") and "half" not in parts):
        return written
    early, late = written.replace(hour=hour % 12), written.replace(hour=hour % 12 + 12)
    if "half" in parts or part:
        return early if parts.get("half", "a" if part == "morning" else "p") == "a" else late
    return late if hour % 12 < _FIRST_MORNING_HOUR or early <= now < late else early


def time_written(when: str, now: datetime) -> datetime | None:
    """Read the time that a model wrote, in the zone of `now`."""
    with suppress(ValueError):
        if len(when) > len("YYYY-MM-DD"):
            written = datetime.fromisoformat(when)
            return written if written.tzinfo else written.replace(tzinfo=now.tzinfo)
    return time_named(when, now)
