"""A PDF's text, as a program of its own: the file on standard input, and JSON on standard output.

pypdf holds the interpreter for as long as a page takes, and a file can make that any length of time and any amount
of memory. A process can be limited and stopped, where a thread cannot.
"""

import io
import json
import logging
import sys
from contextlib import suppress

from pypdf import PdfReader

MAX_MEMORY_BYTES = 2**30


def pages_of(data: bytes, max_chars: int) -> list[str] | str:
    """Return the text of each page, as far as just past a limit; or why there is none."""
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        return "it has a password, so save a copy without one"
    pages, chars = [], 0
    for page in reader.pages:
        pages.append(page.extract_text())
        if (chars := chars + len(pages[-1])) > max_chars:
            break
    return pages


def _main() -> None:
    logging.disable()
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # macOS refuses this limit.
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
        # These end it even if its parent was killed, and leave no dump of the file.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (int(sys.argv[2]), int(sys.argv[2])))
    json.dump(pages_of(sys.stdin.buffer.read(), int(sys.argv[1])), sys.stdout)


if __name__ == "__main__":
    _main()
