"""When channels get their digests."""

from datetime import datetime

from memory.records.audience import Scope
from memory.records.briefings import DigestPlan
from memory.records.entries import Place
from memory.store import places, records
from memory.store.database import Db, moment


def schedule(db: Db, place: Place, repeat: str, due: datetime, since: datetime) -> None:
    """Set a channel's schedule. If it had one, its next digest still begins where the last ended."""
    sql = """INSERT INTO digests (conversation_id, platform, repeat, due, since) VALUES (?, ?, ?, ?, ?)
             ON CONFLICT (conversation_id) DO UPDATE SET repeat = excluded.repeat, due = excluded.due, attempts = 0"""
    conversation = places.ensure(db, place, current=False).conversation
    db.execute(sql, (conversation, place.platform, repeat, due.timestamp(), since.timestamp()))


def remove(db: Db, conversation: int) -> None:
    """End a channel's digests."""
    db.execute("DELETE FROM digests WHERE conversation_id = ?", (conversation,))


def readable(db: Db, scope: Scope) -> list[DigestPlan]:
    """Load the plans of the readable channels."""
    return _load(db, f"workspace_id = :workspace AND {records.READABLE}", records.readable(scope))


def due(db: Db, platform: str, now: datetime) -> list[DigestPlan]:
    """Load the plans whose digest a platform should post now."""
    return _load(db, "d.platform = :platform AND due <= :now", {"platform": platform, "now": now.timestamp()})


def advance(db: Db, old: DigestPlan, new: DigestPlan) -> bool:
    """Replace a plan's times, unless it was changed or ended since it was read."""
    sql = """UPDATE digests SET due = ?, since = ?, attempts = ?
             WHERE conversation_id = ? AND repeat = ? AND abs(due - ?) < 0.001"""
    times = (new.due.timestamp(), new.since.timestamp(), new.attempts)
    return bool(db.execute(sql, (*times, old.conversation, old.repeat, old.due.timestamp())).rowcount)


def _load(db: Db, where: str, parameters: dict[str, object]) -> list[DigestPlan]:
    sql = f"""SELECT conversation_id, repeat, due, since, attempts FROM digests d JOIN places USING (conversation_id)
              WHERE {where} ORDER BY due"""
    rows = db.execute(sql, parameters).fetchall()
    described = places.by_id(db, {row[0] for row in rows}) if rows else {}
    return [DigestPlan(described[row[0]], row[0], row[1], moment(row[2]), moment(row[3]), row[4]) for row in rows]
