"""Listing, uploading and removing documents."""

from fastapi import APIRouter, Response
from starlette.datastructures import UploadFile

from bot import wording
from bot.commands.base import rows
from bot.documents import reading
from bot.web.console.items import Item
from bot.web.console.visit import PAGE_ROWS, Notice, Visit, Visited, action, not_here
from memory.errors import MnemobotError
from memory.records.documents import Document

router = APIRouter(prefix="/documents")


@router.get("")
async def documents(visit: Visited) -> Response:
    """List the documents that the viewer can read, newest first."""
    operations, viewer = visit.memory.documents, visit.viewer
    found = await operations.readable(viewer)
    listed = [
        (_item(visit, each), each.entry.id if operations.may_remove(viewer, each) else None)
        for each in found[visit.span()["offset"] :][:PAGE_ROWS]
    ]
    places, megabytes = await operations.upload_places(viewer), reading.MAX_BYTES // 10**6
    return visit.show("documents.html", listed=listed, total=len(found), places=places, megabytes=megabytes)


@action(router, "")
async def upload(visit: Visit) -> str:
    """Read a file, and keep it."""
    file = (await visit.request.form()).get("file")
    if not (isinstance(file, UploadFile) and file.filename):
        raise MnemobotError("Choose a file first.")
    try:
        contents = await reading.read(file.filename, await file.read())
    except reading.UnreadableError as error:
        raise MnemobotError(f"I did not read {reading.title(file.filename)}: {error}.") from None
    kept = await visit.memory.documents.upload(visit.viewer, visit.text("channel"), contents)
    return wording.receipt(kept, contents.name)


@router.get("/{number}/remove")
async def preview_removing(visit: Visited) -> Response:
    """Show the document that would go."""
    shown, told = [_item(visit, await _removable(visit))], "This erases the document from memory, for good."
    return visit.confirm("Remove this document?", told, "Remove it", listed=shown, cancel="/documents")


@action(router, "/{number}/remove")
async def remove(visit: Visit) -> Response:
    """Erase a document."""
    document = await visit.memory.documents.remove(visit.viewer, str((await _removable(visit)).entry.id))
    return visit.go("/documents", Notice(f"Removed {document.name}."))


async def _removable(visit: Visit) -> Document:
    if visit.number not in {each.entry.id for each in await visit.memory.documents.readable(visit.viewer)}:
        raise not_here()
    return await visit.memory.documents.removable(visit.viewer, str(visit.number))


def _item(visit: Visit, document: Document) -> Item:
    call, entry = visit.call, document.entry
    sharer = rows.called(call, entry.author, entry.author_name) if entry.author else "The operator"
    sharer += " (via an agent)" * document.by_agent
    note = f"{sharer} in {rows.where(call, entry.place)}, {rows.day(call, entry.time)}"
    return Item(
        document.name, "", note, rows.link_to(call, entry.place, document.message_id), tag=wording.size(document)
    )
