"""The journal, as people read and correct it."""

from memory.clock import Clock
from memory.errors import MnemobotError
from memory.log import storable
from memory.records import Entry, Kind, Viewer
from memory.store import journal, places, records
from memory.store.database import Database
from memory.upkeep import Upkeep
from memory.write.gate import has_credential
from memory.write.reasons import Reason
from memory.write.screen import Screen

MAX_ENTRY_CHARS = 3000


class Journal:
    """Entries are found through a viewer, and so under the audience rule."""

    def __init__(self, db: Database, upkeep: Upkeep, screen: Screen, clock: Clock) -> None:
        self._screen = screen
        self._db = db
        self._upkeep = upkeep
        self._clock = clock

    async def newest(self, viewer: Viewer, channel: str | None, *, limit: int, offset: int = 0) -> list[int]:
        """List a page of entries, of one channel or of all."""
        return await self._db.read(
            lambda db: journal.newest(db, places.scope(db, viewer), channel, limit=limit, offset=offset)
        )

    async def entry(self, viewer: Viewer, number: int) -> Entry:
        """Load an entry. One that the viewer cannot read does not exist."""
        found = await self._db.read(lambda db: records.get(db, [number], places.scope(db, viewer)))
        if not found or found[0].kind is not Kind.JOURNAL:
            raise MnemobotError(f"There is no journal entry {number}: /memory journal lists them.")
        return found[0]

    async def rewrite(self, entry: Entry, text: str) -> None:
        """Replace an entry's text."""
        if len(text) > MAX_ENTRY_CHARS:
            raise MnemobotError(f"That text is too long: use at most {MAX_ENTRY_CHARS:,} characters.")
        if (
            has_credential(text)
            or Reason.CREDENTIAL in (await self._screen(Viewer(entry.place, ""), "summary", text)).found
        ):
            raise MnemobotError("That text holds a credential, which the journal never keeps: leave it out.")
        await self._db.write(journal.rewrite, entry.id, storable(text), self._clock())
        await self._upkeep.empty_log()
