"""A statement and its values as PostgreSQL takes them.

The store's statements keep to the SQL that both databases share, and to the functions that the first migration
defines here. What is left is spelling: parameters, hints to SQLite's planner, and the name of `json_array`.
"""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import count
from typing import Any

from psycopg import adapt, postgres
from psycopg.types.numeric import Int8Dumper
from psycopg.types.string import TextLoader

from memory.store.arrays import Numbers, Strings, Tuples
from memory.store.backend import Parameters

_SPELLINGS = [
    (re.compile(pattern), spelt)
    for pattern, spelt in {
        # Joined, the list might come last, after records of every kind were read.
        r"(?s)CROSS JOIN json_each\((:\w+)\) k ON TRUE(.*?) = k\.value": r"\2 = ANY(\1)",
        # No index serves a `coalesce`. So the joined table is looked up from the one before, and never the other way.
        r"\bCROSS (JOIN \w+(?: \w+)? ON [\w.]+ =) ([a-z][\w.]*)(?![\w.(]| ->)": r"\1 coalesce(\2, \2)",
        r"\bCROSS JOIN\b": "JOIN",
        r" (INDEXED BY \w+|NOT INDEXED)\b": "",
        # Only so does an index serve the list. A `+` says that none should.
        r"(?<![+\w.:])(?!NOT )([\w.]+) IN \(SELECT value FROM json_each\(([:?]\w*)\)\)": r"\1 = ANY(\2)",
        # Twice denied, a list is hashed once. As a join, it might be read again for each row.
        r"\+([a-z][\w.]*) IN \(": r"NOT \1 NOT IN (",
        r"([\w.]+) IN (?=\(SELECT rowid FROM keywords)": r"NOT \1 NOT IN ",
        # Sorted before the joins, a common term's records are looked up only until there are enough.
        r"(?s)(keywords\(:\w+\)) k (?=.*ORDER BY k\.rowid( DESC)?)": r"(SELECT * FROM \1 ORDER BY 1\2) k ",
        r"\+([a-z][\w.]*)": r"coalesce(\1, \1)",
        # PostgreSQL's own function of that name leaves nulls out.
        r"\bjson_array\(": "json_build_array(",
    }.items()
]
_MOST_DIGITS = 19
_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"0" * 9)
_PARAMETER = re.compile(r"'[^']*'|::\w+|:(?P<name>\w+)|\?(?P<number>\d*)")


def bound(sql: str, parameters: Parameters) -> tuple[bytes, list[Any]]:
    """Return a statement and its values. A None is written into it, since a parameter must have a type."""
    given: Any = parameters
    nulls = tuple(key for key in _parsed(sql)[1] if given[key] is None)
    text, keys = spelt(sql, nulls)
    return text, [given[key] for key in keys]


@lru_cache(maxsize=2048)
def spelt(sql: str, nulls: tuple[str | int, ...] | None = None) -> tuple[bytes, list[str | int]]:
    """Return a statement, and the name or position of each value that it takes, told which are None if known."""
    text, every = _parsed(sql)
    keys = [key for key in every if key not in (nulls or ())]
    marks = (f"${keys.index(key) + 1}" if key in keys else "NULL" for key in every)
    text = text.format(*marks)
    # A plan made for any value could use no index for `$1 IS NULL OR column = $1`.
    return (text if nulls is None else re.sub(r"\$\d+ IS NULL\b", "FALSE", text)).encode(), keys


@lru_cache(maxsize=2048)
def _parsed(sql: str) -> tuple[str, list[str | int]]:
    for pattern, replacement in _SPELLINGS:
        sql = pattern.sub(replacement, sql)
    keys: dict[str | int, int] = {}
    positions = count()

    def field(found: re.Match[str]) -> str:
        if not found.lastgroup:
            return found[0]
        key = found["name"] or (int(found["number"]) - 1 if found["number"] else next(positions))
        return f"{{{keys.setdefault(key, len(keys))}}}"

    return _PARAMETER.sub(field, sql.replace("{", "{{").replace("}", "}}")), list(keys)


class _Text(adapt.Dumper):
    oid = postgres.types["text"].oid

    def dump(self, obj: str) -> bytes:
        return encoded(obj)


class _Numbers(adapt.Dumper):
    oid = postgres.types["int8"].array_oid

    def dump(self, obj: Numbers) -> bytes:
        listing = obj[1:-1].encode()
        # Someone may ask for a number that is too large for any id. Like 0, it finds nothing.
        if b"0" * _MOST_DIGITS in listing.translate(_DIGITS_ALIKE):
            listing = ",".join(str(each if -(2**63) <= each < 2**63 else 0) for each in json.loads(obj)).encode()
        return b"{%b}" % listing


class _Strings(adapt.Dumper):
    oid = postgres.types["text"].array_oid

    def dump(self, obj: Strings) -> bytes:
        quoted = ('"{}"'.format(each.replace("\\", "\\\\").replace('"', '\\"')) for each in json.loads(obj))
        return encoded(f"{{{','.join(quoted)}}}")


class _Tuples(adapt.Dumper):
    oid = postgres.types["jsonb"].oid

    def dump(self, obj: Tuples) -> bytes:
        return json.dumps([[encoded(part).decode() for part in each] for each in json.loads(obj)]).encode()


class _Sum(adapt.Loader):
    """PostgreSQL gives sums and averages as decimals."""

    def load(self, data: Any) -> float:
        number: float = json.loads(bytes(data))
        return number


def encoded(text: str) -> bytes:
    """PostgreSQL's text can hold neither NUL nor half of a surrogate pair."""
    return text.replace("\0", "\ufffd").encode(errors="replace")


def adapters() -> adapt.AdaptersMap:
    """Return conversions under which values come and go as they do in SQLite."""
    made = adapt.AdaptersMap(postgres.adapters)
    dumpers: Mapping[type, Any] = {int: Int8Dumper, str: _Text, Numbers: _Numbers, Strings: _Strings, Tuples: _Tuples}
    for kind, dumper in dumpers.items():
        made.register_dumper(kind, dumper)
    made.register_loader("json", TextLoader)
    made.register_loader("numeric", _Sum)
    return made
