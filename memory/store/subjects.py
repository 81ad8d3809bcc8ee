"""Some of the facts of subjects that have very many, so that a reply's cost does not grow with them."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from memory.records.audience import Scope
from memory.records.facts import About, Fact, Subject
from memory.store import facts, keywords, records
from memory.store.database import IN_THIS_ORDER, Db, listed

_VERSIONS = f"""facts f CROSS JOIN records r ON r.id = f.record_id
                CROSS JOIN conversations c ON c.id = r.conversation_id {{}}
                WHERE f.subject = :subject AND f.about = :about AND {facts.VISIBLE}"""


class Outlines(NamedTuple):
    """Enough of a subject's versions, as columns, to tell which are worth loading whole."""

    ids: list[int]
    keys: list[str]
    times: list[float]
    # Each term is between spaces.
    terms: list[str]
    # Whether each has a vector, and those that there are, end to end.
    embedded: list[int]
    vectors: bytes


def load(
    db: Db, scope: Scope, subjects: Iterable[Subject], most: int, keys: Callable[[Subject], Iterable[str]]
) -> list[Fact]:
    """Load the readable versions about some subjects. Of one with more than `most`, load only some `keys`."""
    order = {subject: place for place, subject in enumerate(dict.fromkeys(subjects))}
    many = "EXISTS (SELECT 1 FROM facts WHERE subject = s.value ->> 0 AND {} LIMIT 1 OFFSET :most)"
    sql = f"""SELECT json_group_array(s.key) FROM json_each(:subjects) s
              WHERE CASE s.value ->> 1 WHEN 'person' THEN {many.format("about = 'person'")}
                    ELSE {many.format("about = s.value ->> 1 AND workspace_id = :workspace")} END"""
    given = facts.bound(order)
    over = set(listed(db, sql, {"subjects": given, "most": most, "workspace": scope.workspace}))
    few = [subject for subject, place in order.items() if place not in over]
    chosen = [(one.id, one.about, key) for one, place in order.items() if place in over for key in keys(one)]
    found = (facts.of_subjects(db, scope, few) if few else []) + (facts.of_keys(db, scope, chosen) if chosen else [])
    return sorted(found, key=lambda fact: order[fact.claim.subject])


def newest(db: Db, scope: Scope, subjects: Iterable[Subject], most: int) -> list[Fact]:
    """Load the keys of each subject's newest readable versions."""
    sql = f"""SELECT json_group_array(key) FROM (
                  SELECT f.key FROM (SELECT record_id FROM facts WHERE subject = :subject AND about = :about {{}}
                                     ORDER BY record_id DESC {IN_THIS_ORDER}) n
                  CROSS JOIN facts f ON f.record_id = n.record_id CROSS JOIN records r ON r.id = f.record_id
                  CROSS JOIN conversations c ON c.id = r.conversation_id WHERE {facts.VISIBLE} LIMIT :limit)"""

    def keys(subject: Subject) -> list[str]:
        here = "" if subject.about is About.PERSON else "AND workspace_id = :workspace"
        return listed(db, sql.format(here), _of(scope, subject) | {"limit": most})

    return load(db, scope, subjects, most, keys)


def foremost(db: Db, scope: Scope, subjects: Iterable[Subject], most: int, first: Sequence[str]) -> list[Fact]:
    """Load of each subject the keys that come `first`, then those that are locked, often stated or new."""
    sql = f"""SELECT json_group_array(key) FROM (
                  SELECT f.key FROM {_VERSIONS.format("")}
                  ORDER BY f.locked DESC,
                           max(1, (SELECT count(*) FROM sources WHERE record_id = r.id AND quote != '')) DESC,
                           r.time DESC LIMIT :limit)"""
    return load(db, scope, subjects, most, lambda one: [*first, *listed(db, sql, _of(scope, one) | {"limit": most})])


def outlines(db: Db, scope: Scope, subject: Subject) -> Outlines:
    """Outline a subject's readable versions."""
    joins = "CROSS JOIN keywords_content k ON k.id = r.id LEFT JOIN vectors v ON v.record_id = r.id"
    sql = f"""SELECT json_group_array(r.id), json_group_array(f.key), json_group_array(CAST(r.time AS BIGINT)),
                     json_group_array(v.vector IS NOT NULL), string_agg(k.c0, ' \n '),
                     CAST(string_agg(v.vector, '') AS BLOB)
              FROM {_VERSIONS.format(joins)}"""
    *columns, terms, vectors = db.execute(sql, _of(scope, subject)).fetchone()
    ids, keys, times, embedded = map(json.loads, columns)
    untagged = f" {terms} ".replace(f" {keywords.tagged(scope.workspace, '')}", " ")
    return Outlines(ids, keys, times, untagged.split("\n") if ids else [], embedded, vectors or b"")


def known(db: Db, scope: Scope, subjects: Sequence[Subject]) -> list[Subject]:
    """Keep the subjects that have a readable version."""
    sql = f"SELECT 1 FROM {_VERSIONS.format('')} LIMIT 1"
    return [subject for subject in subjects if db.execute(sql, _of(scope, subject)).fetchone()]


def _of(scope: Scope, subject: Subject) -> dict[str, object]:
    return records.readable(scope) | {"subject": subject.id, "about": subject.about}
