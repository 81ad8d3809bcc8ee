"""A connection on a thread of its own, which runs whole transactions there."""

import asyncio
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Self, TypeVar

import aiosqlite

from memory.records.storage import Keys
from memory.store.sqlite import copies
from memory.store.sqlite.connection import CACHE_KB, SEARCH_CACHE_KB, Connection, connect, open_lock, short_timeout
from memory.store.sqlite.encryption import rekey, unlock
from memory.store.sqlite.migrate import format_of, migrate

T = TypeVar("T")

CHECKPOINT_BUSY_MS = 250


class ThreadedConnection(aiosqlite.Connection):
    """No other task, and no cancellation, can cut into a unit of work."""

    @classmethod
    async def open(cls, path: Path, keys: Keys, *, prepare: bool = False, searches: bool = False) -> Self:
        """Open a store. To `prepare` it is to create, encrypt or migrate it first."""
        cache = SEARCH_CACHE_KB if searches else CACHE_KB
        # Not on aiosqlite's thread, which outlives a failure to connect, and then prints a traceback.
        db = await asyncio.to_thread(lambda: _prepared(path, keys) if prepare else connect(path, keys.current, cache))
        connection = cls(lambda: db, 64)
        await connection
        return connection

    async def transact(self, work: Callable[[Connection], T], *, writes: bool) -> T:
        """Run `work` in one transaction."""
        return await self._run(lambda db: _transact(db, work, writes=writes))

    async def empty_log(self) -> bool:
        """Truncate the write-ahead log. False if a long reader is in the way."""
        for _ in range(3):
            if await self._run(_checkpoint):
                return True
            await asyncio.sleep(0.05)
        return False

    async def vacuum(self) -> None:
        await self._run(lambda db: db.execute("VACUUM").close())

    async def _run(self, work: Callable[[Connection], T]) -> T:
        """Aiosqlite's public methods queue one statement each, so this uses its private ones. A test pins them."""
        result: T = await self._execute(work, self._conn)  # type: ignore[no-untyped-call]
        return result


def _prepared(path: Path, keys: Keys) -> Connection:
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


def _transact(db: Connection, work: Callable[[Connection], T], *, writes: bool) -> T:
    db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
    db.slices.writes = writes
    try:
        # Not while it waits for another process's write, or for the disk.
        with db.slices:
            result = work(db)
        db.commit()
    except BaseException:
        db.rollback()
        raise
    return result


def _checkpoint(db: Connection) -> bool:
    with short_timeout(db, CHECKPOINT_BUSY_MS):
        # A blocked checkpoint raises nothing: it only says so in its first column.
        return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
