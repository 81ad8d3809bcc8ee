"""Summaries of threads, weeks and months. Each rests on journal entries, or on the summaries of weeks."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple

from memory.dreams import Deed, Note, Slot, Span
from memory.records import Entry, Kind
from memory.store import dreams, lineage, records
from memory.store.database import Db, array, moment
from memory.store.dreams import Night, Task
from memory.store.places import Site


def entries(db: Db, workspace: int) -> list[Note]:
    """List a workspace's journal entries."""
    sql = """SELECT r.id, p.conversation_id, iif(p.private, NULL, home.id), p.thread != '', r.time FROM places p
             CROSS JOIN conversations home ON home.channel_id = p.channel_id AND home.thread = ''
             CROSS JOIN records r ON r.conversation_id = p.conversation_id
             WHERE p.workspace_id = ? AND r.kind = 'journal' ORDER BY r.id"""
    return [Note(row[0], row[1], row[2], bool(row[3]), moment(row[4])) for row in db.execute(sql, (workspace,))]


def written(db: Db, workspace: int) -> dict[Slot, int]:
    """Return a workspace's summaries by their slots."""
    sql = """SELECT s.span, r.conversation_id, s.start, r.id FROM places p
             CROSS JOIN records r ON r.conversation_id = p.conversation_id
             CROSS JOIN summaries s ON s.record_id = r.id WHERE p.workspace_id = ? AND r.kind = 'summary'"""
    return {Slot(Span(row[0]), row[1], row[2]): row[3] for row in db.execute(sql, (workspace,))}


def outdated(db: Db, run: Night, plan: Iterable[tuple[Slot, list[int]]]) -> list[tuple[Slot, list[int]]]:
    """Keep the slots whose summary was not yet made from their records as these read now."""
    stored, sql = written(db, run.workspace_id), "SELECT source_id FROM sources WHERE record_id = ?"
    return [
        (slot, ids)
        for slot, ids in plan
        if set(ids) != {row[0] for row in db.execute(sql, (stored.get(slot),))}
        and not dreams.is_done(db, run, _task(slot, records.get(db, ids)))
    ]


def write(db: Db, run: Night, slot: Slot, sources: Sequence[Entry], text: str) -> None:
    """Put a summary in its slot, unless one of its sources was erased or changed while it was written."""
    if not sources or records.changed(db, sources):
        return
    remove(db, _in_slot(db, slot))
    dreams.finish(db, run, _task(slot, sources))
    if text:
        (channel,) = db.execute("SELECT channel_id FROM conversations WHERE id = ?", (slot.conversation,)).fetchone()
        site = Site(run.workspace_id, channel, slot.conversation)
        record = records.add(db, site, Kind.SUMMARY, sources[-1].time, text)
        records.link(db, record, (source.id for source in sources))
        db.execute("INSERT INTO summaries VALUES (?, ?, ?)", (record, slot.span, slot.start))
        dreams.add_step(db, run, Deed.SUMMARISED, record)


def of_thread(db: Db, conversation: int) -> list[int]:
    """Return a thread's summary, if it has one."""
    return _in_slot(db, Slot(Span.THREAD, conversation, 0))


def remove(db: Db, ids: Collection[int]) -> None:
    """Delete those of some records that are summaries, and the summaries made from any of them."""
    sql = """WITH RECURSIVE derived (id) AS (
                 SELECT value FROM json_each(?)
                 UNION SELECT record_id FROM derived JOIN sources ON source_id = id JOIN summaries USING (record_id))
             SELECT id FROM derived JOIN summaries ON record_id = id"""
    gone = [row[0] for row in db.execute(sql, (array(ids),))]
    lineage.bridge(db, gone)
    db.execute("DELETE FROM records WHERE id IN (SELECT value FROM json_each(?))", (array(gone),))


def _in_slot(db: Db, slot: Slot) -> list[int]:
    sql = """SELECT id FROM records CROSS JOIN summaries ON record_id = id
             WHERE span = ? AND conversation_id = ? AND start = ? AND kind = 'summary'"""
    return [row[0] for row in db.execute(sql, astuple(slot))]


def _task(slot: Slot, sources: Iterable[Entry]) -> Task:
    # A length tells an edit from the original well enough, and keeps nothing of an erased text.
    return Task.of(
        (slot.span.value, slot.conversation, float(slot.start)), ((one.id, len(one.text)) for one in sources)
    )
