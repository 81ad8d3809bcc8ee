"""What a member missed, told from the shape of the talk and with no model."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from memory.records.entries import Role
from memory.text.terms import terms


def _phrases(*alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(alternatives)})\b", re.IGNORECASE)


# Code blocks, block quotes, a picture's description, and quotations of several words.
_PASTED = re.compile(
    r"```.*?(?:```|\Z)|^ *>>>.*|^ *(?:>|&gt;|<\w+> )[^\n]*|\[image: [^\]\n]{0,300}\]"
    r"|[\"“«](?:[^\s\"“”«»]{1,40} ){2,100}[^\s\"“”«»]{1,40}[\"”»]",
    re.DOTALL | re.MULTILINE,
)
_QUESTION = re.compile(r"[?？؟](?![\w=])")
_AFTER_NAME = re.compile(r"[:,] ")
_REQUEST = _phrases(
    r"please|pls|plz|(?:can|could|would|will) (?:you|u)|(?:need|want|like) you to|your turn|over to you"
)
_SOLVED = _phrases(r"nvm|never ?mind|solved|figured (?:it|that) out|found it|got it|fixed it|thanks|thank you|thx")
# "Right?" and "you sure?" are not left open.
_LEAST_QUESTION_TERMS = 3
# In a channel, so many of the next messages are read for an answer that does not say whom it is for.
_NEARBY = 20
_PROMPT_SECONDS = 1800
_SHARED_TERMS = 2


class Heard(NamedTuple):
    """A message as far as it is read here. Thousands are, and only a page of them is loaded whole."""

    # In seconds since 1970.
    time: float
    id: int
    conversation: int
    channel: str
    thread: str
    message_id: str
    reply_to: str | None
    author: str
    author_name: str
    role: str
    addressed: bool
    text: str


@dataclass(frozen=True)
class Missed:
    """Messages by others. Each is in one list at most, and each list is oldest first."""

    # Questions and requests to the member, to which they have not answered.
    asked: list[Heard]
    # The rest of what names them, or replies to them.
    mentions: list[Heard]
    open_questions: list[Heard]


def sift(said: Sequence[Heard], member: str, names: Collection[str], theirs: Collection[str]) -> Missed:
    """Sort messages, given oldest first. `theirs` are the ids of the member's messages that these reply to."""
    talk, missed, calling = _Talk(said), Missed([], [], []), _calling(names)
    # Most messages have neither a question mark nor a name of the member's, which is quick to tell.
    naming = re.compile("|".join(map(re.escape, _first_names(names))) or "(?!)", re.IGNORECASE)
    for entry in said:
        text = entry.text.replace("’", "'")
        named = naming.search(text)
        if not (named or "?" in text or "？" in text or "؟" in text or entry.reply_to in theirs):
            continue
        if entry.author == member or entry.role != Role.PERSON:
            continue
        words = _PASTED.sub(" ", text)
        called, asks = entry.reply_to in theirs or (named and calling.search(words)), _QUESTION.search(words)
        if called and not entry.addressed and (asks or _REQUEST.search(words)):
            if not talk.answered_by(member, entry):
                missed.asked.append(entry)
        elif called:
            missed.mentions.append(entry)
        elif asks and talk.is_open(entry, words):
            missed.open_questions.append(entry)
    return missed


class _Talk:
    """Messages by where they stand: in which conversation, in whose thread, and in reply to what."""

    def __init__(self, said: Sequence[Heard]) -> None:
        self._conversations: dict[int, list[Heard]] = defaultdict(list)
        self._responses: dict[tuple[str, str], list[Heard]] = defaultdict(list)
        for entry in said:
            self._conversations[entry.conversation].append(entry)
            if entry.reply_to or entry.thread:
                for parent in {entry.reply_to or "", entry.thread} - {"", entry.message_id}:
                    self._responses[entry.channel, parent].append(entry)
        self._terms = cache(lambda text: {*terms(text)})
        self._names = {name.casefold() for name in {entry.author_name for entry in said}}

    def after(self, entry: Heard) -> Iterator[Heard]:
        """Give the replies to a message and its thread, then the next messages of its conversation."""
        yield from self._responses.get((entry.channel, entry.message_id), ())
        talk = self._conversations[entry.conversation]
        start = bisect(talk, entry)
        yield from talk[start : start + _NEARBY]

    def answered_by(self, member: str, question: Heard) -> bool:
        """Tell whether a member took a question up. A hello on their return, hours later, does not."""
        responses = self._responses.get((question.channel, question.message_id), ())
        own = (each for each in self.after(question) if each.author == member)
        return any(each in responses or self._takes_up(each, question, question.text, first=True) for each in own)

    def is_open(self, question: Heard, words: str) -> bool:
        """Tell whether a question was put to everyone, and nobody seems to have taken it up."""
        aimed = words.startswith("@") or _AFTER_NAME.split(words, 1)[0].casefold() in self._names
        if question.addressed or question.reply_to or aimed:
            return False
        responses = self._responses.get((question.channel, question.message_id), ())
        if any(each.author != question.author for each in responses):
            return False
        first = True
        for each in (each for each in self.after(question) if each.role != Role.INTEGRATION):
            if each.author == question.author:
                if _SOLVED.search(each.text):
                    return False
            elif not each.reply_to:
                if self._takes_up(each, question, words, first=first):
                    return False
                first = False
        return len(self._terms(words)) >= _LEAST_QUESTION_TERMS

    def _takes_up(self, later: Heard, question: Heard, asked: str, *, first: bool) -> bool:
        name = question.author_name.casefold()
        text = later.text.casefold()
        if question.thread or (name and name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)):
            return True
        at_once = first and later.time - question.time <= _PROMPT_SECONDS and not _QUESTION.search(later.text)
        return at_once or len(self._terms(asked) & self._terms(later.text)) >= _SHARED_TERMS


def _first_names(names: Collection[str]) -> list[str]:
    return [name.split()[0] for name in names if name.strip()]


def _calling(names: Collection[str]) -> re.Pattern[str]:
    """Match a mention, or a name by which a line calls someone, as in "Ana, can you" and "…, Ana?"."""
    whole = "|".join(re.escape(name) for name in names if name.strip()) or "(?!)"
    first = "|".join([whole, *map(re.escape, _first_names(names))])
    return re.compile(
        rf"@(?:{whole})(?:(?<![a-z0-9])|(?![a-z0-9_]))"
        rf"|(?:^|\b(?:hey|hi) )(?:{first})(?:[:,]| (?=(?:can|could|would|please)\b))"
        rf"|, (?:{first})\?",
        re.IGNORECASE | re.MULTILINE,
    )
