"""Block Kit as Slack's markup."""

from collections.abc import Mapping
from typing import Any

from bot.platforms.slack.text.markup import SUBTEAM, Json, escape, lines, link, literal
from bot.protocol.text import one_line

# Slack's own blocks nest about half as deep.
MAX_DEPTH = 20
MAX_INDENT = 8
# The fields of any block that hold what people see, in the order in which they see it.
_SHOWN = (
    *("label", "name", "title", "rich_text_title", "subtitle", "caption", "hero_image", "author_name", "text", "body"),
    *("description", "details", "output", "fields", "elements", "child_blocks", "tasks", "rows", "items", "sources"),
    *("chart", "series", "segments", "data", "element", "accessory", "actions", "subtext", "hint"),
)
# Elements that stand for an id: how markup begins it, and the field that holds it.
_MENTIONS = {
    "user": ("@", "user_id"),
    "canvas_user_mention": ("@", "user_id"),
    "channel": ("#", "channel_id"),
    "usergroup": (SUBTEAM, "usergroup_id"),
    "broadcast": ("!", "range"),
}
_MARKS = {"code": "`", "strike": "~", "italic": "_", "bold": "*"}
_CONTROLS = frozenset({"context_actions", "divider", "feedback_buttons", "icon", "icon_button", "overflow"})
_UNREAD = {"video": "a video", "call": "a call", "file": "a file that is kept outside Slack"}


class Blocks:
    """Reads the blocks of one message. Meanwhile it gathers their pictures, and names what it cannot read."""

    def __init__(self) -> None:
        self.pictures: list[str] = []
        self.unread: list[str] = []

    def markup(self, node: Any, depth: int = 0) -> str:
        """Return any part of Block Kit, or a list of parts."""
        if depth > MAX_DEPTH:
            self.unread.append("content that is nested too deeply")
            return ""
        if isinstance(node, list):
            return lines(self.markup(child, depth + 1) for child in node)
        if not isinstance(node, Mapping):
            return literal(node)
        kind = str(node.get("type") or "")
        text = self._special(kind, node, depth + 1)
        if text is None:
            text = lines(self.markup(node[key], depth + 1) for key in _SHOWN if node.get(key))
            text = text or self.markup(node.get("fallback"), depth + 1)
            if kind in _UNREAD:
                self.unread.append(_UNREAD[kind])
            elif kind and not text and "block_id" in node and node.keys().isdisjoint(_SHOWN):
                self.unread.append("a new kind of block")
        return text

    def _special(self, kind: str, node: Json, depth: int) -> str | None:  # noqa: C901
        """Return a part whose fields are not simply lines of text, or None."""
        match kind:
            case "mrkdwn":
                return str(node.get("text") or "")
            case "rich_text_section":
                return "".join(map(_leaf, node.get("elements") or ()))
            case "rich_text_quote":
                quoted = "".join(map(_leaf, node.get("elements") or ()))
                return "\n".join(f"&gt; {line}" for line in quoted.splitlines())
            case "rich_text_preformatted":
                return f"```\n{''.join(map(_leaf, node.get('elements') or ()))}\n```"
            case "rich_text_list":
                return self._list(node, depth)
            case "table" | "data_table":
                rows = (" | ".join(self._cell(cell, depth) for cell in row) for row in node.get("rows") or ())
                return lines([self.markup(node.get("caption"), depth), *(f"| {row} |" for row in rows)])
            case "raw_number":
                return literal(node.get("text") or node.get("value"))
            case "image":
                return self._picture(node, depth)
            case "url":
                return link(node.get("url"), node.get("text"))
            case "button" | "workflow_button":
                return link(node["url"], self.markup(node.get("text"), depth)) if node.get("url") else ""
            case "checkboxes" | "radio_buttons":
                ticked = [*(node.get("initial_options") or ()), node.get("initial_option")][:10]
                options = node.get("options") or ()
                return lines(f"[{'x' if o in ticked else ' '}] {self.markup(o.get('text'), depth)}" for o in options)
            case "task_card" if node.get("status"):
                return f"[{literal(node['status'])}] {self.markup({**node, 'status': None}, depth)}"
            case "" if "label" in node and "value" in node:
                # A point or a segment of a chart.
                return f"{literal(node['label'])}: {literal(node['value'])}"
        return "" if kind in _CONTROLS else None

    def _list(self, node: Json, depth: int) -> str:
        indent = "    " * min(_number(node.get("indent")), MAX_INDENT)
        items = enumerate(node.get("elements") or (), _number(node.get("offset")) + 1)
        ordered = node.get("style") == "ordered"
        return lines(f"{indent}{f'{n}.' if ordered else '•'} {self.markup(item, depth)}" for n, item in items)

    def _cell(self, cell: Any, depth: int) -> str:
        # A bar inside a link's markup is no border, and one inside text must not become one.
        pieces = one_line(self.markup(cell, depth)).split("<")
        halves = (piece.rpartition(">") for piece in pieces)
        return "<".join(inside + end + after.replace("|", "\\|") for inside, end, after in halves)

    def _picture(self, node: Json, depth: int) -> str:
        # The label of an icon beside a line of text is all that it says. Only a block has an id.
        if (file := node.get("slack_file") or {}).get("url"):
            self.pictures.append(str(file["url"]))
        elif file or "block_id" in node:
            self.unread.append("a picture")
        about = dict.fromkeys(filter(None, [self.markup(node.get("title"), depth), literal(node.get("alt_text"))]))
        return f"[picture: {', '.join(about)}]" if about else ""


def _number(value: object) -> int:
    return value if isinstance(value, int) else 0


def _leaf(element: Json) -> str:
    text, style = _unstyled(element), element.get("style")
    for name, mark in _MARKS.items():
        if isinstance(style, Mapping) and style.get(name) and (inner := text.strip()):
            text = text.replace(inner, f"{mark}{inner}{mark}", 1)
    return text


def _unstyled(element: Json) -> str:
    kind = str(element.get("type") or "text")
    if kind in _MENTIONS:
        prefix, key = _MENTIONS[kind]
        return f"<{prefix}{literal(element.get(key))}>"
    match kind:
        case "text":
            return escape(str(element.get("text") or ""))
        case "emoji":
            return f":{literal(element.get('name'))}:"
        case "date":
            return f"<!date^{literal(element.get('timestamp'))}^|{literal(element.get('fallback'))}>"
    # Links, colours, tags, and mentions of files, canvases, list items, messages and workflows.
    label = element.get("text") or element.get("label") or element.get("value") or element.get("salesforce_field_label")
    return link(element.get("url"), label) or f"[{literal(kind).replace('_', ' ')}]"
