"""What a dream does, as it is planned and logged."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from memory.records.entries import Entry

# A fact this unsure is found when it is asked about, but no longer stands in a profile.
STALE_CONFIDENCE = 0.3


class DreamAction(StrEnum):
    """What a dream did to a record."""

    # Filed under another key, which held the same value or, if SETTLED, a rival one.
    MERGED = "merged"
    SETTLED = "settled"
    FLAGGED = "flagged"
    # Its confidence was lowered to STALE_CONFIDENCE.
    FADED = "faded"
    SUMMARISED = "summarised"
    PROPOSED = "proposed"


class Span(StrEnum):
    """What a summary covers."""

    THREAD = "thread"
    WEEK = "week"
    MONTH = "month"


@dataclass(frozen=True)
class Summary:
    """A journal entry or a summary, without its text."""

    id: int
    conversation: int
    # The conversation in which its roll-ups are kept: its channel's own, or None in a private thread.
    home: int | None
    in_thread: bool
    time: datetime


@dataclass(frozen=True, order=True)
class SummarySlot:
    """Where a summary goes. Each slot holds at most one."""

    span: Span
    conversation: int
    # Seconds since 1970 at which its week or month begins; 0 for a thread.
    start: float


@dataclass(frozen=True)
class Step:
    """One action, and the record beside which it makes sense, if any."""

    action: DreamAction
    entry: Entry
    other: Entry | None = None
    old_key: str = ""


@dataclass(frozen=True)
class Dream:
    """One run in a workspace."""

    number: int
    time: datetime
    calls: int
    undone: bool
