"""The replies that repeat a message which was in their prompt, but is not stored: a quoted one, or a thread's.

They are noted in the table `glimpses`.
"""

from collections.abc import Iterable
from itertools import compress

from memory.records.entries import Entry, Message
from memory.store import tombstones
from memory.store.database import Db
from memory.store.lineage import Loss
from memory.store.repeats import Repeats, Terms, terms_of
from memory.text.passages import cut, distinctive_terms, has_words, passages


def add(db: Db, reply: Entry, message: Entry, others: list[Terms]) -> None:
    """Note which of a reply's terms repeat a message, under the names by which it or its author would be erased."""
    place = message.place
    channels = filter(None, (place.channel, place.thread))
    digests = [tombstones.of_message(place.workspace, channel, message.message_id) for channel in channels]
    noted = set(_noted(db, digests))
    repeats = Repeats(db, noted | {reply.id}, noted)
    found = repeats.find(place.workspace, reply.text, [terms_of(message.text, message.author_name)], lambda: others)
    if not found.passages:
        return
    marks = ["1" if term in found.passages.get(at, ()) else "0" for at, term in _numbered_terms(reply.text)]
    digests += [tombstones.of_person(where, message.author) for where in (place.workspace, tombstones.EVERY_WORKSPACE)]
    for digest in digests:
        earlier = db.execute("SELECT repeated FROM glimpses WHERE record_id = ? AND digest = ?", (reply.id, digest))
        repeated = "".join(map(max, zip(marks, *(row[0] for row in earlier), strict=True)))
        sql = "INSERT INTO glimpses VALUES (?1, ?2, ?3) ON CONFLICT (record_id, digest) DO UPDATE SET repeated = ?3"
        db.execute(sql, (reply.id, digest, repeated))


def losses(db: Db, digests: Iterable[bytes], standing: Terms = frozenset()) -> dict[int, Loss]:
    """Work out what replies lose with the messages or people so named, but for the terms still `standing`."""
    found = {}
    for reply, noted in _noted(db, digests).items():
        (text,) = db.execute("SELECT text FROM records WHERE id = ?", (reply,)).fetchone()
        numbered = _numbered_terms(text)
        # Once a reply has been rewritten, any of its words may be the message's.
        if all(len(marks) == len(numbered) for marks in noted):
            numbered = list(compress(numbered, map(any, zip(*noted, strict=True))))
        if lost := [(number, term) for number, term in numbered if term not in standing]:
            left = cut(text, {number for number, _ in lost})
            rows = db.execute("SELECT record_id FROM sources WHERE source_id = ? AND rests", (reply,))
            resting = [row[0] for row in rows]
            found[reply] = Loss(Terms(term for _, term in lost), left, resting if has_words(left) else [reply])
    return found


def is_erased(db: Db, message: Entry) -> bool:
    """Tell whether an unstored message has been barred since it was read."""
    return tombstones.bars_message(db, Message(message.place, message.message_id, message.author, message.time, ""))


def _noted(db: Db, digests: Iterable[bytes]) -> dict[int, list[list[bool]]]:
    noted: dict[int, list[list[bool]]] = {}
    for digest in digests:
        for reply, repeated in db.execute("SELECT record_id, repeated FROM glimpses WHERE digest = ?", (digest,)):
            noted.setdefault(reply, []).append([mark == "1" for mark in repeated])
    return noted


def _numbered_terms(text: str) -> list[tuple[int, str]]:
    return [(number, term) for number, piece in enumerate(passages(text)) for term in distinctive_terms(piece)]
