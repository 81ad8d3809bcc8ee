"""Draw views as Discord's components, and forms as its modals."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import discord
from discord import ui

from bot.platforms.discord.commands import CHANNEL_TYPES
from bot.platforms.discord.markdown import escape, posts
from bot.platforms.splitting import shorten, split, truncate
from bot.protocol.commands import OptionType
from bot.protocol.text import units
from bot.protocol.views import MAX_PICKS, Button, Download, Field, Form, Row, View

MAX_TEXT_UNITS = 4000
MAX_COMPONENTS = 40
BUTTONS_PER_ROW = 5
MAX_BUTTON_LABEL_UNITS = 80
MAX_FORM_LABEL_UNITS = 45
MAX_HINT_UNITS = 100
MAX_INPUT_CHARS = 4000
_STYLES = {
    "plain": discord.ButtonStyle.secondary,
    "primary": discord.ButtonStyle.primary,
    "danger": discord.ButtonStyle.danger,
}


@dataclass(frozen=True)
class Page:
    """One ephemeral message."""

    layout: ui.LayoutView
    files: list[discord.File] = field(default_factory=list)


@dataclass(frozen=True)
class _Block:
    """Text with buttons under it."""

    text: str
    buttons: tuple[Button, ...] = ()

    @property
    def button_rows(self) -> list[tuple[Button, ...]]:
        return [self.buttons[n : n + BUTTONS_PER_ROW] for n in range(0, len(self.buttons), BUTTONS_PER_ROW)]

    @property
    def components(self) -> int:
        return bool(self.text) + len(self.button_rows) + len(self.buttons)


def pages(view: View) -> list[Page]:
    """Draw a view as one message, or as several if its text is too long. The last has the buttons and the file."""
    *earlier, last = _arrange(view)
    files = [_file(view.file)] if view.file else []
    return [*(Page(_layout(blocks, [])) for blocks in earlier), Page(_layout(last, files), files)]


def button_rows(buttons: Sequence[Button]) -> ui.View:
    """Draw the buttons of a public post, whose text stays its content."""
    rows = ui.View(timeout=None)
    for button in {button.action: button for button in buttons}.values():
        rows.add_item(_button(button))
    rows.stop()
    return rows


def modal(form: Form) -> ui.Modal:
    """Draw a form. Its action is its id, so that a submission needs no state."""
    drawn = ui.Modal(title=_label(form.title, MAX_FORM_LABEL_UNITS), custom_id=form.action)
    for entry in form.fields:
        hint = _label(entry.hint, MAX_HINT_UNITS) if entry.hint else None
        label = _label(entry.label, MAX_FORM_LABEL_UNITS)
        drawn.add_item(ui.Label(text=label, description=hint, component=_input(entry)))
    drawn.stop()
    return drawn


def _input(entry: Field) -> ui.Item[ui.Modal]:
    if entry.picks:
        picker: dict[str, Any] = {
            "custom_id": entry.name,
            "required": entry.required,
            "min_values": int(entry.required),
            "max_values": MAX_PICKS,
            "default_values": [discord.Object(each) for each in entry.value.split()],
        }
        if entry.picks is OptionType.GROUP:
            return ui.RoleSelect(**picker)
        return ui.ChannelSelect(channel_types=list(CHANNEL_TYPES), **picker)
    if entry.choices:
        options = [
            discord.SelectOption(label=text, value=key, default=key == entry.value) for key, text in entry.choices
        ]
        return ui.Select(custom_id=entry.name, options=options, required=entry.required)
    return ui.TextInput(
        custom_id=entry.name,
        style=discord.TextStyle.paragraph if entry.multiline else discord.TextStyle.short,
        default=truncate(entry.value, MAX_INPUT_CHARS) or None,
        required=entry.required,
        # Discord refuses a modal whose text is already longer than its limit.
        max_length=min(max(entry.max_chars, units(entry.value)), MAX_INPUT_CHARS),
    )


def _arrange(view: View) -> list[list[_Block]]:
    """Put each row's buttons under it where Discord's limits allow, and otherwise all buttons at the end."""
    intro = posts(view.text, MAX_TEXT_UNITS) if view.markdown else split(escape(view.text), MAX_TEXT_UNITS)
    blocks = [
        *map(_Block, intro),
        *(_Block(_row_text(row), row.buttons) for row in view.rows),
        _Block("", view.buttons),
    ]
    blocks = list(_without_repeated_actions(blocks))
    components = sum(block.components for block in blocks) + bool(view.file)
    if 0 < components <= MAX_COMPONENTS and sum(units(block.text) for block in blocks) <= MAX_TEXT_UNITS:
        return [blocks]
    *earlier, last = split("\n".join(block.text for block in blocks), MAX_TEXT_UNITS) or ["…"]
    buttons = tuple(button for block in blocks for button in block.buttons)
    return [*([_Block(text)] for text in earlier), [_Block(last, buttons)]]


def _without_repeated_actions(blocks: Iterable[_Block]) -> Iterator[_Block]:
    """Discord refuses a message in which two buttons have the same id."""
    first: set[str] = set()
    for block in blocks:
        fresh = {button.action: button for button in block.buttons if button.action not in first}
        first.update(fresh)
        yield _Block(block.text, tuple(fresh.values()))


def _row_text(row: Row) -> str:
    if row.heading:
        return f"### {escape(row.label)}\n{escape(row.text)}".strip()
    label = f"**{escape(' '.join(row.label.split()))}** " if row.label.strip() else ""
    note = " · ".join(filter(None, (escape(" ".join(row.note.split())), row.link and f"[source](<{row.link}>)")))
    return f"{label}{escape(row.text)}".strip() + (f"\n-# {note}" if note else "")


def _layout(blocks: Sequence[_Block], files: Sequence[discord.File]) -> ui.LayoutView:
    layout = ui.LayoutView(timeout=None)
    for block in blocks:
        if block.text:
            layout.add_item(ui.TextDisplay(block.text))
        for row in block.button_rows:
            layout.add_item(ui.ActionRow(*map(_button, row)))
    for file in files:
        layout.add_item(ui.File(file))
    # discord.py keeps a running view for ever. Presses are routed by their ids instead.
    layout.stop()
    return layout


def _file(file: Download) -> discord.File:
    # A component finds its file by name, and Discord rewrites any other character.
    return discord.File(io.BytesIO(file.data), re.sub(r"[^A-Za-z0-9._-]", "_", file.name))


def _button(button: Button) -> ui.Button[Any]:
    label = _label(button.label, MAX_BUTTON_LABEL_UNITS)
    return ui.Button(label=label, custom_id=button.action, style=_STYLES[button.style])


def _label(text: str, limit: int) -> str:
    return shorten(" ".join(text.split()), limit) or "…"
