"""Listing and removing documents."""

from functools import partial

from bot import wording
from bot.commands.base import pages, rows
from bot.commands.base.call import Call
from bot.protocol.views import Button, Row, View
from memory.records.documents import Document

_NONE = "There are no documents here. To add one, send me a PDF, Word, PowerPoint, Excel or text file."


async def documents(call: Call) -> View:
    """List the documents that the caller can read, or remove one."""
    if "remove" in call.options:
        return await _remove(call, call.options["remove"])
    readable = await call.memory.documents.readable(call.viewer)
    return pages.listing(call, "Documents that you can read", readable, partial(_row, call), _NONE)


async def suggest_names(call: Call) -> list[str]:
    """List the documents that the caller may remove."""
    readable = await call.memory.documents.readable(call.viewer)
    return list(
        dict.fromkeys(document.name for document in readable if call.memory.documents.may_remove(call.viewer, document))
    )


async def _remove(call: Call, name: str) -> View:
    if not call.confirmed:
        document = await call.memory.documents.removable(call.viewer, name)
        confirm = Button("Remove it", call.again(remove=document.entry.id, confirm="confirm"), "danger")
        return View(
            f"This erases {document.name} ({wording.size(document)}) from memory, for good.", buttons=(confirm,)
        )
    document = await call.memory.documents.remove(call.viewer, name)
    return View(f"Removed {document.name}.")


def _row(call: Call, document: Document) -> Row:
    entry = document.entry
    sharer = rows.called(call, entry.author, entry.author_name) if entry.author else "the operator"
    sharer += " (via an agent)" * document.by_agent
    remove = Button(f"Remove {document.name}", call.again(remove=entry.id, page=None, filter=None))
    return Row(
        f"Number {entry.id}, {wording.size(document)}",
        document.name,
        f"{sharer} in {rows.where(call, entry.place)}, {rows.day(call, entry.time)}",
        rows.link_to(call, entry.place, document.message_id),
        (remove,) if call.memory.documents.may_remove(call.viewer, document) else (),
    )
