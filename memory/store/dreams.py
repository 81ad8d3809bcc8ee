"""What dreams store: the log of their steps and tasks, their summaries, their changes to facts, and the undoing."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from datetime import datetime, timedelta

from memory.records.audience import Scope
from memory.records.dreams import STALE_CONFIDENCE, Dream, DreamAction, Span, Step, Summary, SummarySlot
from memory.records.entries import Entry, Kind
from memory.records.facts import About, Fact, Outcome, Subject, same_value
from memory.records.reconcile import UNDONE
from memory.store import changes, facts, lineage, marks, pages, places, proposals, records
from memory.store.database import Db, array, moment
from memory.store.places import PlaceIds

_REFLECT_WITHIN_SECONDS = 7 * 86400


@dataclass(frozen=True)
class DreamRun:
    """A run under way. Its workspace and time identify it, also in a dump."""

    workspace: str
    workspace_id: int
    time: float


@dataclass(frozen=True)
class Task:
    """A piece of work, which is done again only when what it is made from has changed. Both are digests."""

    topic: bytes
    inputs: bytes

    @classmethod
    def of(cls, topic: Iterable[object], inputs: Iterable[object]) -> "Task":
        return cls(*(hashlib.blake2b(repr(list(part)).encode(), digest_size=12).digest() for part in (topic, inputs)))


def run(db: Db, workspace: str, now: datetime) -> DreamRun:
    """Name a new run. It enters the log with its first step or call."""
    number = places.workspace_id(db, workspace)
    (last,) = db.execute("SELECT coalesce(max(time), 0) FROM dreams WHERE workspace_id = ?", (number,)).fetchone()
    return DreamRun(workspace, number, max(int(now.timestamp()), last + 1))


def is_due(db: Db, workspace: str, now: datetime, every: timedelta, idle_for: timedelta) -> bool:
    """Tell whether a workspace dreams, has not lately, and has neither a talk with the bot nor an episode waiting."""
    sql = """SELECT NOT EXISTS (SELECT 1 FROM dreams WHERE workspace_id = :workspace AND time > :now - :every)
             AND NOT EXISTS (SELECT 1 FROM episodes CROSS JOIN places USING (conversation_id)
                             WHERE state != 'done' AND held = FALSE AND workspace_id = :workspace
                             AND ((addressed AND last > :now - :idle) OR (due <= :now AND attempts = 0)))"""
    times = {"now": now.timestamp(), "every": every.total_seconds(), "idle": idle_for.total_seconds()}
    chosen = {"workspace": places.workspace_id(db, workspace), **times}
    return places.policy(db, workspace).dreaming and bool(db.execute(sql, chosen).fetchone()[0])


def note_unfinished(db: Db, workspace: str, *, unfinished: bool) -> None:
    """Note that a workspace's daily run has begun, or has come to its end."""
    if unfinished:
        marks.set_mark(db, _unfinished(db, workspace), "yes")
    else:
        db.execute("DELETE FROM marks WHERE name = ?", (_unfinished(db, workspace),))


def is_unfinished(db: Db, workspace: str) -> bool:
    """Tell whether that run has begun and not ended."""
    return bool(marks.mark(db, _unfinished(db, workspace)))


def _unfinished(db: Db, workspace: str) -> str:
    return f"dreaming {places.workspace_id(db, workspace)}"


def is_done(db: Db, run: DreamRun, task: Task) -> bool:
    """Tell whether a task was done on these very inputs, even if that was undone since."""
    sql = "SELECT 1 FROM dreamt WHERE workspace_id = ? AND topic = ? AND inputs = ?"
    return db.execute(sql, (run.workspace_id, task.topic, task.inputs)).fetchone() is not None


def finish(db: Db, run: DreamRun, task: Task) -> None:
    """Note that a task is done."""
    sql = """INSERT INTO dreamt SELECT id, ?, ? FROM workspaces WHERE id = ?
             ON CONFLICT (workspace_id, topic) DO UPDATE SET inputs = excluded.inputs"""
    db.execute(sql, (task.topic, task.inputs, run.workspace_id))


def count_call(db: Db, run: DreamRun) -> None:
    """Log a call of the model."""
    _enter(db, run)
    db.execute("UPDATE dreams SET calls = calls + 1 WHERE workspace_id = ? AND time = ?", (run.workspace_id, run.time))


def add_step(
    db: Db, run: DreamRun, action: DreamAction, record: int, other: int | None = None, before: str | float = ""
) -> None:
    """Log an action, with the key or the confidence that the record had `before`."""
    _enter(db, run)
    sql = """INSERT INTO dream_steps (record_id, time, deed, other_id, before) VALUES (?, ?, ?, ?, ?)
             ON CONFLICT DO NOTHING"""
    db.execute(sql, (record, run.time, action, other, str(before)))


def answered_back(db: Db, run: DreamRun) -> list[tuple[int, Task]]:
    """List the channels and threads in which someone has lately spoken to the bot again after an answer."""
    sql = """SELECT p.conversation_id, max(r.id) FILTER (WHERE m.addressed AND m.role = 'person') AS spoke
             FROM places p CROSS JOIN records r ON r.conversation_id = p.conversation_id
             CROSS JOIN messages m ON m.record_id = r.id
             WHERE p.workspace_id = ? AND p.visibility != 'dm' AND r.kind = 'message' AND r.time > ?
             GROUP BY 1 HAVING max(r.id) FILTER (WHERE m.addressed AND m.role = 'person')
                               > min(r.id) FILTER (WHERE m.role = 'assistant') ORDER BY spoke DESC"""
    rows = db.execute(sql, (run.workspace_id, run.time - _REFLECT_WITHIN_SECONDS)).fetchall()
    tasks = ((row[0], Task.of(("reflection", row[0]), [row[1]])) for row in rows)
    return [(conversation, task) for conversation, task in tasks if not is_done(db, run, task)]


def newest(db: Db, workspace: str, *, limit: int, offset: int = 0, number: int | None = None) -> list[Dream]:
    """Load a page of a workspace's dreams, or the one with a number."""
    sql = """SELECT number, time, calls, undone FROM (
                 SELECT row_number() OVER (ORDER BY time) AS number, * FROM dreams WHERE workspace_id = ?1)
             WHERE ?2 IS NULL OR number = ?2 ORDER BY number DESC LIMIT ?3 OFFSET ?4"""
    rows = db.execute(sql, (places.workspace_id(db, workspace), number, limit, offset))
    return [Dream(row[0], moment(row[1]), row[2], bool(row[3])) for row in rows]


def steps(db: Db, scope: Scope, dream: Dream) -> list[Step]:
    """Load a dream's steps whose records are all readable."""
    sql = "SELECT record_id, other_id, deed, before FROM dream_steps WHERE time = ? ORDER BY deed, record_id"
    rows = db.execute(sql, (dream.time.timestamp(),)).fetchall()
    named = {record for row in rows for record in row[:2] if record}
    readable = {entry.id: entry for entry in records.get(db, named, scope)}
    return [
        Step(
            DreamAction(action),
            readable[record],
            readable.get(other),
            before if action in (DreamAction.MERGED, DreamAction.SETTLED) else "",
        )
        for record, other, action, before in rows
        if record in readable and (other is None or other in readable)
    ]


def _enter(db: Db, run: DreamRun) -> None:
    sql = "INSERT INTO dreams (workspace_id, time) SELECT id, ? FROM workspaces WHERE id = ? ON CONFLICT DO NOTHING"
    db.execute(sql, (run.time, run.workspace_id))


def journal_entries(db: Db, workspace: int) -> list[Summary]:
    """List a workspace's journal entries."""
    sql = """SELECT r.id, p.conversation_id, iif(p.private, NULL, home.id), p.thread != '', r.time FROM places p
             CROSS JOIN conversations home ON home.channel_id = p.channel_id AND home.thread = ''
             CROSS JOIN records r ON r.conversation_id = p.conversation_id
             WHERE p.workspace_id = ? AND r.kind = 'journal' ORDER BY r.id"""
    return [Summary(row[0], row[1], row[2], bool(row[3]), moment(row[4])) for row in db.execute(sql, (workspace,))]


def summaries_by_slot(db: Db, workspace: int) -> dict[SummarySlot, int]:
    """Return a workspace's summaries by their slots."""
    sql = """SELECT s.span, r.conversation_id, s.start, r.id FROM places p
             CROSS JOIN records r ON r.conversation_id = p.conversation_id
             CROSS JOIN summaries s ON s.record_id = r.id WHERE p.workspace_id = ? AND r.kind = 'summary'"""
    return {SummarySlot(Span(row[0]), row[1], row[2]): row[3] for row in db.execute(sql, (workspace,))}


def outdated_summaries(
    db: Db, run: DreamRun, plan: Iterable[tuple[SummarySlot, list[int]]]
) -> list[tuple[SummarySlot, list[int]]]:
    """Keep the slots whose summary was not yet made from their records as these read now."""
    stored, sql = summaries_by_slot(db, run.workspace_id), "SELECT source_id FROM sources WHERE record_id = ?"
    return [
        (slot, ids)
        for slot, ids in plan
        if set(ids) != {row[0] for row in db.execute(sql, (stored.get(slot),))}
        and not is_done(db, run, _summary_task(slot, records.get(db, ids)))
    ]


def write_summary(db: Db, run: DreamRun, slot: SummarySlot, sources: Sequence[Entry], text: str) -> None:
    """Put a summary in its slot, unless one of its sources was erased or changed while it was written."""
    if not sources or records.changed(db, sources):
        return
    _remove_summaries(db, _in_slot(db, slot))
    finish(db, run, _summary_task(slot, sources))
    if text:
        (channel,) = db.execute("SELECT channel_id FROM conversations WHERE id = ?", (slot.conversation,)).fetchone()
        place_ids = PlaceIds(run.workspace_id, channel, slot.conversation)
        record = records.add(db, place_ids, Kind.SUMMARY, sources[-1].time, text)
        records.link(db, record, (source.id for source in sources))
        db.execute("INSERT INTO summaries VALUES (?, ?, ?)", (record, slot.span, slot.start))
        add_step(db, run, DreamAction.SUMMARISED, record)


def thread_summary(db: Db, conversation: int) -> list[int]:
    """Return a thread's summary, if it has one."""
    return _in_slot(db, SummarySlot(Span.THREAD, conversation, 0))


def _remove_summaries(db: Db, ids: Collection[int]) -> None:
    """Delete those of some records that are summaries, and the summaries made from any of them."""
    sql = """WITH RECURSIVE derived (id) AS (
                 SELECT value FROM json_each(?)
                 UNION SELECT record_id FROM derived JOIN sources ON source_id = id JOIN summaries USING (record_id))
             SELECT id FROM derived JOIN summaries ON record_id = id"""
    gone = [row[0] for row in db.execute(sql, (array(ids),))]
    lineage.bridge(db, gone)
    db.execute("DELETE FROM records WHERE id IN (SELECT value FROM json_each(?))", (array(gone),))


def _in_slot(db: Db, slot: SummarySlot) -> list[int]:
    sql = """SELECT id FROM records CROSS JOIN summaries ON record_id = id
             WHERE span = ? AND conversation_id = ? AND start = ? AND kind = 'summary'"""
    return [row[0] for row in db.execute(sql, astuple(slot))]


def _summary_task(slot: SummarySlot, sources: Iterable[Entry]) -> Task:
    # A length tells an edit from the original well enough, and keeps nothing of an erased text.
    return Task.of(
        (slot.span.value, slot.conversation, float(slot.start)), ((one.id, len(one.text)) for one in sources)
    )


def changed_subjects(db: Db, run: DreamRun) -> list[tuple[Subject, Task]]:
    """List the subjects that have several keys and a version that no dream has seen, latest first."""
    sql = """SELECT about, subject, max(record_id) AS latest FROM facts WHERE workspace_id = ?
             GROUP BY 1, 2 HAVING count(DISTINCT key) > 1 ORDER BY latest DESC"""
    rows = db.execute(sql, (run.workspace_id,)).fetchall()
    tasks = ((Subject(About(row[0]), row[1]), Task.of(row[:2], row[2:])) for row in rows)
    return [(subject, task) for subject, task in tasks if not is_done(db, run, task)]


def refile(db: Db, run: DreamRun, action: DreamAction, moved: Sequence[Fact], beside: Fact) -> None:
    """File versions under another fact's key, unless any has changed or been locked, or an admin undid that before.

    What would need review is only flagged.
    """
    seen = {fact.id: fact.claim.key for fact in (*moved, beside)}
    versions = facts.everywhere(db, run.workspace_id, beside.claim.subject)
    unchanged = seen.items() <= {(fact.id, fact.claim.key) for fact in versions}
    locked = any(fact.locked and fact.claim.key in seen.values() for fact in versions)
    joined = [*moved, *(fact for fact in versions if fact.claim.key == beside.claim.key)]
    if unchanged and not changes.may_merge(db, run.workspace, joined):
        if not same_value(moved[-1].claim.value, beside.claim.value):
            flag(db, run, moved[-1], beside)
    elif (
        unchanged
        and not locked
        and not any(_had(db, fact.id, DreamAction.MERGED, DreamAction.SETTLED) for fact in moved)
    ):
        for fact in moved:
            _set_key(db, fact, beside.claim.key)
            add_step(db, run, action, fact.id, beside.id, fact.claim.key)


def flag(db: Db, run: DreamRun, fact: Fact, other: Fact) -> None:
    """Log, once, that two facts cannot both be true."""
    if len(facts.get(db, [fact.id, other.id])) == 2 and not _had(db, fact.id, DreamAction.FLAGGED):
        add_step(db, run, DreamAction.FLAGGED, fact.id, other.id)


def lower_stale_confidence(db: Db, run: DreamRun, before: datetime) -> None:
    """Lower the confidence of old facts that rest on one overheard remark. A repeat raises it again."""
    sql = """SELECT f.record_id, f.confidence FROM facts f CROSS JOIN records r ON r.id = f.record_id
             WHERE f.workspace_id = ? AND r.time < ? AND f.trigger = 'consolidation' AND NOT f.by_admin
             AND f.about = 'person' AND f.change != 'retract' AND f.until IS NULL
             AND (SELECT count(*) = 1 AND count(*) FILTER (WHERE addressed) = 0 FROM sources s
                  CROSS JOIN messages m ON m.record_id = s.source_id WHERE s.record_id = f.record_id)
             AND NOT EXISTS (SELECT 1 FROM dream_steps WHERE record_id = f.record_id AND deed = 'faded')
             AND NOT EXISTS (SELECT 1 FROM facts o WHERE (o.subject, o.about, o.key) = (f.subject, f.about, f.key)
                             AND o.workspace_id = f.workspace_id AND o.locked) ORDER BY 1"""
    for record, confidence in db.execute(sql, (run.workspace_id, before.timestamp())).fetchall():
        db.execute("UPDATE facts SET confidence = ? WHERE record_id = ?", (STALE_CONFIDENCE, record))
        add_step(db, run, DreamAction.FADED, record, before=confidence)


def undo(db: Db, workspace: str, dream: Dream) -> None:
    """Take back a dream's steps, but for those on a fact that has been locked since. The log keeps them."""
    run = (places.workspace_id(db, workspace), dream.time.timestamp())
    if not db.execute(
        "UPDATE dreams SET undone = TRUE WHERE (workspace_id, time) = (?, ?) AND NOT undone", run
    ).rowcount:
        return
    sql = """SELECT record_id, deed, before FROM dream_steps s CROSS JOIN entries e ON e.id = s.record_id
             WHERE e.workspace_id = ? AND s.time = ? ORDER BY record_id, deed"""
    for record, action, before in db.execute(sql, run).fetchall():
        unlocked = [fact for fact in facts.get(db, [record]) if not fact.locked]
        if action in (DreamAction.MERGED, DreamAction.SETTLED) and unlocked:
            _set_key(db, unlocked[0], before)
        elif action == DreamAction.FADED and unlocked:
            db.execute("UPDATE facts SET confidence = max(confidence, ?) WHERE record_id = ?", (float(before), record))
        elif action == DreamAction.SUMMARISED:
            _remove_summaries(db, [record])
            pages.remove(db, [record])
        elif action == DreamAction.PROPOSED and proposals.get(db, [record])[0].verdict.outcome is Outcome.WAITING:
            proposals.decide(db, record, Outcome.REJECTED, UNDONE)


def _had(db: Db, record: int, *actions: DreamAction) -> bool:
    done = {row[0] for row in db.execute("SELECT deed FROM dream_steps WHERE record_id = ?", (record,))}
    return not done.isdisjoint(actions)


def _set_key(db: Db, fact: Fact, key: str) -> None:
    db.execute("UPDATE facts SET key = ? WHERE record_id = ?", (key, fact.id))
    records.rewrite(db, fact.id, facts.text_of(replace(fact.claim, key=key)))
