"""Cutting a file's blocks into passages that the embedder reads whole, and that a few of fit in a prompt."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from bot.documents.blocks import MAX_PASSAGES, TOO_LONG, Block, Heading, RefusedError, Table, Text
from memory.records.documents import Passage

MAX_PASSAGE_CHARS = 700
_MAX_HEADING_CHARS = 60
# Under a longer header too few rows would fit, so each cell is given with its column's name.
_MAX_HEADER_CHARS = 300
# Where to cut, best first: between paragraphs, after a sentence, at the end of a line, between words.
_CUTS = tuple(map(re.compile, (r"\n\s*\n", r"[.!?]\s|[。！？]", r"\n", r"\s")))
# A passage's text, and its page, line or row if it has one.
_Piece = tuple[str, str]


def of_blocks(blocks: Iterable[Block]) -> list[Passage]:
    """Cut each section and each page apart from the others."""
    passages = list(islice(_passages(blocks), MAX_PASSAGES + 1))
    if len(passages) > MAX_PASSAGES:
        raise RefusedError(TOO_LONG)
    return passages


def _passages(blocks: Iterable[Block]) -> Iterator[Passage]:
    number = 0
    for path, body in _sections(blocks):
        for text, where in _joined(piece for block in body for piece in _cut_up(block)):
            number += 1
            # Headings say more than a line's number does.
            parts = [path, "" if path and where.startswith("line") else where]
            yield Passage(", ".join(filter(None, parts)) or f"part {number}", text)


def _sections(blocks: Iterable[Block]) -> Iterator[tuple[str, list[Text | Table]]]:
    """Yield what stands under each heading, with the path of headings that leads to it."""
    path: dict[int, str] = {}
    own: Heading | None = None
    body: list[Text | Table] = []
    for block in (*blocks, Heading(0, "")):
        if not isinstance(block, Heading):
            if isinstance(block, Table) or block.text.strip():
                body.append(block)
            continue
        # A heading with nothing under it says something too, and a long one says more than its citation does.
        if own and (path[own.level].endswith("…") or not (body or block.level > own.level)):
            body.insert(0, Text(own.written or own.title))
        yield " > ".join(path.values()), body
        path = {level: title for level, title in path.items() if level < block.level}
        path[block.level] = _short(" ".join(block.title.split()))
        own, body = block, []


def _joined(pieces: Iterable[_Piece]) -> Iterator[_Piece]:
    """Keep a small table with the words around it."""
    text = where = ""
    for more, at in pieces:
        if text and not at.startswith("page") and len(text) + len(more) + 2 <= MAX_PASSAGE_CHARS:
            text = f"{text}\n\n{more}"
            continue
        if text:
            yield text, where
        text, where = more, at
    if text:
        yield text, where


def _cut_up(block: Text | Table) -> Iterator[_Piece]:
    if isinstance(block, Table):
        for index, text in _table_pieces(block):
            yield text, f"{block.unit} {block.numbers[index]}" if block.numbers else ""
        return
    for line, text in _pieces(block.text):
        yield text, f"page {block.page}" if block.page else f"line {block.line + line}" if block.line else ""


def _table_pieces(table: Table) -> Iterator[tuple[int, str]]:
    """Yield pieces that each say what their columns are, with the index of their first row. The header's is 0."""
    header = _row(table.header)
    wide = len(header) > _MAX_HEADER_CHARS
    if wide or not table.rows:
        yield from ((0, text) for _, text in _pieces(header))
    first, text = 0, ""
    for index, cells in enumerate(table.rows, 1):
        row = _row(cells)
        alone = wide or len(header) + len(row) >= MAX_PASSAGE_CHARS
        if text and (alone or len(text) + len(row) >= MAX_PASSAGE_CHARS):
            yield first, text
            text = ""
        if alone:
            yield from ((index, piece) for piece in _labelled(table.header, cells))
        elif text:
            text += f"\n{row}"
        else:
            first, text = index, f"{header}\n{row}".strip()
    if text:
        yield first, text


def _labelled(header: list[str], cells: list[str]) -> Iterator[str]:
    """Give a long row as a line for each cell. Every piece starts with its first cell, which tells whose row it is."""
    named = [
        (_short(header[column]) if header[column : column + 1] not in ([], [""]) else f"column {column + 1}", cell)
        for column, cell in enumerate(cells)
        if cell
    ]
    if not named:
        return
    text = key = f"{named[0][0]}: {_short(named[0][1])}"
    for name, cell in named[len(named[0][1]) <= _MAX_HEADING_CHARS :]:
        for _, piece in _pieces(cell, MAX_PASSAGE_CHARS - len(key) - len(name) - 3):
            if len(text) + len(name) + len(piece) + 3 > MAX_PASSAGE_CHARS:
                yield text
                text = key
            text += f"\n{name}: {piece}"
    yield text


def _row(cells: list[str]) -> str:
    end = max((column + 1 for column, cell in enumerate(cells) if cell), default=0)
    return " | ".join(cell.replace(" | ", " \\| ") for cell in cells[:end]).strip()


def _short(title: str) -> str:
    return title if len(title) <= _MAX_HEADING_CHARS else f"{title[:_MAX_HEADING_CHARS]}…"


def _pieces(text: str, most: int = MAX_PASSAGE_CHARS) -> Iterator[tuple[int, str]]:
    """Yield pieces that leave nothing out, each with the number of lines before it."""
    start = line = 0
    while start < len(text):
        piece = text[start : _cut(text, start, most)]
        if words := piece.strip():
            yield line + piece[: piece.index(words[0])].count("\n"), words
        start += len(piece)
        line += piece.count("\n")


def _cut(text: str, start: int, most: int) -> int:
    end = start + most
    for pattern in _CUTS if end < len(text) else ():
        if found := list(pattern.finditer(text, start + most // 3, end)):
            return found[-1].end()
    return end
