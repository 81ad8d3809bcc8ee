"""A text as the sentences and lines that an erasure cuts, and the masks that it leaves."""

import re
from collections.abc import Collection

from memory.text.terms import terms, unspaced

MASK = "[forgotten]"

_BOUNDARY = re.compile(r"(?<=[\n。！？])(?![\s。！？])|(?<=[.!?…؟۔।։።] )|(?<=[.!?][\"”’)*_] )")
_WORD_OR_SYMBOL = re.compile(r"""\w+|[^\w\s.,;:!?'"()-]""")
_MASKS = re.compile(rf"{re.escape(MASK)}(?:\W*?{re.escape(MASK)})+")


def passages(text: str) -> list[str]:
    """Split a text after each sentence and line. The pieces join up to the text again."""
    return [piece for piece in _BOUNDARY.split(text) if piece]


def distinctive_terms(text: str) -> list[str]:
    """Return the terms by which one text can be seen to repeat another: no mask, and no lone unspaced character."""
    return [term for term in terms(text.replace(MASK, " ")) if len(term) > 1 or not unspaced(term)]


def cut(text: str, chosen: Collection[int]) -> str:
    """Put a mask in the place of some passages, given by their numbers."""
    pieces = (
        MASK + piece[len(piece.rstrip()) :] if number in chosen else piece
        for number, piece in enumerate(passages(text))
    )
    return merge_masks("".join(pieces))


def hides(stored: str, text: str) -> bool:
    """Tell whether a stored text is this one, but for what has been masked in it."""
    if MASK not in stored:
        return stored == text
    first, *middle, last = stored.split(MASK)
    at = len(first)
    for piece in middle:
        at = text.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return text.startswith(first) and text[at:].endswith(last)


def kept_hidden(stored: str, edited: str) -> str:
    """Mask every word that an edit brings to a masked text. The value is not kept, so any of them may be it."""
    if stored.count(MASK) <= edited.count(MASK):
        return edited
    known = set(_WORD_OR_SYMBOL.findall(stored.replace(MASK, " ")))
    pieces = (
        _WORD_OR_SYMBOL.sub(lambda found: found[0] if found[0] in known else MASK, piece)
        for piece in edited.split(MASK)
    )
    return merge_masks(MASK.join(pieces))


def merge_masks(text: str) -> str:
    """Make one mask of those that have no word between them."""
    return _MASKS.sub(MASK, text)


def has_words(text: str) -> bool:
    """Tell whether a text is more than masks and punctuation."""
    return any(map(str.isalnum, text.replace(MASK, "")))
