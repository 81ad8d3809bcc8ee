from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from memory.text.times.deadlines import time_named
from memory.text.times.periods import period_in, time_past
from memory.text.times.statements import expiry, with_absolute_dates

# A Wednesday there, and still Tuesday in UTC.
NOW = datetime(2026, 3, 25, 8, tzinfo=ZoneInfo("Pacific/Kiritimati"))


def first_day(words):
    return datetime.fromtimestamp(period_in(f"what about {words}?", NOW)[0].start, NOW.tzinfo).date()


@pytest.mark.parametrize(
    ("words", "day"),
    [
        ("this Friday", 27),
        ("next Friday", 27),
        ("tomorrow", 26),
        ("the day after tomorrow", 27),
        ("Tuesday next week", 31),
        ("this Wednesday", 25),
    ],
)
def test_a_day_to_come_is_the_same_everywhere(words, day):
    meant = NOW.date().replace(day=day)
    assert first_day(words) == meant
    assert time_named(words, NOW).date() == meant
    assert expiry(f"I'm away until {words}", NOW).date() == meant + timedelta(1)
    assert with_absolute_dates(f"We ship {words}.", NOW) == f"We ship on {day} March 2026."


@pytest.mark.parametrize(
    ("words", "day"), [("last Friday", 20), ("last Wednesday", 18), ("yesterday", 24), ("a couple of days ago", 23)]
)
def test_a_day_gone_by_is_the_same_everywhere(words, day):
    meant = NOW.date().replace(day=day)
    assert first_day(words) == time_past(words, NOW).date() == meant
    assert with_absolute_dates(f"We shipped {words}.", NOW) == f"We shipped on {day} March 2026."
    assert time_named(words, NOW) is None


def test_a_bare_weekday_is_the_latest_for_a_question_and_the_next_for_a_reminder():
    assert (first_day("on Friday").day, time_named("on Friday", NOW).day) == (20, 27)


@pytest.mark.parametrize("text", ["This may help.", "Today's build broke.", "We met on 3 May.", "I last sat there."])
def test_what_is_no_relative_date_is_not_rewritten(text):
    assert with_absolute_dates(text, NOW) == text


@pytest.mark.parametrize("piece", ["1", "until ", "today ", "1h", "a ", "friday "])
def test_a_huge_repetitive_text_is_read(piece):
    text = piece * (40_000 // len(piece))
    assert (time_named(text, NOW), time_past(text, NOW), expiry(text, NOW)) == (None, None, None)
    assert ("March" in with_absolute_dates(text, NOW)) == (piece == "today ")
