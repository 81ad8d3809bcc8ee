"""What goes when something is erased, found by following sources."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache

from memory.records import Kind
from memory.store import documents, keywords, places
from memory.store.database import Db, array
from memory.terms import terms

# A word that people have used in this many messages of a workspace says nothing about any one of them.
_COMMON_WORD_MESSAGES = 25
# So many shared words are a repetition, however common each is.
_REPEATED_WORDS = 3


@dataclass
class Fallout:
    """The records that go with some erased ones."""

    # The erased records included.
    gone: set[int]
    # Facts that lose a source, but that another message bears out.
    weakened: set[int] = field(default_factory=set)


class Wording:
    """The words of some erased texts."""

    def __init__(self, db: Db, texts: Iterable[str]) -> None:
        self._words = frozenset(term for text in texts for term in terms(text))
        self._common = cache(
            lambda workspace, term: keywords.said_at_least(
                db, places.workspace_id(db, workspace), term, _COMMON_WORD_MESSAGES
            )
        )

    def repeated_in(self, workspace: str, reply: str) -> bool:
        """Tell whether a reply repeats the distinctive ones."""
        shared = self._words.intersection(terms(reply))
        return len(shared) >= _REPEATED_WORDS or any(not self._common(workspace, term) for term in shared)


def fallout(db: Db, erased: Collection[int]) -> Fallout:
    """Find all that rests on some records, and the replies that had any of it in their prompt and repeat it."""
    # An expired message's words are in its quotes alone, and a posted reminder's in the post.
    sql = """SELECT text FROM records WHERE id IN (SELECT value FROM json_each(?1)) UNION ALL
             SELECT quote FROM sources WHERE source_id IN (SELECT value FROM json_each(?1)) AND quote != '' UNION ALL
             SELECT post.text FROM json_each(?1) j CROSS JOIN memos o ON o.record_id = j.value AND o.due IS NOT NULL
             CROSS JOIN sources s ON s.source_id = j.value AND s.rests
             CROSS JOIN records post ON post.id = s.record_id"""
    # A message's words include those of its files.
    files = [*erased, *(document.entry.id for document in documents.shared_with(db, erased))]
    wording = Wording(db, [*(row[0] for row in db.execute(sql, (array(erased),))), *documents.texts(db, files)])
    found = Fallout(set(erased))
    frontier = set(erased)
    while frontier:
        fallen = set()
        for record, kind, workspace, text, rests in _dependents(db, frontier):
            if record in found.gone:
                continue
            if kind == Kind.FACT and _borne_out(db, record, found.gone):
                found.weakened.add(record)
            elif rests or wording.repeated_in(workspace, text):
                fallen.add(record)
        found.gone |= fallen
        frontier = fallen
    found.weakened -= found.gone
    return found


def descendants(db: Db, ancestors: Iterable[int]) -> set[int]:
    """Find all that was derived from some records, or written with any of that in the prompt."""
    sql = """WITH RECURSIVE derived (id) AS (
                 SELECT record_id FROM sources WHERE source_id IN (SELECT value FROM json_each(?))
                 UNION SELECT record_id FROM sources JOIN derived ON source_id = derived.id)
             SELECT id FROM derived"""
    return {row[0] for row in db.execute(sql, (array(ancestors),))}


def bridge(db: Db, gone: Collection[int]) -> None:
    """Link what outlives some records to their surviving sources, so that a later erasure still finds it."""
    sql = """WITH RECURSIVE gone (id) AS MATERIALIZED (SELECT value FROM json_each(?)),
             chain (survivor, source) AS (
                 SELECT record_id, source_id FROM sources
                 WHERE source_id IN gone AND +record_id NOT IN gone AND NOT rests
                 UNION SELECT survivor, source_id FROM chain JOIN sources ON record_id = source WHERE source IN gone)
             INSERT OR IGNORE INTO sources (record_id, source_id, rests)
             SELECT survivor, source, 0 FROM chain WHERE source NOT IN gone"""
    db.execute(sql, (array(gone),))


def _dependents(db: Db, sources: Collection[int]) -> list[tuple[int, str, str, str, bool]]:
    sql = """SELECT e.id, e.kind, e.workspace, coalesce(f.value, e.text), d.rests FROM (
                 SELECT record_id, max(rests) AS rests FROM sources
                 WHERE source_id IN (SELECT value FROM json_each(?)) GROUP BY record_id
             ) d CROSS JOIN entries e ON e.id = d.record_id LEFT JOIN proposals f ON f.record_id = e.id"""
    return [tuple(row) for row in db.execute(sql, (array(sources),))]


def _borne_out(db: Db, fact: int, gone: Collection[int]) -> bool:
    sql = "SELECT source_id, quote, value FROM sources JOIN facts USING (record_id) WHERE record_id = ?"
    rows = db.execute(sql, (fact,)).fetchall()
    return any(source not in gone and value.casefold() in quote.casefold() for source, quote, value in rows)
