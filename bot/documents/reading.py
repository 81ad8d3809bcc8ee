"""A file's bytes as passages, without holding up the event loop."""

import asyncio
import json
import re
import sys
import unicodedata
from contextlib import suppress
from pathlib import PurePath

from bot.documents import passages
from memory.documents import Contents
from memory.errors import MnemobotError
from memory.log import storable

MAX_BYTES = 25_000_000
MAX_CHARS = 2_000_000
MAX_PASSAGES = 10_000
PDF_SECONDS = 120
MAX_NAME_CHARS = 120
MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")
SUFFIXES = (".pdf", ".txt", ".rst", *MARKDOWN_SUFFIXES)
_TOO_LONG = f"it has over {MAX_CHARS:,} characters or {MAX_PASSAGES:,} sections, so split it"
_MOST_NULS = 0.02
_PAGE_MARK = re.compile(r"\f(\d+)\f")
_LIGATURE = re.compile("[\ufb00-\ufb06]")


class UnreadableError(MnemobotError):
    """Why a file cannot be kept, as a clause."""


def check_size(size: int) -> None:
    """Refuse a file that is too large to fetch."""
    if size > MAX_BYTES:
        raise UnreadableError(f"it is larger than {MAX_BYTES // 10**6} MB, so split it")


def title(name: str) -> str:
    """Return a file's name as it is stored and shown."""
    return " ".join(storable(name).split())[:MAX_NAME_CHARS]


async def read(name: str, data: bytes) -> Contents:
    """Read a PDF, Markdown or any other text."""
    check_size(len(data))
    suffix = PurePath(name).suffix.lower()
    if suffix == ".pdf" or data.startswith(b"%PDF-"):
        contents = await asyncio.to_thread(_of_pages, title(name), await _pages(data))
    else:
        contents = await asyncio.to_thread(_of_text, title(name), data, markdown=suffix in MARKDOWN_SUFFIXES)
    if len(contents.passages) > MAX_PASSAGES:
        raise UnreadableError(_TOO_LONG)
    if not contents.passages:
        scanned = "it has no text, and if it is a scan it needs text recognition (OCR) first"
        raise UnreadableError(scanned if contents.pages else "it is empty")
    return contents


def _of_text(name: str, data: bytes, *, markdown: bool) -> Contents:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeError:
        text = "\0"
    # A log may have a stray NUL, and binary data is full of them.
    if text.count("\0") > len(text) * _MOST_NULS:
        raise UnreadableError("it is neither a PDF nor text in UTF-8, so save it as one of those")
    if len(text) > MAX_CHARS:
        raise UnreadableError(_TOO_LONG)
    text = _clean(text)
    return Contents(name, passages.of_markdown(text) if markdown else passages.of_text(text))


def _of_pages(name: str, pages: list[str]) -> Contents:
    if sum(map(len, pages)) > MAX_CHARS:
        raise UnreadableError(_TOO_LONG)
    # Masked as one text, since a private key may run over the end of a page.
    whole = "".join(f"\f{number}\f" + page.replace("\f", "\n") for number, page in enumerate(pages, 1))
    whole = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), whole)
    _, *parts = _PAGE_MARK.split(_clean(whole))
    texts = dict(zip(map(int, parts[::2]), parts[1::2], strict=True))
    return Contents(name, passages.of_pages(texts), len(pages))


def _clean(text: str) -> str:
    lines = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    return storable(unicodedata.normalize("NFC", lines))


async def _pages(data: bytes) -> list[str]:
    pipe = asyncio.subprocess.PIPE
    command = (sys.executable, "-P", str(PurePath(__file__).with_name("pdf.py")), str(MAX_CHARS), str(PDF_SECONDS + 1))
    # Its errors may quote the file, so they are not logged.
    process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL)
    try:
        async with asyncio.timeout(PDF_SECONDS):
            output, _ = await process.communicate(data)
    except TimeoutError:
        raise UnreadableError(f"it takes over {PDF_SECONDS} seconds to read, so split it") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        raise UnreadableError("it is damaged or not a PDF, so export it again")
    pages: list[str] | str = json.loads(output)
    if isinstance(pages, str):
        raise UnreadableError(pages)
    return pages
