"""What a member missed."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from bot.commands.base import pages, rows
from bot.commands.base.call import Call, CommandError
from bot.protocol.views import Row, View
from bot.wording import count
from memory.api.journal import MOST_MESSAGES
from memory.records.briefings import id_of
from memory.text.times.periods import time_past


async def catch_up(call: Call) -> View:
    """List what is asked of the caller, then decisions, open questions, updates, mentions and summaries."""
    typed = call.options.get("since")
    since = _time(typed, call.now) if typed else await call.memory.journal.away_since(call.viewer)
    news = await call.memory.journal.news(call.viewer, since)
    sections = {
        ("Asked of you", "Asked of you"): news.asked,
        ("Decision", "Decisions"): news.decisions,
        ("Open question", "Open questions"): news.open_questions,
        ("Update", "Updates"): news.updates,
        ("Mention", "Mentions"): news.mentions,
        ("Summary", "Summaries"): news.journal,
    }
    items = [(record, label) for (label, _), each in sections.items() for record in each]
    shown = await _rows(call, dict(items if call.filter else pages.cut(call, items)))
    local = since.astimezone(call.person.timezone)
    read = f"the newest {MOST_MESSAGES:,} messages" if news.messages == MOST_MESSAGES else None
    heading = f"Since {rows.day(call, since)} {local:%H:%M %Z}, in {read or count(news.messages, 'message')}"
    counts = ", ".join(count(len(each), *labels).lower() for labels, each in sections.items() if each)
    empty = f"{heading}, I found nothing that you missed. I know only the channels in which I listen."
    unsorted = "" if news.judged else " My model cannot pick out decisions at present."
    if call.filter:
        view = pages.listing(call, f"{heading}: {counts}", shown, lambda row: row, empty)
    else:
        view = pages.page(call, f"{heading}: {counts}", shown, empty, total=len(items))
    return replace(view, text=view.text.rstrip(".") + "." + unsorted) if unsorted else view


async def suggest_since(_call: Call) -> list[str]:
    """List some ways to name a time."""
    return ["8h", "yesterday", "3d", "Monday", "last week"]


async def _rows(call: Call, labels: Mapping[int, str]) -> list[Row]:
    """A record that was erased meanwhile has no row."""
    cited = await call.memory.review.cite(call.viewer, list(labels))
    worded = ((labels[id_of(each)], rows.cited_row(call, each)) for each in cited)
    return [replace(row, label=f"{label} · {row.label}") for label, row in worded]


def _time(typed: str, now: datetime) -> datetime:
    if (time := time_past(typed, now)) and datetime(1971, 1, 1, tzinfo=now.tzinfo) <= time <= now:
        return time
    raise CommandError("I cannot read that as a past time. Try 8h, 3d, yesterday, Monday, last week or 2025-03-01.")
