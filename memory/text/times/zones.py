"""Time zones as people name them."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

# People say "EST" all year round, so each stands for its region. "IST" names three regions, and is taken as India's.
_REGIONS = {
    "America/Los_Angeles": "pt pst pdt pacific",
    "America/Denver": "mt mst mdt mountain",
    "America/Chicago": "ct cst cdt central",
    "America/New_York": "et est edt eastern",
    "Europe/London": "bst uk british",
    "Europe/Berlin": "cet cest",
    "Europe/Athens": "eet eest",
    "Asia/Kolkata": "ist india",
    "Asia/Tokyo": "jst",
    "Asia/Seoul": "kst",
    "Australia/Sydney": "aest aedt",
    "Pacific/Auckland": "nzst nzdt",
}
_OFFSET = re.compile(r"(?:utc|gmt)? ?(?P<sign>[-+−]) ?(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?")
_FILLER = re.compile(r"^(?:in|on) |(?: (?:standard|daylight))? time(?: ?zone)?$")


def zone_named(text: str) -> tzinfo | None:
    """Read "Europe/Lisbon", "Lisbon time", "PST" or "UTC+5:30"."""
    name = _FILLER.sub("", " ".join(text.lower().split()).strip("."))
    if name in ("utc", "gmt"):
        return UTC
    if offset := _OFFSET.fullmatch(name):
        ahead = timedelta(hours=int(offset["hours"]), minutes=int(offset["minutes"] or 0))
        return timezone(ahead if offset["sign"] == "+" else -ahead)
    key = _keys().get(name.replace(" ", "_"))
    return ZoneInfo(key) if key else None


@cache
def _keys() -> dict[str, str]:
    zones = sorted(key for key in available_timezones() if key not in ("localtime", "Factory"))
    cities = {key.rpartition("/")[2].lower(): key for key in zones if not key.startswith("Etc/")}
    short = {name: key for key, names in _REGIONS.items() for name in names.split()}
    return cities | {key.lower(): key for key in zones} | short
