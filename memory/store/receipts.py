"""Records as a person is shown them: each with the message that it came from."""

from collections.abc import Sequence

from memory.records.audience import Scope
from memory.records.entries import Entry, Kind, Place
from memory.records.facts import Fact
from memory.records.results import Cited
from memory.store import facts, places, records
from memory.store.database import Db


def cite(db: Db, scope: Scope, ids: Sequence[int]) -> list[Fact | Cited]:
    """Load the readable ones of some records, in the order given."""
    found: dict[int, Fact | Cited] = {fact.id: fact for fact in facts.get(db, ids, scope)}
    for entry in records.get(db, ids, scope):
        if entry.kind is not Kind.FACT and entry.text:
            found[entry.id] = Cited(entry, entry if entry.kind is Kind.MESSAGE else _origin(db, scope, entry.id))
    return [found[record] for record in ids if record in found]


def last_reply(db: Db, scope: Scope, place: Place) -> Entry | None:
    """Load the bot's latest reply in a thread, or in a channel and its readable threads."""
    place_ids = places.find(db, place)
    sql = f"""SELECT r.id FROM conversations c CROSS JOIN records r ON r.id = (
                  SELECT id FROM records n CROSS JOIN messages m ON m.record_id = n.id
                  WHERE n.conversation_id = c.id AND kind = 'message' AND role = 'assistant'
                  ORDER BY time DESC, id DESC LIMIT 1)
              WHERE channel_id = :channel AND :thread IN ('', thread) AND {records.READABLE}
              ORDER BY r.time DESC LIMIT 1"""
    here = {"channel": place_ids and place_ids.channel, "thread": place.thread}
    row = db.execute(sql, records.readable(scope) | here).fetchone()
    return records.get(db, [row[0]])[0] if row else None


def prompt_of(db: Db, reply: Entry) -> list[int]:
    """List what a reply's prompt held beside the question: facts, summaries, recalled messages, then its window."""
    sql = """SELECT r.id FROM sources s CROSS JOIN records r ON r.id = s.source_id WHERE s.record_id = ? AND NOT rests
             ORDER BY r.kind != 'fact', r.kind = 'message', r.conversation_id = ?, r.time DESC, r.id"""
    return [row[0] for row in db.execute(sql, (reply.id, reply.conversation))]


def _origin(db: Db, scope: Scope, record: int) -> Entry | None:
    """A summary of summaries leads to a message by way of the first of them."""
    sql = f"""SELECT e.id, e.kind FROM sources s CROSS JOIN entries e ON e.id = s.source_id
              WHERE s.record_id = :record AND s.rests AND {records.READABLE}
              ORDER BY e.kind != 'message', e.time, e.id LIMIT 1"""
    row = db.execute(sql, records.readable(scope) | {"record": record}).fetchone()
    if row is None:
        return None
    return records.get(db, [row["id"]])[0] if row["kind"] == Kind.MESSAGE else _origin(db, scope, row["id"])
