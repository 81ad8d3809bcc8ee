"""Learning a channel's history: what is left to read, how far it has come, and what it will cost."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from memory.records.entries import Place
from memory.records.episodes import Episode

# The instructions, the schema, held facts and the answer of one episode's call.
TOKENS_PER_CALL = 3000
# A message's number, time and author.
TOKENS_PER_MESSAGE = 10
CHARS_PER_TOKEN = 3.5
# Of a daily budget. The rest is kept for replies and today's talk.
BUDGET_SHARE = 0.5


class Stage(StrEnum):
    """How far a channel has come. What has been read is searchable in every stage."""

    READING = "reading"
    LEARNING = "learning"
    DONE = "done"
    STOPPED = "stopped"


class Source(StrEnum):
    """What a platform can list of a channel's past, in the order in which it is read."""

    PINS = "pins"
    CANVASES = "canvases"
    MESSAGES = "messages"
    THREADS = "threads"


@dataclass(frozen=True)
class Part:
    """One listing of a channel or a thread, between two times. The `cursor` is its platform's, and empty at first."""

    place: Place
    source: Source
    since: datetime
    until: datetime
    cursor: str = ""
    id: int = 0
    # Nobody has tried to tell the channel yet.
    untold: bool = False


@dataclass(frozen=True)
class Progress:
    """How the learning of one channel stands."""

    place: Place
    stage: Stage
    started: datetime
    # New messages, and the time of the oldest that was read.
    stored: int
    reached: datetime | None
    threads_left: int
    # The episodes to distil, which are counted once reading ends, and those of them that still wait.
    episodes: int
    episodes_left: int
    # False if the notice could not be posted.
    told: bool
    # The parts that were given up, and why a part could not be read or an episode distilled.
    skipped: int
    error: str
    waits_for_budget: bool = False

    @property
    def running(self) -> bool:
        return self.stage in (Stage.READING, Stage.LEARNING)


@dataclass(frozen=True)
class Size:
    """An amount of history. Unless it is `exact`, it is reckoned from samples."""

    messages: float = 0
    chars: float = 0
    episodes: float = 0
    exact: bool = True

    def __add__(self, other: "Size") -> "Size":
        sums = (self.messages + other.messages, self.chars + other.chars, self.episodes + other.episodes)
        return Size(*sums, self.exact and other.exact)

    def times(self, factor: float) -> "Size":
        """Take this as a sample of so many times as much."""
        return Size(self.messages * factor, self.chars * factor, self.episodes * factor, exact=False)

    @property
    def tokens(self) -> int:
        """About how many tokens its distillation takes."""
        text = self.messages * TOKENS_PER_MESSAGE + self.chars / CHARS_PER_TOKEN
        return math.ceil(self.episodes * TOKENS_PER_CALL + text)


def size_of(said: Iterable[tuple[datetime, str]], quiet_seconds: float) -> Size:
    """Measure one conversation's messages, given as their times and texts."""
    size, episode = Size(), None
    for time, chars in sorted((time.timestamp(), len(text)) for time, text in said):
        if episode is None or episode.full or time >= episode.due(quiet_seconds):
            episode = Episode(time, time)
            size += Size(episodes=1)
        episode = episode.including(time, chars, addressed=False)
        size += Size(1, chars)
    return size
