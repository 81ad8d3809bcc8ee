"""What a member missed, told from the shape of the talk and with no model."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Sequence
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
_INTEGRATION = Role.INTEGRATION.value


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
    naming = _naming(said, names)
    for entry in said:
        named, text = entry.id in naming, entry.text
        if not (named or entry.reply_to in theirs or "?" in text or (not text.isascii() and _QUESTION.search(text))):
            continue
        if entry.author == member or entry.role != Role.PERSON:
            continue
        words = _PASTED.sub(" ", text.replace("’", "'"))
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

    def after(self, entry: Heard) -> list[Heard]:
        """Give the replies to a message and its thread, then the next messages of its conversation."""
        talk = self._conversations[entry.conversation]
        start = bisect(talk, entry)
        return [*self._responses.get((entry.channel, entry.message_id), ()), *talk[start : start + _NEARBY]]

    def answered_by(self, member: str, question: Heard) -> bool:
        """Tell whether a member took a question up. A hello on their return, hours later, does not."""
        responses = self._responses.get((question.channel, question.message_id), ())
        own = [each for each in self.after(question) if each.author == member]
        if any(question.thread or each in responses or _comes_at_once(each, question) for each in own):
            return True
        return self._refer_to(own, question, question.text)

    def is_open(self, question: Heard, words: str) -> bool:
        """Tell whether a question was put to everyone, and nobody seems to have taken it up."""
        aimed = words.startswith("@") or _AFTER_NAME.split(words, 1)[0].casefold() in self._names
        if question.addressed or question.reply_to or aimed:
            return False
        responses = self._responses.get((question.channel, question.message_id), ())
        if any(each.author != question.author for each in responses):
            return False
        after = [each for each in self.after(question) if each.role != _INTEGRATION]
        others = [each for each in after if each.author != question.author and not each.reply_to]
        if others and (question.thread or _comes_at_once(others[0], question)):
            return False
        return (
            len(self._terms(words)) >= _LEAST_QUESTION_TERMS
            and not any(_SOLVED.search(each.text) for each in after if each.author == question.author)
            and not self._refer_to(others, question, words)
        )

    def _refer_to(self, later: Sequence[Heard], question: Heard, asked: str) -> bool:
        """Tell whether any of some messages names a question's author, or has its words."""
        name, text = question.author_name.casefold(), "\n".join([each.text for each in later]).casefold()
        if name and name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text):
            return True
        wanted = self._terms(asked)
        return any(len(wanted & self._terms(each.text)) >= _SHARED_TERMS for each in later)


def _comes_at_once(later: Heard, question: Heard) -> bool:
    return later.time - question.time <= _PROMPT_SECONDS and not _QUESTION.search(later.text)


def _first_names(names: Collection[str]) -> list[str]:
    return [name.split()[0] for name in names if name.strip()]


def _naming(said: Sequence[Heard], names: Collection[str]) -> set[int]:
    """Pick the messages that hold any of some first names."""
    firsts = "|".join(map(re.escape, _first_names(names))) or "(?!)"
    any_case = re.compile(firsts, re.IGNORECASE).search
    # Where all is ASCII, this is several times quicker.
    lower_case = re.compile(firsts.lower()).search if firsts.isascii() else any_case
    return {
        one.id
        for one in said
        if (lower_case(one.text.lower()) if one.text.isascii() else any_case(one.text.replace("’", "'")))
    }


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
