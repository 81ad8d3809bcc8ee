"""Render views and forms as Block Kit."""

from collections.abc import Sequence
from typing import Any

from bot.platforms.slack import mrkdwn
from bot.platforms.slack.text.markup import Json, escape
from bot.platforms.splitting import shorten
from bot.protocol.commands import OptionType
from bot.protocol.views import Button, Field, Form, Row, View

MAX_BUTTON_CHARS = 75
MAX_TITLE_CHARS = 24
MAX_HEADER_CHARS = 150
MAX_OPTIONS = 100
MAX_LABEL_CHARS = 2000
MAX_INPUT_CHARS = 3000
# A section holds 3,000 characters, and the first may begin with a mention.
MAX_SECTION_BYTES = 2950
FORM_CALLBACK = "form"
_INPUT_ACTION = "value"


def messages(view: View) -> list[Json]:
    """Return the messages that show a view. Each has a `text` with all its content, for screen readers."""
    if not view.markdown:
        return [{"text": _fallback(view), "blocks": blocks(view)}]
    posts: list[Json] = [{"text": mrkdwn.render(part)} for part in mrkdwn.split_to_fit(view.text)]
    return posts + (messages(View("", view.rows, view.buttons)) if view.rows or view.buttons or not posts else [])


def post(markdown: str, buttons: Sequence[Button], mention: str = "") -> Json:
    """Return the content of a public post. Beside blocks `text` only notifies, so sections then repeat it."""
    content: dict[str, Any] = {"text": mention + mrkdwn.render(markdown)}
    if buttons:
        first, *rest = map(mrkdwn.render, mrkdwn.split_to_fit(markdown, most_bytes=MAX_SECTION_BYTES))
        content["blocks"] = [*map(_section, [mention + first, *rest]), *_actions(buttons)]
    return content


def blocks(view: View) -> list[Json]:
    """Return a view's blocks. Rich text is used because it takes people's words literally, as mrkdwn cannot."""
    result = [_paragraph([_text(view.text)])] if view.text.strip() else []
    for row in view.rows:
        result += [*(_heading(row) if row.heading else [_paragraph(_row(row))]), *_actions(row.buttons)]
    return [*result, *_actions(view.buttons)]


def search_box(action: str) -> Json:
    """Return a box that presses an action, which is its id, when Enter is typed in it."""
    box = _input(Field("query", "Search all that you can read", max_chars=MAX_HEADER_CHARS))
    return {**box, "dispatch_action": True, "element": {**box["element"], "action_id": action}}


def pressed(element: Json) -> tuple[str, dict[str, str] | None]:
    """Return the action of a button or a search box, and what was typed into the latter."""
    if element.get("type") == "plain_text_input":
        return element["action_id"], {element["block_id"]: element.get("value") or ""}
    return element["value"], None


def modal(form: Form, metadata: str) -> Json:
    """Return a form as a modal. Slack sends `metadata` back with its values."""
    return {
        "type": "modal",
        "callback_id": FORM_CALLBACK,
        "private_metadata": metadata,
        "title": _plain(form.title, MAX_TITLE_CHARS),
        "submit": _plain(form.submit, MAX_TITLE_CHARS),
        "close": _plain("Cancel", MAX_TITLE_CHARS),
        "blocks": [_input(field) for field in form.fields],
    }


def submitted_values(view: Json) -> dict[str, str]:
    """Return what was typed or picked in a modal, by field."""
    return {name: _value(inputs[_INPUT_ACTION]) for name, inputs in view["state"]["values"].items()}


def _fallback(view: View) -> str:
    text = "\n".join([view.text, *map(_line, view.rows)]).strip()
    return escape(text or " · ".join(button.label for button in view.buttons) or "Done.")


def _line(row: Row) -> str:
    return " · ".join(filter(None, [": ".join(filter(None, [row.label, row.text])), row.note, row.link]))


def _row(row: Row) -> list[Json]:
    elements = [_text(row.label + (": " if row.text else ""), bold=True), _text(row.text)]
    if row.note:
        elements.append(_text(f"\n{row.note}", italic=True))
    if row.link:
        elements += [_text(" · "), {"type": "link", "url": row.link, "text": "source"}]
    return elements if row.label else elements[1:]


def _heading(row: Row) -> list[Json]:
    title = {"type": "header", "text": _plain(row.label, MAX_HEADER_CHARS)}
    return [title, _paragraph([_text(row.text)])] if row.text else [title]


def _text(text: str, **style: bool) -> Json:
    return {"type": "text", "text": text} | ({"style": style} if style else {})


def _section(text: str) -> Json:
    # Without `verbatim`, Slack would make a mention of "@here". Without `expand`, it folds all but five lines.
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}, "expand": True}


def _paragraph(elements: Sequence[Json]) -> Json:
    shown = [element for element in elements if element["text"]] or [_text(" ")]
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": shown}]}


def _actions(buttons: Sequence[Button]) -> list[Json]:
    elements = [
        {"type": "button", "action_id": f"press-{index}", "text": _plain(b.label, MAX_BUTTON_CHARS), "value": b.action}
        | ({} if b.style == "plain" else {"style": b.style})
        for index, b in enumerate(buttons)
    ]
    return [{"type": "actions", "elements": elements}] if elements else []


def _input(field: Field) -> Json:
    element = {"action_id": _INPUT_ACTION, **(_menu(field) if field.picks or field.choices else _text_box(field))}
    label = _plain(field.label, MAX_LABEL_CHARS)
    block = {"type": "input", "block_id": field.name, "label": label, "optional": not field.required}
    return block | {"element": element} | ({"hint": _plain(field.hint, MAX_LABEL_CHARS)} if field.hint else {})


def _text_box(field: Field) -> Json:
    limit = min(field.max_chars, MAX_INPUT_CHARS)
    box = {"type": "plain_text_input", "multiline": field.multiline, "max_length": limit}
    return box | ({"initial_value": field.value[:limit]} if field.value else {})


def _menu(field: Field) -> Json:
    """Slack has a picker of channels, but none of user groups."""
    chosen = field.value.split()
    if field.picks is OptionType.CHANNEL:
        picker = {"type": "multi_conversations_select", "filter": {"include": ["public", "private"]}}
        return {**picker, **({"initial_conversations": chosen} if chosen else {})}
    options = [{"text": _plain(label, MAX_BUTTON_CHARS), "value": key} for key, label in field.choices[:MAX_OPTIONS]]
    initial = [option for option in options if option["value"] in chosen]
    if field.picks:
        return {"type": "multi_static_select", "options": options, **({"initial_options": initial} if initial else {})}
    return {"type": "static_select", "options": options, **({"initial_option": initial[0]} if initial else {})}


def _value(state: Json) -> str:
    options = filter(None, [state.get("selected_option"), *(state.get("selected_options") or ())])
    picked = [*(option["value"] for option in options), *(state.get("selected_conversations") or ())]
    return state.get("value") or " ".join(picked)


def _plain(text: str, limit: int) -> Json:
    return {"type": "plain_text", "text": shorten(text, limit), "emoji": False}
