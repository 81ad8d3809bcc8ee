"""Which passages of a model's text repeat an erased one. Only counts decide, so it holds in any language."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Set
from dataclasses import dataclass, field
from functools import cache, lru_cache
from math import prod

from memory.store import keywords, places
from memory.store.database import Db, array
from memory.text.passages import distinctive_terms, passages

Terms = frozenset[str]

# A match that chance would give less often than this is a repetition.
_CHANCE = 0.005
# The same for several words, once another passage has shown that the text repeats the erased one.
_CHANCE_AGAIN = 0.5
_SHORT_PASSAGE_TERMS = 2
# Two texts are long if their pairs of terms outnumber this share of all the workspace's terms.
_CROWDED = 0.05
# The same for a reply whose question gave it no cause to repeat the other text.
_CROWDED_UNRELATED = 0.02
# A young workspace has not used most ordinary words yet, so it counts as having this many terms more.
_UNSEEN_TERMS = 10_000
# A term that more records hold is a common word, whoever said it first.
_MOST_HOLDERS = 20_000
_MOST_ECHOES = 1000


def terms_of(*texts: str) -> Terms:
    """Return the terms of some texts, such as a message and its author's name."""
    return frozenset(term for text in texts for term in distinctive_terms(text))


@dataclass
class Repetition:
    """What one text repeats."""

    # The repeated terms, by the number of their passage.
    passages: dict[int, Terms] = field(default_factory=dict)
    # The erased texts that they come from.
    told: set[Terms] = field(default_factory=set)


class Repeats:
    """Judges texts against the rest of their workspace. Use it within one transaction, before the erased records go.

    The words of `erased` records do not count as known. `unindexed` ones told the bot more than their text holds.
    """

    def __init__(self, db: Db, erased: Set[int] = frozenset(), unindexed: Collection[int] = ()) -> None:
        self._db = db
        self._erased = erased
        self._unindexed = unindexed
        self._workspace = cache(lambda name: places.workspace_id(db, name))
        self._size = cache(lambda name: _UNSEEN_TERMS + keywords.size(db, self._workspace(name)))
        self._terms = lru_cache(maxsize=1)(terms_of)
        self._names = lru_cache(maxsize=1)(_names)
        # How many of the store's recent terms have each run of three letters.
        self._spelling = cache(lambda: Counter(run for term in set(keywords.latest(db)) for run in _triples(term)))
        self._uses = cache(self._count_uses)

    def find(
        self,
        workspace: str,
        text: str,
        told: Iterable[Terms],
        others: Callable[[], Iterable[Terms]],
        asked: Terms | None = None,
    ) -> Repetition:
        """Find the passages that repeat erased texts which their writer was `told`, and that no `others` account for.

        Each erased text is weighed alone. A passage repeats it if they share a word that came from nowhere else, or
        words too rare to meet by chance. One word that others use too is not enough in a longer passage, if what was
        `asked` is known and has nothing to do with the erased text.
        """
        pieces = [terms_of(piece) for piece in passages(text)]
        length, everything = sum(map(len, pieces)), Terms().union(*pieces)
        found, standing = Repetition(), cache(lambda: list(others()))
        for erased in told:
            if erased.isdisjoint(everything):
                continue
            unrelated = self._unrelated(workspace, asked, erased)
            own = self.own_terms(workspace, text, erased, asked)
            chances = {
                number: 0
                if piece & own
                else self._chance(workspace, piece, erased, standing, unrelated) * length / len(piece)
                for number, piece in enumerate(pieces)
                if not piece.isdisjoint(erased)
            }
            if min(chances.values()) < _CHANCE:
                found.told.add(erased)
                for number, chance in chances.items():
                    shared = pieces[number] & erased
                    if chance < (_CHANCE_AGAIN if len(shared) > 1 else _CHANCE):
                        found.passages[number] = found.passages.get(number, Terms()) | shared
        return found

    def own_terms(self, workspace: str, text: str, erased: Terms, asked: Terms | None = None) -> Terms:
        """Return the terms that a text can only have had from an erased one."""
        held = self._terms(text)
        own = Terms(term for term in held & erased if self.unknown(workspace, term))
        crowded = _CROWDED_UNRELATED if own and self._unrelated(workspace, asked, erased) else _CROWDED
        if not own or len(held) * len(erased) < crowded * self._size(workspace):
            return own
        # Two long texts share ordinary words that a young workspace has not seen. Names, numbers and odd words count.
        names, spelling = self._names(text), self._spelling()
        return Terms(
            term
            for term in own
            if term in names or not term.isalpha() or any(spelling[letters] < 2 for letters in _triples(term))
        )

    def unknown(self, workspace: str, term: str) -> bool:
        """Tell whether only erased records, and what a model wrote with the term in its prompt, hold a term."""
        return not self._uses(workspace, term)

    def _chance(
        self, workspace: str, piece: Terms, erased: Terms, standing: Callable[[], list[Terms]], unrelated: bool
    ) -> float:
        """Estimate how often unrelated texts of these lengths share terms as rare, beyond what one source gave."""
        shared = piece & erased
        if unrelated and len(shared) == 1 and len(piece) > _SHORT_PASSAGE_TERMS:
            return 1
        odds = self._odds(workspace, piece, erased)
        if prod(odds.values()) >= _CHANCE_AGAIN:
            return 1
        return max(prod(odds[term] for term in shared - other) for other in (Terms(), *standing()))

    def _unrelated(self, workspace: str, asked: Terms | None, erased: Terms) -> bool:
        """Tell whether a question shares with an erased text only words that most texts of their lengths would."""
        if asked is None or len(erased) == 1:
            return False
        return all(odds >= _CHANCE_AGAIN for odds in self._odds(workspace, asked, erased).values())

    def _odds(self, workspace: str, one: Terms, other: Terms) -> dict[str, float]:
        pairs = len(one) * len(other) / self._size(workspace)
        return {term: min(1, pairs * max(self._uses(workspace, term), 1)) for term in one & other}

    def _count_uses(self, workspace: str, term: str) -> int:
        holders = keywords.postings(self._db, self._workspace(workspace), [term], _MOST_HOLDERS).tolist()
        staying = [record for record in holders if record not in self._erased]
        if len(holders) == _MOST_HOLDERS or len(staying) > _MOST_ECHOES:
            return max(len(staying), _MOST_ECHOES)
        sql = """SELECT 1 FROM json_each(?1) holder WHERE NOT EXISTS (
                     SELECT 1 FROM sources WHERE record_id = holder.value
                     AND +source_id IN (SELECT value FROM json_each(?2))) LIMIT 1"""
        unprompted = self._db.execute(sql, (array(staying), array([*holders, *self._unindexed]))).fetchone()
        return len(staying) if unprompted else 0


def _names(text: str) -> Terms:
    """A capital that opens a passage makes no name of a word that the text also has in lower case."""
    pieces = [re.findall(r"\w+", piece) for piece in passages(text)]
    plain = terms_of(*(word for words in pieces for word in words if word.islower()))
    opening = terms_of(*(word for words in pieces for word in words[:1]))
    return (opening - plain) | terms_of(*(word for words in pieces for word in words[1:] if not word.islower()))


def _triples(term: str) -> set[str]:
    return {f" {term}"[at : at + 3] for at in range(len(term) - 1)}
