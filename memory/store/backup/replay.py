"""Repeating in an older copy the erasures that a store has seen since.

Tombstones name what was erased, and revisions what was edited, masked or expired. Nothing is inferred from a record's
absence, since a store that needs restoring may have lost records by accident.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import sqlcipher3

from memory.records.entries import Kind
from memory.records.facts import About, Subject
from memory.store import edits, erasure, facts, memos, messages, records, reverts, tombstones
from memory.store.database import Db, moment
from memory.store.sqlite import loading
from memory.text.passages import MASK, hides

_Revision = tuple[int, int, int, int]


@dataclass(frozen=True)
class Erasures:
    """All that a store has erased. `store` is still open, and is asked only for what it may lack."""

    store: Db
    tombstones: Mapping[bytes, float]
    revisions: list[_Revision]
    last_record: int = 0

    @classmethod
    def of(cls, store: Db, last_record: int = 0) -> "Erasures":
        """Read just the two tables, which a damaged store may well have kept."""
        revisions = store.execute("SELECT record_id, stamp, rewrites, erased FROM revisions")
        return cls(store, _tombstones(store), [tuple(row) for row in revisions], last_record)


def apply(db: Db, later: Erasures, now: datetime) -> None:
    """Erase from a copy what the store has erased, and have it take the store's place as the one that knows of it."""
    repeat(db, later, now)
    _inherit(db, later)


def repeat(db: Db, later: Erasures, now: datetime) -> None:
    """Erase from a copy what the store has erased."""
    known = _tombstones(db)
    news = {digest: time for digest, time in later.tombstones.items() if time > known.get(digest, 0)}
    rewritten = _rewritten(db, later)
    # Masking follows links that the other erasures remove, so it comes first.
    _forget_keys(db, news)
    _forget_people(db, news)
    _forget_places(db, news, later.store)
    erasure.erase(db, _barred_messages(db, news) | _erased_messages(db, later), now)
    for record, stamp in rewritten:
        _rewrite(db, record, stamp, later.store, now)
    reverts.repeat(db, news, now)
    # Only now, since a journal entry that goes with its messages is written again, and one picked by itself is not.
    erasure.erase(db, [row[0] for row in db.execute("SELECT record_id, uid FROM uids") if row[1] in news], now)


def _tombstones(db: Db) -> dict[bytes, float]:
    return {row[0]: row[1] for row in db.execute("SELECT digest, time FROM tombstones")}


def _forget_keys(db: Db, news: Mapping[bytes, float]) -> None:
    """A shared fact is left to its own tombstone, as it was forgotten only where the asker could read it."""
    sql = """SELECT f.record_id, w.external_id, subject, key FROM facts f JOIN workspaces w ON w.id = f.workspace_id
             WHERE about = 'person'"""
    versions: dict[bytes, list[int]] = {}
    for record, workspace, person, key in db.execute(sql).fetchall():
        versions.setdefault(tombstones.of_key(workspace, Subject(About.PERSON, person), key), []).append(record)
    for digest in versions.keys() & news.keys():
        erasure.forget_key(db, facts.get(db, versions[digest]), moment(news[digest]))


def _forget_people(db: Db, news: Mapping[bytes, float]) -> None:
    sql = """SELECT workspace, author FROM entries
             UNION SELECT external_id, person FROM names JOIN workspaces ON id = workspace_id
             UNION SELECT external_id, subject FROM facts JOIN workspaces ON id = workspace_id WHERE about = 'person'"""
    people = db.execute(sql).fetchall()
    for workspace, person in {(where, row[1]) for row in people for where in (row[0], tombstones.EVERY_WORKSPACE)}:
        if time := news.get(tombstones.of_person(workspace, person)):
            erasure.forget_person(db, workspace or None, person, moment(time))


def _forget_places(db: Db, news: Mapping[bytes, float], store: Db) -> None:
    rows = db.execute("SELECT workspace, channel, thread FROM places").fetchall()
    for workspace, channel in {(row[0], name) for row in rows for name in ("", row[1], row[2])}:
        if time := news.get(tombstones.of_place(workspace, channel)):
            deleted = False
            with suppress(sqlcipher3.DatabaseError):
                sql = "SELECT 1 FROM places WHERE workspace = ? AND ? IN ('', channel, thread)"
                deleted = not store.execute(sql, (workspace, channel)).fetchall()
            erasure.forget_place(db, workspace, channel or None, moment(time), deleted=deleted)


def _barred_messages(db: Db, news: Mapping[bytes, float]) -> set[int]:
    sql = "SELECT id, workspace, channel, thread, message_id FROM entries WHERE kind = 'message'"
    return {
        record
        for record, workspace, channel, thread, message in (db.execute(sql) if news else ())
        if any(tombstones.of_message(workspace, name, message) in news for name in (channel, thread) if name)
    }


def _erased_messages(db: Db, later: Erasures) -> set[int]:
    sql = "SELECT 1 FROM stamps WHERE record_id = ? AND stamp = ?"
    return {row[0] for row in later.revisions if row[3] and db.execute(sql, row[:2]).fetchone()}


def _rewritten(db: Db, later: Erasures) -> list[tuple[int, int]]:
    sql = """SELECT 1 FROM stamps LEFT JOIN revisions USING (record_id, stamp)
             WHERE record_id = ? AND stamp = ? AND coalesce(rewrites, 0) < ?"""
    return [
        (record, stamp)
        for record, stamp, rewrites, erased in later.revisions
        if not erased and db.execute(sql, (record, stamp, rewrites)).fetchone()
    ]


def _rewrite(db: Db, record: int, stamp: int, store: Db, now: datetime) -> None:
    """Give a record its later text or, if the store no longer has that, erase it."""
    found = records.get(db, [record])
    # A fact's text changes only when it is filed under another key, which erases nothing.
    if not found or found[0].kind is Kind.FACT:
        return
    entry, (text, quotes) = found[0], _present(store, record, stamp)
    if text is None:
        erasure.erase(db, [record], now)
        return
    if entry.kind is Kind.MESSAGE and text and not hides(text, entry.text):
        edits.edit_message(db, entry, text, now)
    if not text and db.execute("SELECT 1 FROM memos WHERE record_id = ?", (record,)).fetchone():
        memos.drop(db, [record], now)
    records.rewrite(db, record, text)
    sql = "SELECT record_id, carried FROM sources WHERE source_id = ? AND quote != ''"
    for quoting, carried in db.execute(sql, (record,)).fetchall():
        words = quotes.get(quoting, (text or MASK, carried if carried in text else MASK))
        sql = "UPDATE sources SET quote = ?, carried = ? WHERE record_id = ? AND source_id = ?"
        db.execute(sql, (*words, quoting, record))


def _present(store: Db, record: int, stamp: int) -> tuple[str | None, dict[int, tuple[str, str]]]:
    """Read a record's text from the store, and what each record there quotes of it."""
    with suppress(sqlcipher3.DatabaseError):
        sql = "SELECT text FROM stamps JOIN records ON id = record_id WHERE record_id = ? AND stamp = ?"
        for (text,) in store.execute(sql, (record, stamp)).fetchall():
            # A store of an older format lacks the last column.
            quotes = store.execute("SELECT * FROM sources WHERE source_id = ?", (record,))
            return text, {quoting: (quote, "".join(carried)) for quoting, _, _, quote, *carried in quotes}
    return None, {}


def _inherit(db: Db, later: Erasures) -> None:
    """Take over the store's lists, so that they also hold against imports, catching up and the next restore."""
    tombstones.merge(db, later.tombstones.items())
    sql = """INSERT INTO revisions VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET rewrites = max(rewrites, ?3), erased = max(erased, ?4)"""
    db.executemany(sql, later.revisions)
    loading.raise_last_ids(db, {"records": later.last_record})
    with suppress(sqlcipher3.DatabaseError):
        # The platform still has the whole text of a masked message, and catching up would fetch it again.
        sql = """SELECT workspace, channel, message_id FROM messages m JOIN entries ON id = m.record_id
                 WHERE revised AND instr(text, ?) > 0"""
        masked = later.store.execute(sql, (MASK,)).fetchall()
        absent = [row for row in masked if not messages.find(db, row[0], row[1], [row[2]])]
        tombstones.add(db, [tombstones.of_message(*row) for row in absent])
        renumbered = later.store.execute("SELECT * FROM marks WHERE name LIKE ?", (f"{tombstones.RENUMBERED}%",))
        db.executemany("INSERT OR REPLACE INTO marks VALUES (?, ?)", map(tuple, renumbered))
