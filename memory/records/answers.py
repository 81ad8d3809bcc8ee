"""What stands behind the bot's answers, and the questions of support channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from memory.records.entries import Entry
from memory.records.facts import Fact


@dataclass(frozen=True)
class Source:
    """A memory as one viewer may be shown it. `fact` is set if it is one."""

    entry: Entry
    # Where a link leads. None if no message stands behind it, or none that the viewer can read.
    message: Entry | None = None
    fact: Fact | None = None


@dataclass(frozen=True)
class Explanation:
    """Why the bot said something, as far as one viewer can read."""

    reply: Entry
    question: Entry | None
    # In the order in which the reply cites them.
    used: Sequence[Source]
    # The rest of what its prompt held.
    seen: Sequence[Source]


class QuestionState(StrEnum):
    """What the bot made of a question. One in any state may have a solution."""

    UNREAD = "unread"
    ANSWERED = "answered"
    UNANSWERED = "unanswered"
    # An admin has taken it off the list of unanswered ones.
    DISMISSED = "dismissed"


@dataclass(frozen=True)
class Unanswered:
    """A page of the questions that the bot left alone and that have no solution, newest first."""

    questions: Sequence[Entry]
    total: int


@dataclass
class SupportDay:
    """What became of one day's questions. Each counts once: as solved if it has a solution, else by its state."""

    day: date
    solved: int = 0
    answered: int = 0
    unanswered: int = 0
