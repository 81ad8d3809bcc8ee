"""The arguments of the tools that write, and what a model answers when it has read some chat."""

from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from memory.write.proposals import ME

_YEARS = range(1900, 3000)


def _hide_defaults(schema: dict[str, Any]) -> None:
    """Strict structured output refuses `default`, yet a lax server may leave any field out."""
    for field in schema["properties"].values():
        field.pop("default", None)


def _storable(value: object) -> object:
    """JSON can spell what SQLite cannot hold: NUL, and half of a surrogate pair."""
    return value.replace("\0", "").encode(errors="replace").decode() if isinstance(value, str) else value


class Shape(BaseModel):
    """The base of every answer and tool argument here."""

    model_config = ConfigDict(json_schema_extra=_hide_defaults, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _tidied(cls, given: object) -> object:
        """Models that are not held to the schema write null for a field that they mean to leave out."""
        if not isinstance(given, dict):
            return given
        return {name.lower(): _storable(value) for name, value in given.items() if value is not None}


def _as_asked(about: str) -> str:
    """Models that are not held to the schema have their own words for the speaker."""
    return ME if about.strip().lower() in ("", ME, "@me", "i", "speaker", "user", "the user") else about.strip()


Whom = Annotated[str, AfterValidator(_as_asked)]


class Remember(Shape):
    """One fact in the speaker's present message."""

    quote: str = Field("", description="Fewest exact words")
    about: Whom = Field(ME, description="me, @member, channel, workspace or a thing")
    key: str = Field(description="English; reuse held ones")
    value: str = Field("", description="Their words; names, not pronouns; ISO dates")
    said: str = Field("", description="Its words, if reworded")
    add: bool = Field(default=False, description="Keep others")
    ends: str = Field("", description="Held value now untrue")
    starts: str = Field("", description="Date, if true later")
    until: str = Field("", description="Last day it holds")


class Remind(Shape):
    """A reminder that the speaker asks for."""

    quote: str
    what: str = ""
    when: str = Field(description="YYYY-MM-DD HH:MM, their time")
    replaces: int = 0


class Instruct(Shape):
    """How the speaker wants the bot to answer from now on."""

    quote: str
    text: str = Field("", description="Their exact words")
    applies_to: Literal["me", "channel", "workspace", "persona", "charter"] = "me"
    lesson: bool = Field(default=False, description="For like questions")
    edit: Literal["add", "replace", "remove", "undo"] = "add"
    replaces: int = 0


class Forget(Shape):
    """What the speaker wants erased: a fact, or a reminder, promise or instruction by its number."""

    quote: str
    about: Whom = ME
    key: str = ""
    value: str = ""
    number: int = 0


Request = Remind | Instruct | Forget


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
