"""Which standing pages are due, and what each is written from."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memory.records.audience import Scope
from memory.records.briefings import Point, id_of
from memory.records.dreams import DreamAction
from memory.records.entries import Entry, Place, Visibility
from memory.records.facts import About, Fact, Subject, holding
from memory.records.results import Cited
from memory.store import dreams, facts, pages, receipts, records
from memory.store.database import Db

MAX_TOPICS = 300
MAX_FACTS = 40
MAX_ENTRIES = 10
MAX_POINTS = 8
MAX_PAGE_CHARS = 1000
# A topic keeps coming up once it has so many facts and journal entries, from so many days.
LEAST_SOURCES = 4
LEAST_DAYS = 2


@dataclass(frozen=True)
class Draft:
    """A page that is to be written, for the audience of one place."""

    topic: str
    place: Place
    conversation: int
    # Facts, then journal entries, each newest first.
    sources: Sequence[Fact | Cited]
    # The same as they were read, and the newest version that there was then.
    entries: Sequence[Entry]
    newest: int
    task: dreams.Task


def audiences(db: Db, run: dreams.DreamRun, topic: str) -> dict[int, Place]:
    """Give the conversations in which a topic's facts were stated, one for each audience, public ones first."""
    versions = facts.everywhere(db, run.workspace_id, Subject(About.THING, topic))
    first: dict[tuple[str, str], Fact] = {}
    for fact in versions:
        if fact.place.visibility is not Visibility.DM:
            first.setdefault((fact.place.channel, fact.place.thread * fact.place.private_thread), fact)
    stated = sorted(
        first.values(), key=lambda fact: fact.place.private_thread or fact.place.visibility is not Visibility.PUBLIC
    )
    return {fact.conversation: fact.place for fact in stated}


def due(db: Db, run: dreams.DreamRun, topic: str, place: Place, scope: Scope, now: datetime) -> Draft | None:
    """Return what a topic's page in a place is to be written from, unless it needs none or has one that serves."""
    versions = facts.of_subjects(db, scope, [Subject(About.THING, topic)])
    held = {fact.id: fact for fact in holding(versions, now=now)}
    journal = pages.journal_on(db, scope, topic, [fact for fact in versions if fact.id not in held], MAX_ENTRIES)
    ids = [*sorted(held, reverse=True)[:MAX_FACTS], *journal]
    entries = records.get(db, ids, scope)
    days = {entry.time.date() for entry in entries} | {fact.claim.time.date() for fact in versions}
    if not held or len(versions) + len(journal) < LEAST_SOURCES or len(days) < LEAST_DAYS:
        return None
    current = [page.entry.id for page in pages.readable(db, scope, now, [topic]) if not page.outdated]
    if any(pages.sources_of(db, page) == set(ids) for page in current):
        return None
    newest = max(fact.id for fact in versions)
    inputs = [newest, *((entry.id, len(entry.text)) for entry in entries)]
    task = dreams.Task.of(("page", topic, scope.conversation), inputs)
    # What was undone, or came to nothing, is not tried again for another channel of the same audience.
    others = (dreams.Task.of(("page", topic, conversation), inputs) for conversation in audiences(db, run, topic))
    if any(dreams.is_done(db, run, each) for each in (task, *others)):
        return None
    return Draft(topic, place, scope.conversation, receipts.cite(db, scope, ids), entries, newest, task)


def spent(db: Db, run: dreams.DreamRun, topic: str, scopes: Sequence[Scope], now: datetime) -> list[int]:
    """List a topic's pages that are outdated, or unreadable, in every audience that has facts on it."""
    stored = pages.of_topic(db, run.workspace_id, topic)
    readable = (page for scope in scopes for page in pages.readable(db, scope, now, [topic])) if stored else ()
    return list(stored.keys() - {page.entry.id for page in readable if not page.outdated})


def write(db: Db, run: dreams.DreamRun, draft: Draft, points: Sequence[Point], scope: Scope, now: datetime) -> None:
    """Put a page in the place of the last, unless its facts or its sources changed while it was written."""
    versions = facts.of_subjects(db, scope, [Subject(About.THING, draft.topic)])
    if records.changed(db, draft.entries) or any(fact.id > draft.newest for fact in versions):
        return
    stored = pages.of_topic(db, run.workspace_id, draft.topic)
    sources = {id_of(source) for source in draft.sources}
    pages.remove(db, [page for page, at in stored.items() if at == draft.conversation])
    dreams.finish(db, run, draft.task)
    space = MAX_PAGE_CHARS
    if kept := [point for point in points if (space := space - len(point.text) - 1) >= 0]:
        dreams.add_step(db, run, DreamAction.SUMMARISED, pages.add(db, draft.place, draft.topic, kept, sources, now))
