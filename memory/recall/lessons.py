"""Which lessons a question brings back."""

from collections.abc import Sequence

from memory.index.index import Index
from memory.recall.question import is_small_talk
from memory.records.memos import Memo
from memory.store import search
from memory.store.database import Database
from memory.store.packing import unpack
from memory.text.terms import terms

MOST_LESSONS = 3
# What a lesson's closeness in meaning, and its share of the question's words, must add up to.
_RETURNS = 0.5
_WORDS_WEIGHT = 0.6
# Every lesson has these.
_FRAME = frozenset(terms("ask question next time use say tell please always never"))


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
