"""What a long list is narrowed by, and one page of it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from memory.records.facts import About, Subject

Item = TypeVar("Item")

SHARED = (About.CHANNEL, About.THING, About.WORKSPACE)


@dataclass(frozen=True)
class ListFilter:
    """Each part that is given must hold."""

    # All of them must stand in the record.
    words: str = ""
    # The id of whoever stated or did it.
    author: str = ""
    # The name or id of the channel where that was.
    channel: str = ""
    since: datetime | None = None
    # The first moment that is left out.
    until: datetime | None = None
    subject: Subject | None = None
    # The kinds of subject.
    about: tuple[About, ...] = tuple(About)


EVERYTHING = ListFilter()


@dataclass(frozen=True)
class Page(Generic[Item]):
    """Some of a list's items, and how many the whole list has."""

    items: list[Item]
    total: int
