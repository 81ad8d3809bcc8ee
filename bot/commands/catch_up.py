"""What a member missed."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from bot.commands.base import pages, rows
from bot.commands.base.call import Call, CommandError
from bot.protocol.views import Row, View
from bot.wording import count
from memory.api.journal import MOST_MESSAGES
from memory.records.entries import Entry
from memory.records.facts import Fact
from memory.text.times.periods import time_past


async def catch_up(call: Call) -> View:
    """List what is asked of the caller, then decisions, open questions, updates, mentions and summaries."""
    typed = call.options.get("since")
    since = _time(typed, call.now) if typed else await call.memory.journal.away_since(call.viewer)
    news = await call.memory.journal.news(call.viewer, since)
    missed = news.missed
    sections: dict[tuple[str, str], list[Row]] = {
        ("Asked of you", "Asked of you"): _rows(call, missed.asked),
        ("Decision", "Decisions"): _rows(call, [*news.decided.facts, *news.decided.messages]),
        ("Open question", "Open questions"): _rows(call, missed.open_questions),
        ("Update", "Updates"): _rows(call, news.changed),
        ("Mention", "Mentions"): _rows(call, missed.mentions),
        ("Summary", "Summaries"): [
            rows.cited_row(call, each) for each in await call.memory.review.cite(call.viewer, news.journal)
        ],
    }
    shown = [replace(row, label=f"{label} · {row.label}") for (label, _), each in sections.items() for row in each]
    local = since.astimezone(call.person.timezone)
    read = f"the newest {MOST_MESSAGES:,} messages" if news.messages == MOST_MESSAGES else None
    heading = f"Since {rows.day(call, since)} {local:%H:%M %Z}, in {read or count(news.messages, 'message')}"
    counts = ", ".join(count(len(each), *labels).lower() for labels, each in sections.items() if each)
    empty = f"{heading}, I found nothing that you missed. I know only the channels in which I listen."
    unsorted = "" if news.decided.judged else " My model cannot pick out decisions at present."
    view = pages.listing(call, f"{heading}: {counts}", shown, lambda row: row, empty)
    return replace(view, text=view.text.rstrip(".") + "." + unsorted) if unsorted else view


async def suggest_since(_call: Call) -> list[str]:
    """List some ways to name a time."""
    return ["8h", "yesterday", "3d", "Monday", "last week"]


def _rows(call: Call, found: Sequence[Fact | Entry]) -> list[Row]:
    newest = sorted(found, key=lambda each: each.time if isinstance(each, Entry) else each.claim.time, reverse=True)
    return [
        rows.entry_row(call, each) if isinstance(each, Entry) else rows.fact_row(call, each, named=True)
        for each in newest
    ]


def _time(typed: str, now: datetime) -> datetime:
    if (time := time_past(typed, now)) and datetime(1971, 1, 1, tzinfo=now.tzinfo) <= time <= now:
        return time
    raise CommandError("I cannot read that as a past time. Try 8h, 3d, yesterday, Monday, last week or 2025-03-01.")
