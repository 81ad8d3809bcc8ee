"""Facts, as people view them."""

from dataclasses import replace
from functools import partial

from memory.api import timelines
from memory.api.base import Operations
from memory.api.timelines import Timeline
from memory.records.audience import Scope
from memory.records.entries import Viewer
from memory.records.facts import (
    About,
    Fact,
    Subject,
    holding,
    upcoming,
)
from memory.records.keys import normalise
from memory.records.pages import EVERYTHING, ListFilter, Page
from memory.records.rights import Rank
from memory.store import facts, handovers, listed_facts, places, proposals
from memory.store.database import Db


class FactLists(Operations):
    """Everything here is seen through a viewer, and so under the audience rule.

    A reply may draw on any readable fact, but only an admin is given another member's facts as a list.
    """

    async def history(self, viewer: Viewer, subject: Subject, key: str | None = None) -> list[Fact]:
        """List the readable versions of one of a subject's facts, or of all, oldest first."""
        chosen = None if key is None else normalise(key)
        return await self._read(viewer, facts.of_subjects, [subject], chosen)

    async def current(self, viewer: Viewer, subject: Subject, key: str | None = None) -> list[Fact]:
        """List the values that hold for this viewer."""
        return holding(await self.history(viewer, subject, key), now=self._clock())

    async def versions(self, viewer: Viewer, subject: Subject, key: str | None = None) -> list[Fact]:
        """Give the `history` as a list for the viewer to read."""
        if is_anothers(viewer, subject):
            viewer.rank.require(Rank.APPOINTED)
        return await self.history(viewer, subject, key)

    async def current_and_coming(self, viewer: Viewer, subject: Subject) -> list[Fact]:
        """List the values that hold for this viewer, and then those that are announced."""
        versions, now = await self.versions(viewer, subject), self._clock()
        return [*holding(versions, now=now), *upcoming(versions, now=now)]

    async def version(self, viewer: Viewer, number: int) -> Fact | None:
        """Load one version, if it is readable."""
        return next(iter(await self._read(viewer, lambda db, scope: facts.get(db, [number], scope))), None)

    async def timeline(
        self, viewer: Viewer, subject: Subject, *, limit: int | None = None, offset: int = 0, count_all: bool = True
    ) -> Timeline:
        """Gather what held when for a subject, or a page of that. A thing's name may turn out to be a person's.

        Without `count_all`, the total stops at one past the page, and a long timeline is read only that far.
        """
        span = slice(offset, None if limit is None else offset + limit)
        count_to = None if count_all or limit is None else span.stop + 1
        is_private = partial(is_anothers, viewer)
        return await self._read(viewer, timelines.gather, subject, self._clock(), span, is_private, count_to)

    async def reports(self, viewer: Viewer) -> list[Fact]:
        """List the readable versions that other members have stated about the viewer, held or not."""
        return [fact for fact in await self.history(viewer, Subject(About.PERSON, viewer.user)) if fact.claim.is_report]

    async def mentions(self, viewer: Viewer, subject: Subject, key: str | None = None) -> list[Fact]:
        """List all that `forget` can name: the readable versions, then the proposals that were never stored."""
        stored, proposed = await self._stored_and_proposed(viewer, subject, key)
        return [*stored, *proposed]

    async def _stored_and_proposed(
        self, viewer: Viewer, subject: Subject, key: str | None
    ) -> tuple[list[Fact], list[Fact]]:
        unstored = await self._read(viewer, _unstored, viewer.place.workspace, subject)
        proposed = [fact for fact in unstored if key is None or fact.claim.key == normalise(key)]
        return await self.history(viewer, subject, key), proposed

    async def shared(self, viewer: Viewer) -> list[Fact]:
        """List the values of shared facts that hold for this viewer, and then those that are announced."""
        versions = await self._read(viewer, facts.shared)
        return [*holding(versions, now=self._clock()), *upcoming(versions, now=self._clock())]

    async def page(
        self,
        viewer: Viewer,
        wanted: ListFilter = EVERYTHING,
        *,
        limit: int,
        offset: int = 0,
        newest_first: bool = False,
        count_all: bool = True,
    ) -> Page[Fact]:
        """Load a page of the values that hold or are announced, by subject and key, and count them.

        Without `count_all`, the total may stop at one past the page.
        """
        if wanted.subject and is_anothers(viewer, wanted.subject):
            viewer.rank.require(Rank.APPOINTED)
        await self._parts.upkeep.list_facts()
        span, only_of = slice(offset, offset + limit), None if viewer.is_admin else viewer.user
        count_to = None if count_all else span.stop + 1
        listed = partial(listed_facts.page, newest_first=newest_first, only_of=only_of, count_to=count_to)
        now = self._clock()
        return await self._read(viewer, lambda db, scope: _loaded(db, scope, listed(db, scope, wanted, now, span)))

    async def page_to_moderate(self, viewer: Viewer, wanted: ListFilter, span: slice, count_to: int) -> Page[Fact]:
        """Load, for an admin, a page of what holds in the channels that they can read, newest first.

        With a filter, a total of `count_to` or more means at least so many.
        """
        viewer.rank.require(Rank.APPOINTED)
        await self._parts.upkeep.list_facts()

        def load(db: Db, scope: Scope) -> Page[Fact]:
            # What they said of themselves where they can no longer read is for their own list.
            within, now = replace(scope, own=""), self._clock()
            found = listed_facts.page(db, within, wanted, now, span, newest_first=True, only_of=None, count_to=count_to)
            return _loaded(db, within, found)

        return await self._read(viewer, load)

    async def things(self, viewer: Viewer, part: str, limit: int) -> list[str]:
        """List the things of which something holds, and whose names have `part`, in lower case."""
        await self._parts.upkeep.list_facts()
        return await self._read(viewer, listed_facts.things, part, limit, self._clock())

    async def keys(
        self, viewer: Viewer, subject: Subject, part: str, limit: int, *, erasable: bool = False
    ) -> list[str]:
        """List the keys of a subject's `versions` that have `part`; if `erasable`, those of its proposals too."""
        if is_anothers(viewer, subject):
            viewer.rank.require(Rank.APPOINTED)
        stored = await self._read(viewer, facts.keys_of, subject, part, limit)
        proposed = await self._read(viewer, facts.keys_of, subject, part, limit, proposed=True) if erasable else []
        return sorted({*stored, *proposed}, key=lambda key: (not key.replace("_", " ").startswith(part), key))[:limit]


def is_anothers(viewer: Viewer, subject: Subject) -> bool:
    """Tell whether a subject is another member, and the viewer no admin."""
    return not (subject.shared or viewer.is_admin or subject.id == viewer.user)


def _unstored(db: Db, scope: Scope, workspace: str, subject: Subject) -> list[Fact]:
    """Give the proposals that waited or were refused as versions, which is how erasure takes them."""
    own = not subject.shared and subject.id == scope.own
    workspaces = places.workspaces(db) if own and scope.at_home else [workspace]
    proposed = [one for name in workspaces for one in proposals.everywhere(db, places.workspace_id(db, name), subject)]
    proposed = [one for one in proposed if one.verdict.claim.key and not one.verdict.kept]
    proposed = [one for one in proposed if not handovers.is_handed_over(one)]
    readable = {one.id for one in proposals.get(db, [one.id for one in proposed], scope)}
    return [
        Fact(one.id, one.verdict.claim, one.place, 0, one.judged, one.trigger)
        for one in proposed
        if one.id in readable or (own and one.verdict.claim.speaker == scope.own)
    ]


def _loaded(db: Db, scope: Scope, listed: Page[int]) -> Page[Fact]:
    loaded = {fact.id: fact for fact in facts.get(db, listed.items, scope)}
    return Page([loaded[id_] for id_ in listed.items if id_ in loaded], listed.total)
