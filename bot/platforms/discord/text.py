"""Discord's messages as plain text, for live events and exports alike. It reads the JSON of Discord's API."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from bot.protocol.events import File
from bot.protocol.text import one_line, quotation

Json = Mapping[str, Any]
# Takes "user", "role" or "channel" and an id, and gives the name, if it is known and may be shown.
Names = Callable[[str, str], str | None]

# Discord leaves markup inside code as it was typed.
_MARKUP = re.compile(
    r"```.*?```|`[^`\n]+`"
    r"|<@!?(?P<user>\d{1,20})>|<@&(?P<role>\d{1,20})>|<#(?P<channel>\d{1,20})>|<id:(?P<page>[a-z-]+)(?::\d+)?>"
    r"|<a?(?P<emoji>:\w+:)\d+>|<(?P<command>/[\w -]+):\d+>|<t:(?P<time>-?\d{1,11})(?::[a-zA-Z])?>",
    re.DOTALL,
)
_UNNAMED = {"user": "someone", "role": "unknown-role", "channel": "unknown-channel"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SUPPRESS_EMBEDS = 1 << 2
# Without the Message Content intent these are empty, unless the message is for the bot.
_CONTENT = ("content", "attachments", "embeds", "components", "poll", "message_snapshots")
_UNREADABLE = {"activity": "an invitation to an activity", "shared_client_theme": "a shared theme"}
_VIDEO = "a video"
_ROW, _BUTTON, _SECTION, _TEXT, _THUMBNAIL, _GALLERY, _FILE, _SEPARATOR, _CONTAINER = 1, 2, 9, 10, 11, 12, 13, 14, 17
_MENUS = (3, 5, 6, 7, 8)


@dataclass
class Content:
    """All that a message shows. A file's `url` is always Discord's own, and never an address that a poster chose."""

    text: str = ""
    files: list[File] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


def has_content(message: Json) -> bool:
    """Tell a message from one that Discord withholds, or from an app's answer that is still to come."""
    return any(map(message.get, _CONTENT))


def without_leading(content: str, mentions: Iterable[str]) -> str:
    """Drop the mentions of the bot with which a message opens."""
    either = "|".join(map(re.escape, mentions))
    opening = re.match(rf"\s*(?:(?:{either})(?:(?<=>)|(?!\w))[\s,:]*)+", content) if either else None
    return content[opening.end() :] if opening else content


def content_of(message: Json, names: Names, *, by_app: bool, title: str = "") -> Content:
    """Read a message. `title` is that of the forum post which it opens.

    An app writes its own embeds. A person's are previews of their links, and so are quoted, as a forward is.
    """
    reader = _Reader(names)
    parts = [title and _mark("title", title), *reader.message(message, by_app=by_app)]
    if (used := message.get("interaction")) and by_app and any(parts):
        parts.insert(0, _mark("command", "/" + (used.get("name") or "")))
    return Content(_lines(parts), reader.files, list(dict.fromkeys(reader.unread)))


def tally_of(message: Json) -> str:
    """Count a message's reactions and votes, which change with no word to the bot and so are never stored."""
    reactions = ", ".join(f"{_emoji(each['emoji'])} {each['count']}" for each in message.get("reactions") or ())
    poll = message.get("poll") or {}
    votes = "; ".join(_answers(poll, counted=True)) if (poll.get("results") or {}).get("answer_counts") else ""
    return _lines([reactions and f"Reactions: {reactions}", votes and f"Votes so far: {votes}"])


class _Reader:
    """Gives the lines of one message, and gathers its files and what it cannot read on the way."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self.files: list[File] = []
        self.unread: list[str] = []

    def message(self, message: Json, *, by_app: bool) -> Iterator[str]:
        yield self._spelled(message.get("content"))
        for file in message.get("attachments") or ():
            yield self._attachment(file)
        for sticker in message.get("sticker_items") or message.get("stickers") or ():
            yield _mark("sticker", sticker.get("name"))
        yield from self._components(message.get("components"))
        for embed in () if (message.get("flags") or 0) & _SUPPRESS_EMBEDS else message.get("embeds") or ():
            shown = _lines(self._embed(embed, message.get("content") or ""))
            yield shown if by_app or not shown else quotation("link preview", shown)
        # A poll's answers are nobody's statements.
        if poll := message.get("poll"):
            yield quotation("poll", _lines(_poll(poll)))
        for snapshot in message.get("message_snapshots") or ():
            yield quotation("forwarded", _lines(self.message(snapshot.get("message") or {}, by_app=True)))
        self.unread += [what for key, what in _UNREADABLE.items() if message.get(key)]

    def _attachment(self, file: Json) -> str:
        name = file.get("filename") or "file"
        self.files.append(File(name, file.get("url") or "", file.get("content_type") or "", file.get("size") or 0))
        # Discord strips a name of all but plain letters, and shows the original as the title.
        about = _joined([file.get("title"), file.get("description")], "; ")
        return about and _mark(f"about {name}", about)

    def _embed(self, embed: Json, content: str) -> Iterator[str]:
        yield (embed.get("author") or {}).get("name") or ""
        yield self._spelled(embed.get("title"))
        yield url if (url := embed.get("url") or "") not in content else ""
        yield self._spelled(embed.get("description"))
        for each in embed.get("fields") or ():
            yield f"{self._spelled(each.get('name'))}: {self._spelled(each.get('value'))}"
        yield from self._components(embed.get("components"))
        for picture in filter(None, (embed.get("image"), embed.get("thumbnail"))):
            yield self._picture(picture, picture.get("description"))
        # A GIF from the picker is sent as a video, and its thumbnail shows it well enough.
        if embed.get("video") and embed.get("type") != "gifv":
            self.unread.append(_VIDEO)
        yield (embed.get("footer") or {}).get("text") or ""
        yield _iso_time(embed.get("timestamp") or "")

    def _components(self, components: Iterable[Json] | None) -> Iterator[str]:
        for component in components or ():
            kind = component.get("type")
            if kind in (_ROW, _SECTION, _CONTAINER):
                yield from self._components(component.get("components"))
                yield from self._components(filter(None, [component.get("accessory")]))
            elif kind == _TEXT:
                yield self._spelled(component.get("content"))
            elif kind == _BUTTON or kind in _MENUS:
                yield _button(component) if kind == _BUTTON else _menu(component)
            elif kind in (_THUMBNAIL, _GALLERY):
                items = component.get("items") if kind == _GALLERY else [component]
                yield from (self._picture(item.get("media") or {}, item.get("description")) for item in items or ())
            elif kind == _FILE:
                media, name = component.get("file") or {}, component.get("name") or "file"
                url, media_type = media.get("proxy_url") or "", media.get("content_type") or ""
                self.files.append(File(name, url, media_type, component.get("size") or 0))
            elif kind != _SEPARATOR:
                self.unread.append("a part of an app's message")

    def _picture(self, media: Json, description: str | None) -> str:
        media_type = media.get("content_type") or ""
        if media_type.startswith("video/"):
            self.unread.append(_VIDEO)
            return _mark("video", description)
        self.files.append(File("a picture", media.get("proxy_url") or "", media_type, inline=True))
        return _mark("picture", description)

    def _spelled(self, markup: str | None) -> str:
        return _MARKUP.sub(self._spell, markup or "")

    def _spell(self, markup: re.Match[str]) -> str:
        kind = markup.lastgroup
        value = markup[kind or 0]
        if kind in _UNNAMED:
            name = self._names(kind, value) or _UNNAMED[kind]
            return f"#{name}" if kind == "channel" else f"@{name.removeprefix('@')}"
        if kind == "time":
            # Before the year 1 there is no date to give.
            return _time(_EPOCH + timedelta(seconds=int(value))) if int(value) > -(10**10) else markup[0]
        return f"#{value}" if kind == "page" else value


def _poll(poll: Json) -> Iterator[str]:
    closed = bool((poll.get("results") or {}).get("is_finalized"))
    yield (poll.get("question") or {}).get("text") or ""
    yield from (f"- {answer}" for answer in _answers(poll, counted=closed))
    ends = poll.get("expiry") and f"Ends {_iso_time(poll['expiry'])}."
    yield _joined(["Several answers may be chosen." if poll.get("allow_multiselect") else "", ends], " ")


def _answers(poll: Json, *, counted: bool) -> Iterator[str]:
    votes = {each.get("id"): each.get("count") for each in (poll.get("results") or {}).get("answer_counts") or ()}
    for answer in poll.get("answers") or ():
        media = answer.get("poll_media") or {}
        count = f"(votes: {votes.get(answer.get('answer_id'), 0)})" if counted else ""
        yield _joined([_emoji(media.get("emoji")), media.get("text"), count], " ")


def _button(button: Json) -> str:
    return _mark("button", _joined([_emoji(button.get("emoji")), button.get("label"), button.get("url")], " "))


def _menu(menu: Json) -> str:
    options = (
        _joined([_emoji(option.get("emoji")), option.get("label"), option.get("description")], " ")
        for option in menu.get("options") or ()
    )
    return _mark("menu", _joined([menu.get("placeholder"), *options], "; "))


def _emoji(emoji: Json | None) -> str:
    name: str = (emoji or {}).get("name") or ""
    return f":{name}:" if emoji and emoji.get("id") else name


def _iso_time(text: str) -> str:
    """An app may give any time at all, such as the year 1."""
    try:
        return _time(datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        return text


def _time(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _mark(kind: str, text: str | None) -> str:
    return f"[{one_line(_joined([kind, text], ': '))}]"


def _joined(parts: Iterable[str | None], between: str) -> str:
    return between.join(filter(None, parts))


def _lines(parts: Iterable[str]) -> str:
    return _joined(parts, "\n").strip()
