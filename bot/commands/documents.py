"""Listing and removing documents."""

from bot.commands.base import pages, rows
from bot.commands.base.call import Call, CommandError
from bot.documents import wording
from bot.protocol.views import Button, Row, View
from memory.records.documents import Document, same_title
from memory.records.rights import Rank

_NONE = "There are no documents here. To add one, send me a PDF, Word, PowerPoint, Excel or text file."


async def documents(call: Call) -> View:
    """List the documents that the caller can read, or remove one."""
    readable = await call.memory.documents.readable(call.viewer)
    if "remove" in call.options:
        return await _remove(call, _named(readable, call.options["remove"]))
    listed = [_row(call, document) for document in pages.cut(call, readable)]
    return pages.page(call, "Documents that you can read:", listed, _NONE)


async def suggest_names(call: Call) -> list[str]:
    """List the documents that the caller may remove."""
    readable = await call.memory.documents.readable(call.viewer)
    return list(dict.fromkeys(document.name for document in readable if _may_remove(call, document)))


def _may_remove(call: Call, document: Document) -> bool:
    return call.rank > Rank.MEMBER or document.entry.author == call.person.id


def _named(readable: list[Document], name: str) -> Document:
    found = (
        [each for each in readable if name == str(each.entry.id)]
        or [each for each in readable if name == each.name]
        or [each for each in readable if same_title(name, each.name)]
    )
    if len(found) > 1:
        numbers = " or ".join(str(each.entry.id) for each in found)
        raise CommandError(f"Several documents have that name: give its number, {numbers}.")
    if not found:
        raise CommandError("You can read no document of that name or number. /memory documents lists them.")
    return found[0]


async def _remove(call: Call, document: Document) -> View:
    if not _may_remove(call, document):
        raise CommandError("Only whoever shared a document, or an admin, can remove it.")
    if not call.confirmed:
        confirm = Button("Remove it", call.again(remove=document.entry.id, confirm="confirm"), "danger")
        return View(
            f"This erases {document.name} ({wording.size(document)}) from memory, for good.", buttons=(confirm,)
        )
    await call.memory.erasure.records([document.entry.id])
    await call.audit("removed a document", document.entry.author, place=document.entry.place)
    return View(f"Removed {document.name}.")


def _row(call: Call, document: Document) -> Row:
    entry = document.entry
    sharer = entry.author_name or entry.author or "the operator"
    remove = Button(f"Remove {document.name}", call.again(remove=entry.id, page=1))
    return Row(
        f"Number {entry.id}, {wording.size(document)}",
        document.name,
        f"{sharer} in {rows.where(call, entry.place)}, {rows.day(call, entry.time)}",
        rows.link_to(call, entry.place, document.message_id),
        (remove,) if _may_remove(call, document) else (),
    )
