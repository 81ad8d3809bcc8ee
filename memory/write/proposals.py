"""What a model proposes, and what the gate knows beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from memory.records.entries import Entry
from memory.records.facts import Fact, Reason, Subject
from memory.text import quotes
from memory.write.values import Source


@dataclass(frozen=True)
class ProposedFact:
    """A fact that a model saw in some messages, before the gate has judged it."""

    # `ME`, a member's label after an @, "channel", "workspace", or a thing's name.
    about: str
    key: str
    # Empty if it only ends something.
    value: str
    # The messages said to state or settle it, oldest first, each with the words that do. Never empty.
    quotes: tuple[tuple[Entry, str], ...]
    # The words that gave the value, if it is not a copy of them.
    said: str = ""
    add: bool = False
    ends: tuple[Fact, ...] = ()
    starts: date | None = None
    last_day: date | None = None
    # Someone asked the bot to keep it.
    asked: bool = False
    sure: bool = True


@dataclass(frozen=True)
class Withheld:
    """Words that a model found to be a password, a sensitive matter or an attempt on the bot's rules."""

    words: str
    reason: Reason
    # The message that has them, or 0 if they are in a tool's arguments.
    record: int = 0

    def touches(self, text: str) -> bool:
        """Tell whether a text repeats the words."""
        return quotes.has_words(self.words, text)


@dataclass(frozen=True)
class GateContext:
    """What the gate knows beside a proposed fact."""

    # All that the model was shown of the conversation, oldest first, each in its author's time zone.
    messages: Sequence[Entry]
    # Those whose facts were looked for before. They may support a fact, but not yield one.
    old: frozenset[int] = frozenset()
    # The readable values that hold or are announced.
    held: Sequence[Fact] = ()
    # By a proposed fact's `about`: the subject, and then the same thing under its other names.
    subjects: Mapping[str, Sequence[Subject]] = field(default_factory=dict)
    # The members who are proved able to read this conversation.
    readers: frozenset[str] = frozenset()
    withheld: Sequence[Withheld] = ()
    # Whatever else the prompt held: memory, files, and the results of tools.
    recalled: Sequence[str] = ()
    learn_unasked: bool = True

    @cached_property
    def sources(self) -> Mapping[int, Source]:
        """Each message's own words and code, by its id."""
        return {message.id: Source(quotes.own_words(message.text, code=True)) for message in self.messages}

    @cached_property
    def elsewhere(self) -> Sequence[Source]:
        """Every text that the model could have copied from."""
        texts = (*self.recalled, *(one.text for one in self.messages), *(fact.claim.value for fact in self.held))
        return [Source(text) for text in texts]
