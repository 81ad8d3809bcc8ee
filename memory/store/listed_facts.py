"""Pages of the facts that stand, at a cost that does not grow with their number."""

import json
from dataclasses import replace
from datetime import datetime
from functools import partial

from memory.records import standing
from memory.records.audience import Scope
from memory.records.facts import About, Subject, slots
from memory.records.pages import ListFilter, Page
from memory.store import facts, filters, places, records
from memory.store.database import LAST_CHARACTER, Db, array, listed, strings

_BATCH = 500
_STANDS = f"""{records.READABLE} AND (ended_in = 0 OR NOT {records.READABLE_IN.format("ended_in")}
              AND NOT EXISTS (SELECT 1 FROM json_each(also_ended_in) e
                              WHERE {records.READABLE_IN.format("e.value")}))"""
_GIVEN = "record_id IN (SELECT value FROM json_each(:{}))"
_REPLAYED = f"""(SELECT record_id, about, subject, key, r.time, r.author, c.room FROM facts
                 CROSS JOIN records r ON r.id = record_id CROSS JOIN conversations c ON c.id = r.conversation_id
                 WHERE {_GIVEN.format("standing")})"""


def is_behind(db: Db, now: datetime) -> bool:
    """Tell whether some key must be listed afresh."""
    return db.execute("SELECT 1 FROM unlisted_facts WHERE due <= ?", (now.timestamp(),)).fetchone() is not None


def refresh(db: Db, now: datetime) -> None:
    """List afresh some of the keys that wait for it."""
    sql = f"""SELECT DISTINCT o.record_id, o.workspace_id, c.room
             FROM (SELECT record_id FROM unlisted_facts WHERE due <= ? LIMIT ?) u CROSS JOIN facts f USING (record_id)
             CROSS JOIN facts o ON (o.subject, o.about, o.key) = (f.subject, f.about, f.key)
                                   AND +o.workspace_id = f.workspace_id
                                   AND {facts.IN_REACH.format("o", "f.workspace_id")}
             CROSS JOIN records r ON r.id = o.record_id CROSS JOIN conversations c ON c.id = r.conversation_id"""
    rows = db.execute(sql, (now.timestamp(), _BATCH)).fetchall()
    room_of = {version: room for version, _, room in rows}
    for table in ("listed_facts", "tangled_facts", "unlisted_facts"):
        db.execute(f"DELETE FROM {table} WHERE {_GIVEN.format('ids')}", {"ids": array(room_of)})
    stand, tangled, later = [], [], []
    for workspace in {row[1] for row in rows}:
        for of_key in slots(facts.get(db, [row[0] for row in rows if row[1] == workspace])):
            if (ended := standing.ending_rooms(of_key, room_of, now)) is None:
                tangled.append((of_key[0].id, workspace))
            stand += [(room_of[id_], by[0] if by else 0, json.dumps(by[1:]), id_) for id_, by in (ended or {}).items()]
            if due := standing.next_change(of_key, now):
                later.append((of_key[0].id, due.timestamp()))
    sql = """INSERT INTO listed_facts SELECT record_id, workspace_id, about, subject, key, r.time, r.author, ?, ?, ?
             FROM facts CROSS JOIN records r ON r.id = record_id WHERE record_id = ?"""
    db.executemany(sql, stand)
    db.executemany("INSERT INTO tangled_facts VALUES (?, ?)", tangled)
    db.executemany("INSERT INTO unlisted_facts VALUES (?, ?)", later)


def page(
    db: Db,
    scope: Scope,
    wanted: ListFilter,
    now: datetime,
    span: slice,
    *,
    newest_first: bool,
    only_of: str | None,
    count_to: int | None = None,
) -> Page[int]:
    """List some of the facts that hold or are announced. Of personal ones, perhaps `only_of` one person.

    Counting what passes a filter reads every row, so it may stop at `count_to`, which must not lie within the span.
    """
    load = partial(_page, db, scope, wanted, now, span, newest_first=newest_first, only_of=only_of, count_to=count_to)
    if newest_first or not (count_to and wanted.subject):
        return load(last_key=None)
    # Only a subject's first keys are read, and more of them until enough stand.
    sql = f"""SELECT (SELECT key FROM facts f WHERE subject = :subject AND about = :about AND {facts.WITHIN_REACH}
                      ORDER BY key LIMIT 1 OFFSET :versions)"""
    whose = {"subject": wanted.subject.id, "about": wanted.subject.about, "workspace": scope.workspace}
    versions = 2 * count_to
    while True:
        (last_key,) = db.execute(sql, whose | {"versions": versions}).fetchone()
        found = load(last_key=last_key)
        if last_key is None or found.total >= count_to:
            return replace(found, total=min(found.total, count_to))
        versions *= 4


def _page(
    db: Db,
    scope: Scope,
    wanted: ListFilter,
    now: datetime,
    span: slice,
    *,
    newest_first: bool,
    only_of: str | None,
    count_to: int | None,
    last_key: str | None,
) -> Page[int]:
    replayed, stand = _replayed(db, scope, wanted, now, last_key)
    conditions, parameters = filters.conditions(db, scope, wanted)
    if last_key is not None:
        conditions += " AND key <= :last_key"
    if only_of is not None and About.PERSON in wanted.about:
        conditions += " AND (about != 'person' OR subject = :person)"
    parameters |= {
        "person": only_of,
        "replayed": array(replayed),
        "standing": array(stand),
        "limit": span.stop,
        "count_to": count_to,
        "last_key": last_key,
    }
    stored = f"{_rows(wanted, newest_first=newest_first)} AND {_STANDS} AND NOT {_GIVEN.format('replayed')}"
    sources = [f"{stored} AND {conditions}", *([f"{_REPLAYED} WHERE {conditions}"] if replayed else [])]
    order = "time DESC, record_id DESC" if newest_first else "about, subject, key, record_id"
    columns = order.replace(" DESC", "")
    sql = f"SELECT json_group_array(json_array({columns})) FROM (SELECT * FROM {{}} ORDER BY {order} LIMIT :limit)"
    first = sorted((row for each in sources for row in listed(db, sql.format(each), parameters)), reverse=newest_first)
    counting = "SELECT count(*) FROM (SELECT 1 FROM {} LIMIT :count_to)" if count_to else "SELECT count(*) FROM {}"
    counted = [counting.format(each) for each in sources]
    if wanted == ListFilter(about=wanted.about):
        counted[0], more = _unfiltered_count(db, scope, wanted, conditions, only_of)
        parameters |= more
    total = len(first) if len(first) < span.stop else sum(db.execute(sql, parameters).fetchone()[0] for sql in counted)
    return Page([row[-1] for row in first[span]], total)


def things(db: Db, scope: Scope, part: str, limit: int, now: datetime) -> list[str]:
    """List the things that have a standing fact and `part` in their name, first those that start with it."""
    select = f"""SELECT json_group_array(subject) FROM (
                     SELECT DISTINCT subject FROM listed_facts WHERE workspace_id = :workspace AND about = 'thing'
                     AND {{}} AND {_STANDS} ORDER BY subject LIMIT :limit)"""
    parameters = records.readable(scope) | {"part": part, "end": part + LAST_CHARACTER, "limit": limit}
    found = listed(db, select.format("subject >= :part AND subject < :end"), parameters)
    if len(found) < limit and part:
        found += listed(db, select.format("instr(replace(subject, '_', ' '), :part) > 0"), parameters)
    _, tangled = _replayed(db, scope, ListFilter(about=(About.THING,)), now)
    found += [fact.claim.subject.id for fact in facts.get(db, tangled) if part in fact.claim.subject.id]
    return sorted(set(found), key=lambda name: (not name.startswith(part), name))[:limit]


def _rows(wanted: ListFilter, *, newest_first: bool) -> str:
    """Name the index, since the planner knows nothing of how many rows each would pass over."""
    fitting = {
        "name": wanted.subject,
        "author": wanted.author,
        "room": wanted.channel,
        "time": newest_first or wanted.since or wanted.until,
    }
    by = next((name for name, fits in fitting.items() if fits), "name")
    index = "NOT INDEXED" if wanted.words.strip() else f"INDEXED BY listed_facts_by_{by}"
    return f"listed_facts {index} WHERE workspace_id = :workspace"


def _unfiltered_count(
    db: Db, scope: Scope, wanted: ListFilter, conditions: str, only_of: str | None
) -> tuple[str, dict[str, object]]:
    """Take the kept counts, and look only at the rows that they do not cover."""
    tallied = [about for about in wanted.about if only_of is None or about is not About.PERSON]
    among = f"about IN (SELECT value FROM json_each(:tallied)) AND ended_in = 0 AND {records.READABLE}"
    count = f"SELECT count(*) FROM listed_facts {{}} AND {_STANDS} AND {conditions}"
    kept = f"NOT {_GIVEN.format('replayed')}"
    ended_out_of_sight = "INDEXED BY listed_facts_ended WHERE ended_in IN (SELECT value FROM json_each(:withheld))"
    own = "WHERE workspace_id = :workspace AND about = 'person' AND subject = :person AND +ended_in = 0"
    sql = f"""SELECT (SELECT coalesce(sum(facts), 0) FROM listed_counts
                      WHERE room IN (SELECT value FROM json_each(:channels))
                      AND +about IN (SELECT value FROM json_each(:tallied)))
                   - (SELECT count(*) FROM listed_facts NOT INDEXED WHERE {_GIVEN.format("replayed")} AND {among})
                   + ({count.format(f"{ended_out_of_sight} AND ended_in != 0 AND {kept}")})
                   + ({count.format(f"INDEXED BY listed_facts_by_name {own} AND {kept}")})"""
    return sql, {"tallied": strings(tallied), "withheld": array(places.withheld(db, scope))}


def _replayed(
    db: Db, scope: Scope, wanted: ListFilter, now: datetime, last_key: str | None = None
) -> tuple[list[int], set[int]]:
    """List the versions for which `listed_facts` does not speak, and those of them that stand.

    They are of the tangled keys, and of those where the reader sees a person's own word from beyond the readable rooms.
    """
    early = "" if last_key is None else "AND f.key <= :last_key"
    tangled = f"""SELECT f.subject, f.about, f.key
                 FROM tangled_facts t CROSS JOIN facts f ON f.record_id = t.record_id
                 WHERE t.workspace_id = :workspace AND f.about IN (SELECT value FROM json_each(:about))
                 AND f.subject = coalesce(:subject, f.subject) {early}"""
    own = f"""SELECT f.subject, f.about, f.key FROM facts f INDEXED BY facts_by_subject
              CROSS JOIN records r ON r.id = f.record_id CROSS JOIN conversations c ON c.id = r.conversation_id
              WHERE f.subject = :own AND f.about = 'person' {early} AND NOT {records.READABLE} AND {facts.VISIBLE}"""
    personal = About.PERSON in wanted.about and wanted.subject in (None, Subject(About.PERSON, scope.own))
    beyond = scope.own and personal and (scope.at_home or not scope.whole)
    sql = f"{tangled} UNION {own}" if beyond else tangled
    if scope.everywhere and About.PERSON in wanted.about:
        # `IS TRUE` keeps PostgreSQL from reading every fact about a person by another index.
        sql += f""" UNION SELECT f.subject, f.about, f.key FROM facts f INDEXED BY facts_used_everywhere
                    CROSS JOIN records r ON r.id = f.record_id CROSS JOIN conversations c ON c.id = r.conversation_id
                    WHERE f.everywhere AND {facts.VISIBLE} IS TRUE"""
    chosen = {"about": strings(wanted.about), "subject": wanted.subject and wanted.subject.id, "last_key": last_key}
    # Whoever sees just the versions that a key has in this workspace needs no replay, unless it is tangled.
    sql = f"""SELECT json_group_array(json_array(json(ids), json(unended), whole)) FROM (
                  SELECT json_group_array(r.id) FILTER (WHERE {facts.VISIBLE}) AS ids,
                         json_group_array(r.id) FILTER (WHERE f.workspace_id = :workspace AND (
                             SELECT ended_in = 0 FROM listed_facts WHERE record_id = r.id)) AS unended,
                         min(iif({facts.VISIBLE} = (f.workspace_id = :workspace) AND t.record_id IS NULL, 1, 0))
                         AS whole
                  FROM ({sql}) k CROSS JOIN facts f ON f.subject = k.subject AND f.about = k.about AND f.key = k.key
                  CROSS JOIN records r ON r.id = f.record_id CROSS JOIN conversations c ON c.id = r.conversation_id
                  LEFT JOIN tangled_facts t ON t.record_id = r.id WHERE {facts.WITHIN_REACH}
                  GROUP BY f.subject, f.about, f.key)"""
    keys = listed(db, sql, records.readable(scope) | chosen)
    others = [version for ids, _, whole in keys if not whole for version in ids]
    stand = standing.listed(facts.get(db, others), now) if others else set()
    stand.update(version for _, unended, whole in keys if whole for version in unended)
    return [version for ids, *_ in keys for version in ids], stand
