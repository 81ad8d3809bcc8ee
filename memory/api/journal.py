"""The journal, as people read and correct it."""

import asyncio
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from memory.api.upkeep import Upkeep
from memory.clock import Clock
from memory.errors import MnemobotError
from memory.recall.standing import standing
from memory.records.entries import Entry, Kind, Viewer
from memory.records.facts import Change, Fact
from memory.records.reasons import Reason
from memory.store import edits, facts, listing, messages, places, records
from memory.store.database import Database, Db
from memory.text.missed import Missed, sift
from memory.text.secrets import storable
from memory.write.gate import has_credential
from memory.write.reader import Screen

MAX_ENTRY_CHARS = 3000
MOST_MESSAGES = 5000
_MOST_RECORDS = 200
# Saying hello on one's return must not end the absence.
_JUST_BACK = timedelta(hours=1)
_NEWCOMERS_ABSENCE = timedelta(days=7)
_LONGEST_ABSENCE = timedelta(days=30)


class Journal:
    """Entries are found through a viewer, and so under the audience rule."""

    def __init__(self, db: Database, upkeep: Upkeep, screen: Screen, clock: Clock) -> None:
        self._screen = screen
        self._db = db
        self._upkeep = upkeep
        self._clock = clock

    async def newest(self, viewer: Viewer, channel: str | None, *, limit: int, offset: int = 0) -> list[int]:
        """List a page of entries, of one channel or of all."""
        return await self._db.read(
            lambda db: listing.journal_page(db, places.scope(db, viewer), channel, limit=limit, offset=offset)
        )

    async def entry(self, viewer: Viewer, number: int) -> Entry:
        """Load an entry. One that the viewer cannot read does not exist."""
        found = await self._db.read(lambda db: records.get(db, [number], places.scope(db, viewer)))
        if not found or found[0].kind is not Kind.JOURNAL:
            raise MnemobotError(f"There is no journal entry {number}: /memory journal lists them.")
        return found[0]

    async def rewrite(self, entry: Entry, text: str) -> None:
        """Replace an entry's text."""
        if len(text) > MAX_ENTRY_CHARS:
            raise MnemobotError(f"That text is too long: use at most {MAX_ENTRY_CHARS:,} characters.")
        if (
            has_credential(text)
            or Reason.CREDENTIAL in (await self._screen(Viewer(entry.place, ""), "summary", text)).found
        ):
            raise MnemobotError("That text holds a credential, which the journal never keeps: leave it out.")
        await self._db.write(edits.rewrite_by_id, entry.id, storable(text), self._clock())
        await self._upkeep.empty_log()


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
            lambda db: messages.last_spoke(db, places.scope(db, viewer), viewer.user, now - _JUST_BACK)
        )
        return max(last or now - _NEWCOMERS_ABSENCE, now - _LONGEST_ABSENCE)

    async def news(self, viewer: Viewer, name: str, since: datetime) -> News:
        """Find what the viewer, who goes by `name`, missed."""
        scope = await self._db.read(places.scope, viewer)
        ids = await self._db.read(messages.since, scope, Kind.MESSAGE, since, MOST_MESSAGES)
        said = await self._db.read(records.get, ids, scope)
        theirs = await self._db.read(messages.answered_of, said, viewer.user)
        names = {name, *(entry.author_name for entry in said if entry.author == viewer.user)}
        missed = await asyncio.to_thread(sift, said, viewer.user, names, theirs)

        def stated(db: Db) -> tuple[list[Fact], list[Fact]]:
            new = facts.get(db, messages.since(db, scope, Kind.FACT, since, MOST_MESSAGES), scope)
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
        journal = await self._db.read(messages.since, scope, Kind.JOURNAL, since, _MOST_RECORDS)
        return News(missed, decided, journal, len(said))
