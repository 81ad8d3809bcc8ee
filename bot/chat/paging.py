"""The tools with which the model looks through memory for what recall did not bring."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal

from pydantic import Field

from bot.chat.budget import LINE_TOKENS, clip
from bot.chat.tools import Ability, Use
from memory.llm.model import Tool
from memory.llm.structured import read_answer
from memory.recall.packing import labels, said_line
from memory.recall.results import Hit
from memory.records import Entry, Kind, Question
from memory.write.proposals import Shape

PAGE_HITS = 5
MAX_PAGE = 50
READ_RECORDS = 6
# How many people who share a name are searched.
_MOST_NAMESAKES = 3
_SEARCHED = {Kind.MESSAGE, Kind.JOURNAL, Kind.SUMMARY, Kind.DOCUMENT}
_KINDS = {
    "all": _SEARCHED,
    "messages": {Kind.MESSAGE},
    "journal": {Kind.JOURNAL, Kind.SUMMARY},
    "documents": {Kind.DOCUMENT},
}
_NO_ROOM = "There is no room for more results. Answer from what you have."


class Search(Shape):
    """A search. Leave out what does not narrow it."""

    words: str = Field("", description="Without any, the newest come first.")
    person: str = Field("", description="Only what this person wrote.")
    since: str = Field("", description="YYYY-MM-DD")
    until: str = Field("", description="YYYY-MM-DD, inclusive")
    within: Literal["all", "messages", "journal", "documents"] = "all"
    page: int = 1


class Read(Shape):
    """Where to read."""

    number: int = Field(description="A result's number.")
    direction: Literal["around", "before", "after"] = "around"


async def _search(use: Use) -> str:
    asked, request = read_answer(use.call.arguments, Search), use.request
    zone = request.person.timezone
    try:
        since, until = _midnight(asked.since, zone), _midnight(asked.until, zone, days_after=1)
    except (ValueError, OverflowError):
        return "Error: write dates as YYYY-MM-DD."
    page = min(max(asked.page, 1), MAX_PAGE)
    authors = await _authors(use, asked.person)
    # A name that nobody bears in full may still be a first name or a nickname, which ranking knows.
    words = asked.words if authors else f"{asked.person} {asked.words}".strip()
    own = frozenset(entry.id for entry in request.stored)
    question = Question(words, use.memory.clock().astimezone(zone), present=own, user=request.person.id)
    scope, wanted = await use.memory.scope(request.viewer), page * PAGE_HITS + 1 + len(own)
    hits = [
        hit
        for author in authors or [None]
        for hit in await use.memory.recaller.search(
            scope, question, kinds=sorted(_KINDS[asked.within]), author=author, since=since, until=until, limit=wanted
        )
        if hit.entry.id not in own
    ]
    hits.sort(key=lambda hit: (-hit.score, -hit.entry.time.timestamp()))
    found = [hit.entry for hit in hits[(page - 1) * PAGE_HITS :]]
    if not found:
        return "Nothing was found." if page == 1 else "There are no more results."
    more = f"There is a page {page + 1}." if len(found) > PAGE_HITS else "That is the last page."
    return f"{shown}\n{more}" if (shown := _shown(use, found[:PAGE_HITS])) else _NO_ROOM


async def _read(use: Use) -> str:
    asked = read_answer(use.call.arguments, Read)
    before, after = {"before": (READ_RECORDS, 0), "after": (0, READ_RECORDS)}.get(
        asked.direction, (READ_RECORDS // 2, READ_RECORDS // 2)
    )
    scope = await use.memory.scope(use.request.viewer)
    found = await use.memory.log.around(scope, asked.number, _SEARCHED, before=before, after=after)
    if not found:
        return "Error: there is no result with that number."
    return _shown(use, found, focus=asked.number if asked.direction == "around" else 0) or _NO_ROOM


async def _authors(use: Use, name: str) -> list[str | None]:
    name, person = name.strip().lstrip("@"), use.request.person
    if name.casefold() in ("me", "speaker", person.name.casefold()):
        return [person.id]
    called = await use.memory.workspaces.called(use.request.viewer.place.workspace, name) if name else []
    return [*called[:_MOST_NAMESAKES]]


def _midnight(day: str, zone: tzinfo, days_after: int = 0) -> datetime | None:
    if not day.strip():
        return None
    return datetime.combine(date.fromisoformat(day.strip()[:10]) + timedelta(days=days_after), time(), zone)


def _shown(use: Use, entries: Sequence[Entry], focus: int = 0) -> str:
    """Lay records out on one page. The one in `focus` may take as much room as all the others."""
    zone, names = use.request.person.timezone, labels({entry.author: entry.author_name for entry in entries})
    shares = {entry.id: len(entries) if entry.id == focus else 1 for entry in entries}
    lines = []
    for entry in entries:
        tokens = use.allowance.page * shares[entry.id] // sum(shares.values()) - 3 * LINE_TOKENS
        line = said_line(Hit(entry, 0), clip(entry.text, max(tokens, LINE_TOKENS)), names, zone, outdated=False)
        lines.append((entry, f"[{entry.id}] {entry.time.astimezone(zone):%Y-%m-%d %H:%M} {line.place} {line.text}"))
    return use.shown(lines)


SEARCH = Ability(
    Tool("search_memory", "Search past messages, summaries and documents, if what you were given lacks it.", Search),
    _search,
    writes=False,
)
READ = Ability(
    Tool("read_around", "Read a result in full with its neighbours, or the messages behind a summary.", Read),
    _read,
    writes=False,
)
