"""Transactions, and the helpers that queries share."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from pydantic_core import from_json

from memory.errors import LostClaimError, MnemobotError, StoreError
from memory.pace import Pace
from memory.records.storage import Keys
from memory.store.arrays import array, strings, tuples
from memory.store.backend import Backend, Db, Lane, Parameters, Row
from memory.store.processes import Processes
from memory.store.sqlite.backend import SqliteBackend
from memory.worker import despite_outage

__all__ = ["Database", "Db", "Row", "array", "strings", "tuples"]

# No text that begins with another sorts after that one with this added.
LAST_CHARACTER = chr(0x10FFFF)
# Has a subquery's rows read in its own order.
IN_THIS_ORDER = f"LIMIT {2**62}"
# For `listed`: one array of the JSON that a subquery selects as `line`, without parsing each line again.
ARRAY_OF_LINES = "'[' || coalesce(string_agg(CAST(line AS TEXT), ','), '') || ']'"

P = ParamSpec("P")
T = TypeVar("T")


class Database:
    """Runs plain functions, each in one transaction, on either kind of store."""

    def __init__(self, backend: Backend, store: Path | str, keys: Keys) -> None:
        self.backend = backend
        self.store, self.keys = store, keys
        self.processes = Processes(backend.peers)
        self.pace = Pace(lambda: self.read(lambda _: None))
        self.failed_writes = 0
        self._failures_outlived = 0

    @classmethod
    @asynccontextmanager
    async def open(cls, store: Path | str, keys: Keys) -> AsyncIterator[Self]:
        """Open a file, or the PostgreSQL database at a URL, creating or migrating it first."""
        async with SqliteBackend.open(store, keys) if isinstance(store, Path) else _postgres(store) as backend:
            yield cls(backend, store, keys)

    async def read(self, work: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` on one snapshot."""
        return await self.backend.read(lambda db: work(db, *args, **kwargs), Lane.OTHER)

    async def search(self, work: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a search, or a long read for background work. They share a thread, and so caches without a lock."""
        return await self.backend.read(lambda db: work(db, *args, **kwargs), Lane.SEARCH)

    async def quick_read(self, work: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a look-up of a few rows, which must not wait behind a long list: storing a message depends on it."""
        return await self.backend.read(lambda db: work(db, *args, **kwargs), Lane.QUICK)

    async def write(self, work: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` and commit it, whole or not at all. No other write of any process runs meanwhile."""
        return await self._write(lambda db: work(db, *args, **kwargs), None)

    async def append(
        self, to: Collection[str], work: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Do the same for work that only adds `to` some workspaces, so that other processes may add to others.

        It erases nothing, and stores no fact or proposal, since their ids must rise in the order of their commits.
        """
        return await self._write(lambda db: work(db, *args, **kwargs), to)

    async def record(self, write: Callable[[], Awaitable[object]]) -> None:
        """Store what has happened outside, such as a post: whoever has the claim by now, and after any outage."""
        with self.processes.unchecked():
            await despite_outage(write)

    async def require_space(self) -> None:
        """After a failed write, fail until there is space again. Call it before paying for an answer to store."""
        if (failures := self.failed_writes) != self._failures_outlived:
            await self._counted(self.backend.try_space())
            self._failures_outlived = failures

    async def _write(self, work: Callable[[Db], T], beside_all_but: Collection[str] | None) -> T:
        return await self._counted(self.backend.write(self.processes.checked(work), beside_all_but))

    async def _counted(self, writing: Awaitable[T]) -> T:
        try:
            return await writing
        except LostClaimError:
            raise
        except StoreError:
            self.failed_writes += 1
            raise


def require_driver() -> None:
    """Fail unless PostgreSQL's driver is installed. Call it before importing from `memory.store.postgres`."""
    try:
        import memory.store.postgres.connection  # noqa: F401
    except ImportError:
        raise MnemobotError(
            "MNEMOBOT_DATABASE_URL needs PostgreSQL's driver: install mnemobot with its extra `postgres`."
        ) from None


def _postgres(url: str) -> AbstractAsyncContextManager[Backend]:
    require_driver()
    from memory.store.postgres.backend import PostgresBackend

    return PostgresBackend.open(url)


def listed(db: Db, sql: str, parameters: Parameters) -> list[Any]:
    """Run a query that selects one `json_group_array`.

    Every value fetched gives up the interpreter's lock, and a busy process is slow to hand it back. So the queries that
    run for each message or reply return one row where they can.
    """
    return _parsed(db.execute(sql, parameters).fetchone()[0])


def listed_with_vectors(db: Db, sql: str, parameters: Parameters) -> list[list[Any]]:
    """Do the same for a query that selects `rows_with_vector`. Each row ends with its bytes, or None."""
    listing, packed = db.execute(sql, parameters).fetchone()
    rows: list[list[Any]] = _parsed(listing)
    end = 0
    for row in rows:
        row[-1] = packed[end : (end := end + row[-1])] if row[-1] else None
    return rows


def _parsed(listing: str) -> list[Any]:
    """`from_json` takes little over half the time of `json.loads`. Its cache of strings would outlive an erasure."""
    found: list[Any] = from_json(listing, cache_strings=False)
    return found


def rows_with_vector(columns: str, vector: str) -> str:
    """Select some columns, and one of bytes, which JSON cannot hold."""
    return f"json_group_array(json_array({columns}, length({vector}))), CAST(string_agg({vector}, '') AS BLOB)"


def moment(seconds: float) -> datetime:
    """Read a stored time."""
    return datetime.fromtimestamp(seconds, UTC)


def microseconds(column: str) -> str:
    """Select a time for JSON, in which some versions of SQLite round a number to 15 digits. A time has 16."""
    return f"CAST(round({column} * 1000000) AS BIGINT)"


def read_by(query: Callable[Concatenate[Db, P], T]) -> Callable[Concatenate[Any, P], Awaitable[T]]:
    """Make a method that only runs a query on its object's `_db`."""
    return lambda self, /, *args, **kwargs: self._db.read(query, *args, **kwargs)


def write_by(change: Callable[Concatenate[Db, P], T]) -> Callable[Concatenate[Any, P], Awaitable[T]]:
    """Make a method that only commits a change to its object's `_db`."""
    return lambda self, /, *args, **kwargs: self._db.write(change, *args, **kwargs)
