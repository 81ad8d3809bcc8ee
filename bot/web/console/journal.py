"""The journal, by channel and day."""

from itertools import groupby

from fastapi import APIRouter, Response

from bot.commands.base import rows
from bot.web.console import filters, items
from bot.web.console.visit import PAGE_ROWS, Notice, Visit, Visited, action, looking_up
from memory.api.journal import MAX_ENTRY_CHARS
from memory.errors import MnemobotError
from memory.records.entries import Entry
from memory.records.pages import ListFilter
from memory.records.results import Cited

router = APIRouter(prefix="/journal")


@router.get("")
async def entries(visit: Visited) -> Response:
    """List entries under their days, newest first."""
    call, since, until = visit.call, filters.midnight(visit, "day"), filters.midnight(visit, "day", days_after=1)
    wanted = ListFilter(channel=visit.text("channel"), since=since, until=until)
    ids = await visit.memory.journal.between(visit.viewer, wanted, **visit.span(more=1))
    found = [each for each in await visit.memory.review.cite(visit.viewer, ids[:PAGE_ROWS]) if isinstance(each, Cited)]
    days = [
        (day, [(each.entry, items.of_record(call, each)) for each in of_day])
        for day, of_day in groupby(found, lambda each: rows.day(call, each.entry.time))
    ]
    return visit.show("journal.html", days=days, more=len(ids) > PAGE_ROWS)


@router.get("/{number}")
async def form(visit: Visited) -> Response:
    """Offer an admin to rewrite an entry."""
    return visit.show("journal_entry.html", entry=await _entry(visit), most=MAX_ENTRY_CHARS)


@action(router, "/{number}")
async def rewrite(visit: Visit) -> Response:
    """Replace an entry's text."""
    entry = await _entry(visit)
    if not visit.text("text"):
        raise MnemobotError("An entry needs some text. To be rid of it, delete it.")
    await visit.memory.journal.rewrite(visit.viewer, entry.id, visit.text("text"))
    return visit.go("/journal", Notice("The entry is rewritten."))


@router.get("/{number}/delete")
async def preview_deleting(visit: Visited) -> Response:
    """Show the entry that would go."""
    shown = [rows.entry_row(visit.call, await _entry(visit))]
    told = "This erases the entry for good. The messages that it summarised stay."
    return visit.confirm("Delete this entry?", told, "Delete it", listed=shown, cancel="/journal")


@action(router, "/{number}/delete")
async def delete(visit: Visit) -> Response:
    """Erase an entry."""
    await visit.memory.journal.delete(visit.viewer, (await _entry(visit)).id)
    return visit.go("/journal", Notice("The entry is deleted."))


async def _entry(visit: Visit) -> Entry:
    with looking_up():
        return await visit.memory.journal.entry(visit.viewer.as_admin(), visit.number)
