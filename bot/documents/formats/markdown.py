"""Markdown's headings and tables. All else stays as it was written."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.documents.blocks import Block, Extract, Heading, Table, Text

_FRONT_MATTER = re.compile(r"---\n(?:\w[\w-]*:.*\n)(?:.*\n){0,50}?---\n")
_BLOCKS = MarkdownIt("commonmark").enable("table").disable("reference")
_BAR = re.compile(r"(?<!\\)\|")


class _Outline(list[Token]):
    """Keeps only the outermost headings, with their titles, and tables. A list makes five tokens of each short line."""

    def append(self, token: Token) -> None:
        is_title = token.type == "inline" and self and self[-1].type == "heading_open"
        if is_title or (token.level == 0 and token.type in ("heading_open", "table_open", "table_close")):
            super().append(token)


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
    _BLOCKS.block.parse(text, _BLOCKS, {}, outline := _Outline())
    for token, title in pairwise(outline):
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
