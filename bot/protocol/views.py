"""A command's answer, which only its caller sees. All text is plain, and each platform escapes it."""

from dataclasses import dataclass
from typing import Literal

from bot.protocol.commands import OptionType

# The tightest limits among the platforms. Every view keeps within them, links included.
MAX_VIEW_CHARS = 3800
MAX_ROWS = 20
MAX_BUTTONS = 25
MAX_PICKS = 25
MAX_ACTION_CHARS = 100
FORM_PREFIX = "form "


@dataclass(frozen=True)
class Button:
    """`action` is all that a press needs, so buttons outlive a restart. A label makes sense apart from its row."""

    label: str
    action: str
    style: Literal["plain", "primary", "danger"] = "plain"


@dataclass(frozen=True)
class Row:
    """One item of a list: a bold label, its text, a small note, and a link to its source."""

    text: str
    label: str = ""
    note: str = ""
    link: str | None = None
    buttons: tuple[Button, ...] = ()
    # Its label is the title of the rows that follow.
    heading: bool = False


@dataclass(frozen=True)
class Download:
    """A file for the caller alone."""

    name: str
    data: bytes


@dataclass(frozen=True)
class View:
    """Text, then rows, then buttons."""

    text: str
    rows: tuple[Row, ...] = ()
    buttons: tuple[Button, ...] = ()
    file: Download | None = None
    # The text is the model's Markdown instead, of any length, and is rendered and split like a reply.
    markdown: bool = False
    # An action that takes a `query`. A platform with a home page draws a box for it at the top.
    search: str = ""


@dataclass(frozen=True)
class Field:
    """One input of a form: some text, one of its `choices`, or what it `picks`."""

    name: str
    label: str
    value: str = ""
    multiline: bool = False
    required: bool = True
    max_chars: int = 3000
    # Each is a value and its label.
    choices: tuple[tuple[str, str], ...] = ()
    # Channels or groups, whose ids are its value, between spaces. A platform without such a picker uses the choices.
    picks: OptionType | None = None
    hint: str = ""


@dataclass(frozen=True)
class Form:
    """A modal of one to five fields. Submitting it presses `action` with their values."""

    title: str
    action: str
    fields: tuple[Field, ...]
    submit: str = "Save"


def opens_form(action: str) -> bool:
    """Tell whether a press may answer with a form, which a platform cannot show once it has deferred."""
    return action.startswith(FORM_PREFIX)
