"""The arguments of the tools with which a model searches and writes."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

# What a model calls the speaker, as a subject or as a value.
ME = "me"


def _hide_defaults(schema: dict[str, Any]) -> None:
    """Strict structured output refuses `default`, yet a lax server may leave any field out."""
    for field in schema["properties"].values():
        field.pop("default", None)


def _storable(value: object) -> object:
    """JSON can spell what the store cannot hold: NUL, and half of a surrogate pair."""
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
    repeat: str = Field("", description="RRULE or none")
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


# What a message may ask the bot to do, beside keeping a fact.
ToolRequest = Remind | Instruct | Forget


class SearchArguments(BaseModel):
    """The arguments of `search_memory`."""

    model_config = ConfigDict(json_schema_extra=_hide_defaults, coerce_numbers_to_str=True)

    words: str = ""
    within: Literal["all", "facts", "messages", "journal", "summaries", "documents"] = "all"
    person: str = ""
    channel: str = ""
    since: str = ""
    until: str = ""
    document: str = ""
    around: int = 0
    page: int = 1

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: object) -> object:
        return {name: value for name, value in given.items() if value} if isinstance(given, dict) else given
