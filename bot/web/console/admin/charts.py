"""Charts of tokens, growth and questions, and the questions that went unanswered."""

from collections import Counter
from datetime import UTC, timedelta

from fastapi import APIRouter, Response

from bot.web.console import drawings, items
from bot.web.console.visit import PAGE_ROWS, Visit, Visited, action
from memory.llm.model import Purpose
from memory.records.entries import Kind
from memory.records.results import Cited

router = APIRouter()

PERIODS = {"7": "Week", "30": "30 days", "90": "90 days", "365": "Year"}
_KINDS = {"Messages": Kind.MESSAGE, "Facts": Kind.FACT, "Journal entries": Kind.JOURNAL}


@router.get("/charts")
async def charts(visit: Visited) -> Response:
    """Draw each of the last days, in UTC."""
    memory, viewer, period = visit.memory, visit.viewer, visit.text("days") if visit.text("days") in PERIODS else "30"
    today = memory.clock().astimezone(UTC).date()
    days = [today - timedelta(ago) for ago in reversed(range(int(period)))]
    spent, grown = await memory.stats.tokens_by_day(viewer, days[0]), await memory.stats.growth(viewer, days[0])
    tokens = {day: _by_use(spent.get(day, Counter())) for day in days}
    growth = {day: [grown.get(day, Counter())[kind] for kind in _KINDS.values()] for day in days}
    asked = {
        each.day: [each.answered, each.solved, each.unanswered]
        for each in await memory.support.by_day(viewer, len(days))
    }
    return visit.show(
        "admin/charts.html",
        periods=PERIODS,
        period=period,
        tokens=drawings.chart(("Replying", "Learning", "The rest"), tokens),
        growth=drawings.chart(tuple(_KINDS), growth),
        questions=drawings.chart(("Answered by me", "Solved", "Unanswered"), asked),
    )


@router.get("/unanswered")
async def unanswered(visit: Visited) -> Response:
    """List the questions with no answer and no solution, newest first."""
    found = await visit.memory.support.unanswered(visit.viewer, limit=PAGE_ROWS, offset=visit.span()["offset"])
    listed = [(entry.id, items.of_record(visit.call, Cited(entry, entry))) for entry in found.questions]
    return visit.show("admin/unanswered.html", listed=listed, total=found.total)


@action(router, "/unanswered/{number}")
async def dismiss(visit: Visit) -> str:
    """Take a question off the list."""
    await visit.memory.support.dismiss(visit.viewer, visit.number)
    return "Dismissed."


def _by_use(spent: Counter[str]) -> list[int]:
    replying, learning = spent[Purpose.REPLY], spent[Purpose.SIGNAL] + spent[Purpose.DISTIL]
    return [replying, learning, spent.total() - replying - learning]
