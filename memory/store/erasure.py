"""Erasing messages, places, people and keys with all that was derived from them, and expiring old messages."""

from collections.abc import Collection, Mapping
from contextlib import nullcontext
from datetime import datetime, timedelta

from memory.records.entries import Kind
from memory.records.facts import About, Fact, Subject
from memory.records.results import Erased
from memory.store import (
    chunks,
    episodes,
    facts,
    forgotten_values,
    lineage,
    marks,
    masking,
    messages,
    places,
    records,
    tombstones,
    unstored,
    usage,
    welcomes,
)
from memory.store.database import Db, array
from memory.store.lineage import Affected, Loss
from memory.store.marks import UpkeepTask
from memory.store.repeats import terms_of

SWEEP_WITHIN = timedelta(hours=24)
# Past this many records, deleting quickly and rebuilding the index beats scrubbing it row by row.
_BULK_RECORDS = 500
_IDS = "(SELECT value FROM json_each(?))"
_EXPIRY_BATCH = 400


def erase(db: Db, ids: Collection[int], now: datetime, losses: Mapping[int, Loss] | None = None) -> Erased:
    """Erase records, and the words that others are losing, with all that came of them."""
    return _apply(db, lineage.affected(db, ids, losses), ids, now)


def withdraw(db: Db, ids: Collection[int], said: Collection[int], now: datetime) -> None:
    """Erase records, and what the bot made of some messages. Those stay, and so do others' facts that quote them."""
    sql = f"""SELECT DISTINCT r.id FROM sources s CROSS JOIN records r ON r.id = s.record_id
              WHERE s.source_id IN {_IDS} AND s.rests AND r.kind IN ('message', 'journal', 'summary')"""
    derived = [row[0] for row in db.execute(sql, (array(said),))]
    losses = {entry.id: Loss(terms_of(entry.text), "") for entry in records.get(db, said)}
    found = lineage.affected(db, [*ids, *derived], losses)
    found.cut = {record: text for record, text in found.cut.items() if record not in losses}
    _apply(db, found, ids, now)


def owe_sweep(db: Db, now: datetime, *, at_once: bool = False) -> None:
    """Have the remains of an erasure cleared from the files. Call it after the erasure, in the same transaction."""
    wait = timedelta() if at_once else SWEEP_WITHIN
    marks.owe(db, UpkeepTask.EMPTY_LOG, now)
    marks.owe(db, UpkeepTask.SWEEP_TEXT, now, wait)
    # A restore or a reindex disowns all that Chroma holds.
    if chunks.lost_from_mirror(db) or not chunks.mirror_stamp(db):
        marks.owe(db, UpkeepTask.SWEEP_VECTORS, now, wait)
    elif at_once:
        marks.hasten(db, UpkeepTask.SWEEP_VECTORS, now)


def delete_messages(db: Db, workspace: str, channel: str, ids: Collection[str], now: datetime) -> Erased:
    """Erase messages. Those never stored are barred too, since an older export may still hold them."""
    digests = [tombstones.of_message(workspace, channel, message_id) for message_id in ids]
    tombstones.add(db, digests)
    stored = [entry.id for entry in messages.find(db, workspace, channel, ids)]
    return erase(db, stored, now, unstored.losses(db, digests))


def forget_key(db: Db, versions: Collection[Fact], now: datetime) -> Erased:
    """Erase versions of facts, and mask their values wherever they were carried."""
    forgotten_values.note(db, versions, now)
    carried = masking.mask_values(db, versions)
    keys = {tombstones.of_key(fact.place.workspace, fact.claim.subject, fact.claim.key) for fact in versions}
    tombstones.add(db, keys, now)
    # The replies that had these in their prompt are masked now, and need not go.
    db.execute(f"DELETE FROM sources WHERE source_id IN {_IDS} AND NOT rests", (array(carried),))
    return erase(db, carried, now)


def forget_place(db: Db, workspace: str, channel: str | None, now: datetime, *, deleted: bool) -> Erased:
    """Erase a channel with its threads, a thread, or a whole workspace. Unless `deleted`, its settings stay."""
    where = {"workspace": places.workspace_id(db, workspace), "channel": channel}
    chosen = """SELECT conversation_id FROM places
                WHERE workspace_id = :workspace AND (:channel IS NULL OR :channel IN (channel, thread))"""
    ids = [row[0] for row in db.execute(f"SELECT id FROM records WHERE conversation_id IN ({chosen})", where)]
    erased = erase(db, ids, now)
    tombstones.add(db, [tombstones.of_place(workspace, channel or "")], now)
    db.execute(f"UPDATE actions SET detail = 'key:' WHERE detail LIKE 'key:%' AND conversation_id IN ({chosen})", where)
    if deleted:
        db.execute(f"DELETE FROM conversations WHERE id IN ({chosen})", where)
        db.execute("DELETE FROM channels WHERE workspace_id = :workspace AND external_id = :channel", where)
        db.execute("DELETE FROM grants WHERE workspace_id = :workspace AND channel = :channel", where)
        db.execute("DELETE FROM workspaces WHERE id = :workspace AND :channel IS NULL", where)
        if channel is None:
            welcomes.release(db, workspace)
    return erased


def preview_person(db: Db, workspace: str | None, person: str) -> Erased:
    """Count what forgetting a person would take, in a workspace or in all."""
    return count(db, lineage.affected(db, of_person(db, workspace, person)).gone)


def forget_person(db: Db, workspace: str | None, person: str, now: datetime) -> Erased:
    """Erase all that a person wrote and every fact about them, in a workspace or in all."""
    ids = of_person(db, workspace, person)
    about = [fact for fact in facts.get(db, ids) if fact.claim.subject == Subject(About.PERSON, person)]
    digest = tombstones.of_person(workspace or tombstones.EVERY_WORKSPACE, person)
    found = lineage.affected(db, ids, unstored.losses(db, [digest]))
    # Masking follows the links that the erasure removes, and must see the replies as they are left.
    for record in list(found.cut):
        records.rewrite(db, record, found.cut.pop(record))
    forgotten_values.note(db, about, now)
    carried = masking.mask_values(db, about, skip=found.gone)
    erased = _apply(db, found, ids, now) + erase(db, carried - found.gone, now)
    tombstones.add(db, [digest], now)
    usage.forget_person(db, person)
    _unname(db, workspace, person)
    owe_sweep(db, now, at_once=True)
    return erased


def expire(db: Db, workspace: str, before: datetime, now: datetime) -> int:
    """Blank a batch of a workspace's old messages, and return its size. What was derived from them stays."""
    sql = """SELECT r.id FROM places p CROSS JOIN records r ON r.conversation_id = p.conversation_id
             WHERE p.workspace = ? AND r.kind = 'message' AND r.time < ? AND r.text != '' LIMIT ?"""
    ids = [row[0] for row in db.execute(sql, (workspace, before.timestamp(), _EXPIRY_BATCH)).fetchall()]
    for record in ids:
        records.rewrite(db, record, "")
    # A proposal that came to nothing is only a copy of the text.
    sql = f"""DELETE FROM records WHERE id IN (SELECT record_id FROM sources JOIN proposals USING (record_id)
                                               WHERE source_id IN {_IDS} AND outcome = 'rejected')"""
    db.execute(sql, (array(ids),))
    if ids:
        owe_sweep(db, now)
    return len(ids)


def of_person(db: Db, workspace: str | None, person: str) -> list[int]:
    """List all that a person wrote, all that is about them, and all that their DM holds."""
    sql = """SELECT id FROM entries WHERE (:workspace IS NULL OR workspace = :workspace) AND id IN (
                 SELECT id FROM records WHERE author = :person
                 UNION SELECT record_id FROM facts WHERE subject = :person AND about = 'person'
                 UNION SELECT record_id FROM proposals WHERE subject = :person AND about = 'person'
                 UNION SELECT r.id FROM channels ch CROSS JOIN conversations c ON c.channel_id = ch.id
                       CROSS JOIN records r ON r.conversation_id = c.id WHERE ch.owner = :person)"""
    return [row[0] for row in db.execute(sql, {"workspace": workspace, "person": person})] if person else []


def count(db: Db, gone: Collection[int]) -> Erased:
    """Count some records."""
    sql = f"SELECT kind, count(*) FROM records WHERE id IN {_IDS} GROUP BY kind"
    counts = {row[0]: row[1] for row in db.execute(sql, (array(gone),))}
    shared = tuple(fact for fact in facts.get(db, gone) if fact.claim.subject.shared)
    return Erased(counts.get(Kind.MESSAGE, 0), counts.get(Kind.FACT, 0), counts.get(Kind.JOURNAL, 0), shared)


def redate(db: Db, weakened: Collection[int]) -> None:
    """A fact that loses its first statement holds from the next one."""
    db.execute(
        f"""UPDATE records SET time = max(time, (SELECT min(said.time) FROM sources s
                JOIN records said ON said.id = s.source_id WHERE s.record_id = records.id)) WHERE id IN {_IDS}""",
        (array(weakened),),
    )


def _apply(db: Db, found: Affected, picked: Collection[int], now: datetime) -> Erased:
    gone = found.gone
    erased = count(db, gone)
    sql = f"SELECT workspace, channel, message_id, episode_id FROM entries WHERE id IN {_IDS} AND kind = 'message'"
    said = db.execute(sql, (array(gone),)).fetchall()
    tombstones.add(db, (tombstones.of_message(*row[:3]) for row in said))
    # A journal entry that was itself picked for erasure is not written again.
    summarised = db.execute(f"SELECT id FROM episodes WHERE journal_id IN {_IDS}", (array(gone.difference(picked)),))
    episodes.reopen(db, [row[0] for row in summarised.fetchall()])
    lineage.bridge(db, gone)
    bulk = len(gone) + len(found.cut) > _BULK_RECORDS
    with db.keywords.deleting_in_bulk() if bulk else nullcontext():
        for record, text in found.cut.items():
            records.rewrite(db, record, text)
        db.execute(f"DELETE FROM records WHERE id IN {_IDS}", (array(gone),))
    redate(db, found.weakened)
    _recount(db, {row["episode_id"] for row in said})
    if gone or found.cut:
        owe_sweep(db, now, at_once=bulk)
    return erased


def _unname(db: Db, workspace: str | None, person: str) -> None:
    here = "SELECT id FROM workspaces WHERE :workspace IS NULL OR external_id = :workspace"
    within = f"conversation_id IN (SELECT conversation_id FROM places WHERE workspace_id IN ({here}))"
    for sql in (
        f"DELETE FROM names WHERE person = :person AND workspace_id IN ({here})",
        f"DELETE FROM grants WHERE person = :person AND workspace_id IN ({here})",
        f"DELETE FROM channels WHERE owner = :person AND workspace_id IN ({here})",
        f"UPDATE actions SET actor = '' WHERE actor = :person AND {within}",
        f"UPDATE actions SET person = '', detail = '' WHERE person = :person AND {within}",
        f"""UPDATE conversations SET partner = '' WHERE partner = :person
            AND channel_id IN (SELECT id FROM channels WHERE workspace_id IN ({here}))""",
    ):
        db.execute(sql, {"workspace": workspace, "person": person})


def _recount(db: Db, touched: Collection[int]) -> None:
    db.execute(
        f"""UPDATE episodes SET (messages, chars) = (
                SELECT count(*), coalesce(sum(length(text)), 0) FROM messages JOIN records ON id = record_id
                WHERE episode_id = episodes.id) WHERE id IN {_IDS}""",
        (array(touched),),
    )
    db.execute(f"DELETE FROM episodes WHERE id IN {_IDS} AND messages = 0", (array(touched),))
