"""Episodes: the timers and the work queue of consolidation."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from memory.records.entries import Entry, Kind, Message, Role
from memory.records.episodes import Episode, Pending, retry_seconds
from memory.records.storage import Backlog
from memory.store import places, records
from memory.store.database import Db, Row, array, strings

# Selects the fields of a Backlog. More conditions, on the `places` view, may follow.
SELECT_BACKLOG = """
    SELECT count(*) FILTER (WHERE state = 'open' AND NOT held), count(*) FILTER (WHERE state = 'closed' AND NOT held),
           count(*) FILTER (WHERE held), count(*) FILTER (WHERE attempts > 0), coalesce(max(error), '')
    FROM episodes CROSS JOIN places USING (conversation_id) WHERE state != 'done'
"""
_LATEST = """SELECT id FROM episodes WHERE conversation_id = ?1 AND first - ?2 <= ?3
             ORDER BY last DESC, id DESC LIMIT 1"""
# For history that is read backwards, where years of later episodes are stored already.
_BEGUN_BEFORE = """SELECT id FROM episodes INDEXED BY episodes_waiting
                   WHERE conversation_id = ?1 AND state != 'done' AND held AND first <= ?3
                   ORDER BY first DESC, id DESC LIMIT 1"""


def place_message(
    db: Db, conversation: int, message: Message, quiet_seconds: float, *, held: bool, paged: bool = False
) -> int:
    """Add a message to the episode that was open at its time, or to a new one."""
    time = message.time.timestamp()
    row = db.execute(
        f"""SELECT id, first, last, messages, chars, addressed FROM episodes
           WHERE id = ({_BEGUN_BEFORE if paged else _LATEST}) AND state = 'open' AND held = ?4 AND (?3 < due OR ?5)""",
        # A slow reply still belongs with its question.
        (conversation, quiet_seconds, time, held, message.role is Role.ASSISTANT and not held),
    ).fetchone()
    addressed = message.addressed or message.role is Role.ASSISTANT
    episode = (_episode(row) if row else Episode(time, time)).including(time, len(message.text), addressed=addressed)
    values = (
        *(episode.first, episode.last, episode.messages, episode.chars, episode.addressed),
        *("closed" if episode.full else "open", episode.due(quiet_seconds)),
    )
    if row:
        sql = """UPDATE episodes SET (first, last, messages, chars, addressed, state, due) = (?, ?, ?, ?, ?, ?, ?)
                 WHERE id = ?"""
        db.execute(sql, (*values, row["id"]))
        return int(row["id"])
    sql = """INSERT INTO episodes (first, last, messages, chars, addressed, state, due, conversation_id, held)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"""
    return db.insert(sql, (*values, conversation, held))


def retime(db: Db, default_quiet_seconds: float) -> None:
    """Set the open episodes' timers by the quiet period now in force."""
    sql = """SELECT e.*, p.workspace FROM episodes e CROSS JOIN places p USING (conversation_id)
             WHERE state != 'done' AND NOT held AND state = 'open'"""
    for row in db.execute(sql).fetchall():
        quiet = places.policy(db, row["workspace"]).quiet_seconds or default_quiet_seconds
        db.execute("UPDATE episodes SET due = ? WHERE id = ?", (_episode(row).due(quiet), row["id"]))


def due(db: Db, now: datetime, limit: int, deferred: Iterable[str] = ()) -> list[int]:
    """List the episodes whose time has come, except in the `deferred` workspaces. Channels take turns.

    An episode waits for the earlier ones of its conversation, unless they have failed.
    """
    sql = """SELECT e.id FROM episodes e CROSS JOIN places p USING (conversation_id)
             WHERE state != 'done' AND held = FALSE AND due <= ?1 AND workspace NOT IN (SELECT value FROM json_each(?2))
             AND NOT EXISTS (SELECT 1 FROM episodes o INDEXED BY episodes_waiting
                             WHERE o.conversation_id = e.conversation_id AND o.state != 'done' AND NOT o.held
                             AND o.due <= ?1 AND o.attempts = 0 AND (o.first, o.id) < (e.first, e.id))
             ORDER BY row_number() OVER (PARTITION BY channel_id ORDER BY due, e.id), due, e.id LIMIT ?3"""
    return [row[0] for row in db.execute(sql, (now.timestamp(), strings(deferred), limit))]


def conversations(db: Db, episodes: Sequence[int]) -> list[tuple[int, int]]:
    """Pair some episodes with their conversations."""
    sql = "SELECT id, conversation_id FROM episodes WHERE id IN (SELECT value FROM json_each(?))"
    found = dict(db.tuples(sql, (array(episodes),))) if episodes else {}
    return [(episode, found[episode]) for episode in episodes]


def with_work(db: Db, now: datetime) -> dict[str, str]:
    """Return the platform of each workspace that has an episode to distil, or a message to read for facts."""
    # Without the `+`, PostgreSQL may read every message by its channel, to have the union sorted.
    sql = """SELECT external_id, platform FROM workspaces WHERE id IN (SELECT workspace_id FROM channels WHERE id IN (
                 SELECT c.channel_id FROM episodes e CROSS JOIN conversations c ON c.id = e.conversation_id
                 WHERE state != 'done' AND held = FALSE AND due <= ?
                 UNION SELECT +channel_id FROM messages WHERE reply_due OR signal_due
                 UNION SELECT channel_id FROM learning WHERE stage = 'learning'))"""
    return {row[0]: row[1] for row in db.execute(sql, (now.timestamp(),))}


def pending(db: Db, workspace: str | None = None) -> list[Pending]:
    """List every episode not yet distilled, due or not, oldest first but for those that have failed."""
    sql = """SELECT e.id, p.workspace_id, e.conversation_id, p.visibility = 'dm', e.first, e.last
             FROM episodes e CROSS JOIN places p USING (conversation_id)
             WHERE state != 'done' AND (?1 IS NULL OR p.workspace = ?1) ORDER BY attempts > 0, first, e.id"""
    return [Pending(*row) for row in db.execute(sql, (workspace,))]


def hasten(db: Db, conversation: int, before: datetime, now: datetime) -> None:
    """Close a conversation's live episodes that began before a time, so that they are distilled next."""
    sql = """UPDATE episodes SET state = 'closed', due = min(due, ?)
             WHERE conversation_id = ? AND first < ? AND state = 'open' AND NOT held"""
    db.execute(sql, (now.timestamp(), conversation, before.timestamp()))


def close(db: Db, episode: int) -> tuple[list[Entry], frozenset[int]] | None:
    """Stop an episode from growing. Return its messages and which were mined already, or None if it is done."""
    if not db.execute("UPDATE episodes SET state = 'closed' WHERE id = ? AND state != 'done'", (episode,)).rowcount:
        return None
    sql = """SELECT record_id, mined FROM messages m
             WHERE episode_id = ? AND NOT EXISTS (SELECT 1 FROM reverted WHERE record_id = m.record_id)"""
    rows = db.execute(sql, (episode,)).fetchall()
    entries = [entry for entry in records.get(db, (row[0] for row in rows)) if entry.text]
    return entries, frozenset(row[0] for row in rows if row[1])


def is_closed(db: Db, episode: int) -> bool:
    """Tell whether an episode still waits for its distillation."""
    return db.execute("SELECT 1 FROM episodes WHERE id = ? AND state = 'closed'", (episode,)).fetchone() is not None


def is_held(db: Db, episode: int) -> bool:
    """Tell whether an episode that waits was learned or imported, which no member can bring about."""
    return db.execute("SELECT 1 FROM episodes WHERE id = ? AND held", (episode,)).fetchone() is not None


def finish(db: Db, episode: int, messages: list[Entry], summary: str) -> None:
    """Mark an episode distilled, and store its journal entry if it has one."""
    # An edit that removes no word leaves the entry in place, and the new summary takes its id, so that links hold.
    (journal,) = db.execute("SELECT journal_id FROM episodes WHERE id = ?", (episode,)).fetchone() or (None,)
    if summary and journal:
        records.rewrite(db, journal, summary)
    elif summary and (place_ids := places.find(db, messages[-1].place)):
        journal = records.add(db, place_ids, Kind.JOURNAL, messages[-1].time, summary)
    if journal:
        records.link(db, journal, (message.id for message in messages))
    sql = "UPDATE episodes SET state = 'done', held = FALSE, attempts = 0, error = '', journal_id = ? WHERE id = ?"
    db.execute(sql, (journal, episode))
    db.execute("UPDATE messages SET mined = TRUE WHERE episode_id = ?", (episode,))


def fail(db: Db, episode: int, error: str, now: datetime) -> None:
    """Leave an episode pending, to be tried again after a wait that grows with each failure."""
    sql = "UPDATE episodes SET attempts = attempts + 1, error = ? WHERE id = ? RETURNING attempts"
    for (attempts,) in db.execute(sql, (error, episode)).fetchall():
        db.execute("UPDATE episodes SET due = ? WHERE id = ?", (now.timestamp() + retry_seconds(attempts), episode))


def reopen(db: Db, episodes: Iterable[int]) -> None:
    """Have distilled episodes distilled again."""
    sql = """UPDATE episodes SET state = 'closed', due = last
             WHERE id IN (SELECT value FROM json_each(?)) AND state = 'done'"""
    db.execute(sql, (array(episodes),))


def backlog(db: Db) -> Backlog:
    """Count the episodes not yet distilled."""
    return Backlog(*db.execute(SELECT_BACKLOG).fetchone())


def _episode(row: Row) -> Episode:
    return Episode(row["first"], row["last"], row["messages"], row["chars"], bool(row["addressed"]))
