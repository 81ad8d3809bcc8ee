"""The files that a reply is written from: the message's own, which are kept, and those of what it answers."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import PurePath

import puremagic

from bot import wording
from bot.chat.threads import ThreadView
from bot.documents import reading
from bot.documents.reading import UnreadableError
from bot.protocol.events import Attachment, Incoming
from bot.protocol.text import has_files, unread_mark
from memory import Memory
from memory.api.documents import FileDeletedError
from memory.errors import MnemobotError
from memory.llm.model import Image
from memory.records.documents import Contents, Kept
from memory.records.entries import Entry, Role

log = logging.getLogger(__name__)

MAX_FILES = 10
MAX_IMAGES = 4
MAX_IMAGE_BYTES = 5_000_000
FILES_AT_ONCE = 2
# Apart from the files, so that no picture waits while somebody's long PDF is read.
PICTURES_AT_ONCE = 4
DOWNLOAD_SECONDS = 60
# A reply waits this long for a new document's vectors. Its words are searchable at once.
EMBEDDING_SECONDS = 10
# More than any prompt has space for. Recall finds what bears on the question in the rest.
SHOWN_PASSAGES = 60
IMAGE_TYPES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})
_MEDIA = {
    "audio": "it is a recording, and I cannot listen",
    "video": "it is a video, and I cannot watch",
    "image": "it is not a PNG, JPEG, GIF or WebP picture",
}
_NOT_ACCEPTED = "my model did not accept the picture"
_TOO_LARGE = f"it is larger than {MAX_IMAGE_BYTES // 10**6} MB"

Shown = Sequence[tuple[Incoming, Entry]]


@dataclass(frozen=True)
class Opened:
    """A file's text or picture, or why it has neither."""

    name: str
    text: str = ""
    image: Image | None = None
    problem: str = ""
    kept: Kept | None = None
    # What was left out of its text.
    notes: Sequence[str] = ()
    # What a reply that repeats the text is erased with.
    sources: Sequence[Entry] = ()
    # False for other content, whose name is a phrase such as "a video".
    is_file: bool = True
    # An earlier reply has told of its problem.
    told: bool = False


def with_receipts(reply: str, files: Sequence[Opened]) -> str:
    """Add what became of each file to a reply, since a model may not say it, or may say otherwise."""
    lines = []
    for file in (file for file in files if not file.told):
        name = "`" + reading.title(file.name).replace("`", "'") + "`"
        problem = _NOT_ACCEPTED if file.image and file.image.dropped else file.problem
        if problem:
            lines.append(f"I did not read {name}: {problem}." if file.is_file else f"I could not read {file.name}.")
        elif file.kept:
            lines.append(wording.receipt(file.kept, name))
        elif file.notes:
            lines.append(" ".join([f"I read {name}.", *file.notes]))
    return "\n\n".join(filter(None, [reply, "\n".join(dict.fromkeys(lines))]))


def without_pictures(files: Sequence[Opened]) -> list[Opened]:
    """Leave the pictures out, for a model that is known to take none."""
    return [replace(file, image=None, problem=_NOT_ACCEPTED) if file.image else file for file in files]


class SharedFiles:
    """Fetches and reads a few files at a time."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._files, self._pictures = asyncio.Semaphore(FILES_AT_ONCE), asyncio.Semaphore(PICTURES_AT_ONCE)

    async def open_all(self, own: Shown, replied_to: Shown, thread: ThreadView) -> list[Opened]:
        """Read the files of some messages, then of those that they reply to, then of their thread's head.

        Only the first are kept, and only if their message is stored.
        """
        asked, near = ({message.id for message, _ in shown} for shown in (own, [*own, *replied_to]))
        messages = {pair[0].id: pair for pair in (*own, *replied_to, *filter(None, [thread.head]))}
        opened: list[Opened] = []
        others = [_not_read(what, told=False) for what in thread.unread]
        for message, entry in messages.values():
            told = thread.answered and message.id not in near
            # The log may hold the text of a message that the platform now withholds.
            others += [_not_read(what, told=told) for what in message.unread if unread_mark(what) in entry.text]
            if not message.whole and has_files(message.text):
                others.append(_not_read("the files of your message", told=False))
            if message.tally:
                others.append(Opened(f"responses to {entry.author_name}'s message", message.tally, is_file=False))
            for file in sorted(message.attachments, key=lambda file: file.inline):
                found = await self._next(opened, file, entry, keep=message.id in asked)
                opened.append(replace(found, told=told, is_file=not file.inline))
        if any(file.kept for file in opened):
            with suppress(TimeoutError, MnemobotError):
                await asyncio.wait_for(self._memory.upkeep.update_index(), EMBEDDING_SECONDS)
        return opened + others

    async def keep_quietly(self, message: Incoming) -> None:
        """Keep the documents of a stored message that gets no reply. Nobody is told, so only their own are replaced."""
        files = [file for file in message.attachments[:MAX_FILES] if _suffix(file) in reading.SUFFIXES]
        entry = await self._memory.messages.find(message.place, message.id)
        if entry is None or entry.role is not Role.PERSON:
            return
        for file in files:
            if problem := (await self._open(file, replace(entry, by_admin=False), keep=True)).problem:
                log.info("A file in channel %s was not kept: %s", message.place.channel, problem)

    async def _next(self, before: Sequence[Opened], file: Attachment, message: Entry, *, keep: bool) -> Opened:
        if len(before) >= MAX_FILES:
            return Opened(file.name, problem=f"only {MAX_FILES} files are read at once")
        if not keep and (passages := await self._passages(file, message)):
            text = "\n".join(passage.text for passage in passages[:SHOWN_PASSAGES])
            return Opened(file.name, text + _goes_on(len(passages)), sources=passages)
        opened = await self._open(file, message, keep=keep)
        if opened.image and sum(bool(each.image) for each in before) >= MAX_IMAGES:
            return Opened(file.name, problem=f"only {MAX_IMAGES} pictures are read at once")
        return opened

    async def _open(self, file: Attachment, message: Entry, *, keep: bool) -> Opened:
        try:
            async with self._pictures if file.inline or _medium(file) == "image" else self._files:
                contents = await _read(file)
                if isinstance(contents, Image):
                    return Opened(file.name, image=contents)
                kept = await self._memory.documents.share(message, contents, file.id) if keep else None
        except (UnreadableError, FileDeletedError) as error:
            return Opened(file.name, problem=str(error))
        text = _beginning(contents)
        passages = await self._passages(file, message) if kept else []
        return Opened(
            file.name, text, kept=kept, notes=contents.notes, sources=passages or [replace(message, id=0, text=text)]
        )

    async def _passages(self, file: Attachment, message: Entry) -> list[Entry]:
        name = reading.title(file.name)
        return await self._memory.documents.passages(message, name, SHOWN_PASSAGES + 1)


def _not_read(what: str, *, told: bool) -> Opened:
    return Opened(what, problem="it cannot be shown to you", is_file=False, told=told)


def _suffix(file: Attachment) -> str:
    return PurePath(file.name).suffix.lower()


def _medium(file: Attachment) -> str:
    return file.media_type.partition("/")[0].strip().lower()


async def _read(file: Attachment) -> Image | Contents:
    """Go by a file's bytes. Platforms call a PNG a WebP, TypeScript a video, and most source files nothing."""
    medium = _medium(file)
    if medium in _MEDIA and file.size > MAX_IMAGE_BYTES:
        raise UnreadableError(_TOO_LARGE if medium == "image" else _MEDIA[medium])
    reading.check_size(file.size)
    data = await _download(file)
    media_type = _type_of(data)
    if media_type in IMAGE_TYPES:
        if len(data) > MAX_IMAGE_BYTES:
            raise UnreadableError(_TOO_LARGE)
        return Image(media_type, data)
    if file.inline:
        raise UnreadableError(_MEDIA["image"])
    try:
        return await reading.read(file.name, data)
    except UnreadableError as error:
        raise UnreadableError(_MEDIA.get(medium) or str(error)) from None


def _type_of(data: bytes) -> str:
    try:
        return puremagic.from_string(data, mime=True)
    except (puremagic.PureError, ValueError):
        return ""


async def _download(file: Attachment) -> bytes:
    try:
        return await asyncio.wait_for(file.read(), DOWNLOAD_SECONDS)
    except (MnemobotError, TimeoutError):
        raise UnreadableError("it could not be downloaded") from None


def _beginning(contents: Contents) -> str:
    lines = [f"[{note}]" for note in contents.notes]
    for locator, passages in groupby(contents.passages[:SHOWN_PASSAGES], lambda passage: passage.locator):
        lines += [f"[{locator}]", *(passage.text for passage in passages)]
    return "\n".join(lines) + _goes_on(len(contents.passages))


def _goes_on(passages: int) -> str:
    return "\n[The file goes on.]" * (passages > SHOWN_PASSAGES)
