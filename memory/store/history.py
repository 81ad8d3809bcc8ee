"""What importing history needs beyond the log."""

from collections.abc import Iterable, Sequence

from memory.policy import Mode
from memory.records import Message, Place, Visibility
from memory.store import overview, places
from memory.store.database import Db


def switched_off(db: Db, channels: Iterable[Place]) -> set[Place]:
    """Pick the channels in which an admin has told the bot to store nothing."""
    return {
        place
        for place in channels
        if places.policy(db, place.workspace).mode_of(overview.stored_place(db, place) or place, Mode.LISTEN)
        is Mode.OFF
    }


def presume(db: Db, place: Place, chosen: Visibility | None) -> Visibility:
    """Settle the visibility of a channel whose export has none: its platform's word, the operator's, or isolated."""
    stored = overview.stored_place(db, place)
    if stored is None or stored.visibility is None:
        return chosen or Visibility.ISOLATED
    if chosen and not stored.platform and stored.visibility is not Visibility.DM:
        places.update(db, Place(place.workspace, place.channel, visibility=chosen, category=stored.category))
        return chosen
    return stored.visibility


def differing(db: Db, batch: Sequence[Message]) -> list[int]:
    """Return the positions of the messages whose id is stored with another author or text."""
    sql = """SELECT e.author, e.text, m.revised OR e.platform != '' AS excused
             FROM messages m CROSS JOIN entries e ON e.id = m.record_id
             WHERE m.channel_id = ? AND m.external_id = ?"""
    found = []
    for position, message in enumerate(batch):
        site = places.find(db, Place(message.place.workspace, message.place.channel))
        row = site and db.execute(sql, (site.channel, message.id)).fetchone()
        # A platform spells mentions and links otherwise than its exports do.
        if row and (row["author"] != message.author or not (row["excused"] or row["text"] == message.text)):
            found.append(position)
    return found
