"""Telling what a message asks from what it says on the side."""

import re
from typing import NamedTuple

from memory.text.terms import terms

# A full stop after an initial or a title ends no sentence.
_SENTENCE_END = re.compile(r"(?<=[.!?؟])(?<!\b\w\.)(?<!\b[A-Z][a-z]\.)(?<!\bMrs\.)\s+|(?<=[。！？])|\n+")
_ASKS = re.compile(r"[?？؟][^\w]*$")
_REQUEST = r"(?:summari[sz]e|explain)"
_QUESTION_WORD = rf"(?:who|whose|what|when|where|which|why|how|{_REQUEST})\b"
_OPENS_ASKING = re.compile(rf"(?i)\W*{_QUESTION_WORD}")
_AUXILIARY = r"(?:did|does|do|is|are|was|were|has|have|would|will|can|could) "
# A question word alone may open a statement: "When I was in Lisbon".
PLAINLY_ASKS = re.compile(rf"(?i)\b(?:{_REQUEST} |{_QUESTION_WORD} {_AUXILIARY})")
_PAUSE = r"(?:[:：…]|\s[-–—]\s|\.\.\.)"
_BEFORE_QUESTION = re.compile(
    rf"(?i)(?:(?:{_PAUSE}|[,;])\s*(?:but |so )?|\b(?:but|so) )"
    rf"(?={_QUESTION_WORD}|{_AUXILIARY})|(?=¿)"
)
_BEFORE_ANY_QUESTION = re.compile(rf"{_PAUSE}(?:\s|(?<=[：…]))")
# A number, a name or a channel.
_PARTICULAR = re.compile(r"[\d@#`]|\w,? [A-Z]\w")
_JOINS_PARTS = re.compile(r"[,;、，،?？]| (?:and|&|\+) ")
# "Any idea?" has no more terms than this.
_AFTERTHOUGHT_TERMS = 2


class Focus(NamedTuple):
    """A message in two parts. Where nothing marks a question, all of it is `asked`."""

    asked: str
    aside: str


def focus(text: str) -> Focus:
    """Set aside the sentences that ask nothing, the words that lead in to a question, and a short afterthought."""
    if _OPENS_ASKING.match(text) and not _SENTENCE_END.search(text):
        return Focus(text, "")
    questions, aside = [], []
    for sentence in filter(str.strip, _SENTENCE_END.split(text)):
        lead, rest = _lead_in(sentence)
        if _ASKS.search(sentence) or _OPENS_ASKING.match(rest):
            keep = len(terms(lead)) < 2 or _PARTICULAR.search(lead)
            questions.append(sentence if keep else rest)
            aside.append("" if keep else lead)
        else:
            aside.append(sentence)
    sizes = [len(terms(question)) + bool(_PARTICULAR.search(question)) for question in questions]
    if not any(sizes):
        return Focus(text, "")
    asked: list[str] = []
    for question, size in zip(questions, sizes, strict=True):
        slight = size <= _AFTERTHOUGHT_TERMS and size < max(sizes) and not _is_part(question, size)
        (aside if slight else asked).append(question)
    rest = " ".join(filter(None, aside))
    return Focus(" ".join(asked), rest) if rest else Focus(text, "")


def has_parts(question: str) -> bool:
    """Tell whether a question may ask for several things. Each name in it has become "I"."""
    parts = _JOINS_PARTS.split(question.replace("I and I", "we").rstrip("?？ "))
    return len(parts) > 1 and sum(bool(terms(part)) for part in parts) > 1


def _is_part(question: str, size: int) -> bool:
    """Tell whether a short question still asks for something of its own."""
    return bool(_PARTICULAR.search(question)) or (size == _AFTERTHOUGHT_TERMS and bool(_OPENS_ASKING.match(question)))


def _lead_in(sentence: str) -> tuple[str, str]:
    if _OPENS_ASKING.match(sentence):
        return "", sentence
    cut = _BEFORE_QUESTION.search(sentence) or _BEFORE_ANY_QUESTION.search(sentence)
    return (sentence[: cut.start()], sentence[cut.end() :]) if cut else ("", sentence)
