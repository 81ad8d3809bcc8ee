"""Messages that a member sends from outside the chat, and finding records again by their numbers."""

from collections.abc import Collection

from memory.api.base import Operations, Parts
from memory.api.documents import Documents
from memory.errors import MnemobotError, NotEntitledError, NotFoundError
from memory.records.documents import Document
from memory.records.entries import Entry, Kind, Role, Viewer
from memory.records.results import Erased
from memory.store import documents, places, records


class Submissions(Operations):
    """What is sent is the viewer's own word, and has the audience of their place. Nothing is posted in the chat."""

    def __init__(self, parts: Parts, shared: Documents) -> None:
        super().__init__(parts)
        self._documents = shared

    async def add_message(self, viewer: Viewer, text: str, reference: str = "") -> Entry:
        """Store a message, dated now. A second with the same `reference` of the viewer's gives the first."""
        (await self._db.quick_read(places.policy, viewer.place.workspace)).require_on(viewer.place)
        if not text.replace("\0", "").strip():
            raise MnemobotError("That message has no text: give some.")
        return await self._parts.messages.add_own(viewer, text, reference)

    async def records(self, viewer: Viewer, numbers: Collection[int]) -> list[Entry]:
        """Load those of some records that the viewer can read, oldest first."""
        return await self._read(viewer, lambda db, scope: records.get(db, numbers, scope))

    async def record(self, viewer: Viewer, number: int, kind: Kind) -> Entry:
        """Load a record of a kind. One that the viewer cannot read does not exist."""
        found = await self.records(viewer, [number])
        if not found or found[0].kind is not kind:
            raise NotFoundError(f"There is no such {'journal entry' if kind is Kind.JOURNAL else kind}.")
        return found[0]

    async def document(self, viewer: Viewer, number: int) -> Document:
        """Load a readable document."""
        if found := next((each for each in await self._documents.readable(viewer) if each.entry.id == number), None):
            return found
        raise NotFoundError("There is no such document.")

    async def passages(self, viewer: Viewer, number: int) -> list[str]:
        """Load a readable document's passages, in order, each under its citation."""
        return await self._db.read(documents.texts, [(await self.document(viewer, number)).entry.id])

    async def erase_message(self, viewer: Viewer, number: int) -> Erased:
        """Erase a readable message of the viewer's own, with all that came of it. It stays in the chat itself."""
        entry = await self.record(viewer, number, Kind.MESSAGE)
        if entry.author != viewer.user or entry.role is not Role.PERSON:
            raise NotEntitledError("Only its author can erase a message here.")
        erased = await self._parts.erasure.messages(entry.place.workspace, entry.place.channel, [entry.message_id])
        await self._audit(viewer, "forgot a message", place=entry.place)
        return erased
