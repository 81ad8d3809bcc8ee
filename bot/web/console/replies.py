"""Why the bot said something."""

from dataclasses import replace

from fastapi import APIRouter, Response

from bot.commands.base import pages
from bot.web.console import items
from bot.web.console.visit import PAGE_ROWS, Visited, looking_up
from memory.records.results import Cited

router = APIRouter(prefix="/replies")

_SHOWN_CHARS = 280


@router.get("")
async def replies(visit: Visited) -> Response:
    """List the replies that the viewer can read, newest first."""
    found = await visit.memory.answers.newest(visit.viewer, **visit.span(more=1))
    shown = [items.of_record(visit.call, Cited(entry, entry)) for entry in found[:PAGE_ROWS]]
    short = [replace(item, label="", tag="", text=pages.clipped(item.text, _SHOWN_CHARS)) for item in shown]
    return visit.show("replies.html", replies=short, more=len(found) > PAGE_ROWS)


@router.get("/{number}")
async def why(visit: Visited) -> Response:
    """Show what a reply used and what else it saw, as far as the viewer can read."""
    call = visit.call
    with looking_up():
        found = await visit.memory.answers.explain(visit.viewer, visit.number)
    said = [items.of_record(call, Cited(entry, entry)) for entry in (found.question, found.reply) if entry]
    used, seen = ([items.of_source(call, each) for each in sources] for sources in (found.used, found.seen))
    return visit.show("why.html", said=[replace(item, address="") for item in said], used=used, seen=seen)
