"""A connection on a thread of its own, which runs whole transactions there, and connects again when it must."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

import psycopg

from memory.errors import MnemobotError
from memory.store.postgres import locks
from memory.store.postgres.connection import Connection, explained, name_of
from memory.store.postgres.migrate import format_of

T = TypeVar("T")


class ThreadedConnection:
    """No other task, and no cancellation, can cut into a unit of work."""

    def __init__(self, url: str, setup: str = "") -> None:
        """`setup` is run on each new connection."""
        self._url, self._setup = url, setup
        self._db: Connection | None = None
        # Why the last attempt to connect failed, if it did.
        self.refusal = ""
        self._thread = ThreadPoolExecutor(1, "postgres")

    async def transact(self, begin: str, work: Callable[[Connection], T]) -> T:
        """Run `work` in the transaction that `begin` starts. Even if it is cancelled, it runs in its turn."""
        return await self._on_thread(lambda: self._transact(begin, work))

    async def close(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._disconnect))
        self._thread.shutdown()

    async def _on_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(work)))

    def _transact(self, begin: str, work: Callable[[Connection], T], commit: str = "COMMIT") -> T:
        with explained(self._url):
            db = self._begun(begin)
            try:
                result = work(db)
                db.run(commit)
            except psycopg.errors.ReadOnlySqlTransaction:
                # The session would stay so, even once the server takes writes again.
                self._disconnect()
                raise
            except BaseException:
                with suppress(psycopg.OperationalError):
                    db.raw.rollback()
                raise
            return result

    def _begun(self, begin: str) -> Connection:
        """A connection that was dropped while idle is found out here, before any work."""
        if self._db:
            with suppress(psycopg.Error):
                self._db.run(begin)
                return self._db
            self._disconnect()
        try:
            with explained(self._url):
                self._db = joined(self._url, self._setup)
        except MnemobotError as error:
            self.refusal = str(error)
            raise
        self.refusal = ""
        self._db.run(begin)
        return self._db

    def _disconnect(self) -> None:
        db, self._db = self._db, None
        if db:
            db.close()


def joined(url: str, setup: str = "") -> Connection:
    """Connect as one of those who have the store open. It may have been upgraded since the last time."""
    db = Connection(url)
    try:
        db.run(f"SELECT pg_advisory_lock_shared({locks.OPEN}); {setup}")
        format_of(db, name_of(url))
    except BaseException:
        db.close()
        raise
    return db
