"""The journal, as people read and correct it, and what a member missed."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from memory.api.base import Operations, Parts
from memory.api.decisions import Decisions
from memory.errors import MnemobotError
from memory.records.audience import Scope
from memory.records.entries import OPERATOR, Entry, Kind, Role, Viewer
from memory.records.facts import Reason
from memory.records.pages import SHARED, ListFilter
from memory.records.rights import Rank
from memory.store import edits, endorsements, facts, listed_facts, listing, messages, records
from memory.store.database import Db
from memory.text.missed import Heard, sift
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
    """All that happened since a time, as the ids of readable records. Each list is newest first."""

    asked: list[int]
    decisions: list[int]
    open_questions: list[int]
    # The other shared facts that others stated, and that still stand.
    updates: list[int]
    mentions: list[int]
    journal: list[int]
    messages: int
    # False if the model was needed for the decisions, and could not be asked.
    judged: bool


class _Period(NamedTuple):
    said: list[Heard]
    # Those of people that are not in doubt.
    sound: set[int]
    # The member's own messages to which they reply.
    theirs: set[str]
    # The time, id and value of each.
    facts: list[tuple[float, int, str]]
    journal: list[int]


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
        await self._parts.upkeep.list_facts()
        period = await self._read(viewer, _period, viewer.user, since, self._clock())
        said = period.said
        names = {viewer.name, *(each.author_name for each in said if each.author == viewer.user)}
        missed = await asyncio.to_thread(sift, said, viewer.user, names, period.theirs)
        talk = {each.id: each.text for each in said if each.id in period.sound}
        found = await self._decisions.among(viewer, {id_: value for _, id_, value in period.facts}, talk)
        # A message that gave a fact is told as that fact, and so not at all once that has ended.
        told = await self._read(viewer, facts.quoted_by_shared, found.messages) if found.messages else set()
        stating = found.messages - told - {each.id for each in missed.asked}
        stated = [each for each in said if each.id in stating and each.author != viewer.user]
        decided = [(time, id_) for time, id_, _ in period.facts if id_ in found.facts]
        decided += [(each.time, each.id) for each in stated]
        listed = {record for _, record in decided}
        return News(
            asked=[each.id for each in reversed(missed.asked)],
            decisions=[record for _, record in sorted(decided, reverse=True)],
            open_questions=[each.id for each in reversed(missed.open_questions) if each.id not in listed],
            updates=[id_ for _, id_, _ in period.facts if id_ not in listed],
            mentions=[each.id for each in reversed(missed.mentions) if each.id not in listed],
            journal=period.journal,
            messages=len(said),
            judged=found.judged,
        )

    async def _audit_edit(self, viewer: Viewer, action: str, entry: Entry) -> None:
        await self._audit(
            viewer, "edited the journal in a file" if viewer.user == OPERATOR else action, place=entry.place
        )


def _period(db: Db, scope: Scope, member: str, since: datetime, now: datetime) -> _Period:
    said, by_a_person = messages.heard(db, scope, since, MOST_MESSAGES), Role.PERSON.value
    wanted, span = ListFilter(since=since, about=SHARED), slice(MOST_MESSAGES)
    held = listed_facts.page(db, scope, wanted, now, span, newest_first=True, only_of=None).items
    return _Period(
        said,
        set(endorsements.undoubted(db, scope.workspace, [each.id for each in said if each.role == by_a_person])),
        messages.answered_of(db, [each.id for each in said if each.reply_to], member),
        facts.by_others(db, scope, held, member),
        messages.since(db, scope, Kind.JOURNAL, since, _MOST_RECORDS),
    )
