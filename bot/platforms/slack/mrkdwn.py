"""Render Markdown as Slack's mrkdwn. Nothing in the result can mention anyone."""

import re
from collections.abc import Iterable
from itertools import zip_longest

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from rich.cells import cell_len

from bot.platforms.slack.text.markup import escape
from bot.platforms.splitting import MIN_LIMIT_UNITS, split

# chat.update refuses more than 4,000 characters, and is reported to count them in bytes.
MAX_POST_BYTES = 3900
_FIRST_CUT_UNITS = 3500
_INDENT = "    "
_MARKS = {"strong": "*", "em": "_", "s": "~"}
_ZERO_WIDTH_SPACE = "\u200b"
_URL = re.compile(r"""(https?://[^\s<>|`]*[^\s<>|`.,;:!?'")\]*_~])""")
# Any other target, such as `!here` or `@U1`, would be a mention.
_LINK_TARGET = re.compile(r"(?:https?://|mailto:)\S+", re.IGNORECASE)

_parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_without_tables = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
# The parser fills every short row up to the width of its table. No table that fits a post has this many cells.
_MOST_CELLS = 4000


def render(markdown: str) -> str:
    """Return Markdown as mrkdwn. Markdown that would show nothing is shown as it was written."""
    parser = _parser if _most_cells(markdown) <= _MOST_CELLS else _without_tables
    try:
        return _blocks(SyntaxTreeNode(parser.parse(markdown)).children, "\n\n").strip("\n") or escape(markdown)
    except RecursionError:
        # The parser sets no limit to emphasis inside emphasis.
        return escape(markdown)


def split_to_fit(markdown: str, limit: int = _FIRST_CUT_UNITS, most_bytes: int = MAX_POST_BYTES) -> list[str]:
    """Cut Markdown into parts that each fit one post once rendered, which can make them several times longer."""
    parts = []
    for part in split(markdown, limit):
        if len(render(part).encode(errors="replace")) <= most_bytes or limit == MIN_LIMIT_UNITS:
            parts.append(part)
        else:
            parts += split_to_fit(part, max(limit * 2 // 3, MIN_LIMIT_UNITS), most_bytes)
    return parts


def _most_cells(markdown: str) -> int:
    paragraphs = (paragraph.split("\n") for paragraph in markdown.split("\n\n"))
    return sum(len(lines) * max(line.count("|") for line in lines) for lines in paragraphs)


def _blocks(nodes: Iterable[SyntaxTreeNode], gap: str) -> str:
    return gap.join(filter(None, map(_block, nodes)))


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "heading":
            return _marked("*", _inlines(node.children, frozenset("*")))
        case "fence" | "code_block":
            return _code(node.content)
        case "blockquote":
            return "\n".join(f"> {line.removeprefix('> ')}" for line in _blocks(node.children, "\n").split("\n"))
        case "bullet_list":
            return "\n".join(_item("•", item) for item in node.children)
        case "ordered_list":
            numbered = enumerate(node.children, int(node.attrs.get("start", 1)))
            return "\n".join(_item(f"{number}.", item) for number, item in numbered)
        case "table":
            return _table(node)
        case "hr":
            return "─" * 10
    return _inlines(node.children, frozenset())


def _item(marker: str, item: SyntaxTreeNode) -> str:
    lines, in_code = [], False
    for line in _blocks(item.children, "\n").split("\n"):
        is_fence = line == "```"
        lines.append(line if in_code or is_fence else _INDENT + line)
        in_code ^= is_fence
    text = "\n".join(lines)
    return f"{marker} {text.removeprefix(_INDENT)}" if text.startswith(_INDENT) else f"{marker}\n{text}"


def _code(text: str) -> str:
    # Slack has no longer fence, and prints a language's name as if it were code.
    body = escape(text.removesuffix("\n")).replace("```", f"`{_ZERO_WIDTH_SPACE}``")
    return f"```\n{body}\n```"


def _table(table: SyntaxTreeNode) -> str:
    rows = [[_plain(cell) for cell in row.children] for section in table.children for row in section.children]
    widths = [max(map(cell_len, column)) for column in zip_longest(*rows, fillvalue="")]
    rows.insert(1, ["-" * width for width in widths])
    padded = ((cell + " " * (w - cell_len(cell)) for cell, w in zip(row, widths, strict=False)) for row in rows)
    return _code("\n".join(" | ".join(cells).rstrip() for cells in padded))


def _plain(node: SyntaxTreeNode) -> str:
    if node.type in ("softbreak", "hardbreak"):
        return " "
    text = "".join(map(_plain, node.children)) if node.children or not node.token else node.content
    target = node.attrs.get("href") if node.type == "link" else None
    return f"{text} ({target})" if target and target != text else text


def _inlines(nodes: Iterable[SyntaxTreeNode], marks: frozenset[str]) -> str:
    text, was_marked = "", False
    for node in nodes:
        if not (piece := _inline(node, marks)):
            continue
        is_marked = node.type in _MARKS or node.type == "code_inline"
        # Slack ignores a mark that touches a letter, as every mark in Chinese or Japanese does.
        touches = (is_marked and text[-1:].isalnum()) or (was_marked and piece[0].isalnum())
        text, was_marked = text + (_ZERO_WIDTH_SPACE if touches else "") + piece, is_marked
    return text


def _inline(node: SyntaxTreeNode, marks: frozenset[str]) -> str:
    match node.type:
        case "text":
            pieces = enumerate(_URL.split(node.content))
            return "".join(f"<{escape(piece)}>" if index % 2 else escape(piece) for index, piece in pieces)
        case "softbreak" | "hardbreak":
            return "\n"
        case "code_inline":
            return f"`{escape(node.content)}`"
        case "link" | "image":
            return _link(str(node.attrs.get("href") or node.attrs.get("src") or ""), node)
    mark = _MARKS.get(node.type, "")
    inner = _inlines(node.children, marks | {mark})
    return inner if mark in marks else _marked(mark, inner)


def _marked(mark: str, text: str) -> str:
    # A mark does not carry over a line break.
    return "\n".join(f"{mark}{line}{mark}" if line.strip() else line for line in text.split("\n"))


def _link(target: str, node: SyntaxTreeNode) -> str:
    label = escape("".join(map(_plain, node.children)))
    if not _LINK_TARGET.fullmatch(target):
        return label
    address = escape(target.replace("|", "%7C"))
    return f"<{address}>" if label in ("", address) else f"<{address}|{label}>"
