"""Reading and correcting the journal."""

from bot.commands.base import arguments, pages, rows
from bot.commands.base.call import Call
from bot.commands.base.catalog import ADMIN, FORM, action
from bot.protocol.views import Button, Field, Form, Row, View
from memory.api.journal import MAX_ENTRY_CHARS
from memory.records.entries import Entry
from memory.records.results import Cited

_PAGE_ENTRIES = 4


async def read(call: Call) -> View:
    """List entries, newest first. An admin's list has buttons to edit them."""
    span = pages.span(call, _PAGE_ENTRIES)
    ids, total = await call.memory.journal.having(call.viewer, call.options.get("channel"), call.filter, **span)
    shown = [_row(call, each) for each in await call.memory.review.cite(call.viewer, ids) if isinstance(each, Cited)]
    empty = "The journal has no entries yet. One is written when a conversation has gone quiet."
    return pages.page(call, "The journal, newest first", shown, empty, size=_PAGE_ENTRIES, total=total)


async def manage(call: Call) -> View:
    """List, edit or delete entries."""
    wanted = call.options.get("action", "list")
    if wanted == "list" and not call.options.keys() & {"entry", "text"}:
        return await read(call)
    entry = await _entry(call)
    if wanted == "delete" and call.confirmed:
        await call.memory.journal.delete(call.viewer, entry.id)
        return View(f"Journal entry {entry.id} is deleted. The messages that it summarised stay.")
    if wanted == "edit" and "text" in call.options:
        await call.memory.journal.rewrite(call.viewer, entry.id, await arguments.spelt_out(call, call.options["text"]))
        return View(f"Journal entry {entry.id} is rewritten.")
    shown = (rows.entry_row(call, entry),)
    if wanted == "delete":
        asked = f"Delete this entry? There is no undo. To go ahead: /{ADMIN} journal delete {entry.id} confirm"
        return View(asked, shown, (call.confirmation("Delete it"),))
    return View(f"To rewrite it: /{ADMIN} journal edit {entry.id} TEXT", shown, _buttons(entry))


async def edit_form(call: Call) -> Form:
    """Ask for an entry's new text."""
    entry = await _entry(call)
    text = Field("text", "Summary", entry.text[:MAX_ENTRY_CHARS], multiline=True, max_chars=MAX_ENTRY_CHARS)
    return Form(f"Edit entry {entry.id}", action(ADMIN, "journal", action="edit", entry=entry.id), (text,))


async def _entry(call: Call) -> Entry:
    return await call.memory.journal.entry(call.viewer, int(call.needed("entry", "Give the entry's number.")))


def _row(call: Call, cited: Cited) -> Row:
    if call.command.group != ADMIN:
        return rows.cited_row(call, cited)
    return rows.numbered(rows.entry_row(call, cited.entry, cited.source, _buttons(cited.entry)), cited.entry.id)


def _buttons(entry: Entry) -> tuple[Button, ...]:
    return (
        Button(f"Edit {entry.id}", action(FORM, "journal", entry=entry.id)),
        Button(f"Delete {entry.id}", action(ADMIN, "journal", action="delete", entry=entry.id), "danger"),
    )
