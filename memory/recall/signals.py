"""The candidate messages as columns, and what is measured on them. Each measure is named `signal.detail`."""

import math
from collections.abc import Sequence
from itertools import count, repeat
from operator import attrgetter
from typing import TypeAlias

import numpy as np

from memory.recall.candidates import Pool
from memory.recall.question import Wants
from memory.store.packing import Flags, Floats, Ints, unpack
from memory.text.terms import folded
from memory.text.traits import Trait, traits_of

Measures: TypeAlias = dict[str, Floats]

DAY = 86400
# Unrelated texts score about 0.1.
_UNLIKE = 0.1
_UNREAD_SHARE = 0.3
# BM25's saturation and length penalty, and the length in characters that is not penalised.
_K1, _B, _USUAL_CHARS = 0.9, 0.4, 200
# Of the evidence for a question about someone: the share that they wrote, and the share that is near their words.
_OWN_SHARE, _NEAR_SHARE = 0.8, 0.17
_ANYONES_CHANCE = 1.5e-4
# Distances in messages, and what each is worth when it fades over so many.
_FAR = 60
_FADING = {over: np.append(np.exp(-np.arange(_FAR) / over), 0).astype(np.float32) for over in (2, 5, 8)}
_TRAITS = tuple(Trait)
_TRAIT_BITS = np.array([[trait.value] for trait in _TRAITS])


class Columns:
    """What the signals are worked out from. The pool must have a message."""

    def __init__(self, pool: Pool) -> None:
        # In the order in which they were said, episode by episode.
        rows = self.rows = sorted(pool.messages, key=attrgetter("episode", "time", "id"))
        self.query, self.terms, self.runs = pool.query, pool.terms, pool.runs
        self.ids, _, times, self._authors, texts, self._terms, by_bot, _, episodes, follows, traits, packed, places = (
            zip(*rows, strict=True)
        )
        self.nothing: Floats = np.zeros(len(rows))
        self.time = np.array(times)
        if None in traits:
            traits = tuple(traits_of(text) if bits is None else bits for text, bits in zip(texts, traits, strict=True))
        if language := pool.query.language:
            own = language.pattern(language.first_person).search
            traits = tuple(
                bits | Trait.FIRST_PERSON.value * bool(own(text)) for text, bits in zip(texts, traits, strict=True)
            )
        place = dict(zip(self.ids, count()))
        # `before` is the row that each row follows, or -1 where the pool has none.
        self.chars, self.author, self.bot, self._episode, self.before, bits = np.array(
            [
                [*map(len, texts)],
                [*map(hash, self._authors)],
                by_bot,
                _numbered(episodes),
                [*map(place.get, follows, repeat(-1))],
                traits,
            ]
        )
        self._traits = dict(zip(_TRAITS, np.sign(bits & _TRAIT_BITS).astype(float), strict=True))
        self.asked = self.by(pool.query.people)
        # Those asked about are named, and have said so little that all of it may be shown.
        self.few_asked = bool(pool.query.name_terms) and pool.whole_of_people and bool(self.asked.any())
        self.in_run = np.fromiter(map(pool.runs.by_distance.get, self.ids, repeat(0)), float)
        channels = pool.query.channels
        self.in_channel = np.fromiter(map(channels.__contains__, places), float) if channels else self.nothing
        self._episode_starts = self._episode.searchsorted(np.arange(self._episode[-1] + 1))
        # How many candidates lie from each to each other. Those of another episode are far, and linked ones adjacent.
        line = (np.arange(len(rows)) + _FAR * self._episode).astype(np.int32)
        self.distance = np.minimum(np.abs(line[:, None] - line), _FAR)
        linked = np.flatnonzero(self.before >= 0)
        self.distance[linked, self.before[linked]] = self.distance[self.before[linked], linked] = 1
        # Each term's share of the weight of those that the workspace has.
        weights = [term.weight * term.found for term in pool.terms]
        self.shares = np.array(weights) / max(sum(weights), 1e-9)
        counts = self._term_counts()
        self.held = counts > 0
        damping = _K1 * (1 - _B) + _K1 * _B / _USUAL_CHARS * self.chars
        self.bm25 = counts * (_K1 + 1) / (counts + damping[:, None]) @ self.shares
        self.words = _of_best(self.bm25)
        self.embedded = pool.vector is not None and any(packed)
        self.vectors, self.similarity = self._similarity(packed, pool.vector)
        # The first row that follows each, or -1.
        after, newest_first = np.full(len(rows) + 1, -1), (-self.time).argsort()
        after[self.before[newest_first]] = newest_first
        self.after: Ints = after[:-1]
        # It follows someone else's question.
        asks = self.has(Trait.ASKS)[self.before] > 0
        self.answers: Flags = (self.before >= 0) & asks & (self.author[self.before] != self.author)

    def by(self, people: tuple[str, ...]) -> Floats:
        return np.fromiter(map(people.__contains__, self._authors), float) if people else self.nothing

    def has(self, trait: Trait) -> Floats:
        found: Floats = self._traits[trait]
        return found

    def wanting(self, want: Wants, values: Floats) -> Floats:
        """Let values count only if the question asks for something."""
        return values if want in self.query.wants else self.nothing

    def counts(self, term: str) -> Floats:
        return np.fromiter(map(str.count, self._terms, repeat(f" {term} ")), float)

    def most_in_episode(self, values: Floats) -> Floats:
        """Give each row the greatest value in its episode."""
        most: Floats = np.maximum.reduceat(values, self._episode_starts)[self._episode]
        return most

    def _term_counts(self) -> Floats:
        counts = np.zeros((len(self.rows), len(self.terms)))
        for column, term in enumerate(self.terms):
            for spelling in term.spellings if term.found else ():
                counts[:, column] += self.counts(spelling)
        return counts

    def _similarity(self, packed: Sequence[bytes | None], vector: Floats | None) -> tuple[Floats, Floats]:
        """A record without a vector is taken to be as like the question as its words suggest."""
        if vector is None:
            return self.nothing[:, None], self._guessed_similarity()
        blank = bytes(len(vector))
        vectors = unpack([one or blank for one in packed])
        if self.query.unread:
            # To such an embedder all texts of one language are alike, so only what stands out from the rest counts.
            cosines = np.where([one is None for one in packed], 0, vectors @ vector)
            above = np.maximum(cosines - np.median(cosines), 0)
            return vectors, self._guessed_similarity() + _UNREAD_SHARE * above
        if all(packed):
            return vectors, vectors @ vector
        return vectors, np.where([one is None for one in packed], self._guessed_similarity(), vectors @ vector)

    def _guessed_similarity(self) -> Floats:
        guess: Floats = 0.15 + 0.4 * np.minimum(self.bm25, 1)
        return guess


def measure(table: Columns) -> Measures:
    """Measure every message of a table."""
    measures: Measures = {}
    for part in (_words, _meaning, _who, _where, _period, _when, _style):
        measures |= part(table)
    return measures | _around(table, measures) | _run(table, measures)


def at(values: Floats, rows: Ints) -> Floats:
    """Return the value of each linked row, or 0 where there is no link."""
    return values[rows] * (rows >= 0)


def _numbered(values: Sequence[int]) -> list[int]:
    """Number the different values from 0, as they come."""
    return [*map(dict(zip(dict.fromkeys(values), count())).__getitem__, values)]


def _step(links: Ints) -> Ints:
    return np.where(links >= 0, links[links], -1)


def _of_best(values: Floats) -> Floats:
    return values / max(float(values.max()), 1e-9)


def _words(table: Columns) -> Measures:
    query, rows, held = table.query, table.rows, table.held
    pairs = [f" {one} {two} " for one, two in zip(query.terms, query.terms[1:], strict=False)]
    phrases, exact = np.zeros(len(rows)), np.zeros(len(rows))
    for row in np.flatnonzero(held.sum(axis=1) > 1).tolist():
        phrases[row] = sum(pair in rows[row].terms for pair in pairs)
    for row in np.flatnonzero(held.any(axis=1)).tolist() if query.literals else ():
        text = folded(rows[row].text)
        exact[row] = sum(literal in text for literal in query.literals) / len(query.literals)
    rare_here = np.log((len(rows) + 1) / (held.sum(axis=0) + 1)) * table.shares
    first = table.most_in_episode(np.where(held, -table.time[:, None], -np.inf)) == -table.time[:, None]
    return {
        "words.bm25": table.words,
        "words.rare_here": _of_best(held @ rare_here),
        "words.raises": (held & first) @ table.shares,
        "words.phrases": np.minimum(phrases, 2),
        "words.exact": exact,
    }


def _meaning(table: Columns) -> Measures:
    similarity, vectors = table.similarity, table.vectors
    odds = np.exp((similarity + 0.35 * table.words + 0.25 * table.asked) / 0.1).astype(np.float32)
    odds /= odds.sum()
    like_all = vectors @ (np.full_like(odds, 1 / len(odds)) @ vectors)
    # Less the part that each has in the mean itself.
    like_best = (vectors @ (odds @ vectors) - odds * table.embedded) / (1.05 - odds) - like_all
    echo = np.vecdot(vectors, vectors[table.before])
    return {
        "meaning.cosine": similarity,
        "meaning.like_best": like_best,
        "meaning.of_best": _of_best(np.maximum(similarity, 0)),
        "meaning.echoed": at(echo - 0.3, table.after),
    }


def _around(table: Columns, known: Measures) -> Measures:
    before, after = table.before, table.after
    lift, words = np.maximum(table.similarity - _UNLIKE, 0), table.words
    links = np.array([before, after, _step(before), _step(after)])
    near = table.held | (table.held[links] & (links >= 0)[..., None]).any(axis=0)
    lift_before = at(lift, before)
    match = table.similarity + 0.35 * words + 0.25 * table.asked + 0.4 * known["when.told"] - 0.15 * known["who.bot"]
    match = np.exp((match - match.max()) / 0.25).astype(np.float32)
    asks = np.flatnonzero(table.has(Trait.ASKS))
    may_answer = (asks < np.arange(len(match))[:, None]) & (table.author[asks] != table.author[:, None])
    return {
        "around.before": lift_before,
        "around.answers_meaning": table.answers * lift_before,
        "around.question": (_FADING[5][table.distance[:, asks]] * may_answer * match[asks]).max(axis=1, initial=0),
        "around.dense": np.log(0.1 + _of_best(np.maximum(_FADING[8].take(table.distance) @ match - match, 0))),
        "around.covered": near @ table.shares,
    }


def _who(table: Columns) -> Measures:
    asked, named = table.asked, table.nothing
    for term in table.query.name_terms:
        named = np.maximum(named, table.counts(term) > 0)
    others, bot_wanted = 1 - asked, table.wanting(Wants.BOT, table.bot)
    near = chance = table.nothing
    theirs = np.flatnonzero(asked)
    if len(theirs):
        near = others * np.maximum(_FADING[2][table.distance[:, theirs].min(axis=1)], 0.5 * named)
        # The less someone has said, the more each of their messages counts, and each near them.
        chance = _OWN_SHARE * asked / len(theirs) + _NEAR_SHARE * near / max(near.sum(), len(theirs))
    elif named.any():
        chance = _NEAR_SHARE * named / named.sum()
    return {
        "who.chance": np.log(_of_best(chance + _ANYONES_CHANCE)),
        "who.first": table.by(table.query.people[:1]) if len(table.query.people) > 1 else asked,
        "who.of_self": asked * np.maximum(table.has(Trait.FIRST_PERSON), table.has(Trait.OWNS)),
        "who.in_episode": others * table.most_in_episode(asked),
        "who.bot": table.bot - bot_wanted,
        "who.bot_wanted": bot_wanted,
    }


def _where(table: Columns) -> Measures:
    return {"where.elsewhere": 1 - table.in_channel if table.query.channels else table.nothing}


def _period(table: Columns) -> Measures:
    time, period, names = table.time, table.query.period, ("inside", "on_the_day", "told", "before", "period_dated")
    if period is None:
        return {f"when.{name}": table.nothing for name in names}
    inside = ((time >= period.start) & (time < period.end)).astype(float)
    return {
        "when.inside": inside,
        "when.on_the_day": inside * (period.end - period.start < 3 * DAY),
        "when.told": inside + (time >= period.end) * np.exp(-np.abs(time - period.end) / (5 * DAY)),
        "when.before": (time < period.start) * np.exp(-np.abs(period.start - time) / (5 * DAY)),
        "when.period_dated": table.has(Trait.DATED),
    }


def _when(table: Columns) -> Measures:
    recency = table.time.argsort(kind="stable").argsort() / len(table.rows)
    return {
        "when.dated": table.wanting(Wants.WHEN, table.has(Trait.DATED)),
        "when.lasting": table.wanting(Wants.WHEN, table.has(Trait.LASTING)),
        "recency.always": recency,
        "recency.wanted": table.wanting(Wants.LATEST, recency),
    }


def _style(table: Columns) -> Measures:
    length = np.log(np.maximum(table.chars, 10) / 400)
    return {
        "style.ends_asking": table.has(Trait.ENDS_ASKING),
        "style.first_person": table.has(Trait.FIRST_PERSON),
        "style.number": table.has(Trait.NUMBER),
        "style.past": table.has(Trait.PAST),
        "style.length": np.minimum(length, 0),
        "style.long": np.maximum(length, 0),
        "style.name": table.wanting(Wants.NAME, table.has(Trait.PROPER_NAME)),
    }


def _run(table: Columns, known: Measures) -> Measures:
    """Measure each message as part of the talk that runs on from a match, whatever its own words."""
    each, by_turn = table.nothing + 1, np.fromiter(map(table.runs.by_turn.get, table.ids, repeat(0)), float)
    return {
        "run.base": each,
        "run.distance": np.log(table.in_run + 1e-4) / 2,
        "run.turn": np.log(by_turn + 1e-3) / 2,
        "run.cosine": 3 * table.similarity,
        "run.asks": table.has(Trait.ASKS),
        "run.explanation": table.wanting(Wants.EXPLANATION, each),
        "run.terms": each * math.log(1 + min(len(table.query.terms), 12)),
        "run.who": known["who.chance"],
        "run.bot": known["who.bot"],
        "run.elsewhere": known["where.elsewhere"],
        "run.length": known["style.length"],
        "run.long": known["style.long"],
    }
