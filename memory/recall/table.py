"""A pool's messages as columns."""

from itertools import repeat

import numpy as np

from memory.index.quantise import Flags, Floats, Ints, unpack
from memory.index.traits import Trait, traits_of
from memory.recall.candidates import Pool
from memory.recall.query import Wants
from memory.records import Role
from memory.store.search import Candidate

# BM25's saturation and length penalty, and the length in characters that is not penalised.
_K1, _B, _USUAL_CHARS = 0.9, 0.4, 200


class Table:
    """What the signals are worked out from. The pool must have a message."""

    def __init__(self, pool: Pool) -> None:
        rows = self.rows = pool.messages
        self.query, self.terms = pool.query, pool.terms
        column = dict(zip(Candidate._fields, zip(*rows, strict=True), strict=True))
        self.time = np.array(column["time"])
        self.chars = np.fromiter(map(len, column["text"]), int)
        self.author = np.fromiter(map(hash, column["author"]), int)
        self.asked = self.by(pool.query.people)
        self.bot = np.fromiter(map(Role.ASSISTANT.value.__eq__, column["role"]), float)
        self._terms: tuple[str, ...] = column["terms"]
        self._traits = np.array([traits_of(row.text) if row.traits is None else row.traits for row in rows])
        episodes = np.array(column["episode"])
        self._by_episode = np.argsort(episodes)
        _, self._episode_starts = np.unique(episodes[self._by_episode], return_index=True)
        self._episode = np.searchsorted(episodes[self._by_episode][self._episode_starts], episodes)
        # Each term's share of the weight of those that the workspace has.
        self.shares = np.array([term.weight * term.found for term in pool.terms])
        self.shares /= max(self.shares.sum(), 1e-9)
        counts = self._term_counts()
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
        # It follows someone else's question.
        asks = self.has(Trait.ASKS) > 0
        self.answers: Flags = (self.before >= 0) & asks[self.before] & (self.author[self.before] != self.author)

    def by(self, people: tuple[str, ...]) -> Floats:
        return np.array(sum((self.author == hash(person) for person in set(people)), np.zeros(len(self.rows))))

    def has(self, trait: Trait) -> Floats:
        return np.array(self._traits & trait.value != 0, float)

    def wants(self, want: Wants) -> float:
        return float(want in self.query.wants)

    def counts(self, term: str) -> Floats:
        return np.fromiter(map(str.count, self._terms, repeat(f" {term} ")), float)

    def most_in_episode(self, values: Floats) -> Floats:
        """Give each row the greatest value in its episode."""
        most: Floats = np.maximum.reduceat(values[self._by_episode], self._episode_starts)[self._episode]
        return most

    def _term_counts(self) -> Floats:
        counts = np.zeros((len(self.rows), len(self.terms)))
        for column, term in enumerate(self.terms):
            for spelling in term.spellings if term.found else ():
                counts[:, column] += self.counts(spelling)
        return counts

    def _likeness(self, vector: Floats | None) -> tuple[Floats, Floats]:
        """A record without a vector is taken to be as like the question as its words suggest."""
        guess = 0.15 + 0.4 * np.minimum(self.bm25, 1)
        if vector is None:
            return np.zeros((len(self.rows), 1)), guess
        vectors = unpack([row.vector or bytes(len(vector)) for row in self.rows])
        return vectors, np.where([row.vector is None for row in self.rows], guess, vectors @ vector)
