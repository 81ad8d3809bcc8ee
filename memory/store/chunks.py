"""Chunks (the table `windows`): the units of search by meaning, and the changes that Chroma has yet to get."""

import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from memory.records.entries import Kind
from memory.store import marks
from memory.store.database import Db, array, listed, listed_with_vectors, microseconds, rows_with_vector
from memory.store.packing import pack_rows, unpack

CHUNK_MESSAGES = 8
_PAGE_CHUNKS = 4096
_SERIAL_MARK = "window serial"
_MIRROR_MARK = "chroma"
_SELECT = """SELECT w.id, w.workspace_id, c.room, w.kind, w.serial, w.first, w.last, w.speakers, w.vector
             FROM windows w CROSS JOIN conversations c ON c.id = w.conversation_id WHERE w.vector IS NOT NULL"""


class ChunkKey(NamedTuple):
    """What the members of a chunk have in common. A record outside any episode has a chunk to itself."""

    conversation: int
    workspace: int
    kind: str
    episode: int | None


class Chunk(NamedTuple):
    """A chunk as it was last computed."""

    id: int
    workspace: int
    channel: int
    kind: str
    serial: int
    first: float
    last: float
    speakers: int
    vector: bytes


@dataclass(frozen=True)
class VectorQuery:
    """A request for the nearest chunks of some kinds, perhaps only those with certain speakers or of a period."""

    kinds: tuple[Kind, ...]
    limit: int
    people: tuple[str, ...] = ()
    period: tuple[float, float] | None = None


@dataclass(frozen=True)
class VectorChanges:
    """What Chroma must do to be in step, up to a place in the queue."""

    upto: int
    current: list[Chunk]
    gone: list[int]


def speaker_bits(people: Iterable[str]) -> int:
    """Return the bits that stand for these people. Several people share each bit."""
    return sum({1 << zlib.crc32(person.encode(errors="replace")) % 63 for person in people})


def assign(db: Db, groups: Sequence[ChunkKey]) -> list[int]:
    """Find a chunk for each new member, opening one when its group's last is full."""
    last = _last_of_episodes(db, {group.episode for group in groups if group.episode})
    assigned = []
    for group in groups:
        chunk, size = last.get(group.episode, (0, 0))
        if not chunk or size >= CHUNK_MESSAGES or group.episode is None:
            sql = "INSERT INTO windows (conversation_id, workspace_id, kind, episode_id) VALUES (?, ?, ?, ?)"
            chunk, size = db.insert(sql, group), 0
        last[group.episode] = chunk, size + 1
        assigned.append(chunk)
    return assigned


def stale(db: Db, limit: int) -> list[int]:
    """List chunks that have lost a member or changed their channel."""
    return [row[0] for row in db.execute("SELECT id FROM windows WHERE vector IS NULL LIMIT ?", (limit,))]


def recompute(db: Db, ids: Collection[int]) -> None:
    """Work out chunks' vectors, times and speakers from their members."""
    serial = int(marks.number(db, _SERIAL_MARK) or 0) + 1
    marks.set_mark(db, _SERIAL_MARK, serial)
    sql = f"""SELECT {rows_with_vector(f"v.window_id, {microseconds('r.time')}, r.author", "v.vector")}
              FROM vectors v CROSS JOIN records r ON r.id = v.record_id
              WHERE v.window_id IN (SELECT value FROM json_each(?))"""
    members = sorted(listed_with_vectors(db, sql, (array(ids),)), key=itemgetter(0))
    if not members:
        return
    owners, times, authors, vectors = zip(*members, strict=True)
    found, starts = np.unique(owners, return_index=True)
    packed = pack_rows(np.add.reduceat(unpack(vectors), starts))
    spans = (slice(*each) for each in pairwise([*starts.tolist(), len(members)]))
    sums = [
        (serial, min(times[span]) / 1e6, max(times[span]) / 1e6, speaker_bits(authors[span]), vector, chunk)
        for chunk, span, vector in zip(found.tolist(), spans, packed, strict=True)
    ]
    db.executemany("UPDATE windows SET serial = ?, first = ?, last = ?, speakers = ?, vector = ? WHERE id = ?", sums)


def newer(db: Db, workspace: int, serial: int) -> Iterator[list[Chunk]]:
    """Read a workspace's chunks that were computed after a serial, in that order, a page at a time."""
    columns = f"id, workspace_id, room, kind, serial, {microseconds('first')}, {microseconds('last')}, speakers"
    sql = f"""SELECT {rows_with_vector(columns, "vector")} FROM (
                  {_SELECT} AND w.workspace_id = ? AND (w.serial, w.id) > (?, ?)
                  ORDER BY w.serial, w.id LIMIT {_PAGE_CHUNKS}) page"""
    after = serial + 1, 0
    while rows := listed_with_vectors(db, sql, (workspace, *after)):
        page = [Chunk._make((*row[:5], row[5] / 1e6, row[6] / 1e6, *row[7:])) for row in rows]
        yield page
        after = page[-1].serial, page[-1].id


def existing(db: Db, ids: Iterable[int]) -> set[int]:
    """Return those of these chunks that are still stored."""
    sql = "SELECT json_group_array(w.id) FROM json_each(?) j JOIN windows w ON w.id = j.value"
    return set(listed(db, sql, (array(ids),)))


def mirrored(db: Db, after: int, limit: int) -> list[Chunk]:
    """Load a page of the chunks that belong in Chroma."""
    sql = f"{_SELECT} AND w.mirrored AND w.id > ? ORDER BY w.id LIMIT ?"
    return [Chunk(*row) for row in db.execute(sql, (after, limit))]


def unmirrored(db: Db, limit: int) -> VectorChanges | None:
    """Load the oldest changes that Chroma has not seen."""
    rows = db.execute("SELECT id, window_id FROM unmirrored ORDER BY id LIMIT ?", (limit,)).fetchall()
    if not rows:
        return None
    ids = {row[1] for row in rows}
    current = [
        Chunk(*row) for row in db.execute(f"{_SELECT} AND w.id IN (SELECT value FROM json_each(?))", (array(ids),))
    ]
    return VectorChanges(rows[-1][0], current, sorted(ids - {chunk.id for chunk in current}))


def lost_from_mirror(db: Db) -> bool:
    """Tell whether a chunk that belonged in Chroma has gone, and is still there."""
    sql = "SELECT 1 FROM unmirrored WHERE NOT EXISTS (SELECT 1 FROM windows w WHERE w.id = window_id) LIMIT 1"
    return db.execute(sql).fetchone() is not None


def mirror_stamp(db: Db) -> str:
    """Return the stamp of the Chroma folder that the queue applies to, or '' if there is none."""
    return str(marks.mark(db, _MIRROR_MARK) or "")


def mirror_state(db: Db) -> tuple[str, bool, bool]:
    """Return the stamp, whether changes are queued, and whether anything belongs in Chroma."""
    return mirror_stamp(db), unmirrored(db, 1) is not None, bool(mirrored(db, 0, 1))


def start_mirror(db: Db) -> None:
    """Disown Chroma's folder. The queue starts afresh, and will hold what changes while a new one is filled."""
    db.execute("DELETE FROM unmirrored")
    marks.set_mark(db, _MIRROR_MARK, "")


def settle_mirror(db: Db, stamp: str, upto: int = 0) -> None:
    """Note that the folder with this stamp has the changes up to a place in the queue."""
    db.execute("DELETE FROM unmirrored WHERE id <= ?", (upto,))
    marks.set_mark(db, _MIRROR_MARK, stamp)


def _last_of_episodes(db: Db, episodes: Collection[int]) -> dict[int | None, tuple[int, int]]:
    """Return the id and the size of each episode's last chunk."""
    sql = """SELECT json_group_array(json_array(e.id, w.id, (SELECT count(*) FROM vectors WHERE window_id = w.id)))
             FROM json_each(?) j CROSS JOIN episodes e ON e.id = j.value CROSS JOIN windows w ON w.id = (
                 SELECT max(id) FROM windows WHERE conversation_id = e.conversation_id AND episode_id = e.id)"""
    return {episode: (chunk, size) for episode, chunk, size in listed(db, sql, (array(episodes),))}
