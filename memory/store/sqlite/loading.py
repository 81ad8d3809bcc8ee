"""Reading a store's tables row by row, and filling those of a new one. Every call blocks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from memory.store.backend import Column, Db, Table
from memory.store.sqlite.connection import Connection

_KEYWORDS = Table("keywords_content", (Column("id", "INTEGER", "records"), Column("c0", "TEXT", "")), ("id",))
_FULL_TEXT = ("keywords", "vocabulary")
_CACHE_KB = 32_000


def tables(db: Connection) -> list[Table]:
    """Describe the tables that are the whole of a store. The full-text index is made from the last."""
    return [*(table for table in db.tables() if table.name not in _FULL_TEXT), _KEYWORDS]


def rows(db: Db, table: Table) -> Iterable[tuple[Any, ...]]:
    """Read a table."""
    return db.tuples(f"SELECT {table.column_list} FROM {table.name}", ())


def last_ids(db: Db) -> dict[str, int]:
    """Return the highest id that each table has given out."""
    found = {row[0]: row[1] for row in db.execute("SELECT name, seq FROM sqlite_sequence")}
    return found | {"actions": db.execute("SELECT coalesce(max(id), 0) FROM actions").fetchone()[0]}


def raise_last_ids(db: Db, ids: Mapping[str, int]) -> None:
    """Have no table give out an id up to these."""
    for name, last in ids.items():
        if not db.execute("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", (last, name)).rowcount:
            db.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, last))


@contextmanager
def filling(db: Connection) -> Iterator[None]:
    """Take rows as they are, in any order, with no trigger. If the block fails, the file is of no use."""
    for pragma in ("foreign_keys = OFF", "journal_mode = OFF", f"cache_size = -{_CACHE_KB}"):
        db.execute(f"PRAGMA {pragma}").fetchall()
    db.execute("BEGIN")
    triggers = db.execute("SELECT name, sql FROM sqlite_schema WHERE type = 'trigger' ORDER BY rowid").fetchall()
    for name, _ in triggers:
        db.execute(f"DROP TRIGGER {name}")
    yield
    for _, sql in triggers:
        db.execute(sql)
    db.commit()
    for pragma in ("foreign_keys = ON", "journal_mode = DELETE"):
        db.execute(f"PRAGMA {pragma}").fetchall()


def add(db: Db, table: Table, values: Iterable[Sequence[Any]], on_conflict: str = "") -> None:
    """Store rows while `filling`."""
    into = "keywords (rowid, terms)" if table == _KEYWORDS else f"{table.name} ({table.column_list})"
    db.executemany(f"INSERT INTO {into} VALUES ({', '.join('?' * len(table.columns))}) {on_conflict}", values)
