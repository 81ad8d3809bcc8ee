"""All that people see in a message, with the sender's own words kept apart from the rest."""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field

from bot.platforms.slack.text import files
from bot.platforms.slack.text.blocks import Blocks
from bot.platforms.slack.text.markup import Json, Names, lines, link, literal, plain_text
from bot.platforms.slack.text.messages import is_integration
from bot.protocol.events import File
from bot.protocol.text import quotation, stored_text

# A forward of a forward of a forward.
MAX_FORWARDS = 3
_PREVIEW = ("from_url", "original_url", "is_msg_unfurl", "is_app_unfurl", "app_unfurl_url", "is_share")
_WORD = re.compile(r"[^\W_]+")
# Quotes all that follows it.
_LONG_QUOTE = re.compile(r"^&gt;&gt;&gt; ?", re.MULTILINE)


@dataclass
class Content:
    """A message's parts. Text is in Slack's markup."""

    own: str = ""
    # Forwards, previews, and what Slack shows of files: each a label and a text.
    quotations: list[tuple[str, str]] = field(default_factory=list)
    files: list[File] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)

    @property
    def markup(self) -> str:
        """Every part that may name a person, a channel or a group."""
        return "\n".join([self.own, *(part for pair in self.quotations for part in pair)])

    def text(self, names: Names) -> str:
        """Return the own words, and then the others as quoted lines."""
        quoted = (quotation(plain_text(label, names), plain_text(text, names)) for label, text in self.quotations)
        return lines([plain_text(self.own, names), *quoted])


def logged_text(message: Json, names: Names, channel: str = "") -> str:
    """Return a message of a channel as the log keeps it."""
    content = content_of(message, channel, names.channels)
    return stored_text(content.text(names), (file.name for file in content.files if not file.inline), content.unread)


def content_of(message: Json, channel: str, public: Container[str]) -> Content:
    """Read a message of a channel, given which channels are public."""
    return _Reader(channel, public).read(message)


def files_in(message: Json) -> Iterator[Json]:
    """Yield a message's files, and those of the messages that it forwards."""
    for part in (message, *(message.get("attachments") or ())):
        yield from part.get("files") or ()


class _Reader:
    def __init__(self, channel: str, public: Container[str]) -> None:
        self._channel, self._public = channel, public
        self._blocks, self._content = Blocks(), Content()

    def read(self, message: Json) -> Content:
        content = self._content
        content.own = self._message(message, 0)
        content.files += [File("a picture", url, "image/*", inline=True) for url in self._blocks.pictures]
        content.unread = list(dict.fromkeys([*content.unread, *self._blocks.unread]))
        return content

    def _message(self, message: Json, depth: int) -> str:
        """Return a message's own words, and gather the rest."""
        parts = [self._body(message)]
        if message.get("room"):
            self._content.unread.append("a huddle")
        for attachment in message.get("attachments") or ():
            if attachment.get("is_share") or attachment.get("is_msg_unfurl"):
                self._shared(attachment, depth + 1)
            elif not any(map(attachment.get, _PREVIEW)) and (is_integration(message) or _is_pasted(attachment)):
                parts.append(self._attachment(attachment))
            else:
                self._quote("link preview", self._attachment(attachment))
        for file in message.get("files") or ():
            self._quote(*files.shown_of(file))
            if isinstance(found := files.download_of(file), File):
                self._content.files.append(found)
            else:
                self._content.unread.append(found)
        return lines(dict.fromkeys(parts))

    def _body(self, message: Json) -> str:
        text = _long_quote(str(message.get("text") or ""))
        read = [(_is_rich_text(block), self._blocks.markup(block)) for block in message.get("blocks") or ()]
        shown, typed = lines(markup for _, markup in read), lines(markup for rich, markup in read if rich)
        # Slack writes what a person typed twice. The text is the more exact, unless it lacks something.
        if typed and _words(typed) <= _words(text):
            return lines([text, *(markup for rich, markup in read if not rich)])
        # Beside other blocks the text is a notification, which often repeats them.
        repeats = (typed and not is_integration(message)) or (_words(shown) and _words(text) <= _words(shown))
        return shown if repeats else lines([text, shown])

    def _shared(self, shared: Json, depth: int) -> None:
        source = str(shared.get("channel_id"))
        # Slack may hide a link's preview from those who cannot open it. A forward is a person's own choice.
        if not (shared.get("is_share") or source == self._channel or source in self._public):
            self._content.unread.append("a linked message of another conversation")
            return
        if depth > MAX_FORWARDS:
            self._content.unread.append("a forward inside other forwards")
            return
        author = literal(shared.get("author_name") or shared.get("author_subname"))
        author = author or (f"<@{literal(shared['author_id'])}>" if shared.get("author_id") else "")
        label = ("forwarded" if shared.get("is_share") else "linked message") + (f" from {author}" if author else "")
        blocks = [b for each in shared.get("message_blocks") or () for b in each.get("message", {}).get("blocks") or ()]
        quotations, position = self._content.quotations, len(self._content.quotations)
        original = {**shared, "blocks": blocks or shared.get("blocks")}
        text = self._message(original, depth)
        quotations.insert(position, (label, text or ("" if any(files_in(shared)) else _fallback(shared))))

    def _attachment(self, attachment: Json) -> str:
        fields = attachment.get("fields") or ()
        parts = [
            str(attachment.get("pretext") or ""),
            literal(attachment.get("service_name")),
            literal(attachment.get("author_name")),
            link(attachment.get("title_link") if attachment.get("title") else None, attachment.get("title")),
            str(attachment.get("text") or ""),
            *(": ".join(str(f[key]) for key in ("title", "value") if f.get(key) not in (None, "")) for f in fields),
            self._blocks.markup(attachment.get("blocks")),
            *(link(action["url"], action.get("text")) for action in attachment.get("actions") or () if "url" in action),
            str(attachment.get("footer") or ""),
        ]
        text = lines(parts)
        if attachment.get("video_html") or attachment.get("video_url"):
            self._content.unread.append("a video")
        # The picture on a page's preview is its decoration.
        elif attachment.get("image_url") and not (text and any(map(attachment.get, _PREVIEW))):
            self._content.unread.append("a picture")
        return text or _fallback(attachment)

    def _quote(self, label: str, markup: str) -> None:
        if markup:
            self._content.quotations.append((label, markup))


def _is_pasted(attachment: Json) -> bool:
    """Tell a table that a person has pasted, which Slack sends as an attachment, from a preview."""
    blocks = attachment.get("blocks") or ()
    return any(block.get("type") == "table" for block in blocks) and not attachment.get("app_id")


def _is_rich_text(block: object) -> bool:
    return isinstance(block, Mapping) and block.get("type") == "rich_text"


def _fallback(attachment: Json) -> str:
    return literal(attachment.get("fallback")).replace("[no preview available]", "")


def _words(markup: str) -> set[str]:
    return set(_WORD.findall(markup))


def _long_quote(text: str) -> str:
    before, *quoted = _LONG_QUOTE.split(text, maxsplit=1)
    # In a block of code it is Python's prompt.
    if not quoted or before.count("```") % 2:
        return text
    return before + "\n".join(f"&gt; {line}" for line in quoted[0].splitlines())
