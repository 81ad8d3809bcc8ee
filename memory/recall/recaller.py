"""Finds what bears on a question."""

from collections.abc import Collection
from datetime import datetime

from memory.audience import Scope
from memory.facts import About, Subject, holding
from memory.index.index import Index
from memory.recall.quoting import neutralise, plain_name
from memory.recall.results import Hit, Recalled
from memory.records import Kind, Question
from memory.store import facts, keywords, records
from memory.store.database import Database, Db
from memory.terms import terms


class Recaller:
    """Recalls and searches within a scope."""

    def __init__(self, db: Database, index: Index) -> None:
        self._db = db
        self._index = index

    async def recall(self, scope: Scope, question: Question) -> Recalled:
        """Return the block of memory for a question."""
        versions = await self._db.read(facts.of_subjects, scope, [Subject(About.PERSON, question.user)])
        held = await self._db.read(records.get, [fact.id for fact in holding(versions, now=question.time)])
        found = await self.search(scope, question, kinds=(Kind.MESSAGE, Kind.JOURNAL), limit=40)
        lines, hits = "", []
        for hit in [*(Hit(entry, 0) for entry in held), *found]:
            entry = hit.entry
            line = f"{entry.time:%Y-%m-%d} {plain_name(entry.author_name)}: {neutralise(entry.text)}\n"
            if entry.id not in question.present and len(lines + line) <= question.max_chars:
                lines += line
                hits.append(hit)
        return Recalled(lines.rstrip(), tuple(hits))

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
        """Return a page of the records that match, best first."""
        return [
            hit
            for hit in await self._db.read(_by_keyword, scope, question.text)
            if (kinds is None or hit.entry.kind in kinds)
            and author in (None, hit.entry.author)
            and (since is None or hit.entry.time >= since)
            and (until is None or hit.entry.time < until)
        ][offset : offset + limit]


def _by_keyword(db: Db, scope: Scope, text: str) -> list[Hit]:
    scores: dict[int, float] = {}
    for term in set(terms(text)):
        found = keywords.holding_all(db, scope.workspace, term)
        for record in found:
            scores[record] = scores.get(record, 0) + len(found) ** -0.5
    hits = [Hit(entry, scores[entry.id], {"words": scores[entry.id]}) for entry in records.get(db, scores, scope)]
    return sorted(hits, key=lambda hit: -hit.score)
