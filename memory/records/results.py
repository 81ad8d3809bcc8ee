"""What memory's operations give back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime

from memory.records.entries import Entry, Kind, Place
from memory.records.facts import Fact


@dataclass(frozen=True)
class Erased:
    """What an erasure takes."""

    messages: int = 0
    facts: int = 0
    journal_entries: int = 0
    # Those of the facts that are shared.
    shared: tuple[Fact, ...] = ()
    # The stores of the bot's other processes that could not be opened, and that the counts leave out.
    unreached: tuple[str, ...] = ()

    def __add__(self, other: "Erased") -> "Erased":
        return Erased(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))


@dataclass
class Added:
    """What became of a batch of messages."""

    # The new records' ids.
    stored: list[int] = field(default_factory=list)
    known: int = 0
    # Erased earlier, or by someone who has opted out.
    barred: int = 0


@dataclass
class Imported:
    """What became of an import."""

    stored: Counter[Kind] = field(default_factory=Counter)
    known: int = 0
    barred: int = 0
    switched_off: int = 0
    # How many messages have the id of another, and where the first few stand.
    clashes: int = 0
    first_clashes: list[str] = field(default_factory=list)
    # Channels that read only themselves, for want of permissions.
    isolated: int = 0


@dataclass
class Consolidated:
    """What a consolidation did. Failed episodes are still pending."""

    episodes: int = 0
    facts: int = 0
    failed: int = 0
    error: str = ""


@dataclass(frozen=True)
class Hit:
    """A record that was found. Its signals add up to its score."""

    entry: Entry
    score: float
    signals: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Recalled:
    """The block as the model gets it, and every record whose text stands in it, best first."""

    context: str = ""
    hits: tuple[Hit, ...] = ()
    # Each record's line by its id, with its day, for a prompt that takes only some.
    lines: Mapping[int, str] = field(default_factory=dict)
    # The name of each person, by id, from which the block's labels were made.
    names: Mapping[str, str] = field(default_factory=dict)
    # By the number of a line of the block, from 0, the id of the record that starts on it.
    starts: Mapping[int, int] = field(default_factory=dict)


@dataclass
class ChannelContents:
    """What was said in one channel, and holds there."""

    place: Place
    facts: list[Fact] = field(default_factory=list)
    journal: list[Entry] = field(default_factory=list)


@dataclass(frozen=True)
class Cited:
    """A record other than a fact, and the first readable message behind it."""

    entry: Entry
    source: Entry | None


@dataclass(frozen=True)
class Action:
    """One edit or erasure. The ids of people who were forgotten since are empty."""

    time: datetime
    actor: str
    action: str
    person: str = ""
    detail: str = ""
    workspace_wide: bool = False


@dataclass(frozen=True)
class Item:
    """A record that was found."""

    entry: Entry
    fact: Fact | None = None
    # It lacks the words, so the totals leave it out.
    related: bool = False
    outdated: bool = False
    # Of a journal entry: who wrote its messages.
    writers: Sequence[str] = ()
    # Why it counts for more, or for less.
    marks: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Listing:
    """The records in order, as many as a reply could read, and how many of each kind there are in all."""

    items: list[Item]
    totals: Mapping[Kind, int]
    names: Mapping[str, str]
    complete: bool = True
    # Journal entries stand for the messages that they cover.
    summarised: bool = False
    # The words that were searched for.
    words: str = ""
    # It is a period, a document or facts alone, where other searches want only the best or the newest few.
    read_whole: bool = False
