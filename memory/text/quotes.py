"""Where a quote stands in a message, and which of a message's words are its author's own. Only form is read here."""

import re
import unicodedata
from collections.abc import Iterable

from memory.text.terms import terms

PASTED_MARK = "[pasted text]"

_QUOTED = r"^ *>>>.*|^ *>(?![^\s>])[^\n]*|\[(?:image|file|not read|sticker): [^\]\n]{0,300}\]"
_QUOTATION = re.compile(rf"```.*?(?:```|\Z)|(?P<quoted>{_QUOTED})", re.DOTALL | re.MULTILINE)
_GAP = re.compile(r"…|\.{3}")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")


def own_words(text: str, *, code: bool = False) -> str:
    """Put a mark in the place of quotations, forwards and previews and, unless `code` counts too, of code blocks."""
    return _QUOTATION.sub(lambda block: block[0] if code and not block["quoted"] else PASTED_MARK, text)


def pasted(text: str) -> str:
    """Return what `own_words` leaves out."""
    return "\n".join(block[0] for block in _QUOTATION.finditer(text))


def find(quote: str, text: str) -> str:
    """Return a quote as a text has it, whatever its case, accents, spacing and punctuation; or '' if it has not."""
    quote = quote.strip()
    if quote in text:
        return quote
    wanted = "".join(map(_letters, quote))
    if not wanted:
        return ""
    letters = list(map(_letters, text))
    start = "".join(letters).find(wanted)
    if start < 0:
        return ""
    origins = [at for at, each in enumerate(letters) for _ in each]
    end = origins[start + len(wanted) - 1] + 1
    while end < len(text) and unicodedata.combining(text[end]):
        end += 1
    return text[origins[start] : end]


def find_part(quote: str, text: str, value: str) -> str:
    """Find a quote or, if it leaves words out, the piece of it that says most of a value."""
    if whole := find(quote, text):
        return whole
    pieces = [find(piece, text) for piece in _GAP.split(quote, maxsplit=8) if piece.strip()]
    return closest(pieces, value) if all(pieces) else ""


def has_words(words: str, text: str) -> bool:
    """Tell whether a text has some words, and not merely their letters inside a longer word."""
    found = find(words, text)
    return bool(found) and set(terms(found)) <= set(terms(text))


def without(parts: Iterable[str], quote: str, value: str) -> str:
    """Cut some parts out of a quote, and return the remaining piece that says most of a value."""
    pieces = [quote]
    for part in parts:
        pieces = [rest for piece in pieces for rest in _around(part, piece)]
    return quote if pieces == [quote] else closest((piece.strip(" ,;:") for piece in pieces), value)


def closest(pieces: Iterable[str], value: str) -> str:
    """Return the piece that shares most words with a value."""
    wanted = set(terms(value))
    return max(pieces, key=lambda piece: (len(wanted.intersection(terms(piece))), len(piece)), default="")


def sentences(text: str) -> list[str]:
    """Split a text."""
    return [" ".join(sentence.split()) for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def only_asks(text: str) -> bool:
    """Tell whether each of a text's sentences ends in a question mark."""
    return all(sentence.endswith(("?", "？", "؟")) for sentence in sentences(text))


def _around(part: str, text: str) -> list[str]:
    return text.split(find(part, text)) if has_words(part, text) else [text]


def _letters(char: str) -> str:
    if char.isascii():
        return char.lower() if char.isalnum() else ""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", char).casefold()))
