"""A pool's messages as columns."""

import numpy as np

from memory.index.quantise import Floats, Ints, unpack
from memory.index.traits import Trait, traits_of
from memory.recall.candidates import Pool
from memory.recall.query import Wants
from memory.records import Role

# BM25's saturation and length penalty, and the length in characters that is not penalised.
_K1, _B, _USUAL_CHARS = 0.9, 0.4, 200


class Table:
    """What the signals are worked out from. The pool must have a message."""

    def __init__(self, pool: Pool) -> None:
        rows = self.rows = pool.messages
        self.query, self.terms = pool.query, pool.terms
        self.time = np.array([row.time for row in rows])
        self.chars = np.array([len(row.text) for row in rows])
        self.episode = np.unique([row.episode for row in rows], return_inverse=True)[1]
        self.author = np.array([hash(row.author) for row in rows])
        self.asked = self.by(pool.query.people)
        self.bot = np.array([row.role == Role.ASSISTANT for row in rows], float)
        self._traits = np.array([traits_of(row.text) if row.traits is None else row.traits for row in rows])
        # Each term's share of the weight of those that the workspace has.
        self.shares = np.array([term.weight * term.found for term in pool.terms])
        self.shares /= max(self.shares.sum(), 1e-9)
        counts = self._counts()
        self.held = counts > 0
        self.bm25 = (
            counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * self.chars / _USUAL_CHARS)[:, None]) @ self.shares
        )
        self.vectors, self.likeness = self._likeness(pool.vector)
        # The row that each row follows, and the first that follows it; -1 where the pool has none.
        place = {row.id: number for number, row in enumerate(rows)}
        self.before: Ints = np.array([place.get(row.follows, -1) for row in rows])
        after, newest_first = np.full(len(rows) + 1, -1), np.argsort(-self.time)
        after[self.before[newest_first]] = newest_first
        self.after: Ints = after[:-1]

    def by(self, people: tuple[str, ...]) -> Floats:
        return (self.author[:, None] == np.array([hash(person) for person in people], int)).any(axis=1).astype(float)

    def has(self, trait: Trait) -> Floats:
        return (self._traits & trait.value != 0).astype(float)

    def wants(self, want: Wants) -> float:
        return float(want in self.query.wants)

    def _counts(self) -> Floats:
        counts = np.zeros((len(self.rows), len(self.terms)))
        texts = [row.terms for row in self.rows]
        for column, term in enumerate(self.terms):
            for needle in (f" {spelling} " for spelling in term.spellings if term.found):
                counts[:, column] += [text.count(needle) for text in texts]
        return counts

    def _likeness(self, vector: Floats | None) -> tuple[Floats, Floats]:
        """A record without a vector is taken to be as like the question as its words suggest."""
        guess = 0.15 + 0.4 * np.minimum(self.bm25, 1)
        if vector is None:
            return np.zeros((len(self.rows), 1)), guess
        vectors = unpack([row.vector or bytes(len(vector)) for row in self.rows])
        return vectors, np.where([row.vector is None for row in self.rows], guess, vectors @ vector)
