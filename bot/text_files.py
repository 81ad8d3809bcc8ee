"""Bytes as text: UTF-8, UTF-16 or UTF-32, with or without a byte-order mark. No other encoding is guessed."""

import io
import json
import re
import unicodedata
from typing import IO

# Python sorts a run of combining marks in quadratic time, so it is given short runs.
_NOT_ASCII = re.compile(r"[\0-\x7f]?[^\0-\x7f]{1,256}")


def decoded(data: bytes) -> str:
    """Read a whole file with any line ends, or raise UnicodeDecodeError."""
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()


def streamed(stream: IO[bytes], head: bytes) -> io.TextIOWrapper:
    """Read a stream that starts with `head`. A faulty byte becomes a surrogate, so that its line can be named."""
    return io.TextIOWrapper(stream, json.detect_encoding(head), errors="surrogateescape")


def composed(text: str) -> str:
    """Join letters to their accents, which a Mac may have saved apart."""
    return _NOT_ASCII.sub(lambda run: unicodedata.normalize("NFC", run[0]), text)
