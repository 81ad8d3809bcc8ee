"""Which records are pinned, are solutions, or are the word of someone trusted."""

from memory.records.entries import Place
from memory.records.trust import Endorsement
from memory.store import messages
from memory.store.database import Db


def put(db: Db, record: int, reason: Endorsement, *, on: bool = True) -> None:
    """Endorse a stored record, or end that."""
    if on:
        sql = """INSERT INTO endorsements (record_id, reason) SELECT id, ?2 FROM records WHERE id = ?1
                 ON CONFLICT DO NOTHING"""
    else:
        sql = "DELETE FROM endorsements WHERE record_id = ?1 AND reason = ?2"
    db.execute(sql, (record, reason))


def put_on_message(db: Db, place: Place, message_id: str, reason: Endorsement, *, on: bool = True) -> bool:
    """Do the same for a message by its platform's id, and tell whether it is stored."""
    found = messages.find(db, place.workspace, place.channel, [message_id])
    for entry in found:
        put(db, entry.id, reason, on=on)
    return bool(found)
