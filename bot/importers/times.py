"""Times in any spelling that has one meaning."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal

from dateutil import parser, tz

from bot.importers.fields import shown
from bot.importers.records import BadRecordError, DateOrder, Options

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_END = datetime(3000, 1, 1, tzinfo=UTC)
_MAX_CHARS = 100
# Seconds, milliseconds, microseconds or nanoseconds, told apart by their length. Each covers 1973 to 2286.
_UNIX = re.compile(r"(\d{9,10})((?:\d{3}){0,3})(?:\.(\d+))?", re.ASCII)
# dateutil reads "GMT+2" as POSIX does, west of Greenwich. JavaScript and people mean east.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?([+-][\d:]+)(?: \(.*\))?$")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:$|[T ])|\d{8}(?:$|T)")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])\d\d?[-/.]\d\d?[-/.]\d{4}")
_CURE = "write it as ISO 8601, such as 2024-02-01T09:30:00Z."


def time_of(value: object, options: Options) -> datetime:
    """Read a time as UTC, and record which options that took."""
    time = read_time(value, options.date_order)
    if time.tzinfo is None:
        options.used.add("timezone")
    if options.date_order and _DAY_AND_MONTH.search(str(value)):
        options.used.add("date_order")
    return in_utc(time, options.timezone)


def read_time(value: object, order: DateOrder | None = None) -> datetime:
    """Read a time, which has no zone if none was written."""
    if value is None or value == "":
        raise BadRecordError("the time is missing: add it.")
    text = " ".join(str(value).split()) if isinstance(value, str | int | Decimal) else ""
    try:
        return _unix(text) or _iso(text) or _spelt(text, order)
    except (ValueError, ArithmeticError):
        raise BadRecordError(f"cannot read the time {shown(value)}: {_CURE}") from None


def in_utc(time: datetime, zone: tzinfo | None = None) -> datetime:
    """Convert a time. Without a zone of its own it is in `zone`, or else in UTC."""
    if time.tzinfo is None:
        time = time.replace(tzinfo=zone or UTC)
        if zone and tz.datetime_ambiguous(time):
            raise BadRecordError(f"{time:%Y-%m-%d %H:%M} is a change of the clocks in {zone}: add its UTC offset.")
    if not _EPOCH <= time < _END:
        raise BadRecordError(f"the year {time.year} is not between 1970 and 2999: correct the time.")
    return time.astimezone(UTC)


def _unix(text: str) -> datetime | None:
    if not (match := _UNIX.fullmatch(text)):
        return None
    fraction = (match[2] + (match[3] or "")).ljust(6, "0")[:6]
    return _EPOCH + timedelta(seconds=int(match[1]), microseconds=int(fraction))


def _iso(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if _ISO_DATE.match(text) else None
    except ValueError:
        return None


def _spelt(text: str, order: DateOrder | None) -> datetime:
    if len(text) > _MAX_CHARS or text.replace(".", "", 1).isdecimal():
        raise ValueError(text)
    plain = _NAMED_OFFSET.sub(r"\1", text)
    year_first = re.match(r"\d{4}", plain)
    orders = [DateOrder.MDY] if year_first else [order] if order else list(DateOrder)
    found, *others = {_parse(plain, each, default=_EPOCH) for each in orders}
    if others:
        raise BadRecordError(f"the date in {shown(text)} reads two ways: pass --date-order dmy or --date-order mdy.")
    # dateutil fills in what is missing, guesses a century, and swaps day and month if it must.
    whole = found == _parse(plain, orders[0], default=_EPOCH.replace(1972, 3, 3)) and str(found.year) in plain
    numbers = re.search(r"(?<![\d:])(?:\d{4}[-/.])?(\d\d?)[-/.]\d", plain)
    leading = found.day if orders == [DateOrder.DMY] else found.month
    if not whole or (numbers and len(orders) == 1 and int(numbers[1]) != leading):
        raise ValueError(text)
    return found


def _parse(text: str, order: DateOrder, default: datetime) -> datetime:
    def zone(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:
            raise BadRecordError(f"the zone {name} means different things in different places: {_CURE}")
        return offset

    time = parser.parse(text, default=default.replace(tzinfo=None), dayfirst=order is DateOrder.DMY, tzinfos=zone)
    time.utcoffset()  # Raises if the offset is a day or more.
    return time
