"""Which memories a reply used, and the message to which each leads."""

from collections.abc import Iterable, Sequence

from memory.records.answers import Explanation, Source
from memory.records.audience import Scope
from memory.records.entries import Entry, Role
from memory.records.facts import Fact
from memory.store import messages, receipts, records
from memory.store.database import Db


def add(db: Db, replies: Iterable[int], used: Sequence[int]) -> None:
    """Note what the posts of a reply used. What has been erased meanwhile is left out."""
    sql = """INSERT INTO citations (record_id, source_id, position) SELECT ?, id, ? FROM records WHERE id = ?
             ON CONFLICT DO NOTHING"""
    db.executemany(sql, [(reply, position, source) for reply in replies for position, source in enumerate(used)])


def used_by(db: Db, reply: int) -> list[int]:
    """List what a reply used, in the order of its citations."""
    sql = "SELECT source_id FROM citations WHERE record_id = ? ORDER BY position"
    return [row[0] for row in db.execute(sql, (reply,))]


def sources(db: Db, scope: Scope, ids: Sequence[int]) -> list[Source]:
    """Load the readable ones of some records, in the order given."""
    found = receipts.cite(db, scope, ids)
    # A fact about the viewer may be shown where the place that it came from may not.
    stated = {entry.id: entry for entry in records.get(db, (each.id for each in found if isinstance(each, Fact)))}
    return [
        Source(stated[each.id], _statement(db, scope, each), each)
        if isinstance(each, Fact)
        else Source(each.entry, each.source)
        for each in found
    ]


def explain(db: Db, scope: Scope, reply: int) -> Explanation | None:
    """Load a readable reply of the bot's, with all that is readable of what stands behind it."""
    entry = next((each for each in records.get(db, [reply], scope) if each.role is Role.ASSISTANT and each.text), None)
    if entry is None:
        return None
    place, used = entry.place, used_by(db, reply)
    asked = messages.find(db, place.workspace, place.channel, [entry.reply_to or ""])
    question = next((each for each in records.get(db, (each.id for each in asked), scope) if each.text), None)
    seen = [record for record in receipts.prompt_of(db, entry) if record not in used]
    return Explanation(entry, question, sources(db, scope, used), sources(db, scope, seen))


def replies(db: Db, scope: Scope, *, limit: int, offset: int) -> list[Entry]:
    """Load a page of the bot's readable replies, newest first."""
    sql = f"""SELECT r.id FROM channels ch CROSS JOIN messages m ON m.channel_id = ch.id AND m.reply_to IS NOT NULL
              CROSS JOIN records r ON r.id = m.record_id CROSS JOIN conversations c ON c.id = r.conversation_id
              WHERE ch.workspace_id = :workspace AND m.role = 'assistant' AND r.text != '' AND {records.READABLE}
              ORDER BY r.time DESC, r.id DESC LIMIT :limit OFFSET :offset"""
    ids = [row[0] for row in db.execute(sql, records.readable(scope) | {"limit": limit, "offset": offset})]
    return sorted(records.get(db, ids, scope), key=lambda entry: (entry.time, entry.id), reverse=True)


def _statement(db: Db, scope: Scope, fact: Fact) -> Entry | None:
    """Of the messages that a fact quotes, prefer its speaker's own."""
    quoted = records.get(db, (item.record for item in fact.claim.evidence), scope)
    return min(quoted, key=lambda entry: entry.author != fact.claim.speaker, default=None)
