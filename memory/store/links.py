"""Candidates for links between subjects, which are derived from facts at each question and never stored."""

from collections.abc import Collection, Iterable

from memory.records.audience import Scope
from memory.records.entries import Kind
from memory.records.facts import Subject
from memory.store import facts, keywords, records
from memory.store.database import IN_THIS_ORDER, Db, array, listed, strings
from memory.text.terms import terms

ALIAS_KEYS = ("aliases", "nickname", "codename", "short_name", "former_name", "name", "preferred_name")


def any_facts(db: Db, scope: Scope) -> bool:
    """Tell whether a workspace has facts, whatever their audience: for saving work, never for showing."""
    sql = "SELECT 1 FROM facts WHERE workspace_id = ? UNION ALL SELECT 1 FROM facts WHERE everywhere LIMIT 1"
    return db.execute(sql, (scope.workspace,)).fetchone() is not None


def things(db: Db, scope: Scope) -> tuple[str, ...]:
    """List a workspace's things whatever their audience. One counts only once a readable fact of it is loaded."""
    # From each name to the next, which passes over a thing's many facts in one step.
    after = "SELECT min(subject) FROM facts WHERE workspace_id = ?1 AND about = 'thing' AND subject >"
    sql = f"""WITH RECURSIVE each(name) AS (
                  SELECT ({after} '') UNION ALL SELECT ({after} name) FROM each WHERE name IS NOT NULL)
              SELECT json_group_array(name) FROM each WHERE name IS NOT NULL"""
    return tuple(listed(db, sql, (scope.workspace,)))


def latest_things(db: Db, scope: Scope, limit: int) -> list[str]:
    """List the things of the newest readable versions that are about things."""
    sql = f"""SELECT json_group_array(subject) FROM (
                  SELECT f.subject FROM (SELECT record_id, subject FROM facts WHERE workspace_id = :workspace
                                         AND about = 'thing' ORDER BY record_id DESC {IN_THIS_ORDER}) f
                  CROSS JOIN records r ON r.id = f.record_id CROSS JOIN conversations c ON c.id = r.conversation_id
                  WHERE {records.READABLE} LIMIT :limit)"""
    return listed(db, sql, records.readable(scope) | {"limit": limit})


def values_of(db: Db, ids: Collection[int]) -> dict[int, str]:
    """Return the values of versions that were found within a scope."""
    sql = """SELECT json_group_array(json_array(record_id, f.value))
             FROM json_each(?) j CROSS JOIN facts f ON record_id = j.value"""
    return dict(listed(db, sql, (array(ids),)))


def people_called(db: Db, scope: Scope, first_words: Collection[str]) -> list[tuple[str, str]]:
    """List each person and name that begins with one of some words, whether or not the scope may know the name."""
    sql = """SELECT person, name FROM names INDEXED BY names_by_first_word WHERE workspace_id = ?
             AND lower(substr(name, 1, instr(name || ' ', ' ') - 1)) IN (SELECT value FROM json_each(?))"""
    # As in the index, only ASCII is put in lower case.
    wanted = strings(word.encode(errors="replace").lower().decode() for word in first_words)
    return [(row[0], row[1]) for row in db.execute(sql, (scope.workspace, wanted))] if first_words else []


def aliases_with(db: Db, scope: Scope, wanted: Collection[str], limit: int) -> list[int]:
    """List the newest readable versions of aliases that have any of some terms."""
    if not wanted:
        return []
    # Not by the full-text index, where the cost would grow with every message that has one of the terms.
    sql = f"""SELECT json_group_array(record_id) FROM (
                  SELECT f.record_id FROM facts f INDEXED BY facts_by_key
                  CROSS JOIN keywords_content k ON k.id = f.record_id CROSS JOIN records r ON r.id = k.id
                  CROSS JOIN conversations c ON c.id = r.conversation_id
                  WHERE f.workspace_id = :workspace AND f.key IN (SELECT value FROM json_each(:keys))
                  AND EXISTS (SELECT 1 FROM json_each(:terms) WHERE instr(' ' || k.c0 || ' ', value) > 0)
                  AND {facts.VISIBLE} ORDER BY f.record_id DESC LIMIT :limit)"""
    tagged = strings(f" {keywords.tagged(scope.workspace, term)} " for term in wanted)
    return listed(db, sql, records.readable(scope) | {"terms": tagged, "keys": strings(ALIAS_KEYS), "limit": limit})


def mentioning(
    db: Db, scope: Scope, kind: Kind, names: Iterable[str], limit: int, *, but: Subject | None = None
) -> list[int]:
    """List the newest readable records of a kind with all the terms of any of some names, `but` a subject's facts."""
    if not (query := keywords.query(scope.workspace, *map(terms, names))):
        return []
    others = "CROSS JOIN facts f ON f.record_id = k.rowid AND (f.subject != :subject OR f.about != :about)"
    sql = f"""SELECT json_group_array(id) FROM (
                  SELECT r.id FROM keywords(:query) k {others if but else ""} CROSS JOIN records r ON r.id = k.rowid
                  CROSS JOIN conversations c ON c.id = r.conversation_id
                  WHERE r.kind = :kind AND {records.READABLE} ORDER BY k.rowid DESC LIMIT :limit)"""
    left_out = {"subject": but.id, "about": but.about} if but else {}
    return listed(db, sql, records.readable(scope) | left_out | {"query": query, "kind": kind, "limit": limit})
