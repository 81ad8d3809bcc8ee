"""Claims and counts that the processes on one database share. Only the server's clock and locks decide."""

import asyncio
import logging
import math
import secrets
import time
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from typing import Any

from memory.errors import LostClaimError, MnemobotError, UnreachableError
from memory.store.arrays import array
from memory.store.backend import Db, Parameters
from memory.store.postgres import locks
from memory.store.postgres.connection import name_of
from memory.store.postgres.threaded import ThreadedConnection
from memory.worker import cancel_all

log = logging.getLogger(__name__)

BEAT_SECONDS = 2.0
# The server drops the connection of a process that has been silent this long, and with that go its claims.
SILENT_SECONDS = 20.0
# A claim that a crash of the server loses is only taken again, so none waits for the disk.
_UNFLUSHED = "BEGIN; SET LOCAL synchronous_commit = off"
_TAKE = """INSERT INTO claims (name, holder) SELECT value, ?1 FROM json_each(?2) ORDER BY value
           ON CONFLICT (name) DO UPDATE SET holder = ?1, since = now()
           WHERE claims.holder = ?1 OR NOT is_present(claims.holder) RETURNING name"""
_BEAT = """WITH released AS (DELETE FROM claims WHERE holder = ?1 AND name != ALL(?2))
           SELECT name FROM claims WHERE holder = ?1 AND name = ANY(?2)"""
_TIDY = """DELETE FROM counts WHERE until < now();
           DELETE FROM claims WHERE since < now() - interval '1 day' AND NOT is_present(holder);
           DELETE FROM commits WHERE time < now() - interval '1 day'"""
_TIDY_SECONDS = 60
_TOTAL = "SELECT coalesce(sum(amount), 0) FROM counts WHERE name = ?1 AND until > now() AND holder != ?2"


class PostgresPeers:
    """`Peers`. A process is present while a connection of its own holds the advisory lock of its id."""

    def __init__(self, url: str, others: Collection[ThreadedConnection]) -> None:
        """The server may keep this connection, and yet refuse the process's `others`."""
        self._id = secrets.randbits(62) + 1
        self._url, self._others = url, others
        silent = round(SILENT_SECONDS * 1000)
        limits = f"SET idle_session_timeout = {silent}; SET idle_in_transaction_session_timeout = {silent};"
        self._connection = ThreadedConnection(url, f"{limits} SELECT pg_advisory_lock({self._id})")
        # The claims that have not been released, and those that were last seen to be this process's.
        self._wanted: set[int] = set()
        self._held: set[int] = set()
        self._seen = self._tidied = -math.inf
        self._released = asyncio.Event()
        self._beating: list[asyncio.Task[object]] = []
        self._reachable = True
        # Whether to log when the server goes and comes back.
        self.tells = False

    async def close(self) -> None:
        await cancel_all(self._beating)
        with suppress(MnemobotError):
            if self._held and self._reachable:
                await self._column(_BEAT, (self._id, array(())))
        await self._connection.close()

    def appear(self) -> None:
        """Be present from now on. A command that claims nothing never is."""
        self._beating = self._beating or [asyncio.create_task(self._keep_beating(), name="Presence")]

    async def take(self, names: Collection[int]) -> set[int]:
        self._wanted.update(names)
        won = set(await self._column(_TAKE, (self._id, array(names))))
        self._wanted -= set(names) - won
        self._held |= won
        return won

    def release(self, names: Collection[int]) -> None:
        if not self._wanted.isdisjoint(names):
            self._wanted.difference_update(names)
            self._released.set()

    async def taken(self, names: Collection[int]) -> set[int]:
        sql = "SELECT name FROM claims WHERE name = ANY(?2) AND holder != ?1 AND is_present(holder)"
        return set(await self._column(sql, (self._id, array(names))))

    def seems_held(self, names: Collection[int]) -> bool:
        return self._held.issuperset(names) and time.monotonic() - self._seen < SILENT_SECONDS

    def require(self, db: Db, names: Collection[int]) -> None:
        sql = "SELECT name FROM claims WHERE holder = ?1 AND name = ANY(?2) ORDER BY name FOR SHARE"
        if len(db.execute(sql, (self._id, array(names))).fetchall()) < len(names):
            raise LostClaimError("This process was out of touch with the database, so its work is taken up afresh.")

    async def add(self, name: int, amount: int, lasts: timedelta, unless: float) -> bool:
        def add(db: Db) -> bool:
            if unless < math.inf and db.execute(_TOTAL, (name, self._id)).fetchone()[0] >= unless:
                return False
            db.execute("INSERT INTO counts VALUES (?, ?, ?, now() + ?)", (name, self._id, amount, lasts))
            return True

        self.appear()
        return await self._connection.transact(f"BEGIN; {locks.for_count(name)}", add)

    async def total(self, name: int, *, own: bool) -> int:
        return int((await self._column(_TOTAL, (name, 0 if own else self._id)))[0])

    async def highest(self, names: Collection[int]) -> dict[int, int]:
        sql = "SELECT ARRAY[name, max(amount)] FROM counts WHERE name = ANY(?) AND until > now() GROUP BY name"
        return dict(await self._column(sql, (array(names),)))

    async def _column(self, sql: str, parameters: Parameters) -> list[Any]:
        self.appear()
        rows = await self._connection.transact(_UNFLUSHED, lambda db: db.execute(sql, parameters).fetchall())
        return [row[0] for row in rows]

    async def _keep_beating(self) -> None:
        """On the event loop, so that a process in which that is stuck counts as frozen."""
        while True:
            self._released.clear()
            try:
                await self._beat()
            except MnemobotError as error:
                if self._reachable and self.tells:
                    log.warning("%s Until then, events and background work wait.", error)
                self._reachable = False
            else:
                if not self._reachable and self.tells:
                    log.info("%s can be used again.", name_of(self._url))
                self._reachable = True
            with suppress(TimeoutError):
                async with asyncio.timeout(BEAT_SECONDS):
                    await self._released.wait()

    async def _beat(self) -> None:
        asked = time.monotonic()
        self._held = set(await self._column(_BEAT, (self._id, array(self._wanted))))
        self._seen = asked
        if asked - self._tidied > _TIDY_SECONDS:
            self._tidied = asked
            await self._connection.transact(_UNFLUSHED, lambda db: db.run(_TIDY))
        if refusal := max(each.refusal for each in self._others):
            raise UnreachableError(refusal)
