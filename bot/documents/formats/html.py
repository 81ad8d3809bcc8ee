"""The text that a browser would show of a page. Nothing that the page refers to is fetched."""

import json
from collections.abc import Iterator

from bs4 import BeautifulSoup, UnicodeDammit
from bs4.element import CData, NavigableString, PageElement, Tag

from bot.documents.blocks import Block, Extract, Heading, SizeLimit, Table, Text, not_read

_UNSEEN = frozenset({"script", "style", "template", "iframe", "object"})
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_PARAGRAPHS = frozenset(
    "address article aside blockquote details dl fieldset figure footer form header hr main nav p pre section table "  # noqa: SIM905
    "title".split()
).union(_HEADINGS)
_LINES = frozenset("button caption dd div dt figcaption legend li ol option summary td text th tr ul".split())  # noqa: SIM905
# Without these, 10² would read as 102, and a price that is struck out as the price.
_MARKS = {"sup": ("^", ""), "del": ("~~", "~~"), "s": ("~~", "~~"), "strike": ("~~", "~~")}
_MAX_SPAN = 1000


def read(data: bytes) -> Extract:
    """Read a saved page."""
    page = UnicodeDammit(data, user_encodings=[json.detect_encoding(data)], is_html=True)
    soup = BeautifulSoup(page.unicode_markup or "", "lxml")
    pictures = sum(not picture.get("alt") for picture in soup.find_all("img"))
    notes = not_read(picture=pictures, embedded_page=len(soup.find_all(["iframe", "frame", "object"])))
    encoding = page.original_encoding or ""
    if not (encoding.startswith("utf") or encoding == page.declared_html_encoding):
        notes.append(f"It names no encoding, and was read as {encoding}: if letters look wrong, save it as UTF-8.")
    return Extract(blocks_of(soup), notes)


def blocks_of(root: Tag) -> list[Block]:
    """Read a parsed page."""
    return _Flow(SizeLimit(), structured=True).read(root)


class _Flow:
    """Text as it flows from tag to tag. There is no recursion, since tags that are never closed nest without end."""

    def __init__(self, size_limit: SizeLimit, *, structured: bool) -> None:
        self._size_limit = size_limit
        self._structured = structured
        self._blocks: list[Block] = []
        self._text: list[str] = []
        # The white space that is due before the next word.
        self._gap = ""
        self._bullet = ""
        self._preformatted = 0
        # Each open list's next number, or None for bullets.
        self._lists: list[int | None] = []

    def read(self, root: Tag) -> list[Block]:
        stack: list[tuple[Tag, Iterator[PageElement]]] = [(root, iter(root.contents))]
        while stack:
            node = next(stack[-1][1], None)
            if node is None:
                tag, _ = stack.pop()
                if stack:
                    self._close(tag)
            elif isinstance(node, Tag):
                if self._open(node):
                    stack.append((node, iter(node.contents)))
            elif type(node) in (NavigableString, CData):
                self._words(str(node))
        self._end_text()
        return self._blocks

    def _open(self, tag: Tag) -> bool:
        """Take a tag, and tell whether its children are still to be read."""
        name = tag.name
        if name in _UNSEEN or (self._structured and self._take_whole(tag)):
            return False
        self._break(tag)
        if name in ("ol", "ul"):
            self._lists.append(_number(tag, "start") if name == "ol" else None)
        elif name == "li":
            self._next_item()
        elif name == "img" and tag.get("alt"):
            self._words(f" [picture: {tag['alt']}] ")
        elif name == "input" and tag.get("type") in ("checkbox", "radio"):
            self._words("[x] " if tag.has_attr("checked") else "[ ] ")
        elif name in _MARKS:
            self._write(_MARKS[name][0])
        self._preformatted += name == "pre"
        return True

    def _close(self, tag: Tag) -> None:
        name, link = tag.name, str(tag.get("href", ""))
        if name == "a" and link.startswith(("http://", "https://")) and link != tag.string:
            self._words(f" ({link})")
        elif name in ("ol", "ul"):
            self._lists.pop()
        elif name == "li":
            self._bullet = ""
        elif name in _MARKS:
            self._text.append(_MARKS[name][1])
        self._preformatted -= name == "pre"
        self._break(tag)

    def _take_whole(self, tag: Tag) -> bool:
        if tag.name in _HEADINGS:
            self._end_text()
            if title := self._line(tag):
                self._blocks.append(Heading(_HEADINGS[tag.name], title))
            return True
        if tag.name == "table" and _holds_data(tag):
            self._table(tag)
            return True
        return False

    def _table(self, table: Tag) -> None:
        for caption in table.find_all("caption"):
            self._gap = "\n\n"
            self._write(self._line(caption))
        self._end_text()
        rows = [list(row.find_all(["td", "th"])) for row in table.find_all("tr")]
        grid = list(self._grid(rows))
        top = next((at for at, cells in enumerate(rows) if any(cell.name == "td" for cell in cells)), 1) or 1
        header = [
            " ".join(dict.fromkeys(row[column] for row in grid[:top] if row[column:] and row[column]))
            for column in range(max(map(len, grid[:top])))
        ]
        self._blocks.append(Table(header, grid[top:]))

    def _grid(self, rows: list[list[Tag]]) -> Iterator[list[str]]:
        """Put each cell in its column. A merged one is repeated in each row, and a merged header in each column."""
        above: dict[int, tuple[str, int]] = {}
        for cells in rows:
            row, column = dict(above), 0
            for cell in cells:
                while column in row:
                    column += 1
                text = self._line(cell)
                for more in range(_number(cell, "colspan")):
                    row[column] = (text if cell.name == "th" or not more else ""), _number(cell, "rowspan")
                    column += 1
                self._size_limit.spend(_number(cell, "colspan") - 1)
            self._size_limit.spend(sum(len(text) + 1 for text, _ in above.values()))
            above = {column: (text, left - 1) for column, (text, left) in row.items() if left > 1}
            yield [row.get(column, ("", 0))[0] for column in range(max(row, default=-1) + 1)]

    def _line(self, tag: Tag) -> str:
        blocks = _Flow(self._size_limit, structured=False).read(tag)
        return " ".join(word for block in blocks if isinstance(block, Text) for word in block.text.split())

    def _next_item(self) -> None:
        number = self._lists[-1] if self._lists else None
        self._bullet = "  " * min(len(self._lists) - 1, 8) + ("- " if number is None else f"{number}. ")
        if number is not None:
            self._lists[-1] = number + 1

    def _break(self, tag: Tag) -> None:
        if tag.name in _PARAGRAPHS:
            self._gap = "\n\n"
        elif (tag.name in _LINES or tag.name == "br") and "\n" not in self._gap:
            self._gap = "\n"

    def _words(self, text: str) -> None:
        if self._preformatted:
            self._write(text)
            return
        self._gap = self._gap or " " * text[:1].isspace()
        if words := " ".join(text.split()):
            self._write(words)
            self._gap = " " * text[-1].isspace()

    def _write(self, text: str) -> None:
        self._size_limit.spend(len(text))
        self._text += [self._gap, self._bullet, text]
        self._gap = self._bullet = ""

    def _end_text(self) -> None:
        if text := "".join(self._text).strip():
            self._blocks.append(Text(text))
        self._text = []


def _holds_data(table: Tag) -> bool:
    """Old pages and emails are laid out with tables, which hold other tables or headings."""
    cells, parents = 0, [table]
    # The library's own search starts by going to the deepest tag, which is quadratic where tables nest.
    for parent in parents:
        for tag in (child for child in parent.contents if isinstance(child, Tag)):
            cell = tag.name in ("td", "th")
            if tag.name in ("table", "h1", "h2") or (cell and parent.name != "tr"):
                return False
            cells += cell
            parents.append(tag)
    inside = sum(len(part.get_text("", strip=True)) for part in table.find_all(["td", "th", "caption"]))
    # Text that strays outside the cells would be lost, and text in a cell within a cell doubled.
    return cells > len(table.find_all("tr")) > 1 and inside == len(table.get_text("", strip=True))


def _number(tag: Tag, attribute: str) -> int:
    written = str(tag.get(attribute, ""))
    if not (written.isdecimal() and len(written) < 10):
        return 1
    return int(written) if attribute == "start" else min(max(int(written), 1), _MAX_SPAN)
