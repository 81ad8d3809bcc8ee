"""What the store needs of a database. `sqlite/` and `postgres/` each provide it, and all else is written once."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from typing import Any, Protocol, TypeAlias, TypeVar

from memory.store.packing import Ints

T = TypeVar("T")
Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any]
# Its values can be had by position or by name.
Row: TypeAlias = Any


class Lane(Enum):
    """A connection for reading, on a thread of its own, so that short reads do not wait behind long ones."""

    SEARCH = auto()
    QUICK = auto()
    OTHER = auto()


class Cursor(Protocol):
    """A statement's result."""

    @property
    def rowcount(self) -> int: ...

    def fetchone(self) -> Row: ...

    def fetchall(self) -> list[Row]: ...

    def __iter__(self) -> Iterator[Row]: ...


class KeywordIndex(Protocol):
    """The full-text index. Each term comes tagged with its workspace."""

    def put(self, records: Sequence[tuple[int, str]]) -> None:
        """Make each record findable by the terms that stand beside its id, between spaces, and by no others."""

    def newest(self, terms: Sequence[str], limit: int) -> Ints:
        """Return the newest records that have all of some terms, newest first."""

    def newest_of_each(self, terms: Sequence[str], limit: int) -> list[Ints]:
        """Do the same for each term by itself."""

    def lacking(self, terms: Sequence[str], but: Collection[int]) -> list[int]:
        """Return the positions of the terms that no record has `but` these."""

    def between(self, first: str, end: str) -> list[str]:
        """List the terms from one up to another, in order."""

    def deleting_in_bulk(self) -> AbstractContextManager[None]:
        """Delete quickly. That may leave the terms in the index until `rebuild`."""

    def rebuild(self) -> None:
        """Drop what the index keeps of deleted terms."""


@dataclass(frozen=True)
class Column:
    """A stored column, of the type INTEGER, REAL, TEXT, BLOB or BOOLEAN. `target` is the table whose ids it holds."""

    name: str
    type: str
    target: str


@dataclass(frozen=True)
class Table:
    """A table's definition, without its generated columns."""

    name: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]

    @property
    def column_list(self) -> str:
        return ", ".join(f'"{column.name}"' for column in self.columns)


class Db(Protocol):
    """A connection within a transaction. Every call blocks."""

    @property
    def keywords(self) -> KeywordIndex: ...

    @property
    def value_errors(self) -> tuple[type[Exception], ...]:
        """What is raised for a value that a column cannot take."""

    def execute(self, sql: str, parameters: Parameters = ..., /) -> Cursor: ...

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> object: ...

    def tuples(self, sql: str, parameters: Parameters) -> Iterable[tuple[Any, ...]]:
        """Run a query for plain rows, which are much quicker to unpack."""

    def insert(self, sql: str, parameters: Parameters) -> int:
        """Store one row, and return its `id`."""

    def tables(self) -> list[Table]:
        """Describe the store's tables, in the order of their names."""


class Peers(Protocol):
    """What the processes that serve one store share, beside its memory. `Processes` is built on it."""

    async def take(self, names: Collection[int]) -> set[int]:
        """Claim those of some names that no other living process has. Release them all afterwards, even if it fails."""

    def release(self, names: Collection[int]) -> None:
        """Give claims up, as soon as the server can be told."""

    async def taken(self, names: Collection[int]) -> set[int]:
        """Pick the names that other living processes have claimed."""

    def seems_held(self, names: Collection[int]) -> bool:
        """Tell, without asking the server, whether some claims were this process's just now."""

    def require(self, db: Db, names: Collection[int]) -> None:
        """Keep some claims this process's until a write ends, or raise LostClaimError."""

    async def add(self, name: int, amount: int, lasts: timedelta, unless: float) -> bool:
        """Add to a count for a while, `unless` the others' part of it has reached a number."""

    async def total(self, name: int, *, own: bool) -> int:
        """Return the others' part of a count or, with this process's `own`, all of it."""

    async def highest(self, names: Collection[int]) -> dict[int, int]:
        """Return the most that any process has added at once to each of some counts."""


class Backend(Protocol):
    """A process's connections to a store. A failure that an operator can cure is a StoreError."""

    @property
    def peers(self) -> Peers | None:
        """None where only one process may serve."""

    async def read(self, work: Callable[[Db], T], lane: Lane) -> T:
        """Run `work` on one snapshot."""

    async def write(self, work: Callable[[Db], T], beside_all_but: Collection[str] | None) -> T:
        """Run `work` and commit it. It runs alone or, given names, perhaps beside writes that were given others."""

    async def try_space(self) -> None:
        """Fail unless the store can take an ordinary write."""

    async def empty_log(self) -> bool:
        """Clear erased text from the write-ahead log, where that can be done. False if it must be tried again."""

    async def vacuum(self) -> bool:
        """Clear out deleted rows. False if it must be tried again."""

    async def lacks_for_vacuum(self) -> str:
        """Say what the operator must do before a vacuum can run, if anything."""

    async def size(self) -> int:
        """Total the bytes that the store takes."""

    def serving(self) -> AbstractAsyncContextManager[None]:
        """Note that a bot serves from here, or fail if no more may."""
