"""What the API and MCP give, and how memory's records become that."""

from collections.abc import Sequence
from datetime import datetime
from typing import Generic, Literal, Self, TypeVar

from pydantic import BaseModel, Field

from bot.web.api.arguments import Paging
from bot.web.site import Visitor
from memory.records import documents, facts, results
from memory.records.entries import Entry, Place, Role, Visibility
from memory.records.facts import About, Change

Listed = TypeVar("Listed")


class Problem(BaseModel):
    """Why a request failed."""

    code: str = Field(description="For programs: `not_found`, `invalid`, `forbidden` and so on.")
    message: str = Field(description="For people: the cause and the cure.")


class Failure(BaseModel):
    """The body of every refusal."""

    error: Problem


class Page(BaseModel, Generic[Listed]):
    """Part of a list."""

    items: list[Listed]
    total: int
    next_offset: int | None = Field(description="The `offset` of the next page, or null on the last.")

    @classmethod
    def of(cls, items: Sequence[Listed], total: int, asked: Paging) -> Self:
        following = asked.offset + asked.limit
        return cls(items=list(items), total=total, next_offset=following if following < total else None)


class Named(BaseModel):
    """A person, a channel or a workspace, by the platform's id."""

    id: str
    name: str


class Origin(BaseModel):
    """Who said something, where and when."""

    id: int
    time: datetime
    author: Named | None = Field(description="Null for a summary, and for what the operator added.")
    channel: Named | None = Field(description="Null for a direct message, or a channel that the token cannot read.")
    by_agent: bool = Field(default=False, description="It came through a token of its author's.")
    link: str | None = Field(default=None, description="The address of its message in the chat.")


class Fact(Origin):
    """One version of a fact."""

    kind: Literal["fact"]
    about: About
    subject: Named
    key: str
    value: str
    change: Change = Field(default=Change.SET, description="`retract` ends a value.")
    since: datetime | None = None
    until: datetime | None = None
    locked: bool = False
    sources: list[int] = Field(default=[], description="The ids of the messages that it rests on.")
    outdated: bool = False
    related: bool = Field(default=False, description="It lacks the words searched for, and is near in meaning.")
    marks: list[str] = Field(default=[], description="Such as `trusted`, `pinned`, `solution` or `disputed`.")


class Record(Origin):
    """A message, a journal entry, a summary, or a passage of a document."""

    kind: str
    text: str
    by_bot: bool = False
    outdated: bool = Field(default=False, description="A fact that came from it no longer holds.")
    related: bool = Field(default=False, description="It lacks the words searched for, and is near in meaning.")
    marks: list[str] = Field(default=[], description="Such as `trusted`, `pinned`, `solution` or `disputed`.")


class Document(Origin):
    """A file that was read."""

    name: str
    pages: int
    passages: int


class Results(Page[Fact | Record]):
    """Part of what a search found, best first."""

    complete: bool = Field(
        default=True, description="If false, more matched than can be paged through: narrow the search."
    )


class Context(BaseModel):
    """A record among those around it, in order."""

    items: list[Record]


class Recall(BaseModel):
    """What the bot would recall for a question."""

    context: str = Field(description="The block, ready for a model's prompt.")
    sources: list[Fact | Record] = Field(description="Every record whose text stands in it, best first.")


class Me(BaseModel):
    """Whose token this is, and what it may do."""

    user: Named
    workspace: Named
    channel: Named | None = Field(description="The one channel that the token is for, if any.")
    writes: bool
    expires: datetime


class Stated(BaseModel):
    """What became of a fact."""

    outcome: Literal["stored", "known", "waiting"] = Field(description="`waiting` means for an admin's review.")
    message: str
    fact: Fact | None


class Erased(BaseModel):
    """How much was erased."""

    messages: int = 0
    facts: int = 0
    journal_entries: int = 0

    @classmethod
    def of(cls, erased: results.Erased) -> Self:
        return cls(messages=erased.messages, facts=erased.facts, journal_entries=erased.journal_entries)


def fact_of(visitor: Visitor, fact: facts.Fact) -> Fact:
    """Describe a version of a fact."""
    claim = fact.claim
    return Fact(
        id=fact.id,
        kind="fact",
        time=claim.time,
        author=_person(claim.speaker, fact.speaker_name),
        channel=_if_readable(visitor, fact.place),
        by_agent=fact.by_agent,
        link=_link(visitor, fact.place, claim.evidence[0].message_id if claim.evidence else ""),
        about=claim.subject.about,
        subject=Named(id=claim.subject.id, name=fact.subject_name or claim.subject.id),
        key=claim.key,
        value=claim.value,
        change=claim.change,
        since=claim.since,
        until=claim.until,
        locked=fact.locked,
        sources=[item.record for item in claim.evidence],
    )


def record_of(visitor: Visitor, entry: Entry) -> Record:
    """Describe any record but a fact."""
    return Record(
        id=entry.id,
        kind=entry.kind,
        time=entry.time,
        author=_person(entry.author, entry.author_name),
        channel=_if_readable(visitor, entry.place),
        by_agent=entry.by_agent,
        link=_link(visitor, entry.place, entry.message_id),
        text=entry.text,
        by_bot=entry.role is not Role.PERSON,
    )


def item_of(visitor: Visitor, item: results.Item) -> Fact | Record:
    """Describe what a search found."""
    found = fact_of(visitor, item.fact) if item.fact else record_of(visitor, item.entry)
    return found.model_copy(update={"outdated": item.outdated, "related": item.related, "marks": sorted(item.marks)})


def document_of(visitor: Visitor, document: documents.Document) -> Document:
    """Describe a document."""
    entry = document.entry
    return Document(
        id=entry.id,
        time=entry.time,
        author=_person(entry.author, entry.author_name),
        channel=_if_readable(visitor, entry.place),
        by_agent=document.by_agent,
        link=_link(visitor, entry.place, document.message_id),
        name=document.name,
        pages=document.pages,
        passages=document.passages,
    )


def channel_of(place: Place) -> Named | None:
    """Name a channel. A DM is not named, since a fact that is used everywhere still has its owner's as its place."""
    return None if place.visibility is Visibility.DM else Named(id=place.channel, name=place.name or place.channel)


def _if_readable(visitor: Visitor, place: Place) -> Named | None:
    """A person keeps what they stated about themselves, but is not told what a channel that they lost is called now."""
    here = visitor.viewer.place
    readable = place.workspace == here.workspace and place.channel in (here.channel, *visitor.channels)
    return channel_of(place) if readable else None


def _person(person: str, name: str) -> Named | None:
    return Named(id=person, name=name or person) if person else None


def _link(visitor: Visitor, place: Place, message_id: str) -> str | None:
    return visitor.bot.platform.link(place, message_id) if message_id else None
