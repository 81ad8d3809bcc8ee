"""The rows that recall ranks. Every query here is held to a scope."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memory.audience import Scope
from memory.memos import COMMITMENTS, GUIDANCE
from memory.records import Kind
from memory.store import records
from memory.store.database import Db, array

_BEFORE = """SELECT id FROM records WHERE conversation_id = r.conversation_id AND kind = 'message'
             AND time <= r.time AND (time < r.time OR id < r.id) ORDER BY time DESC, id DESC"""
_AFTER = """SELECT id FROM records WHERE conversation_id = r.conversation_id AND kind = 'message'
            AND time >= r.time AND (time > r.time OR id > r.id) ORDER BY time, id"""
_PARENT = "SELECT record_id FROM messages WHERE channel_id = m.channel_id AND external_id = m.reply_to"
_GIVEN = """json_each(:ids) j CROSS JOIN records r ON r.id = j.value
            CROSS JOIN conversations c ON c.id = r.conversation_id"""
# A memo reaches only the prompts that it is for, so no search finds one.
_MEMOS = ", ".join(f"'{kind}'" for kind in (*GUIDANCE, *COMMITMENTS))
_FITS = f"""{records.READABLE} AND r.kind NOT IN ({_MEMOS})
            AND r.text != '' AND r.time >= :since AND r.time < :until
            AND (:kinds IS NULL OR r.kind IN (SELECT value FROM json_each(:kinds)))
            AND (:people IS NULL OR r.author IN (SELECT value FROM json_each(:people)))"""
_MOST_REPLIES = 3


@dataclass(frozen=True)
class Filter:
    """Which records are wanted. Empty means any."""

    kinds: tuple[Kind, ...] = ()
    people: tuple[str, ...] = ()
    since: float = float("-inf")
    until: float = float("inf")


class Candidate(NamedTuple):
    """A record with all that ranking reads. What applies only to messages is 0 or '' for the rest."""

    id: int
    kind: str
    conversation: int
    time: float
    author: str
    author_name: str
    text: str
    # Its terms, each between spaces.
    terms: str
    role: str
    episode: int
    # How many messages of its episode come before it.
    position: int
    before: int
    parent: int
    # None until it is embedded.
    traits: int | None
    vector: bytes | None


def first_fitting(db: Db, scope: Scope, ranked: str, wanted: Filter, limit: int) -> list[int]:
    """Return the first readable records of a JSON array of ids that pass a filter."""
    sql = f"SELECT r.id FROM {_GIVEN} WHERE {_FITS} LIMIT :limit"
    return [row[0] for row in db.execute(sql, _parameters(scope, wanted) | {"ids": ranked, "limit": limit})]


def newest_fitting(db: Db, scope: Scope, wanted: Filter, limit: int) -> list[int]:
    """Return the newest readable records that pass a filter."""
    sql = f"""SELECT r.id FROM channels ch CROSS JOIN conversations c ON c.channel_id = ch.id
              CROSS JOIN json_each(:kinds) k CROSS JOIN records r ON r.conversation_id = c.id AND r.kind = k.value
              WHERE ch.workspace_id = :workspace AND {_FITS} ORDER BY r.time DESC, r.id DESC LIMIT :limit"""
    kinds = array(wanted.kinds or Kind)
    return [row[0] for row in db.execute(sql, _parameters(scope, wanted) | {"kinds": kinds, "limit": limit})]


def around(db: Db, ids: Collection[int]) -> set[int]:
    """Return the two messages on each side of these, the ones that they reply to, and their first replies."""
    sql = f"""SELECT ({_BEFORE} LIMIT 1), ({_BEFORE} LIMIT 1 OFFSET 1), ({_AFTER} LIMIT 1), ({_AFTER} LIMIT 1 OFFSET 1),
                     ({_PARENT}),
                     (SELECT group_concat(record_id) FROM (
                          SELECT record_id FROM messages INDEXED BY messages_by_reply
                          WHERE channel_id = m.channel_id AND reply_to = m.external_id LIMIT {_MOST_REPLIES}))
              FROM json_each(?) j CROSS JOIN records r ON r.id = j.value CROSS JOIN messages m ON m.record_id = r.id"""
    found: set[int] = set()
    for *near, replies in db.execute(sql, (array(ids),)):
        found.update(filter(None, near), map(int, replies.split(",")) if replies else ())
    return found


def in_windows(db: Db, windows: Iterable[int]) -> list[int]:
    """Return the members of windows."""
    sql = "SELECT v.record_id FROM json_each(?) j CROSS JOIN vectors v ON v.window_id = j.value"
    return [row[0] for row in db.execute(sql, (array(windows),))]


def rested_on(db: Db, ids: Collection[int]) -> list[tuple[int, int]]:
    """Return each of these records with each source that it rests on."""
    sql = (
        "SELECT s.record_id, s.source_id FROM json_each(?) j CROSS JOIN sources s ON s.record_id = j.value WHERE rests"
    )
    return [(row[0], row[1]) for row in db.execute(sql, (array(ids),))]


def facts_quoting(db: Db, ids: Collection[int]) -> list[int]:
    """Return the facts that rest on these messages."""
    sql = """SELECT DISTINCT f.record_id FROM json_each(?) j CROSS JOIN sources s ON s.source_id = j.value
             CROSS JOIN facts f ON f.record_id = s.record_id"""
    return [row[0] for row in db.execute(sql, (array(ids),))]


def vectors_of(db: Db, ids: Collection[int]) -> dict[int, bytes]:
    """Load the vectors of records that were read within a scope."""
    sql = "SELECT v.record_id, v.vector FROM json_each(?) j CROSS JOIN vectors v ON v.record_id = j.value"
    return {row[0]: row[1] for row in db.execute(sql, (array(ids),))}


def size(db: Db, workspace: int) -> int:
    """Count the records that a workspace has ever had."""
    row = db.execute("SELECT records FROM tallies WHERE workspace_id = ?", (workspace,)).fetchone()
    return int(row[0]) if row else 0


def candidates(db: Db, scope: Scope, ids: Sequence[int], wanted: Filter) -> list[Candidate]:
    """Load those of some records that are readable and pass a filter."""
    sql = f"""SELECT r.id, r.kind, r.conversation_id, r.time, r.author, r.author_name, r.text,
                     ' ' || replace(k.c0, :workspace || '_', '') || ' ',
                     coalesce(m.role, ''), coalesce(m.episode_id, 0),
                     (SELECT count(*) FROM messages WHERE episode_id = m.episode_id AND record_id < r.id),
                     coalesce(({_BEFORE} LIMIT 1), 0), coalesce(({_PARENT}), 0), v.traits, v.vector
              FROM {_GIVEN} CROSS JOIN keywords_content k ON k.id = r.id
              LEFT JOIN messages m ON m.record_id = r.id LEFT JOIN vectors v ON v.record_id = r.id
              WHERE {_FITS}"""
    return list(map(Candidate._make, db.execute(sql, _parameters(scope, wanted) | {"ids": array(ids)})))


def _parameters(scope: Scope, wanted: Filter) -> dict[str, object]:
    return records.readable(scope) | {
        "kinds": array(wanted.kinds) if wanted.kinds else None,
        "people": array(wanted.people) if wanted.people else None,
        "since": wanted.since,
        "until": wanted.until,
    }
