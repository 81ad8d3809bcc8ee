"""The journal, as people read and correct it, and what a member missed."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from memory.api.base import Operations, Parts
from memory.api.decisions import Decided, Decisions
from memory.errors import MnemobotError
from memory.records.entries import OPERATOR, Entry, Kind, Role, Viewer, Visibility
from memory.records.facts import Fact, Reason
from memory.records.pages import SHARED, ListFilter
from memory.records.rights import Rank
from memory.store import edits, endorsements, facts, listed_facts, listing, messages, places, records
from memory.store.database import Db
from memory.text.missed import Missed, sift
from memory.text.secrets import storable
from memory.write.gate import has_credential

MAX_ENTRY_CHARS = 3000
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
    decided: Decided
    # The other shared facts that others stated, and that still stand.
    changed: list[Fact]
    journal: list[int]
    messages: int


class Journal(Operations):
    """Entries are found through a viewer, and so under the audience rule."""

    def __init__(self, parts: Parts, decisions: Decisions) -> None:
        super().__init__(parts)
        self._decisions = decisions

    async def newest(self, viewer: Viewer, channel: str | None, *, limit: int, offset: int = 0) -> list[int]:
        """List a page of entries, of one channel or of all."""
        return (await self.having(viewer, channel, "", limit=limit, offset=offset))[0]

    async def having(
        self, viewer: Viewer, channel: str | None, words: str, *, limit: int, offset: int = 0
    ) -> tuple[list[int], int]:
        """List a page of the entries that have some words, and count them all."""
        return await self._read(viewer, listing.journal_page, channel, words, limit=limit, offset=offset)

    async def between(self, viewer: Viewer, wanted: ListFilter, *, limit: int, offset: int = 0) -> list[int]:
        """List a page of the entries of a filter's channel and period, newest first."""
        return await self._read(viewer, listing.journal_between, wanted, limit=limit, offset=offset)

    async def entry(self, viewer: Viewer, number: int) -> Entry:
        """Load an entry. One that the viewer cannot read does not exist."""
        found = await self._read(viewer, lambda db, scope: records.get(db, [number], scope))
        if not found or found[0].kind is not Kind.JOURNAL:
            raise MnemobotError(f"There is no journal entry {number}: /memory journal lists them.")
        return found[0]

    async def rewrite(self, viewer: Viewer, number: int, text: str) -> None:
        """Replace an entry's text, as an admin."""
        entry = await self.entry(viewer.as_admin(), number)
        if len(text) > MAX_ENTRY_CHARS:
            raise MnemobotError(f"That text is too long: use at most {MAX_ENTRY_CHARS:,} characters.")
        if (
            has_credential(text)
            or Reason.CREDENTIAL in (await self._parts.screen(Viewer(entry.place, ""), "summary", text)).found
        ):
            raise MnemobotError("That text holds a credential, which the journal never keeps: leave it out.")
        await self._db.write(edits.rewrite_by_id, entry.id, storable(text), self._clock())
        await self._parts.upkeep.empty_log()
        await self._audit_edit(viewer, f"edited journal entry {entry.id}", entry)

    async def delete(self, viewer: Viewer, number: int) -> None:
        """Erase an entry, as an admin. The messages that it summarised stay."""
        entry = await self.entry(viewer.as_admin(), number)
        await self._parts.erasure.records([entry.id])
        await self._audit_edit(viewer, "deleted a journal entry", entry)

    async def consolidate(self, viewer: Viewer, seconds: float) -> None:
        """Summarise the workspace's pending episodes now, as an admin. What is not done in time stays pending."""
        viewer.rank.require(Rank.APPOINTED)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._parts.writer.consolidate(viewer.place.workspace)
        await self._audit(viewer, "had everything summarised", wide=True)

    async def away_since(self, viewer: Viewer) -> datetime:
        """Guess since when the viewer has been away."""
        now = self._clock()
        last = await self._read(viewer, messages.last_spoke, viewer.user, now - _JUST_BACK)
        return max(last or now - _NEWCOMERS_ABSENCE, now - _LONGEST_ABSENCE)

    async def news(self, viewer: Viewer, since: datetime) -> News:
        """Find what the viewer missed. It is worked out from the stored records, so nothing of it outlives them."""
        scope = await self._db.read(places.scope, viewer)
        ids = await self._db.read(messages.since, scope, Kind.MESSAGE, since, MOST_MESSAGES)
        taken_back = await self._db.read(endorsements.reverted, ids)
        said = await self._db.read(records.get, [each for each in ids if each not in taken_back], scope)
        theirs = await self._db.read(messages.answered_of, said, viewer.user)
        names = {viewer.name, *(entry.author_name for entry in said if entry.author == viewer.user)}
        missed = await asyncio.to_thread(sift, said, viewer.user, names, theirs)

        def stated(db: Db) -> list[Fact]:
            wanted, span = ListFilter(since=since, about=SHARED), slice(MOST_MESSAGES)
            return listed_facts.page(db, scope, wanted, self._clock(), span, newest_first=True, only_of=None).items

        await self._parts.upkeep.list_facts()
        held = await self._db.read(stated)
        others = [f for f in held if f.claim.speaker != viewer.user and f.place.visibility is not Visibility.DM]
        sound = set(await self._db.read(endorsements.undoubted, scope.workspace, ids))
        talk = [entry for entry in said if entry.role is Role.PERSON and entry.id in sound]
        found = await self._decisions.among(viewer, others, talk)
        # A message that gave a fact is told as that fact, and so not at all once that has ended.
        told = await self._db.read(facts.quoted_by_shared, scope, [entry.id for entry in found.messages])
        told |= {each.id for each in missed.asked}
        stating = [entry for entry in found.messages if entry.id not in told and entry.author != viewer.user]
        missed = replace(
            missed,
            mentions=[entry for entry in missed.mentions if entry not in stating],
            open_questions=[entry for entry in missed.open_questions if entry not in stating],
        )
        changed = [fact for fact in others if fact not in found.facts]
        journal = await self._db.read(messages.since, scope, Kind.JOURNAL, since, _MOST_RECORDS)
        return News(missed, replace(found, messages=stating), changed, journal, len(ids))

    async def _audit_edit(self, viewer: Viewer, action: str, entry: Entry) -> None:
        await self._audit(
            viewer, "edited the journal in a file" if viewer.user == OPERATOR else action, place=entry.place
        )
