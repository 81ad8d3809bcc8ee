"""How the embedded model is asked for a summary, and what of its answer is kept."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from pydantic import Field

from memory.llm.model import Turn, count_tokens
from memory.records.entries import Entry, Role
from memory.records.tools import Shape
from memory.text.escaping import quoted
from memory.text.quotes import sentences
from memory.text.terms import terms
from memory.text.times.statements import with_absolute_dates
from memory.write.small.clauses import clauses
from memory.write.small.phrases import phrases
from memory.write.small.screening import is_confided, is_filler, is_fit
from memory.write.small.sensitive import is_sensitive
from memory.write.summary import MAX_SUMMARY_CHARS
from memory.write.transcript import fit, speaker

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


_REPORTING = """said says asked asks told tells mentioned explained discussed suggested replied answered shared talked
    noted wants wanted agreed decided recommended described offered thanked likes thinks plans whether bot use using"""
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


def is_quotable(messages: Sequence[Entry]) -> bool:
    """Tell whether the messages are no longer than their summary would be."""
    telling = [message.text for message in messages if not is_filler(message.text)]
    return len(telling) <= EXCERPTS and all(len(text) <= EXCERPT_CHARS for text in telling)


def brief_prompt(messages: Sequence[Entry], tokens: int) -> list[Turn]:
    """Ask the embedded model for a summary of the messages that say most."""
    space = min(BRIEF_PROMPT_TOKENS, tokens - sum(count_tokens(turn.text) for turn in _BRIEF))
    chosen = _weightiest(messages, max(min(BRIEF_MESSAGES, space // 40), 1))
    heads = [f"{speaker(message)}: " for message in chosen]
    texts = fit([message.text for message in chosen], space - count_tokens("\n".join(heads)))
    return [*_BRIEF, Turn("user", "\n".join(head + quoted(text) for head, text in zip(heads, texts, strict=True)))]


def _weightiest(messages: Sequence[Entry], count: int) -> list[Entry]:
    """Return, in order, the messages with the most distinct words, people's before any other."""
    telling = [message for message in messages if not is_filler(message.text)]
    ranked = sorted(telling, key=lambda message: (message.role is not Role.PERSON, -_weight(message)))
    return [message for message in telling if message in ranked[:count]]


def _weight(message: Entry) -> int:
    return len(set(terms(_LINK.sub("", message.text))))


def entry(summary: str, messages: Sequence[Entry]) -> str:
    """Return what may be stored of a summary of screened messages; if nothing may, a few of their own sentences.

    A sentence must keep to what one speaker said at one time, and quotes make up for the rest.
    """
    confided = any(is_confided(message) and is_sensitive(message.text) for message in messages)
    allowed = (one for one in sentences(summary) if is_fit(one, may_be_sensitive=confided))
    sources = {sentence: _source(sentence, messages) for sentence in allowed if not _IMPERATIVE.match(sentence)}
    kept = [sentence for sentence, source in sources.items() if source]
    told = [message for source in sources.values() for message in source]
    untold = [message for message in messages if message not in told]
    quotes = _excerpts(untold, EXCERPTS - len(kept))
    text = ""
    for sentence in [*(_dated(sentence, messages) for sentence in kept), *quotes]:
        if text and len(text) + len(sentence) >= MAX_SUMMARY_CHARS:
            break
        text = f"{text} {sentence[:MAX_SUMMARY_CHARS]}".strip()
    return text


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
