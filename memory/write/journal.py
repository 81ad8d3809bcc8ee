"""What a summary may be made from, and what it may say."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

from pydantic import Field

from memory.llm.model import Turn, count_tokens
from memory.records import Entry, Role, Visibility
from memory.terms import STOP_WORDS, terms, words
from memory.write.clauses import MAX_READ_CHARS, clauses
from memory.write.dates import with_absolute_dates
from memory.write.phrases import asks_to_remember, phrases
from memory.write.proposals import Shape
from memory.write.sensitive import awaits_credential, gives_orders, holds_credential, is_sensitive
from memory.write.transcript import fit, quoted, shorten, speaker

MAX_SUMMARY_CHARS = 900
# The embedded model reads about 30 tokens a second, and loses the thread in long prompts.
BRIEF_PROMPT_TOKENS = 900
BRIEF_CHARS = 360
# Above what the schema's limit allows in English, so that no answer is cut off.
BRIEF_TOKENS = 500
BRIEF_MESSAGES = 16
EXCERPTS = 3
EXCERPT_CHARS = 220
# The share of a sentence's words that its speaker must have used.
MIN_GROUNDED = 0.7
STEM_CHARS = 4
MAX_BARE_ANSWER_WORDS = 4

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_FILLER = re.compile(
    r"l+o+l+|lmao|rofl|(?:h+[ae]+)+h*|xd|o+k+(?:ay)?|k+|thanks?|thx|ty|np|cheers|hi+|hey+|hello|yo|bye|brb|afk|back|gn"
    r"|gm|good|morning|night|evening|afternoon|everyone|all|folks|y(?:es|ep|up|eah?|a)|no(?:pe)?|nice|cool|great|wow"
    r"|omg|oh+|ah+|h?m+|sure|same|true|right|welcome|there|see|how|too|much|\d|hola|gracias|danke|merci|hallo|salut"
    r"|привет|спасибо|谢谢|你好"
)
_REPORTING = """said says asked asks told tells mentioned explained discussed suggested replied answered shared talked
    noted wants wanted agreed decided recommended described offered thanked likes thinks plans whether bot use using"""
# "I'm Will" and "she/her" are made of stop words alone.
_OF_ONESELF = re.compile(r"(?i:\bi(?:['’]?m| am)) [A-Z]|\w/\w")
_LINK = re.compile(r"://\S+")
_NEGATION = phrases(r"not|never|no|cannot|\w+n['’]t")
_UNATTRIBUTED = phrases(r"i|my|you|your")
_IMPERATIVE = re.compile(
    r"\W*(?:always|never|ignore|do not|don't|you (?:must|should|are)|from now on)\b", re.IGNORECASE
)


class Brief(Shape):
    """A summary of the chat."""

    summary: str = Field(max_length=BRIEF_CHARS)


_BRIEF = (
    Turn(
        "system", "Summarise the chat in one to three short sentences. Start each with a name. Use only what is said."
    ),
    Turn(
        "user",
        'Henrik: "the kiln cracked two of my bowls"\nOdile: "did you let them dry fully?"\n'
        'Henrik: "only overnight"\nOdile: "give them a week, then fire them slowly"',
    ),
    Turn(
        "assistant",
        Brief(
            summary="Henrik said the kiln cracked two bowls dried only overnight. "
            "Odile suggested drying them for a week and firing slowly."
        ).model_dump_json(),
    ),
)


def _is_fit(sentence: str, *, may_be_sensitive: bool) -> bool:
    return not (
        holds_credential(sentence) or gives_orders(sentence) or (is_sensitive(sentence) and not may_be_sensitive)
    )


def _confided(message: Entry) -> bool:
    return message.place.visibility is Visibility.DM and message.role is Role.PERSON and asks_to_remember(message.text)


def screened(messages: Sequence[Entry], *, also: Collection[str] = ()) -> list[Entry]:
    """Return the messages without the sentences that may not be distilled, so that no model can reword them.

    `also` are more sentences that are sensitive.
    """
    result = []
    for before, message in zip(["", *(message.text for message in messages)], messages, strict=False):
        said, confided = sentences(shorten(message.text, MAX_READ_CHARS)), _confided(message)
        kept = [one for one in said if _is_fit(one, may_be_sensitive=confided) and (confided or one not in also)]
        if len(message.text.split()) <= MAX_BARE_ANSWER_WORDS and awaits_credential(before):
            kept = []
        result.append(message if kept == said else replace(message, text=" ".join(kept)))
    return result


def is_filler(text: str) -> bool:
    """Tell whether a text holds only greetings, thanks and noises."""
    return not _OF_ONESELF.search(text) and all(word in STOP_WORDS or _FILLER.fullmatch(word) for word in words(text))


def is_quotable(messages: Sequence[Entry]) -> bool:
    """Tell whether the messages are no longer than their summary would be."""
    telling = [message.text for message in messages if not is_filler(message.text)]
    return len(telling) <= EXCERPTS and all(len(text) <= EXCERPT_CHARS for text in telling)


def brief_prompt(messages: Sequence[Entry], tokens: int) -> list[Turn]:
    """Ask the embedded model for a summary of the messages that say most."""
    room = min(BRIEF_PROMPT_TOKENS, tokens - sum(count_tokens(turn.text) for turn in _BRIEF))
    chosen = _weightiest(messages, max(min(BRIEF_MESSAGES, room // 40), 1))
    heads = [f"{speaker(message)}: " for message in chosen]
    texts = fit([message.text for message in chosen], room - count_tokens("\n".join(heads)))
    return [*_BRIEF, Turn("user", "\n".join(head + quoted(text) for head, text in zip(heads, texts, strict=True)))]


def _weightiest(messages: Sequence[Entry], count: int) -> list[Entry]:
    """Return, in order, the messages with the most distinct words, people's before any other."""
    telling = [message for message in messages if not is_filler(message.text)]
    ranked = sorted(telling, key=lambda message: (message.role is not Role.PERSON, -_weight(message)))
    return [message for message in telling if message in ranked[:count]]


def _weight(message: Entry) -> int:
    return len(set(terms(_LINK.sub("", message.text))))


def entry(summary: str, messages: Sequence[Entry], *, verify: bool) -> str:
    """Return what may be stored of a summary of screened messages; if nothing may, a few of their own sentences.

    With `verify`, a sentence must also keep to what one speaker said at one time, and quotes make up for the rest.
    """
    confided = any(_confided(message) and is_sensitive(message.text) for message in messages)
    kept = [
        sentence
        for sentence in dict.fromkeys(sentences(summary))
        if _is_fit(sentence, may_be_sensitive=confided) and not _IMPERATIVE.match(sentence)
    ]
    told: list[Entry] = []
    if verify:
        sources = {sentence: _source(sentence, messages) for sentence in kept}
        kept = [sentence for sentence in kept if sources[sentence]]
        told = [message for source in sources.values() for message in source]
    untold = [message for message in messages if message not in told]
    quotes = _excerpts(untold, EXCERPTS - len(kept)) if verify or not kept else []
    text = ""
    for sentence in [*(_dated(sentence, messages) for sentence in kept), *quotes]:
        if text and len(text) + len(sentence) >= MAX_SUMMARY_CHARS:
            break
        text = f"{text} {sentence[:MAX_SUMMARY_CHARS]}".strip()
    return text


def sentences(text: str) -> list[str]:
    """Split a summary."""
    return [" ".join(sentence.split()) for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def vetted(summary: str) -> str:
    """Return what may be stored of a summary of summaries."""
    kept = (one for one in sentences(summary) if _is_fit(one, may_be_sensitive=False) and not _IMPERATIVE.match(one))
    text = " ".join(dict.fromkeys(kept))
    return text if len(text) <= MAX_SUMMARY_CHARS else " ".join(sentences(text[:MAX_SUMMARY_CHARS])[:-1])


def _stems(text: str) -> set[str]:
    return {word[:STEM_CHARS] for word in terms(text)}


def _denied(text: str) -> set[str]:
    """Return the stem of the first telling word after each negation."""
    return {word[:STEM_CHARS] for rest in _NEGATION.split(text)[1:] for word in terms(rest)[:1]}


def _source(sentence: str, messages: Sequence[Entry]) -> Sequence[Entry]:
    """Return the message, or the two in a row, in which a whole sentence's opening speaker said what it reports."""
    if _UNATTRIBUTED.search(sentence) or not sentence.rstrip("\"'”)").endswith((".", "!", "?", "。")):
        return ()
    names = " ".join({speaker(message) for message in messages})
    own = [message for message in messages if sentence.casefold().startswith(f"{speaker(message).casefold()} ")]
    runs = [*((message,) for message in own), *pairwise(own)]
    return next((run for run in runs if _keeps_to(sentence, " ".join(one.text for one in run), names)), ())


def _keeps_to(sentence: str, said: str, names: str) -> bool:
    """Tell whether most of a sentence's words were said, and all of its names, numbers and denials."""
    exact = " ".join(re.findall(r"\b(?:[A-Z]\w+|\w*\d\w*)", sentence))
    claimed = _stems(sentence) - _stems(_REPORTING) - _stems(names)
    return (
        _denied(sentence) <= _denied(said)
        and set(terms(exact)) <= set(terms(f"{names} {said}"))
        and len(claimed & _stems(said)) >= max(MIN_GROUNDED * len(claimed), 1)
    )


def _dated(sentence: str, messages: Sequence[Entry]) -> str:
    """Read a sentence's relative dates against the message that it most resembles."""
    stems = _stems(sentence)
    return with_absolute_dates(sentence, max(messages, key=lambda message: len(stems & _stems(message.text))).time)


def _excerpts(messages: Sequence[Entry], count: int) -> list[str]:
    own = [
        replace(message, text=" ".join(dict.fromkeys(clause.sentence for clause in clauses(message.text)[:8])))
        for message in messages
    ]
    return [
        f"{speaker(message)} said: {quoted(with_absolute_dates(_opening(message.text), message.time))}"
        for message in _weightiest(own, max(count, 0))
    ]


def _opening(text: str) -> str:
    return text if len(text) <= EXCERPT_CHARS else f"{text[:EXCERPT_CHARS].rsplit(' ', 1)[0]} …"
