"""A store in a file. Any number of processes may have it open, and one of them may serve."""

import asyncio
import math
import os
import shutil
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Self, TypeVar

from filelock import FileLock, Timeout

from memory.errors import MnemobotError
from memory.records.storage import Keys
from memory.store.backend import Db, Lane
from memory.store.sqlite.connection import explained
from memory.store.sqlite.threaded import ThreadedConnection

T = TypeVar("T")

# More than any one message, reply or journal entry takes.
_TRIAL_BYTES = 512 * 1024
# Left free by a sweep, so that messages can still be stored while it runs.
_SPARE_BYTES = 16_000_000


class SqliteBackend:
    """A `Backend` of one connection that writes, and one for each lane."""

    peers = None

    def __init__(self, path: Path, writer: ThreadedConnection, *readers: ThreadedConnection) -> None:
        self.path = path
        self._writer, self._readers = writer, dict(zip(Lane, readers, strict=True))

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path, keys: Keys) -> AsyncIterator[Self]:
        """Open the file, creating, encrypting or migrating it first."""
        async with AsyncExitStack() as stack:
            connections = []
            with explained(path):
                for writes, searches in ((True, False), *((False, lane is Lane.SEARCH) for lane in Lane)):
                    connections.append(await ThreadedConnection.open(path, keys, prepare=writes, searches=searches))
                    stack.push_async_callback(connections[-1].close)
            yield cls(path, *connections)

    async def read(self, work: Callable[[Db], T], lane: Lane) -> T:
        with explained(self.path):
            return await self._readers[lane].transact(work, writes=False)

    async def write(self, work: Callable[[Db], T], beside_all_but: Collection[str] | None) -> T:
        """Every write runs alone."""
        with explained(self.path):
            return await self._writer.transact(work, writes=True)

    async def try_space(self) -> None:
        await self.write(_try_space, None)

    async def empty_log(self) -> bool:
        """False if a long reader is in the way."""
        with explained(self.path):
            return await self._writer.empty_log()

    async def vacuum(self) -> bool:
        """Write the file afresh, without the remains in its free space. Writes wait their turn meanwhile."""
        with explained(self.path):
            await self._writer.vacuum()
        return True

    async def lacks_for_vacuum(self) -> str:
        """A sweep passes the keyword index, and then the whole database, through the write-ahead log."""
        path = self.path.resolve()
        lacking = 2 * path.stat().st_size + _SPARE_BYTES - shutil.disk_usage(path.parent).free
        return f"disk space: free {math.ceil(lacking / 1e6)} MB more for {path.parent}" if lacking > 0 else ""

    async def size(self) -> int:
        return await asyncio.to_thread(_bytes_in, self.path.parent)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        lock = FileLock(self.path.with_name("serve.lock"), blocking=False, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise MnemobotError(
                f"The data folder {self.path.parent} is in use by another mnemobot: "
                "stop it, or set MNEMOBOT_DATA_DIR to another folder."
            ) from None
        try:
            yield
        finally:
            lock.release()


def _try_space(db: Db) -> None:
    db.execute("INSERT OR REPLACE INTO marks VALUES ('trial', zeroblob(?))", (_TRIAL_BYTES,))
    db.execute("DELETE FROM marks WHERE name = 'trial'")


def _bytes_in(folder: Path) -> int:
    """Files may come and go meanwhile."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total
