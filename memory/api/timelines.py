"""A subject's story: what held when, under any of its names."""

from dataclasses import dataclass
from datetime import datetime

from memory.clock import Clock
from memory.recall.links import Links
from memory.records.audience import Scope
from memory.records.entries import Kind, Viewer
from memory.records.facts import About, Subject, upcoming
from memory.records.history import Validity, validities
from memory.records.results import Cited
from memory.store import links, places, receipts
from memory.store.database import Database, Db

_MOST_LINKS = 200
_MOST_ENTRIES = 40


@dataclass(frozen=True)
class Timeline:
    """The tenures of a subject's own facts and of those that name it, and the journal entries on a thing."""

    own: list[Validity]
    linked: list[Validity]
    entries: list[Cited]


class Timelines:
    """A story has only what its viewer can read, so it may differ from place to place."""

    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock

    async def of(self, viewer: Viewer, subject: Subject) -> Timeline:
        """Gather a subject's story."""
        return await self._db.read(lambda db: _story(db, places.scope(db, viewer), subject, self._clock()))

    async def person_called(self, viewer: Viewer, name: str) -> Subject | None:
        """Return the one person whom a name means, if it means nothing else."""
        (named,) = await self._db.read(lambda db: Links(db, places.scope(db, viewer), self._clock()).named_in([name]))
        subjects = {each.subject for each in named}
        return subjects.pop() if len(subjects) == 1 and not named[0].subject.shared else None


def _story(db: Db, scope: Scope, subject: Subject, now: datetime) -> Timeline:
    web = Links(db, scope, now)
    selves = list(dict.fromkeys(same for each in web.same_as(subject) for same in web.same_as(each)))
    naming = {fact.id: fact.claim.subject for each in selves for fact in web.naming(each, _MOST_LINKS)}
    others = [fact for other in set(naming.values()).difference(selves) for fact in web.versions(other)]
    names = [name for each in selves if each.about is About.THING for name in web.names_of(each)]
    entries = receipts.cite(db, scope, links.mentioning(db, scope, Kind.JOURNAL, names, _MOST_ENTRIES))
    own = [fact for each in selves for fact in web.versions(each)]
    return Timeline(
        [*validities(own, now), *(Validity((fact,), fact.claim.since or now) for fact in upcoming(own, now=now))],
        [validity for validity in validities(others, now) if any(fact.id in naming for fact in validity.versions)],
        [entry for entry in entries if isinstance(entry, Cited)],
    )
