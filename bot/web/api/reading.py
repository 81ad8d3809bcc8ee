"""The API's routes that only read."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Annotated

from fastapi import APIRouter, Query

from bot.web.api import answers
from bot.web.api.answers import Context, Document, Fact, Me, Named, Page, Recall, Record, Results
from bot.web.api.arguments import FactsQuery, Id, JournalQuery, Paging, RecallQuery, SearchQuery, subject_of
from bot.web.site import Visitor
from bot.web.visitors import Visiting
from memory.errors import NotFoundError
from memory.records import facts
from memory.records.entries import Kind, Question
from memory.records.pages import ListFilter
from memory.records.results import Item
from memory.records.tools import SearchArguments
from memory.text.escaping import Labels

router = APIRouter()


@router.get("/me", tags=["token"])
async def describe_token(visitor: Visiting) -> Me:
    """Tell whose token this is, and what it may do."""
    grant = visitor.grant
    return Me(
        user=Named(id=grant.person, name=visitor.person.name),
        workspace=Named(id=grant.workspace, name=visitor.workspace_name),
        channel=answers.channel_of(visitor.viewer.place),
        writes=grant.writes,
        expires=grant.expires,
    )


@router.get("/recall", tags=["search"])
async def recall(visitor: Visiting, asked: Annotated[RecallQuery, Query()]) -> Recall:
    """Give the block of memory that the bot would answer a question from, and its sources. No model is called."""
    memory, viewer = visitor.memory, visitor.viewer
    recalled = await memory.recall(viewer, Question(asked.q, _now(visitor), asked.max_chars))
    stated = {fact.id: fact for fact in await memory.search.facts_among(recalled.hits)}
    marks = await memory.messages.trust_marks(viewer.place.workspace, [hit.entry for hit in recalled.hits])
    found = [
        Item(hit.entry, stated.get(hit.entry.id), marks=marks.get(hit.entry.id, frozenset())) for hit in recalled.hits
    ]
    return Recall(context=recalled.context, sources=[answers.item_of(visitor, item) for item in found])


@router.get("/search", tags=["search"])
async def search(visitor: Visiting, asked: Annotated[SearchQuery, Query()]) -> Results:
    """Find facts, messages, journal entries and passages by their words and their meaning."""
    given = SearchArguments.model_validate({**asked.model_dump(mode="json"), "words": asked.q})
    found = await visitor.memory.search.everything(visitor.viewer, given, _now(visitor), Labels())
    shown = [answers.item_of(visitor, item) for item in found.items[asked.offset :][: asked.limit]]
    return Results.of(shown, len(found.items), asked).model_copy(update={"complete": found.complete})


@router.get("/records/{record}/context", tags=["search"])
async def read_around(visitor: Visiting, record: Id) -> Context:
    """Read a result among its neighbours. A journal entry comes with its messages, and a fact gives its source's."""
    memory, viewer = visitor.memory, visitor.viewer
    if (fact := await memory.knowledge.version(viewer, record)) is not None:
        if not fact.claim.evidence:
            return Context(items=[])
        record = fact.claim.evidence[0].record
    found = await memory.search.around(viewer, record, _now(visitor))
    if not (found.items or fact):
        raise NotFoundError("There is no such record.")
    items = [answers.item_of(visitor, item) for item in found.items]
    return Context(items=[item for item in items if isinstance(item, Record)])


@router.get("/facts", tags=["facts"])
async def list_facts(visitor: Visiting, asked: Annotated[FactsQuery, Query()]) -> Page[Fact]:
    """List the shared facts and the owner's own that hold now, by subject and key."""
    wanted = ListFilter(
        words=asked.q,
        channel=asked.channel,
        since=_midnight(visitor, asked.since),
        until=_midnight(visitor, asked.until, days_after=1),
    )
    if asked.about.strip():
        wanted = replace(wanted, subject=subject_of(visitor, asked.about))
    page = await visitor.memory.knowledge.page(visitor.viewer, wanted, limit=asked.limit, offset=asked.offset)
    return Page[Fact].of([answers.fact_of(visitor, fact) for fact in page.items], page.total, asked)


@router.get("/facts/{fact}", tags=["facts"])
async def read_fact(visitor: Visiting, fact: Id) -> Fact:
    """Read one version of a fact."""
    return answers.fact_of(visitor, await readable_fact(visitor, fact))


@router.get("/facts/{fact}/history", tags=["facts"])
async def list_versions(visitor: Visiting, fact: Id, asked: Annotated[Paging, Query()]) -> Page[Fact]:
    """List every version of a shared fact, or of one of the owner's, oldest first."""
    claim = (await readable_fact(visitor, fact)).claim
    versions = await visitor.memory.knowledge.versions(visitor.viewer, claim.subject, claim.key)
    shown = [answers.fact_of(visitor, version) for version in versions[asked.offset :][: asked.limit]]
    return Page[Fact].of(shown, len(versions), asked)


@router.get("/journal", tags=["journal"])
async def list_journal(visitor: Visiting, asked: Annotated[JournalQuery, Query()]) -> Page[Record]:
    """List the summaries of past conversations, newest first."""
    memory, viewer, channel = visitor.memory, visitor.viewer, asked.channel.removeprefix("#")
    if channel and channel not in (named := await memory.stats.channel_names(viewer)):
        channel = next((id_ for id_, name in named.items() if name.casefold() == channel.casefold()), channel)
    ids, total = await memory.journal.having(viewer, channel, asked.q, limit=asked.limit, offset=asked.offset)
    entries = reversed(await memory.submissions.records(viewer, ids))
    return Page[Record].of([answers.record_of(visitor, entry) for entry in entries], total, asked)


@router.get("/journal/{entry}", tags=["journal"])
async def read_journal_entry(visitor: Visiting, entry: Id) -> Record:
    """Read one journal entry."""
    return answers.record_of(visitor, await visitor.memory.submissions.record(visitor.viewer, entry, Kind.JOURNAL))


@router.get("/documents", tags=["documents"])
async def list_documents(visitor: Visiting, asked: Annotated[Paging, Query()]) -> Page[Document]:
    """List the documents, newest first."""
    readable = await visitor.memory.documents.readable(visitor.viewer)
    shown = [answers.document_of(visitor, document) for document in readable[asked.offset :][: asked.limit]]
    return Page[Document].of(shown, len(readable), asked)


@router.get("/documents/{document}", tags=["documents"])
async def read_document(visitor: Visiting, document: Id) -> Document:
    """Describe one document."""
    return answers.document_of(visitor, await visitor.memory.submissions.document(visitor.viewer, document))


@router.get("/documents/{document}/passages", tags=["documents"])
async def list_passages(visitor: Visiting, document: Id, asked: Annotated[Paging, Query()]) -> Page[str]:
    """Read a document's text, in order. The first line of each passage says where in the file it stands."""
    passages = await visitor.memory.submissions.passages(visitor.viewer, document)
    return Page[str].of(passages[asked.offset :][: asked.limit], len(passages), asked)


@router.get("/messages/{message}", tags=["messages"])
async def read_message(visitor: Visiting, message: Id) -> Record:
    """Read one message."""
    return answers.record_of(visitor, await visitor.memory.submissions.record(visitor.viewer, message, Kind.MESSAGE))


async def readable_fact(visitor: Visitor, number: int) -> facts.Fact:
    """Load a version. One that the visitor cannot read does not exist."""
    if (fact := await visitor.memory.knowledge.version(visitor.viewer, number)) is None:
        raise NotFoundError("There is no such fact.")
    return fact


def _now(visitor: Visitor) -> datetime:
    return visitor.memory.clock().astimezone(visitor.person.timezone)


def _midnight(visitor: Visitor, day: date | None, days_after: int = 0) -> datetime | None:
    if day is None:
        return None
    return datetime.combine(min(day, date(9000, 1, 1)) + timedelta(days_after), time(), visitor.person.timezone)
