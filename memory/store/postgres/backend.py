"""A store in PostgreSQL, which any number of processes may serve."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, closing, nullcontext
from typing import Self, TypeVar

from memory.errors import reported
from memory.store.backend import Db, Lane
from memory.store.postgres import inspection, locks
from memory.store.postgres.commits import Writer
from memory.store.postgres.connection import Connection, explained, name_of
from memory.store.postgres.migrate import migrate
from memory.store.postgres.peers import PostgresPeers
from memory.store.postgres.threaded import ThreadedConnection

T = TypeVar("T")

_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# Each statement sees all that was committed before it, so after the locks, all that those who held them wrote.
# A process that freezes within a write loses its connection, so that the others can go on.
_WRITE = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '30s';"
_SNAPSHOT_WAITS = (0, 0.1, 0.4, 1.5)


class PostgresBackend:
    """A `Backend` of one connection that writes, one for each lane, and one for claims."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._writer, self._readers = Writer(url), {lane: ThreadedConnection(url) for lane in Lane}
        self.peers = PostgresPeers(url, (self._writer, *self._readers.values()))

    @classmethod
    @asynccontextmanager
    async def open(cls, url: str) -> AsyncIterator[Self]:
        """Connect, creating or migrating the tables first."""
        await asyncio.to_thread(_prepare, url)
        backend = cls(url)
        async with AsyncExitStack() as stack:
            for connection in (backend._writer, *backend._readers.values()):
                stack.push_async_callback(connection.close)
            stack.push_async_callback(backend.peers.close)
            # From now on, others can tell that the store is open.
            await backend.read(lambda _: None, Lane.QUICK)
            yield backend

    async def read(self, work: Callable[[Db], T], lane: Lane) -> T:
        return await self._readers[lane].transact(_READ, work)

    async def write(self, work: Callable[[Db], T], beside_all_but: Collection[str] | None) -> T:
        return await self._writer.write(_WRITE + locks.for_write(beside_all_but), work)

    async def try_space(self) -> None:
        await self.write(lambda db: db.execute("UPDATE format SET number = number"), ())

    async def empty_log(self) -> bool:
        """The server alone decides when its log is written over."""
        return True

    async def vacuum(self) -> bool:
        """Reads and writes go on meanwhile."""
        await asyncio.to_thread(_vacuum, self._url)
        return True

    async def lacks_for_vacuum(self) -> str:
        """A vacuum passes over the rows that an older snapshot can see. Most of those end within a moment."""
        for wait in _SNAPSHOT_WAITS:
            await asyncio.sleep(wait)
            if not (holder := await self.read(inspection.keeping_erased_rows, Lane.OTHER)):
                return ""
        return f"the end of {holder} on the server, which is older than the erasure"

    async def size(self) -> int:
        return await self.read(inspection.size, Lane.OTHER)

    def serving(self) -> AbstractAsyncContextManager[None]:
        self.peers.tells = True
        self.peers.appear()
        return nullcontext()


def _prepare(url: str) -> None:
    with explained(url), closing(Connection(url)) as db:
        migrate(db, name_of(url))


def _vacuum(url: str) -> None:
    with reported(), explained(url), closing(Connection(url)) as db:
        db.run("SET statement_timeout = 0")
        db.run(f"VACUUM (INDEX_CLEANUP ON) {', '.join(table.name for table in db.tables())}")
