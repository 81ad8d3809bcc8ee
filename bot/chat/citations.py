"""From a model's text to a cited reply. Only code makes a link to a message, and only to one that is readable here."""

import re
from collections.abc import Mapping, Sequence
from datetime import tzinfo

from bot.chat.marks import MARK, UNFINISHED
from bot.chat.request import Answer, Request
from bot.protocol.platform import Platform
from bot.protocol.views import FORM_PREFIX, MAX_ACTION_CHARS, Button
from memory import Memory
from memory.records.answers import Source
from memory.records.documents import citation_and_body
from memory.records.entries import Entry, Kind, Role, Visibility
from memory.text import attribution

MOST_CITED = 10
_CODE_OR_MARK = re.compile(rf"(?P<code>```.*?(?:```|\Z)|`[^`\n]+`)|{MARK.pattern}", re.DOTALL)
_ADDRESS = r"https?://[^\s<>()\[\]]*[^\s<>()\[\].,;:!?*_`'\"]"
_LINK = re.compile(
    rf" ?\[(?P<label>\[\d{{1,3}}\]|[^\[\]\n]{{0,200}})\]\(<?(?P<target>{_ADDRESS})>?\)| ?<?(?P<bare>{_ADDRESS})>?",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"[^\w .,'-]+")
_LABEL_CHARS = 80


class Citations:
    """Cites on one platform."""

    def __init__(self, memory: Memory, platform: Platform) -> None:
        self._memory = memory
        self._platform = platform

    def preview(self, request: Request, answer: Answer, text: str) -> str:
        """Return a growing text as it may be shown: with no mark, nor the start of one, and no invented link."""
        return UNFINISHED.sub("", MARK.sub("", self._without_invented_links(request, answer, text)))

    async def add(self, request: Request, answer: Answer) -> None:
        """Turn the marks in an answer's text into links. Without marks, link what it can be seen to repeat."""
        text = self._without_invented_links(request, answer, answer.text)
        answer.text = MARK.sub("", text).strip()
        marked = [entry.id for mark in MARK.findall(text) for entry in request.marks.named(mark)]
        ids = list(dict.fromkeys(marked or ([] if answer.acted else _repeated(request, answer.text))))
        if not (answer.text and ids):
            return
        answer.cited = await self._memory.answers.sources(request.viewer, ids)
        addresses = {each.entry.id: address for each in answer.cited if (address := self._address(request, each))}
        numbers = enumerate(list(dict.fromkeys(addresses.values()))[:MOST_CITED], 1)
        links = {address: f" [[{number}]]({address})" for number, address in numbers}
        linked = _linked(text, request, {record: links[each] for record, each in addresses.items() if each in links})
        unlinked = [each for each in answer.cited if each.entry.id not in addresses]
        named = (_note(each, request.person.timezone) for each in unlinked)
        notes = [f"— {note}" for note in dict.fromkeys(named) if note][:MOST_CITED]
        answer.text = "\n".join([linked, *notes])
        answer.added = [*(link.strip() for link in links.values()), *notes]

    def _address(self, request: Request, source: Source) -> str | None:
        message = source.message
        if message is None:
            return None
        here = (
            message.place.workspace == request.viewer.place.workspace or message.place.platform == self._platform.name
        )
        return self._platform.link(message.place, message.message_id) if here else None

    def _without_invented_links(self, request: Request, answer: Answer, text: str) -> str:
        """Keep a link to a message only if a person gave it, and nothing that passes for a citation."""

        def checked(found: re.Match[str]) -> str:
            address, label = found["target"] or found["bare"], found["label"] or ""
            if label.startswith("["):
                return ""
            if not self._platform.message_link.match(address):
                return found[0]
            given = (each.text for each in (*request.said, *answer.used) if each.role is not Role.ASSISTANT)
            whole = re.compile(rf"{re.escape(address)}(?![\w/])")
            if any(map(whole.search, (*given, *(file.text for file in request.files)))):
                return found[0]
            return label and " " * found[0].startswith(" ") + label

        # Taking out a link or a mark may join what stood around it into another.
        while (left := _LINK.sub(checked, text)) != text:
            text = left
        bare = MARK.sub("", text)
        if bare != text and (MARK.search(bare) or _LINK.sub(checked, bare) != bare):
            return self._without_invented_links(request, answer, MARK.sub("", bare).replace("†", ""))
        return text


def buttons(request: Request, answer: Answer) -> list[Button]:
    """Return the buttons of a reply that used memory and is stored. They name it by the message that it answers."""
    if not (answer.cited and request.stored) or answer.drew_on_a_server:
        return []
    asked = f"asked:{request.stored[-1].message_id}"
    offered = [Button("Sources", f"do sources {asked}"), Button("Wrong", f"{FORM_PREFIX}wrong {asked}")]
    return [button for button in offered if len(button.action) <= MAX_ACTION_CHARS]


def as_stored(post: str, answer: Answer) -> str:
    """Take the citations out of a post. They are stored as rows, which go when their sources do."""
    for added in sorted(answer.added, key=len, reverse=True):
        post = post.replace(f" {added}", "").replace(f"\n{added}", "").replace(added, "")
    return post.strip()


def _repeated(request: Request, text: str) -> list[int]:
    texts = {entry.id: entry.text for entry in request.marks.entries if entry.role is not Role.ASSISTANT}
    return attribution.repeated(text, f"{request.person.name}\n{request.text}", texts) if texts else []


def _linked(text: str, request: Request, links: Mapping[int, str]) -> str:
    """Put each link where its record is first marked. Those with no such place outside code go at the end."""
    waiting = dict.fromkeys(links.values(), True)

    def take(entries: Sequence[Entry]) -> str:
        return "".join(links[each.id] for each in entries if each.id in links and waiting.pop(links[each.id], False))

    def placed(found: re.Match[str]) -> str:
        return MARK.sub("", found["code"]) if found["code"] else take(request.marks.named(found[0]))

    text, rest = _CODE_OR_MARK.sub(placed, text).strip(), "".join(waiting)
    return f"{text}\n{rest.strip()}" if rest and text.endswith(("```", "|")) else text + rest


def _note(source: Source, zone: tzinfo) -> str:
    """Name a source that has no address. A fact that was typed in a command has no message to name either."""
    message = source.message
    if source.entry.kind is Kind.DOCUMENT:
        return _plain(citation_and_body(source.entry.text)[0])
    if message is None:
        return ""
    place, day = message.place, message.time.astimezone(zone)
    where = "DM" if place.visibility is Visibility.DM else f"#{_plain(place.name or place.channel)}"
    return f"{_plain(message.author_name or message.author)}, {where}, {day:%Y-%m-%d}"


def _plain(name: str) -> str:
    return " ".join(_MARKUP.sub(" ", name).split())[:_LABEL_CHARS]
