"""What a turn needs to know of a conversation, or to change in it, besides its messages."""

from memory.records import Place
from memory.store import places
from memory.store.database import Db


def address(db: Db, message: int) -> bool:
    """Make an overheard message wait for an answer. False if it was addressed to the bot already."""
    sql = "UPDATE messages SET addressed = 1, reply_due = 1, signal_due = 1 WHERE record_id = ? AND NOT addressed"
    return db.execute(sql, (message,)).rowcount > 0


def window_start(db: Db, place: Place) -> tuple[float, bool]:
    """Return when a conversation's window starts, and whether someone has had it start afresh."""
    site = places.find(db, place)
    sql = "SELECT window_start, fresh_at FROM conversations WHERE id = ?"
    start, fresh_at = db.execute(sql, (site and site.conversation,)).fetchone() or (0, 0)
    return start, bool(fresh_at)
