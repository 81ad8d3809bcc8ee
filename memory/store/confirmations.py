"""What waits for a person's yes."""

from collections.abc import Collection
from datetime import timedelta

from memory.records.entries import Entry
from memory.store import records
from memory.store.database import Db, Row, array

# A later answer may be to something else.
ANSWER_WITHIN = timedelta(minutes=30)
# The answer follows the bot's question: in its conversation, or in a thread under it or under the request.
_ANSWERED = """SELECT k.record_id, k.target_id, r.time FROM confirmations k CROSS JOIN records r ON r.id = k.record_id
               CROSS JOIN messages m ON m.record_id = r.id
               WHERE r.author = :author AND EXISTS (
                   SELECT 1 FROM messages reply
                   WHERE reply.channel_id = m.channel_id AND reply.reply_to = m.external_id
                   AND reply.role = 'assistant' AND reply.record_id < :answer
                   AND m.channel_id = (SELECT channel_id FROM conversations WHERE id = :conversation)
                   AND (r.conversation_id = :conversation OR :thread IN (m.external_id, reply.external_id)))"""


def add(db: Db, message: int, targets: Collection[int]) -> None:
    """Note that what a message asked for waits, unless either has been erased meanwhile."""
    sql = """INSERT INTO confirmations SELECT asking.id, target.id FROM records asking, records target
             WHERE asking.id = ? AND target.id IN (SELECT value FROM json_each(?)) ON CONFLICT DO NOTHING"""
    db.execute(sql, (message, array(targets)))


def answered_by(db: Db, answer: Entry) -> list[Entry] | None:
    """Load the targets that a message may confirm. None if it answers nothing, not even what has lapsed."""
    rows, since = _rows(db, answer), (answer.time - ANSWER_WITHIN).timestamp()
    return records.get(db, [target for _, target, time in rows if time >= since]) if rows else None


def close(db: Db, answer: Entry) -> None:
    """End the wait, since only the next message can confirm."""
    db.executemany("DELETE FROM confirmations WHERE record_id = ?", [(row[0],) for row in _rows(db, answer)])


def _rows(db: Db, answer: Entry) -> list[Row]:
    given = {"author": answer.author, "answer": answer.id, "conversation": answer.conversation}
    return db.execute(_ANSWERED, given | {"thread": answer.place.thread}).fetchall()
