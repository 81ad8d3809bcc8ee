"""The names that people go by, and which of them a scope may know."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from memory.records.audience import Scope
from memory.records.entries import Entry, Kind
from memory.store import keywords, records
from memory.store.database import Db, array, listed, strings

_READABLE = f"CROSS JOIN conversations c ON c.id = r.conversation_id WHERE {records.READABLE}"
_USAGES = 30


class WordUse(NamedTuple):
    """A person's message or a fact that has some word, and the other person who spoke next."""

    author: str
    text: str
    answerer: str | None


def note_name(db: Db, workspace: int, person: str, name: str, time: datetime) -> None:
    """Note that a person went by a name."""
    sql = """INSERT INTO names VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (workspace_id, person, name) DO UPDATE SET last_used = max(names.last_used, ?4)"""
    if name:
        db.execute(sql, (workspace, person, name, time.timestamp()))


def current_names(db: Db, workspace: int, people: Iterable[str]) -> dict[str, str]:
    """Return the latest name of each of these people who has one."""
    sql = """SELECT json_group_array(json_array(person, name)) FROM (
                 SELECT person, name FROM names WHERE workspace_id = ? AND person IN (SELECT value FROM json_each(?))
                 ORDER BY last_used, person, name) named"""
    return dict(listed(db, sql, (workspace, strings(people))))


def all_names(db: Db, workspace: int) -> list[tuple[str, str]]:
    """Return each person and name of a workspace, latest last."""
    sql = "SELECT person, name FROM names WHERE workspace_id = ? ORDER BY last_used, person, name"
    return [(row[0], row[1]) for row in db.execute(sql, (workspace,))]


def called(db: Db, workspace: int, name: str) -> list[tuple[str, str]]:
    """Return each person and name of a workspace that is `name` in any case, whether or not a scope may know it."""
    # SQL folds the case of ASCII only, so every other name is compared here.
    sql = """SELECT json_group_array(json_array(person, name)) FROM names WHERE workspace_id = ?
             AND (lower(name) = ? OR length(name) != octet_length(name))"""
    folded = name.casefold()
    return [(person, spelt) for person, spelt in listed(db, sql, (workspace, folded)) if spelt.casefold() == folded]


def named_since(db: Db, workspace: int, person: str, name: str) -> float:
    """Return the earliest time, in seconds since 1970, at which a person is known to have gone by a name of theirs."""
    sql = """SELECT min(time) FROM (
                 SELECT time FROM records r CROSS JOIN places p ON p.conversation_id = r.conversation_id
                 WHERE author = ?2 AND author_name = ?3 AND +workspace_id = ?1
                 UNION ALL SELECT last_used FROM names WHERE (workspace_id, person, name) = (?1, ?2, ?3))"""
    return float(db.execute(sql, (workspace, person, name)).fetchone()[0])


def serial(db: Db, workspace: int) -> int:
    """Return a number that changes whenever a workspace gains or loses a name."""
    row = db.execute("SELECT names FROM tallies WHERE workspace_id = ?", (workspace,)).fetchone()
    return int(row[0]) if row else 0


def known(db: Db, scope: Scope, person: str, name: str) -> bool:
    """Tell whether a person goes by a name where the scope can see it."""
    if scope.whole:
        return True
    sql = f"SELECT 1 FROM records r {_READABLE} AND r.author = :person AND r.author_name = :name AND r.kind = 'message'"
    used = db.execute(f"{sql} LIMIT 1", records.readable(scope) | {"person": person, "name": name}).fetchone()
    return used is not None or labels(db, scope, [person]).get(person) == name


def labels(db: Db, scope: Scope, ids: Iterable[str]) -> dict[str, str]:
    """Return each person's latest name in the readable messages, or else their name if a readable fact is theirs."""
    if scope.whole:
        return current_names(db, scope.workspace, ids)
    wrote = f"""SELECT r.author_name FROM records r INDEXED BY records_by_author {_READABLE} AND r.author = j.value
                AND r.kind = 'message' AND r.author_name != '' ORDER BY r.time DESC LIMIT 1"""
    subject = f"""SELECT 1 FROM facts f CROSS JOIN records r ON r.id = f.record_id {_READABLE}
                  AND f.subject = j.value AND f.about = 'person'"""
    latest = f"""SELECT name FROM names WHERE workspace_id = :workspace AND person = j.value AND EXISTS ({subject})
                 ORDER BY last_used DESC, name DESC LIMIT 1"""
    sql = f"SELECT json_group_array(json_array(j.value, coalesce(({wrote}), ({latest})))) FROM json_each(:people) j"
    found = listed(db, sql, records.readable(scope) | {"people": strings(ids)})
    return {person: name for person, name in found if name is not None}


def behind(db: Db, entries: Iterable[Entry]) -> dict[int, dict[str, str]]:
    """Return, for each journal entry among some readable records, the id and name of each who wrote its messages."""
    sql = """SELECT json_group_array(json_array(entry, author, author_name)) FROM (
                 SELECT DISTINCT j.value AS entry, r.author, r.author_name FROM json_each(?) j
                 CROSS JOIN sources s ON s.record_id = j.value CROSS JOIN records r ON r.id = s.source_id
                 WHERE s.rests AND r.kind = 'message' AND r.author != '') writers"""
    journal = [entry.id for entry in entries if entry.kind is Kind.JOURNAL]
    found: dict[int, dict[str, str]] = {}
    for record, person, name in listed(db, sql, (array(journal),)) if journal else ():
        found.setdefault(record, {})[person] = name
    return found


def usages(db: Db, scope: Scope, term: str, but: Collection[int] = ()) -> list[WordUse]:
    """Load the first readable uses of a term by people."""
    sql = f"""SELECT coalesce(f.subject, r.author), r.text,
                     (SELECT n.author FROM records n CROSS JOIN messages nm ON nm.record_id = n.id
                      WHERE n.conversation_id = r.conversation_id AND n.kind = 'message' AND n.time > r.time
                      AND n.time < r.time + 3600 AND n.author != r.author AND nm.role = 'person'
                      ORDER BY n.time LIMIT 1)
              FROM keywords(:query) k CROSS JOIN records r ON r.id = k.rowid
              LEFT JOIN messages m ON m.record_id = r.id LEFT JOIN facts f ON f.record_id = r.id
              {_READABLE} AND (m.role = 'person' OR f.about = 'person')
              AND r.id NOT IN (SELECT value FROM json_each(:but)) ORDER BY k.rowid LIMIT {_USAGES}"""
    rows = db.execute(
        sql, records.readable(scope) | {"query": keywords.query(scope.workspace, [term]), "but": array(but)}
    )
    return [WordUse(*row) for row in rows]
