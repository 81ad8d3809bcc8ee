"""The first stage of recall: a few hundred records that are worth scoring exactly."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from memory.index.exact import Nearest
from memory.index.index import Index
from memory.recall import other_languages, runs
from memory.recall.earlier_questions import uninformative
from memory.recall.keywords import Term, match
from memory.recall.people import QuestionReader
from memory.recall.query_vector import NotEmbeddedError, QueryVector
from memory.recall.question import Query, Wants
from memory.recall.runs import Runs
from memory.records.audience import Scope
from memory.records.entries import Kind, Question, Viewer
from memory.store import places, search
from memory.store.chunks import VectorQuery
from memory.store.database import Database, Db, array
from memory.store.packing import Floats, cosines
from memory.store.search import NOTES, SEARCHED, Candidate, ChunkMembers, Filter

T = TypeVar("T")

ANY = Filter()
KEYWORD_HITS = 36
# The best keyword hits bring their neighbours.
HITS_WITH_NEIGHBOURS = 12
MESSAGE_CHUNKS = 28
# So many of the chunks' messages are kept: by their own similarity, that of the one before, and their author.
MEANING_HITS = 60
_FOLLOWED_SHARE = 0.4
_ASKED_BONUS = 0.2
_USUAL_SIMILARITY = 0.15
OTHER_CHUNKS = 8
# All that someone wrote is taken, with the messages on either side, if it is no more than this.
_FEW_MESSAGES = 12
_EITHER_SIDE = 3
# Where channels are named, so many keyword hits are still taken from anywhere.
_HITS_ELSEWHERE = 8
# People tell of a day's events for some time after it.
TOLD_WITHIN_SECONDS = 8 * 86400


@dataclass(frozen=True)
class Pool:
    """A query, and what was found for it."""

    query: Query
    terms: list[Term]
    # None if the stored vectors are another embedder's, or there are none.
    vector: Floats | None
    records: list[Candidate]
    runs: Runs = field(default_factory=Runs)
    # It has all that those asked about have written.
    whole_of_people: bool = False

    @classmethod
    def blank(cls, now: float) -> "Pool":
        """Return the pool of small talk, for which nothing is sought."""
        return cls(Query("", (), Wants(0), now), [], None, [])

    @cached_property
    def messages(self) -> list[Candidate]:
        return [row for row in self.records if row.episode]

    @cached_property
    def others(self) -> list[Candidate]:
        return [row for row in self.records if not row.episode]


class Found(NamedTuple):
    """A search under way. Work that needs only its keywords is best done first, while the query is being embedded.

    If that takes long, the two calls raise, and the work is done afresh in a later read.
    """

    by_keyword: Pool
    vector: Callable[[], Floats | None]
    whole: Callable[[], Pool]


@dataclass(frozen=True)
class _Begun:
    """The search by keyword is done, and the query is being embedded if there are vectors to compare it with."""

    scope: Scope
    # The part of it that is searched by meaning.
    within: Scope
    pool: Pool
    embedding: QueryVector | None
    probes: list[VectorQuery]
    # Those of them that are better asked outside the read.
    outside: list[VectorQuery]


class Finder:
    """Gathers candidates by keyword and by meaning, in one read if it can, since each change of thread costs time."""

    def __init__(self, db: Database, index: Index, reader: QuestionReader) -> None:
        self._db = db
        self._index = index
        self._reader = reader

    async def gather(
        self,
        seen_by: Scope | Viewer,
        question: Question,
        use: Callable[[Db, Scope, Found], T],
        wanted: Filter = ANY,
        depth: int = 1,
    ) -> T:
        """Find a question's candidates and `use` them within the last read. `depth` multiplies how many."""

        def finish(db: Db, scope: Scope, pool: Pool, vector: Callable[[], Floats | None], nearest: Nearest) -> T:
            return use(
                db, scope, Found(pool, vector, lambda: _by_meaning(db, scope, pool, vector(), nearest, wanted, depth))
            )

        def begin(db: Db) -> T | _Begun:
            scope = seen_by if isinstance(seen_by, Scope) else places.scope(db, seen_by)
            begun = self._begin(db, scope, question, wanted, depth)
            if begun.embedding and not begun.outside:
                nearest = self._index.store.search(db, begun.within, begun.probes)
                with suppress(NotEmbeddedError):
                    return finish(db, scope, begun.pool, begun.embedding.soon, nearest)
            return begun

        begun = await self._db.search(begin)
        if not isinstance(begun, _Begun):
            return begun
        scope, within, pool = begun.scope, begun.within, begun.pool
        vector = await begun.embedding.result() if begun.embedding else None
        if vector is None:
            unembedded = replace(pool, records=[row._replace(vector=None) for row in pool.records])
            return await self._db.search(finish, scope, unembedded, lambda: None, lambda _: [])
        probes, chunks = list(begun.probes), []
        for probe in begun.outside:
            if (found := await self._index.store.search_outside(within, vector, probe)) is not None:
                chunks += found
                probes.remove(probe)

        def end(db: Db) -> T:
            nearest = self._index.store.search(db, within, probes)
            return finish(db, scope, pool, lambda: vector, lambda _: chunks + nearest(vector))

        return await self._db.search(end)

    def _begin(self, db: Db, scope: Scope, question: Question, wanted: Filter, depth: int) -> _Begun:
        embedding, usable = None, self._index.usable(db)
        for query in self._reader.readings(db, scope, question):
            embedding = QueryVector(self._index.embedder, query, embedding) if usable else None
        if query.language and self._index.embedder.english_only:
            query = replace(query, unread=True)
        held = self._index.store.kinds(db, scope)
        within = replace(scope, channels=query.channels, whole=False) if query.channels else scope
        pool = _by_keyword(db, scope, within, query, wanted, depth, held)
        if depth == 1 and other_languages.is_small_talk(question.text, query, pool.records):
            return _Begun(scope, within, Pool.blank(query.now), None, [], [])
        probes = [one for one in _probes(query, wanted, depth) if not held.isdisjoint(one.kinds)]
        outside = [one for one in probes if self._index.store.is_for_outside(within, one)]
        return _Begun(scope, within, pool, embedding, probes, outside)


def _by_keyword(
    db: Db, scope: Scope, within: Scope, query: Query, wanted: Filter, depth: int, held: frozenset[str]
) -> Pool:
    terms, ranked = match(db, scope.workspace, query)
    ids, found, best = array(ranked), set(), set()
    filters = _narrowings(query, wanted)
    for narrowed in filters:
        hits = search.first_fitting(db, within, ids, narrowed, depth * KEYWORD_HITS // len(filters))
        found.update(hits)
        best.update(hits[: HITS_WITH_NEIGHBOURS // len(filters)])
    found |= search.around(db, sorted(best)) if best else set()
    if query.channels:
        found.update(search.first_fitting(db, scope, ids, wanted, _HITS_ELSEWHERE))
    if not query.terms and (filters[-1] != ANY or query.channels):
        found.update(search.newest_fitting(db, within, filters[-1], depth * KEYWORD_HITS))
    theirs = search.written_by(db, within, query.people, _FEW_MESSAGES + 1) if query.people else []
    if few := 0 < len(theirs) <= _FEW_MESSAGES:
        sides = search.stretches(db, {*theirs} - query.own, _EITHER_SIDE, _EITHER_SIDE).values()
        found.update(message for before, after in sides for message, _ in (*before, *after))
    others = tuple(kind for kind in wanted.kinds or SEARCHED if kind is not Kind.MESSAGE)
    if not held.isdisjoint(others):
        found.update(search.first_fitting(db, within, ids, replace(wanted, kinds=others), depth * OTHER_CHUNKS))
    return _with(db, scope, Pool(query, terms, None, [], whole_of_people=few), found, wanted)


def _by_meaning(
    db: Db, scope: Scope, pool: Pool, vector: Floats | None, nearest: Nearest, wanted: Filter, depth: int
) -> Pool:
    """Complete a pool with the likeliest members of the nearest chunks, and with the talk after the best matches."""
    if vector is not None:
        members = search.in_chunks(db, sorted({*nearest(vector)}), wanted.people or pool.query.people)
        pool = _with(db, scope, pool, _likeliest(members, vector, depth * MEANING_HITS), wanted)
    sifted = _sifted(pool, depth)
    onward = runs.follow(db, pool.query, pool.terms, vector, sifted.messages)
    if (grown := _with(db, scope, pool, {*onward.likeliest()}, wanted)) is not pool:
        sifted = _sifted(grown, depth)
    return replace(sifted, vector=vector, runs=onward)


def _with(db: Db, scope: Scope, pool: Pool, ids: set[int], wanted: Filter) -> Pool:
    """Load more records into a pool."""
    new = ids - pool.query.own - {row.id for row in pool.records}
    return replace(pool, records=pool.records + search.candidates(db, scope, sorted(new), wanted)) if new else pool


def _sifted(pool: Pool, depth: int) -> Pool:
    """Leave out earlier questions to the bot. A search, which goes deeper than a prompt's recall, keeps them."""
    idle = uninformative(pool.query, pool.records) if depth == 1 else ()
    return replace(pool, records=[row for row in pool.records if row.id not in idle]) if idle else pool


def _likeliest(members: ChunkMembers, vector: Floats, limit: int) -> set[int]:
    """Keep the messages that are most like the question or follow one that is, with those that the best follow."""
    ids = members.ids
    if len(ids) <= limit:
        return set(ids.tolist())
    similarity = cosines(members.vectors, vector)
    order = np.argsort(ids)
    place = order[np.searchsorted(ids[order], members.follows) % len(ids)]
    followed = np.where(ids[place] == members.follows, similarity[place], _USUAL_SIMILARITY)
    said = np.flatnonzero(members.is_message)
    best = said[np.argsort((similarity + _FOLLOWED_SHARE * followed + _ASKED_BONUS * members.by_people)[said])[::-1]]
    kept = (ids[best[:limit]], members.follows[best[: limit // 2]], ids[members.is_message == 0])
    return set(np.concatenate(kept).tolist())


def _narrowings(query: Query, wanted: Filter) -> list[Filter]:
    """Search everything wanted, then the people asked about, then those people in the period asked about."""
    filters = [wanted]
    if query.people and not wanted.people:
        filters.append(replace(wanted, people=query.people))
    if period := query.period:
        since, until = max(wanted.since, period.start), min(wanted.until, period.end + TOLD_WITHIN_SECONDS)
        filters.append(replace(filters[-1], since=since, until=until))
    return filters


def _probes(query: Query, wanted: Filter, depth: int) -> list[VectorQuery]:
    def probe(kinds: tuple[Kind, ...], limit: int, narrowed: Filter) -> VectorQuery:
        period = narrowed.since, narrowed.until
        kinds = tuple(kind for kind in kinds if kind in (wanted.kinds or SEARCHED))
        return VectorQuery(kinds, depth * limit, narrowed.people, None if period == (ANY.since, ANY.until) else period)

    filters = _narrowings(query, wanted)
    main = filters[bool(query.people and not wanted.people)]
    probes = [probe((Kind.MESSAGE,), MESSAGE_CHUNKS // (1 if each is main else 2), each) for each in filters]
    probes += [probe((Kind.FACT,), OTHER_CHUNKS, wanted), probe(NOTES, OTHER_CHUNKS, wanted)]
    if query.period:
        probes.append(probe(NOTES, OTHER_CHUNKS // 2, replace(filters[-1], people=wanted.people)))
    return [probe for probe in probes if probe.kinds]
