"""What the classes of operations share."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from memory.clock import Clock
from memory.records.audience import Scope
from memory.records.entries import Viewer
from memory.store import places
from memory.store.database import Database, Db

P = ParamSpec("P")
T = TypeVar("T")


class Operations:
    """The operations on one subject. Each checks its viewer's rights, and reads only what they may."""

    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock

    async def _read(
        self, viewer: Viewer, query: Callable[Concatenate[Db, Scope, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a query within the viewer's scope, which is worked out in the same transaction."""
        return await self._db.read(lambda db: query(db, places.scope(db, viewer), *args, **kwargs))
