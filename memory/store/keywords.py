"""The full-text index."""

from collections.abc import Iterator
from contextlib import contextmanager

from memory.store.database import Db
from memory.terms import terms


def index(db: Db, record: int, workspace: int, text: str) -> None:
    """Make a record findable by its present text."""
    tagged = " ".join(_tagged(workspace, term) for term in terms(text))
    db.execute("INSERT OR REPLACE INTO keywords (rowid, terms) VALUES (?, ?)", (record, tagged))


def holding_all(db: Db, workspace: int, text: str) -> list[int]:
    """Return the records that have every term of a text."""
    query = " ".join(f'"{_tagged(workspace, term)}"' for term in set(terms(text)))
    return [row[0] for row in db.execute("SELECT rowid FROM keywords(?)", (query,))] if query else []


def said_at_least(db: Db, workspace: int, term: str, times: int) -> bool:
    """Tell whether people have used a term in so many messages."""
    sql = """SELECT 1 FROM keywords(?) k CROSS JOIN messages m ON m.record_id = k.rowid
             WHERE m.role = 'person' LIMIT 1 OFFSET ?"""
    return db.execute(sql, (f'"{_tagged(workspace, term)}"', times - 1)).fetchone() is not None


@contextmanager
def deleting_in_bulk(db: Db) -> Iterator[None]:
    """Delete some fifty times faster, leaving the terms in the index until `rebuild`."""
    db.execute("INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 0)")
    yield
    db.execute("INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1)")


def rebuild(db: Db) -> None:
    """Write the index afresh, which drops the prefixes of deleted terms from its inner pages."""
    db.execute("INSERT INTO keywords (keywords) VALUES ('rebuild')")


def _tagged(workspace: int, term: str) -> str:
    return f"{workspace}_{term}"
