"""Standing pages and digests: short sentences, each with the records that bear it out."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from memory.records.entries import Entry, Place
from memory.records.facts import Fact
from memory.records.results import Cited


class Section(StrEnum):
    """The parts of a digest, in order."""

    DECISION = "decision"
    OWNER = "owner"
    QUESTION = "question"
    CHANGE = "change"


@dataclass(frozen=True)
class Point:
    """One sentence and its sources."""

    text: str
    sources: tuple[Fact | Cited, ...]
    section: Section = Section.CHANGE


@dataclass(frozen=True)
class Page:
    """The state of a topic when the page was written. It is `outdated` where a fact has changed since."""

    entry: Entry
    topic: str
    outdated: bool
    # Loaded only for a page that is asked for by its topic or number.
    points: tuple[Point, ...] = ()


@dataclass(frozen=True)
class DigestPlan:
    """When a channel gets its digest. The next covers what came `since`."""

    place: Place
    conversation: int
    # A stored schedule.
    repeat: str
    due: datetime
    since: datetime
    attempts: int = 0


def id_of(source: Fact | Cited) -> int:
    """Return a source's record."""
    return source.id if isinstance(source, Fact) else source.entry.id
