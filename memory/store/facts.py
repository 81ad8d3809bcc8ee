"""Versions of facts."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime

from memory.records.audience import Scope
from memory.records.entries import OWN_WORKSPACE_PREFIX, Entry, Kind
from memory.records.facts import About, Claim, Fact, Subject, Trigger
from memory.store import claims, records
from memory.store.database import Db, array, listed, listed_with_vectors, rows_with_vector, tuples
from memory.store.places import PlaceIds

_OWN = f"""f.about = 'person' AND f.subject = :own AND r.author = :own AND (:at_home OR f.workspace_id = :workspace)
           AND {records.NOT_ISOLATED}"""
# From a DM that is a workspace of its own, it reaches each workspace in which its person is known.
_USED_EVERYWHERE = f"""f.everywhere AND :everywhere AND (f.workspace_id = :workspace OR (
    EXISTS (SELECT 1 FROM workspaces home
            WHERE home.id = f.workspace_id AND home.external_id LIKE '{OWN_WORKSPACE_PREFIX}%')
    AND EXISTS (SELECT 1 FROM names known WHERE known.workspace_id = :workspace AND known.person = f.subject)))"""
# Only facts about people reach another workspace. Thousands may have a thing of one name, which PostgreSQL's index
# `facts_by_subject` passes over by this condition.
IN_REACH = "iif({0}.about = 'person', 0, {0}.workspace_id) IN (0, {1})"
WITHIN_REACH = IN_REACH.format("f", ":workspace")
VISIBLE = f"({WITHIN_REACH} AND ({records.READABLE} OR ({_OWN}) OR ({_USED_EVERYWHERE})))"
_OF_SUBJECTS = "(f.subject, f.about) IN (SELECT s.value ->> 0, s.value ->> 1 FROM json_each(:subjects) s)"


def text_of(claim: Claim) -> str:
    """Return the words by which a fact is searched."""
    thing = f"{claim.subject.id} " if claim.subject.about is About.THING else ""
    return f"{thing}{claim.key.replace('_', ' ')}: {claim.value}"


def add(
    db: Db,
    place_ids: PlaceIds,
    claim: Claim,
    trigger: Trigger,
    now: datetime,
    *,
    locked: bool = False,
    yields: bool = False,
) -> int:
    """Store a new version."""
    record = claims.add_record(db, place_ids, Kind.FACT, claim, text_of(claim))
    claims.add(db, "facts", record, place_ids, claim, trigger, now, locked=locked, yields=yields)
    return record


def use_everywhere(db: Db, place_ids: PlaceIds, fact: Fact, now: datetime) -> None:
    """Restate a version for every audience. The copy has no quote, and goes when the version does."""
    claim = replace(fact.claim, time=now, evidence=(), drew_on=(fact.id,), confidence=1.0, by_admin=False)
    copy = add(db, place_ids, claim, Trigger.COMMAND, now)
    db.execute("UPDATE facts SET everywhere = TRUE WHERE record_id = ?", (copy,))


def corroborate(db: Db, fact: int, claim: Claim) -> None:
    """Add a repeat to a version."""
    records.quote(db, fact, claim.evidence)
    sql = "UPDATE facts SET confidence = 1 - (1 - confidence) * (1 - ?) WHERE record_id = ?"
    db.execute(sql, (claim.confidence, fact))


def of_subjects(db: Db, scope: Scope, subjects: Iterable[Subject], key: str | None = None) -> list[Fact]:
    """Load the readable versions about some subjects, of one key or of all."""
    order = {subject: place for place, subject in enumerate(dict.fromkeys(subjects))}
    if key is None:
        found = _load(db, f"{_OF_SUBJECTS} AND {VISIBLE}", records.readable(scope) | {"subjects": bound(order)})
    else:
        found = of_keys(db, scope, ((subject.id, subject.about, key) for subject in order))
    return sorted(found, key=lambda fact: order[fact.claim.subject])


def of_keys(db: Db, scope: Scope, keys: Iterable[tuple[str, str, str]]) -> list[Fact]:
    """Load the readable versions of some keys, each given after its subject's id and kind."""
    where = f"""(f.subject, f.about, f.key) IN (SELECT s.value ->> 0, s.value ->> 1, s.value ->> 2
                                                FROM json_each(:keys) s) AND {VISIBLE}"""
    return _load(db, where, records.readable(scope) | {"keys": tuples(keys)})


def keys_of(db: Db, scope: Scope, subject: Subject, part: str, limit: int, *, proposed: bool = False) -> list[str]:
    """List a subject's readable keys that have `part`, first those that start with it. Or list those `proposed`."""
    visible = f"{records.READABLE} AND f.kind = 'fact'" if proposed else VISIBLE
    sql = f"""SELECT json_group_array(key) FROM (
                  SELECT DISTINCT f.key FROM {"proposals" if proposed else "facts"} f
                  CROSS JOIN records r ON r.id = f.record_id CROSS JOIN conversations c ON c.id = r.conversation_id
                  WHERE f.subject = :subject AND f.about = :about AND instr(replace(f.key, '_', ' '), :part) {{}}
                  AND f.key != '' AND {visible} ORDER BY f.key LIMIT :limit)"""
    values = records.readable(scope) | {"subject": subject.id, "about": subject.about, "part": part, "limit": limit}
    found = listed(db, sql.format("= 1"), values)
    return (found + listed(db, sql.format("> 1"), values))[:limit] if part and len(found) < limit else found


def shared(db: Db, scope: Scope) -> list[Fact]:
    """Load the readable versions of every shared fact."""
    where = f"f.workspace_id = :workspace AND f.about IN ('channel', 'workspace', 'thing') AND {records.READABLE}"
    return _load(db, where, records.readable(scope))


def stated_by(db: Db, scope: Scope, speaker: str) -> list[Fact]:
    """Load the readable versions that one person stated."""
    own = "SELECT id FROM records WHERE author = :speaker AND kind = 'fact'"
    return _load(db, f"f.record_id IN ({own}) AND {VISIBLE}", records.readable(scope) | {"speaker": speaker})


def stated_in_dms(db: Db, scope: Scope, person: str, key: str | None) -> list[Fact]:
    """Load the readable versions, of one key or of all, that a person stated about themselves in a DM."""
    where = f"""f.subject = :person AND f.about = 'person' AND f.key = coalesce(:key, f.key) AND +r.author = :person
                AND (SELECT visibility FROM channels WHERE id = c.channel_id) = 'dm' AND {VISIBLE}"""
    return _load(db, where, records.readable(scope) | {"person": person, "key": key})


def get(db: Db, ids: Collection[int], scope: Scope | None = None) -> list[Fact]:
    """Load versions by id. Give the scope whenever someone will see them."""
    where = f"f.record_id IN (SELECT value FROM json_each(:ids)) AND {VISIBLE if scope else 'TRUE'}"
    return _load(db, where, {"ids": array(ids), **(records.readable(scope) if scope else {})})


def alike(db: Db, scope: Scope, ids: Collection[int], *, but: Collection[Subject] = ()) -> list[Fact]:
    """Load the readable versions of each key that some readable versions have, `but` those of some subjects."""
    where = f"""(f.subject, f.about, f.key) IN (
                    SELECT f.subject, f.about, f.key FROM json_each(:ids) j CROSS JOIN facts f ON f.record_id = j.value
                    CROSS JOIN records r ON r.id = f.record_id CROSS JOIN conversations c ON c.id = r.conversation_id
                    WHERE {VISIBLE} AND NOT {_OF_SUBJECTS})
                AND {VISIBLE}"""
    return _load(db, where, records.readable(scope) | {"ids": array(ids), "subjects": bound(but)})


def records_of(db: Db, versions: Mapping[int, Fact]) -> list[tuple[Entry, bytes | None]]:
    """Give the record and the vector of each of some loaded versions, oldest first."""
    sql = f"""SELECT {rows_with_vector("r.id, r.text", "v.vector")} FROM json_each(?) j
              CROSS JOIN records r ON r.id = j.value LEFT JOIN vectors v ON v.record_id = r.id"""
    found = []
    for id_, text, vector in listed_with_vectors(db, sql, (array(versions),)):
        fact = versions[id_]
        stated = fact.claim.time, text, fact.claim.speaker, fact.speaker_name
        found.append((Entry(id_, Kind.FACT, fact.conversation, fact.place, *stated), vector))
    return sorted(found, key=lambda pair: (pair[0].time, pair[0].id))


def by_others(db: Db, scope: Scope, ids: Iterable[int], person: str) -> list[tuple[float, int, str]]:
    """Give the time, id and value of those of some readable versions that others stated outside DMs, newest first."""
    sql = f"""SELECT json_group_array(json_array(r.time, r.id, f.value))
              FROM json_each(:ids) j CROSS JOIN facts f ON f.record_id = j.value
              CROSS JOIN records r ON r.id = f.record_id CROSS JOIN conversations c ON c.id = r.conversation_id
              CROSS JOIN channels ch ON ch.id = c.channel_id
              WHERE r.author != :person AND ch.visibility != 'dm' AND {records.READABLE}"""
    found = listed(db, sql, records.readable(scope) | {"ids": array(ids), "person": person})
    return sorted(map(tuple, found), reverse=True)


def quoted_by_shared(db: Db, scope: Scope, messages: Collection[int]) -> set[int]:
    """Return those of some messages that a readable version of a shared fact quotes."""
    sql = f"""SELECT json_group_array(s.source_id) FROM json_each(:ids) j CROSS JOIN sources s ON s.source_id = j.value
              CROSS JOIN facts f ON f.record_id = s.record_id CROSS JOIN records r ON r.id = f.record_id
              CROSS JOIN conversations c ON c.id = r.conversation_id
              WHERE s.quote != '' AND f.about != 'person' AND {records.READABLE}"""
    return set(listed(db, sql, records.readable(scope) | {"ids": array(messages)}))


def newest(db: Db) -> int:
    """Return the id of the newest version in the store, or 0."""
    return int(db.execute("SELECT coalesce(max(record_id), 0) FROM facts").fetchone()[0])


def any_after(db: Db, version: int, *, speaker: str, conversation: int, beside: Collection[int]) -> bool:
    """Tell whether a later version is by a speaker, from a conversation, or has the subject of one `beside`."""
    sql = """SELECT 1 FROM facts f CROSS JOIN records r ON r.id = f.record_id
             WHERE f.record_id > ? AND (r.author = ? OR r.conversation_id = ? OR (+f.subject, +f.about) IN (
                 SELECT subject, about FROM facts WHERE record_id IN (SELECT value FROM json_each(?))))"""
    return db.execute(sql, (version, speaker, conversation, array(beside))).fetchone() is not None


def everywhere(db: Db, workspace: int, subject: Subject) -> list[Fact]:
    """Load a subject's versions in a workspace whatever their audience: for writing and erasing, never for showing."""
    where = "f.subject = :subject AND f.about = :about AND f.workspace_id = :workspace"
    return _load(db, where, {"subject": subject.id, "about": subject.about, "workspace": workspace})


def set_locked(db: Db, ids: Collection[int], *, locked: bool) -> None:
    """Lock or unlock versions."""
    db.execute("UPDATE facts SET locked = ? WHERE record_id IN (SELECT value FROM json_each(?))", (locked, array(ids)))


def bound(subjects: Iterable[Subject]) -> str:
    """Bind some subjects."""
    return tuples((subject.id, subject.about) for subject in subjects)


def _load(db: Db, where: str, parameters: dict[str, object]) -> list[Fact]:
    rows = claims.load(db, "facts", "f.locked, f.yields, f.everywhere", f"{where} ORDER BY r.time, r.id", parameters)
    return [
        replace(fact, locked=bool(locked), yields=bool(yields), everywhere=bool(wide))
        if locked or yields or wide
        else fact
        for fact, (locked, yields, wide) in rows
    ]
