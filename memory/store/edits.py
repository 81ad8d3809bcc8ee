"""Edits of messages and journal entries, which erase what came of the words that they remove."""

from dataclasses import replace
from datetime import datetime

from memory.records.entries import Entry, Kind, Message
from memory.store import (
    documents,
    endorsements,
    episodes,
    erasure,
    facts,
    lineage,
    messages,
    places,
    records,
    tombstones,
    unscoped,
    unstored,
)
from memory.store.database import Db, Row
from memory.store.lineage import Loss
from memory.store.repeats import terms_of
from memory.text.passages import hides, kept_hidden
from memory.text.revision import Revision

_FILE = "[file: "
_RESTING = """SELECT r.id, r.kind, s.quote, s.carried, coalesce(f.value, p.value, r.text) AS value, f.locked, d.name,
                     coalesce(f.key || ' ' || f.subject, p.key || ' ' || p.subject, '') AS label,
                     coalesce(f.since, f.until, p.since, p.until) AS dated, coalesce(p.kind, r.kind) AS stored_as
              FROM sources s CROSS JOIN records r ON r.id = s.record_id LEFT JOIN facts f ON f.record_id = r.id
              LEFT JOIN proposals p ON p.record_id = r.id LEFT JOIN documents d ON d.record_id = r.id
              WHERE s.source_id = ? AND s.rests ORDER BY s.record_id"""


def take_edit(db: Db, message: Message, now: datetime) -> bool:
    """Take a platform's edit. Where the new text may not be stored, the message only goes. False if nothing changed."""
    place = message.place
    found = messages.find(db, place.workspace, place.channel, [message.id])
    if any(hides(entry.text, message.text) for entry in found):
        return False
    changed_replies = _edit_unstored(db, message, found[0] if found else None, now)
    if not found:
        return changed_replies
    entry = found[0]
    if not entry.text:
        return _edit_expired(db, entry, message.text, now) or changed_replies
    if tombstones.opted_out(db, place.workspace, message.author) or unscoped.switched_off(db, [place]):
        if removes := Revision(entry.text, message.text).removes:
            erasure.erase(db, [entry.id], now)
        return removes or changed_replies
    if _unquoted(entry.text) != _unquoted(message.text):
        endorsements.note_edit(db, places.policy(db, place.workspace), entry.id, message.groups)
    edit_message(db, entry, kept_hidden(entry.text, message.text), now)
    return True


def edit_message(db: Db, entry: Entry, text: str, now: datetime) -> None:
    """Give a message a new text, and have that read afresh if its author's words have changed."""
    rewrite(db, entry, text, now)
    # A link's preview arrives as an edit that adds quoted lines.
    own = Revision(*("\n".join(_unquoted(each)) for each in (entry.text, text)))
    if own.removes or own.adds:
        sql = "UPDATE messages SET mined = FALSE, signal_due = addressed WHERE record_id = ? RETURNING episode_id"
        episodes.reopen(db, [row[0] for row in db.execute(sql, (entry.id,)).fetchall()])


def rewrite(db: Db, entry: Entry, text: str, now: datetime) -> None:
    """Replace a record's text, and erase what came of the words that it loses."""
    revision = Revision(entry.text, text)
    if revision.removes:
        _erase_for(db, entry.id, revision, Loss(terms_of(entry.text) - terms_of(text), text), text, now)
    else:
        records.rewrite(db, entry.id, text)


def rewrite_by_id(db: Db, entry: int, text: str, now: datetime) -> None:
    """Do the same for a record, if it is still stored. It still goes with its sources."""
    for found in records.get(db, [entry]):
        rewrite(db, found, text, now)


def _unquoted(text: str) -> list[str]:
    return [line for line in text.splitlines() if not line.startswith(">")]


def _edit_expired(db: Db, entry: Entry, text: str, now: datetime) -> bool:
    """Only its quotes can tell an expired message's edit from a new pin or preview."""
    quotes = {row[0] for row in db.execute("SELECT quote FROM sources WHERE source_id = ?", (entry.id,))}
    revision = Revision("\n".join(quotes), text)
    if unsaid := not all(map(revision.keeps, quotes)):
        _erase_for(db, entry.id, revision, Loss(terms_of(*quotes) - terms_of(text), ""), text, now)
    return unsaid


def _edit_unstored(db: Db, message: Message, stored: Entry | None, now: datetime) -> bool:
    """Of a stored message, only a file that is not kept counts as unstored, so only losing a file loses that."""
    if stored and 0 < stored.text.count(_FILE) <= message.text.count(_FILE):
        return False
    digest = tombstones.of_message(message.place.workspace, message.place.channel, message.id)
    losses = unstored.losses(db, [digest], standing=terms_of(message.text, message.author_name))
    if losses:
        erasure.erase(db, [], now, losses)
    return bool(losses)


def _erase_for(db: Db, record: int, revision: Revision, loss: Loss, text: str, now: datetime) -> None:
    resting = db.execute(_RESTING, (record,)).fetchall()
    going = {row["id"]: row["kind"] for row in resting if not _stands(row, revision, text)}
    weakened = [one for one, kind in going.items() if kind == Kind.FACT and lineage.borne_out(db, one, [record])]
    db.executemany("DELETE FROM sources WHERE record_id = ? AND source_id = ?", [(one, record) for one in weakened])
    erasure.redate(db, weakened)
    takes = going.keys() - weakened
    locked = (row for row in resting if row["locked"] and row["id"] in takes)
    corrected = {row["id"]: lost for row in locked if (lost := _correct(db, row, revision))}
    erasure.erase(db, [], now, {record: loss._replace(takes=takes - corrected.keys()), **corrected})
    sql = "UPDATE sources SET quote = ?, carried = ? WHERE record_id = ? AND source_id = ?"
    db.executemany(sql, [(*map(revision.requoted, row[2:4]), row["id"], record) for row in resting if row["quote"]])


def _correct(db: Db, locked: Row, revision: Revision) -> Loss | None:
    """Fix a typo in a locked value, which would lose its lock if it were read again. None if the edit does more."""
    value = revision.corrected(locked["value"])
    if value is None or locked["dated"] or not locked["quote"] or revision.corrected(locked["carried"]) is None:
        return None
    # Letter by letter, its speaker could otherwise put any value under an admin's lock.
    rewritten = "SELECT 1 FROM stamps JOIN revisions USING (record_id, stamp) WHERE record_id = ?"
    if db.execute(rewritten, (locked["id"],)).fetchone() or (value == locked["value"] and not locked["carried"]):
        return None
    (fact,) = facts.get(db, [locked["id"]])
    # One letter is enough to make an address another's.
    policy = places.policy(db, fact.place.workspace)
    reviewed = policy.review_changes and fact.claim.subject.shared and value != locked["value"]
    if reviewed and not endorsements.trusted(db, policy, [item.record for item in fact.claim.evidence]):
        return None
    db.execute("UPDATE facts SET value = ? WHERE record_id = ?", (value, fact.id))
    takes = [row["id"] for row in db.execute(_RESTING, (fact.id,)) if not revision.keeps(row["value"])]
    return Loss(terms_of(fact.claim.value) - terms_of(value), facts.text_of(replace(fact.claim, value=value)), takes)


def _stands(resting: Row, revision: Revision, text: str) -> bool:
    """Tell whether a record can still rest on an edited one. A fact in doubt goes, and is read again."""
    quote, value = resting["quote"], resting["value"]
    if resting["kind"] == Kind.DOCUMENT:
        return documents.names(text, resting["name"])
    if not quote:
        return revision.slight
    carried = resting["carried"] or (value if value.casefold() in quote.casefold() else "")
    if not revision.keeps(f"{value} {carried}"):
        return False
    # Reading it again would not bring its lock back.
    if resting["locked"] and carried:
        return True
    # Nothing says which words gave a date, and "Sunday" is spelled much like "Monday".
    if resting["dated"] or resting["stored_as"] != Kind.FACT:
        return revision.keeps(quote)
    if not carried:
        return revision.keeps(quote, respelled=True)
    return revision.keeps(resting["label"]) and revision.keeps_in_context(carried, quote)
