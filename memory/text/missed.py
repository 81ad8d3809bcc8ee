"""What a member missed, told from the shape of the talk and with no model."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

from memory.records.entries import Entry, Role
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
_PROMPT = timedelta(minutes=30)
_SHARED_TERMS = 2


@dataclass(frozen=True)
class Missed:
    """Messages by others. Each is in one list at most, and each list is oldest first."""

    # Questions and requests to the member, to which they have not answered.
    asked: list[Entry]
    # The rest of what names them, or replies to them.
    mentions: list[Entry]
    open_questions: list[Entry]


def sift(said: Sequence[Entry], member: str, names: Collection[str], theirs: Collection[str]) -> Missed:
    """Sort messages, given oldest first. `theirs` are the ids of the member's messages that these reply to."""
    talk, missed, calling = _Talk(said), Missed([], [], []), _calling(names)
    # Most messages have neither a question mark nor a name of the member's, which is quick to tell.
    telling = re.compile("|".join(["[?？؟]", *map(re.escape, _first_names(names))]), re.IGNORECASE)
    for entry in said:
        text = entry.text.replace("’", "'")
        if not (entry.reply_to in theirs or telling.search(text)):
            continue
        if entry.author == member or entry.role is not Role.PERSON:
            continue
        words = _PASTED.sub(" ", text)
        called, asks = entry.reply_to in theirs or calling.search(words), _QUESTION.search(words)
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

    def __init__(self, said: Sequence[Entry]) -> None:
        self._conversations: dict[int, list[Entry]] = defaultdict(list)
        self._positions: dict[int, int] = {}
        self._responses: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for entry in said:
            self._positions[entry.id] = len(self._conversations[entry.conversation])
            self._conversations[entry.conversation].append(entry)
            if entry.reply_to or entry.place.thread:
                for parent in {entry.reply_to or "", entry.place.thread} - {"", entry.message_id}:
                    self._responses[entry.place.channel, parent].append(entry)
        self._terms = cache(terms)
        self._names = {name.casefold() for name in {entry.author_name for entry in said}}

    def after(self, entry: Entry) -> Iterator[Entry]:
        """Give the replies to a message and its thread, then the next messages of its conversation."""
        yield from self._responses.get((entry.place.channel, entry.message_id), ())
        start = self._positions[entry.id] + 1
        yield from self._conversations[entry.conversation][start : start + _NEARBY]

    def answered_by(self, member: str, question: Entry) -> bool:
        """Tell whether a member took a question up. A hello on their return, hours later, does not."""
        responses = self._responses.get((question.place.channel, question.message_id), ())
        asked = set(terms(question.text))
        own = (each for each in self.after(question) if each.author == member)
        return any(each in responses or self._takes_up(each, question, asked, first=True) for each in own)

    def is_open(self, question: Entry, words: str) -> bool:
        """Tell whether a question was put to everyone, and nobody seems to have taken it up."""
        aimed = words.startswith("@") or _AFTER_NAME.split(words, 1)[0].casefold() in self._names
        if question.addressed or question.reply_to or aimed or len(asked := {*terms(words)}) < _LEAST_QUESTION_TERMS:
            return False
        responses = self._responses.get((question.place.channel, question.message_id), ())
        if any(each.author != question.author for each in responses):
            return False
        first = True
        for each in (each for each in self.after(question) if each.role is not Role.INTEGRATION):
            if each.author == question.author:
                if _SOLVED.search(each.text):
                    return False
            elif not each.reply_to:
                if self._takes_up(each, question, asked, first=first):
                    return False
                first = False
        return True

    def _takes_up(self, later: Entry, question: Entry, asked: set[str], *, first: bool) -> bool:
        name = question.author_name.casefold()
        text = later.text.casefold()
        if question.place.thread or (name and name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)):
            return True
        at_once = first and later.time - question.time <= _PROMPT and not _QUESTION.search(later.text)
        return at_once or len(asked.intersection(self._terms(later.text))) >= _SHARED_TERMS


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
