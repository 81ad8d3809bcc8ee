from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from memory.text.times.schedules import Schedule, ScheduleError, split_schedule

BERLIN = ZoneInfo("Europe/Berlin")
# A Friday, two days before the clocks go forward.
NOW = datetime(2026, 3, 27, 12, tzinfo=BERLIN)


def times(schedule, count, after=NOW):
    stored, found = Schedule.read(schedule.stored), []
    while len(found) < count and (after := stored.after(after)):
        found.append(f"{after.astimezone(schedule.start.tzinfo):%m-%d %H:%M}")
    return found


@pytest.mark.parametrize(
    ("typed", "said", "first", "rest"),
    [
        ("every day at 9 stretch", "every day", ["03-28 09:00", "03-29 09:00"], "stretch"),
        ("stretch every weekday", "every weekday", ["03-30 09:00", "03-31 09:00"], "stretch"),
        ("stretch at 3pm every Friday", "every Friday", ["03-27 15:00", "04-03 15:00"], "stretch"),
        ("stretch every Friday at 3pm", "every Friday", ["03-27 15:00", "04-03 15:00"], "stretch"),
        ("every other Monday 10:30 plan", "every 2 weeks on Monday", ["03-30 10:30", "04-13 10:30"], "plan"),
        ("every Tue and Thu 8am gym", "every Tuesday, Thursday", ["03-31 08:00", "04-02 08:00"], "gym"),
        ("every evening lock up", "every day", ["03-27 19:00", "03-28 19:00"], "lock up"),
        ("monthly 31 March pay rent", "every month on day 31", ["03-31 09:00", "04-30 09:00"], "pay rent"),
        ("every 2 hours drink", "every 2 hours", ["03-27 14:00", "03-27 16:00"], "drink"),
    ],
)
def test_a_typed_schedule_is_read(typed, said, first, rest):
    schedule, left = split_schedule(typed, NOW)
    assert (str(schedule), times(schedule, 2), left) == (said, first, rest)


@pytest.mark.parametrize("typed", ["Friday 3pm send the weekly report", "Friday 3pm weekly report", "everyone at 3"])
def test_a_task_that_only_sounds_repeated_is_not(typed):
    assert split_schedule(typed, NOW) is None


def test_a_time_that_the_clocks_skip_or_repeat_comes_once():
    nightly = Schedule.of("FREQ=DAILY", NOW.replace(hour=2, minute=30), NOW)
    assert times(nightly, 3) == ["03-28 02:30", "03-29 03:30", "03-30 02:30"]
    assert times(nightly, 2, datetime(2026, 10, 24, 12, tzinfo=UTC)) == ["10-25 02:30", "10-26 02:30"]


@pytest.mark.parametrize(
    ("rule", "found"),
    [
        ("RRULE:FREQ=DAILY;COUNT=2;BYHOUR=13", ["03-27 13:00", "03-28 13:00"]),
        ("freq=daily;until=20260328T000000Z", ["03-27 13:00", "03-28 13:00"]),
        ("FREQ=MONTHLY;BYDAY=MO;BYSETPOS=1", ["04-06 13:00", "05-04 13:00", "06-01 13:00"]),
    ],
)
def test_a_models_rule_is_followed(rule, found):
    assert times(Schedule.of(rule, NOW.replace(hour=13, tzinfo=timezone(timedelta(hours=-3.5))), NOW), 3) == found


@pytest.mark.parametrize(
    "rule",
    [
        *("FREQ=MINUTELY", "FREQ=DAILY;INTERVAL=0", "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30", "FREQ=DAILY;BYHOUR=1,2"),
        *("FREQ=DAILY;UNTIL=20200101", "FREQ=DAILY;UNTIL=20269999", "often", "FREQ=DAILY\nRRULE:FREQ=SECONDLY"),
    ],
)
def test_a_rule_that_is_too_frequent_over_or_unsound_is_refused(rule):
    with pytest.raises(ScheduleError):
        Schedule.of(rule, NOW, NOW)
