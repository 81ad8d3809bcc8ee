from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from memory.text.times.deadlines import time_named
from memory.text.times.zones import zone_named

LISBON = ZoneInfo("Europe/Lisbon")
# A Wednesday, four days before the clocks go forward.
NOW = datetime(2026, 3, 25, 14, 30, tzinfo=LISBON)


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("in 20 minutes", "03-25 14:50"),
        ("in half an hour", "03-25 15:00"),
        ("in 1h30m", "03-25 16:00"),
        ("in 2 hours and 5 minutes", "03-25 16:35"),
        ("3 days from now", "03-28 14:30"),
        ("in a week", "04-01 14:30"),
        ("in 168 hours", "04-01 15:30"),
        ("in 2 days at 8am", "03-27 08:00"),
        ("in two months", "05-25 14:30"),
        ("tomorrow", "03-26 09:00"),
        ("tomorrow evening", "03-26 19:00"),
        ("tomorrow at 3", "03-26 15:00"),
        ("tomorrow at 8", "03-26 08:00"),
        ("tomorrow morning at 6", "03-26 06:00"),
        ("tomorrow at 05:15", "03-26 05:15"),
        ("tomorrow at 12", "03-26 12:00"),
        ("at 8", "03-25 20:00"),
        ("at 9am", "03-26 09:00"),
        ("at 10 in the morning", "03-26 10:00"),
        ("at 12am", "03-26 00:00"),
        ("at midnight", "03-26 00:00"),
        ("17:45", "03-25 17:45"),
        ("tonight", "03-25 20:00"),
        ("tonight at 11", "03-25 23:00"),
        ("on Friday", "03-27 09:00"),
        ("Fri 3.30 p.m.", "03-27 15:30"),
        ("at 5pm on Monday", "03-30 17:00"),
        ("on Wednesday", "04-01 09:00"),
        ("Wednesday at 4pm", "03-25 16:00"),
        ("next week", "03-30 09:00"),
        ("Friday next week", "04-03 09:00"),
        ("this weekend", "03-28 09:00"),
        ("by the end of the month", "03-31 17:00"),
        ("on 3 April", "04-03 09:00"),
        ("Friday, April 3rd at noon", "04-03 12:00"),
        ("on the 2nd", "04-02 09:00"),
        ("2026-06-01 08:15", "06-01 08:15"),
        ("tomorrow at 9am PST", "03-26 16:00"),
        ("tomorrow 9am Tokyo time", "03-26 00:00"),
    ],
)
def test_a_time_is_read_on_the_speakers_clock(words, meant):
    assert f"{time_named(words, NOW).astimezone(LISBON):%Y-%m-%d %H:%M}" == f"2026-{meant}"


def test_a_date_without_a_year_is_the_next_that_exists():
    assert time_named("on 1 March", NOW).year == 2027
    assert time_named("Feb 29", NOW).year == 2028
    assert time_named("on the 31st", NOW.replace(month=4)).month == 5


@pytest.mark.parametrize(
    "words",
    ["", "soon", "5", "at 25", "at 9:75", "30 February", "2026-13-01", "3/4", "Friday tomorrow", "in 999999 years"],
)
def test_what_names_no_single_time_is_not_guessed(words):
    assert time_named(words, NOW) is None


@pytest.mark.parametrize(
    ("name", "zone"),
    [
        ("europe/lisbon", LISBON),
        ("Lisbon time", LISBON),
        ("New York", ZoneInfo("America/New_York")),
        ("EST", ZoneInfo("America/New_York")),
        ("Pacific Standard Time", ZoneInfo("America/Los_Angeles")),
        ("GMT+2", timezone(timedelta(hours=2))),
        ("UTC-3:30", timezone(-timedelta(hours=3, minutes=30))),
        ("utc", UTC),
        ("the moon", None),
        ("../zone.tab", None),
    ],
)
def test_zones_are_read_as_people_name_them(name, zone):
    assert zone_named(name) == zone
