"""The facts that some messages may bear on, for whoever reads them for new ones.

This runs for all that is said, so it uses the vectors that the messages have already, and follows no names or links.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

import numpy as np

from memory.errors import MnemobotError
from memory.index.index import Index
from memory.recall.candidates import Pool
from memory.recall.keywords import match
from memory.recall.question import MAX_TERMS, Query, Wants
from memory.recall.ranking import rank_others
from memory.records.audience import Scope
from memory.records.entries import Entry, Kind
from memory.store import search
from memory.store.chunks import VectorQuery
from memory.store.database import Database, Db, array
from memory.store.packing import Floats, Ints, normalised, unpack
from memory.store.search import Filter
from memory.text.terms import terms

log = logging.getLogger(__name__)

SEARCH_CHARS = 700
MAX_SEARCHES = 12
HITS_PER_SEARCH = 10
# By keyword, and as many by meaning.
_CANDIDATES = 24
_FACTS = Filter((Kind.FACT,))


async def facts_like(db: Database, index: Index, scope: Scope, said: Sequence[Entry]) -> list[int]:
    """List readable versions: the best for each stretch of the messages, then the next best, and so on."""
    stretches = list(_stretches(said))
    vectors = await _vectors(db, index, stretches, said)
    postings: dict[str, Ints] = {}
    now = said[-1].time.timestamp() if said else 0
    # A read for each, so that a reply's never wait behind more than one.
    rankings = [await db.search(_search, index, scope, stretch, vectors, postings, now) for stretch in stretches]
    return list(dict.fromkeys(found for rank in zip_longest(*rankings) for found in rank if found))


def _stretches(said: Sequence[Entry]) -> Iterator[list[str]]:
    """Group short messages, and cut long ones."""
    size = max(SEARCH_CHARS, sum(len(message.text) for message in said) // MAX_SEARCHES + 1)
    stretch: list[str] = []
    for text in (message.text[at : at + size] for message in said for at in range(0, len(message.text), size)):
        if sum(map(len, stretch)) + len(text) > size:
            yield stretch
            stretch = []
        stretch.append(text)
    if stretch:
        yield stretch


async def _vectors(db: Database, index: Index, stretches: list[list[str]], said: Sequence[Entry]) -> dict[str, Floats]:
    """Give each text its vector, or none any if they could not be compared with the stored ones."""
    stored = await db.read(lambda db: search.vectors_of(db, [one.id for one in said]) if index.usable(db) else None)
    if stored is None:
        return {}
    vectors = {one.text: unpack([stored[one.id]])[0] for one in said if one.id in stored}
    lacking = [text for stretch in stretches for text in stretch if text not in vectors]
    try:
        return vectors | dict(zip(lacking, await index.embedder.embed(lacking) if lacking else (), strict=True))
    except MnemobotError as error:
        log.warning("Looking for held facts by keyword alone. %s", error)
        return {}


def _search(
    db: Db,
    index: Index,
    scope: Scope,
    texts: list[str],
    vectors: Mapping[str, Floats],
    postings: dict[str, Ints],
    now: float,
) -> list[int]:
    text = "\n".join(texts)
    query = Query(text, tuple(dict.fromkeys(terms(text)))[: 2 * MAX_TERMS], Wants(0), now)
    weighed, ranked = match(db, scope.workspace, query, postings)
    found, vector = set(search.first_fitting(db, scope, array(ranked), _FACTS, _CANDIDATES)), None
    if vectors:
        vector = normalised(np.sum([vectors[text] * len(text) ** 0.5 for text in texts], axis=0))
        chunks = index.store.search(db, scope, [VectorQuery(_FACTS.kinds, _CANDIDATES)])(vector)
        found.update(search.in_chunks(db, chunks, ()).ids.tolist())
    pool = Pool(query, weighed, vector, search.candidates(db, scope, sorted(found), _FACTS))
    return [row.id for row in rank_others(pool)][:HITS_PER_SEARCH]
