"""Excel's .xlsx."""

import io
import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from functools import lru_cache
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook

from bot.documents.blocks import Block, Extract, Heading, SizeLimit, not_read
from bot.documents.formats import grid

_UNREAD = {
    "picture": re.compile(r"xl/media/.+"),
    "chart": re.compile(r"xl/charts/chart(?:Ex)?\d*\.xml"),
    "comment_list": re.compile(r"xl/comments[^.]*\.xml"),
}
# In a number's format: quoted text, a currency with its locale, a colour or condition, padding, an escaped sign.
_LITERAL = re.compile(r'"([^"]*)"|\[\$([^\[\]-]*+)[^\[\]]*\]|\[[^\[\]]*\]|[_*].|\\(.)|([$€£¥₹])')
_MAX_FORMAT_CHARS = 255


def read(data: bytes) -> Extract:
    """Read each sheet that is shown. A formula gives the value that was saved with it, or else itself."""
    values, formulas = (load_workbook(io.BytesIO(data), read_only=True, data_only=only) for only in (True, False))
    blocks: list[Block] = []
    hidden, size_limit = 0, SizeLimit()
    for sheet, twin in zip(values.worksheets, formulas.worksheets, strict=True):
        if sheet.sheet_state != "visible":
            hidden += 1
        elif found := list(grid.blocks_of(_rows(sheet, twin, size_limit), "row")):
            blocks += [Heading(1, sheet.title), *found]
    with ZipFile(io.BytesIO(data)) as archive:
        unread = {kind: len(list(filter(name.fullmatch, archive.namelist()))) for kind, name in _UNREAD.items()}
        boxes = (archive.read(name) for name in archive.namelist() if name.startswith("xl/drawings/drawing"))
        shapes = sum(part.count(b":txBody>") // 2 for part in boxes)
    return Extract(blocks, not_read(hidden_sheet=hidden, **unread, labelled_shape=shapes))


def _rows(sheet: Any, twin: Any, size_limit: SizeLimit) -> Iterator[grid.Row]:
    # Many programs state a sheet's extent wrongly, and the library would stop there.
    sheet.reset_dimensions()
    twin.reset_dimensions()
    for number, (row, written) in enumerate(zip(sheet.iter_rows(), twin.iter_rows(values_only=True), strict=True), 1):
        cells = [_cell(cell, formula) for cell, formula in zip(row, written, strict=True)]
        while cells and not cells[-1]:
            cells.pop()
        size_limit.spend(len(cells) + sum(map(len, cells)))
        yield number, cells


def _cell(cell: Any, formula: Any) -> str:
    match value := cell.value:
        case None:
            # A formula whose result is empty text is saved with the type of text.
            return "" if formula is None or cell.data_type != "n" else str(getattr(formula, "text", formula))
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, (cell.number_format or "")[:_MAX_FORMAT_CHARS])
        case datetime():
            return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
        case time():
            return value.isoformat("seconds").removesuffix(":00")
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def _number(value: float, style: str) -> str:
    """Write a number unrounded, with what its format adds to its meaning: a percent sign, a unit, leading zeros."""
    digits, unit = _parts(style)
    if "%" in digits:
        return f"{value * 100:.15g}%"
    shown = str(value) if isinstance(value, int) else f"{value:.15g}"
    if re.fullmatch("0+", digits) and shown.isdecimal():
        shown = shown.zfill(len(digits))
    # A comma after the last digit shows thousands, so the unit is not that of the value.
    return f"{shown} {unit}" if unit and not digits.endswith(",") else shown


@lru_cache(maxsize=256)
def _parts(style: str) -> tuple[str, str]:
    positive = style.partition(";")[0]
    unit = "".join(filter(None, (part for found in _LITERAL.findall(positive) for part in found)))
    return _LITERAL.sub("", positive).strip(), unit.strip(" -()")
