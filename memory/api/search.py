"""Finding records for a viewer: a ranked page, all that a search finds, and whether a recall is still valid."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from memory.api.base import Operations
from memory.errors import MnemobotError
from memory.recall import listing, packing
from memory.recall.current_values import standing
from memory.recall.keywords import Term
from memory.recall.listing import ListingQuery, is_in_order, wordings
from memory.recall.ranking import is_relevant
from memory.records.audience import Scope
from memory.records.documents import same_title
from memory.records.entries import Kind, Question, Viewer
from memory.records.facts import Fact, Subject
from memory.records.results import Hit, Listing, Recalled
from memory.records.tools import SearchArguments
from memory.store import documents, facts, places, records
from memory.store.database import Db
from memory.store.listing import in_channel
from memory.store.search import SEARCHED, Filter
from memory.store.subjects import foremost
from memory.text.escaping import Labels, neutralise
from memory.text.secrets import storable
from memory.text.terms import words

_WITHIN = {
    "all": SEARCHED,
    "facts": (Kind.FACT,),
    "messages": (Kind.MESSAGE,),
    "journal": (Kind.JOURNAL,),
    "summaries": (Kind.SUMMARY,),
    "documents": (Kind.DOCUMENT,),
}
_MOST_TITLES = 30
# More versions than the first speaker's profile has space for, and than each other's has.
_FIRST_PROFILE, _OTHER_PROFILES = 40, 20


class UnclearSearchError(MnemobotError):
    """A search cannot be served as it stands. The text tells a model why."""


class Snapshot(NamedTuple):
    """How things stood just before a recall."""

    scope: Scope
    newest_fact: int


class Search(Operations):
    """Nothing here writes."""

    async def best(
        self, viewer: Viewer, question: Question, *, kind: Kind | None, author: str | None, limit: int, offset: int
    ) -> list[Hit]:
        """Return a page of the records that match, best first; or, for a question without text, newest first."""
        scope, question = await self._db.read(places.scope, viewer), replace(question, user=viewer.user)
        wanted = Filter((kind,) if kind else (), (author,) if author else ())
        return await self._parts.recaller.search(scope, question, wanted, limit, offset)

    async def everything(
        self,
        viewer: Viewer,
        given: SearchArguments,
        now: datetime,
        labels: Labels,
        *,
        but: Collection[int] = (),
        page_chars: int = ListingQuery.page_chars,
    ) -> Listing:
        """List and count all that a search finds `but` some records, or raise UnclearSearchError.

        Dates are read in the zone of `now`, and a name by the `labels` first. Where a period's messages are longer
        than `page_chars`, journal entries stand for them.
        """
        within = scope = await self._db.read(places.scope, viewer)
        if given.channel.strip() and not (within := await self._db.read(in_channel, scope, given.channel)).channels:
            raise UnclearSearchError("Nothing from a channel of that name is available here.")
        sought = storable(given.words).strip().strip("*")
        titled = given.document.strip() or (given.within == "documents" and not sought)
        document = await self._document(scope, given.document) if titled else 0
        wanted = Filter(
            _WITHIN["documents" if document else given.within],
            await self._people(viewer, scope, labels, storable(given.person)),
            _midnight(given.since, now.tzinfo, Filter.since),
            _midnight(given.until, now.tzinfo, Filter.until, days_after=1),
        )
        asked = ListingQuery(sought, wanted, within, now, document, frozenset(but), page_chars)
        found = await self._parts.recaller.everything(scope, asked)
        return replace(found, words=sought, read_whole=is_in_order(asked) or wanted.kinds == (Kind.FACT,))

    async def around(self, viewer: Viewer, record: int, now: datetime) -> Listing:
        """List a readable message or passage among its neighbours, or a summary with its sources."""
        return await self._read(viewer, listing.around, record, now)

    async def profiles(
        self, viewer: Viewer, subjects: Collection[Subject], now: datetime, first: Sequence[str] = ()
    ) -> list[Fact]:
        """List some subjects' values that hold for a viewer, or start later: the keys that come `first`, and more."""

        def load(db: Db, scope: Scope) -> list[Fact]:
            main, *others = subjects
            return foremost(db, scope, [main], _FIRST_PROFILE, first) + foremost(
                db, scope, others, _OTHER_PROFILES, first
            )

        return standing(await self._read(viewer, load), now) if subjects else []

    async def facts_among(self, hits: Sequence[Hit]) -> list[Fact]:
        """Load the facts among what a viewer has found."""
        return await self._db.read(facts.get, [hit.entry.id for hit in hits])

    async def snapshot(self, viewer: Viewer) -> Snapshot:
        """Note how things stand before a recall that may be used later."""
        return await self._read(viewer, lambda db, scope: Snapshot(scope, facts.newest(db)))

    async def still_valid(self, viewer: Viewer, before: Snapshot, recalled: Recalled) -> bool:
        """Tell whether a recall's audience and lines are the same, and no fact has come that a reply should know.

        Other news is no different from news that comes while the model writes.
        """
        entries = [hit.entry for hit in recalled.hits]
        ids = [entry.id for entry in entries]

        def holds(db: Db, scope: Scope) -> bool:
            if scope != before.scope or records.changed(db, entries):
                return False
            after = before.newest_fact
            return not facts.any_after(db, after, speaker=viewer.user, conversation=scope.conversation, beside=ids)

        return await self._read(viewer, holds)

    async def _people(self, viewer: Viewer, scope: Scope, labels: Labels, name: str) -> tuple[str, ...]:
        name = name.strip().lstrip("@")
        if name.casefold() in ("", "everyone", "all"):
            return ()
        if person := labels.person(name) or (name.casefold() in ("me", "speaker") and viewer.user):
            return (person,)
        if people := await self._parts.recaller.people(scope, name):
            return tuple(people)
        raise UnclearSearchError("Nobody of that name is known here. Try the name as words.")

    async def _document(self, scope: Scope, title: str) -> int:
        """Find the one document that a title means."""
        readable = await self._db.read(documents.readable, scope)
        exact = [each for each in readable if title.casefold() == each.name.casefold() or same_title(title, each.name)]
        found = exact[:1] or [each for each in readable if set(words(title)) <= set(words(each.name))]
        if len(found) == 1:
            return found[0].entry.id
        if not (found := found or readable):
            raise UnclearSearchError("No document is available here.")
        titles = "\n".join(f"- {neutralise(each.name)}" for each in found[:_MOST_TITLES])
        raise UnclearSearchError(
            f"Give a title as `document`. The newest of {len(found)}:\n<memory>\n{titles}\n</memory>"
        )


def excerpt(text: str, sought: str, max_chars: int) -> str:
    """Cut a long text to the stretch that has most of a search's words. Without words, the text stays whole."""
    wanted = [Term((term,), 1, found=True) for each in wordings(sought) for term in each] if text[max_chars:] else []
    return packing.excerpt(text, wanted, max_chars) if wanted else text


def bears_on_the_question(fact: Hit) -> bool:
    """Tell a recalled fact that was found for the question from one that came along as part of a profile."""
    return is_relevant(fact.signals) or fact.signals.get("link", 0) > 0


def _midnight(day: str, zone: tzinfo | None, otherwise: float, days_after: int = 0) -> float:
    if not day.strip():
        return otherwise
    try:
        return datetime.combine(date.fromisoformat(day.strip()[:10]) + timedelta(days_after), time(), zone).timestamp()
    except (ValueError, OverflowError):
        raise UnclearSearchError("Error: write dates as YYYY-MM-DD.") from None
