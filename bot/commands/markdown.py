"""A view as Markdown, for posting where others see it."""

import re

from bot.protocol.views import Row, View

_MARKUP = re.compile(r"[\\`*\[\]<>~|]|(?<![^\W_])_|_(?![^\W_])|^[#+-]")


def literal(text: str) -> str:
    """Put people's words on one line, where they can be no markup."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def rendered(view: View) -> str:
    """Write a view's text and rows. Buttons are left out."""
    return view.text if view.markdown else "\n".join([literal(view.text), *map(_item, view.rows)])


def _item(row: Row) -> str:
    label = f"**{literal(row.label)}**: " if row.label else ""
    notes = "; ".join(filter(None, [literal(row.note), f"[source]({row.link})" if row.link else ""]))
    return f"- {label}{literal(row.text)}" + (f" ({notes})" if notes else "")
