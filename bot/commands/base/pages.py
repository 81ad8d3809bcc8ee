"""Lists, cut into pages and kept within the platforms' limits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypedDict, TypeVar

from bot.commands.base import syntax
from bot.commands.base.call import Call
from bot.commands.base.catalog import FORM, action
from bot.protocol.text import units
from bot.protocol.views import MAX_ACTION_CHARS, MAX_BUTTONS, MAX_ROWS, MAX_VIEW_CHARS, Button, Row, View

PAGE_ROWS = 8
# The strictest platform's limit for a form's title and labels.
TITLE_CHARS = 45
_LABEL_CHARS = 100
_NOTE_CHARS = 160
_BUTTON_CHARS = 60

Item = TypeVar("Item")


class Span(TypedDict):
    """The arguments by which an operation is asked for a page."""

    limit: int
    offset: int


WHOLE = Span(limit=2**31, offset=0)


def span(call: Call, size: int = PAGE_ROWS) -> Span:
    """Return the `limit` and `offset` of the page asked for. The limit has one over, to tell whether more follow."""
    return {"limit": size + 1, "offset": (call.page - 1) * size}


def cut(call: Call, items: Sequence[Item], size: int = PAGE_ROWS) -> Sequence[Item]:
    """Return a whole list's `span`."""
    return items[(call.page - 1) * size :][: size + 1]


def listing(
    call: Call,
    heading: str,
    items: Sequence[Item],
    row_of: Callable[[Item], Row],
    empty: str,
    *buttons: Button,
    size: int = PAGE_ROWS,
) -> View:
    """Show a page of a whole list, narrowed to the call's filter."""
    if call.filter:
        items = [item for item in items if matches(call, row_of(item))]
    rows = [row_of(item) for item in cut(call, items, size)]
    return page(call, heading, rows, empty, *buttons, size=size, total=len(items))


def matches(call: Call, row: Row) -> bool:
    """Tell whether a row shows every word of the call's filter."""
    shown = f"{row.label} {row.text} {row.note}".replace("_", " ").casefold()
    return all(word in shown for word in call.filter.casefold().split())


def page(
    call: Call,
    heading: str,
    rows: Sequence[Row],
    empty: str,
    *buttons: Button,
    size: int = PAGE_ROWS,
    total: int | None = None,
) -> View:
    """Show the rows of a `span`, with buttons to turn the page and to filter. A row's buttons lead back here."""
    first = (call.page - 1) * size + 1
    more = len(rows) > size if total is None else bool(rows) and total >= first + size
    if total is None and not more:
        total = first + len(rows) - 1
    turns = [Button("Previous", call.again(page=call.page - 1 if rows else 1))] if call.page > 1 else []
    turns += [Button("Next", call.again(page=call.page + 1))] if more else []
    narrowed = f' with "{clipped(call.filter, _BUTTON_CHARS)}"' if call.filter else ""
    if rows:
        shown = f"{first:,}–{first + len(rows[:size]) - 1:,}"
        counted = shown if total is None else f"{shown} of {total:,}" if turns else f"{total:,}"
        heading = f"{heading.rstrip(':.')} ({counted}{narrowed})"
    elif call.page > 1:
        heading = f"There is no page {call.page}."
    else:
        heading = f"This list has nothing{narrowed}." if narrowed else empty
    if more and units(turns[-1].action) > MAX_ACTION_CHARS:
        heading += f" For more, add page:{call.page + 1} to the command."
    listed = tuple(replace(row, buttons=leading_back(row.buttons, call.again())) for row in rows[:size])
    return View(heading, listed, (*turns, *_filtering(call, worthwhile=bool(turns)), *buttons))


def leading_back(buttons: Sequence[Button], back: str) -> tuple[Button, ...]:
    """Have some buttons show a list again once their work is done."""
    return tuple(replace(button, action=syntax.returning(button.action, back)) for button in buttons)


def _filtering(call: Call, *, worthwhile: bool) -> list[Button]:
    whole = call.again(page=None, filter=None)
    if call.filter:
        return [Button("Clear the filter", whole)]
    ask = syntax.returning(action(FORM, "filter"), whole)
    offered = worthwhile and any(option.name == syntax.FILTER for option in call.command.options)
    return [Button("Filter", ask)] if offered and syntax.split_return(ask)[1] else []


def clipped(text: str, limit: int) -> str:
    """Cut a text to a length in UTF-16 units, which is how platforms count."""
    if units(text) <= limit:
        return text
    return text.encode("utf-16-le", "replace")[: max(limit - 1, 0) * 2].decode("utf-16-le", "ignore").rstrip() + "…"


def fitted(view: View) -> View:
    """Bring a view within the limits, by shortening its longest texts and dropping the buttons that cannot be sent."""
    buttons = _sendable(view.buttons)[:MAX_BUTTONS]
    spare = MAX_BUTTONS - len(buttons)
    rows: list[Row] = []
    space = MAX_VIEW_CHARS * 3 // 4
    for row in view.rows[:MAX_ROWS]:
        own = _sendable(row.buttons)[:spare]
        spare -= len(own)
        short = replace(row, label=clipped(row.label, _LABEL_CHARS), note=clipped(row.note, _NOTE_CHARS), buttons=own)
        if (space := space - _frame(short)) >= 0:
            rows.append(short)
    texts = [row.text for row in rows] + ([] if view.markdown else [view.text])
    limit = _fair_share(sorted(map(units, texts)), MAX_VIEW_CHARS - sum(map(_frame, rows)))
    shown = tuple(replace(row, text=clipped(row.text, limit)) for row in rows)
    return replace(view, text=view.text if view.markdown else clipped(view.text, limit), rows=shown, buttons=buttons)


def _fair_share(lengths: Sequence[int], space: int) -> int:
    """Return the greatest length at which all of some texts, shortest first, fit."""
    for index, length in enumerate(lengths):
        if length > (share := space // (len(lengths) - index)):
            return share
        space -= length
    return MAX_VIEW_CHARS


def _frame(row: Row) -> int:
    return units(row.label + row.note + (row.link or ""))


def _sendable(buttons: Sequence[Button]) -> tuple[Button, ...]:
    fitting = (button for button in buttons if units(button.action) <= MAX_ACTION_CHARS)
    return tuple(replace(button, label=clipped(button.label, _BUTTON_CHARS)) for button in fitting)
