"""The log of messages: adding to it, and reading it by id, by conversation and by time."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from memory.records.audience import Scope
from memory.records.entries import Entry, Kind, Message, Place, Role, Visibility
from memory.records.results import Added
from memory.store import endorsements, episodes, forgotten_values, keywords, people, places, records, tombstones
from memory.store.database import ARRAY_OF_LINES, Db, array, listed, moment, strings, tuples
from memory.store.places import PlaceIds
from memory.text.missed import Heard

# An imported reply does not say what its prompt held, so it is taken to have held the messages just before it.
_ASSUMED_PROMPT_MESSAGES = 12
_CHANNELS = f"p.workspace_id = :workspace AND p.visibility != 'dm' AND {records.READABLE}"
_IN_CHANNELS = """channels p CROSS JOIN conversations c ON c.channel_id = p.id
                  CROSS JOIN records r ON r.conversation_id = c.id"""
_SINCE = f"{_CHANNELS} AND r.kind = :kind AND r.time >= :time AND r.text != ''"
_NEWEST = "ORDER BY r.time DESC, r.id DESC LIMIT :limit"


def add(db: Db, batch: Sequence[Message], default_quiet_seconds: float, *, live: bool, paged: bool = False) -> Added:
    """Store the messages that are new. History that is not `live` waits for the operator before it is distilled.

    History that is `paged` comes oldest first within a page, but each page may be older than the last.
    By whatever way an old message comes, it loses the values forgotten since, and stays taken back if it was.
    """
    return add_each(db, [batch], default_quiet_seconds, live=live, paged=paged)[0]


def add_each(
    db: Db, batches: Sequence[Sequence[Message]], default_quiet_seconds: float, *, live: bool, paged: bool = False
) -> list[Added]:
    """Do the same for several batches, and tell what became of each."""
    results = [Added() for _ in batches]
    said = [(message, added) for batch, added in zip(batches, results, strict=True) for message in batch]
    policies = {workspace: places.policy(db, workspace) for workspace in {each.place.workspace for each, _ in said}}
    forgetting = {workspace for workspace in policies if tombstones.has(db, tombstones.of_value(workspace))}
    names = [tombstones.of_reverted(each.place.workspace, each.place.channel, each.id) for each, _ in said]
    taken_back = set(tombstones.barring(db, names, moment(0)))
    barred = tombstones.bars_messages(db, [message for message, _ in said])
    allowed = [message for (message, _), is_barred in zip(said, barred, strict=True) if not is_barred]
    wanted = [message.place for message in allowed]
    where = dict(zip(wanted, places.ensure_each(db, wanted, current=live), strict=True))
    known, texts = _stored(db, [(where[message.place].channel, message.id) for message in allowed]), []
    for (message, added), name, is_barred in zip(said, names, barred, strict=True):
        if is_barred:
            added.barred += 1
            continue
        place_ids = where[message.place]
        if (key := (place_ids.channel, message.id)) in known:
            added.known += 1
            continue
        known.add(key)
        policy = policies[message.place.workspace]
        quiet = policy.quiet_seconds or default_quiet_seconds
        kept = _without_forgotten(db, message) if message.place.workspace in forgetting else message
        added.stored.append(record := _insert(db, place_ids, kept, quiet, live=live, paged=paged))
        if kept.text:
            texts.append((record, place_ids.workspace, kept.text))
        if name in taken_back:
            endorsements.note_reverted(db, [record])
        if groups := policy.trusted_among(message.groups):
            endorsements.note_author(db, place_ids.workspace, record, message.author, groups)
    # Last, since FTS5 writes out a segment whenever a statement with a trigger follows one of its own.
    keywords.index(db, texts)
    return results


def find(db: Db, workspace: str, channel: str, ids: Collection[str]) -> list[Entry]:
    """Load messages by their ids. `channel` may be their thread's id."""
    sql = """SELECT record_id FROM messages WHERE external_id IN (SELECT value FROM json_each(?3)) AND channel_id IN (
                 SELECT id FROM channels WHERE workspace_id = ?1 AND external_id = ?2
                 UNION SELECT channel_id FROM places WHERE workspace_id = ?1 AND thread = ?2 AND thread != '')"""
    rows = db.execute(sql, (places.workspace_id(db, workspace), channel, strings(ids))).fetchall()
    return records.get(db, (row[0] for row in rows))


def as_entries(db: Db, batch: Sequence[Message]) -> list[Entry]:
    """Give messages as they are stored or, if they are not, as unstored entries. The erased are left out."""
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
    place_ids = places.find(db, place)
    return [entry.message_id for entry in latest(db, place_ids.conversation, limit=limit)] if place_ids else []


def last_before(db: Db, place: Place, time: datetime) -> Entry | None:
    """Load a conversation's last message before a time."""
    place_ids = places.find(db, place)
    found = latest(db, place_ids.conversation, limit=1, before=time) if place_ids else []
    return found[0] if found else None


def with_answers(db: Db, place: Place, message_id: str) -> list[Entry]:
    """Load a message and the bot's replies to it."""
    place_ids = places.find(db, Place(place.workspace, place.channel))
    sql = """SELECT record_id FROM messages WHERE channel_id = ?1 AND external_id = ?2
             UNION SELECT record_id FROM messages WHERE channel_id = ?1 AND reply_to = ?2 AND role = 'assistant'"""
    rows = db.execute(sql, (place_ids and place_ids.channel, message_id)).fetchall()
    return [entry for entry in records.get(db, (row[0] for row in rows)) if entry.place.thread in ("", place.thread)]


def last_spoke(db: Db, scope: Scope, person: str, before: datetime) -> datetime | None:
    """Return the time of a person's last message in a channel before a time."""
    sql = f"""SELECT r.time FROM records r INDEXED BY records_by_author
              CROSS JOIN places p ON p.conversation_id = r.conversation_id
              WHERE r.author = :person AND r.time < :before AND r.kind = 'message' AND {_CHANNELS}
              ORDER BY r.time DESC LIMIT 1"""
    row = db.execute(sql, records.readable(scope) | {"person": person, "before": before.timestamp()}).fetchone()
    return moment(row[0]) if row else None


def since(db: Db, scope: Scope, kind: Kind, time: datetime, limit: int) -> list[int]:
    """List the newest records of a kind from a time on, newest first."""
    sql = f"SELECT json_group_array(id) FROM (SELECT r.id FROM {_IN_CHANNELS} WHERE {_SINCE} {_NEWEST})"
    return listed(db, sql, records.readable(scope) | {"kind": kind, "time": time.timestamp(), "limit": limit})


def heard(db: Db, scope: Scope, time: datetime, limit: int) -> list[Heard]:
    """Load the newest messages from a time on, oldest first, less those that were taken back."""
    sql = f"""SELECT {ARRAY_OF_LINES} FROM (
                  SELECT json_array(r.time, r.id, c.id, p.external_id, c.thread, m.external_id, m.reply_to,
                                    r.author, r.author_name, m.role, m.addressed, r.text) AS line
                  FROM {_IN_CHANNELS} CROSS JOIN messages m ON m.record_id = r.id WHERE {_SINCE}
                  AND NOT EXISTS (SELECT 1 FROM reverted WHERE record_id = r.id) {{}})"""
    wanted = records.readable(scope) | {"kind": Kind.MESSAGE, "time": time.timestamp(), "limit": limit}
    # Sorting in SQL adds half as much again, and is needed only to tell which to leave out.
    if len(rows := listed(db, sql.format("LIMIT :limit"), wanted)) == limit:
        rows = listed(db, sql.format(_NEWEST), wanted)
    return sorted(map(Heard._make, rows))


def answered_of(db: Db, replies: Iterable[int], person: str) -> set[str]:
    """Return the platform's ids of a person's messages to which some of these reply."""
    sql = """SELECT parent.external_id FROM json_each(?) j CROSS JOIN messages m ON m.record_id = j.value
             CROSS JOIN messages parent ON parent.channel_id = m.channel_id AND parent.external_id = m.reply_to
             CROSS JOIN records r ON r.id = parent.record_id WHERE r.author = ?"""
    return {row[0] for row in db.execute(sql, (array(replies), person))}


def _record_of(db: Db, channel: int, message_id: str | None) -> int | None:
    sql = "SELECT record_id FROM messages WHERE channel_id = ? AND external_id = ?"
    row = db.execute(sql, (channel, message_id)).fetchone()
    return int(row[0]) if row else None


def _stored(db: Db, wanted: Sequence[tuple[int, str]]) -> set[tuple[int, str]]:
    """Pick, from some channels' messages by their ids, those that are stored."""
    sql = """SELECT json_group_array(j.key) FROM json_each(?) j WHERE EXISTS (
                 SELECT 1 FROM messages
                 WHERE channel_id = CAST(j.value ->> 0 AS BIGINT) AND external_id = j.value ->> 1)"""
    return {wanted[at] for at in listed(db, sql, (tuples((str(channel), id_) for channel, id_ in wanted),))}


def _without_forgotten(db: Db, message: Message) -> Message:
    text = forgotten_values.masked(db, message.place.workspace, message.text, message.author, message.time)
    return replace(message, text=text)


def _insert(db: Db, place_ids: PlaceIds, message: Message, quiet_seconds: float, *, live: bool, paged: bool) -> int:
    author = message.author, message.author_name
    record = records.add_unindexed(db, place_ids, Kind.MESSAGE, message.time, message.text, *author)
    episode = episodes.place_message(db, place_ids.conversation, message, quiet_seconds, held=not live, paged=paged)
    due = live and message.addressed and message.role is Role.PERSON
    db.execute(
        """INSERT INTO messages (record_id, channel_id, external_id, role, reply_to, addressed, by_admin, episode_id,
                                 reply_due, signal_due) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            *(record, place_ids.channel, message.id, message.role, message.reply_to),
            *(message.addressed, message.by_admin, episode, due, due),
        ),
    )
    if offset := message.time.utcoffset():
        db.execute("INSERT INTO offsets VALUES (?, ?)", (record, int(offset.total_seconds())))
    if message.role is Role.ASSISTANT:
        _link_reply(db, place_ids, record, message, live=live)
    else:
        people.note_name(db, place_ids.workspace, message.author, message.author_name, message.time)
    may_be_dm = not live or message.place.visibility in (None, Visibility.DM)
    if message.role is Role.PERSON and may_be_dm:
        places.claim_dm(db, place_ids, message.author)
    return record


def _link_reply(db: Db, place_ids: PlaceIds, record: int, reply: Message, *, live: bool) -> None:
    question = _record_of(db, place_ids.channel, reply.reply_to)
    if not live:
        sql = """SELECT id FROM records WHERE conversation_id = ? AND kind = 'message' AND time <= ? AND id != ?
                 ORDER BY time DESC, id DESC LIMIT ?"""
        values = (place_ids.conversation, reply.time.timestamp(), record, _ASSUMED_PROMPT_MESSAGES)
        earlier = [row[0] for row in db.execute(sql, values)]
        records.link(db, record, earlier, rests=False)
        if reply.reply_to is None and earlier:
            question = earlier[0]
    if question:
        records.link(db, record, [question])
