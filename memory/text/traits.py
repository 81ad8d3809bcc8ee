"""What kind of utterance a text is, worked out once when it is indexed."""

import re
from enum import IntFlag


class Trait(IntFlag):
    """The cues are English, apart from punctuation and digits. A text without any is ranked by the other signals."""

    # These values are stored.
    ASKS = 1
    ENDS_ASKING = 2
    FIRST_PERSON = 4
    DATED = 16
    LASTING = 32
    NUMBER = 64
    PROPER_NAME = 128
    PAST = 256
    OWNS = 512


_COUNT = r"(?:\d+|an?|one|two|three|four|five|six|seven|eight|nine|ten|few|couple(?: of)?|several)"
_CUES = {
    Trait.ASKS: re.compile(r"[?？]"),
    Trait.ENDS_ASKING: re.compile(r"[?？][^\w?？]*$"),
    Trait.FIRST_PERSON: re.compile(r"\b(?:i|we|im|ive)\b"),
    Trait.OWNS: re.compile(r"\b(?:my|our|mine)\b"),
    Trait.DATED: re.compile(
        r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
        r"|(?:last|next|this|past) (?:night|morning|evening|week|weekend|month|year|spring|summer|autumn|fall|winter"
        r"|mon|tues?|wed|thu|thurs|fri|sat|sun)|the other day|january|february|march|april|june|july|august|september"
        r"|october|november|december|(?:19|20)\d\d)\b"
    ),
    Trait.LASTING: re.compile(rf"\b(?:since|{_COUNT} (?:minute|hour|day|week|month|year)s?)\b"),
    Trait.NUMBER: re.compile(r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|twice|second|third)\b"),
    Trait.PAST: re.compile(
        r"\b(?:i|we|just|i['’]ve)(?: \w+ly| just| also| even)? "
        r"(?:\w\w+ed|went|got|had|took|made|saw|met|bought|found|won|lost|did|began|came|gave|left|ran|wrote|read)\b"
    ),
}
# A capital in mid-sentence, unless a comma sets the word off as a form of address.
_PROPER_NAME = re.compile(r"[a-z] [\"“']?[A-Z][a-zA-Z]")
_READ_CHARS = 1500


def traits_of(text: str) -> int:
    """Return the bits of a text's traits."""
    read = text if len(text) <= _READ_CHARS else f"{text[: _READ_CHARS - 100]} {text[-100:]}"
    lower = read.lower()
    found = sum(trait.value for trait, cue in _CUES.items() if cue.search(lower))
    return found | (Trait.PROPER_NAME.value if _PROPER_NAME.search(read) else 0)
