"""The full-text index: the table `postings`, which a trigger fills from `keywords_content`.

A GIN index would be smaller, but it cannot give a term's newest records without reading all of them, and a vacuum
leaves deleted terms in it.
"""

import json
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from memory.store.arrays import array, strings
from memory.store.backend import Db
from memory.store.packing import Ints


class PostingsIndex:
    """A `KeywordIndex`."""

    def __init__(self, db: Db) -> None:
        self._db = db

    def put(self, records: Sequence[tuple[int, str]]) -> None:
        sql = "INSERT INTO keywords_content VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET c0 = excluded.c0"
        self._db.executemany(sql, records)

    def newest(self, terms: Sequence[str], limit: int) -> Ints:
        also = " AND EXISTS (SELECT FROM postings WHERE term = ? AND record_id = p.record_id)" * (len(terms) - 1)
        sql = f"""SELECT array_to_string(ARRAY(
                      SELECT record_id FROM postings p WHERE term = ?{also} ORDER BY record_id DESC LIMIT ?), ',')"""
        return np.fromstring(self._db.execute(sql, (*terms, limit)).fetchone()[0], np.int64, sep=",")

    def newest_of_each(self, terms: Sequence[str], limit: int) -> list[Ints]:
        sql = """SELECT array_to_string(ARRAY(
                     SELECT record_id FROM postings WHERE term = j.value ORDER BY record_id DESC LIMIT ?), ',')
                 FROM json_each(?) j ORDER BY j.key"""
        return [np.fromstring(ids, np.int64, sep=",") for (ids,) in self._db.tuples(sql, (limit, strings(terms)))]

    def lacking(self, terms: Sequence[str], but: Collection[int]) -> list[int]:
        sql = """SELECT json_group_array(j.key) FROM json_each(?) j
                 WHERE NOT EXISTS (SELECT FROM postings WHERE term = j.value AND record_id != ALL(?))"""
        found: list[int] = json.loads(self._db.execute(sql, (strings(terms), array(but))).fetchone()[0])
        return found

    def between(self, first: str, end: str) -> list[str]:
        # From each term to the next, which passes over its many records in one step.
        sql = """WITH RECURSIVE found (term) AS (
                     SELECT min(term) FROM postings WHERE term >= ?1 AND term < ?2
                     UNION ALL SELECT (SELECT min(term) FROM postings WHERE term > found.term AND term < ?2)
                               FROM found WHERE term IS NOT NULL)
                 SELECT string_agg(term, ' ') FROM found"""
        found: str | None = self._db.execute(sql, (first, end)).fetchone()[0]
        return found.split(" ") if found else []

    def deleting_in_bulk(self) -> AbstractContextManager[None]:
        """Every delete is as quick."""
        return nullcontext()

    def rebuild(self) -> None:
        """The vacuum does that."""
