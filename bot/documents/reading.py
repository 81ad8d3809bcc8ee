"""A file's bytes as passages, without holding up the event loop."""

import asyncio
import os
import re
import sys
from contextlib import suppress
from pathlib import PurePath

from bot import text_files
from bot.documents import blocks, extracting, passages
from bot.documents.blocks import MAX_CHARS, TOO_LONG, Block, RefusedError, Text
from memory.errors import MnemobotError
from memory.records.documents import Contents
from memory.text.secrets import storable

MAX_BYTES = 25_000_000
MAX_SECONDS = 120
MAX_NAME_CHARS = 120
_OFFICE_SUFFIXES = (".docx", ".docm", ".pptx", ".pptm", ".xlsx", ".xlsm")
_HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_TEXT_KINDS = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown"),
    **dict.fromkeys((".csv", ".tsv"), "delimited"),
}
# The files that are documents wherever they are posted. Any other text is read when the bot is sent it.
SUFFIXES = (".pdf", ".txt", ".rst", *_TEXT_KINDS, *_OFFICE_SUFFIXES, *_HTML_SUFFIXES)
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_PAGE = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<!doctype html|<html)", re.IGNORECASE)
_MOST_NULS = 0.02
_MARK = re.compile(r"\f(\d+)\f")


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
    """Read a PDF, a Word, PowerPoint or Excel file, HTML, CSV, Markdown or any other text."""
    check_size(len(data))
    suffix = PurePath(name).suffix.lower()
    try:
        kind = _kind(suffix, data)
        contents = await (_extracted(name, kind, data) if kind else _of_text(name, _TEXT_KINDS.get(suffix), data))
        if kind == "html" and not contents.passages:
            contents = await _of_text(name, None, data, "It shows no text, so its source was kept.")
    except RefusedError as error:
        raise UnreadableError(str(error)) from None
    if not contents.passages:
        scanned = "it has no text, and if it is a scan it needs text recognition (OCR) first"
        unread = f"it has no text ({' '.join(contents.notes).rstrip('.').lower()})"
        raise UnreadableError(scanned if contents.pages else unread if kind and contents.notes else "it is empty")
    return contents


def _kind(suffix: str, data: bytes) -> str | None:
    """Name the reader of a file that is not read as text. Its bytes count for more than its name."""
    if data.startswith(_COMPOUND_FILE):
        raise RefusedError("it has a password or an old Office format, so save it as a plain .docx, .pptx or .xlsx")
    if data.startswith(b"PK\x03\x04"):
        return extracting.OFFICE
    if suffix == ".pdf" or data.startswith(b"%PDF-"):
        return "pdf"
    # Many web applications "export to Word" or "to Excel" by renaming a page.
    if suffix in _HTML_SUFFIXES or (suffix in (".doc", ".xls") and _PAGE.match(data)):
        return "html"
    return None


async def _of_text(name: str, kind: str | None, data: bytes, *notes: str) -> Contents:
    text = await asyncio.to_thread(_text, data)
    if kind:
        try:
            return await _extracted(name, kind, text.encode())
        except RefusedError as error:
            notes = (f"It was read as plain text, without headings or tables: {error}.",)
    return Contents(title(name), await asyncio.to_thread(passages.of_blocks, [Text(text, line=1)]), notes=notes)


def _text(data: bytes) -> str:
    try:
        text = text_files.decoded(data)
    except UnicodeError:
        text = "\0"
    # A log may have a stray NUL, and binary data is full of them.
    if text.count("\0") > len(text) * _MOST_NULS:
        raise RefusedError("it is neither a PDF nor text in UTF-8 nor an Office file, so save it as one of those")
    if len(text) > MAX_CHARS:
        raise RefusedError(TOO_LONG)
    return _clean(text.rstrip("\x1a"))


async def _extracted(name: str, kind: str, data: bytes) -> Contents:
    return await asyncio.to_thread(_of_output, title(name), await _output(kind, data))


def _of_output(name: str, output: bytes) -> Contents:
    extract = extracting.loaded(output)
    return Contents(name, passages.of_blocks(_cleaned(extract.blocks)), extract.pages, tuple(extract.notes))


def _cleaned(found: list[Block]) -> list[Block]:
    """Mask all as one text, since a private key may run over several pages or cells."""
    texts = [text for block in found for text in blocks.strings(block)]
    whole = "".join(f"\f{number}\f" + text.replace("\f", "\n") for number, text in enumerate(texts))
    _, *parts = _MARK.split(_clean(whole.replace("\r\n", "\n").replace("\r", "\n")))
    left = dict(zip(map(int, parts[::2]), parts[1::2], strict=True))
    cleaned = (left.get(number, "") for number in range(len(texts)))
    return [blocks.rewritten(block, cleaned.__next__) for block in found]


def _clean(text: str) -> str:
    return storable(text_files.composed(text))


async def _output(kind: str, data: bytes) -> bytes:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", extracting.__name__, kind, str(MAX_SECONDS + 1)),
        stdin=pipe,
        stdout=pipe,
        # Its errors may quote the file, so they are not logged.
        stderr=asyncio.subprocess.DEVNULL,
        # openpyxl imports NumPy, whose threads would use up the limit on memory where there are many cores.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    try:
        async with asyncio.timeout(MAX_SECONDS):
            output, _ = await process.communicate(data)
    except TimeoutError:
        raise RefusedError(f"it takes over {MAX_SECONDS} seconds to read, so split it") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        raise RefusedError("it is damaged, or not what its name says, so save it again")
    return output
