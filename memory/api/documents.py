"""Documents, as people add, list and replace them. They are removed like any other record."""

from memory.api.upkeep import Upkeep
from memory.clock import Clock
from memory.records.documents import Contents, Document, Kept, cited, versions
from memory.records.entries import Entry, Place, Viewer
from memory.store import documents, erasure, places, records
from memory.store.database import Database, Db


class Documents:
    """A document has the audience of its place. A version replaces only those that have the same audience."""

    def __init__(self, db: Database, upkeep: Upkeep, clock: Clock) -> None:
        self._db = db
        self._upkeep = upkeep
        self._clock = clock

    async def share(self, message: Entry, contents: Contents, *, over_others: bool) -> Kept | None:
        """Keep a stored message's file in place of its author's earlier one, and of anyone's if `over_others`.

        None if the message or its file has gone meanwhile, or a later version stands already.
        """
        return await self._tidied(await self._db.write(self._share, message, contents, over_others))

    async def add(self, place: Place, contents: Contents) -> Kept:
        """Keep the operator's file in place of any of its name."""
        kept = await self._db.write(self._add, place, contents)
        await self._tidied(kept)
        return kept

    async def readable(self, viewer: Viewer) -> list[Document]:
        """List the documents that a viewer may be shown, newest first."""
        return await self._db.read(lambda db: documents.readable(db, places.scope(db, viewer)))

    async def all(self) -> list[Document]:
        """List every document, for the operator."""
        return await self._db.read(documents.everywhere)

    def _share(self, db: Db, message: Entry, contents: Contents, over_others: bool) -> Kept | None:
        stored, site = records.get(db, [message.id]), places.find(db, message.place)
        if not (stored and site and documents.names(stored[0].text, contents.name)):
            return None
        texts = [cited(contents.name, passage) for passage in contents.passages]
        for other_shard in documents.shared_with(db, [message.id]):
            if documents.texts(db, [other_shard.entry.id]) == texts:
                return Kept(other_shard, unchanged=True, notes=contents.notes)
        held = [each for each in documents.namesakes(db, site, contents.name) if each.message_id != message.message_id]
        older = versions(contents.name, [each for each in held if over_others or each.entry.author == message.author])
        if any(each.entry.time > message.time for each in older):
            return None
        erasure.erase(db, [each.entry.id for each in older], self._clock())
        return _kept(documents.add(db, site, contents, message.time, message), contents, older, held)

    def _add(self, db: Db, place: Place, contents: Contents) -> Kept:
        site = places.ensure(db, place, current=False)
        held = documents.namesakes(db, site, contents.name)
        older = versions(contents.name, held)
        texts = [cited(contents.name, passage) for passage in contents.passages]
        if [each.entry.author for each in older] == [""] and documents.texts(db, [older[0].entry.id]) == texts:
            return Kept(older[0], unchanged=True, notes=contents.notes)
        erasure.erase(db, [each.entry.id for each in older], self._clock())
        return _kept(documents.add(db, site, contents, self._clock(), None), contents, older, held)

    async def _tidied(self, kept: Kept | None) -> Kept | None:
        if kept and kept.replaced:
            await self._upkeep.empty_log()
            self._upkeep.worker.wake()
        return kept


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
