"""The questions of support channels, and their solutions."""

from collections.abc import Collection, Sequence
from datetime import datetime

from memory.records.answers import QuestionState, Unanswered
from memory.records.audience import Scope
from memory.records.entries import Entry, Place
from memory.records.trust import Endorsement
from memory.store import endorsements, messages, places, records
from memory.store.database import Db, array, moment

_READABLE = f"""questions q JOIN entries e ON e.id = q.record_id
                WHERE e.workspace_id = :workspace AND {records.READABLE}"""
# How far a chain of replies is followed back to its question.
_MOST_REPLIES = 20


def add(db: Db, place: Place, message_id: str) -> bool:
    """Note that a stored message may open a question. False if that was noted before."""
    sql = "INSERT INTO questions (record_id, state) VALUES (?, ?) ON CONFLICT DO NOTHING"
    found = messages.find(db, place.workspace, place.channel, [message_id])
    return any(db.execute(sql, (entry.id, QuestionState.UNREAD)).rowcount for entry in found)


def unread(db: Db, platform: str) -> list[Entry]:
    """Load the messages on a platform that may open a question, and have not been read yet."""
    rows = db.execute("SELECT record_id FROM questions WHERE state = ?", (QuestionState.UNREAD,)).fetchall()
    return [entry for entry in records.get(db, (row[0] for row in rows)) if entry.place.platform == platform]


def unread_in(db: Db, place: Place) -> list[Entry]:
    """Load those of one conversation, oldest first."""
    sql = """SELECT r.id FROM questions q CROSS JOIN records r ON r.id = q.record_id
             WHERE q.state = ? AND r.conversation_id = ?"""
    if (place_ids := places.find(db, place)) is None:
        return []
    return records.get(db, [row[0] for row in db.execute(sql, (QuestionState.UNREAD, place_ids.conversation))])


def settle(db: Db, place: Place, message_id: str, state: QuestionState | None) -> bool:
    """Give an unread message its state, or None if it asks nothing. Only the first to do so is told True."""
    found = messages.find(db, place.workspace, place.channel, [message_id])
    change = "UPDATE questions SET state = :state" if state else "DELETE FROM questions"
    sql = f"{change} WHERE record_id = :record AND state = '{QuestionState.UNREAD}'"
    return any(db.execute(sql, {"state": state, "record": entry.id}).rowcount for entry in found)


def unanswer(db: Db, place: Place, message_id: str) -> None:
    """Note that a question's answer could not be posted."""
    for entry in messages.find(db, place.workspace, place.channel, [message_id]):
        db.execute("UPDATE questions SET state = ? WHERE record_id = ?", (QuestionState.UNANSWERED, entry.id))


def dismiss(db: Db, question: int) -> bool:
    """Take a question off the list of unanswered ones, and tell whether it was on it."""
    sql = "UPDATE questions SET state = ? WHERE record_id = ? AND state = ?"
    return bool(db.execute(sql, (QuestionState.DISMISSED, question, QuestionState.UNANSWERED)).rowcount)


def unanswered(db: Db, scope: Scope, channel: str | None, *, limit: int, offset: int) -> Unanswered:
    """Load a page of the readable questions that went unanswered, in one channel or in all."""
    where = f"{_READABLE} AND q.state = :state AND q.solution_id IS NULL AND e.text != ''"
    where += " AND e.channel = :channel" if channel else ""
    given = records.readable(scope) | {"state": QuestionState.UNANSWERED, "channel": channel}
    page = f"SELECT e.id FROM {where} ORDER BY e.time DESC, e.id DESC LIMIT :limit OFFSET :offset"
    ids = [row[0] for row in db.execute(page, given | {"limit": limit, "offset": offset})]
    return Unanswered(records.get(db, ids)[::-1], db.execute(f"SELECT count(*) FROM {where}", given).fetchone()[0])


def since(db: Db, scope: Scope, time: datetime) -> list[tuple[datetime, QuestionState, bool]]:
    """List, for each readable question from a time on, when it was asked, its state, and whether it is solved."""
    sql = f"SELECT e.time, q.state, q.solution_id IS NOT NULL FROM {_READABLE} AND e.time >= :time"
    rows = db.execute(sql, records.readable(scope) | {"time": time.timestamp()})
    return [(moment(row[0]), QuestionState(row[1]), bool(row[2])) for row in rows]


def solutions(db: Db, scope: Scope, ids: Sequence[int]) -> dict[int, Entry]:
    """Load the readable solutions of those of some records that are questions, in the order given."""
    sql = """SELECT record_id, solution_id FROM questions
             WHERE record_id IN (SELECT value FROM json_each(?)) AND solution_id IS NOT NULL"""
    solved = {row[0]: row[1] for row in db.execute(sql, (array(ids),))}
    found = {entry.id: entry for entry in records.get(db, solved.values(), scope) if entry.text} if solved else {}
    return {question: found[solved[question]] for question in ids if solved.get(question) in found}


def any_solution(db: Db, ids: Collection[int]) -> bool:
    """Tell whether any of some records is a question's solution."""
    sql = "SELECT 1 FROM questions WHERE solution_id IN (SELECT value FROM json_each(?)) LIMIT 1"
    return db.execute(sql, (array(ids),)).fetchone() is not None


def answered_by(db: Db, message: Entry, person: str) -> Entry | None:
    """Find the question that a message answers: its thread's, the one that it replies to, or else a person's last."""
    place = message.place
    if place.thread and (head := messages.find(db, place.workspace, place.channel, [place.thread])):
        return head[0]
    earlier = message
    for _ in range(_MOST_REPLIES):
        if not (found := messages.find(db, place.workspace, place.channel, [earlier.reply_to or ""])):
            break
        earlier = found[0]
        if db.execute("SELECT 1 FROM questions WHERE record_id = ?", (earlier.id,)).fetchone():
            return earlier
    sql = """SELECT r.id FROM questions q JOIN records r ON r.id = q.record_id
             WHERE r.conversation_id = ? AND r.time <= ? AND (r.author = ? OR ? != '') ORDER BY r.time DESC LIMIT 1"""
    rows = db.execute(sql, (message.conversation, message.time.timestamp(), person, place.thread)).fetchall()
    return next(iter(records.get(db, (row[0] for row in rows))), None)


def solve(db: Db, question: int, solution: int | None) -> None:
    """Give a question its one solution, or none. A question from before its channel was for support is noted now."""
    before = db.execute("SELECT solution_id FROM questions WHERE record_id = ?", (question,)).fetchone()
    sql = """INSERT INTO questions (record_id, state, solution_id) VALUES (?, ?, ?)
             ON CONFLICT (record_id) DO UPDATE SET solution_id = excluded.solution_id"""
    db.execute(sql, (question, QuestionState.UNANSWERED, solution))
    if before and before[0] and not any_solution(db, [before[0]]):
        endorsements.put(db, before[0], Endorsement.SOLUTION, on=False)
    if solution:
        endorsements.put(db, solution, Endorsement.SOLUTION)


def withdraw(db: Db, ids: Collection[int]) -> None:
    """Let some messages be neither questions nor solutions. The solution of such a question loses its mark."""
    among = "IN (SELECT value FROM json_each(:ids))"
    sql = f"SELECT record_id FROM questions WHERE record_id {among} OR solution_id {among}"
    for (question,) in db.execute(sql, {"ids": array(ids)}).fetchall():
        solve(db, question, None)
    db.execute(f"DELETE FROM questions WHERE record_id {among}", {"ids": array(ids)})


def states(db: Db, ids: Collection[int]) -> dict[int, str]:
    """Say, of those of some records that are questions, what became of each."""
    sql = """SELECT record_id, iif(solution_id IS NULL, state, 'solved') FROM questions
             WHERE record_id IN (SELECT value FROM json_each(?))"""
    return {row[0]: row[1] for row in db.execute(sql, (array(ids),))}
