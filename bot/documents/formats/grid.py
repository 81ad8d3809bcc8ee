"""Finding the tables in a grid of cells, which may have titles above them and blank rows anywhere."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from bot.documents.blocks import Block, Table, Text

Row = tuple[int, list[str]]
_NUMBER = re.compile(r"\W{0,3}\d[\d\W]*+")
_MAX_TITLE_ROWS = 20
# A header may leave some of its columns unnamed.
_NAMED_SHARE = 0.75


def blocks_of(rows: Iterable[Row], unit: str) -> Iterator[Block]:
    """Read numbered rows as tables, and the rows above each header as text."""
    for group in _groups(rows):
        used = sorted({column for _, cells in group for column, cell in enumerate(cells) if cell})
        # Taking each row only as far as it goes keeps one long row from widening all the others.
        places = {column: place for place, column in enumerate(used)}
        grid = [[cell for column, cell in enumerate(cells) if column in places] for _, cells in group]
        numbers, top = [number for number, _ in group], _header(grid)
        if top:
            titles = "\n".join(" | ".join(filter(None, cells)) for cells in grid[:top])
            yield Text(titles, line=numbers[0] if unit == "line" else 0)
        yield Table(grid[top], grid[top + 1 :], numbers[top:], unit)


def _groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Another table starts after a blank row, with a row that has words where the row before had numbers."""
    group: list[Row] = []
    gap = False
    for number, written in rows:
        cells = [" ".join(cell.split()) for cell in written]
        if not any(cells):
            gap = True
            continue
        if gap and len(group) > 1 and _is_new_header(cells, group[-1][1]):
            yield group
            group = []
        group.append((number, cells))
        gap = False
    if group:
        yield group


def _is_new_header(cells: list[str], last: list[str]) -> bool:
    if any(map(_NUMBER.fullmatch, cells)) or _filled(cells) < 2:
        return False
    under_numbers = [cell for cell, above in zip(cells, last, strict=False) if _NUMBER.fullmatch(above)]
    # "n/a" or a dash in every such column would be one word, repeated.
    return bool(under_numbers) and all(under_numbers) and len(set(filter(None, cells))) == _filled(cells)


def _header(grid: list[list[str]]) -> int:
    """Find the first row that is about as full as most are."""
    counts = Counter(map(_filled, grid))
    usual = max(counts, key=lambda width: (counts[width] * width, width))
    for index, cells in enumerate(grid[:_MAX_TITLE_ROWS]):
        # The corner above a column of labels is often empty.
        if _filled(cells) + (not cells[0]) >= usual * _NAMED_SHARE:
            return index
    return 0


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))
