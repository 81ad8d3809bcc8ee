"""What every format's reader takes and gives."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import tzinfo
from enum import Enum, StrEnum, auto
from typing import Any

from memory.errors import MnemobotError
from memory.records.entries import Message, Visibility

Json = Mapping[str, Any]


class DateOrder(StrEnum):
    """How to read a date such as 01/02/2024."""

    DMY = "dmy"
    MDY = "mdy"


@dataclass(frozen=True)
class Options:
    """What the operator supplies where a file does not say."""

    workspace: str | None = None
    visibility: Visibility | None = None
    timezone: tzinfo | None = None
    date_order: DateOrder | None = None
    # This bot's user ids.
    assistants: frozenset[str] = frozenset()
    # The readers add the name of each of the fields above that settled a time.
    used: set[str] = field(default_factory=set, compare=False)


@dataclass(frozen=True)
class FoundMessage:
    """A message, and the file and line where it stands."""

    where: str
    message: Message
    # The format does not say who can read the channel.
    audience_unknown: bool = False


@dataclass(frozen=True)
class DumpLine:
    """A line of `mnemobot export`, and where it stands."""

    where: str
    line: dict[str, Any]


class Skipped(Enum):
    """A record that is sound, but holds nobody's words."""

    SYSTEM = auto()
    EMPTY = auto()


@dataclass(frozen=True)
class ImportNote:
    """Something that the operator should hear of, and that does not stop the import."""

    text: str


Item = FoundMessage | DumpLine | Skipped | ImportNote


class BadRecordError(MnemobotError):
    """A fault in one record, which `located` puts a file and line to."""


@contextmanager
def located(where: str) -> Iterator[None]:
    """Name the place of a fault."""
    try:
        yield
    except BadRecordError as error:
        raise MnemobotError(f"{where}: {error}") from None
