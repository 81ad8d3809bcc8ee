"""The files shared with a message: read for the reply to it, and kept as documents."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath

from bot.documents import reading, wording
from bot.documents.reading import UnreadableError
from bot.protocol.events import Attachment, Incoming
from memory import Memory
from memory.documents import Contents, Kept
from memory.errors import MnemobotError
from memory.llm.model import Image
from memory.records import Entry, Role

log = logging.getLogger(__name__)

MAX_FILES = 10
MAX_IMAGES = 4
MAX_IMAGE_BYTES = 5_000_000
FILES_AT_ONCE = 2
# A reply waits this long for a new document's vectors. Its words are searchable at once.
EMBEDDING_SECONDS = 10
# More than any prompt has room for. Recall finds what bears on the question in the rest.
SHOWN_PASSAGES = 60
IMAGE_TYPES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})
_READ_TYPES = ("text/", *(f"application/{kind}" for kind in ("pdf", "json", "xml", "x-yaml", "x-sh")))
# Platforms call most source files application/octet-stream.
_READ_SUFFIXES = frozenset(reading.SUFFIXES).union(
    ".c .cfg .conf .cpp .cs .csv .diff .go .h .ini .java .js .json .kt .log .lua .patch .php .py .rb .rs .sh "  # noqa: SIM905
    ".sql .toml .ts .xml .yaml .yml".split()
)


@dataclass(frozen=True)
class Opened:
    """A file's text or picture, or why it has neither."""

    name: str
    text: str = ""
    image: Image | None = None
    problem: str = ""
    kept: Kept | None = None


def with_receipts(reply: str, files: Sequence[Opened]) -> str:
    """Add what became of each file to a reply, since a model may not say it, or may say otherwise."""
    lines = []
    for file in files:
        name = "`" + reading.title(file.name).replace("`", "'") + "`"
        if file.problem:
            lines.append(f"I did not read {name}: {file.problem}.")
        elif file.kept:
            lines.append(wording.receipt(file.kept, name))
    return "\n\n".join(filter(None, [reply, "\n".join(lines)]))


class SharedFiles:
    """Fetches and reads a few files at a time."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._turn = asyncio.Semaphore(FILES_AT_ONCE)

    async def open_all(self, burst: Sequence[Incoming], said: Sequence[Entry]) -> list[Opened]:
        """Read the files of the messages that still stand. Those of a stored message are kept."""
        entries = {entry.message_id: entry for entry in said}
        opened: list[Opened] = []
        for file, entry in ((f, entries[each.id]) for each in burst if each.id in entries for f in each.attachments):
            if len(opened) >= MAX_FILES:
                opened.append(Opened(file.name, problem=f"only {MAX_FILES} files are read at once"))
            elif _media_type(file) in IMAGE_TYPES and sum(bool(each.image) for each in opened) >= MAX_IMAGES:
                opened.append(Opened(file.name, problem=f"only {MAX_IMAGES} pictures are read at once"))
            else:
                opened.append(await self._open(file, entry, over_others=entry.by_admin))
        if any(file.kept for file in opened):
            with suppress(TimeoutError, MnemobotError):
                await asyncio.wait_for(self._memory.index.catch_up(), EMBEDDING_SECONDS)
        return opened

    async def keep_quietly(self, message: Incoming) -> None:
        """Keep the documents of a stored message that gets no reply. Nobody is told, so only their own are replaced."""
        files = [file for file in message.attachments[:MAX_FILES] if _suffix(file) in reading.SUFFIXES]
        entry = await self._memory.log.find(message.place, message.id)
        if entry is None or entry.role is not Role.PERSON:
            return
        for file in files:
            if problem := (await self._open(file, entry, over_others=False)).problem:
                log.info("A file in channel %s was not kept: %s", message.place.channel, problem)

    async def _open(self, file: Attachment, message: Entry, *, over_others: bool) -> Opened:
        try:
            async with self._turn:
                if _media_type(file) in IMAGE_TYPES:
                    return Opened(file.name, image=await _picture(file))
                contents = await _contents(file)
                kept = await self._memory.shelf.share(message, contents, over_others=over_others)
        except UnreadableError as error:
            return Opened(file.name, problem=str(error))
        return Opened(file.name, _beginning(contents), kept=kept)


def _media_type(file: Attachment) -> str:
    return file.media_type.partition(";")[0].strip().lower()


def _suffix(file: Attachment) -> str:
    return PurePath(file.name).suffix.lower()


async def _picture(file: Attachment) -> Image:
    if file.size > MAX_IMAGE_BYTES:
        raise UnreadableError(f"it is larger than {MAX_IMAGE_BYTES // 10**6} MB")
    return Image(_media_type(file), await _download(file))


async def _contents(file: Attachment) -> Contents:
    if not (_media_type(file).startswith(_READ_TYPES) or _suffix(file) in _READ_SUFFIXES):
        raise UnreadableError("it is not text, Markdown, a PDF or a picture")
    reading.check_size(file.size)
    return await reading.read(file.name, await _download(file))


async def _download(file: Attachment) -> bytes:
    try:
        return await file.read()
    except MnemobotError:
        raise UnreadableError("it could not be downloaded") from None


def _beginning(contents: Contents) -> str:
    lines = []
    for locator, passages in groupby(contents.passages[:SHOWN_PASSAGES], lambda passage: passage.locator):
        lines += [f"[{locator}]", *(passage.text for passage in passages)]
    return "\n".join(lines) + "\n[The file goes on.]" * (len(contents.passages) > SHOWN_PASSAGES)
