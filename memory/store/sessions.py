"""A conversation's state: its window of recent turns, what scrolled out, and whose follow-ups need no mention."""

from dataclasses import dataclass
from datetime import datetime

from memory.records.entries import Entry, Place, Role
from memory.store import dreams, episodes, messages, places, records
from memory.store.database import Db

_MOST_TURNS = 200
_MOST_SUMMARIES = 4
_START = "SELECT window_start, fresh_at FROM conversations WHERE id = ?"


@dataclass(frozen=True)
class Session:
    """What a turn may put in its window, oldest first."""

    turns: tuple[Entry, ...] = ()
    # The journal entries of the latest episodes that have scrolled out, wholly or in part, and a long thread's summary.
    summaries: tuple[Entry, ...] = ()


def load(db: Db, place: Place) -> Session:
    """Load a conversation's window. A thread's begins with the message that began it, and the answers to that."""
    place_ids = places.find(db, place)
    conversation = place_ids.conversation if place_ids else 0
    start, fresh_at = db.execute(_START, (conversation,)).fetchone() or (0, 0)
    turns = messages.latest(db, conversation, limit=_MOST_TURNS, since=start)
    if place.thread and not fresh_at:
        opening = messages.with_answers(db, place, place.thread)
        turns = [entry for entry in opening if entry.conversation != conversation and entry.text] + turns
    own = [entry.time.timestamp() for entry in turns if entry.conversation == conversation]
    sql = """SELECT journal_id FROM episodes WHERE conversation_id = ? AND first >= ? AND first < ?
             AND journal_id IS NOT NULL ORDER BY last DESC, id DESC LIMIT ?"""
    rows = db.execute(sql, (conversation, fresh_at, own[0] if own else start, _MOST_SUMMARIES)).fetchall()
    whole = dreams.thread_summary(db, conversation) if len(rows) == _MOST_SUMMARIES and not fresh_at else []
    return Session(tuple(turns), tuple(records.get(db, [*whole, *(row[0] for row in rows)])))


def window_start(db: Db, place: Place) -> tuple[float, bool]:
    """Return when a conversation's window starts, and whether someone has had it start afresh."""
    place_ids = places.find(db, place)
    start, fresh_at = db.execute(_START, (place_ids and place_ids.conversation,)).fetchone() or (0, 0)
    return start, bool(fresh_at)


def scroll(db: Db, place: Place, start: datetime, now: datetime, *, fresh: bool = False) -> None:
    """Move the window's start, and have what scrolls out distilled at once. A `fresh` window has no summary."""
    conversation = places.ensure(db, place).conversation
    sql = """UPDATE conversations SET window_start = max(window_start, ?1), fresh_at = iif(?2, ?1, fresh_at)
             WHERE id = ?3"""
    db.execute(sql, (start.timestamp(), fresh, conversation))
    episodes.hasten(db, conversation, start, now)


def partner(db: Db, place: Place) -> str:
    """Return the person whose follow-ups in a thread need no mention, or ''."""
    place_ids = places.find(db, place)
    row = (
        place_ids and db.execute("SELECT partner FROM conversations WHERE id = ?", (place_ids.conversation,)).fetchone()
    )
    if row and row[0] is not None:
        return str(row[0])
    opening = messages.with_answers(db, place, place.thread)
    answered = len(opening) > 1 and opening[0].role is Role.PERSON
    # A support question was not put to the bot, so neither is what follows it.
    sql = "SELECT 1 FROM questions WHERE record_id = ?"
    return opening[0].author if answered and not db.execute(sql, (opening[0].id,)).fetchone() else ""


def set_partner(db: Db, place: Place, person: str) -> None:
    """Note whose follow-ups in a thread need no mention."""
    db.execute("UPDATE conversations SET partner = ? WHERE id = ?", (person, places.ensure(db, place).conversation))


def address(db: Db, message: int) -> bool:
    """Make an overheard message wait for an answer. False if it was addressed to the bot already."""
    sql = """UPDATE messages SET addressed = TRUE, reply_due = TRUE, signal_due = TRUE
             WHERE record_id = ? AND NOT addressed"""
    return db.execute(sql, (message,)).rowcount > 0
