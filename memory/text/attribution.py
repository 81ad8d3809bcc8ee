"""Which of the texts before a model its answer repeats, for a model that does not say."""

import re
from collections.abc import Mapping

from memory.text import quotes
from memory.text.terms import terms

MOST_SOURCES = 3
# The share of an answer's new terms that a source must give, or of a source's that the answer must repeat.
_SHARE = 0.5
_WORD = re.compile(r"(?<=[\w,:] )\w+")


def repeated(answer: str, asked: str, texts: Mapping[int, str]) -> list[int]:
    """Pick the fewest texts that account for what an answer adds to its question. When in doubt, pick none."""
    known = set(terms(asked))
    new = set(terms(answer)) - known
    names = {term for word in _WORD.findall(answer) if not word.islower() for term in terms(word)}

    def gave(text: str) -> set[str]:
        held = set(terms(text))
        shared = held & new
        if len(shared) == 1 and (held.isdisjoint(known) or quotes.only_asks(text)):
            return set()
        most_of_answer = len(shared) >= _SHARE * len(new) and (len(shared) > 1 or shared <= names)
        return shared if most_of_answer or len(shared) >= _SHARE * len(held - known) else set()

    given = {number: gave(text) for number, text in texts.items()}
    picked: list[int] = []
    left = set(new)
    while given and len(picked) < MOST_SOURCES:
        best = max(given, key=lambda number: len(given[number] & left))
        if given[best].isdisjoint(left):
            break
        picked.append(best)
        left -= given.pop(best)
    return picked
