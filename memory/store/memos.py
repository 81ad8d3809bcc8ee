"""Blocks, instructions, lessons, reminders and promises."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from memory.records.audience import Scope
from memory.records.entries import Entry, Kind, Viewer
from memory.records.episodes import retry_seconds
from memory.records.facts import About, Change, Claim, Outcome, Trigger, Verdict, same_value
from memory.records.memos import Memo, publishes, settle, standing, topic_of
from memory.store import claims, places, proposals, records
from memory.store.database import Db, array, moment, strings
from memory.store.places import PlaceIds
from memory.text.times.schedules import Schedule

# With `retry_seconds`, some eight hours of trying.
MAX_ATTEMPTS = 11


def commit(db: Db, where: Viewer, verdict: Verdict, trigger: Trigger, now: datetime, read: Iterable[int]) -> Verdict:
    """Record a verdict on a memo, and store the memo if it stands."""
    place_ids = places.ensure(db, where.place, current=False)
    verdict, holders = store(db, place_ids, where, verdict, now)
    # The verdict holds a copy of the text, which must go when the memo does.
    records.link(db, proposals.add(db, place_ids, verdict, trigger, now, read=read), holders)
    return verdict


def store(db: Db, place_ids: PlaceIds, where: Viewer, verdict: Verdict, now: datetime) -> tuple[Verdict, list[int]]:
    """Weigh an accepted memo against those that stand. Return the final verdict, and the memos that say it."""
    if verdict.outcome is not Outcome.ACCEPTED:
        return verdict, []
    held = _rivals(db, where, verdict.claim, now)
    verdict, text = settle(verdict, held, topic_of(verdict.claim))
    if verdict.outcome is Outcome.DUPLICATE:
        return verdict, [memo.entry.id for memo in held if same_value(memo.entry.text, text)]
    if verdict.outcome is not Outcome.ACCEPTED:
        return verdict, []
    return verdict, [_add(db, place_ids, where.place.platform, verdict.claim, text, held)]


def applying(db: Db, scope: Scope, viewer: Viewer, kinds: Collection[Kind]) -> list[Memo]:
    """Load the readable memos for a viewer, their channel and their workspace, oldest first."""
    where = f"""o.workspace_id = :workspace AND e.kind IN (SELECT value FROM json_each(:kinds))
                AND (e.text != '' OR e.kind = 'block')
                AND CASE o.about WHEN 'person' THEN e.author = :user WHEN 'channel' THEN e.channel = :channel
                                 ELSE TRUE END
                AND ({records.READABLE} OR o.published
                     OR (o.about = 'person' AND e.author = :own AND {records.NOT_ISOLATED}))"""
    chosen = {"kinds": strings(kinds), "user": viewer.user, "channel": viewer.place.channel}
    return _load(db, where, records.readable(scope) | chosen)


def get(db: Db, ids: Collection[int]) -> list[Memo]:
    """Load those of some records that are memos, whatever their audience."""
    return _load(db, "o.record_id IN (SELECT value FROM json_each(:ids))", {"ids": array(ids)})


def everywhere(db: Db, workspace: str, kinds: Collection[Kind]) -> list[Memo]:
    """Load a workspace's memos whatever their audience: for the operator, never for chat."""
    where = "o.workspace_id = :workspace AND e.kind IN (SELECT value FROM json_each(:kinds))"
    return _load(db, where, {"workspace": places.workspace_id(db, workspace), "kinds": strings(kinds)})


def end(db: Db, memo: int, now: datetime) -> None:
    """Take a memo out of force. Its text stays, as a block's history needs."""
    db.execute("UPDATE memos SET ended = ? WHERE record_id = ?", (now.timestamp(), memo))


def drop(db: Db, ids: Collection[int], now: datetime) -> None:
    """End memos and blank their text. Their links stay, so that an erasure still reaches what came of them."""
    for memo in records.get(db, ids):
        end(db, memo.id, now)
        records.rewrite(db, memo.id, "")
        sql = """UPDATE proposals SET value = ''
                 WHERE record_id IN (SELECT record_id FROM sources WHERE source_id = ? AND rests) RETURNING record_id"""
        copies = [row[0] for row in db.execute(sql, (memo.id,)).fetchall()]
        db.executemany("UPDATE sources SET quote = '' WHERE record_id = ?", [(each,) for each in (memo.id, *copies)])


def mark_read(db: Db, messages: Collection[int]) -> None:
    """Note that messages were nothing but a memo, so that no fact is made of them to outlive it."""
    sql = "UPDATE messages SET mined = TRUE, signal_due = FALSE WHERE record_id IN (SELECT value FROM json_each(?))"
    db.execute(sql, (array(messages),))


def note_rank(db: Db, message: int, *, by_admin: bool) -> None:
    """Set whether a message counts as an admin's."""
    db.execute("UPDATE messages SET by_admin = ? WHERE record_id = ?", (by_admin, message))


def due(db: Db, platform: str, now: datetime) -> list[Memo]:
    """Load the reminders that a platform should post now."""
    where = """o.ended IS NULL AND o.due <= :now AND o.not_before <= :now AND o.platform = :platform
               AND e.kind = 'reminder'"""
    return _load(db, where, {"now": now.timestamp(), "platform": platform})


def take(db: Db, reminder: int, now: datetime) -> Entry | None:
    """Claim a reminder for posting, and return it as it stands now. None if it is taken, moved, cancelled or erased.

    One that repeats goes on to its next time after now, however many were missed.
    """
    sql = "SELECT repeat FROM memos WHERE record_id = ? AND ended IS NULL AND due <= ?"
    if not (row := db.execute(sql, (reminder, now.timestamp())).fetchone()):
        return None
    if following := row[0] and Schedule.read(row[0]).after(now):
        db.execute("UPDATE memos SET due = ? WHERE record_id = ?", (following.timestamp(), reminder))
    else:
        end(db, reminder, now)
    return records.get(db, [reminder])[0]


def posted(db: Db, reminder: int, now: datetime) -> None:
    """Drop a reminder that was posted, unless it has another time to come."""
    if not db.execute("UPDATE memos SET attempts = 0 WHERE record_id = ? AND ended IS NULL", (reminder,)).rowcount:
        drop(db, [reminder], now)


def put_back(db: Db, reminder: Memo, now: datetime) -> None:
    """Have a reminder that could not be posted tried again later. Tried enough, it waits for its next time, if any."""
    number = reminder.entry.id
    sql = "SELECT attempts + 1 FROM memos JOIN records ON id = record_id WHERE id = ? AND text != '' AND repeat = ?"
    row = db.execute(sql, (number, reminder.repeat)).fetchone()
    if row and row[0] < MAX_ATTEMPTS:
        retry = now + timedelta(seconds=retry_seconds(row[0]))
        sql = "UPDATE memos SET ended = NULL, attempts = ?, not_before = ?, due = ? WHERE record_id = ?"
        db.execute(sql, (row[0], retry.timestamp(), (reminder.due or now).timestamp(), number))
    elif reminder.repeat:
        db.execute("UPDATE memos SET attempts = 0 WHERE record_id = ?", (number,))


def move(db: Db, reminder: int, due: datetime, repeat: str) -> None:
    """Give a reminder a new time and schedule, even if it could not be posted before."""
    sql = """UPDATE memos SET due = ?, repeat = ?, ended = NULL, attempts = 0, not_before = 0
             WHERE record_id = (SELECT id FROM records WHERE id = ? AND text != '')"""
    db.execute(sql, (due.timestamp(), repeat, reminder))


def _add(db: Db, place_ids: PlaceIds, platform: str, claim: Claim, text: str, held: list[Memo]) -> int:
    record = claims.add_record(db, place_ids, claim.kind, claim, text)
    # An edit carries the words of the version before it, so it goes with that, and is no more widely seen.
    edits = claim.kind is Kind.BLOCK and claim.value and claim.change is not Change.SET
    basis = held[-1:] if edits else []
    records.link(db, record, (memo.entry.id for memo in basis))
    published = publishes(claim) and all(memo.published for memo in basis)
    db.execute(
        """INSERT INTO memos (record_id, workspace_id, about, topic, published, repeat, due, platform)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            *(record, place_ids.workspace, claim.subject.about, topic_of(claim), published, claim.repeat),
            # A promise never ends, so under a platform every look for due reminders would pass all the old ones.
            *(claim.until and claim.until.timestamp(), platform if claim.kind is Kind.REMINDER else ""),
        ),
    )
    return record


def _rivals(db: Db, where: Viewer, claim: Claim, now: datetime) -> list[Memo]:
    """Only memos that are readable in the place count, so that no verdict or edit betrays a hidden one."""
    viewer = replace(where, user=claim.speaker)
    held = standing(applying(db, places.scope(db, viewer), viewer, [claim.kind]), now)
    if claim.kind is Kind.REMINDER:
        held = [memo for memo in held if memo.entry.place.channel == where.place.channel]
    return [memo for memo in held if memo.about is claim.subject.about]


def _load(db: Db, where: str, parameters: dict[str, object]) -> list[Memo]:
    sql = f"""SELECT e.id, o.about, o.topic, o.published, o.due, o.ended, o.repeat
              FROM memos o CROSS JOIN entries e ON e.id = o.record_id WHERE {where} ORDER BY e.id"""
    return [
        Memo(
            entry, About(about), topic, bool(published), None if due is None else moment(due), ended is not None, repeat
        )
        for entry, (_, about, topic, published, due, ended, repeat) in records.with_entries(
            db, db.execute(sql, parameters)
        )
    ]
