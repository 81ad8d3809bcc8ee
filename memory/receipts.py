"""Where a memory came from."""

from collections.abc import Iterable

from memory.facts import Fact
from memory.records import Entry, Viewer
from memory.store import places, receipts
from memory.store.database import Database, Db
from memory.store.receipts import Cited


class Receipts:
    """Follows sources, as far as a viewer can read."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def cite(self, viewer: Viewer, ids: Iterable[int]) -> list[Fact | Cited]:
        """Load the readable ones of some records, in the order given, each with its source."""
        return await self._db.read(lambda db: receipts.cite(db, places.scope(db, viewer), list(ids)))

    async def behind_last_reply(self, viewer: Viewer) -> tuple[Entry | None, list[Fact | Cited]]:
        """Load the bot's last reply in the viewer's place, and the memories that it was written with."""

        def load(db: Db) -> tuple[Entry | None, list[Fact | Cited]]:
            scope = places.scope(db, viewer)
            reply = receipts.last_reply(db, scope, viewer.place)
            return reply, receipts.cite(db, scope, receipts.prompt_of(db, reply)) if reply else []

        return await self._db.read(load)
