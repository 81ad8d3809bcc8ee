"""A record's fields, read the same way in every format."""

import re
from collections.abc import Mapping
from decimal import Decimal

from bot.importers.records import BadRecordError, Json

MAX_ID_CHARS = 500
_SHOWN_CHARS = 40
# Past this a double has lost digits, as an id that went through a spreadsheet or a data frame has.
_EXACT_IN_A_DOUBLE = 2**53
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}


def shown(value: object) -> str:
    """Quote a value for an error: short, and on one line."""
    if isinstance(value, Mapping | list):
        return "a list" if isinstance(value, list) else "an object"
    text = str(value)
    return repr(text[:_SHOWN_CHARS] + "…" * (len(text) > _SHOWN_CHARS))


def as_object(value: object, what: str = "the record") -> Json:
    """Insist on a JSON object."""
    if not isinstance(value, Mapping):
        raise BadRecordError(f"{what} is {shown(value)}: make it a JSON object.")
    return value


def part(record: Json, key: str) -> Json:
    """Read an optional object."""
    return as_object(record.get(key) or {}, f"`{key}`")


def parts(record: Json, key: str) -> list[Json]:
    """Read an optional list of objects."""
    value = record.get(key) or []
    if not isinstance(value, list):
        raise BadRecordError(f"`{key}` is {shown(value)}: make it a list.")
    return [as_object(item, f"an item of `{key}`") for item in value]


def text(record: Json, key: str) -> str:
    """Read optional text. A number counts as its digits."""
    value = record.get(key)
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping | list | bool):
        raise BadRecordError(f"`{key}` is {shown(value)}: make it a string.")
    return "" if value is None else str(value)


def identifier(record: Json, key: str) -> str:
    """Read an optional id. 7, 7.0 and "7" are the same one."""
    value = record.get(key)
    if isinstance(value, Decimal) and not re.fullmatch(r"-?\d+\.(?!0$)\d+", str(value)):
        if not (value.copy_abs() < _EXACT_IN_A_DOUBLE and value == int(value)):
            raise BadRecordError(f"`{key}` is {shown(value)}, which has lost digits: write ids as strings.")
        return str(int(value))
    found = text(record, key).strip()
    if len(found) > MAX_ID_CHARS or _UNSTORABLE.search(found):
        raise BadRecordError(f"`{key}` is {shown(found)}: an id is plain text of at most {MAX_ID_CHARS} characters.")
    return found


def required(record: Json, key: str) -> str:
    """Read an id that must be there."""
    found = identifier(record, key)
    if not found:
        raise BadRecordError(f"`{key}` is missing or empty: add it.")
    return found


def label(record: Json, key: str) -> str:
    """Read the optional name of a channel."""
    return _UNSTORABLE.sub("", text(record, key))


def flag(record: Json, key: str) -> bool:
    """Read an optional truth value."""
    value = record.get(key)
    found = _FLAGS.get("" if value is None else str(value).strip().casefold().removesuffix(".0"))
    if found is None:
        raise BadRecordError(f"`{key}` is {shown(value)}: write true or false.")
    return found
