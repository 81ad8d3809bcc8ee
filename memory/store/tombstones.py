"""What must not be stored again. Only digests of ids are kept, each with the time up to which it bars."""

import hashlib
import json
from collections.abc import Iterable
from datetime import datetime

from memory.facts import Claim, Subject
from memory.records import Message
from memory.store.database import Db

EVERY_WORKSPACE = ""
# The year 33658: finite, so that it survives JSON.
_FOREVER = 1e12


def of_message(workspace: str, channel: str, message_id: str) -> bytes:
    """Name a message. `channel` may be its thread's id."""
    return _digest("message", workspace, channel, message_id)


def of_place(workspace: str, channel: str = "") -> bytes:
    """Name a workspace, or one of its channels or threads."""
    return _digest("place", workspace, channel)


def of_person(workspace: str, person: str) -> bytes:
    """Name all that a person wrote, and all facts about them."""
    return _digest("person", workspace, person)


def of_opt_out(workspace: str, person: str) -> bytes:
    """Name a person's wish that nothing of theirs be stored."""
    return _digest("opt-out", workspace, person)


def of_absence(workspace: str, person: str) -> bytes:
    """Name what a person wrote until they opted in again. Unlike `of_person`, it says nothing of an erasure."""
    return _digest("absence", workspace, person)


def of_key(workspace: str, subject: Subject, key: str) -> bytes:
    """Name every version of a fact."""
    return _digest("fact", workspace, subject.about, subject.id, key)


def add(db: Db, digests: Iterable[bytes], until: datetime | None = None) -> None:
    """Bar things up to a time, or for good."""
    sql = "INSERT INTO tombstones VALUES (?1, ?2) ON CONFLICT DO UPDATE SET time = max(time, ?2)"
    db.executemany(sql, [(digest, until.timestamp() if until else _FOREVER) for digest in digests])


def remove(db: Db, digest: bytes) -> bool:
    """Lift a bar, and tell whether there was one."""
    return db.execute("DELETE FROM tombstones WHERE digest = ?", (digest,)).rowcount > 0


def bars_message(db: Db, message: Message) -> bool:
    """Tell whether a message, its author or its place was erased, or its author has opted out."""
    workspace = message.place.workspace
    digests = [of_place(workspace), *_person(workspace, message.author)]
    for channel in filter(None, (message.place.channel, message.place.thread)):
        digests += [of_message(workspace, channel, message.id), of_place(workspace, channel)]
    return _barred(db, digests, message.time.timestamp())


def bars_claim(db: Db, workspace: str, claim: Claim) -> bool:
    """Tell whether a claim predates the erasure of its key or its people, or one of them has opted out."""
    digests = [of_place(workspace), of_key(workspace, claim.subject, claim.key), *_person(workspace, claim.speaker)]
    if not claim.subject.shared:
        digests += _person(workspace, claim.subject.id)
    return _barred(db, digests, claim.time.timestamp())


def opted_out(db: Db, workspace: str, person: str) -> bool:
    """Tell whether a person has opted out, here or everywhere."""
    return _barred(db, [of_opt_out(workspace, person), of_opt_out(EVERY_WORKSPACE, person)], _FOREVER)


def _person(workspace: str, person: str) -> list[bytes]:
    names = (of_person, of_opt_out, of_absence)
    return [name(where, person) for name in names for where in (workspace, EVERY_WORKSPACE)]


def _barred(db: Db, digests: list[bytes], time: float) -> bool:
    sql = f"SELECT 1 FROM tombstones WHERE digest IN ({', '.join('?' * len(digests))}) AND time >= ?"
    return db.execute(sql, (*digests, time)).fetchone() is not None


def _digest(*parts: str) -> bytes:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).digest()
