"""The bot's replies, and the messages that wait for one or for the signal that follows it."""

from collections.abc import Collection, Sequence
from itertools import product

from memory.facts import Outcome
from memory.records import Entry, Message
from memory.store import glimpses, lineage, messages, proposals, records
from memory.store.database import Db, array


def add(db: Db, parts: Sequence[Message], answers: Sequence[Entry], prompt: Sequence[Entry], quiet: float) -> None:
    """Store a reply, unless an erasure made while it was being written would have taken it."""
    if records.changed(db, answers):
        return
    stored, unstored = [entry for entry in prompt if entry.id], [entry for entry in prompt if not entry.id]
    lost = [*records.changed(db, stored), *(entry for entry in unstored if glimpses.is_erased(db, entry))]
    erased = lineage.Wording(db, (entry.text for entry in lost))
    kept = [part for part in parts if not erased.repeated_in(part.place.workspace, part.text)]
    added = messages.add(db, kept, quiet, live=True).stored
    for record in added:
        records.link(db, record, (entry.id for entry in stored), rests=False)
        records.link(db, record, (entry.id for entry in answers))
    for reply, entry in product(records.get(db, added) if unstored else (), unstored):
        if lineage.Wording(db, [entry.text]).repeated_in(reply.place.workspace, reply.text):
            glimpses.add(db, reply.id, entry)
    for proposal in proposals.drawn_from(db, (entry.id for entry in answers)):
        if proposal.verdict.outcome is Outcome.WAITING:
            proposals.credit(db, proposal.id, proposal.verdict.claim, stored)


def last(db: Db, conversation: int) -> Entry | None:
    """Load the bot's latest reply in a conversation."""
    sql = """SELECT * FROM entries WHERE conversation_id = ? AND kind = 'message' AND role = 'assistant'
             ORDER BY time DESC, id DESC LIMIT 1"""
    row = db.execute(sql, (conversation,)).fetchone()
    return records.entry_of(row) if row else None


def due(db: Db, platform: str) -> list[Entry]:
    """Load the messages on a platform that still wait for an answer."""
    rows = db.execute("SELECT record_id FROM messages WHERE (reply_due OR signal_due) AND reply_due").fetchall()
    return [entry for entry in records.get(db, (row[0] for row in rows)) if entry.place.platform == platform]


def signals_due(db: Db, limit: int, deferred: Collection[str] = ()) -> list[Entry]:
    """Load answered messages that have not been read for facts yet, except in the `deferred` workspaces."""
    sql = """SELECT record_id FROM messages m CROSS JOIN channels ch ON ch.id = m.channel_id
             CROSS JOIN workspaces w ON w.id = ch.workspace_id
             WHERE (reply_due OR signal_due) AND signal_due AND NOT reply_due
               AND w.external_id NOT IN (SELECT value FROM json_each(?)) LIMIT ?"""
    return records.get(db, [row[0] for row in db.execute(sql, (array(deferred), limit))])


def settle(db: Db, ids: Collection[int], *, signal: bool) -> None:
    """Note that messages need no answer any more and, unless `signal`, no signal either."""
    sql = """UPDATE messages SET reply_due = 0, signal_due = signal_due AND ?
             WHERE record_id IN (SELECT value FROM json_each(?))"""
    db.execute(sql, (signal, array(ids)))
