"""The record of every claim that reached the gate. Those that wait are the review queue."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime

from memory.records.audience import Scope
from memory.records.entries import Entry, Kind
from memory.records.facts import About, Claim, Outcome, Proposal, Subject, Trigger, Verdict
from memory.records.pages import EVERYTHING, ListFilter
from memory.store import claims, filters, records
from memory.store.database import Db, array, listed
from memory.store.places import PlaceIds
from memory.text.terms import terms

# A proposal is in no index of words, since recall must not find it.
_WORDED = """NOT EXISTS (SELECT 1 FROM json_each(:words) w WHERE instr(
                 lower(iif(f.about = 'thing', f.subject, '') || ' ' || f.key || ' ' || f.value), w.value) = 0)"""


def add(
    db: Db, place_ids: PlaceIds, verdict: Verdict, trigger: Trigger, now: datetime, *, read: Iterable[int] = ()
) -> int:
    """Record a verdict. Without evidence it rests on all the messages `read`, since it may repeat any of them."""
    claim = verdict.claim
    sources = [item.record for item in claim.evidence] or list(read)
    if verdict.redact:
        subject = Subject(About.THING, "") if claim.subject.about is About.THING else claim.subject
        claim = replace(claim, subject=subject, key="", value="", evidence=())
    elif verdict.outcome is Outcome.REJECTED and sources and borrowed(db, claim.value, sources):
        # The model had the words from elsewhere, and erasing that would not find this copy.
        claim = replace(claim, value="")
    record = claims.add_record(db, place_ids, Kind.PROPOSAL, claim, "")
    records.link(db, record, sources)
    own = {"outcome": verdict.outcome, "reason": verdict.reason, "kind": claim.kind}
    claims.add(db, "proposals", record, place_ids, claim, trigger, now, **own)
    return record


def credit(db: Db, record: int, claim: Claim, prompt: Iterable[Entry]) -> None:
    """Link a record that a model worded to whatever in its prompt had a word that its evidence lacks."""
    words = borrowed(db, claim.value, [item.record for item in claim.evidence])
    records.link(db, record, (entry.id for entry in prompt if words.intersection(terms(entry.text))), rests=False)


def decide(db: Db, proposal: int, outcome: Outcome, reason: str) -> None:
    """Change a verdict."""
    db.execute("UPDATE proposals SET outcome = ?, reason = ? WHERE record_id = ?", (outcome, reason, proposal))


def newest(
    db: Db, scope: Scope, outcome: Outcome | None, wanted: ListFilter = EVERYTHING, *, limit: int, offset: int = 0
) -> list[Proposal]:
    """Load a page of the readable proposals, newest first."""
    rows, parameters = _matching(db, scope, outcome, wanted)
    sql = f"""SELECT json_group_array(id) FROM (
                  SELECT r.id FROM {rows} ORDER BY f.record_id DESC LIMIT :limit OFFSET :offset)"""
    return get(db, listed(db, sql, parameters | {"limit": limit, "offset": offset}))[::-1]


def total(db: Db, scope: Scope, outcome: Outcome | None, wanted: ListFilter) -> int:
    """Count what `newest` lists."""
    rows, parameters = _matching(db, scope, outcome, wanted)
    if wanted == EVERYTHING:
        # All less the withheld, since a plain count of an index is many times quicker than a join.
        sql = f"""SELECT (SELECT count(*) FROM proposals f WHERE workspace_id = :workspace {_with(outcome)})
                       - (SELECT count(*) FROM channels ch CROSS JOIN conversations c ON c.channel_id = ch.id
                          CROSS JOIN records r ON r.conversation_id = c.id AND r.kind = 'proposal'
                          {"CROSS JOIN proposals f ON f.record_id = r.id" if outcome else ""}
                          WHERE ch.workspace_id = :workspace AND NOT {records.READABLE} {_with(outcome)})"""
        return int(db.execute(sql, parameters).fetchone()[0])
    return int(db.execute(f"SELECT count(*) FROM {rows}", parameters).fetchone()[0])


def get(db: Db, ids: Collection[int], scope: Scope | None = None) -> list[Proposal]:
    """Load proposals by id. Give the scope whenever someone will see them."""
    where = (
        f"f.record_id IN (SELECT value FROM json_each(:ids)) AND {records.READABLE if scope else 'TRUE'} ORDER BY r.id"
    )
    return _load(db, where, {"ids": array(ids), **(records.readable(scope) if scope else {})})


def drawn_from(db: Db, messages: Iterable[int]) -> list[Proposal]:
    """Load the proposals that rest on any of some messages."""
    sql = "SELECT record_id FROM sources WHERE source_id IN (SELECT value FROM json_each(?)) AND rests"
    return get(db, [row[0] for row in db.execute(sql, (array(messages),))])


def everywhere(db: Db, workspace: int, subject: Subject) -> list[Proposal]:
    """Load the proposals about a subject whatever their audience: for erasing, never for showing."""
    where = "f.subject = :subject AND f.about = :about AND f.workspace_id = :workspace AND f.kind = 'fact'"
    return _load(db, where, {"subject": subject.id, "about": subject.about, "workspace": workspace})


def borrowed(db: Db, value: str, sources: Iterable[int]) -> set[str]:
    """Return the terms of a value that none of some records has."""
    return set(terms(value)).difference(*(terms(entry.text) for entry in records.get(db, sources)))


def _matching(db: Db, scope: Scope, outcome: Outcome | None, wanted: ListFilter) -> tuple[str, dict[str, object]]:
    conditions, parameters = filters.conditions(db, scope, wanted, worded=_WORDED)
    rows = f"""proposals f CROSS JOIN records r ON r.id = f.record_id
               CROSS JOIN conversations c ON c.id = r.conversation_id
               WHERE f.workspace_id = :workspace {_with(outcome)} AND {records.READABLE} AND {conditions}"""
    return rows, parameters | {"outcome": outcome}


def _with(outcome: Outcome | None) -> str:
    return "AND f.outcome = :outcome" if outcome else ""


def _load(db: Db, where: str, parameters: dict[str, object]) -> list[Proposal]:
    found = []
    for row, (kind, outcome, reason) in claims.load(db, "proposals", "f.kind, f.outcome, f.reason", where, parameters):
        verdict = Verdict(replace(row.claim, kind=Kind(kind)), Outcome(outcome), reason)
        found.append(Proposal(row.id, verdict, row.place, row.learned, row.trigger, row.speaker_name, row.subject_name))
    return found
