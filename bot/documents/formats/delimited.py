"""CSV and its kin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from bot.documents.blocks import Extract, RefusedError
from bot.documents.formats import grid

# The likelier first where two fit alike: a comma is also a decimal mark.
_DELIMITERS = "\t;,|"
_DECLARED = re.compile(r'"?sep=([^"\n])"?\n', re.IGNORECASE)
_SAMPLE_ROWS = 200


def read(data: bytes) -> Extract:
    """Read rows in UTF-8, whichever delimiter they have."""
    text = data.decode()
    if declared := _DECLARED.match(text):
        delimiter, text = declared[1], text[declared.end() - 1 :]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _fit(text, each))
    return Extract(list(grid.blocks_of(_rows(text, delimiter), "line")))


def _fit(text: str, delimiter: str) -> int:
    """Count the rows that agree on a width. `csv.Sniffer` takes quadratic time, and is misled by a title."""
    widths: Counter[int] = Counter()
    with suppress(RefusedError):
        widths.update(len(cells) for _, cells in islice(_rows(text, delimiter), _SAMPLE_ROWS) if len(cells) > 1)
    return max(widths.values(), default=0)


def _rows(text: str, delimiter: str) -> Iterator[grid.Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise RefusedError(f"line {line} has a stray quote or a huge cell, so correct it") from None
