"""What a summary may be made from."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from memory.records.entries import Entry, Role, Visibility
from memory.text.escaping import shorten
from memory.text.quotes import sentences
from memory.text.terms import STOP_WORDS, words
from memory.write.small.clauses import MAX_READ_CHARS
from memory.write.small.phrases import asks_to_remember
from memory.write.small.sensitive import awaits_credential, gives_orders, holds_credential, is_sensitive

MAX_BARE_ANSWER_WORDS = 4

_FILLER = re.compile(
    r"l+o+l+|lmao|rofl|(?:h+[ae]+)+h*|xd|o+k+(?:ay)?|k+|thanks?|thx|ty|np|cheers|hi+|hey+|hello|yo|bye|brb|afk|back|gn"
    r"|gm|good|morning|night|evening|afternoon|everyone|all|folks|y(?:es|ep|up|eah?|a)|no(?:pe)?|nice|cool|great|wow"
    r"|omg|oh+|ah+|h?m+|sure|same|true|right|welcome|there|see|how|too|much|\d|hola|gracias|danke|merci|hallo|salut"
    r"|привет|спасибо|谢谢|你好"
)
# "I'm Will" and "she/her" are made of stop words alone.
_OF_ONESELF = re.compile(r"(?i:\bi(?:['’]?m| am)) [A-Z]|\w/\w")


def is_fit(sentence: str, *, may_be_sensitive: bool) -> bool:
    """Tell whether a sentence may go into a summary, or stand in one."""
    return not (
        holds_credential(sentence) or gives_orders(sentence) or (is_sensitive(sentence) and not may_be_sensitive)
    )


def is_confided(message: Entry) -> bool:
    """Tell whether a message is a request in a DM, which alone may have a sensitive matter kept."""
    return message.place.visibility is Visibility.DM and message.role is Role.PERSON and asks_to_remember(message.text)


def screened(messages: Sequence[Entry], *, also: Collection[str] = ()) -> list[Entry]:
    """Return the messages without the sentences that may not be distilled, so that no model can reword them.

    `also` are more sentences that are sensitive.
    """
    result = []
    for before, message in zip(["", *(message.text for message in messages)], messages, strict=False):
        said, confided = sentences(shorten(message.text, MAX_READ_CHARS)), is_confided(message)
        kept = [one for one in said if is_fit(one, may_be_sensitive=confided) and (confided or one not in also)]
        if len(message.text.split()) <= MAX_BARE_ANSWER_WORDS and awaits_credential(before):
            kept = []
        result.append(message if kept == said else replace(message, text=" ".join(kept)))
    return result


def is_filler(text: str) -> bool:
    """Tell whether a text holds only greetings, thanks and noises."""
    return not _OF_ONESELF.search(text) and all(word in STOP_WORDS or _FILLER.fullmatch(word) for word in words(text))
