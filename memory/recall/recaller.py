"""Finds what bears on a question."""

from collections.abc import Collection
from datetime import datetime

from memory.audience import Scope
from memory.index.index import Index
from memory.recall import choosing
from memory.recall.candidates import Finder, Pool
from memory.recall.query import Query, is_small_talk
from memory.recall.results import Hit, Recalled
from memory.records import Kind, Question, Viewer
from memory.store import places, records, search
from memory.store.database import Database, Db
from memory.store.search import Filter

# Every page of a search is cut from one ranking, which goes this many times deeper than recall's.
_SEARCH_DEPTH = 3


class Recaller:
    """Recalls and searches within a scope."""

    def __init__(self, db: Database, index: Index) -> None:
        self._db = db
        self._finder = Finder(db, index)

    async def recall(self, viewer: Viewer, question: Question) -> Recalled:
        """Return the block of memory for a question. For small talk, that is the asker's facts at most."""

        def pack(db: Db, scope: Scope, pool: Pool) -> Recalled:
            return choosing.block(db, scope, question, pool)

        if is_small_talk(question.text):
            blank = Pool(Query.blank(question), [], None, [])
            return await self._db.read(lambda db: pack(db, places.scope(db, viewer), blank))
        return await self._finder.gather(viewer, question, pack)

    async def search(
        self,
        scope: Scope,
        question: Question,
        *,
        kinds: Collection[Kind] | None = None,
        author: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 10,
        offset: int = 0,
    ) -> list[Hit]:
        """Return a page of the records that match, best first; or, for a question without text, newest first.

        The keyword arguments are strict, whereas people and dates in the text only rank. Of facts, only those that
        hold are found, unless the text asks about the past.
        """
        wanted = Filter(
            tuple(kinds or ()),
            (author,) if author else (),
            since.timestamp() if since else Filter.since,
            until.timestamp() if until else Filter.until,
        )
        if not question.text.strip():
            return await self._db.read(_newest, scope, question, wanted, limit, offset)

        def cut(db: Db, scope: Scope, pool: Pool) -> list[Hit]:
            return choosing.page(db, scope, question, pool, slice(offset, offset + limit))

        return await self._finder.gather(scope, question, cut, wanted, _SEARCH_DEPTH)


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
