"""A subject's story: what held when, under any of its names."""

from dataclasses import dataclass
from datetime import datetime

from memory.audience import Scope
from memory.clock import Clock
from memory.facts import About, Subject, upcoming
from memory.links import Web
from memory.records import Kind, Viewer
from memory.store import links, places, receipts
from memory.store.database import Database, Db
from memory.store.receipts import Cited
from memory.tenures import Tenure, tenures

_MOST_LINKS = 200
_MOST_ENTRIES = 40


@dataclass(frozen=True)
class Story:
    """The tenures of a subject's own facts and of those that name it, and the journal entries on a thing."""

    own: list[Tenure]
    linked: list[Tenure]
    entries: list[Cited]


class Stories:
    """A story has only what its viewer can read, so it may differ from place to place."""

    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock

    async def of(self, viewer: Viewer, subject: Subject) -> Story:
        """Gather a subject's story."""
        return await self._db.read(lambda db: _story(db, places.scope(db, viewer), subject, self._clock()))

    async def person_called(self, viewer: Viewer, name: str) -> Subject | None:
        """Return the one person whom a name means, if it means nothing else."""
        (named,) = await self._db.read(lambda db: Web(db, places.scope(db, viewer), self._clock()).named_in([name]))
        subjects = {each.subject for each in named}
        return subjects.pop() if len(subjects) == 1 and not named[0].subject.shared else None


def _story(db: Db, scope: Scope, subject: Subject, now: datetime) -> Story:
    web = Web(db, scope, now)
    selves = list(dict.fromkeys(same for each in web.same_as(subject) for same in web.same_as(each)))
    naming = {fact.id: fact.claim.subject for each in selves for fact in web.naming(each, _MOST_LINKS)}
    others = [fact for other in set(naming.values()).difference(selves) for fact in web.versions(other)]
    names = [name for each in selves if each.about is About.THING for name in web.names_of(each)]
    entries = receipts.cite(db, scope, links.mentioning(db, scope, Kind.JOURNAL, names, _MOST_ENTRIES))
    own = [fact for each in selves for fact in web.versions(each)]
    return Story(
        [*tenures(own, now), *(Tenure((fact,), fact.claim.since or now) for fact in upcoming(own, now=now))],
        [tenure for tenure in tenures(others, now) if any(fact.id in naming for fact in tenure.versions)],
        [entry for entry in entries if isinstance(entry, Cited)],
    )
