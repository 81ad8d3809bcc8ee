"""What happened in the readable channels since a time. A DM with the bot is no place in which to miss something."""

from collections.abc import Iterable
from datetime import datetime

from memory.audience import Scope
from memory.records import Entry, Kind
from memory.store import records
from memory.store.database import Db, array, moment

_CHANNELS = f"p.workspace_id = :workspace AND p.visibility != 'dm' AND {records.READABLE}"


def last_spoke(db: Db, scope: Scope, person: str, before: datetime) -> datetime | None:
    """Return the time of a person's last message in a channel before a time."""
    sql = f"""SELECT r.time FROM records r INDEXED BY records_by_author
              CROSS JOIN places p ON p.conversation_id = r.conversation_id
              WHERE r.author = :person AND r.time < :before AND r.kind = 'message' AND {_CHANNELS}
              ORDER BY r.time DESC LIMIT 1"""
    row = db.execute(sql, records.readable(scope) | {"person": person, "before": before.timestamp()}).fetchone()
    return moment(row[0]) if row else None


def since(db: Db, scope: Scope, kind: Kind, time: datetime, limit: int) -> list[int]:
    """List the newest records of a kind from a time on, newest first."""
    sql = f"""SELECT r.id FROM places p CROSS JOIN records r ON r.conversation_id = p.conversation_id
              WHERE {_CHANNELS} AND r.kind = :kind AND r.time >= :time AND r.text != ''
              ORDER BY r.time DESC, r.id DESC LIMIT :limit"""
    wanted = {"kind": kind, "time": time.timestamp(), "limit": limit}
    return [row[0] for row in db.execute(sql, records.readable(scope) | wanted)]


def answered_of(db: Db, replies: Iterable[Entry], person: str) -> set[str]:
    """Return the ids of a person's messages to which some of these reply."""
    sql = """SELECT parent.external_id FROM json_each(?) j CROSS JOIN messages m ON m.record_id = j.value
             CROSS JOIN messages parent ON parent.channel_id = m.channel_id AND parent.external_id = m.reply_to
             CROSS JOIN records r ON r.id = parent.record_id WHERE r.author = ?"""
    return {row[0] for row in db.execute(sql, (array(entry.id for entry in replies if entry.reply_to), person))}
