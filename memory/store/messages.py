"""The log of messages."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from memory.records import Entry, Kind, Message, Place, Role
from memory.store import episodes, people, places, records, tombstones
from memory.store.database import Db, array, listed
from memory.store.places import Site

# An imported reply does not say what its prompt held, so it is taken to have held the messages just before it.
_ASSUMED_PROMPT_MESSAGES = 12


@dataclass
class Added:
    """What became of a batch of messages."""

    # The new records' ids.
    stored: list[int] = field(default_factory=list)
    known: int = 0
    # Erased earlier, or by someone who has opted out.
    barred: int = 0


def add(db: Db, batch: Sequence[Message], default_quiet_seconds: float, *, live: bool) -> Added:
    """Store the messages that are new. History that is not `live` waits for the operator before it is distilled."""
    added = Added()
    quiet = {
        workspace: places.policy(db, workspace).quiet_seconds or default_quiet_seconds
        for workspace in {message.place.workspace for message in batch}
    }
    for message in batch:
        if tombstones.bars_message(db, message):
            added.barred += 1
            continue
        site = places.ensure(db, message.place, current=live)
        if _record_of(db, site.channel, message.id):
            added.known += 1
            continue
        added.stored.append(_insert(db, site, message, quiet[message.place.workspace], live=live))
    return added


def find(db: Db, workspace: str, channel: str, ids: Collection[str]) -> list[Entry]:
    """Load messages by their ids. `channel` may be their thread's id."""
    sql = """SELECT record_id FROM messages WHERE external_id IN (SELECT value FROM json_each(?3)) AND channel_id IN (
                 SELECT id FROM channels WHERE workspace_id = ?1 AND external_id = ?2
                 UNION SELECT channel_id FROM places WHERE workspace_id = ?1 AND thread = ?2 AND thread != '')"""
    rows = db.execute(sql, (places.workspace_id(db, workspace), channel, array(ids))).fetchall()
    return records.get(db, (row[0] for row in rows))


def glimpse(db: Db, batch: Sequence[Message]) -> list[Entry]:
    """Give messages as entries, leaving out the erased."""
    entries = []
    for message in batch:
        if stored := find(db, message.place.workspace, message.place.channel, [message.id]):
            entries.append(stored[0])
        elif not tombstones.bars_message(db, message):
            entries.append(message.unstored())
    return [entry for entry in entries if entry.text]


def offsets(db: Db, ids: Collection[int]) -> dict[int, int]:
    """Return by how many seconds these messages' own times were ahead of UTC. Those in UTC are left out."""
    sql = "SELECT record_id, seconds FROM offsets WHERE record_id IN (SELECT value FROM json_each(?))"
    return {row[0]: row[1] for row in db.execute(sql, (array(ids),))}


def active(db: Db, platform: str, since: datetime) -> list[Place]:
    """List a platform's conversations that have had a message since a time."""
    sql = """SELECT * FROM places p WHERE platform = ? AND EXISTS (
                 SELECT 1 FROM records WHERE conversation_id = p.conversation_id AND kind = 'message' AND time >= ?)"""
    return [places.place_of(row) for row in db.execute(sql, (platform, since.timestamp()))]


def latest(db: Db, conversation: int, *, limit: int, since: float = 0, before: datetime | None = None) -> list[Entry]:
    """Load a conversation's newest messages from `since` on, oldest first."""
    sql = """SELECT json_group_array(id) FROM (
                 SELECT id FROM records WHERE conversation_id = ? AND kind = 'message' AND time >= ? AND time < ?
                 AND text != '' ORDER BY time DESC, id DESC LIMIT ?)"""
    return records.get(
        db, listed(db, sql, (conversation, since, before.timestamp() if before else float("inf"), limit))
    )


def latest_ids(db: Db, place: Place, limit: int) -> list[str]:
    """List the platform's ids of a conversation's newest messages."""
    site = places.find(db, place)
    return [entry.message_id for entry in latest(db, site.conversation, limit=limit)] if site else []


def last_before(db: Db, place: Place, time: datetime) -> Entry | None:
    """Load a conversation's last message before a time."""
    site = places.find(db, place)
    found = latest(db, site.conversation, limit=1, before=time) if site else []
    return found[0] if found else None


def with_answers(db: Db, place: Place, message_id: str) -> list[Entry]:
    """Load a message and the bot's replies to it."""
    site = places.find(db, Place(place.workspace, place.channel))
    sql = """SELECT record_id FROM messages WHERE channel_id = ?1 AND external_id = ?2
             UNION SELECT record_id FROM messages WHERE channel_id = ?1 AND reply_to = ?2 AND role = 'assistant'"""
    rows = db.execute(sql, (site and site.channel, message_id)).fetchall()
    return [entry for entry in records.get(db, (row[0] for row in rows)) if entry.place.thread in ("", place.thread)]


def _record_of(db: Db, channel: int, message_id: str | None) -> int | None:
    sql = "SELECT record_id FROM messages WHERE channel_id = ? AND external_id = ?"
    row = db.execute(sql, (channel, message_id)).fetchone()
    return int(row[0]) if row else None


def _insert(db: Db, site: Site, message: Message, quiet_seconds: float, *, live: bool) -> int:
    record = records.add(db, site, Kind.MESSAGE, message.time, message.text, message.author, message.author_name)
    episode = episodes.place_message(db, site.conversation, message, quiet_seconds, held=not live)
    due = live and message.addressed and message.role is Role.PERSON
    db.execute(
        """INSERT INTO messages (record_id, channel_id, external_id, role, reply_to, addressed, by_admin, episode_id,
                                 reply_due, signal_due) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            *(record, site.channel, message.id, message.role, message.reply_to),
            *(message.addressed, message.by_admin, episode, due, due),
        ),
    )
    if offset := message.time.utcoffset():
        db.execute("INSERT INTO offsets VALUES (?, ?)", (record, int(offset.total_seconds())))
    if message.role is Role.ASSISTANT:
        _link_reply(db, site, record, message, live=live)
    else:
        people.note_name(db, site.workspace, message.author, message.author_name, message.time)
    if message.role is Role.PERSON:
        places.claim_dm(db, site, message.author)
    return record


def _link_reply(db: Db, site: Site, record: int, reply: Message, *, live: bool) -> None:
    question = _record_of(db, site.channel, reply.reply_to)
    if not live:
        sql = """SELECT id FROM records WHERE conversation_id = ? AND kind = 'message' AND time <= ? AND id != ?
                 ORDER BY time DESC, id DESC LIMIT ?"""
        values = (site.conversation, reply.time.timestamp(), record, _ASSUMED_PROMPT_MESSAGES)
        earlier = [row[0] for row in db.execute(sql, values)]
        records.link(db, record, earlier, rests=False)
        if reply.reply_to is None and earlier:
            question = earlier[0]
    if question:
        records.link(db, record, [question])
