"""Files as text, whether they lie in a folder, in a ZIP or in a pipe, gzipped or not."""

import gzip
import os
import shutil
import sys
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TextIO, cast

from bot import text_files
from memory.errors import MnemobotError

MAX_ZIP_FILES = 2_000_000
# Chat packs about tenfold, and never more than some fiftyfold.
MAX_PACKING = 200
PACKING_CHECKED_FROM_BYTES = 32 * 2**20
_GZIP, _ZIP = b"\x1f\x8b", (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_ENCRYPTED = 0x1
_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError)
_CLUTTER = (".DS_Store", "._", "__MACOSX", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class SourceFile:
    """One file, which may be read any number of times."""

    name: str
    opener: Callable[[], IO[bytes]]
    # Why it is not to be read.
    left_out: str = ""

    def head(self, size: int) -> bytes:
        """Read its first bytes."""
        with self._unpacked() as data:
            return data.read(size)

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        """Open it as UTF-8, UTF-16 or UTF-32, as its first bytes say."""
        with self._unpacked() as data:
            yield text_files.streamed(data, _head(data))

    @contextmanager
    def _unpacked(self) -> Iterator[IO[bytes]]:
        with _explained(self.name), self.opener() as raw:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=raw)) if _head(raw).startswith(_GZIP) else raw


Files = dict[PurePosixPath, SourceFile]


@contextmanager
def files_at(path: str) -> Iterator[Files]:
    """List a folder or a ZIP by relative path. Any other file, or `-`, is a list of one."""
    with ExitStack() as stack:
        with _explained(path):
            found = _list(path, stack)
        yield found


def check_encoding(text: str, where: str) -> None:
    """Refuse text that was not valid in its encoding."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise MnemobotError(f"{where}: this is not UTF-8 text: save the file as UTF-8.") from None


def _list(name: str, stack: ExitStack) -> Files:
    path = Path(name)
    if name == "-":
        file = _spooled("standard input", sys.stdin.buffer, stack)
    elif path.is_dir():
        return _tidied(list(_inside(path)))
    elif path.is_file():
        file = SourceFile(name, partial(_open, path))
    else:
        file = _spooled(name, stack.enter_context(_open(path)), stack)
    raw = stack.enter_context(file.opener())
    if _head(raw).startswith(_ZIP):
        return _unzipped(file.name, stack.enter_context(zipfile.ZipFile(raw)), os.fstat(raw.fileno()).st_size)
    return {PurePosixPath(): file}


def _inside(top: Path) -> Iterator[tuple[str, SourceFile]]:
    """Unlike `rglob`, this does not pass over a folder that cannot be read."""
    folders = [top]
    while folders:
        folder = folders.pop()
        with _explained(str(folder)):
            items = list(folder.iterdir())
        for item in items:
            file = SourceFile(str(item), partial(_open, item))
            if item.is_symlink() or not (item.is_file() or item.is_dir()):
                file = replace(file, left_out="it is a link or a device: if it holds history, import it on its own.")
            elif item.is_dir() and not item.name.startswith("."):
                folders.append(item)
                continue
            yield item.relative_to(top).as_posix(), file


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _spooled(name: str, pipe: IO[bytes], stack: ExitStack) -> SourceFile:
    """Keep a pipe's bytes in a file that has no name, and so cannot outlive the process."""
    spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(pipe, spool)
    spool.flush()

    def reopen() -> IO[bytes]:
        os.lseek(spool.fileno(), 0, os.SEEK_SET)
        return os.fdopen(spool.fileno(), "rb", closefd=False)

    return SourceFile(name, reopen)


def _unzipped(name: str, archive: zipfile.ZipFile, packed_bytes: int) -> Files:
    members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    if len(members) > MAX_ZIP_FILES:
        raise MnemobotError(f"{name} holds over {MAX_ZIP_FILES:,} files: export a shorter period at a time.")
    # zipfile reads no more than a member's stated size, so the stated sizes can be trusted.
    if sum(member.file_size for member in members) > max(PACKING_CHECKED_FROM_BYTES, MAX_PACKING * packed_bytes):
        raise MnemobotError(f"{name} unpacks to over {MAX_PACKING} times its size: if you trust it, unpack it first.")
    found = []
    for member in members:
        inner = _member_name(member)
        if inner.startswith("/") or ".." in inner.split("/") or min(inner, default="") < " ":
            raise MnemobotError(f"{name} holds the odd path {inner!r}, which no export does: export it again.")
        if member.flag_bits & _ZIP_ENCRYPTED:
            raise MnemobotError(f"{name} has a password: unpack it, and import the folder.")
        found.append((inner, SourceFile(f"{name}/{inner}", partial(archive.open, member))))
    return _tidied(found)


def _member_name(member: zipfile.ZipInfo) -> str:
    """Some exports and macOS write names in UTF-8 without saying so, and some Windows tools write backslashes."""
    try:
        name = member.filename.encode("cp437").decode()
    except UnicodeError:
        name = member.filename
    return name.replace("\\", "/")


def _tidied(found: list[tuple[str, SourceFile]]) -> Files:
    """Drop what file managers leave."""
    files: Files = {}
    for name, file in sorted(found, key=lambda pair: pair[0]):
        path = PurePosixPath(unicodedata.normalize("NFC", name))
        if any(part.startswith(_CLUTTER) for part in path.parts):
            continue
        if path in files:
            raise MnemobotError(f"{file.name} is there twice: remove or rename one.")
        hidden = any(part.startswith(".") for part in path.parts)
        files[path] = (
            replace(file, left_out="it is hidden: if it holds history, import it on its own.") if hidden else file
        )
    return files


def _head(stream: IO[bytes]) -> bytes:
    head = stream.read(4)
    stream.seek(0)
    return head


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            raise MnemobotError(f"Cannot read {name} ({error.strerror}): check the path and its permissions.") from None
        raise MnemobotError(f"{name} is damaged or cut short ({error}): download or export it again.") from None
