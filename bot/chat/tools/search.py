"""The tool with which the model looks through memory for what recall did not bring."""

from datetime import date, datetime, time, timedelta, tzinfo

from bot.chat.tools import results
from bot.chat.tools.tool import BoundTool, Use
from memory.llm.model import Tool
from memory.llm.structured import read_answer
from memory.recall import listing
from memory.records.audience import Scope
from memory.records.documents import Document, same_title
from memory.records.entries import Kind
from memory.records.tools import SearchArguments
from memory.store.search import SEARCHED, Filter
from memory.text.quoting import neutralise
from memory.text.secrets import storable
from memory.text.terms import words

_KINDS = {
    "all": SEARCHED,
    "facts": (Kind.FACT,),
    "messages": (Kind.MESSAGE,),
    "journal": (Kind.JOURNAL,),
    "summaries": (Kind.SUMMARY,),
    "documents": (Kind.DOCUMENT,),
}
_MOST_TITLES = 30


class _UnclearError(Exception):
    """A call that cannot be served as it stands. Its message tells the model why."""


async def _search(use: Use) -> str:
    given, memory = read_answer(use.call.arguments, SearchArguments), use.memory
    scope, now = await memory.scope(use.request.viewer), memory.clock().astimezone(use.request.person.timezone)
    if given.around:
        found = await memory.recaller.around(scope, given.around, now)
        return results.around(use, found, given.around, now) if found.items else "Error: no result has that number."
    try:
        asked = await _read(use, given, scope, now)
    except _UnclearError as error:
        return str(error)
    return results.page(use, asked, await memory.recaller.everything(scope, asked), max(given.page, 1))


async def _read(use: Use, given: SearchArguments, scope: Scope, now: datetime) -> listing.ListingQuery:
    within = await use.memory.recaller.in_channel(scope, given.channel) if given.channel.strip() else scope
    if given.channel.strip() and not within.channels:
        raise _UnclearError("Nothing from a channel of that name is available here.")
    sought = storable(given.words).strip().strip("*")
    titled = given.document.strip() or (given.within == "documents" and not sought)
    document = await _document(use, given.document) if titled else 0
    wanted = Filter(
        _KINDS["documents" if document else given.within],
        await _people(use, scope, storable(given.person)),
        _midnight(given.since, now.tzinfo, Filter.since),
        _midnight(given.until, now.tzinfo, Filter.until, days_after=1),
    )
    own = frozenset(entry.id for entry in use.request.stored)
    return listing.ListingQuery(sought, wanted, within, now, document, own, page_chars=use.allowance.most * 3)


async def _people(use: Use, scope: Scope, name: str) -> tuple[str, ...]:
    name = name.strip().lstrip("@")
    if name.casefold() in ("", "everyone", "all"):
        return ()
    if person := use.request.labels.person(name) or (name.casefold() in ("me", "speaker") and use.request.person.id):
        return (person,)
    if people := await use.memory.recaller.people(scope, name):
        return tuple(people)
    raise _UnclearError("Nobody of that name is known here. Try the name as words.")


async def _document(use: Use, title: str) -> int:
    """Find the one document that a title means."""
    readable = await use.memory.documents.readable(use.request.viewer)
    exact = [each for each in readable if title.casefold() == each.name.casefold() or same_title(title, each.name)]
    found = exact[:1] or [each for each in readable if set(words(title)) <= set(words(each.name))]
    if len(found) == 1:
        return found[0].entry.id
    raise _UnclearError(_titles(found or readable))


def _titles(documents: list[Document]) -> str:
    if not documents:
        return "No document is available here."
    titles = "\n".join(f"- {neutralise(each.name)}" for each in documents[:_MOST_TITLES])
    return f"Give a title as `document`. The newest of {len(documents)}:\n<memory>\n{titles}\n</memory>"


def _midnight(day: str, zone: tzinfo | None, otherwise: float, days_after: int = 0) -> float:
    if not day.strip():
        return otherwise
    try:
        return datetime.combine(date.fromisoformat(day.strip()[:10]) + timedelta(days_after), time(), zone).timestamp()
    except (ValueError, OverflowError):
        raise _UnclearError("Error: write dates as YYYY-MM-DD.") from None


SEARCH = BoundTool(
    Tool(
        "search_memory",
        "Call to find, count, list or summarise what you were not shown. words: keywords, commas for OR; none lists "
        "all. Who knows X, everyone's X: within facts. Events: journal. Dates: YYYY-MM-DD. document: title to read. "
        "around: a result's number, for context.",
        SearchArguments,
    ),
    _search,
    writes=False,
)
