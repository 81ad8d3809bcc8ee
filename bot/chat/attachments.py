"""Reading the files shared with a message, for the reply to it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from bot.protocol.events import Attachment
from memory.errors import MnemobotError
from memory.llm.model import Image
from memory.log import storable

MAX_FILES = 4
MAX_TEXT_BYTES = 200_000
MAX_IMAGE_BYTES = 5_000_000
IMAGE_TYPES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})
_TEXT_TYPES = ("text/", "application/json", "application/xml", "application/x-yaml", "application/x-sh")
# Platforms call most source files application/octet-stream.
_TEXT_SUFFIXES = frozenset(
    ".c .cfg .conf .cpp .cs .csv .diff .go .h .ini .java .js .json .kt .log .lua .md .patch .php .py .rb .rs .sh "  # noqa: SIM905
    ".sql .toml .ts .txt .xml .yaml .yml".split()
)


@dataclass(frozen=True)
class Opened:
    """A file's text or picture, or why it has neither."""

    name: str
    text: str = ""
    image: Image | None = None
    problem: str = ""


async def open_all(files: Sequence[Attachment]) -> list[Opened]:
    """Download the files that a model can read."""
    skipped = [Opened(file.name, problem=f"only {MAX_FILES} files are read at once") for file in files[MAX_FILES:]]
    return [await _open(file) for file in files[:MAX_FILES]] + skipped


async def _open(file: Attachment) -> Opened:
    media_type = file.media_type.partition(";")[0].strip().lower()
    is_image = media_type in IMAGE_TYPES
    if not (is_image or media_type.startswith(_TEXT_TYPES) or PurePath(file.name).suffix.lower() in _TEXT_SUFFIXES):
        return Opened(file.name, problem="it is neither text nor a picture")
    limit = MAX_IMAGE_BYTES if is_image else MAX_TEXT_BYTES
    if file.size > limit:
        return Opened(file.name, problem=f"it is larger than {limit // 1000:,} kB")
    try:
        data = await file.read()
    except MnemobotError:
        return Opened(file.name, problem="it could not be downloaded")
    if is_image:
        return Opened(file.name, image=Image(media_type, data))
    return Opened(file.name, text=storable(data.decode(json.detect_encoding(data), errors="replace")))
