"""Standing pages, and what they are written from."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

from memory.records.audience import Scope
from memory.records.briefings import Page, Point, id_of
from memory.records.entries import Kind, Place
from memory.records.facts import About, Fact, Subject, holding
from memory.store import endorsements, facts, lineage, listing, places, receipts, records
from memory.store.database import Db, array, strings
from memory.store.search import Filter
from memory.text.terms import terms

_IDS = "(SELECT value FROM json_each(?))"


def readable(db: Db, scope: Scope, now: datetime, topics: Collection[str] | None = None) -> list[Page]:
    """Load the pages whose sources are all readable, of some topics or of all, newest first."""
    sql = """SELECT record_id, topic FROM pages
             WHERE workspace_id = ?1 AND (?2 IS NULL OR topic IN (SELECT value FROM json_each(?2)))"""
    stored = {row[0]: row[1] for row in db.execute(sql, (scope.workspace, None if topics is None else strings(topics)))}
    pages = []
    for entry in reversed(records.get(db, stored, scope) if stored else []):
        versions = facts.of_subjects(db, scope, [Subject(About.THING, stored[entry.id])])
        sources = sources_of(db, entry.id)
        held = holding(versions, now=now)
        ended = sources.intersection(fact.id for fact in versions).difference(fact.id for fact in held)
        newer = any(fact.id > entry.id for fact in versions)
        begun = any(fact.claim.since and fact.claim.since > entry.time for fact in held)
        pages.append(Page(entry, stored[entry.id], outdated=bool(ended) or newer or begun))
    return pages


def best(db: Db, pages: Sequence[Page]) -> list[Page]:
    """Keep one page for each topic: a current one, and of those the one that drew on most."""
    ranked = sorted(pages, key=lambda page: (not page.outdated, len(sources_of(db, page.entry.id)), page.entry.id))
    chosen = {page.topic: page for page in ranked}
    return [page for page in pages if chosen[page.topic] is page]


def with_points(db: Db, scope: Scope, page: Page) -> Page:
    """Load a page's sentences, each with its sources."""
    sql = "SELECT line, cited_id FROM page_citations WHERE record_id = ? ORDER BY cited_id"
    cited = db.execute(sql, (page.entry.id,)).fetchall()
    points = (
        Point(text, tuple(receipts.cite(db, scope, [record for line, record in cited if line == number])))
        for number, text in enumerate(page.entry.text.splitlines())
    )
    return replace(page, points=tuple(points))


def sources_of(db: Db, page: int) -> set[int]:
    """Return all that a page was written from."""
    return {row[0] for row in db.execute("SELECT source_id FROM sources WHERE record_id = ? AND rests", (page,))}


def topics(db: Db, workspace: int, limit: int) -> list[str]:
    """List the things that have facts, the most lately changed first."""
    sql = """SELECT subject FROM facts WHERE workspace_id = ? AND about = 'thing'
             GROUP BY subject ORDER BY max(record_id) DESC LIMIT ?"""
    return [row[0] for row in db.execute(sql, (workspace, limit))]


def journal_on(db: Db, scope: Scope, topic: str, ended: Collection[Fact], limit: int) -> list[int]:
    """List the newest journal entries that name a topic.

    An entry is left out if its talk gave a value that has `ended`, a report, or a claim that was refused or taken
    back, since it may tell of that.
    """
    if not (words := terms(topic)):
        return []
    chosen = listing.Selection(Filter((Kind.JOURNAL,)), [words])
    found = endorsements.undoubted(db, scope.workspace, listing.sizes(db, scope, chosen, 3 * limit, newest_first=True))
    sql = f"""SELECT j.record_id FROM sources j CROSS JOIN sources s ON s.source_id = j.source_id AND s.rests
              CROSS JOIN records r ON r.id = s.record_id LEFT JOIN proposals p ON p.record_id = r.id
              WHERE j.record_id IN {_IDS} AND (r.id IN {_IDS} OR p.outcome IN ('rejected', 'waiting')
                                               OR (p.about = 'person' AND p.subject != r.author))"""
    doubtful = {row[0] for row in db.execute(sql, (array(found), array(fact.id for fact in ended)))}
    return [entry for entry in found if entry not in doubtful][:limit]


def add(db: Db, place: Place, topic: str, points: Sequence[Point], sources: Collection[int], now: datetime) -> int:
    """Store a page in the place for whose audience it was written."""
    place_ids = places.ensure(db, place, current=False)
    page = records.add(db, place_ids, Kind.PAGE, now, "\n".join(point.text for point in points))
    records.link(db, page, sources)
    db.execute("INSERT INTO pages VALUES (?, ?, ?)", (page, place_ids.workspace, topic))
    cited = {(page, line, id_of(source)) for line, point in enumerate(points) for source in point.sources}
    db.executemany("INSERT INTO page_citations VALUES (?, ?, ?)", sorted(cited))
    return page


def of_topic(db: Db, workspace: int, topic: str) -> dict[int, int]:
    """Return a topic's pages whatever their audience, each with the conversation that it was written for."""
    sql = "SELECT id, conversation_id FROM pages JOIN records ON id = record_id WHERE workspace_id = ? AND topic = ?"
    return {row[0]: row[1] for row in db.execute(sql, (workspace, topic))}


def remove(db: Db, ids: Collection[int]) -> None:
    """Delete those of some records that are pages."""
    gone = [row[0] for row in db.execute(f"SELECT record_id FROM pages WHERE record_id IN {_IDS}", (array(ids),))]
    lineage.bridge(db, gone)
    db.execute(f"DELETE FROM records WHERE id IN {_IDS}", (array(gone),))
