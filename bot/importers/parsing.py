"""JSON in a stream, one record at a time, each with its file and line."""

import json
import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

import ijson

from bot.importers.records import BadRecordError, located
from bot.importers.sources import SourceFile, check_encoding
from memory.errors import MnemobotError

MAX_RECORD_CHARS = 4_000_000
MAX_DEPTH = 100
_CHUNK_CHARS = 65_536
_OPENERS, _CLOSERS = ("start_map", "start_array"), ("end_map", "end_array")
# A surrogate pair; half of one; an escape that a chunk's end may have cut short; any other escape.
_ESCAPE = re.compile(
    r"\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|(?P<cut>\\(?:u[\da-f]{0,4}(?:\\u?[\da-f]{0,3})?)?\Z)"
    r"|(?P<half>\\ud[89a-f][\da-f]{2})|\\.",
    re.IGNORECASE,
)
# Files that were joined keep each one's byte-order mark, and some Windows tools end a file with Ctrl-Z.
BLANKS = " \t\n\ufeff\x1a"


class Value(NamedTuple):
    """A record, where it begins, and the key of the top-level object that it stands under, if any."""

    where: str
    value: Any
    key: str = ""


def lines(file: SourceFile) -> Iterator[Value]:
    """Read JSON Lines."""
    with file.text() as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_RECORD_CHARS + 1), ""), 1):
            where = f"{file.name}, line {number}"
            if len(line) > MAX_RECORD_CHARS:
                raise _too_large(where)
            if text := line.strip(BLANKS):
                check_encoding(text, where)
                yield Value(where, _decoded(text, where))


def values(file: SourceFile) -> Generator[Value, None, None]:
    """Read one JSON document: the items of a list, or an object's members. A member that is a list goes by item."""
    key, depth, in_object = "", 0, False
    builder, begun = ijson.ObjectBuilder(), None
    for line, offset, events in _events(file):
        for event, value in events:
            if begun is None and event == "map_key":
                key = value
            elif depth == 0:
                in_object = event == "start_map"
            elif not (begun or event in _CLOSERS or (depth == 1 and in_object and event == "start_array")):
                builder, begun = ijson.ObjectBuilder(), (line, offset, depth)
            depth += (event in _OPENERS) - (event in _CLOSERS)
            if depth > MAX_DEPTH:
                raise _too_deep(f"{file.name}, line {line}")
            if begun:
                builder.event(event, value)
                if depth == begun[2]:
                    yield Value(f"{file.name}, line {begun[0]}", builder.value, key)
                    begun = None
        if begun and offset - begun[1] > MAX_RECORD_CHARS:
            raise _too_large(f"{file.name}, line {begun[0]}")


def _events(file: SourceFile) -> Iterator[tuple[int, int, list[tuple[str, Any]]]]:
    """Feed the parser a line at a time, since it counts none. Yield the line, the offset and the events."""
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events)
    line, offset, last_event, held = 1, 0, 0, ""
    try:
        with file.text() as stream:
            while chunk := stream.readline(_CHUNK_CHARS):
                if not chunk.isascii():
                    check_encoding(chunk, f"{file.name}, line {line}")
                offset += len(chunk)
                whole, held = _without_halves(held + chunk)
                if whole:
                    parser.send(whole.encode())
                if events:
                    last_event = offset
                    yield line, offset, events
                    events.clear()
                elif offset - last_event > MAX_RECORD_CHARS:
                    raise _too_large(f"{file.name}, line {line}")
                line += chunk.endswith("\n")
        if held:
            raise ValueError(held)
        parser.close()
    except (ijson.JSONError, ValueError, ArithmeticError):
        # What came before the fault is sound.
        yield line, offset, events
        raise MnemobotError(f"{file.name}, line {line}: the JSON is broken or cut short: export it again.") from None
    finally:
        with suppress(ijson.JSONError):
            parser.close()


def _without_halves(chunk: str) -> tuple[str, str]:
    """Mend an emoji that was cut in two, which ijson would join to the next escape. Hold back what may go on."""
    held = ""

    def mended(escape: re.Match[str]) -> str:
        nonlocal held
        held = escape["cut"] or ""
        return "" if held else "\ufffd" if escape["half"] else escape[0]

    return _ESCAPE.sub(mended, chunk) if "\\" in chunk else chunk, held


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs) and any(found[key] != value for key, value in pairs):
        raise BadRecordError("a key stands twice, with different values: keep one.")
    return found


# Decimal keeps every digit of an id such as 1700000000.000100, and a data frame writes NaN for what is missing.
_DECODER = json.JSONDecoder(parse_float=Decimal, parse_constant=lambda _: None, object_pairs_hook=_once_each)


def _decoded(text: str, where: str) -> Any:
    try:
        with located(where):
            value = _DECODER.decode(_without_halves(text + "\n")[0])
    except RecursionError:
        raise _too_deep(where) from None
    except (ValueError, ArithmeticError) as error:
        fault = f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else "a huge number"
        raise MnemobotError(f"{where}: this is not JSON ({fault}): write one whole object on each line.") from None
    if text.count("[") + text.count("{") > MAX_DEPTH and _depth(value) > MAX_DEPTH:
        raise _too_deep(where)
    return value


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return depth


def _too_large(where: str) -> MnemobotError:
    return MnemobotError(f"{where}: the record is over {MAX_RECORD_CHARS:,} characters long: shorten or remove it.")


def _too_deep(where: str) -> MnemobotError:
    return MnemobotError(f"{where}: the record is nested over {MAX_DEPTH} deep: flatten or remove it.")
