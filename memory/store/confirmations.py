"""What waits for a person's yes."""

from collections.abc import Collection
from datetime import timedelta

from memory.records import Entry
from memory.store import records
from memory.store.database import Db, array

# A later answer may be to something else.
ANSWER_WITHIN = timedelta(minutes=30)
# The answer may come in a thread under the question.
_THEIRS = """SELECT k.record_id, k.target_id, r.time FROM confirmations k CROSS JOIN records r ON r.id = k.record_id
             CROSS JOIN conversations c ON c.id = r.conversation_id
             WHERE r.author = ? AND r.id < ? AND c.channel_id = (SELECT channel_id FROM conversations WHERE id = ?)"""


def add(db: Db, message: int, targets: Collection[int]) -> None:
    """Note that what a message asked for waits, unless either has been erased meanwhile."""
    sql = """INSERT OR IGNORE INTO confirmations SELECT asking.id, target.id FROM records asking, records target
             WHERE asking.id = ? AND target.id IN (SELECT value FROM json_each(?))"""
    db.execute(sql, (message, array(targets)))


def any_before(db: Db, answer: Entry) -> bool:
    """Tell whether anything waits for a message's author in its channel."""
    return db.execute(_THEIRS, (answer.author, answer.id, answer.conversation)).fetchone() is not None


def take(db: Db, answer: Entry) -> list[Entry]:
    """End the wait, since only the next message can confirm, and return the targets that have not lapsed."""
    rows = db.execute(_THEIRS, (answer.author, answer.id, answer.conversation)).fetchall()
    db.executemany("DELETE FROM confirmations WHERE record_id = ?", [(row[0],) for row in rows])
    since = (answer.time - ANSWER_WITHIN).timestamp()
    return records.get(db, [target for _, target, time in rows if time >= since])
