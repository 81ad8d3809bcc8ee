"""Transactions, and the helpers that queries share."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from memory.errors import StoreError
from memory.pace import Pace
from memory.records.storage import Keys
from memory.store.sqlite.connection import Db, Row, explained
from memory.store.sqlite.threaded import ThreadedConnection, try_space

__all__ = ["Database", "Db", "GroupCommit", "Row", "array", "listed", "moment", "read_by", "write_by"]

P = ParamSpec("P")
T = TypeVar("T")


class Database:
    """One connection that writes and two that read. Any number of processes may have the same file open."""

    def __init__(self, path: Path, *connections: ThreadedConnection) -> None:
        self.path = path
        self._writer, self._reader, self._quick_reader = connections
        self.pace = Pace(lambda: self.read(lambda _: None))
        self.failed_writes = 0
        self._failures_outlived = 0

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path, keys: Keys) -> AsyncIterator[Self]:
        """Open the file, creating, encrypting or migrating it first."""
        async with AsyncExitStack() as stack:
            connections = []
            with explained(path):
                for writes, searches in ((True, False), (False, True), (False, False)):
                    connections.append(await ThreadedConnection.open(path, keys, prepare=writes, searches=searches))
                    stack.push_async_callback(connections[-1].close)
            yield cls(path, *connections)

    async def read(self, work: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` on one snapshot."""
        with explained(self.path):
            return await self._reader.transact(lambda db: work(db, *args, **kwargs), writes=False)

    async def quick_read(self, work: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a look-up of a few rows, which must not wait behind a search: storing a message depends on it."""
        with explained(self.path):
            return await self._quick_reader.transact(lambda db: work(db, *args, **kwargs), writes=False)

    async def write(self, work: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` and commit it, whole or not at all."""
        try:
            with explained(self.path):
                return await self._writer.transact(lambda db: work(db, *args, **kwargs), writes=True)
        except StoreError:
            self.failed_writes += 1
            raise

    async def require_space(self) -> None:
        """After a failed write, fail until there is space again. Call it before paying for an answer to store."""
        if (failures := self.failed_writes) != self._failures_outlived:
            await self.write(try_space)
            self._failures_outlived = failures

    async def empty_log(self) -> bool:
        """Truncate the write-ahead log, where erased text lingers. False if a long reader is in the way."""
        with explained(self.path):
            return await self._writer.empty_log()

    async def vacuum(self) -> None:
        """Write the file afresh, without the remains in its free space. Writes wait their turn meanwhile."""
        with explained(self.path):
            await self._writer.vacuum()


@dataclass(eq=False)
class _Write(Generic[T]):
    work: Callable[[Db], T]
    result: T | None = None


class GroupCommit(Generic[T]):
    """Whoever's turn it is commits for all who wait. If that fails, each tries alone, so only the culprit fails."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._turn = asyncio.Lock()
        self._waiting: list[_Write[T]] = []

    async def write(self, work: Callable[[Db], T]) -> T:
        """Run `work`, which must not return None, and return once it is committed."""
        self._waiting.append(own := _Write(work))
        async with self._turn:
            if own in self._waiting:
                group, self._waiting = self._waiting, []
                if len(group) > 1:
                    await self._try_all(group)
            return await self._db.write(work) if own.result is None else own.result

    async def _try_all(self, group: list[_Write[T]]) -> None:
        with suppress(Exception):
            results = await self._db.write(lambda db: [each.work(db) for each in group])
            for each, result in zip(group, results, strict=True):
                each.result = result


def array(values: Iterable[int | str]) -> str:
    """Bind any number of values to one parameter, for `IN (SELECT value FROM json_each(?))`."""
    return json.dumps(list(values))


def listed(db: Db, sql: str, parameters: Sequence[object] | Mapping[str, object]) -> list[Any]:
    """Run a query that selects one `json_group_array`.

    Every row fetched gives up the interpreter's lock, and a busy process is slow to hand it back. So the queries that
    run for each message or reply return one row where they can.
    """
    found: list[Any] = json.loads(db.execute(sql, parameters).fetchone()[0])
    return found


def moment(seconds: float) -> datetime:
    """Read a stored time."""
    return datetime.fromtimestamp(seconds, UTC)


def read_by(query: Callable[Concatenate[Db, P], T]) -> Callable[Concatenate[Any, P], Awaitable[T]]:
    """Make a method that only runs a query on its object's `_db`."""
    return lambda self, /, *args, **kwargs: self._db.read(query, *args, **kwargs)


def write_by(change: Callable[Concatenate[Db, P], T]) -> Callable[Concatenate[Any, P], Awaitable[T]]:
    """Make a method that only commits a change to its object's `_db`."""
    return lambda self, /, *args, **kwargs: self._db.write(change, *args, **kwargs)
