"""Scores candidates: messages by fitted weights, and records of other kinds by their words, meaning and date."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from memory.recall.candidates import TOLD_WITHIN_SECONDS, Pool
from memory.recall.focus import has_parts
from memory.recall.question import is_pleasantry
from memory.recall.signals import Columns, Measures, at, measure
from memory.store.packing import Flags, Floats, cosines
from memory.store.search import Candidate

# What `meaning`, `words` and `when` must add up to, for a record that is not a message.
RELEVANT = 0.35
# Below this cosine, texts have nothing to do with each other.
_LIKE = 0.25
# Some message's cosine and its weighted share of the question's words must add up to this, or none is recalled.
_ANSWERS = 0.34
_COVERED_WEIGHT = 0.4
# Odds some 3,000 times below the best message's.
_LONG_SHOT = 8.0
# Below this match the answer is probably not there, and fewer messages are shown, down to so many.
_SURE, _FEWEST, _MOST = 0.5, 3, 30
# The signal by which a message counts as part of the talk that runs on from a match.
RUN = "run"
_IN_RUN = 0.02
# So many of the best messages are taken to serve a question, and so many more may come for the words that they lack.
_SERVING, _MOST_FOR_PARTS = 8, 4
_PART_SHARE = 0.08
_CHATTER_CHARS = 30
_WORDS_WEIGHT = 0.6
_PERIOD_WEIGHT = 0.35
# What a cosine counts for where the embedder cannot read the question: too little to make a record relevant alone.
_UNREAD_SHARE = 0.35
_YEAR = 365 * 86400
# A message is worth its odds of being evidence for each character, counting a fixed cost for each line.
_LINE_CHARS = 25


class Standalone(NamedTuple):
    """A record that is scored without its neighbours: any but a message."""

    terms: set[str]
    vector: bytes | None
    time: float


@dataclass(frozen=True)
class Ranked:
    """Messages with their scores: each the log of its odds of being evidence, but for a constant."""

    rows: list[Candidate]
    signals: list[str]
    # One row for each message, and one column for each signal.
    parts: Floats
    scores: Floats
    chars: Floats
    # Which of them earn a place in a prompt. A search, which someone asked for, may show the rest too.
    worth_showing: Flags
    # The best for each part of the question that the best of all leave out.
    for_parts: tuple[int, ...] = ()

    def by_score(self) -> list[int]:
        order: list[int] = (-self.scores).argsort(kind="stable").tolist()
        return order

    def by_worth(self) -> list[int]:
        order: list[int] = (-worth(self.scores, self.chars)).argsort(kind="stable").tolist()
        return order

    def explained(self, numbers: Sequence[int]) -> dict[int, dict[str, float]]:
        """Return the signals of some rows, by record id."""
        parts = zip(numbers, self.parts.take(numbers, axis=0).tolist(), strict=True)
        return {self.rows[number].id: dict(zip(self.signals, values, strict=True)) for number, values in parts}


def worth(scores: Floats, chars: Floats) -> Floats:
    """Weigh scores against the characters that they cost."""
    return scores - np.log(chars + _LINE_CHARS)


def rank_messages(pool: Pool, pointed: Mapping[int, float]) -> Ranked:
    """Score the messages that bear on a query. `pointed` says how well a fact or summary of each one matches."""
    if not pool.messages:
        return Ranked([], [], np.zeros((0, 0)), np.zeros(0), np.zeros(0), np.zeros(0, bool))
    table = Columns(pool)
    as_source = np.array([pointed.get(id_, 0.0) for id_ in table.ids]) if pointed else table.nothing
    measures = measure(table) | {"sources.pointed": as_source}
    names, signals, weights = _weights()
    parts = np.array([measures[name] for name in names]).T @ weights
    # A message is evidence by matching, or else by being in a run, so those two odds add up.
    run = signals.index(RUN)
    matching = parts.sum(axis=1) - parts[:, run]
    scores = np.logaddexp(matching, parts[:, run])
    parts[:, run] = scores - matching
    kept = np.flatnonzero(related(table, measures))
    told = worth_showing(table, measures, scores)[kept]
    rows, scores = [table.rows[at] for at in kept.tolist()], scores[kept]
    lacking = _for_parts(table.held[kept] & told[:, None], table.shares, scores) if has_parts(pool.query.text) else ()
    return Ranked(rows, signals, parts[kept], scores, table.chars[kept], told, lacking)


def _for_parts(held: Flags, shares: Floats, scores: Floats) -> tuple[int, ...]:
    """Find the best message with each weighty term that the best messages lack."""
    order = (-scores).argsort(kind="stable")
    held = held[order]
    served = held[:_SERVING].any(axis=0) | ~held.any(axis=0) | (shares < _PART_SHARE)
    chosen = []
    for term in (-shares).argsort(kind="stable").tolist():
        if not served[term]:
            best = held[:, term].argmax()
            served |= held[best]
            chosen.append(int(order[best]))
    return tuple(chosen[:_MOST_FOR_PARTS])


def related(table: Columns, measures: Measures) -> Flags:
    """Mark the messages that have to do with the query, are within two links of one that has, or run on from it."""
    direct = (table.similarity > _LIKE) + table.bm25 + measures["when.inside"] + measures.get("sources.pointed", 0)
    if not table.query.terms:
        direct = direct + table.in_channel
    if table.query.people and (direct.any() or not table.query.terms or table.few_asked):
        direct = direct + table.asked + measures["who.in_episode"] * table.few_asked
    for _ in range(2):
        direct = direct + at(direct, table.before) + at(direct, table.after)
    marked: Flags = (direct > 0) | (direct.any() & (table.in_run > _IN_RUN))
    return marked


def worth_showing(table: Columns, measures: Measures, scores: Floats) -> Flags:
    """Mark none if even the best match is poor. Otherwise pass over long shots, and chatter that answers nothing."""
    weights = np.array([term.weight for term in table.terms])
    match = table.similarity + _COVERED_WEIGHT * (table.held @ weights) / max(weights.sum(), 1e-9)
    sure = measures["words.exact"] + measures["when.told"] + measures.get("sources.pointed", 0)
    subject = len(table.query.terms)
    # "What was suggested to Bo?" has little to match, and Bo's few messages are all there is to go by.
    answerable = match.max() >= _ANSWERS or sure.max() > _ANSWERS or subject <= (1 if table.few_asked else 0)
    likely = scores >= scores.max() - _LONG_SHOT
    if match.max() < _SURE and sure.max() <= _ANSWERS and subject and (table.few_asked or not table.asked.any()):
        shown = int(np.interp(match.max(), (_ANSWERS, _SURE), (_FEWEST, _MOST)))
        likely &= (scores >= np.sort(scores)[-shown:][0]) | (table.asked > 0)
    chatter = table.chars < _CHATTER_CHARS
    chatter[chatter] = [is_pleasantry(table.rows[row].terms.split()) for row in np.flatnonzero(chatter)]
    marked: Flags = answerable & likely & (table.answers | ~chatter)
    return marked


def lifted(ranked: Ranked, signal: str, weights: Mapping[int, float]) -> Ranked:
    """Add a signal that is not fitted, given by record id."""
    if not (weights and ranked.rows):
        return ranked
    column = np.array([weights.get(row.id, 0.0) for row in ranked.rows])
    parts = np.column_stack([ranked.parts, column])
    return replace(ranked, signals=[*ranked.signals, signal], parts=parts, scores=ranked.scores + column)


def note_signals(pool: Pool, notes: Sequence[Standalone]) -> list[dict[str, float]]:
    """Score records that stand alone."""
    query, period = pool.query, pool.query.period
    similarity = [0.0] * len(notes)
    if notes and pool.vector is not None:
        similarity = cosines(b"".join(note.vector or bytes(len(pool.vector)) for note in notes), pool.vector).tolist()
    sought = [({*term.spellings}, term.weight) for term in pool.terms]
    whole, scored = sum(weight for _, weight in sought), []
    any_sought = {spelling for term in pool.terms for spelling in term.spellings}
    for note, meaning in zip(notes, similarity, strict=True):
        held = any_sought.intersection(note.terms)
        matched = sum([weight for spellings, weight in sought if not held.isdisjoint(spellings)]) if held else 0
        timely = bool(period and period.start <= note.time < period.end + TOLD_WITHIN_SECONDS / 8)
        scored.append(
            {
                "meaning": meaning * (_UNREAD_SHARE if query.unread else 1),
                "words": _WORDS_WEIGHT * (matched / whole) ** 0.5 if matched else 0.0,
                "when": _PERIOD_WEIGHT * timely,
                "recency": 0.05 * 0.5 ** (max(query.now - note.time, 0) / _YEAR),
            }
        )
    return scored


def is_relevant(signals: Mapping[str, float]) -> bool:
    """Tell whether a record that stands alone bears on the question."""
    return signals["meaning"] + signals["words"] + signals["when"] >= RELEVANT


def rank_others(pool: Pool) -> dict[Candidate, dict[str, float]]:
    """Return the signals of the relevant records that are not messages, best first."""
    if not pool.others:
        return {}
    signals = note_signals(pool, [Standalone({*row.terms.split()}, row.vector, row.time) for row in pool.others])
    relevant = [pair for pair in zip(pool.others, signals, strict=True) if is_relevant(pair[1])]
    return dict(sorted(relevant, key=lambda pair: -sum(pair[1].values())))


@cache
def _weights() -> tuple[list[str], list[str], Floats]:
    """Return the measures, the signals, and the matrix that turns the one into the other."""
    fitted: dict[str, float] = json.loads(files(__package__).joinpath("weights.json").read_text(encoding="utf-8"))
    signals = list(dict.fromkeys(name.split(".")[0] for name in fitted))
    matrix = [[weight * name.startswith(f"{signal}.") for signal in signals] for name, weight in fitted.items()]
    return list(fitted), signals, np.array(matrix)
