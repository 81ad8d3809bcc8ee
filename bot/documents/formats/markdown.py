"""Markdown's headings and tables. All else stays as it was written."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

from bot.documents.blocks import Block, Extract, Heading, Table, Text

_FRONT_MATTER = re.compile(r"---\n(?:\w[\w-]*:.*\n)(?:.*\n){0,50}?---\n")
_BLOCKS = MarkdownIt("commonmark").enable("table").disable(["inline", "reference"])
_BAR = re.compile(r"(?<!\\)\|")


def read(data: bytes) -> Extract:
    """Read UTF-8 whose lines end in LF."""
    text = data.decode()
    lines = text.split("\n")
    blocks: list[Block] = []
    start = 0
    for first, end, block in _found(text, lines):
        blocks += [Text("\n".join(lines[start:first]), start + 1), block]
        start = end
    return Extract([*blocks, Text("\n".join(lines[start:]), start + 1)])


def _found(text: str, lines: list[str]) -> Iterator[tuple[int, int, Block]]:
    """Yield each heading and table, with its first line and the line after it."""
    # The rule that closes front matter would make a heading of it.
    matter = found[0].count("\n") if (found := _FRONT_MATTER.match(text)) else 0
    for token, title in pairwise(_BLOCKS.parse(text)):
        if token.level or not token.map or token.map[0] < matter:
            continue
        first, end = token.map
        if token.type == "heading_open" and title.content:
            yield first, end, Heading(int(token.tag[1]), title.content, "\n".join(lines[first:end]))
        elif token.type == "table_open":
            # The parser drops the cells of a row that is longer than its header.
            header, _, *rows = map(_cells, lines[first:end])
            yield first, end, Table(header, rows, [first + 1, *range(first + 3, end + 1)])


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in _BAR.split(line.strip().removeprefix("|"))]
