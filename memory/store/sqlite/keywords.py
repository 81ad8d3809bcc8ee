"""The full-text index, in FTS5."""

import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from memory.store.packing import Ints


class Fts5Index:
    """A `KeywordIndex`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def put(self, records: Sequence[tuple[int, str]]) -> None:
        self._db.executemany("INSERT OR REPLACE INTO keywords (rowid, terms) VALUES (?, ?)", records)

    def newest(self, terms: Sequence[str], limit: int) -> Ints:
        sql = "SELECT group_concat(rowid) FROM (SELECT rowid FROM keywords(?) ORDER BY rowid DESC LIMIT ?)"
        (ids,) = self._db.execute(sql, (" ".join(f'"{term}"' for term in terms), limit)).fetchone()
        return np.fromstring(ids or "", np.int64, sep=",")

    def newest_of_each(self, terms: Sequence[str], limit: int) -> list[Ints]:
        sql = """SELECT json_group_array((SELECT group_concat(rowid) FROM (
                     SELECT rowid FROM keywords(j.value) ORDER BY rowid DESC LIMIT ?))) FROM json_each(?) j"""
        (found,) = self._db.execute(sql, (limit, json.dumps([f'"{term}"' for term in terms]))).fetchone()
        return [np.fromstring(ids or "", np.int64, sep=",") for ids in json.loads(found)]

    def lacking(self, terms: Sequence[str], but: Collection[int]) -> list[int]:
        sql = """SELECT json_group_array(j.key) FROM json_each(?) j WHERE NOT EXISTS (
                     SELECT 1 FROM keywords(j.value) k WHERE k.rowid NOT IN (SELECT value FROM json_each(?)))"""
        given = json.dumps([f'"{term}"' for term in terms]), json.dumps([*but])
        found: list[int] = json.loads(self._db.execute(sql, given).fetchone()[0])
        return found

    def between(self, first: str, end: str) -> list[str]:
        sql = "SELECT group_concat(term, ' ') FROM vocabulary WHERE term >= ? AND term < ?"
        found: str | None = self._db.execute(sql, (first, end)).fetchone()[0]
        return found.split(" ") if found else []

    @contextmanager
    def deleting_in_bulk(self) -> Iterator[None]:
        """Some fifty times faster."""
        self._db.execute("INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 0)")
        yield
        self._db.execute("INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1)")

    def rebuild(self) -> None:
        """The prefixes of deleted terms would otherwise stay in its inner pages."""
        self._db.execute("INSERT INTO keywords (keywords) VALUES ('rebuild')")
