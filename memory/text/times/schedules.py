"""Times that repeat: an RFC 5545 rule, followed on the wall clock of one time zone."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from dateutil.rrule import rrulestr
from dateutil.tz import tzlocal

from memory.errors import MnemobotError
from memory.text.times.deadlines import split_time, time_named

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_CODES = [day[:2].upper() for day in DAYS]
_UNITS = {"HOURLY": "hour", "DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
_WORKDAYS = ",".join(_CODES[:5])
_SHORTEST_MONTH = 28
_DAY = f"(?:{'|'.join(_CODES)})"
_ANY_RULE = {
    "FREQ": "|".join(_UNITS),
    "INTERVAL": r"[1-9]\d?",
    "COUNT": r"[1-9]\d{0,3}",
    "UNTIL": r"\d{8}(?:T\d{6}Z?)?",
}
# dateutil searches to the year 9999 for a day that never comes, so only parts that always find one are taken.
_BY_FREQUENCY = {
    "WEEKLY": {"BYDAY": f"{_DAY}(?:,{_DAY}){{0,6}}"},
    "MONTHLY": {
        "BYDAY": rf"(?:[1-4]|-1){_DAY}(?:,(?:[1-4]|-1){_DAY}){{0,3}}",
        "BYMONTHDAY": r"(?:-1|[1-9]|[12]\d|3[01])(?:,(?:-1|[1-9]|[12]\d|3[01])){0,3}",
    },
}
# The model's `when` gives these already.
_IMPLIED = ("BYHOUR", "BYMINUTE", "BYSECOND", "WKST")
_NAMED_DAY = "(?:" + "|".join(f"{day[:3]}(?:{day[3:]}s?)?" for day in DAYS) + ")"
# How a command says it.
_TYPED = (
    rf"(?:(?P<adverb>{'|'.join(_UNITS)})|(?:every|each) (?:(?P<other>other )|(?P<interval>\d+) )?"
    rf"(?:(?P<workdays>weekday)|(?P<unit>minute|{'|'.join(_UNITS.values())})s?|(?P<part>morning|afternoon|evening|night)"
    rf"|(?P<days>{_NAMED_DAY}(?:(?:,? and |, ?){_NAMED_DAY})*)))"
)
_AT_AN_END = [re.compile(pattern, re.IGNORECASE) for pattern in (rf"^{_TYPED}(?![\w'’])", rf"\b{_TYPED}$")]
_BEFORE_MORE = re.compile(rf" {_TYPED} ", re.IGNORECASE)


class ScheduleError(MnemobotError):
    """A repetition cannot be followed."""

    def __init__(self) -> None:
        super().__init__(
            "I can repeat every so many hours, days, weeks, months or years, on days of the week, or on days of the "
            'month, as in "every Monday 9am". It must have a time still to come.'
        )


@dataclass(frozen=True)
class Schedule:
    """A rule, and its first time, whose zone and time of day every later one keeps."""

    rule: str
    start: datetime

    @classmethod
    def of(cls, rule: str, start: datetime, now: datetime) -> "Schedule":
        """Check a rule, and begin it at its first time from `start` on."""
        parts = _checked(rule, start)
        try:
            first = cls(_joined(parts | {"INTERVAL": "1"}), start.replace(microsecond=0))
            begins = first.after(start - timedelta(seconds=1))
            # The start then names the day, so that moving it moves the day too.
            if begins and parts.get("BYDAY") in _CODES:
                del parts["BYDAY"]
            if begins and (schedule := cls(_joined(parts), begins.astimezone(start.tzinfo))).after(now):
                return schedule
        except (ValueError, OverflowError) as error:
            raise ScheduleError from error
        raise ScheduleError

    @classmethod
    def read(cls, stored: str) -> "Schedule":
        """Read what `stored` wrote."""
        rule, start, zone = stored.split()
        return cls(rule, datetime.fromisoformat(start).replace(tzinfo=_zone_called(zone)))

    @property
    def stored(self) -> str:
        return f"{self.rule} {self.start:%Y-%m-%dT%H:%M:%S} {_name_of(self.start)}"

    @property
    def is_hourly(self) -> bool:
        return _parts(self.rule)["FREQ"] == "HOURLY"

    def after(self, time: datetime) -> datetime | None:
        """Return the first time after another, or None if the rule has run out."""
        parts, zone = _parts(self.rule), self.start.tzinfo
        if parts["FREQ"] == "MONTHLY" and "BYDAY" not in parts:
            day = parts.get("BYMONTHDAY", str(self.start.day))
            # The 31st is a shorter month's last day.
            if day.isdecimal() and int(day) > _SHORTEST_MONTH:
                parts |= {"BYMONTHDAY": ",".join(map(str, range(_SHORTEST_MONTH, int(day) + 1))), "BYSETPOS": "-1"}
        rule = rrulestr(_joined(parts), dtstart=self.start.replace(tzinfo=None))
        # A time that the clocks skip or repeat is out of order on the wall clock, so the instants are compared.
        walls = rule.xafter(time.astimezone(zone).replace(tzinfo=None) - timedelta(hours=2))
        instants = (wall.replace(tzinfo=zone).astimezone(UTC) for wall in walls)
        return next((instant for instant in instants if instant > time), None)

    def moved(self, start: datetime, now: datetime) -> "Schedule":
        """Return the same repetition from another first time."""
        parts = _parts(self.rule)
        if "," not in parts.get("BYMONTHDAY", ","):
            del parts["BYMONTHDAY"]
        return Schedule.of(_joined(parts), start, now)

    def __str__(self) -> str:
        parts = _parts(self.rule)
        unit, interval = _UNITS[parts["FREQ"]], parts.get("INTERVAL", "1")
        every = f"every {unit}" if interval == "1" else f"every {interval} {unit}s"
        codes = parts.get("BYDAY", _CODES[self.start.weekday()] if unit == "week" else "")
        days = "weekday" if codes == _WORKDAYS else ", ".join(map(_day_called, filter(None, codes.split(","))))
        if days:
            every = f"every {days}" if every == "every week" else f"{every} on {days}{'s' * (codes == _WORKDAYS)}"
        elif unit == "month":
            every += f" on day {parts.get('BYMONTHDAY', str(self.start.day))}".replace("day -1", "the last day")
        until = f" until {datetime.fromisoformat(parts['UNTIL']).date()}" if "UNTIL" in parts else ""
        return every + until + (f", {parts['COUNT']} times" if "COUNT" in parts else "")


def split_schedule(text: str, now: datetime) -> tuple[Schedule, str] | None:
    """Find a typed repetition and its time, such as "every Monday 9am", at the ends of a text. Give the rest too."""
    text = " ".join(text.split())
    # In "stretch every Friday at 3pm", the day belongs to the repetition and not to the time.
    if (inner := _BEFORE_MORE.search(text)) and not inner["part"] and time_named(text[inner.end() :], now):
        text = f"{text[: inner.start()]} {text[inner.end() :]}{inner[0].rstrip()}"
    timed = None if _typed(text) else split_time(text, now)
    found = _typed(timed[1] if timed else text)
    # "Friday 3pm weekly report" is one task.
    if not found or (timed and found["adverb"] and not found.start() and timed[1] != found[0]):
        return None
    rest = f"{found.string[: found.start()]} {found.string[found.end() :]}".strip(" ,")
    if timed:
        timed = _as_a_routine(text, timed[0], now), rest
    elif found["part"] and (said := split_time(f"{found['part']} {rest}", now)):
        timed = said
    elif timed := split_time(rest.removeprefix("from "), now):
        timed = _as_a_routine(rest, timed[0], now), timed[1]
    rule = _rule(found)
    usual = (
        now + timedelta(hours=int(_parts(rule)["INTERVAL"][:2])) if "HOURLY" in rule else now.replace(hour=9, minute=0)
    )
    start, rest = timed or (usual.replace(second=0), rest)
    return Schedule.of(rule, start, now), rest


def _typed(text: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.search(text) for pattern in _AT_AN_END)), None)


def _as_a_routine(text: str, due: datetime, now: datetime) -> datetime:
    """Typed at noon, "at 9" is tonight, but "every day at 9" is in the morning."""
    early = split_time(text, now.replace(hour=0, minute=0, second=0, microsecond=0))
    return early[0] + timedelta(days=1) if early and due - early[0] == timedelta(hours=12) else due


def _rule(found: re.Match[str]) -> str:
    days = re.findall(_NAMED_DAY, found["days"] or "", re.IGNORECASE)
    codes = _WORKDAYS if found["workdays"] else ",".join(day[:2].upper() for day in days)
    unit = (found["unit"] or ("week" if codes else "day")).lower()
    frequency = found["adverb"] or next((name for name, each in _UNITS.items() if each == unit), unit)
    interval = "2" if found["other"] else found["interval"] or "1"
    return _joined({"FREQ": frequency.upper(), "INTERVAL": interval} | ({"BYDAY": codes} if codes else {}))


def _checked(rule: str, start: datetime) -> dict[str, str]:
    given = _parts("".join(rule.upper().split()).removeprefix("RRULE:"))
    if "," in given.get("BYHOUR", "") + given.get("BYMINUTE", ""):
        raise ScheduleError
    parts = {name: value for name, value in given.items() if name not in _IMPLIED}
    if parts.get("FREQ") == "DAILY" and "BYDAY" in parts and parts.get("INTERVAL", "1") == "1":
        parts["FREQ"] = "WEEKLY"
    if parts.get("FREQ") == "MONTHLY" and "BYSETPOS" in parts and parts.get("BYDAY") in _CODES:
        parts["BYDAY"] = parts.pop("BYSETPOS") + parts["BYDAY"]
    if parts.get("FREQ") == "YEARLY":
        own = {"BYMONTH": str(start.month), "BYMONTHDAY": str(start.day)}
        parts = {name: value for name, value in parts.items() if own.get(name) != value}
    allowed = _ANY_RULE | _BY_FREQUENCY.get(parts.get("FREQ", ""), {})
    fits = all(re.fullmatch(allowed.get(name, "(?!)"), value, re.ASCII) for name, value in parts.items())
    clashes = parts.keys() >= {"BYDAY", "BYMONTHDAY"} or parts.keys() >= {"COUNT", "UNTIL"}
    if "FREQ" not in parts or clashes or not fits:
        raise ScheduleError
    return parts | ({"UNTIL": f"{parts['UNTIL'][:8]}T235959"} if "UNTIL" in parts else {})


def _parts(rule: str) -> dict[str, str]:
    return {name: value for name, _, value in (part.partition("=") for part in rule.split(";") if part)}


def _joined(parts: dict[str, str]) -> str:
    return ";".join(f"{name}={value}" for name, value in parts.items())


def _day_called(code: str) -> str:
    nth = {"": "", "1": "the first ", "2": "the second ", "3": "the third ", "4": "the fourth ", "-1": "the last "}
    return nth[code[:-2]] + DAYS[_CODES.index(code[-2:])]


def _name_of(time: datetime) -> str:
    if isinstance(time.tzinfo, ZoneInfo):
        return time.tzinfo.key
    return "local" if isinstance(time.tzinfo, tzlocal) else f"{(time.utcoffset() or timedelta()).total_seconds():+.0f}"


def _zone_called(name: str) -> tzinfo:
    if name[0] in "+-":
        return timezone(timedelta(seconds=int(name)))
    return tzlocal() if name == "local" else ZoneInfo(name)
