"""Counts and lists of what a scope can read."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from memory.records.audience import Scope
from memory.records.entries import Entry, Place
from memory.records.facts import Fact
from memory.records.results import Erased
from memory.records.storage import Backlog
from memory.store import erasure, facts, lineage, places, records
from memory.store.database import Db, array, listed, microseconds
from memory.store.episodes import SELECT_BACKLOG

_WITHIN = f"workspace_id = :workspace AND {records.READABLE}"


@dataclass(frozen=True)
class Counts:
    """What is stored, and what waits."""

    # By kind of record.
    records: dict[str, int]
    people: int
    waiting_writes: int
    backlog: Backlog


def channels(db: Db, scope: Scope) -> list[Place]:
    """List the readable channels."""
    sql = f"SELECT * FROM places WHERE thread = '' AND {_WITHIN} ORDER BY channel_name, channel"
    return [places.place_of(row) for row in db.execute(sql, records.readable(scope))]


def channel_names(db: Db, scope: Scope) -> dict[str, str]:
    """Name the readable channels but for DMs, by their platform's ids."""
    sql = f"""SELECT json_group_array(json_array(external_id, iif(name = '', external_id, name)))
              FROM (SELECT id AS room, external_id, name FROM channels
                    WHERE workspace_id = :workspace AND visibility != 'dm') WHERE {records.READABLE}"""
    return dict(listed(db, sql, records.readable(scope)))


def readable(db: Db, scope: Scope) -> Counts:
    """Count the readable records and work."""
    within = records.readable(scope)
    stored = f"places p CROSS JOIN records r ON r.conversation_id = p.conversation_id WHERE {_WITHIN}"
    kinds = dict(sum(by_workspace(db, scope).values(), Counter[str]()))
    people = f"""SELECT count(DISTINCT author) FROM {stored} AND kind = 'message'
                 AND (SELECT role FROM messages WHERE record_id = r.id) = 'person'"""
    waiting = f"""SELECT count(*) FROM proposals f CROSS JOIN entries e ON e.id = f.record_id
                  WHERE f.workspace_id = :workspace AND outcome = 'waiting' AND {records.READABLE}"""
    pending = f"{SELECT_BACKLOG} AND {_WITHIN}"
    speakers, writes = (db.execute(sql, within).fetchone()[0] for sql in (people, waiting))
    return Counts(kinds, speakers, writes, Backlog(*db.execute(pending, within).fetchone()))


def by_day(db: Db, scope: Scope, since: date) -> dict[date, Counter[str]]:
    """Count the readable messages, facts and journal entries of each day in UTC, by kind."""
    sql = f"""SELECT {microseconds("(r.time - :since)")} / 86400000000, r.kind, count(*)
              FROM places p CROSS JOIN records r ON r.conversation_id = p.conversation_id
              WHERE {_WITHIN} AND r.kind IN ('message', 'fact', 'journal') AND r.time >= :since GROUP BY 1, 2"""
    start = datetime.combine(since, time(), UTC).timestamp()
    found: dict[date, Counter[str]] = {}
    for days, kind, count in db.execute(sql, records.readable(scope) | {"since": start}):
        found.setdefault(since + timedelta(days), Counter())[kind] = count
    return found


def of_person(db: Db, scope: Scope, workspace: str | None, person: str) -> Erased:
    """Count what forgetting a person would take, of what is readable or is the viewer's own."""
    # Which replies go depends on the words erased, so hidden ones are left out from the start.
    gone = lineage.affected(db, _knowable(db, scope, erasure.of_person(db, workspace, person))).gone
    return erasure.count(db, _knowable(db, scope, gone))


def of_channel(db: Db, scope: Scope, channel: str) -> Erased:
    """Count the readable records of a channel or thread."""
    sql = f"""SELECT r.id FROM places p CROSS JOIN records r ON r.conversation_id = p.conversation_id
              WHERE :channel IN (channel, thread) AND {_WITHIN}"""
    return erasure.count(db, [row[0] for row in db.execute(sql, records.readable(scope) | {"channel": channel})])


def personal_data(db: Db, scope: Scope, workspace: str | None, person: str) -> tuple[list[Entry], list[Fact]]:
    """Load all that a person wrote and the readable records about them, with the facts among those."""
    ids = _knowable(db, scope, erasure.of_person(db, workspace, person))
    return records.get(db, ids), facts.get(db, ids)


def _knowable(db: Db, scope: Scope, ids: Collection[int]) -> list[int]:
    sql = f"""SELECT id FROM entries WHERE id IN (SELECT value FROM json_each(:ids))
              AND ({records.READABLE} OR (author = :own AND author != ''))"""
    return [row[0] for row in db.execute(sql, records.readable(scope) | {"ids": array(ids)})]


def by_workspace(db: Db, scope: Scope | None = None) -> dict[str, Counter[str]]:
    """Count each workspace's records by kind: those that a scope can read or, for the operator, all of them."""
    sql = f"""SELECT workspace, kind, count(kind) FROM places LEFT JOIN records USING (conversation_id)
              WHERE {_WITHIN if scope else "TRUE"} GROUP BY 1, 2 ORDER BY 1"""
    found: dict[str, Counter[str]] = {}
    for workspace, kind, count in db.execute(sql, records.readable(scope) if scope else {}):
        found.setdefault(workspace, Counter()).update({kind: count} if kind else {})
    return found
