"""A reader as a program of its own: the file on standard input, and its blocks as JSON on standard output.

A library holds the interpreter for as long as it parses, and a file can make that any length of time and any amount
of memory. A process can be limited and stopped, where a thread cannot.
"""

import io
import json
import logging
import sys
from contextlib import suppress
from importlib import import_module
from zipfile import ZipFile

from bot.documents.blocks import Extract, Heading, RefusedError, Table, Text

MAX_MEMORY_BYTES = 2**30
MAX_UNPACKED_BYTES = 250_000_000
OFFICE = "office"
_FOLDERS = {"word": "word", "ppt": "slides", "xl": "sheets"}
_BLOCKS = {kind.__name__: kind for kind in (Heading, Text, Table)}
_ZIP_ENCRYPTED = 0x1


def extract(kind: str, data: bytes) -> Extract:
    """Read a file with the reader of its kind, which alone is imported."""
    found: Extract = import_module(f"bot.documents.formats.{_office(data) if kind == OFFICE else kind}").read(data)
    return found


def loaded(output: bytes) -> Extract:
    """Read what the program wrote."""
    found = json.loads(output)
    if isinstance(found, str):
        raise RefusedError(found)
    return Extract(**found | {"blocks": [_BLOCKS[name](**block) for name, block in found["blocks"]]})


def _office(data: bytes) -> str:
    with ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    names = [member.filename for member in members]
    kinds = [kind for folder, kind in _FOLDERS.items() if any(name.startswith(f"{folder}/") for name in names)]
    if any(member.flag_bits & _ZIP_ENCRYPTED for member in members):
        raise RefusedError("it has a password, so save a copy without one")
    if "[Content_Types].xml" not in names or not kinds or "xl/workbook.bin" in names:
        raise RefusedError("it is an archive or another program's file, so send a PDF, .docx, .pptx or .xlsx")
    # zipfile reads no more than a member's stated size, so the stated sizes can be trusted.
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise RefusedError(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB, so split it")
    return kinds[0]


def _main(kind: str, seconds: int) -> None:
    logging.disable()
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # macOS refuses this limit.
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
        # These end it even if its parent was killed, and leave no dump of the file.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    # openpyxl prints some of its complaints.
    output, sys.stdout = sys.stdout, sys.stderr
    result: object
    try:
        found = extract(kind, sys.stdin.buffer.read())
        result = vars(found) | {"blocks": [(type(block).__name__, vars(block)) for block in found.blocks]}
    except RefusedError as error:
        result = str(error)
    except MemoryError:
        result = "it takes too much memory to read, so split it"
    json.dump(result, output)


if __name__ == "__main__":
    _main(sys.argv[1], int(sys.argv[2]))
