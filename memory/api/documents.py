"""Documents, as people add, list, replace and remove them."""

from dataclasses import replace

from memory.api.base import Operations
from memory.errors import MnemobotError, NotEntitledError
from memory.records.documents import Contents, Document, Kept, cited, same_title, versions
from memory.records.entries import Entry, Place, Viewer, Visibility
from memory.store import counts, documents, erasure, forgotten_values, places, records, tombstones
from memory.store.database import Db, read_by
from memory.text.secrets import storable


class FileDeletedError(MnemobotError):
    """A file was deleted on its platform while it was being read."""


class Documents(Operations):
    """A document has the audience of its place. A version replaces only those that have the same audience."""

    all = read_by(documents.everywhere)

    async def share(self, message: Entry, contents: Contents, file: str = "") -> Kept | None:
        """Keep a stored message's file in place of its author's earlier one, and of anyone's if they are an admin.

        None if the message or its file has gone meanwhile, or a later version stands already. If the platform has
        deleted the `file` of that id, raise FileDeletedError.
        """
        kept = await self._tidied(await self._db.write(self._share, message, contents))
        if kept and file and not await self._db.write(documents.identify, kept.document.entry, file):
            await self._parts.erasure.records([kept.document.entry.id])
            raise FileDeletedError("it has been deleted")
        return kept

    async def passages(self, message: Entry, name: str, limit: int) -> list[Entry]:
        """Load the first passages of the document that a message's file was kept as."""
        return await self._db.read(documents.passages, message.id, name, limit)

    async def erase_file(self, workspace: str, file: str) -> None:
        """Erase the documents that were read from a platform's file, and keep no more of it."""
        if read := await self._db.write(documents.bar, workspace, file):
            await self._parts.erasure.records(read)

    async def add(self, place: Place, contents: Contents) -> Kept:
        """Keep the operator's file in place of any of its name."""
        kept = await self._db.write(self._add, place, contents)
        await self._tidied(kept)
        return kept

    async def upload_places(self, viewer: Viewer) -> list[Place]:
        """List where a viewer may upload, their own place first. Reading a channel proves no right to post in it."""
        policy = await self._parts.workspaces.policy(viewer.place.workspace)
        stored = await self._read(viewer, counts.channels) if viewer.is_admin else []
        channels = [place for place in stored if place.visibility is not Visibility.DM and place != viewer.place]
        return [place for place in (viewer.place, *channels) if not policy.is_off(place)]

    async def upload(self, viewer: Viewer, channel: str, contents: Contents) -> Kept:
        """Keep a file from outside the chat in one of the `upload_places`. It replaces as a shared one does."""
        if channel == viewer.place.channel:
            (await self._parts.workspaces.policy(viewer.place.workspace)).require_on(viewer.place)
        place = next((each for each in await self.upload_places(viewer) if each.channel == channel), None)
        if place is None:
            raise NotEntitledError("You cannot add a document there from here: post it in that channel instead.")
        # A record is marked as an agent's by the message that it came with.
        named = f"[file: {contents.name}]"
        message = await self._parts.messages.add_own(replace(viewer, place=place), named) if viewer.agent else None
        kept = await self._db.write(self._upload, viewer, place, contents, message)
        await self._tidied(kept)
        if not (kept.unchanged or place.visibility is Visibility.DM):
            await self._audit(viewer, "added a document", place=place)
        return kept

    async def readable(self, viewer: Viewer) -> list[Document]:
        """List the documents that a viewer may be shown, newest first."""
        return await self._read(viewer, documents.readable)

    def may_remove(self, viewer: Viewer, document: Document) -> bool:
        """Tell whether a readable document is the viewer's to remove."""
        return viewer.is_admin or document.entry.author == viewer.user

    async def removable(self, viewer: Viewer, name: str) -> Document:
        """Find a readable document by its number, name or title, or raise if the viewer may not remove it."""
        readable = await self.readable(viewer)
        found = (
            [each for each in readable if name == str(each.entry.id)]
            or [each for each in readable if name == each.name]
            or [each for each in readable if same_title(name, each.name)]
        )
        if len(found) > 1:
            numbers = " or ".join(str(each.entry.id) for each in found)
            raise MnemobotError(f"Several documents have that name: give its number, {numbers}.")
        if not found:
            raise MnemobotError("You can read no document of that name or number. /memory documents lists them.")
        if not self.may_remove(viewer, found[0]):
            raise NotEntitledError("Only whoever shared a document, or an admin, can remove it.")
        return found[0]

    async def remove(self, viewer: Viewer, name: str) -> Document:
        """Erase the `removable` document for good."""
        document = await self.removable(viewer, name)
        await self._parts.erasure.records([document.entry.id])
        await self._audit(viewer, "removed a document", person=document.entry.author, place=document.entry.place)
        return document

    def _share(self, db: Db, message: Entry, contents: Contents) -> Kept | None:
        stored, where = records.get(db, [message.id]), places.find(db, message.place)
        if not (stored and where and documents.names(stored[0].text, contents.name)):
            return None
        contents = _without_forgotten(db, message, contents)
        texts = [cited(contents.name, passage) for passage in contents.passages]
        for shared in documents.shared_with(db, [message.id]):
            if documents.texts(db, [shared.entry.id]) == texts:
                return Kept(shared, unchanged=True, notes=contents.notes)
        held = [each for each in documents.namesakes(db, where, contents.name) if each.message_id != message.message_id]
        older = versions(
            contents.name, [each for each in held if message.by_admin or each.entry.author == message.author]
        )
        if any(each.entry.time > message.time for each in older):
            return None
        erasure.erase(db, [each.entry.id for each in older], self._clock())
        return _kept(documents.add(db, where, contents, message.time, message), contents, older, held)

    def _add(self, db: Db, place: Place, contents: Contents) -> Kept:
        where = places.ensure(db, place, current=False)
        held = documents.namesakes(db, where, contents.name)
        older = versions(contents.name, held)
        texts = [cited(contents.name, passage) for passage in contents.passages]
        if [each.entry.author for each in older] == [""] and documents.texts(db, [older[0].entry.id]) == texts:
            return Kept(older[0], unchanged=True, notes=contents.notes)
        erasure.erase(db, [each.entry.id for each in older], self._clock())
        return _kept(documents.add(db, where, contents, self._clock(), None), contents, older, held)

    def _upload(self, db: Db, viewer: Viewer, place: Place, contents: Contents, message: Entry | None) -> Kept:
        if message and not records.get(db, [message.id]):
            raise MnemobotError("That file was not kept: it was erased meanwhile.")
        if tombstones.opted_out(db, place.workspace, viewer.user):
            raise MnemobotError("You have opted out, so I store nothing more of yours: opt in first.")
        where, now = places.ensure(db, place, current=False), self._clock()
        places.claim_dm(db, where, viewer.user)
        held = documents.namesakes(db, where, contents.name)
        older = versions(contents.name, [each for each in held if viewer.is_admin or each.entry.author == viewer.user])
        texts = [cited(contents.name, passage) for passage in contents.passages]
        if len(older) == 1 and documents.texts(db, [older[0].entry.id]) == texts:
            return Kept(older[0], unchanged=True, notes=contents.notes)
        erasure.erase(db, [each.entry.id for each in older], now)
        added = documents.add(db, where, contents, now, message, (viewer.user, storable(viewer.name)))
        return _kept(added, contents, older, held)

    async def _tidied(self, kept: Kept | None) -> Kept | None:
        if kept and kept.replaced:
            await self._parts.upkeep.empty_log()
            self._parts.upkeep.worker.wake()
        return kept


def _without_forgotten(db: Db, message: Entry, contents: Contents) -> Contents:
    """An old message's file may be read only now."""

    def masked(text: str) -> str:
        return forgotten_values.masked(db, message.place.workspace, text, message.author, message.time)

    passages = [replace(each, locator=masked(each.locator), text=masked(each.text)) for each in contents.passages]
    return replace(contents, passages=passages)


def _kept(document: Document, contents: Contents, older: list[Document], held: list[Document]) -> Kept:
    staying = [each for each in held if each not in older]
    rivals = [each for each in versions(contents.name, held) if each in staying]
    return Kept(
        document,
        len(older),
        rivals=len(rivals),
        former_names=tuple(dict.fromkeys(each.name for each in older if each.name != contents.name)),
        numbered=tuple(dict.fromkeys(each.name for each in staying if each not in rivals)),
        notes=contents.notes,
    )
