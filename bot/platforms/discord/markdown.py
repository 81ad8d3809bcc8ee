"""Rewrite Markdown into what Discord can draw, and plain text so that Discord leaves it alone."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from rich.cells import cell_len

from bot.platforms.splitting import split

MAX_MESSAGE_UNITS = 2000
# A wider code block wraps on a phone, and its columns are lost.
MAX_TABLE_COLUMNS = 60
_RULE = "─" * 20
_DRAWN_HEADINGS = ("h1", "h2", "h3")
# As a list, a table repeats its headings in every row. One that would grow more than this stays as it is.
_MAX_TABLE_GROWTH = 10
# The parser is slow on odd text inside a line, so it reads only that of headings and tables.
_BLOCKS = MarkdownIt().enable("table").disable("inline")
_BLOCKS_BUT_TABLES = MarkdownIt().disable("inline")
# The parser fills each short row with empty cells, so a wide heading over many lines costs their product.
_MAX_CELLS = 20_000
_SPANS = MarkdownIt().enable("strikethrough")
_CODE_OR_IMAGE = re.compile(r"(?P<code>(?<!`)(`{1,3})(?!`).+?\2)|!\[(?P<alt>[^\[\]]*)\](?=\()")
_TASK = re.compile(r"^(\s*[-*+] )\[([ xX])\] ")
_SPECIAL = re.compile(r"[\\*_~`|\[\]<]|(?<!\S)(?:>|#(?=#* ))|^-", re.MULTILINE)
_ADDRESS = re.compile(r"(https?://[\w./?=&%#:+@-]+)")


def posts(markdown: str, limit: int = MAX_MESSAGE_UNITS) -> list[str]:
    """Render Markdown as Discord posts."""
    return split(render(markdown), limit)


def escape(text: str) -> str:
    """Make text show as it is written. A backslash inside an address would break the link."""
    pieces = _ADDRESS.split(text)
    return "".join(piece if n % 2 else _SPECIAL.sub(r"\\\g<0>", piece) for n, piece in enumerate(pieces))


def render(markdown: str) -> str:
    """Replace tables, rules, small headings, images and task boxes, and keep every other line as it is."""
    lines = re.split(r"\r\n?|\n", markdown)
    cells = len(lines) * max(line.count("|") for line in lines)
    parser = _BLOCKS if cells <= _MAX_CELLS else _BLOCKS_BUT_TABLES
    blocks = [(node, node.map) for node in SyntaxTreeNode(parser.parse(markdown)).walk() if not node.is_root]
    for node, span in reversed(blocks):
        if span and (drawn := _redraw(node, lines[span[0] : span[1]])) is not None:
            lines[span[0] : span[1]] = drawn
    return "\n".join(lines)


def _redraw(node: SyntaxTreeNode, source: Sequence[str]) -> list[str] | None:
    match node.type:
        case "table":
            rows = [[cell.children[0].content for cell in row.children] for row in _rows(node)]
            repeated = len(rows) * sum(len(heading) + 1 for heading in rows[0])
            return list(_table(rows)) if repeated <= _MAX_TABLE_GROWTH * sum(map(len, source)) else None
        case "hr":
            return [_RULE]
        case "heading" if node.tag not in _DRAWN_HEADINGS:
            return [f"**{_plain(_spans(node.children[0].content))}**"]
        case "paragraph":
            return [_inline(line) for line in source]
        case "fence" if node.markup.startswith("~") and node.level == 0 and "```" not in node.content:
            return [f"```{node.info}", *node.content.splitlines(), "```"]
    return None


def _inline(line: str) -> str:
    line = _TASK.sub(lambda task: task[1] + ("☐ " if task[2] == " " else "☑ "), line)
    return _CODE_OR_IMAGE.sub(lambda found: found["code"] or f"[{found['alt'] or 'image'}]", line)


def _rows(table: SyntaxTreeNode) -> list[SyntaxTreeNode]:
    return [row for section in table.children for row in section.children]


def _spans(text: str) -> list[Token]:
    return _SPANS.parseInline(text)[0].children or []


def _plain(spans: Sequence[Token]) -> str:
    kinds = ("text", "code_inline", "html_inline", "image")
    return "".join(span.content for span in spans if span.type in kinds)


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Draw a table as aligned text, or as a list if it is wide or has links."""
    cells = [[_spans(cell) for cell in row] for row in rows]
    texts = [[_plain(cell) for cell in row] for row in cells]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    has_links = any(span.type in ("link_open", "image") for row in cells for cell in row for span in cell)
    if len(rows) > 1 and (has_links or sum(widths) + 2 * (len(widths) - 1) > MAX_TABLE_COLUMNS):
        for row in rows[1:]:
            named = [f"**{name}:** " * bool(name) + cell for name, cell in zip(texts[0], row, strict=True)]
            yield _inline("- " + " · ".join(named))
        return
    yield "```"
    for line in (texts[0], ["-" * width for width in widths], *texts[1:]):
        yield "  ".join(
            text + " " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True)
        ).rstrip()
    yield "```"
