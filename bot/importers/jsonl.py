"""The import format: one message on each line."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import lru_cache

from bot.importers import fields, parsing
from bot.importers.records import BadRecordError, FoundMessage, ImportNote, Json, Options, located
from bot.importers.sources import SourceFile
from bot.importers.times import time_of
from memory.records.entries import Message, Place, Role, Visibility

KEYS = (
    "workspace",
    "channel",
    "id",
    "author",
    "time",
    "text",
    "author_name",
    "visibility",
    "thread",
    "reply_to",
    "bot",
    "private_thread",
    "role",
)
_MAX_NAMED_KEYS = 20
_ABOUT_PRIVACY = re.compile(r"(?:is_?)?(?:private|privacy|public|visible|dm)")


def read(file: SourceFile, options: Options) -> Iterator[FoundMessage | ImportNote]:
    """Read a file's messages."""
    zone_is_settled = options.timezone is not None or "timezone" in options.used
    ignored: set[str] = set()
    for where, value, _ in parsing.lines(file):
        with located(where):
            record = _keyed(fields.as_object(value))
            time = time_of(record.get("time"), options)
            message = Message(
                _place(record, options),
                fields.required(record, "id"),
                fields.required(record, "author"),
                time,
                _text(record),
                fields.text(record, "author_name").strip(),
                _role(record, options),
                fields.identifier(record, "reply_to") or None,
            )
        if "timezone" in options.used and not zone_is_settled:
            zone_is_settled = True
            yield ImportNote(f"{where}: times without a zone are read as UTC; --timezone names another.")
        for key in sorted(record.keys() - KEYS - ignored)[: _MAX_NAMED_KEYS - len(ignored)]:
            ignored.add(key)
            meant = "".join(f" Did you mean `{near}`?" for near in get_close_matches(key[:40], KEYS, 1, 0.7))
            yield ImportNote(f"{where}: {fields.shown(key)} is not a key, and is ignored.{meant}")
        yield FoundMessage(where, message)


def may_be_message(keys: Collection[str]) -> bool:
    """Tell whether a record with these keys is meant as a message."""
    return any(key.strip().casefold() in ("author", "time", "text") for key in keys)


def _keyed(record: Json) -> Json:
    keyed = {_key(key): value for key, value in record.items()}
    if len(keyed) < len(record):
        raise BadRecordError("a key stands twice, in different spellings: keep one.")
    if "uid" in keyed and "links" in keyed:
        raise BadRecordError("this is not a message: import the whole of `mnemobot export`, with its first line.")
    return keyed


@lru_cache(maxsize=256)
def _key(written: str) -> str:
    """Other keys get a note, but not one that may have been meant to keep a channel private."""
    key = re.sub(r"[\s-]+", "_", written.strip().casefold())
    if key not in KEYS and (_ABOUT_PRIVACY.fullmatch(key) or get_close_matches(key[:40], ["visibility"], cutoff=0.7)):
        raise BadRecordError(f"{fields.shown(written)} is not a key: say who may read the channel in `visibility`.")
    return key


def _place(record: Json, options: Options) -> Place:
    workspace = fields.identifier(record, "workspace") or options.workspace
    if not workspace:
        raise BadRecordError("`workspace` is missing or empty: add it, or pass --workspace.")
    written = fields.text(record, "visibility").strip().casefold()
    try:
        visibility = Visibility(written) if written else options.visibility
    except ValueError:
        raise BadRecordError(f"`visibility` is {fields.shown(written)}: write public, private or dm.") from None
    return Place(
        workspace,
        fields.required(record, "channel"),
        fields.identifier(record, "thread"),
        visibility,
        private_thread=fields.flag(record, "private_thread"),
    )


def _text(record: Json) -> str:
    if "text" not in record:
        raise BadRecordError("`text` is missing: add it.")
    return fields.text(record, "text")


def _role(record: Json, options: Options) -> Role:
    if fields.flag(record, "bot") or fields.identifier(record, "author") in options.assistants:
        return Role.ASSISTANT
    return Role.INTEGRATION if record.get("role") == Role.INTEGRATION else Role.PERSON
