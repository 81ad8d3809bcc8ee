"""The rows that recall ranks. Every query here is held to a scope."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from memory.records.audience import Scope
from memory.records.entries import Kind
from memory.store import keywords, records
from memory.store.arrays import Numbers
from memory.store.database import Db, array, listed, listed_with_vectors, microseconds, rows_with_vector, strings
from memory.store.packing import Ints

_GIVEN = """json_each(:ids) j CROSS JOIN records r ON r.id = j.value
            CROSS JOIN conversations c ON c.id = r.conversation_id"""
# Few records are not messages, and only those have a uid. That small table passes over the rest far more quickly.
_GIVEN_OTHERS = """json_each(:ids) j CROSS JOIN uids u ON u.record_id = j.value
                   CROSS JOIN records r ON r.id = u.record_id CROSS JOIN conversations c ON c.id = r.conversation_id"""
NOTES = (Kind.JOURNAL, Kind.SUMMARY, Kind.DOCUMENT)
# A memo reaches only the prompts that it is for, so no search finds one.
SEARCHED = (Kind.MESSAGE, Kind.FACT, *NOTES)
_MOST_REPLIES = 100
# The id and author of each of some consecutive messages.
Stretch = list[tuple[int, str]]


@dataclass(frozen=True)
class Filter:
    """Which records are wanted. Empty means any."""

    kinds: tuple[Kind, ...] = ()
    people: tuple[str, ...] = ()
    since: float = float("-inf")
    until: float = float("inf")


class Candidate(NamedTuple):
    """A record with all that ranking reads. What applies only to messages is 0 for the rest."""

    id: int
    kind: str
    time: float
    author: str
    text: str
    # Its terms, each between spaces.
    terms: str
    by_bot: int
    to_bot: int
    episode: int
    # The message that it answers or continues.
    follows: int
    # None until it is embedded.
    traits: int | None
    vector: bytes | None
    # The id of its `StoredChannel`.
    channel: int


class ChunkMembers(NamedTuple):
    """Enough of some chunks' members, as columns, to tell which are worth loading whole."""

    ids: Ints
    follows: Ints
    is_message: Ints
    by_people: Ints
    # End to end.
    vectors: bytes


def first_fitting(db: Db, scope: Scope, ranked: Numbers, wanted: Filter, limit: int) -> list[int]:
    """Return the first readable records of an array of ids that pass a filter."""
    given = _GIVEN_OTHERS if wanted.kinds and Kind.MESSAGE not in wanted.kinds else _GIVEN
    sql = f"""SELECT json_group_array(id) FROM (
                  SELECT r.id FROM {given} WHERE {_fits(wanted)} ORDER BY j.rowid LIMIT :limit)"""
    return listed(db, sql, _parameters(scope, wanted) | {"ids": ranked, "limit": limit})


def newest_fitting(db: Db, scope: Scope, wanted: Filter, limit: int) -> list[int]:
    """Return the newest readable records that pass a filter."""
    sql = f"""SELECT r.id FROM channels ch CROSS JOIN conversations c ON c.channel_id = ch.id
              CROSS JOIN json_each(:kinds) k ON TRUE
              CROSS JOIN records r ON r.conversation_id = c.id AND r.kind = k.value
              WHERE ch.workspace_id = :workspace AND {_fits(wanted)} ORDER BY r.time DESC, r.id DESC LIMIT :limit"""
    kinds = strings(wanted.kinds or SEARCHED)
    return [row[0] for row in db.execute(sql, _parameters(scope, wanted) | {"kinds": kinds, "limit": limit})]


def around(db: Db, ids: Collection[int]) -> set[int]:
    """Return the messages within two links of these, in either direction."""
    sql = f"""WITH given AS (SELECT value AS id FROM json_each(?)),
              back AS (SELECT follows AS id FROM given CROSS JOIN vectors ON record_id = id),
              onward AS (SELECT record_id AS id FROM given CROSS JOIN vectors ON follows = id LIMIT {_MOST_REPLIES})
              SELECT json_group_array(id) FROM (
                  SELECT id FROM back UNION ALL SELECT follows FROM back CROSS JOIN vectors ON record_id = id
                  UNION ALL SELECT id FROM onward
                  UNION ALL SELECT record_id FROM onward CROSS JOIN vectors ON follows = id
                  LIMIT 4 * {_MOST_REPLIES})"""
    return set(filter(None, listed(db, sql, (array(ids),))))


def stretches(db: Db, ids: Collection[int], before: int, after: int) -> dict[int, tuple[Stretch, Stretch]]:
    """Give each message those before it, nearest first, and then itself and those after it, within an hour."""
    near = """SELECT json_group_array(json_array(id, author)) FROM (SELECT n.id, n.author FROM records n
              WHERE n.conversation_id = r.conversation_id AND n.kind = 'message'"""
    sql = f"""SELECT json_group_array(json_array(r.id,
                  json(({near} AND n.time BETWEEN r.time - 3600 AND r.time AND (n.time < r.time OR n.id < r.id)
                        ORDER BY n.time DESC, n.id DESC LIMIT :before))),
                  json(({near} AND n.time BETWEEN r.time AND r.time + 3600 AND (n.time > r.time OR n.id >= r.id)
                        ORDER BY n.time, n.id LIMIT :after + 1)))))
              FROM json_each(:ids) j CROSS JOIN records r ON r.id = j.value"""
    found = listed(db, sql, {"ids": array(ids), "before": before, "after": after})
    return {message: (earlier, later) for message, earlier, later in found}


def written_by(db: Db, scope: Scope, people: Collection[str], limit: int) -> list[int]:
    """Return some readable messages of some people. Only a few hundred of their records are looked at."""
    sql = f"""SELECT json_group_array(id) FROM (
                  SELECT r.id FROM (SELECT id, kind, conversation_id FROM records INDEXED BY records_by_author
                                    WHERE author IN (SELECT value FROM json_each(:people)) LIMIT 300) r
                  CROSS JOIN conversations c ON c.id = r.conversation_id
                  WHERE r.kind = 'message' AND {records.READABLE} LIMIT :limit)"""
    return listed(db, sql, records.readable(scope) | {"people": strings(people), "limit": limit})


def in_chunks(db: Db, chunks: Iterable[int], people: Iterable[str]) -> ChunkMembers:
    """Load the members of chunks that were found within a scope, and tell which of them some people wrote."""
    sql = """SELECT group_concat(v.record_id), group_concat(coalesce(v.follows, 0)),
                    group_concat(CAST(r.kind = 'message' AS INTEGER)),
                    group_concat(CAST(r.author IN (SELECT value FROM json_each(?)) AS INTEGER)),
                    CAST(string_agg(v.vector, '') AS BLOB)
             FROM json_each(?) j CROSS JOIN vectors v ON v.window_id = j.value
             CROSS JOIN records r ON r.id = v.record_id"""
    ((*columns, vectors),) = db.tuples(sql, (strings(people), array(chunks)))
    return ChunkMembers._make([*(np.fromstring(column or "", np.int64, sep=",") for column in columns), vectors or b""])


def rested_on(db: Db, ids: Collection[int]) -> list[tuple[int, int]]:
    """Return each of these records with each source that it rests on."""
    sql = """SELECT json_group_array(json_array(s.record_id, s.source_id))
             FROM json_each(?) j CROSS JOIN sources s ON s.record_id = j.value WHERE rests"""
    return [(record, source) for record, source in listed(db, sql, (array(ids),))]


def facts_quoting(db: Db, ids: Collection[int]) -> list[int]:
    """Return the facts that rest on these messages."""
    sql = """SELECT json_group_array(DISTINCT f.record_id) FROM json_each(?) j
             CROSS JOIN sources s ON s.source_id = j.value CROSS JOIN facts f ON f.record_id = s.record_id"""
    return listed(db, sql, (array(ids),))


def vectors_of(db: Db, ids: Collection[int]) -> dict[int, bytes]:
    """Load the vectors of records that were read within a scope."""
    sql = f"""SELECT {rows_with_vector("v.record_id", "v.vector")}
              FROM json_each(?) j CROSS JOIN vectors v ON v.record_id = j.value"""
    return dict(listed_with_vectors(db, sql, (array(ids),)))


def size(db: Db, workspace: int) -> int:
    """Count the records that a workspace has ever had."""
    row = db.execute("SELECT records FROM tallies WHERE workspace_id = ?", (workspace,)).fetchone()
    return int(row[0]) if row else 0


def candidates(db: Db, scope: Scope, ids: Sequence[int], wanted: Filter) -> list[Candidate]:
    """Load those of some records that are readable and pass a filter."""
    columns = f"""r.id, r.kind, {microseconds("r.time")}, r.author, r.text, ' ' || replace(k.c0, :tag, '') || ' ',
                  CAST((m.role = 'assistant') IS TRUE AS INTEGER), CAST(m.addressed IS TRUE AS INTEGER),
                  coalesce(m.episode_id, 0), coalesce(v.follows, 0), v.traits, c.room"""
    sql = f"""SELECT {rows_with_vector(columns, "v.vector")}
              FROM {_GIVEN} CROSS JOIN keywords_content k ON k.id = r.id
              LEFT JOIN messages m ON m.record_id = r.id LEFT JOIN vectors v ON v.record_id = r.id
              WHERE {_fits(wanted)}"""
    parameters = _parameters(scope, wanted) | {"ids": array(ids), "tag": keywords.tagged(scope.workspace, "")}
    rows = listed_with_vectors(db, sql, parameters)
    for row in rows:
        row[2], row[-2], row[-1] = row[2] / 1e6, row[-1], row[-2]
    return list(map(Candidate._make, rows))


def _fits(wanted: Filter) -> str:
    """Give the condition on a record `r` and its conversation. What a filter leaves open costs nothing for each row."""
    # A list of more than two would be indexed afresh for each query.
    kinds = [f"+r.kind = '{kind}'" for kind in SEARCHED if not wanted.kinds or kind in wanted.kinds]
    parts = [records.READABLE, f"({' OR '.join(kinds) or 'FALSE'})", "r.text != ''"]
    if wanted.people:
        parts.append("r.author IN (SELECT value FROM json_each(:people))")
    if (wanted.since, wanted.until) != (-math.inf, math.inf):
        parts.append("r.time >= :since AND r.time < :until")
    return " AND ".join(parts)


def _parameters(scope: Scope, wanted: Filter) -> dict[str, object]:
    people = strings(wanted.people) if wanted.people else None
    return records.readable(scope) | {"people": people, "since": wanted.since, "until": wanted.until}
