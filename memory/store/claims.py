"""What the tables of facts and of proposals have in common."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from memory.records.entries import Kind
from memory.records.facts import About, Change, Claim, Evidence, Fact, Subject, Trigger
from memory.store import people, places, records
from memory.store.database import ARRAY_OF_LINES, Db, listed, microseconds, moment
from memory.store.places import PlaceIds

_COLUMNS = """record_id, workspace_id, about, subject, key, value, change, confidence, since, until, by_admin, trigger,
              learned"""
# Calling an enumeration is many times slower.
_ABOUTS = {about.value: about for about in About}
_CHANGES = {change.value: change for change in Change}
_TRIGGERS = {trigger.value: trigger for trigger in Trigger}
_SELECT = f"""
    SELECT {ARRAY_OF_LINES} FROM (
        SELECT json_array(
            f.record_id, r.conversation_id, {microseconds("f.learned")}, f.trigger, r.author_name,
            (SELECT name FROM names WHERE workspace_id = f.workspace_id AND person = f.subject AND f.about = 'person'
             ORDER BY last_used DESC LIMIT 1),
            json_array({{own}}),
            f.about, f.subject, f.key, f.value, r.author, {microseconds("r.time")},
            json((SELECT json_group_array(
                      json_array(s.source_id, m.external_id, s.quote, {microseconds("said.time")}, s.carried))
                  FROM sources s CROSS JOIN messages m ON m.record_id = s.source_id
                  CROSS JOIN records said ON said.id = s.source_id
                  WHERE s.record_id = f.record_id AND s.quote != '')),
            f.change, f.confidence, {microseconds("f.until")}, f.by_admin,
            {microseconds("f.since")}) AS line
        FROM {{table}} f CROSS JOIN records r ON r.id = f.record_id
        CROSS JOIN conversations c ON c.id = r.conversation_id WHERE {{where}})
"""


def add_record(db: Db, place_ids: PlaceIds, kind: Kind, claim: Claim, text: str) -> int:
    """Store the record that a fact or a proposal hangs on, with its quotes."""
    name = people.current_names(db, place_ids.workspace, [claim.speaker]).get(claim.speaker, "")
    record = records.add(db, place_ids, kind, claim.time, text, claim.speaker, name)
    records.quote(db, record, claim.evidence)
    records.link(db, record, claim.drew_on)
    return record


def add(
    db: Db, table: str, record: int, place_ids: PlaceIds, claim: Claim, trigger: Trigger, now: datetime, **own: object
) -> None:
    """Store a claim on its record, with the columns that only its table has."""
    values = (
        *(record, place_ids.workspace, claim.subject.about, claim.subject.id, claim.key, claim.value, claim.change),
        *(claim.confidence, claim.since and claim.since.timestamp(), claim.until and claim.until.timestamp()),
        *(claim.by_admin, trigger, now.timestamp()),
        *own.values(),
    )
    db.execute(f"INSERT INTO {table} ({_COLUMNS}, {', '.join(own)}) VALUES ({', '.join('?' * len(values))})", values)


def load(db: Db, table: str, own: str, where: str, parameters: Mapping[str, object]) -> list[tuple[Fact, list[Any]]]:
    """Load the rows that meet a condition on the table `f`, its record `r` and its conversation `c`.

    Each is given as an unlocked version, with the values of the columns that are its table's `own`.
    """
    rows = listed(db, _SELECT.format(table=table, own=own, where=where), parameters)
    described, found = places.by_id(db, {row[1] for row in rows}), []
    for id_, at, learned, trigger, speaker, subject, extra, *claim in rows:
        stored = (id_, _claim(claim), described[at], at, moment(learned / 1e6), _TRIGGERS[trigger])
        found.append((Fact(*stored, speaker_name=speaker, subject_name=subject or ""), extra))
    return found


def _claim(values: list[Any]) -> Claim:
    about, subject, key, value, speaker, time, quotes, change, confidence, until, by_admin, since = values
    evidence = [Evidence(id_, message, quote, moment(at / 1e6), words) for id_, message, quote, at, words in quotes]
    return Claim(
        Subject(_ABOUTS[about], subject),
        key,
        value,
        speaker,
        moment(time / 1e6),
        tuple(sorted(evidence, key=lambda item: item.time)),
        _CHANGES[change],
        confidence,
        None if until is None else moment(until / 1e6),
        bool(by_admin),
        since=None if since is None else moment(since / 1e6),
    )
