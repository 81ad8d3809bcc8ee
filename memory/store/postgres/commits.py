"""Finding out whether a write was committed, when its connection died before the server had said so."""

import asyncio
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

from memory.errors import StoreError, UnreachableError
from memory.store.postgres.connection import Connection
from memory.store.postgres.threaded import ThreadedConnection

T = TypeVar("T")

# For how long, and how often, the server is asked.
ASK_SECONDS = 60.0
RETRY_SECONDS = 0.25


@dataclass
class _Commit:
    begin: str
    serial: int
    # None while that is not known.
    done: bool | None = None


class Writer(ThreadedConnection):
    """Each commit leaves its serial in the table `commits`. A transaction's id would not do: a crash may reuse it."""

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._id, self._serials = secrets.randbits(62), count(1)
        # The last that was sent. Only the connection's thread uses it.
        self._last: _Commit | None = None

    async def write(self, begin: str, work: Callable[[Connection], T]) -> T:
        """Run `work` and commit it. If that fails, nothing has changed, unless the error says that it may have."""
        commit, results = _Commit(begin, next(self._serials)), list[T]()

        def run(db: Connection) -> None:
            results.append(work(db))
            self._last = commit

        def attempt() -> None:
            self._find_out()
            note = f"""INSERT INTO commits VALUES ({self._id}, {commit.serial})
                       ON CONFLICT (writer) DO UPDATE SET serial = excluded.serial, time = now()"""
            self._transact(begin, run, f"{note}; COMMIT")
            commit.done = True

        try:
            await self._on_thread(attempt)
        except UnreachableError:
            if not (results and await self._was_done(commit)):
                raise
        return results[0]

    async def _was_done(self, commit: _Commit) -> bool:
        end = time.monotonic() + ASK_SECONDS
        while commit.done is None:
            try:
                await self._on_thread(self._find_out)
            except StoreError as error:
                if time.monotonic() > end:
                    raise UnreachableError(f"{error} The last change may have been stored.") from None
                await asyncio.sleep(RETRY_SECONDS)
        return commit.done

    def _find_out(self) -> None:
        """It waits for the same locks as the write took, so that has ended by then, one way or the other."""
        if (last := self._last) and last.done is None:
            sql = "SELECT 1 FROM commits WHERE writer = ? AND serial = ?"
            last.done = bool(self._transact(last.begin, lambda db: db.tuples(sql, (self._id, last.serial))))
