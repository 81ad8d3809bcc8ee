"""Finds what bears on a question."""

from collections.abc import Sequence

from memory.index.index import Index
from memory.recall import choosing, listing, related
from memory.recall.candidates import Finder, Found, Pool
from memory.recall.listing import ListingQuery
from memory.recall.people import QuestionReader
from memory.recall.question import is_small_talk
from memory.records.audience import Scope
from memory.records.entries import Entry, Question, Viewer
from memory.records.memos import Memo
from memory.records.results import Hit, Listing, Recalled
from memory.store import places, records, search
from memory.store.database import Database, Db
from memory.store.packing import unpack
from memory.store.search import Filter
from memory.text.terms import terms

# Every page of a search is cut from one ranking, which goes this many times deeper than recall's.
_SEARCH_DEPTH = 3
_MOST_RANKED = 100
MOST_LESSONS = 3
# What a lesson's closeness in meaning, and its share of the question's words, must add up to.
_RETURNS = 0.5
_WORDS_WEIGHT = 0.6
# Every lesson has these.
_FRAME = frozenset(terms("ask question next time use say tell please always never"))


class Recaller:
    """Recalls and searches within a scope."""

    def __init__(self, db: Database, index: Index) -> None:
        self._db = db
        self._index = index
        self._reader = QuestionReader()
        self._finder = Finder(db, index, self._reader)

    async def recall(self, viewer: Viewer, question: Question) -> Recalled:
        """Return the block of memory for a question. For small talk, that is the asker's facts at most."""

        def pack(db: Db, scope: Scope, found: Found) -> Recalled:
            return choosing.block(db, scope, question, found)

        if is_small_talk(question.text):
            blank = Pool.blank(question.time.timestamp())
            return await self._db.read(
                lambda db: pack(db, places.scope(db, viewer), Found(blank, lambda: None, lambda: blank))
            )
        return await self._finder.gather(viewer, question, pack)

    async def search(self, scope: Scope, question: Question, wanted: Filter, limit: int, offset: int = 0) -> list[Hit]:
        """Return a page of the records that match, best first; or, for a question without text, newest first.

        The filter is strict, whereas people and dates in the text only rank. Of facts, only those that
        hold are found, unless the text asks about the past.
        """
        if not question.text.strip():
            return await self._db.read(_newest, scope, question, wanted, limit, offset)

        def cut(db: Db, scope: Scope, found: Found) -> list[Hit]:
            return choosing.page(db, scope, question, found, slice(offset, offset + limit))

        return await self._finder.gather(scope, question, cut, wanted, _SEARCH_DEPTH)

    async def everything(self, scope: Scope, asked: ListingQuery) -> Listing:
        """List and count all that a search finds."""
        question = Question(asked.words, asked.now, present=asked.but)

        def best(db: Db, within: Scope, found: Found) -> list[int]:
            return [hit.entry.id for hit in choosing.page(db, within, question, found, slice(_MOST_RANKED))]

        ranked = (
            await self._finder.gather(asked.within, question, best, asked.wanted, _SEARCH_DEPTH) if asked.words else []
        )
        return await self._db.search(listing.everything, scope, asked, ranked)

    async def facts_like(self, scope: Scope, said: Sequence[Entry]) -> list[int]:
        """List the facts that some messages may bear on, best first."""
        return await related.facts_like(self._db, self._index, scope, said)

    async def people(self, scope: Scope, name: str) -> list[str]:
        """List those whom a name may mean, as far as a scope may know."""
        return await self._db.search(self._reader.people, scope, name)


def _newest(db: Db, scope: Scope, question: Question, wanted: Filter, limit: int, offset: int) -> list[Hit]:
    ended: set[int] = set()
    while True:
        ids = search.newest_fitting(db, scope, wanted, offset + limit + len(ended))
        found = choosing.ended_facts(db, scope, ids, question.time)
        if found <= ended:
            break
        ended |= found
    page = [record for record in ids if record not in ended][offset : offset + limit]
    return [Hit(entry, 0) for entry in reversed(records.get(db, page, scope))]


async def returning(db: Database, index: Index, lessons: Sequence[Memo], question: str) -> list[Memo]:
    """Pick, from lessons that a viewer may see, those whose situation a question resembles. The best is last."""
    if not lessons or is_small_talk(question):
        return []
    ids = [lesson.entry.id for lesson in lessons]
    stored = await db.read(lambda db: search.vectors_of(db, ids) if index.usable(db) else {})
    fresh = [lesson.entry for lesson in lessons if lesson.entry.id not in stored][-MOST_LESSONS:]
    asked, *embedded = await index.embedder.embed([question, *(entry.text for entry in fresh)])
    vectors = {id_: unpack([vector])[0] for id_, vector in stored.items()}
    vectors |= {entry.id: vector for entry, vector in zip(fresh, embedded, strict=True)}
    words = set(terms(question)) - _FRAME

    def score(lesson: Memo) -> float:
        shared = len(words.intersection(terms(lesson.entry.text))) / max(len(words), 1)
        return _WORDS_WEIGHT * shared + (float(vectors[lesson.entry.id] @ asked) if lesson.entry.id in vectors else 0)

    return sorted((lesson for lesson in lessons if score(lesson) >= _RETURNS), key=score)[-MOST_LESSONS:]
