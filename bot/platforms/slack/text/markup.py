"""Slack's markup for mentions, links and dates."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from bot.protocol.text import one_line

Json = Mapping[str, Any]

SUBTEAM = "!subteam^"
# Slack escapes every literal angle bracket, so each pair that is left is markup.
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_SCHEME = re.compile(r"^(?:https?://|mailto:|tel:)")
# Slack shortens text by UTF-16 units, which can cut an emoji in two.
_HALF_A_PAIR = re.compile(r"[\ud800-\udfff]")


@dataclass(frozen=True)
class Names:
    """What users, public channels and user groups are called. One that is missing shows its label, or its id."""

    users: Mapping[str, str] = field(default_factory=dict)
    channels: Mapping[str, str] = field(default_factory=dict)
    groups: Mapping[str, str] = field(default_factory=dict)


def escape(text: str) -> str:
    """Make text inert: no mention, link or broadcast can form in it."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(text: str) -> str:
    """Undo the only three entities that Slack writes."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def literal(value: object) -> str:
    """Give as markup a field that has none, whether or not Slack has escaped it."""
    return "" if value is None else escape(unescape(str(value)))


def link(url: object, label: object) -> str:
    """Give a link as markup. Either half may be missing."""
    return f"<{literal(url).replace('|', '%7C')}|{literal(label or '')}>" if url else literal(label)


def lines(parts: Iterable[str]) -> str:
    """Join the parts that are not blank."""
    return "\n".join(part.strip("\n") for part in parts if part.strip())


def whole(text: str) -> str:
    """Put a replacement character for each half of an emoji."""
    return _HALF_A_PAIR.sub("\ufffd", text)


def plain_text(markup: str, names: Names) -> str:
    """Turn mentions into names, links into text, and entities into characters."""
    return whole(unescape(_MARKUP.sub(lambda match: _spell(match[1], match[2] or "", names), markup))).strip()


def referenced(markup: str, sigil: str) -> tuple[str, ...]:
    """Return the ids of the users (`@`) or channels (`#`) that markup names, in order and once each."""
    targets = (match[1] for match in _MARKUP.finditer(markup))
    return tuple(dict.fromkeys(target.removeprefix(sigil) for target in targets if target.startswith(sigil)))


def command_text(markup: str) -> str:
    """Return a slash command's text with picked users, channels and groups as `<@id>`, `<#id>` and `<&id>`."""

    def spell(match: re.Match[str]) -> str:
        target = match[1].replace(SUBTEAM, "&")
        return f"<{target}>" if target[0] in "@#" or target != match[1] else _spell(target, match[2] or "", Names())

    return unescape(_MARKUP.sub(spell, markup)).strip()


def _spell(target: str, label: str, names: Names) -> str:
    for prefix, sigil, known in (("@", "@", names.users), ("#", "#", names.channels), (SUBTEAM, "@", names.groups)):
        if target.startswith(prefix):
            key = target.removeprefix(prefix)
            return sigil + (escape(one_line(known.get(key, ""))) or label.removeprefix(sigil) or key)
    if target.startswith("!date^"):
        return _date(target.split("^")[1], label)
    if target.startswith("!"):
        return f"@{target[1:]}"
    if label in ("", target):
        return target
    # Slack links a bare domain or address by itself, and keeps what was typed as the label.
    return label if _SCHEME.sub("", target) == label else f"{label} ({target})"


def _date(seconds: str, fallback: str) -> str:
    """People see the moment itself. The fallback is any text that its sender likes, such as "soon"."""
    try:
        moment = f"{datetime.fromtimestamp(int(seconds), UTC):%Y-%m-%d %H:%M} UTC"
    except (ValueError, OverflowError, OSError):
        return fallback
    return fallback if any(map(str.isdigit, fallback)) else f"{fallback} ({moment})" if fallback else moment
