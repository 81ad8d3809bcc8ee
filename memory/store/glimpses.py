"""The replies that repeat a message which was in their prompt, but is not stored: a quoted one, or a thread's."""

from collections.abc import Iterable

from memory.records import Entry, Message
from memory.store import tombstones
from memory.store.database import Db


def add(db: Db, reply: int, message: Entry) -> None:
    """Note a reply under the names by which the message, or its author, would be erased."""
    place = message.place
    digests = [tombstones.of_person(where, message.author) for where in (place.workspace, tombstones.EVERY_WORKSPACE)]
    channels = filter(None, (place.channel, place.thread))
    digests += [tombstones.of_message(place.workspace, channel, message.message_id) for channel in channels]
    db.executemany(
        "INSERT OR IGNORE INTO glimpses (record_id, digest) VALUES (?, ?)", [(reply, digest) for digest in digests]
    )


def replies(db: Db, digests: Iterable[bytes]) -> list[int]:
    """List the replies that go with the messages or people so named."""
    sql = "SELECT record_id FROM glimpses WHERE digest = ?"
    return [row[0] for digest in digests for row in db.execute(sql, (digest,))]


def is_erased(db: Db, message: Entry) -> bool:
    """Tell whether an unstored message has been barred since it was read."""
    return tombstones.bars_message(db, Message(message.place, message.message_id, message.author, message.time, ""))
