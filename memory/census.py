"""What is stored, as far as one viewer may know of it."""

from memory.records import Place, Viewer
from memory.store import census, places
from memory.store.database import Database


class Census:
    """A count or a channel's name can betray a room too, so these follow the audience rule."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def channels(self, viewer: Viewer) -> list[Place]:
        """List the stored channels that a viewer can read."""
        return await self._db.read(lambda db: census.channels(db, places.scope(db, viewer)))
