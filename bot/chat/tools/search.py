"""The tool with which the model looks for what recall did not bring, and its results as pages that fit the context."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from bot.chat.budget import PAGES, clip
from bot.chat.tools.tool import BoundTool, ToolUse
from memory.api.search import UnclearSearchError, excerpt
from memory.llm.model import Tool, count_tokens
from memory.llm.structured import read_answer
from memory.records.documents import citation_and_body
from memory.records.entries import Entry, Kind
from memory.records.results import Hit, Item, Listing
from memory.records.tools import SearchArguments
from memory.text import escaping
from memory.text.lines import fact_text, said_line

# Most searches want only the best or the newest few, so their pages are short. A page of facts is not.
PAGE_RESULTS = 40
_FOUND_TOKENS = 400
_LEAST_TOKENS = 40
# What a line adds to its text, and a page to its lines.
_LINE_TOKENS = 20
_FRAME_TOKENS = 90
_KINDS = {
    Kind.FACT: "facts",
    Kind.JOURNAL: "journal entries",
    Kind.MESSAGE: "messages",
    Kind.SUMMARY: "summaries",
    Kind.DOCUMENT: "document passages",
}
_NO_SPACE = "There is no room for more results. Answer from what you have, and say that it is partial."
_Lines = list[tuple[Entry, str]]


async def _search(use: ToolUse) -> str:
    given, request, search = read_answer(use.call.arguments, SearchArguments), use.request, use.memory.search
    now = use.memory.clock().astimezone(request.person.timezone)
    if given.around:
        found = await search.around(request.viewer, given.around, now)
        return _around(use, found, given.around, now) if found.items else "Error: no result has that number."
    own, chars = [entry.id for entry in request.stored], use.budget.most * 3
    try:
        found = await search.everything(request.viewer, given, now, request.labels, but=own, page_chars=chars)
    except UnclearSearchError as error:
        return str(error)
    return _page(use, found, max(given.page, 1), now)


def _page(use: ToolUse, found: Listing, number: int, now: datetime) -> str:
    """Show one page, between the totals and what there is still to read. Every call cuts the same pages."""
    if not found.items:
        return f"{_totals(found)} Try other words or fewer filters."
    use.request.labels.add(found.names)
    space, whole = use.budget.most - _FRAME_TOKENS, found.read_whole
    most = _cut_to_fit(found.items, space, PAGES - 1) if whole else min(_FOUND_TOKENS, max(space // 8, _LEAST_TOKENS))
    lines = [(item.entry, _line(use, item, now, most, found.words)) for item in found.items]
    pages = _pages(lines, space, len(lines) if whole else PAGE_RESULTS)
    if number > len(pages):
        return f"The last page is {len(pages)}."
    if not (shown := use.shown(pages[number - 1])):
        return _NO_SPACE
    return "\n".join([_totals(found), shown, _rest(use, found, pages, number)])


def _around(use: ToolUse, found: Listing, focus: int, now: datetime) -> str:
    """Show a record with its context. It may take as much space as all the rest."""
    use.request.labels.add(found.names)
    space = use.budget.page - _FRAME_TOKENS
    items = list(found.items)
    while len(items) > 1 and (len(items) - 1) * (_LEAST_TOKENS + _LINE_TOKENS) > space // 2:
        items.pop(0 if [item.entry.id for item in items].index(focus) > len(items) // 2 else -1)
    most = _cut_to_fit([item for item in items if item.entry.id != focus], space // 2, 1)
    own = max(space // 2 - _LINE_TOKENS, _LEAST_TOKENS)
    lines = [(item.entry, _line(use, item, now, own if item.entry.id == focus else most, "")) for item in items]
    return use.shown(lines) or _NO_SPACE


def _totals(found: Listing) -> str:
    counts = ", ".join(f"{name} {found.totals[kind]}" for kind, name in _KINDS.items() if kind in found.totals)
    said = [f"Total{' with these words' if found.words else ''}: {counts or 0}."]
    if related := sum(item.related for item in found.items):
        said.append(f"{related} more, marked ~, lack the words but may be relevant.")
    if found.summarised:
        said.append("Journal entries stand for the messages that they cover.")
    return " ".join(said)


def _rest(use: ToolUse, found: Listing, pages: Sequence[_Lines], number: int) -> str:
    """Say what is unread, so that the model never takes a part for the whole."""
    spent = _tokens(pages[number - 1])
    if spent > use.budget.page:
        return f"This page is cut short. {_NO_SPACE}"
    where = f"Page {number} of {len(pages)}{'' if found.complete else ' or more'}."
    if number == len(pages) and found.complete:
        return where
    unread = sum(_tokens(each) + _FRAME_TOKENS for each in pages[number:])
    if found.complete and unread <= use.budget.left - spent - _FRAME_TOKENS:
        return f"{where} If you need the rest, ask for all its pages at once."
    return f"{where} The rest will not all fit: narrow the search, or say that your answer is partial."


def _cut_to_fit(items: Sequence[Item], space: int, pages: int) -> int:
    """Find how long a text may be, for all to fit some pages: a summary needs some of each more than all of some."""
    sizes, most = [count_tokens(item.entry.text) for item in items], max(space - 2 * _LINE_TOKENS, _LEAST_TOKENS)
    while most > _LEAST_TOKENS and sum(min(size, most) + _LINE_TOKENS for size in sizes) > space * pages:
        most = max(most * 9 // 10, _LEAST_TOKENS)
    return most


def _line(use: ToolUse, item: Item, now: datetime, tokens: int, sought: str) -> str:
    entry, labels, mark = item.entry, use.request.labels, "~" * item.related + escaping.mark(item.marks)
    if fact := item.fact:
        # A rule or a snippet is of use only whole.
        value = clip(fact.claim.value, max(use.budget.most // 2, _LEAST_TOKENS))
        return mark + fact_text(
            replace(fact, claim=replace(fact.claim, value=value)), labels, now, current=not item.outdated
        )
    citation, text = citation_and_body(entry.text) if entry.kind is Kind.DOCUMENT else ("", entry.text)
    text = clip(excerpt(text, sought, tokens * 3 - 6), tokens)
    line = said_line(
        Hit(entry, 0), f"{citation} {text}", labels, now.tzinfo, outdated=item.outdated, writers=item.writers
    )
    if entry.kind is Kind.DOCUMENT:
        return f"{mark}[{entry.id}] {line.text}"
    return f"{mark}[{entry.id}] {entry.time.astimezone(now.tzinfo):%Y-%m-%d %H:%M} {line.place} {line.text}"


def _pages(lines: _Lines, space: int, most: int) -> list[_Lines]:
    pages: list[_Lines] = []
    left = 0
    for line in lines:
        if (size := count_tokens(line[1])) > left or len(pages[-1]) == most:
            pages.append([])
            left = space
        pages[-1].append(line)
        left -= size
    return pages


def _tokens(lines: _Lines) -> int:
    return sum(count_tokens(text) for _, text in lines)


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
