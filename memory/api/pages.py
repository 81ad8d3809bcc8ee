"""Standing pages, as people read them."""

from memory.api.base import Operations
from memory.errors import MnemobotError
from memory.recall.links import Links
from memory.records.audience import Scope
from memory.records.briefings import Page
from memory.records.entries import Viewer
from memory.store import pages
from memory.store.database import Db


class Pages(Operations):
    """A page exists for a viewer only while they can read all that it was written from."""

    async def all(self, viewer: Viewer) -> list[Page]:
        """List one page for each topic, newest first, without their points."""
        return await self._read(viewer, lambda db, scope: pages.best(db, pages.readable(db, scope, self._clock())))

    async def one(self, viewer: Viewer, wanted: str | int) -> Page:
        """Load a page with its points, by its number or by any name of its topic."""
        return await self._read(viewer, self._one, wanted)

    def _one(self, db: Db, scope: Scope, wanted: str | int) -> Page:
        now = self._clock()
        if isinstance(wanted, int):
            found = [page for page in pages.readable(db, scope, now) if page.entry.id == wanted]
        else:
            named = [each.subject.id for each in Links(db, scope, now).named_in([wanted], people=False)[0]]
            found = pages.readable(db, scope, now, [wanted.strip().casefold()]) or pages.readable(db, scope, now, named)
        if not found:
            raise MnemobotError("I have no such page: /memory pages lists them.")
        return pages.with_points(db, scope, pages.best(db, found)[0])
