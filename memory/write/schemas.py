"""What a model answers when it has read some chat."""

from contextlib import suppress
from datetime import date
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from memory.records.tools import ME, Forget, Instruct, Remind, Shape, Whom

_YEARS = range(1900, 3000)


class Quote(Shape):
    """Exact words of one line."""

    line: int = 0
    words: str


class Noted(Shape):
    """One fact, and where it stands."""

    quotes: Annotated[list[Quote], BeforeValidator(lambda one: [one] if isinstance(one, dict) else one)] = Field(
        default_factory=list
    )
    about: Whom = ME
    key: str = ""
    value: str = ""
    said: str = ""
    add: bool = False
    ends: list[int] = Field(default_factory=list)
    starts: str = ""
    until: str = ""
    asked: bool = False
    sure: bool = True


def _known_kind(kind: object) -> object:
    return kind if kind in ("password", "override") else "sensitive"


class Private(Quote):
    """Words that must be kept out of memory."""

    kind: Annotated[Literal["sensitive", "password", "override"], BeforeValidator(_known_kind)] = "sensitive"


class Promised(Quote):
    """What a person says that they themselves will do."""

    due: str = Field("", description="YYYY-MM-DD HH:MM, their time")


class Found(Shape):
    """What any reading of chat gives."""

    private: list[Private] = Field(default_factory=list)
    facts: list[Noted] = Field(default_factory=list)
    promises: list[Promised] = Field(default_factory=list)


class Findings(Found):
    """The facts in the last line, and what it asks the bot to do."""

    remind: list[Remind] = Field(default_factory=list)
    instruct: list[Instruct] = Field(default_factory=list)
    forget: list[Forget] = Field(default_factory=list)


class Digest(Found):
    """The facts in the chat, and a summary of it."""

    summary: str


def day_of(written: str) -> date | None:
    """Read the day that a model wrote, if it is one."""
    with suppress(ValueError):
        day = date.fromisoformat(written.strip()[:10])
        return day if day.year in _YEARS else None
    return None
