"""What is measured about each candidate message. Each measure is named `signal.detail`."""

from typing import TypeAlias

import numpy as np

from memory.index.quantise import Floats, Ints, normalised
from memory.index.traits import Trait
from memory.recall.query import Wants
from memory.recall.table import Table
from memory.terms import folded

Measures: TypeAlias = dict[str, Floats]

DAY = 86400
_FEEDBACK_HITS = 6
# Unrelated texts score about 0.1.
_UNLIKE = 0.1


def measure(table: Table) -> Measures:
    """Measure every message of a table."""
    parts = (_words, _meaning, _around, _episode, _who, _when, _style)
    return {name: values for part in parts for name, values in part(table).items()}


def at(values: Floats, rows: Ints) -> Floats:
    """Return the value of each linked row, or 0 where there is no link."""
    return values[rows] * (rows >= 0)


def _step(links: Ints) -> Ints:
    return np.where(links >= 0, links[links], -1)


def _of_best(values: Floats) -> Floats:
    return values / max(float(values.max()), 1e-9)


def _words(table: Table) -> Measures:
    query, rows, held = table.query, table.rows, table.held
    pairs = [f" {one} {two} " for one, two in zip(query.terms, query.terms[1:], strict=False)]
    phrases, exact = np.zeros(len(rows)), np.zeros(len(rows))
    for row in np.flatnonzero(held.sum(axis=1) > 1):
        phrases[row] = sum(pair in rows[row].terms for pair in pairs)
    for row in np.flatnonzero(held.any(axis=1)) if query.literals else ():
        text = folded(rows[row].text)
        exact[row] = sum(literal in text for literal in query.literals) / len(query.literals)
    rare_here = np.log((len(rows) + 1) / (held.sum(axis=0) + 1)) * table.shares
    first = table.most_in_episode(np.where(held, -table.time[:, None], -np.inf)) == -table.time[:, None]
    return {
        "words.bm25": _of_best(table.bm25),
        "words.rare_here": _of_best(held @ rare_here),
        "words.raises": (held & first) @ table.shares,
        "words.phrases": np.minimum(phrases, 2),
        "words.exact": exact,
    }


def _meaning(table: Table) -> Measures:
    likeness, vectors = table.likeness, table.vectors
    best = np.argsort(-(likeness + 0.3 * table.bm25 + 0.1 * table.asked))[:_FEEDBACK_HITS]
    echo = np.einsum("ij,ij->i", vectors, vectors[table.before])
    return {
        "meaning.cosine": likeness,
        "meaning.of_best": _of_best(np.maximum(likeness, 0)),
        "meaning.like_best": vectors
        @ normalised(vectors[best].mean(axis=0) - np.einsum("ij->j", vectors) / len(vectors)),
        "meaning.echoes": (echo - 0.3) * (table.before >= 0),
        "meaning.echoed": at(echo - 0.3, table.after),
    }


def _around(table: Table) -> Measures:
    before, after = table.before, table.after
    lift, words = np.maximum(table.likeness - _UNLIKE, 0), _of_best(table.bm25)
    near = table.held.copy()
    for rows in (before, after, _step(before), _step(after)):
        near |= table.held[rows] & (rows >= 0)[:, None]
    return {
        "around.before": at(lift, before),
        "around.two_before": at(lift, _step(before)),
        "around.two_before_words": at(words, _step(before)),
        "around.before_words": at(words, before),
        "around.answers_meaning": table.answers * at(lift, before),
        "around.answers_words": table.answers * at(words, before),
        "around.covered": near @ table.shares,
    }


def _episode(table: Table) -> Measures:
    before = np.where(table.before >= 0, table.before, np.arange(len(table.rows)))

    def best(values: Floats) -> Floats:
        """A late reply belongs to the episode that it answers as much as to its own."""
        own = table.most_in_episode(values)
        return np.maximum(own, own[before])

    return {
        "episode.covered": best(table.held.astype(float)) @ table.shares,
        "episode.meaning": best(table.likeness),
        "episode.words": _of_best(best(table.bm25)),
    }


def _who(table: Table) -> Measures:
    asked, named = table.asked, np.zeros(len(table.rows))
    for term in table.query.name_terms:
        named = np.maximum(named, table.counts(term) > 0)
    return {
        "who.author": asked,
        "who.first": table.by(table.query.people[:1]),
        "who.of_self": asked * table.has(Trait.FIRST_PERSON | Trait.OWNS),
        "who.named": named * (1 - asked),
        "who.beside": (1 - asked) * np.maximum(at(asked, table.before), at(asked, table.after)),
        "who.bot": table.bot * (1 - table.wants(Wants.BOT)),
        "who.bot_wanted": table.bot * table.wants(Wants.BOT),
    }


def _when(table: Table) -> Measures:
    time, period, dated = table.time, table.query.period, table.has(Trait.DATED)
    start, end = (period.start, period.end) if period else (np.inf, np.inf)
    inside = ((time >= start) & (time < end)).astype(float)
    recency = (time - time.min()) / max(float(np.ptp(time)), DAY)
    return {
        "when.inside": inside,
        "when.on_the_day": inside * bool(period and period.end - period.start < 3 * DAY),
        "when.told": inside + (time >= end) * np.exp(-np.abs(time - end) / (5 * DAY)),
        "when.before": (time < start) * np.exp(-np.abs(start - time) / (5 * DAY)),
        "when.period_dated": dated * bool(period),
        "when.dated": dated * table.wants(Wants.WHEN),
        "when.lasting": table.has(Trait.LASTING) * table.wants(Wants.WHEN),
        "recency.always": recency,
        "recency.wanted": recency * table.wants(Wants.LATEST),
    }


def _style(table: Table) -> Measures:
    traits = (Trait.ENDS_ASKING, Trait.FIRST_PERSON, Trait.NUMBER, Trait.PAST)
    return {f"style.{(trait.name or '').lower()}": table.has(trait) for trait in traits} | {
        "style.length": np.log(np.clip(table.chars, 10, 400) / 100),
        "style.long": np.log(np.maximum(table.chars, 400) / 400),
        "style.amount": table.has(Trait.NUMBER) * table.wants(Wants.AMOUNT),
        "style.name": table.has(Trait.PROPER_NAME) * table.wants(Wants.NAME),
    }
