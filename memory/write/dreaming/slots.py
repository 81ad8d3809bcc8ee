"""Which summaries are due, and what each is made from: a thread's, a week's and a month's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, time, timedelta

from memory.records.dreams import Span, Summary, SummarySlot

WEEK = timedelta(days=7)

# A week belongs to the month of its Thursday, as it belongs to the year of it in ISO 8601.
_TO_THURSDAY = timedelta(days=3)

Plan = dict[SummarySlot, list[int]]


def threads(entries: Iterable[Summary]) -> Plan:
    """Give each thread's entries."""
    plan: Plan = defaultdict(list)
    for entry in entries:
        if entry.in_thread:
            plan[SummarySlot(Span.THREAD, entry.conversation, 0)].append(entry.id)
    return plan


def weeks(entries: Iterable[Summary], now: datetime) -> Plan:
    """Give the entries of each week that is over, by channel. A private thread's go into no channel's."""
    plan: Plan = defaultdict(list)
    for entry in entries:
        monday = datetime.combine(entry.time.date() - timedelta(days=entry.time.weekday()), time(), UTC)
        if entry.home and monday + WEEK <= now:
            plan[SummarySlot(Span.WEEK, entry.home, monday.timestamp())].append(entry.id)
    return plan


def months(by_week: Plan, written: Mapping[SummarySlot, int], now: datetime) -> Plan:
    """Give each month that is over its weeks' summaries, or a week's only entry."""
    plan: Plan = defaultdict(list)
    for slot, entries in sorted(by_week.items()):
        month = _month(datetime.fromtimestamp(slot.start, UTC))
        if month < _month(now - timedelta(days=now.weekday())) and (slot in written or len(entries) == 1):
            plan[SummarySlot(Span.MONTH, slot.conversation, month.timestamp())] += (
                [written[slot]] if slot in written else entries
            )
    return plan


def worth_writing(plan: Plan) -> list[tuple[SummarySlot, list[int]]]:
    """Leave out what a single record covers already, and put the latest first."""
    return sorted(((slot, ids) for slot, ids in plan.items() if len(ids) > 1), key=lambda item: -max(item[1]))


def _month(monday: datetime) -> datetime:
    return datetime.combine((monday.astimezone(UTC) + _TO_THURSDAY).date().replace(day=1), time(), UTC)
