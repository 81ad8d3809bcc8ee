"""What is measured about each candidate. Each measure is named `signal.detail`."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from memory.index.quantise import Floats, Ints, normalised, unpack
from memory.index.traits import Trait, traits_of
from memory.recall.candidates import Pool
from memory.recall.query import Wants
from memory.records import Role
from memory.terms import folded

Measures: TypeAlias = dict[str, Floats]

DAY = 86400
# BM25's saturation and length penalty, and the length in terms that is not penalised.
_K1, _B, _USUAL_TERMS = 0.9, 0.4, 20
_FEEDBACK_HITS = 6


def measure(pool: Pool, pointed: Mapping[int, float]) -> tuple[Measures, Floats]:
    """Measure every message of a pool that has some, and tell which of them bear on the query at all."""
    table = _Table(pool)
    parts: tuple[Callable[[_Table], Measures], ...] = (_words, _meaning, _around, _episode, _who, _when, _style)
    measures = {name: values for part in parts for name, values in part(table).items()}
    measures["sources.pointed"] = np.array([pointed.get(row.id, 0.0) for row in table.rows])
    direct = (table.likeness > 0.25) | (table.bm25 > 0) | (measures["when.inside"] + measures["sources.pointed"] > 0)
    direct = direct | (table.asked > 0) & (not pool.query.terms)
    sides = (table.before, table.after, _step(table.before), _step(table.after))
    return measures, direct + sum(_at(direct, side) for side in sides)


class _Table:
    """A pool as columns."""

    def __init__(self, pool: Pool) -> None:
        rows = self.rows = pool.messages
        self.query, self.terms = pool.query, pool.terms
        self.time = np.array([row.time for row in rows])
        self.chars = np.array([len(row.text) for row in rows])
        self.traits = np.array([traits_of(row.text) if row.traits is None else row.traits for row in rows])
        self.author = np.unique([row.author for row in rows], return_inverse=True)[1]
        self.episode = np.unique([row.episode or -row.id for row in rows], return_inverse=True)[1]
        self.asked = np.array([row.author in pool.query.people for row in rows], float)
        self.counts = self._counts()
        self.shares = np.array([term.weight * term.found for term in pool.terms])
        self.shares /= max(self.shares.sum(), 1e-9)
        lengths = np.array([row.terms.count(" ") - 1 for row in rows])[:, None]
        self.bm25 = (
            self.counts * (_K1 + 1) / (self.counts + _K1 * (1 - _B + _B * lengths / _USUAL_TERMS))
        ) @ self.shares
        self.vectors, self.likeness = self._likeness(pool.vector)
        self.before, self.after = self._links()

    def has(self, trait: Trait) -> Floats:
        return (self.traits & trait.value != 0).astype(float)

    def wants(self, want: Wants) -> float:
        return float(want in self.query.wants)

    def _counts(self) -> Floats:
        counts = np.zeros((len(self.rows), len(self.terms)))
        for column, term in enumerate(self.terms):
            for spelling in term.spellings if term.found else ():
                needle = f" {spelling} "
                counts[:, column] += [row.terms.count(needle) for row in self.rows]
        return counts

    def _likeness(self, vector: Floats | None) -> tuple[Floats, Floats]:
        """A record without a vector is taken to be as like the question as its words suggest."""
        guess = 0.15 + 0.4 * np.minimum(self.bm25, 1)
        if vector is None:
            return np.zeros((len(self.rows), 1)), guess
        vectors = unpack([row.vector or bytes(len(vector)) for row in self.rows])
        return vectors, np.where([row.vector is None for row in self.rows], guess, vectors @ vector)

    def _links(self) -> tuple[Ints, Ints]:
        """Find the row that each row follows or answers, and one that follows or answers it; -1 where there is none."""
        place = {row.id: number for number, row in enumerate(self.rows)}
        before = np.array([place.get(row.parent or row.before, -1) for row in self.rows])
        replies = np.array([bool(row.parent) for row in self.rows])
        before[~replies & (self.episode[before] != self.episode) & (self.time - self.time[before] > 3600)] = -1
        after = np.full(len(before) + 1, -1)
        after[before] = np.arange(len(before))
        after[before[replies]] = np.flatnonzero(replies)
        return before, after[:-1]


def _at(values: Floats, rows: Ints, missing: float = 0) -> Floats:
    return np.where(rows >= 0, values[rows], missing)


def _step(links: Ints) -> Ints:
    return np.where(links >= 0, links[links], -1)


def _of_best(values: Floats) -> Floats:
    return values / max(float(values.max()), 1e-9)


def _words(table: _Table) -> Measures:
    query, rows = table.query, table.rows
    held = table.counts > 0
    pairs = [f" {one} {two} " for one, two in zip(query.terms, query.terms[1:], strict=False)]
    phrases, exact = np.zeros(len(rows)), np.zeros(len(rows))
    for row in np.flatnonzero(held.sum(axis=1) > 1):
        phrases[row] = sum(pair in rows[row].terms for pair in pairs)
    for row in np.flatnonzero(held.any(axis=1)) if query.literals else ():
        text = folded(rows[row].text)
        exact[row] = sum(literal in text for literal in query.literals) / len(query.literals)
    rarity = np.array([term.weight for term in table.terms])
    local = np.log((len(rows) + 1) / (held.sum(axis=0) + 1)) * table.shares
    return {
        "words.bm25": table.bm25,
        "words.of_best": _of_best(table.bm25),
        "words.covered": held @ table.shares,
        "words.rarest": (held * rarity).max(axis=1, initial=0) / 6,
        "words.local": _of_best(held @ local),
        "words.any": held.any(axis=1).astype(float),
        "words.phrases": np.minimum(phrases, 2),
        "words.exact": exact,
    }


def _meaning(table: _Table) -> Measures:
    likeness, vectors = table.likeness, table.vectors
    best = np.argsort(-(likeness + 0.3 * table.bm25 + 0.1 * table.asked))[:_FEEDBACK_HITS]
    centre = vectors.mean(axis=0)
    return {
        "meaning.cosine": likeness,
        "meaning.of_best": _of_best(np.maximum(likeness, 0)),
        "meaning.rank": -np.log1p(np.argsort(np.argsort(-likeness))) / 3,
        "meaning.like_best": vectors @ normalised(vectors[best].mean(axis=0) - centre),
        "meaning.commonplace": vectors @ normalised(centre),
        "meaning.echoes_before": _at(
            np.einsum("ij,ij->i", vectors, vectors[table.before]),
            np.where(table.before >= 0, np.arange(len(likeness)), -1),
            0.3,
        ),
        "meaning.echoed_after": _at(
            np.einsum("ij,ij->i", vectors, vectors[table.after]),
            np.where(table.after >= 0, np.arange(len(likeness)), -1),
            0.3,
        ),
    }


def _around(table: _Table) -> Measures:
    measures: Measures = {}
    floor = float(np.quantile(table.likeness, 0.25))
    lift, words = np.maximum(table.likeness - floor, 0), _of_best(table.bm25)
    sides = {"before": table.before, "after": table.after, "before2": _step(table.before), "after2": _step(table.after)}
    held = table.counts > 0
    near = held.copy()
    for side, rows in sides.items():
        measures[f"around.meaning_{side}"] = _at(lift, rows)
        measures[f"around.words_{side}"] = _at(words, rows)
        near |= held[rows] & (rows >= 0)[:, None]
    other = table.author[table.before] != table.author
    answers = _at(table.has(Trait.ASKS), table.before) * other
    return measures | {
        "around.answers": answers,
        "around.answers_meaning": answers * _at(lift, table.before),
        "around.answers_words": answers * _at(words, table.before),
        "around.continues": ~other * _at(lift, table.before),
        "around.covered": near @ table.shares,
        "around.covered_before": (held | (held[table.before] & (table.before >= 0)[:, None])) @ table.shares,
    }


def _episode(table: _Table) -> Measures:
    episode, count = table.episode, int(table.episode.max()) + 1
    held, likeness, words = np.zeros((count, len(table.terms))), np.zeros(count), np.zeros(count)
    np.maximum.at(held, episode, table.counts > 0)
    np.maximum.at(likeness, episode, table.likeness)
    np.maximum.at(words, episode, table.bm25)
    position = np.array([row.position for row in table.rows])
    strength = table.likeness + 0.3 * table.bm25
    earlier = (episode[:, None] == episode) & (position[:, None] > position)
    return {
        "episode.covered": (held @ table.shares)[episode],
        "episode.meaning": likeness[episode],
        "episode.words": _of_best(words)[episode],
        "episode.position": np.log1p(position) / 3,
        "episode.raises": np.maximum(strength - (earlier * strength).max(axis=1), 0),
    }


def _who(table: _Table) -> Measures:
    query = table.query
    bot = np.array([row.role == Role.ASSISTANT for row in table.rows], float)
    needles = [f" {term} " for term in query.name_terms]
    named = np.zeros(len(bot))
    for needle in needles:
        named = np.maximum(named, [needle in row.terms for row in table.rows])
    first = np.array([row.author in query.people[:1] for row in table.rows], float)
    return {
        "who.author": table.asked,
        "who.first": first,
        "who.of_self": table.asked * np.maximum(table.has(Trait.FIRST_PERSON), table.has(Trait.OWNS)),
        "who.named": named * (1 - table.asked),
        "who.beside": (1 - table.asked) * np.maximum(_at(table.asked, table.before), _at(table.asked, table.after)),
        "who.bot": bot,
        "who.bot_wanted": bot * table.wants(Wants.BOT),
    }


def _when(table: _Table) -> Measures:
    time, period, dated = table.time, table.query.period, table.has(Trait.DATED)
    start, end = (period.start, period.end) if period else (np.inf, np.inf)
    inside = ((time >= start) & (time < end)).astype(float)
    after = (time >= end) * np.exp(-np.abs(time - end) / (5 * DAY))
    before = (time < start) * np.exp(-np.abs(start - time) / (5 * DAY))
    recency = (time - time.min()) / max(float(np.ptp(time)), DAY)
    return {
        "when.inside": inside,
        "when.inside_day": inside * bool(period and period.end - period.start < 3 * DAY),
        "when.after": after,
        "when.after_dated": after * dated,
        "when.before": before,
        "when.period_dated": dated * bool(period),
        "when.dated": dated * table.wants(Wants.WHEN),
        "when.lasting": table.has(Trait.LASTING) * table.wants(Wants.WHEN),
        "recency.always": recency,
        "recency.wanted": recency * table.wants(Wants.LATEST),
    }


def _style(table: _Table) -> Measures:
    return {f"style.{(trait.name or '').lower()}": table.has(trait) for trait in Trait} | {
        "style.length": np.log(np.clip(table.chars, 10, 400) / 100),
        "style.long": np.log(np.maximum(table.chars, 400) / 400),
        "style.amount": table.has(Trait.NUMBER) * table.wants(Wants.AMOUNT),
        "style.name": table.has(Trait.PROPER_NAME) * table.wants(Wants.NAME),
    }
