"""The SQLite file: one connection that writes and one that reads, each on a thread of its own."""

import asyncio
import json
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeAlias, TypeVar

import aiosqlite
import sqlcipher3

from memory.errors import MnemobotError
from memory.store.migrate import migrate

# sqlcipher3 has the standard module's interface, but no type hints.
Db: TypeAlias = sqlite3.Connection
Row: TypeAlias = sqlite3.Row
P = ParamSpec("P")
T = TypeVar("T")

# Long enough to outwait another process's sweep of a very large store.
BUSY_MS = 120_000
CHECKPOINT_BUSY_MS = 250


class StoreError(MnemobotError):
    """The database could not be read or written. A failed write has changed nothing."""


class _Link(aiosqlite.Connection):
    """Runs a whole unit of work on the connection's thread, where no task or cancellation can cut into it."""

    async def run(self, work: Callable[[Db], T]) -> T:
        result: T = await self._execute(work, self._conn)  # type: ignore[no-untyped-call]
        return result


class Database:
    """Runs the store's functions in transactions. Any number of processes may have the same file open."""

    def __init__(self, path: Path, writer: _Link, reader: _Link) -> None:
        self.path = path
        self._writer = writer
        self._reader = reader

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path) -> AsyncIterator[Self]:
        """Open the file, creating or migrating it first."""
        async with AsyncExitStack() as stack:
            with _explained(path):
                writer = _Link(lambda: _connect(path), 64)
                await stack.enter_async_context(writer)
                await writer.run(lambda db: migrate(db, path))
                reader = _Link(lambda: _connect(path), 64)
                await stack.enter_async_context(reader)
            yield cls(path, writer, reader)

    async def read(self, work: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` on one snapshot."""
        with _explained(self.path):
            return await self._reader.run(lambda db: _transact(db, "BEGIN", lambda: work(db, *args, **kwargs)))

    async def write(self, work: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` and commit it, whole or not at all."""
        with _explained(self.path):
            return await self._writer.run(
                lambda db: _transact(db, "BEGIN IMMEDIATE", lambda: work(db, *args, **kwargs))
            )

    async def empty_log(self) -> bool:
        """Truncate the write-ahead log, where erased text lingers. False if a long reader is in the way."""
        with _explained(self.path):
            for _ in range(3):
                if await self._writer.run(_checkpoint):
                    return True
                await asyncio.sleep(0.05)
        return False

    async def vacuum(self) -> None:
        """Write the file afresh, without the remains in its free space. Writes wait their turn meanwhile."""
        with _explained(self.path):
            await self._writer.run(lambda db: db.execute("VACUUM").close())


def array(values: Iterable[int | str]) -> str:
    """Bind any number of values to one parameter, for `IN (SELECT value FROM json_each(?))`."""
    return json.dumps(list(values))


def moment(seconds: float) -> datetime:
    """Read a stored time."""
    return datetime.fromtimestamp(seconds, UTC)


def _connect(path: Path) -> Db:
    db: Db = sqlcipher3.connect(path, isolation_level=None, timeout=BUSY_MS / 1000)
    db.row_factory = sqlcipher3.Row
    # A row that is ever written without secure_delete leaves remains, so every connection sets it.
    for pragma in ("secure_delete = ON", "foreign_keys = ON", "synchronous = FULL"):
        db.execute(f"PRAGMA {pragma}").fetchall()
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


def _checkpoint(db: Db) -> bool:
    db.execute(f"PRAGMA busy_timeout = {CHECKPOINT_BUSY_MS}").fetchall()
    try:
        # A blocked checkpoint raises nothing: it only says so in its first column.
        return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
    finally:
        db.execute(f"PRAGMA busy_timeout = {BUSY_MS}").fetchall()


_CURES = {
    "disk is full": "free some disk space",
    "disk I/O error": "check the disk and its free space",
    "is locked": "stop the other program that is writing to it",
    "not a database": "restore a backup, or point MNEMOBOT_DATA_DIR at another folder",
    "malformed": "restore a backup",
    "readonly": "give this user write access to the data folder",
    "unable to open": "give this user write access to the data folder",
}


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turn the failures that an operator can cure into one line. Any other is a bug, and keeps its traceback."""
    try:
        yield
    except sqlcipher3.DatabaseError as error:
        cure = next((cure for symptom, cure in _CURES.items() if symptom in str(error)), None)
        if cure is None:
            raise
        raise StoreError(f"Cannot use {path} ({error}): {cure}.") from error
