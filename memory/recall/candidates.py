"""The first stage of recall: a few hundred records that are worth scoring exactly."""

import asyncio
import logging
from dataclasses import dataclass, replace

import numpy as np

from memory.audience import Scope
from memory.errors import MnemobotError
from memory.index.cache import Probe
from memory.index.index import IN_CHROMA, Index
from memory.index.quantise import Floats, normalised, unpack
from memory.recall.matching import Term, match
from memory.recall.query import Query
from memory.records import Kind
from memory.store import search
from memory.store.database import Database, Db, array
from memory.store.search import Candidate, Filter, Member

log = logging.getLogger(__name__)

KEYWORD_HITS = 60
# The best keyword hits bring their neighbours.
HITS_WITH_NEIGHBOURS = 20
MESSAGE_WINDOWS = 40
MEANING_HITS = 90
_FOLLOWED_SHARE = 0.4
_ASKED_BONUS = 0.2
_USUAL_LIKENESS = 0.15
OTHER_WINDOWS = 8
# People tell of a day's events for some time after it.
TOLD_WITHIN_SECONDS = 8 * 86400
_EARLIER_SHARE = 0.7


@dataclass(frozen=True)
class Pool:
    """A query, and what was found for it."""

    query: Query
    terms: list[Term]
    # None if the stored vectors are another embedder's, or there are none.
    vector: Floats | None
    records: list[Candidate]

    @property
    def messages(self) -> list[Candidate]:
        return [row for row in self.records if row.kind == Kind.MESSAGE]


@dataclass(frozen=True)
class _ByKeyword:
    terms: list[Term]
    records: list[Candidate]
    has_journal: bool


class Finder:
    """Gathers candidates by keyword and by meaning."""

    def __init__(self, db: Database, index: Index) -> None:
        self._db = db
        self._index = index

    async def gather(self, scope: Scope, query: Query, wanted: Filter, *, embedded: bool, depth: int = 1) -> Pool:
        """Find a query's candidates. `depth` multiplies how many, and `embedded` says that there are vectors to use."""
        by_keyword, vector = await asyncio.gather(
            self._db.read(self._by_keyword, scope, query, wanted, depth), self._embed(query, embedded=embedded)
        )
        if vector is None:
            return Pool(query, by_keyword.terms, None, [row._replace(vector=None) for row in by_keyword.records])
        probes = _probes(query, wanted, depth)
        windows: list[int] = []
        for probe in probes[:]:
            if by_keyword.has_journal and set(probe.kinds) <= set(IN_CHROMA):
                found = await self._index.nearest_in_chroma(scope, vector, probe)
                if found is not None:
                    windows += found
                    probes.remove(probe)

        def by_meaning(db: Db) -> list[Candidate]:
            members = search.in_windows(db, {*windows, *self._index.nearest(db, scope, vector, probes)})
            likely = _likeliest(members, vector, wanted.people or query.people, depth * MEANING_HITS)
            return search.candidates(db, scope, sorted(likely - {row.id for row in by_keyword.records}), wanted)

        return Pool(query, by_keyword.terms, vector, by_keyword.records + await self._db.read(by_meaning))

    async def _embed(self, query: Query, *, embedded: bool) -> Floats | None:
        if not embedded:
            return None
        try:
            own, *earlier = await self._index.embedder.embed([query.text, *filter(None, [query.earlier_text])])
        except MnemobotError as error:
            log.warning("Recalling by keyword alone. %s", error)
            return None
        return normalised(own + _EARLIER_SHARE * earlier[0]) if earlier else own

    def _by_keyword(self, db: Db, scope: Scope, query: Query, wanted: Filter, depth: int) -> _ByKeyword:
        terms, ranked = match(db, scope.workspace, query)
        ids, found = array(ranked), set()
        filters = _narrowings(query, wanted)
        for narrowed in filters:
            hits = search.first_fitting(db, scope, ids, narrowed, depth * KEYWORD_HITS // len(filters))
            found |= {*hits, *search.around(db, hits[: HITS_WITH_NEIGHBOURS // len(filters)])}
        if not query.terms and filters[-1] != Filter():
            found.update(search.newest_fitting(db, scope, filters[-1], depth * KEYWORD_HITS))
        others = tuple(kind for kind in wanted.kinds or Kind if kind is not Kind.MESSAGE)
        if others and self._index.holds(db, scope, others):
            found.update(search.first_fitting(db, scope, ids, replace(wanted, kinds=others), depth * OTHER_WINDOWS))
        rows = search.candidates(db, scope, sorted(found), wanted)
        return _ByKeyword(terms, rows, self._index.holds(db, scope, IN_CHROMA))


def _likeliest(members: list[Member], vector: Floats, people: tuple[str, ...], limit: int) -> set[int]:
    """Keep the messages that are most like the question or follow one that is, with those that they follow."""
    said = [member for member in members if member.is_message]
    if len(said) <= limit:
        return {member.id for member in members}
    likeness = (unpack([one.vector for one in said]) @ vector).tolist()
    by_id = {one.id: own for one, own in zip(said, likeness, strict=True)}
    promise = [
        own + _FOLLOWED_SHARE * by_id.get(one.follows, _USUAL_LIKENESS) + _ASKED_BONUS * (one.author in people)
        for one, own in zip(said, likeness, strict=True)
    ]
    best = [said[place] for place in np.argsort(promise)[-limit:].tolist()]
    others = [member for member in members if not member.is_message]
    return {one.id for one in (*best, *others)} | {one.follows for one in best[limit // 2 :]}


def _narrowings(query: Query, wanted: Filter) -> list[Filter]:
    """Search everything wanted, then the people asked about, then those people in the period asked about."""
    filters = [wanted]
    if query.people and not wanted.people:
        filters.append(replace(wanted, people=query.people))
    if period := query.period:
        since, until = max(wanted.since, period.start), min(wanted.until, period.end + TOLD_WITHIN_SECONDS)
        filters.append(replace(filters[-1], since=since, until=until))
    return filters


def _probes(query: Query, wanted: Filter, depth: int) -> list[Probe]:
    def probe(kinds: tuple[Kind, ...], limit: int, narrowed: Filter) -> Probe:
        period = (
            None
            if (narrowed.since, narrowed.until) == (Filter.since, Filter.until)
            else (narrowed.since, narrowed.until)
        )
        return Probe(
            tuple(kind for kind in kinds if kind in (wanted.kinds or Kind)), depth * limit, narrowed.people, period
        )

    filters = _narrowings(query, wanted)
    main = filters[bool(query.people and not wanted.people)]
    probes = [probe((Kind.MESSAGE,), MESSAGE_WINDOWS // (1 if each is main else 2), each) for each in filters]
    probes += [probe((Kind.FACT,), OTHER_WINDOWS, wanted), probe(IN_CHROMA, OTHER_WINDOWS, wanted)]
    if query.period:
        probes.append(probe(IN_CHROMA, OTHER_WINDOWS // 2, replace(filters[-1], people=wanted.people)))
    return [probe for probe in probes if probe.kinds]
