"""The SQLite file: one connection that writes and two that read, each on a thread of its own."""

import asyncio
import json
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeAlias, TypeVar

import aiosqlite

from memory.errors import StoreError
from memory.records.storage import Keys
from memory.store.sqlite import copies
from memory.store.sqlite.connection import connect, explained, impatient, open_lock
from memory.store.sqlite.encryption import rekey, unlock
from memory.store.sqlite.migrate import format_of, migrate

__all__ = ["Database", "Db", "Row", "array", "listed", "moment"]

# sqlcipher3 has the standard module's interface, but no type hints.
Db: TypeAlias = sqlite3.Connection
Row: TypeAlias = sqlite3.Row
P = ParamSpec("P")
T = TypeVar("T")

CHECKPOINT_BUSY_MS = 250
# More than any one message, reply or journal entry takes.
_TRIAL_BYTES = 512 * 1024


class _Link(aiosqlite.Connection):
    """Runs a whole unit of work on the connection's thread, where no task or cancellation can cut into it."""

    @classmethod
    async def to(cls, opener: Callable[P, Db], *args: P.args, **kwargs: P.kwargs) -> Self:
        """Connect first, since aiosqlite's thread outlives a failure to, and then prints a traceback."""
        db = await asyncio.to_thread(opener, *args, **kwargs)
        return cls(lambda: db, 64)

    async def __aenter__(self) -> Self:
        await super().__aenter__()
        return self

    async def run(self, work: Callable[[Db], T]) -> T:
        result: T = await self._execute(work, self._conn)  # type: ignore[no-untyped-call]
        return result


class Database:
    """Runs the store's functions in transactions. Any number of processes may have the same file open."""

    def __init__(self, path: Path, writer: _Link, reader: _Link, glancer: _Link) -> None:
        self.path = path
        self._writer = writer
        self._reader = reader
        self._glancer = glancer
        self.failed_writes = 0
        self._failures_outlived = 0

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path, keys: Keys) -> AsyncIterator[Self]:
        """Open the file, creating, encrypting or migrating it first."""
        async with AsyncExitStack() as stack:
            with explained(path):
                writer = await stack.enter_async_context(await _Link.to(_prepared, path, keys))
                reader = await stack.enter_async_context(await _Link.to(connect, path, keys.current))
                glancer = await stack.enter_async_context(await _Link.to(connect, path, keys.current))
            yield cls(path, writer, reader, glancer)

    async def read(self, work: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` on one snapshot."""
        with explained(self.path):
            return await self._reader.run(lambda db: _transact(db, "BEGIN", lambda: work(db, *args, **kwargs)))

    async def quick_read(self, work: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a look-up of a few rows, which must not wait behind a search: storing a message depends on it."""
        with explained(self.path):
            return await self._glancer.run(lambda db: _transact(db, "BEGIN", lambda: work(db, *args, **kwargs)))

    async def write(self, work: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` and commit it, whole or not at all."""
        try:
            with explained(self.path):
                return await self._writer.run(
                    lambda db: _transact(db, "BEGIN IMMEDIATE", lambda: work(db, *args, **kwargs))
                )
        except StoreError:
            self.failed_writes += 1
            raise

    async def require_space(self) -> None:
        """After a failed write, fail until there is space again. Call it before paying for an answer to store."""
        if (failures := self.failed_writes) != self._failures_outlived:
            await self.write(_try_room)
            self._failures_outlived = failures

    async def empty_log(self) -> bool:
        """Truncate the write-ahead log, where erased text lingers. False if a long reader is in the way."""
        with explained(self.path):
            for _ in range(3):
                if await self._writer.run(_checkpoint):
                    return True
                await asyncio.sleep(0.05)
        return False

    async def vacuum(self) -> None:
        """Write the file afresh, without the remains in its free space. Writes wait their turn meanwhile."""
        with explained(self.path):
            await self._writer.run(lambda db: db.execute("VACUUM").close())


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


def _prepared(path: Path, keys: Keys) -> Db:
    with open_lock(path):
        copies.discard_draft(path)
        if not path.exists():
            path.touch(mode=0o600)
        db, key = unlock(path, keys)
        if key != keys.current:
            with closing(db):
                format_of(db, path)
            rekey(path, keys.current, had=key)
            db = connect(path, keys.current)
        try:
            migrate(db, path)
            db.execute("PRAGMA journal_mode = WAL").fetchall()
            # Reading takes the shared lock by which other processes can tell that the file is open.
            db.execute("PRAGMA user_version").fetchall()
        except BaseException:
            db.close()
            raise
        return db


def _transact(db: Db, begin: str, work: Callable[[], T]) -> T:
    db.execute(begin)
    try:
        result = work()
        db.commit()
    except BaseException:
        db.rollback()
        raise
    return result


def _try_room(db: Db) -> None:
    db.execute("INSERT OR REPLACE INTO marks VALUES ('trial', zeroblob(?))", (_TRIAL_BYTES,))
    db.execute("DELETE FROM marks WHERE name = 'trial'")


def _checkpoint(db: Db) -> bool:
    with impatient(db, CHECKPOINT_BUSY_MS):
        # A blocked checkpoint raises nothing: it only says so in its first column.
        return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]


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
