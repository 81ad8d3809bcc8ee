"""Reading a channel's whole past from its platform, a page at a time."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from bot.protocol.events import Incoming, Person
from memory.records.entries import Place
from memory.records.learning import Part, Source


@dataclass(frozen=True)
class Page:
    """One answer of a platform's. A canvas comes as a message that has it as a file."""

    messages: Sequence[Incoming] = ()
    # Where the next page begins, or None after the last. It must outlive a restart.
    cursor: str | None = None
    # The ids of the pinned messages among them.
    pinned: Collection[str] = ()
    # The public threads that it names, by id, each with its number of messages.
    threads: Mapping[str, int] = field(default_factory=dict)


class Past(Protocol):
    """Its failures are PlatformError."""

    sources: Sequence[Source]
    # Between two pages, so that most of the platform's rate limit is left for replies.
    pause_seconds: float

    async def channels(self, workspace: str) -> Sequence[Place]:
        """List the channels whose history the bot can read, forums included."""

    async def created(self, place: Place) -> datetime:
        """Return when a channel was made."""

    async def read(self, part: Part) -> Page:
        """Read a part's next page. A channel's messages come newest first. Pins and canvases may be of any age."""

    async def author(self, message: Incoming) -> Person:
        """Describe a person who wrote an old message, with their standing today."""

    async def announce(self, place: Place, text: str) -> None:
        """Post a notice where a channel's readers will see it."""
