"""The part of a long text that bears on a question."""

import re
from collections.abc import Sequence

from memory.recall.matching import Term
from memory.terms import terms

_PIECE = re.compile(r"\S{1,40}\s*")
_READ_CHARS = 40_000
_GAP = "…"


def excerpt(text: str, wanted: Sequence[Term], max_chars: int) -> str:
    """Return a text whole if it fits, or else the stretch that has most of the wanted terms, with its cuts marked."""
    if len(text) <= max_chars:
        return text
    width = max_chars - 2 * len(_GAP)
    term_of = {spelling: term for term in wanted for spelling in term.spellings}
    found = [
        (piece.start(), term_of[term])
        for piece in _PIECE.finditer(text, 0, _READ_CHARS)
        for term in terms(piece[0])
        if term in term_of
    ]

    def weight(first: int) -> float:
        near = found[first : first + len(term_of) * 4]
        return sum(term.weight for term in {term for at, term in near if at < near[0][0] + width // 2})

    centre = found[max(range(len(found)), key=weight)][0] if found else 0
    start = max(0, min(centre - width // 4, len(text) - width))
    if start:
        start = text.find(" ", start, centre) + 1 or start
    return f"{_GAP * (start > 0)}{text[start : start + width]}{_GAP * (start + width < len(text))}"
