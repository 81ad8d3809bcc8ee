"""What must not be stored again. Only digests of ids are kept, each with the time up to which it bars."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from memory.records.entries import Message
from memory.records.facts import Claim, Subject
from memory.store import marks
from memory.store.database import Db

EVERY_WORKSPACE = ""
# The year 33658: finite, so that it survives JSON.
_FOREVER = 1e12
CLOCKS_AGREE_SECONDS = 600
_DIGESTS_AT_ONCE = 500
_DIGESTS_STEP = 25
# The start of the name of a mark that lists every id which a channel has had.
RENUMBERED = "renumbered "


def of_message(workspace: str, channel: str, message_id: str) -> bytes:
    """Name a message. `channel` may be its thread's id."""
    return _digest("message", workspace, channel, message_id)


def of_reverted(workspace: str, channel: str, message_id: str) -> bytes:
    """Name a message that an admin has taken back, so that a restore takes it back too. It bars nothing."""
    return _digest("reverted", workspace, channel, message_id)


def of_place(workspace: str, channel: str = "") -> bytes:
    """Name a workspace, or one of its channels or threads."""
    return _digest("place", workspace, channel)


def of_person(workspace: str, person: str) -> bytes:
    """Name all that a person wrote, and all facts about them."""
    return _digest("person", workspace, person)


def of_opt_out(workspace: str, person: str) -> bytes:
    """Name a person's request that nothing of theirs be stored."""
    return _digest("opt-out", workspace, person)


def of_last_opt_out(person: str) -> bytes:
    """Name the time at which a person last opted out of every workspace. It bars nothing."""
    return _digest("last opt-out", person)


def of_absence(workspace: str, person: str) -> bytes:
    """Name what a person wrote until they opted in again. Unlike `of_person`, it says nothing of an erasure."""
    return _digest("absence", workspace, person)


def of_key(workspace: str, subject: Subject, key: str) -> bytes:
    """Name every version of a fact."""
    return _digest("fact", workspace, subject.about, subject.id, key)


def of_value(workspace: str, owner: str = "", words: Iterable[str] = ()) -> bytes:
    """Name a forgotten value by its owner and its words or, with less, the fact that there is one."""
    return _digest("value", workspace, owner, *words)


def add(db: Db, digests: Iterable[bytes], until: datetime | None = None) -> None:
    """Bar things up to a time, or for good."""
    merge(db, [(digest, until.timestamp() if until else _FOREVER) for digest in digests])


def merge(db: Db, bars: Iterable[tuple[bytes, float]]) -> None:
    """Take over another store's tombstones. None is ever shortened."""
    sql = "INSERT INTO tombstones VALUES (?1, ?2) ON CONFLICT (digest) DO UPDATE SET time = max(tombstones.time, ?2)"
    db.executemany(sql, bars)


def has(db: Db, digest: bytes) -> bool:
    """Tell whether something is barred, up to whatever time."""
    return bool(_times(db, [digest]))


def barring(db: Db, digests: list[bytes], time: datetime) -> list[bytes]:
    """Pick those of some digests that bar what is from a time."""
    return [digest for digest, until in _all_times(db, digests).items() if until >= time.timestamp()]


def remove(db: Db, digest: bytes) -> bool:
    """Lift a bar, and tell whether there was one."""
    return db.execute("DELETE FROM tombstones WHERE digest = ?", (digest,)).rowcount > 0


def bring_back(db: Db, now: datetime) -> None:
    """End just before `now` the bars that were dated by a clock which ran ahead. `now` is a platform's own time."""
    sql = "UPDATE tombstones SET time = ?1 WHERE time > ?1 + 2 * ?2 AND time < ?3"
    db.execute(sql, (now.timestamp() - 1, CLOCKS_AGREE_SECONDS, _FOREVER))


def renumber(db: Db, workspace: str, old: str, new: str) -> None:
    """Let what is barred under either of a channel's ids be barred under both."""
    ids = sorted({*_ids_of(db, workspace, old), *_ids_of(db, workspace, new)})
    for channel in ids:
        marks.set_mark(db, _ids_mark(workspace, channel), json.dumps(ids))


def _ids_mark(workspace: str, channel: str) -> str:
    return f"{RENUMBERED}{workspace} {channel}"


def _ids_of(db: Db, workspace: str, channel: str) -> list[str]:
    ids = marks.mark(db, _ids_mark(workspace, channel))
    return json.loads(ids) if ids else [channel]


def bars_message(db: Db, message: Message) -> bool:
    """Tell whether a message, its author or its place was erased, or its author has opted out."""
    place = message.place
    digests = _digests_of(message, _ids_of(db, place.workspace, place.channel))
    return _barred(db, place.workspace, [message.author], digests, message.time.timestamp())


def bars_messages(db: Db, batch: Sequence[Message]) -> list[bool]:
    """Tell the same of each message. Only those that some tombstone names are looked at one by one."""
    renumbered = marks.existing(db, {_ids_mark(each.place.workspace, each.place.channel) for each in batch})
    authors = {key: _digests_of_person(*key) for key in {(each.place.workspace, each.author) for each in batch}}
    named = [_digests_of(each, [each.place.channel]) + authors[each.place.workspace, each.author] for each in batch]
    held = set(_all_times(db, list(set().union(*named))))
    return [
        (_ids_mark(message.place.workspace, message.place.channel) in renumbered or not held.isdisjoint(digests))
        and bars_message(db, message)
        for message, digests in zip(batch, named, strict=True)
    ]


def _digests_of(message: Message, channel_ids: Iterable[str]) -> list[bytes]:
    workspace = message.place.workspace
    digests = [of_place(workspace)]
    for channel in filter(None, (*channel_ids, message.place.thread)):
        digests += [of_message(workspace, channel, message.id), of_place(workspace, channel)]
    return digests


def _digests_of_person(workspace: str, person: str) -> list[bytes]:
    return [
        name(where, person) for name in (of_person, of_opt_out, of_absence) for where in (workspace, EVERY_WORKSPACE)
    ]


def bars_claim(db: Db, workspace: str, claim: Claim) -> bool:
    """Tell whether a claim predates the erasure of its key or its people, or one of them has opted out."""
    digests = [of_place(workspace), of_key(workspace, claim.subject, claim.key)]
    people = {claim.speaker} if claim.subject.shared else {claim.speaker, claim.subject.id}
    return _barred(db, workspace, people, digests, claim.time.timestamp())


def opted_out(db: Db, workspace: str, person: str) -> bool:
    """Tell whether a person has opted out, here or everywhere, and has not opted in here since."""
    return _barred(db, workspace, [person], [], _FOREVER)


def _barred(db: Db, workspace: str, people: Collection[str], digests: list[bytes], time: float) -> bool:
    held = _times(db, [*digests, *(digest for person in people for digest in _digests_of_person(workspace, person))])
    for person in people if held else ():
        everywhere = of_opt_out(EVERY_WORKSPACE, person)
        if everywhere in held and _back_since(db, workspace, person):
            del held[everywhere]
    return any(until >= time for until in held.values())


def _back_since(db: Db, workspace: str, person: str) -> bool:
    """Times decide, so that an opt-in from an old backup or dump does not undo a later opt-out."""
    back, left = of_absence(workspace, person), of_last_opt_out(person)
    times = _times(db, [back, left])
    return times.get(back, 0) > times.get(left, 0)


def _all_times(db: Db, digests: list[bytes]) -> dict[bytes, float]:
    batches = (digests[start : start + _DIGESTS_AT_ONCE] for start in range(0, len(digests), _DIGESTS_AT_ONCE))
    return {digest: until for batch in batches for digest, until in _times(db, batch).items()}


def _times(db: Db, digests: list[bytes]) -> dict[bytes, float]:
    # Only a few lengths of list, or their statements would push all others out of the connection's cache.
    padded = digests + digests[:1] * (-len(digests) % _DIGESTS_STEP if len(digests) > _DIGESTS_STEP else 0)
    sql = f"SELECT digest, time FROM tombstones WHERE digest IN ({', '.join('?' * len(padded))})"
    return {row[0]: row[1] for row in db.execute(sql, padded)}


def _digest(*parts: str) -> bytes:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).digest()
