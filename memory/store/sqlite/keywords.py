"""The full-text index."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from memory.store.packing import Ints
from memory.store.sqlite.connection import Db
from memory.text.terms import terms


def index(db: Db, record: int, workspace: int, text: str) -> None:
    """Make a record findable by its present text."""
    indexed = " ".join(tagged(workspace, term) for term in terms(text))
    db.execute("INSERT OR REPLACE INTO keywords (rowid, terms) VALUES (?, ?)", (record, indexed))


def index_again(db: Db, after: int, limit: int = 2000) -> int | None:
    """Index the records after an id afresh, and return the last one's id. Their old terms stay until `rebuild`."""
    sql = "SELECT id, workspace_id, text FROM entries WHERE id > ? AND text != '' ORDER BY id LIMIT ?"
    rows = db.execute(sql, (after, limit)).fetchall()
    with deleting_in_bulk(db):
        for row in rows:
            index(db, *row)
    return rows[-1][0] if rows else None


def holding_all(db: Db, workspace: int, text: str) -> list[int]:
    """Return the records that have every term of a text."""
    query = " ".join(phrase(workspace, term) for term in set(terms(text)))
    return [row[0] for row in db.execute("SELECT rowid FROM keywords(?)", (query,))] if query else []


def size(db: Db, workspace: int) -> float:
    """Estimate how many terms a workspace has indexed, from the length of the store's latest records."""
    sql = """SELECT records * (SELECT avg(length(terms) - length(replace(terms, ' ', '')) + 1)
                               FROM (SELECT terms FROM keywords ORDER BY rowid DESC LIMIT 200))
             FROM tallies WHERE workspace_id = ?"""
    row = db.execute(sql, (workspace,)).fetchone()
    return float((row and row[0]) or 0)


def latest(db: Db) -> list[str]:
    """Return the terms of the store's latest records, whatever their audience: for counting, never for showing."""
    rows = db.execute("SELECT terms FROM keywords ORDER BY rowid DESC LIMIT 500")
    return [term.partition("_")[2] for row in rows for term in row[0].split()]


def postings(db: Db, workspace: int, wanted: Sequence[str], limit: int) -> Ints:
    """Return the newest records that have some terms, whatever their audience: for ranking, never for showing."""
    sql = "SELECT group_concat(rowid) FROM (SELECT rowid FROM keywords(?) ORDER BY rowid DESC LIMIT ?)"
    (ids,) = db.execute(sql, (" ".join(phrase(workspace, term) for term in wanted), limit)).fetchone()
    return np.fromstring(ids or "", np.int64, sep=",")


def lacking(db: Db, workspace: int, wanted: Sequence[str], but: Collection[int]) -> set[str]:
    """Return those of some terms that no record has `but` these, whatever their audience."""
    sql = """SELECT json_group_array(j.key) FROM json_each(?) j WHERE NOT EXISTS (
                 SELECT 1 FROM keywords(j.value) k WHERE k.rowid NOT IN (SELECT value FROM json_each(?)))"""
    (found,) = db.execute(
        sql, (json.dumps([phrase(workspace, term) for term in wanted]), json.dumps([*but]))
    ).fetchone()
    return {wanted[at] for at in json.loads(found)}


def put_to_the_bot(db: Db, workspace: int, text: str) -> list[int]:
    """Return the latest messages in which the bot was told just this, whatever their audience: never for showing."""
    query = " ".join(phrase(workspace, term) for term in sorted(set(terms(text[:1000])), key=len)[-4:])
    sql = """SELECT r.id FROM (SELECT rowid FROM keywords(?) ORDER BY rowid DESC LIMIT 30) k
             CROSS JOIN messages m ON m.record_id = k.rowid AND m.addressed
             CROSS JOIN records r ON r.id = k.rowid AND r.text = ?"""
    return [row[0] for row in db.execute(sql, (query, text))] if query else []


def starting_with(db: Db, workspace: int, prefix: str) -> list[str]:
    """List a workspace's terms that start with a prefix, whatever their audience."""
    sql = "SELECT substr(term, instr(term, '_') + 1) FROM vocabulary WHERE term >= ?1 AND term < ?1 || char(1114111)"
    return [row[0] for row in db.execute(sql, (tagged(workspace, prefix),))]


def phrase(workspace: int, term: str) -> str:
    """Return the FTS query for one term, which `terms` has left without quotes or operators."""
    return f'"{tagged(workspace, term)}"'


@contextmanager
def deleting_in_bulk(db: Db) -> Iterator[None]:
    """Delete some fifty times faster, leaving the terms in the index until `rebuild`."""
    db.execute("INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 0)")
    yield
    db.execute("INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1)")


def rebuild(db: Db) -> None:
    """Write the index afresh, which drops the prefixes of deleted terms from its inner pages."""
    db.execute("INSERT INTO keywords (keywords) VALUES ('rebuild')")


def tagged(workspace: int, term: str) -> str:
    """Return a term as the index holds it."""
    return f"{workspace}_{term}"
