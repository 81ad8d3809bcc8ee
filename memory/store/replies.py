"""The bot's replies, and the messages that wait for one or for the signal that follows it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache
from itertools import product

from memory.records.entries import Entry, Message, Place, Role
from memory.records.facts import Outcome
from memory.store import citations, marks, messages, places, proposals, records, unstored
from memory.store.database import Db, array, strings
from memory.store.repeats import Repeats, Terms, terms_of
from memory.text.passages import cut, has_words
from memory.text.revision import Revision


def add(
    db: Db,
    parts: Sequence[Message],
    answers: Sequence[Entry],
    prompt: Sequence[Entry],
    quiet: float,
    cited: Sequence[int] = (),
) -> None:
    """Store a reply, less what an erasure made while it was being written would have taken."""
    stored, quoted = [entry for entry in prompt if entry.id], [entry for entry in prompt if not entry.id]
    changed = records.changed(db, [*answers, *stored])
    now = {entry.id: entry.text for entry in records.get(db, (entry.id for entry in changed))}
    if any(one.id not in now or not Revision(one.text, now[one.id]).slight for one in answers if one in changed):
        return
    changed += [entry for entry in quoted if unstored.is_erased(db, entry)]
    standing = cache(lambda: [_told(entry) for entry in (*answers, *stored) if entry not in changed])
    if changed:
        lost = [terms_of(one.text) - terms_of(now[one.id]) if one.id in now else _told(one) for one in changed]
        parts = _without(db, parts, lost, standing)
    added = messages.add(db, parts, quiet, live=True).stored
    citations.add(db, added, cited)
    for record in added:
        records.link(db, record, (entry.id for entry in stored), rests=False)
        records.link(db, record, (entry.id for entry in answers))
    for reply, entry in product(records.get(db, added) if quoted else (), quoted):
        unstored.add(db, reply, entry, standing())
    for proposal in proposals.drawn_from(db, (entry.id for entry in answers)):
        if proposal.verdict.outcome is Outcome.WAITING:
            proposals.credit(db, proposal.id, proposal.verdict.claim, stored)


def _told(entry: Entry) -> Terms:
    return terms_of(entry.text, "" if entry.role is Role.ASSISTANT else entry.author_name)


def _without(db: Db, parts: Sequence[Message], lost: list[Terms], standing: Callable[[], list[Terms]]) -> list[Message]:
    repeats = Repeats(db)
    found = [repeats.find(part.place.workspace, part.text, lost, standing).passages for part in parts]
    left = [replace(part, text=cut(part.text, numbers)) for part, numbers in zip(parts, found, strict=True)]
    return [part for part, numbers in zip(left, found, strict=True) if not numbers or has_words(part.text)]


def due(db: Db, platform: str) -> list[Entry]:
    """Load the messages on a platform that still wait for an answer."""
    rows = db.execute("SELECT record_id FROM messages WHERE (reply_due OR signal_due) AND reply_due").fetchall()
    return [entry for entry in records.get(db, (row[0] for row in rows)) if entry.place.platform == platform]


def due_in(db: Db, place: Place) -> list[Entry]:
    """Load the messages of a conversation that still wait for an answer, oldest first."""
    sql = """SELECT r.id FROM messages m CROSS JOIN records r ON r.id = m.record_id
             WHERE (reply_due OR signal_due) AND reply_due AND r.conversation_id = ?"""
    place_ids = places.find(db, place)
    return records.get(db, [row[0] for row in db.execute(sql, (place_ids.conversation,))]) if place_ids else []


def previews(db: Db, asked: Sequence[Entry]) -> list[str]:
    """List the posts in which an answer to some messages was begun."""
    return [post for entry in asked for post in (marks.mark(db, f"preview {entry.id}") or "").split()]


def note_preview(db: Db, asked: Sequence[Entry], posts: Sequence[str]) -> None:
    """Note those posts or, given none, forget them."""
    for name in (f"preview {entry.id}" for entry in asked):
        if posts:
            marks.set_mark(db, name, " ".join(posts))
        else:
            db.execute("DELETE FROM marks WHERE name = ?", (name,))


def signals_due(db: Db, limit: int, deferred: Collection[str] = ()) -> list[Entry]:
    """Load answered messages that have not been read for facts yet, except in the `deferred` workspaces."""
    sql = """SELECT record_id FROM messages m CROSS JOIN channels ch ON ch.id = m.channel_id
             CROSS JOIN workspaces w ON w.id = ch.workspace_id
             WHERE (reply_due OR signal_due) AND signal_due AND NOT reply_due
               AND w.external_id NOT IN (SELECT value FROM json_each(?)) ORDER BY record_id LIMIT ?"""
    return records.get(db, [row[0] for row in db.execute(sql, (strings(deferred), limit))])


def settle(db: Db, ids: Collection[int], *, signal: bool) -> None:
    """Note that messages need no answer any more and, unless `signal`, no signal either."""
    sql = """UPDATE messages SET reply_due = FALSE, signal_due = signal_due AND ?
             WHERE record_id IN (SELECT value FROM json_each(?))"""
    db.execute(sql, (signal, array(ids)))
