"""Each record's vector, and the queue of records that lack one."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from memory.errors import MnemobotError
from memory.store import chunks, marks
from memory.store.database import Db, array, listed, microseconds
from memory.text import replies

_EMBEDDER_MARK = "embedder"
# For each of some messages, so many of its conversation from itself back.
_TALK_UP_TO = """
    SELECT json_group_array(json_array(own.id, json((
        SELECT json_group_array(json_array(id, time, episode_id, author, author_name, text, parent, parent_author))
        FROM (SELECT r.*, m.episode_id, p.id AS parent, p.author AS parent_author
              FROM records r CROSS JOIN messages m ON m.record_id = r.id
              LEFT JOIN messages pm ON pm.channel_id = m.channel_id AND pm.external_id = m.reply_to
              LEFT JOIN records p ON p.id = pm.record_id AND p.id != r.id
              WHERE r.conversation_id = own.conversation_id AND r.kind = 'message'
              AND r.time <= own.time AND (r.time < own.time OR r.id <= own.id)
              ORDER BY r.time DESC, r.id DESC LIMIT ?2)))))
    FROM json_each(?1) j CROSS JOIN records own ON own.id = j.value"""


@dataclass(frozen=True)
class Embedded:
    """A record's vector and traits, with the text that they were made from."""

    record: int
    text: str
    traits: int
    vector: bytes


class _Waiting(NamedTuple):
    id: int
    text: str
    time: float
    key: chunks.ChunkKey


def embedder(db: Db) -> str | None:
    """Return the name of the model that made the stored vectors."""
    name: str | None = marks.mark(db, _EMBEDDER_MARK)
    return name


def adopt(db: Db, name: str) -> None:
    """Use a model from now on. Another model's vectors are dropped, and their records queued."""
    if embedder(db) != name:
        start_afresh(db)
        marks.set_mark(db, _EMBEDDER_MARK, name)


def start_afresh(db: Db) -> None:
    """Drop every vector, and queue every record that has a text."""
    db.execute("INSERT INTO unembedded SELECT id FROM records WHERE text != '' ON CONFLICT DO NOTHING")
    db.execute("DELETE FROM windows")
    db.execute("DELETE FROM vectors")
    chunks.start_mirror(db)


def backlog(db: Db) -> int:
    """Count the records that lack a vector."""
    return int(db.execute("SELECT count(*) FROM unembedded").fetchone()[0])


def waiting(db: Db, limit: int, after: int = 0) -> list[tuple[int, str]]:
    """Return the id and text of the oldest records that lack a vector."""
    sql = """SELECT json_group_array(json_array(id, text)) FROM (
                 SELECT r.id, r.text FROM unembedded u CROSS JOIN records r ON r.id = u.record_id
                 WHERE u.record_id > ? ORDER BY u.record_id LIMIT ?)"""
    return sorted(map(tuple, listed(db, sql, (after, limit))))


def waiting_by_conversation(db: Db, limit: int) -> list[tuple[int, str, int]]:
    """Return the same, with each record's conversation."""
    sql = """SELECT r.id, r.text, r.conversation_id FROM unembedded u CROSS JOIN records r ON r.id = u.record_id
             ORDER BY u.record_id LIMIT ?"""
    return [(row[0], row[1], row[2]) for row in db.execute(sql, (limit,))]


def save(db: Db, name: str, batch: Sequence[Embedded]) -> int:
    """Store vectors and count them, skipping any whose record was erased, edited or embedded meanwhile."""
    if embedder(db) != name:
        raise MnemobotError(
            f"Another process has changed this store's embedding model to {embedder(db)}: "
            "give every process the same MNEMOBOT_EMBEDDER, and restart this one."
        )
    sql = f"""SELECT json_group_array(json_array(
                 e.id, e.text, {microseconds("e.time")}, e.conversation_id, e.workspace_id, e.kind, e.episode_id))
             FROM unembedded u CROSS JOIN entries e ON e.id = u.record_id
             WHERE u.record_id IN (SELECT value FROM json_each(?))"""
    ids = array(item.record for item in batch)
    rows = {
        id_: _Waiting(id_, text, time / 1e6, chunks.ChunkKey(*key)) for id_, text, time, *key in listed(db, sql, (ids,))
    }
    fresh = [item for item in batch if item.record in rows and rows[item.record].text == item.text]
    assigned = chunks.assign(db, [rows[item.record].key for item in fresh])
    follows = _links(db, [rows[item.record] for item in fresh])
    db.executemany(
        "INSERT INTO vectors VALUES (?, ?, ?, ?, ?)",
        [
            (item.record, chunk, item.traits, item.vector, follows.get(item.record))
            for item, chunk in zip(fresh, assigned, strict=True)
        ],
    )
    sql = "DELETE FROM unembedded WHERE record_id IN (SELECT value FROM json_each(?))"
    db.execute(sql, (array(item.record for item in fresh),))
    chunks.recompute(db, set(assigned))
    return len(fresh)


def _links(db: Db, records: Sequence[_Waiting]) -> dict[int, int | None]:
    """Work out what each message follows, from its episode's new messages and the few before them."""
    episodes: dict[int, list[_Waiting]] = {}
    for row in sorted(records, key=attrgetter("time", "id")):
        if row.key.episode:
            episodes.setdefault(row.key.episode, []).append(row)
    new_up_to = {rows[-1].id: {row.id for row in rows} for rows in episodes.values()}
    found: dict[int, int | None] = {}
    for count in {*map(len, new_up_to.values())}:
        lasts = [last for last, new in new_up_to.items() if len(new) == count]
        for last, talk in listed(db, _TALK_UP_TO, (array(lasts), count + 2 * replies.LOOK_BACK)):
            found |= replies.links([*map(replies.Said._make, reversed(talk))], new_up_to[last])
    return found
