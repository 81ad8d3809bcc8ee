from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from memory.text.times.periods import period_in
from tests.memory.history import NOW


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("yesterday", "2024-06-13", "2024-06-13"),
        ("last Tuesday", "2024-06-11", "2024-06-11"),
        ("last Friday", "2024-06-07", "2024-06-07"),
        ("last weekend", "2024-06-08", "2024-06-09"),
        ("last week", "2024-06-03", "2024-06-09"),
        ("in the past 3 days", "2024-06-11", "2024-06-14"),
        ("two days ago", "2024-06-12", "2024-06-12"),
        ("on 3rd of May", "2024-05-03", "2024-05-03"),
        ("on Dec 24", "2023-12-24", "2023-12-24"),
        ("2023-02-01", "2023-02-01", "2023-02-01"),
        ("01.02.2023", "2023-02-01", "2023-02-01"),
        ("01/02/2023", "2023-01-02", "2023-01-02"),
        ("in February", "2024-02-01", "2024-02-29"),
        ("last June", "2023-06-01", "2023-06-30"),
        ("since March", "2024-03-01", "2024-06-14"),
        ("last summer", "2023-06-01", "2023-08-31"),
        ("in 2022", "2022-01-01", "2022-12-31"),
    ],
)
def test_a_period_is_read_and_taken_out_of_the_text(text, first, last):
    period, rest = period_in(f"who came {text}?", NOW)
    days = [str(datetime.fromtimestamp(time, UTC).date()) for time in (period.start, period.end - 1)]
    assert days == [first, last]
    assert rest == "who came ?"


@pytest.mark.parametrize("text", ["may I come?", "version 1.2.3", "port 2024", "in Mayfair", "2024-13-45"])
def test_what_only_looks_like_a_date_is_left_alone(text):
    assert period_in(text, NOW) == (None, text)


def test_a_day_on_which_the_clocks_change_has_its_true_length():
    period, _ = period_in("yesterday", datetime(2024, 4, 1, 9, tzinfo=ZoneInfo("Europe/Oslo")))
    assert timedelta(seconds=period.end - period.start) == timedelta(hours=23)
