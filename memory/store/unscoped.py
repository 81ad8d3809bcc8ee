"""Queries that ignore the audience: for the operator and for imports, never for showing in chat."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from memory.records.audience import scope_of
from memory.records.entries import Message, Place, Viewer, Visibility
from memory.records.facts import Claim, Fact, Subject, holding
from memory.records.policy import Mode
from memory.records.results import ChannelContents
from memory.store import facts, places, records, tombstones
from memory.store.database import Db
from memory.text.passages import hides


def contents_by_channel(db: Db, workspace: str, now: datetime) -> list[ChannelContents]:
    """Load each channel with its public threads, and each private thread."""
    number = places.workspace_id(db, workspace)
    conversations = db.execute("SELECT * FROM places WHERE workspace_id = ? ORDER BY room", (number,)).fetchall()
    channel_of = {row["conversation_id"]: row["room"] for row in conversations}
    found = {
        row["room"]: ChannelContents(places.place_of(row))
        for row in conversations
        if row["private"] or not row["thread"]
    }
    sql = "SELECT id FROM entries WHERE workspace_id = ? AND kind = 'journal' AND text != ''"
    for entry in records.get(db, [row[0] for row in db.execute(sql, (number,))]):
        found[channel_of[entry.conversation]].journal.append(entry)

    versions: dict[Subject, list[Fact]] = defaultdict(list)
    subjects: dict[int, set[Subject]] = defaultdict(set)
    for fact in facts.get(
        db, [row[0] for row in db.execute("SELECT record_id FROM facts WHERE workspace_id = ?", (number,))]
    ):
        versions[fact.claim.subject].append(fact)
        subjects[channel_of[fact.conversation]].add(fact.claim.subject)
    every, isolated = places.stored_channels(db, number), places.isolated_rooms(db, number)
    for channel, mentioned in subjects.items():
        readable = scope_of(Viewer(found[channel].place, ""), every, number, 0, isolated).channels
        seen = (
            fact for subject in mentioned for fact in versions[subject] if channel_of[fact.conversation] in readable
        )
        found[channel].facts = [fact for fact in holding(seen, now=now) if channel_of[fact.conversation] == channel]
    return list(found.values())


def changed_since(db: Db, workspace: str, subject: Subject, key: str, time: datetime) -> bool:
    """Tell whether a fact was stated or forgotten anywhere in a workspace after a time."""
    versions = facts.everywhere(db, places.workspace_id(db, workspace), subject)
    stated = any(fact.claim.key == key and fact.learned > time for fact in versions)
    return stated or tombstones.bars_claim(db, workspace, Claim(subject, key, "", "", time))


def knows(db: Db, workspace: str, person: str) -> bool:
    """Tell whether a person has written in a workspace, or has a fact there."""
    sql = """SELECT 1 FROM records r CROSS JOIN places p ON p.conversation_id = r.conversation_id
             WHERE author = ?2 AND +workspace_id = ?1
             UNION ALL SELECT 1 FROM facts WHERE subject = ?2 AND about = 'person' AND workspace_id = ?1 LIMIT 1"""
    return db.execute(sql, (places.workspace_id(db, workspace), person)).fetchone() is not None


def stored_place(db: Db, place: Place) -> Place | None:
    """Load a conversation's description or, given no channel, that of the workspace's most open one."""
    sql = """SELECT * FROM places WHERE workspace = ?1 AND ?2 IN ('', channel) AND thread = ?3
             ORDER BY visibility != 'public', conversation_id LIMIT 1"""
    row = db.execute(sql, (place.workspace, place.channel, place.thread)).fetchone()
    return places.place_of(row) if row else None


def switched_off(db: Db, channels: Iterable[Place]) -> set[Place]:
    """Pick the channels in which an admin has told the bot to store nothing."""
    return {
        place
        for place in channels
        if places.policy(db, place.workspace).mode_of(stored_place(db, place) or place, Mode.LISTEN) is Mode.OFF
    }


def presume(db: Db, place: Place, chosen: Visibility | None) -> Visibility:
    """Settle the visibility of a channel whose export has none: its platform's word, the operator's, or isolated."""
    stored = stored_place(db, place)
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
        place_ids = places.find(db, Place(message.place.workspace, message.place.channel))
        row = place_ids and db.execute(sql, (place_ids.channel, message.id)).fetchone()
        # A platform spells mentions and links otherwise than its exports do.
        if row and (row["author"] != message.author or not (row["excused"] or hides(row["text"], message.text))):
            found.append(position)
    return found


def latest_texts(db: Db, limit: int) -> list[str]:
    """Return how the store's latest messages start, whatever their audience: for counting, never for showing."""
    sql = "SELECT substr(text, 1, 300) FROM records WHERE kind = 'message' AND text != '' ORDER BY id DESC LIMIT ?"
    return [row[0] for row in db.execute(sql, (limit,))]
