"""What an edit removed from a text, and what still stands in it."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice

from rapidfuzz.distance import OSA

from memory.text.passages import MASK, passages
from memory.text.terms import MAX_TERM_CHARS, UNSPACED, folded

# A number with its sign, a run of letters, a character of an unspaced script, or a symbol. Not punctuation or markup.
_WORD = re.compile(
    rf"{re.escape(MASK)}|(?:(?<!\w)-)?\d+(?:[.,:/]\d+)*|[{UNSPACED}]|[^\W\d_{UNSPACED}]+"
    r"""|[^\w\s.,;:!?'"()\[\]*~`|>\-\u2010-\u2027¿¡«»。、，：；！？（）「」،؟।]"""
)
# An edit that changes more words than this is no correction of spelling.
_MOST_RESPELLED = 20
_SIMILARITY = 0.65
# In a shorter word, one letter makes another word as often as a typo.
_TYPO_LETTERS = 4
# So many words on either side of a value say what is stated of it.
_NEIGHBOURS = 3
_MOST_OCCURRENCES = 20


class Revision:
    """Two versions of a text, compared word by word. Case, accents, punctuation and order make no difference."""

    def __init__(self, old: str, new: str) -> None:
        self._text = new
        self._new = _placed(new)
        before, after = Counter(_words(old)), Counter(word for word, _ in self._new)
        self.removes = bool(before - after)
        self.adds = bool(after - before)
        self._vanished = before.keys() - after.keys()
        self._respelled = _respellings(self._vanished, list(after - before))

    @property
    def slight(self) -> bool:
        """Whether every word is still there, if perhaps spelled otherwise."""
        return self._vanished == self._respelled.keys()

    def keeps(self, text: str, *, respelled: bool = False) -> bool:
        """Tell whether the edit took no word of a text away. One that it only `respelled` may count as kept."""
        lost = self._vanished.intersection(_words(text))
        return not (lost.difference(self._respelled) if respelled else lost)

    def keeps_in_context(self, words: str, quote: str) -> bool:
        """Tell whether some words of a quote stand between the same neighbours, or have lost only those of one side."""
        return any(
            all(not now or self._among(then, now) for then, now in zip(old, new, strict=True))
            and (any(new) or not any(old))
            for old in _sides(_placed(quote), _words(words), _NEIGHBOURS)
            for new in _sides(self._new, _words(words), 2 * _NEIGHBOURS)
        )

    def requoted(self, quote: str) -> str:
        """Return a quote without the words that the edit took away, and with no new ones but for their spelling."""

        def now(found: re.Match[str]) -> str:
            word = folded(found[0])
            return self._respelled.get(word, "…") if word in self._vanished else found[0]

        return re.sub(r"…(?:[^\w…]*…)+", "…", _WORD.sub(now, quote))

    def corrected(self, text: str) -> str | None:
        """Return a text with the edit's typos fixed. None if it lost more: a typo is one letter of a plain word."""
        spelled = {folded(word): word for word in _WORD.findall(self._text)}

        def now(found: re.Match[str]) -> str:
            old = folded(found[0])
            new = self._respelled.get(old, "")
            typo = max(len(old), len(new)) >= _TYPO_LETTERS and OSA.distance(old, new, score_cutoff=1) == 1
            return spelled.get(new, found[0]) if typo else found[0]

        # One letter of an address or a path leads somewhere else.
        pieces = re.split(r"(\s+)", text)
        fixed = "".join(_WORD.sub(now, piece) if len(_words(piece)) == 1 else piece for piece in pieces)
        return fixed if self.keeps(fixed) else None

    def _among(self, old: list[str], new: list[str]) -> bool:
        return all(word in new or self._respelled.get(word) in new for word in old)


def _words(text: str) -> list[str]:
    return [word for word in map(folded, _WORD.findall(text)) if word and word != MASK]


def _placed(text: str) -> list[tuple[str, int]]:
    return [(word, number) for number, piece in enumerate(passages(text)) for word in _words(piece)]


def _sides(text: list[tuple[str, int]], wanted: list[str], width: int) -> Iterator[tuple[list[str], list[str]]]:
    """Give the words before and after each place where some words stand, within the same passage."""
    words, size = [word for word, _ in text], len(wanted)
    starts = (at for at, word in enumerate(words) if [word] == wanted[:1] and words[at : at + size] == wanted)
    for at in islice(starts, _MOST_OCCURRENCES):
        before = [word for word, passage in text[max(at - width, 0) : at] if passage == text[at][1]]
        after = [word for word, passage in text[at + size : at + size + width] if passage == text[at + size - 1][1]]
        yield before, after


def _respellings(vanished: set[str], added: list[str]) -> dict[str, str]:
    if max(len(vanished), len(added)) > _MOST_RESPELLED:
        return {}
    return {
        word: close
        for word in vanished
        if word.isalpha() and len(word) <= MAX_TERM_CHARS
        for close in get_close_matches(word, [new for new in added if abs(len(new) - len(word)) <= 1], 1, _SIMILARITY)
    }
