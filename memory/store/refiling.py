"""What dreams do to facts, and how a dream is undone."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from memory.dreams import FADED_CONFIDENCE, Deed, Dream
from memory.facts import About, Fact, Outcome, Subject
from memory.store import dreams, facts, places, proposals, records, summaries
from memory.store.database import Db
from memory.store.dreams import Night, Task
from memory.write.reconcile import UNDONE


def changed_subjects(db: Db, run: Night) -> list[tuple[Subject, Task]]:
    """List the subjects that have several keys and a version that no dream has seen, latest first."""
    sql = """SELECT about, subject, max(record_id) AS latest FROM facts WHERE workspace_id = ?
             GROUP BY 1, 2 HAVING count(DISTINCT key) > 1 ORDER BY latest DESC"""
    rows = db.execute(sql, (run.workspace_id,)).fetchall()
    tasks = ((Subject(About(row[0]), row[1]), Task.of(row[:2], row[2:])) for row in rows)
    return [(subject, task) for subject, task in tasks if not dreams.is_done(db, run, task)]


def refile(db: Db, run: Night, deed: Deed, moved: Sequence[Fact], beside: Fact) -> None:
    """File versions under another fact's key, unless any has changed or been locked, or an admin undid that before."""
    seen = {fact.id: fact.claim.key for fact in (*moved, beside)}
    versions = facts.everywhere(db, run.workspace_id, beside.claim.subject)
    unchanged = seen.items() <= {(fact.id, fact.claim.key) for fact in versions}
    locked = any(fact.locked and fact.claim.key in seen.values() for fact in versions)
    if unchanged and not locked and not any(_had(db, fact.id, Deed.MERGED, Deed.SETTLED) for fact in moved):
        for fact in moved:
            _set_key(db, fact, beside.claim.key)
            dreams.add_step(db, run, deed, fact.id, beside.id, fact.claim.key)


def flag(db: Db, run: Night, fact: Fact, other: Fact) -> None:
    """Log, once, that two facts cannot both be true."""
    if len(facts.get(db, [fact.id, other.id])) == 2 and not _had(db, fact.id, Deed.FLAGGED):
        dreams.add_step(db, run, Deed.FLAGGED, fact.id, other.id)


def fade(db: Db, run: Night, before: datetime) -> None:
    """Lower the confidence of old facts that rest on one overheard remark. A repeat raises it again."""
    sql = """SELECT f.record_id, f.confidence FROM facts f CROSS JOIN records r ON r.id = f.record_id
             WHERE f.workspace_id = ? AND r.time < ? AND f.trigger = 'consolidation' AND NOT f.by_admin
             AND f.about = 'person' AND f.change != 'retract' AND f.until IS NULL
             AND (SELECT count(*) = 1 AND NOT max(addressed) FROM sources s
                  CROSS JOIN messages m ON m.record_id = s.source_id WHERE s.record_id = f.record_id)
             AND NOT EXISTS (SELECT 1 FROM dream_steps WHERE record_id = f.record_id AND deed = 'faded')
             AND NOT EXISTS (SELECT 1 FROM facts o WHERE (o.subject, o.about, o.key) = (f.subject, f.about, f.key)
                             AND o.workspace_id = f.workspace_id AND o.locked)"""
    for record, confidence in db.execute(sql, (run.workspace_id, before.timestamp())).fetchall():
        db.execute("UPDATE facts SET confidence = ? WHERE record_id = ?", (FADED_CONFIDENCE, record))
        dreams.add_step(db, run, Deed.FADED, record, before=confidence)


def undo(db: Db, workspace: str, dream: Dream) -> None:
    """Take back a dream's steps, but for those on a fact that has been locked since. The log keeps them."""
    night = (places.workspace_id(db, workspace), dream.time.timestamp())
    if not db.execute(
        "UPDATE dreams SET undone = 1 WHERE (workspace_id, time) = (?, ?) AND NOT undone", night
    ).rowcount:
        return
    sql = """SELECT record_id, deed, before FROM dream_steps s CROSS JOIN entries e ON e.id = s.record_id
             WHERE e.workspace_id = ? AND s.time = ?"""
    for record, deed, before in db.execute(sql, night).fetchall():
        unlocked = [fact for fact in facts.get(db, [record]) if not fact.locked]
        if deed in (Deed.MERGED, Deed.SETTLED) and unlocked:
            _set_key(db, unlocked[0], before)
        elif deed == Deed.FADED and unlocked:
            db.execute("UPDATE facts SET confidence = max(confidence, ?) WHERE record_id = ?", (float(before), record))
        elif deed == Deed.SUMMARISED:
            summaries.remove(db, [record])
        elif deed == Deed.PROPOSED and proposals.get(db, [record])[0].verdict.outcome is Outcome.WAITING:
            proposals.decide(db, record, Outcome.REJECTED, UNDONE)


def _had(db: Db, record: int, *deeds: Deed) -> bool:
    done = {row[0] for row in db.execute("SELECT deed FROM dream_steps WHERE record_id = ?", (record,))}
    return not done.isdisjoint(deeds)


def _set_key(db: Db, fact: Fact, key: str) -> None:
    db.execute("UPDATE facts SET key = ? WHERE record_id = ?", (key, fact.id))
    records.rewrite(db, fact.id, facts.text_of(replace(fact.claim, key=key)))
