"""Bytes as text: UTF-8, UTF-16 or UTF-32, with or without a byte-order mark. No other encoding is guessed."""

import io
import json
from typing import IO


def encoding_of(data: bytes) -> str:
    """Name the encoding that a file's first four bytes stand for."""
    return json.detect_encoding(data)


def decoded(data: bytes) -> str:
    """Read a whole file with any line ends, or raise UnicodeDecodeError."""
    return io.TextIOWrapper(io.BytesIO(data), encoding_of(data)).read()


def streamed(stream: IO[bytes], head: bytes) -> io.TextIOWrapper:
    """Read a stream that starts with `head`. A faulty byte becomes a surrogate, so that its line can be named."""
    return io.TextIOWrapper(stream, encoding_of(head), errors="surrogateescape")
