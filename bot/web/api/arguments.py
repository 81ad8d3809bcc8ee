"""What the API and MCP take."""

from datetime import date
from typing import Annotated, Literal

from fastapi import Path
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from bot.web.site import Visitor
from memory.errors import MnemobotError
from memory.records.entries import Visibility
from memory.records.facts import MAX_NAME_CHARS, MAX_VALUE_CHARS, About, Subject
from memory.text.secrets import storable

MAX_QUERY_CHARS = 2000
MAX_MESSAGE_CHARS = 8000
MAX_PAGE_ITEMS = 100
MAX_ID = 2**53 - 1

Id = Annotated[int, Path(ge=1, le=MAX_ID)]
Words = Annotated[str, Field(max_length=MAX_QUERY_CHARS), AfterValidator(storable)]
Name = Annotated[str, Field(max_length=200), AfterValidator(storable)]
SubjectName = Annotated[str, Field(max_length=MAX_NAME_CHARS), AfterValidator(storable)]
_ABOUT = "`me`, `workspace`, `here` for the token's channel, or the name of a thing such as a project"
_CHANNEL = "A channel's name or id."


class Paging(BaseModel):
    """Which part of a list is wanted."""

    limit: int = Field(20, ge=1, le=MAX_PAGE_ITEMS, description="The most items to give.")
    offset: int = Field(0, ge=0, le=1_000_000, description="How many to skip: the last page's `next_offset`.")


class RecallQuery(BaseModel):
    """A question to recall for."""

    q: Words = Field(min_length=1, description="The question, in any language.")
    max_chars: int = Field(4000, ge=1, le=50_000, description="The most characters that the block may have.")


class Filters(Paging):
    """What narrows a list."""

    channel: Name = Field("", description=_CHANNEL)
    since: date | None = Field(None, description="The first day, as YYYY-MM-DD.")
    until: date | None = Field(None, description="The last day, as YYYY-MM-DD.")


class SearchFilters(Filters):
    """What narrows a search."""

    within: Literal["all", "facts", "messages", "journal", "summaries", "documents"] = "all"
    person: Name = Field("", description="Whose words or facts: a name, or `me`.")
    document: Name = Field("", description="The title of one document to search or read.")


class SearchQuery(SearchFilters):
    """A search."""

    q: Words = Field("", description="Keywords. Commas separate alternatives. With none, all is listed.")


class FactsQuery(Filters):
    """Which facts to list."""

    about: SubjectName = Field("", description=f"Only those about {_ABOUT}.")
    q: Words = Field("", description="Words that must all stand in the fact.")


class JournalQuery(Paging):
    """Which journal entries to list."""

    channel: Name = Field("", description=_CHANNEL)
    q: Words = Field("", description="Words that must all stand in the entry.")


class Body(BaseModel):
    """An unknown field is refused, so that nobody believes that they chose an author, a channel or a time."""

    model_config = ConfigDict(extra="forbid")


class NewFact(Body):
    """A fact to state."""

    key: str = Field(min_length=1, max_length=200, description="What it tells, in a few words: `release day`.")
    value: str = Field(min_length=1, max_length=MAX_VALUE_CHARS, description="The value: `Thursday`.")
    about: SubjectName = Field("me", description=f"What it is about: {_ABOUT}.")
    add: bool = Field(False, description="Keep the key's other values, instead of replacing them.")


class NewMessage(Body):
    """A message to store."""

    text: str = Field(min_length=1, max_length=MAX_MESSAGE_CHARS)
    reference: str = Field("", max_length=200, description="Your own id for it, which makes sending it twice safe.")


class Confirmation(Body):
    """Proof that an erasure is meant."""

    confirm: str = Field(max_length=300, description="The word `forget`, a space, and the id of the token's owner.")


def subject_of(visitor: Visitor, about: str) -> Subject:
    """Find what a name stands for. Another member cannot be named: only an admin may list or state their facts."""
    viewer, name = visitor.viewer, " ".join(about.casefold().split()).removeprefix("the ")
    if name in ("", "me"):
        return Subject(About.PERSON, viewer.user)
    if name in ("workspace", "server"):
        return Subject(About.WORKSPACE, viewer.place.workspace)
    if name != "here":
        return Subject(About.THING, name)
    if viewer.place.visibility is Visibility.DM:
        raise MnemobotError("This token is for no channel, so there is no `here`: name a thing, or `me`.")
    return Subject(About.CHANNEL, viewer.place.channel)
