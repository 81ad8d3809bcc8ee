"""The talk that runs on from the best matches. An answer or an explanation often shares no word with its question."""

import math
from dataclasses import dataclass, field
from functools import reduce
from itertools import repeat
from operator import contains, or_
from typing import NamedTuple

import numpy as np

from memory.recall.keywords import Term
from memory.recall.question import Query, Wants
from memory.store import search
from memory.store.database import Db
from memory.store.packing import Floats, cosines
from memory.store.search import Candidate, Stretch
from memory.text.traits import Trait

_BEFORE = 3
# Over so many messages, the chance that the talk is still on the subject falls to about a third.
_FADES_BEFORE, _FADES_AFTER = 2, 10
_PER_SPEAKER = 0.6
_EARLIER_SPEAKER = 0.3
_PASSED_OVER = 0.3
_LEAST_CHANCE = 0.04
# What each adds to a message's cosine, in choosing where the talk starts.
_WORDS, _ASKS, _BY_PERSON, _IN_PERIOD, _BY_BOT = 0.35, 0.1, 0.12, 0.4, -0.15
# A start that is this much worse has about a third of the chance.
_WORSE = 0.07
_UNEMBEDDED_COSINE = 0.2


class _Reach(NamedTuple):
    """How many starts are followed, for how many messages, and how many of all those become candidates."""

    starts: int
    after: int
    taken: int


_FAR, _NEAR = _Reach(5, 24, 45), _Reach(2, 8, 10)
_PLAIN_FACT = Wants.WHEN | Wants.AMOUNT | Wants.NAME


@dataclass(frozen=True)
class Runs:
    """For each message near a likely start, the chance that it is on that subject: by distance, and by speakers."""

    taken: int = 0
    by_distance: dict[int, float] = field(default_factory=dict)
    by_turn: dict[int, float] = field(default_factory=dict)

    def add(self, message: int, by_distance: float, by_turn: float) -> None:
        self.by_distance[message] = self.by_distance.get(message, 0) + by_distance
        self.by_turn[message] = self.by_turn.get(message, 0) + by_turn

    def likeliest(self) -> list[int]:
        """List those that are worth scoring."""
        return sorted(self.by_distance, key=self.by_distance.__getitem__, reverse=True)[: self.taken]


def follow(db: Db, query: Query, terms: list[Term], vector: Floats | None, rows: list[Candidate]) -> Runs:
    """Choose the likeliest starts among some readable messages, and follow each through its conversation."""
    # What is asked of one person is mostly found in their own words, the more so if it is a date, a number or a name.
    of_person = query.people and Wants.EXPLANATION not in query.wants
    if not (rows and terms) or (of_person and query.wants & _PLAIN_FACT):
        return Runs()
    reach = _NEAR if of_person else _FAR
    runs, starts = Runs(reach.taken), _starts(query, terms, vector, rows, reach.starts)
    for start, (before, after) in search.stretches(db, starts, _BEFORE, reach.after).items():
        chance, author = starts[start], after[0][1]
        replies = _linked(start, after, rows)
        for message in replies:
            runs.add(message, chance, chance)
        # What stands between a message and a reply that is linked to it is mostly other talk.
        passed_over = max((at for at, (message, _) in enumerate(after) if message in replies), default=0)
        for side, first, fades in ((after, 0, _FADES_AFTER), (before, 1, _FADES_BEFORE)):
            turn, speaker = chance, author
            for distance, (message, writer) in enumerate(side, first):
                if writer != speaker:
                    turn *= _PER_SPEAKER * (_EARLIER_SPEAKER if first and turn == chance else 1)
                    speaker = writer
                share = _PASSED_OVER if not first and 0 < distance < passed_over and writer != author else 1
                if message not in replies:
                    runs.add(message, share * chance * math.exp(-distance / fades), share * turn)
    return runs


def _linked(start: int, after: Stretch, rows: list[Candidate]) -> set[int]:
    """Return others' messages that follow a start from afar: by a reply link, or by naming its author."""
    next_ = after[1][0] if after[1:] else 0
    return {row.id for row in rows if row.follows == start and row.id != next_ and row.author != after[0][1]}


def _starts(
    query: Query, terms: list[Term], vector: Floats | None, rows: list[Candidate], most: int
) -> dict[int, float]:
    words, texts = np.zeros(len(rows)), [row.terms for row in rows]
    for term in (term for term in terms if term.found):
        held = (np.fromiter(map(contains, texts, repeat(f" {each} ")), bool, len(rows)) for each in term.spellings)
        words += term.weight * reduce(or_, held)
    scores = _WORDS * words / max(words.max(), 1e-9)
    if vector is not None:
        blank = bytes(len(vector))
        similarity = cosines(b"".join([row.vector or blank for row in rows]), vector)
        scores += np.where(similarity, similarity, _UNEMBEDDED_COSINE)
    asks, people, by_bot = Trait.ASKS.value, query.people, _BY_BOT * (Wants.BOT not in query.wants)
    scores += [
        _ASKS * ((row.traits or 0) & asks) + _BY_PERSON * (row.author in people) + by_bot * row.by_bot for row in rows
    ]
    if period := query.period:
        scores += [_IN_PERIOD * (period.start <= row.time < period.end) for row in rows]
    best = np.argsort(-scores, kind="stable")[:most]
    odds = np.exp((scores[best] - scores.max()) / _WORSE)
    chances = zip(best.tolist(), (odds / odds.sum()).tolist(), strict=True)
    return {rows[at].id: chance for at, chance in chances if chance >= _LEAST_CHANCE}
