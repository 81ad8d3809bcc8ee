"""Slack's messages as plain text, for live events and exports alike."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

Json = Mapping[str, Any]

# The other subtypes are notices (joins, topics, pins), or report a change to another message.
_SPOKEN_SUBTYPES = frozenset({"", "bot_message", "file_share", "me_message", "reply_broadcast", "thread_broadcast"})
# Slack escapes every literal angle bracket, so each pair that is left is markup.
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_SUBTEAM = "!subteam^"
_SCHEME = re.compile(r"^(?:https?://|mailto:|tel:)")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LEAF_MARKUP = {
    "user": ("@", "user_id"),
    "channel": ("#", "channel_id"),
    "usergroup": (_SUBTEAM, "usergroup_id"),
    "broadcast": ("!", "range"),
}
_INLINE_CONTAINERS = frozenset({"rich_text_section", "rich_text_quote", "rich_text_preformatted"})


@dataclass(frozen=True)
class Names:
    """What users, channels and user groups are called, by id. One that is missing shows its label, or its id."""

    users: Mapping[str, str] = field(default_factory=dict)
    channels: Mapping[str, str] = field(default_factory=dict)
    groups: Mapping[str, str] = field(default_factory=dict)


def is_spoken(message: Json) -> bool:
    """Tell whether someone, or an integration, wrote this."""
    return (message.get("subtype") or "") in _SPOKEN_SUBTYPES


def is_integration(message: Json) -> bool:
    """Tell whether an app or a webhook posted this."""
    return bool(message.get("bot_id")) or message.get("subtype") == "bot_message"


def thread_of(message: Json) -> str:
    """Return the id of the thread that a message answers in. A thread's first message belongs to its channel."""
    thread: str = message.get("thread_ts") or ""
    return "" if thread == message.get("ts") else thread


def time_of(ts: str) -> datetime:
    """Read the time in a message's id."""
    seconds, _, fraction = ts.partition(".")
    return _EPOCH + timedelta(seconds=int(seconds), microseconds=int(fraction.ljust(6, "0")[:6]))


def user_name(user: Json) -> str:
    """Return the name that Slack shows for a user object."""
    profile = user.get("profile") or {}
    names = (profile.get("display_name"), profile.get("real_name"), user.get("real_name"), user.get("name"))
    return str(next(filter(None, names), user.get("id", "")))


def escape(text: str) -> str:
    """Make text inert: no mention, link or broadcast can form in it."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(text: str) -> str:
    """Undo the only three entities that Slack writes."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def message_text(message: Json, names: Names) -> str:
    """Return all that a message says, as plain text."""
    return plain_text(markup_of(message), names)


def markup_of(message: Json) -> str:
    """Return a message in Slack's markup. An integration's blocks and attachments are flattened into it."""
    text: str = message.get("text") or ""
    if not is_integration(message):
        # A person's attachments are previews of links and of other people's messages, not their own words.
        return text or _lines(_flatten(message.get("blocks")))
    blocks = _lines(_flatten(message.get("blocks")))
    attachments = (line for attachment in message.get("attachments") or () for line in _attachment(attachment))
    # Beside blocks the text is a notification, which often repeats them.
    return _lines(["" if text in blocks else text, blocks, *attachments])


def plain_text(markup: str, names: Names) -> str:
    """Turn mentions into names, links into text, and entities into characters."""
    return unescape(_MARKUP.sub(lambda match: _spell(match[1], match[2] or "", names), markup)).strip()


def referenced(markup: str, sigil: str) -> tuple[str, ...]:
    """Return the ids of the users (`@`) or channels (`#`) that markup names, in order and once each."""
    targets = (match[1] for match in _MARKUP.finditer(markup))
    return tuple(dict.fromkeys(target.removeprefix(sigil) for target in targets if target.startswith(sigil)))


def command_text(markup: str) -> str:
    """Return a slash command's text with picked users, channels and groups as `<@id>`, `<#id>` and `<&id>`."""

    def spell(match: re.Match[str]) -> str:
        target = match[1].replace(_SUBTEAM, "&")
        return f"<{target}>" if target[0] in "@#" or target != match[1] else _spell(target, match[2] or "", Names())

    return unescape(_MARKUP.sub(spell, markup)).strip()


def _spell(target: str, label: str, names: Names) -> str:
    for prefix, sigil, known in (("@", "@", names.users), ("#", "#", names.channels), (_SUBTEAM, "@", names.groups)):
        if target.startswith(prefix):
            key = target.removeprefix(prefix)
            return sigil + (escape(known.get(key, "")) or label.removeprefix(sigil) or key)
    if target.startswith("!date^"):
        return label
    if target.startswith("!"):
        return f"@{target[1:]}"
    if label in ("", target):
        return target
    # Slack links a bare domain or address by itself, and keeps what was typed as the label.
    return label if _SCHEME.sub("", target) == label else f"{label} ({target})"


def _lines(parts: Iterable[str]) -> str:
    return "\n".join(dict.fromkeys(part.strip() for part in parts if part.strip()))


def _attachment(attachment: Json) -> Iterator[str]:
    title, link = attachment.get("title") or "", attachment.get("title_link")
    parts = [
        attachment.get("pretext") or "",
        attachment.get("author_name") or "",
        f"<{link}|{title}>" if link and title else title,
        attachment.get("text") or "",
        *(": ".join(str(f[key]) for key in ("title", "value") if f.get(key)) for f in attachment.get("fields") or ()),
        *_flatten(attachment.get("blocks")),
        attachment.get("footer") or "",
    ]
    yield from parts if any(parts) else [attachment.get("fallback") or ""]


def _flatten(node: Any) -> Iterator[str]:
    """Yield the lines of any part of Block Kit, but not its buttons."""
    if isinstance(node, list):
        for child in node:
            yield from _flatten(child)
    elif not isinstance(node, Mapping) or node.get("type") == "actions":
        return
    elif node.get("type") in _INLINE_CONTAINERS:
        yield "".join(map(_leaf, node.get("elements") or ()))
    elif isinstance(node.get("text"), str):
        yield node["text"] if node.get("type") == "mrkdwn" else escape(unescape(node["text"]))
    else:
        for key in ("title", "text", "fields", "elements", "rows"):
            yield from _flatten(node.get(key))


def _leaf(element: Json) -> str:
    kind = element.get("type")
    if kind in _LEAF_MARKUP:
        prefix, key = _LEAF_MARKUP[kind]
        return f"<{prefix}{element.get(key)}>"
    if kind == "link":
        return f"<{escape(element.get('url') or '')}|{escape(element.get('text') or '')}>"
    if kind == "emoji":
        return f":{element.get('name')}:"
    return escape(element.get("text") or "")
