"""Catching a member up on the channels and threads that they can read."""

import asyncio
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from memory.clock import Clock
from memory.facts import Change, Fact
from memory.missed import Missed, sift
from memory.recall.standing import standing
from memory.records import Kind, Viewer
from memory.store import absence, facts, places, records
from memory.store.database import Database, Db

MOST_MESSAGES = 5000
_MOST_RECORDS = 200
# Saying hello on one's return must not end the absence.
_JUST_BACK = timedelta(hours=1)
_NEWCOMERS_ABSENCE = timedelta(days=7)
_LONGEST_ABSENCE = timedelta(days=30)


@dataclass(frozen=True)
class News:
    """All that happened since a time."""

    missed: Missed
    # The shared facts that others stated or ended, and that still stand so.
    decided: list[Fact]
    journal: list[int]
    messages: int


class Absence:
    """Everything is worked out from the stored records at each call, so nothing of it outlives them."""

    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock

    async def began(self, viewer: Viewer) -> datetime:
        """Guess since when the viewer has been away."""
        now = self._clock()
        last = await self._db.read(
            lambda db: absence.last_spoke(db, places.scope(db, viewer), viewer.user, now - _JUST_BACK)
        )
        return max(last or now - _NEWCOMERS_ABSENCE, now - _LONGEST_ABSENCE)

    async def news(self, viewer: Viewer, name: str, since: datetime) -> News:
        """Find what the viewer, who goes by `name`, missed."""
        scope = await self._db.read(places.scope, viewer)
        ids = await self._db.read(absence.since, scope, Kind.MESSAGE, since, MOST_MESSAGES)
        said = await self._db.read(records.get, ids, scope)
        theirs = await self._db.read(absence.answered_of, said, viewer.user)
        names = {name, *(entry.author_name for entry in said if entry.author == viewer.user)}
        missed = await asyncio.to_thread(sift, said, viewer.user, names, theirs)

        def stated(db: Db) -> tuple[list[Fact], list[Fact]]:
            new = facts.get(db, absence.since(db, scope, Kind.FACT, since, MOST_MESSAGES), scope)
            shared = [fact for fact in new if fact.claim.subject.shared]
            return shared, facts.of_subjects(db, scope, (fact.claim.subject for fact in shared))

        shared, versions = await self._db.read(stated)
        held = {fact.id for fact in standing(versions, self._clock())}
        decided = [
            fact
            for fact in shared
            if fact.claim.speaker != viewer.user and (fact.id in held or fact.claim.change is Change.RETRACT)
        ]
        quoted = {item.record for fact in shared for item in fact.claim.evidence}
        missed = replace(missed, decisions=[entry for entry in missed.decisions if entry.id not in quoted])
        journal = await self._db.read(absence.since, scope, Kind.JOURNAL, since, _MOST_RECORDS)
        return News(missed, decided, journal, len(said))
